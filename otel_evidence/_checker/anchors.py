"""The words and values that tell what a statement is about, and how near a fact each of them stands."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from otel_evidence._checker.facts import Fact, Holder
from otel_evidence._checker.readings import Tokens, token_of
from otel_evidence._checker.statements import Statement
from otel_evidence._text.clauses import segment
from otel_evidence._text.dates import MONTH_NAMES
from otel_evidence._text.meanings import related
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import GENERAL, terms

#: How near a token stands to a fact, by where it is found.
IN_KEY, IN_TEXT, IN_PATH, IN_RECORD, ABOVE, IN_TOOL, NEARBY = 1.0, 0.95, 0.85, 0.8, 0.7, 0.5, 0.4
_OF_PARENT, _OF_PREVIOUS, _OF_QUESTION = 0.8, 0.45, 0.25
_MAX_ANCHORS = 80
#: A month that is named alone points at the dates in it.
_MONTHS = {term: f"@{number}" for number, name in enumerate(MONTH_NAMES, 1) for term in terms(name)}


@dataclass(frozen=True, slots=True)
class Anchors:
    #: How much each says of the statement's subject: those of its own count most.
    weights: Mapping[str, float]
    #: Those that it only inherits.
    context: Mapping[str, float]
    #: The anchors that are words, each with the terms that may stand for it.
    words: Mapping[str, Sequence[str]]
    _anchor_of: Mapping[str, str]
    _tokens: Tokens

    def among(self, tokens: Tokens) -> list[str]:
        return [*map(self._anchor_of.__getitem__, self._tokens & tokens)]

    def reach(self, facts: Iterable[Fact]) -> dict[Fact, dict[str, float]]:
        """How near to each fact each anchor stands."""
        around: dict[Holder, dict[str, float]] = {}
        found, wanted, anchor_of = {}, self._tokens, self._anchor_of
        for fact in facts:
            holder, reading = fact.holder, fact.reading
            if holder not in around:
                levels = (
                    (NEARBY, holder.below),
                    (IN_TOOL, holder.source.name_tokens),
                    (ABOVE, holder.above),
                    (IN_RECORD, holder.own),
                    (IN_PATH, holder.keys),
                )
                around[holder] = {anchor_of[token]: level for level, tokens in levels for token in wanted & tokens}
            reach = dict.fromkeys(self.among(fact.nearby), NEARBY) if fact.field.is_sentence else {}
            reach.update(around[holder])
            for token in wanted & reading.tokens:
                reach[anchor_of[token]] = IN_TEXT
            for token in wanted & reading.key_tokens:
                reach[anchor_of[token]] = IN_KEY
            found[fact] = reach
        return found


def anchors_of(statement: Statement, question: Tokens) -> Anchors:
    context: dict[str, float] = {}
    for token, weight in _inherited(statement, question):
        if weight > context.get(token, 0.0) and len(context) < _MAX_ANCHORS // 2:
            context[token] = weight
    own = [*statement.tokens[:_MAX_ANCHORS], *sorted(terms(statement.label))]
    weights = context | {token: 0.6 if token in GENERAL else 1.0 for token in own}
    anchor_of = {token: token for token in weights}
    words = {token: [token] for token in weights if token[0] not in "#=@"}
    for token, spelled in words.items():
        spelled += [other for other in related(token) if anchor_of.setdefault(other, token) == token]
        if token in _MONTHS:
            anchor_of.setdefault(_MONTHS[token], token)
    return Anchors(weights, context, words, anchor_of, frozenset(anchor_of))


def weights_for(value: Value, statement: Statement, anchors: Anchors, values: Sequence[Value]) -> dict[str, float]:
    """How much each anchor says about this one value. Words in the part that is about another value say little."""
    start, end = segment(statement.lowered, value, values)
    left, right = statement.clauses[statement.clause_at(value.start)]

    def weigh(at: int, until: int) -> float:
        if not start <= at < end:
            return 0.8 if until <= statement.body else 0.25
        is_beside = min(abs(value.start - until), abs(at - value.end)) <= (12 if statement.text.isascii() else 3)
        return (1.2 if is_beside else 1.0) if left <= at < right else 0.55

    weights = dict(anchors.context) | dict.fromkeys(sorted(terms(statement.label)), 1.0)
    placed = [(word.term, word.start, word.end) for word in statement.words]
    placed += [(token, other.start, other.end) for other in values if (token := token_of(other))]
    own: dict[str, float] = {}
    for token, at, until in placed:
        if not value.start <= at < value.end:
            own[token] = max(own.get(token, 0.0), weigh(at, until) * _worth(token))
    weights |= own
    if value.sort is Sort.QUANTITY and value.unit not in (None, "count"):  # "9 nights" speaks of `nights`
        weights |= dict.fromkeys(sorted(terms(statement.lowered[value.start : value.end]) - weights.keys()), 0.6)
    weights.pop(token_of(value) or "", None)
    return weights


def _worth(token: str) -> float:
    return 1.5 if token[0] == "#" else 0.7 if token[0] == "=" or token in GENERAL else 1.0


def _inherited(statement: Statement, question: Tokens) -> Iterator[tuple[str, float]]:
    parent, weight = statement.parent, _OF_PARENT
    while parent and weight > 0.3:
        subjects = parent.subjects()
        is_short = len(parent.words) <= 6
        for token in parent.tokens:
            yield token, weight * _worth(token) * (1.0 if is_short or token in subjects else 0.45)
        parent, weight = parent.parent, weight * 0.7
    # Items with labels of their own describe one thing together; other items each describe another.
    previous, labels = statement.previous, {statement.label}
    has_subject = bool(statement.subjects()) and not statement.label
    for _ in range(0 if has_subject else 4 if statement.label else 1):
        if previous is None or (previous.is_item and previous.label in labels and previous.start > 0):
            break
        yield from ((token, _OF_PREVIOUS * _worth(token)) for token in previous.subjects())
        labels.add(previous.label)
        previous = previous.previous
    if statement.parent is None and statement.previous is None:
        yield from ((token, _OF_QUESTION) for token in sorted(question)[:20])
