"""Cuts an answer into clauses, each with what it does, its values, its words and the text around it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from otel_evidence._checker.budget import Budget, reading_cost
from otel_evidence._checker.facts import Terms, anchors, denied
from otel_evidence._checker.old_records import Record, is_structured, read_fragment, unescape
from otel_evidence._text.acts import Act, act_of, says
from otel_evidence._text.clauses import clauses, segment
from otel_evidence._text.layout import Block, blocks
from otel_evidence._text.scanning import blank, find_values
from otel_evidence._text.sentences import sentences
from otel_evidence._text.spelling import fold, lower
from otel_evidence._text.states import find_states
from otel_evidence._text.units import family, unit_of_key
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import Word, spell_out, terms, words

_EMPHASIS = re.compile(r"\*{2,3}|(?<![ 0-9])\*|\*(?![ 0-9])|`|__")
# "Flight 2:" and "Day 1 -" number the answer's own parts.
_PART_NUMBER = re.compile(r"(?:[A-Za-z]{2,20} #?|(?=[0-9]{1,2}\.(?![0-9])))([0-9]|1[0-9])(?: ?[:(.-] ?|$)(?![0-9])")
_QUESTION = re.compile(r"(?:\?|[吗呢]。?)[\W_]{0,4}$")
_ASKS = re.compile(
    r"\W{0,4}(?:(?:and|but|so|or) )?(?:would|could|can|do|does|did|is|are|shall|should|will|may|wh\w+|how)\b"
)
# "Lovely!", "How exciting!"
_EXCLAMATION = re.compile(r"(?:[a-z']{2,14} )?[a-z]{2,14}!")
_ROUTE = re.compile(r"(?P<from>[A-Z][A-Za-z]{1,20})\)? (?:to|→) (?P<to>[A-Z][A-Za-z]{1,20})")
_INHERITED = (Act.ECHO, Act.OFFER, Act.REQUEST, Act.QUESTION)
_MAX_SIBLINGS = 12
_MAX_RINGS = 4


@dataclass(slots=True, eq=False)
class Clause:
    start: int
    end: int
    block: Block
    #: Without Markdown emphasis: as written, folded, and in lower case. Values and words point into these.
    shown: str
    text: str
    lowered: str
    act: Act
    values: list[Value]
    words: list[Word]
    terms: Terms
    #: The terms around the clause, nearest first: earlier clauses, the outer item and its other lines, headings.
    context: list[Terms] = field(default_factory=list)
    #: For a bare value, the line or cell that it stands under.
    lead: str = ""

    def near(self, value: Value, among: Sequence[Value] = ()) -> Terms:
        """The terms of the part of the clause that is about this value."""
        start, end = segment(self.lowered, value, among or (self.values if value in self.values else [value]))
        others = [other for other in self.values if start <= other.start < end and other is not value]
        said = [word for word in self.words if start <= word.start < end and not value.start <= word.start < value.end]
        own = [word.term for word in said] + [denied(word.term) for word in said if word.negated and not word.negation]
        own += terms(self.block.label) if self.block.label else ()
        return anchors(others).union(own, _route(self.text[start:end]))

    def beside(self, value: Value) -> list[Value]:
        """The other bare numbers in the same part of the clause, but for the other end of a range."""
        if len(self.values) < 2 or value.sort is not Sort.QUANTITY:
            return []
        start, end = segment(self.lowered, value, self.values)
        near = (other for other in self.values if start <= other.start < end and other.unit in (None, "count"))
        return [other for other in near if other is not value and not self._is_range(value, other)]

    def _is_range(self, one: Value, other: Value) -> bool:
        between = self.lowered[min(one.end, other.end) : max(one.start, other.start)]
        return len(between) <= 5 and (between.isascii() or between in "至到")

    def before(self, value: Value, chars: int) -> str:
        return self.lowered[max(0, value.start - chars) : value.start]

    def show(self, part: Value | Word) -> str:
        return self.shown[part.start : part.end]


def cut_answer(answer: str, budget: Budget) -> Iterator[Clause]:
    """The clauses in order. Their context is whole only once the iterator is spent or the budget is."""
    folded = fold(answer)
    by_block: dict[Block, list[Clause]] = {}
    try:
        for block in _json_blocks(read_fragment(answer, 0, len(answer))) if is_structured(answer) else blocks(folded):
            made = by_block[block] = []
            lead = by_block.get(block.parent) if block.parent else None
            for start, end in sentences(folded, block.start, block.end):
                budget.spend(20 + 1.5 * reading_cost(folded[start:end]))
                for clause in _sentence(answer[start:end], folded[start:end], start, block):
                    budget.spend(30 + (12 + 2 * len(clause.values)) * len(clause.values))
                    if lead and block.is_item and clause.act is Act.STATEMENT and lead[-1].act in _INHERITED:
                        clause.act = Act.ECHO if lead[-1].act is Act.QUESTION else lead[-1].act
                    clause.lead = lead[-1].lowered if lead and not clause.words else ""
                    made.append(clause)
                    yield clause
    finally:
        _give_context(by_block)


def _sentence(written: str, folded: str, offset: int, block: Block) -> Iterator[Clause]:
    lowered = lower(folded)
    places = list(clauses(lowered, 0, len(lowered)))
    asks = _QUESTION.search(lowered[-8:]) is not None
    previous = None
    for start, end in places:
        shown = written[start:end]
        shown = _EMPHASIS.sub("", shown) if "*" in shown or "`" in shown or "__" in shown else shown
        clause = _clause(offset + start, offset + end, block, unescape(shown) if block.label else shown)
        if asks and (end == places[-1][1] or previous is Act.QUESTION or _ASKS.match(clause.lowered)):
            clause.act = Act.QUESTION
        elif clause.act is Act.STATEMENT and previous in (Act.REQUEST, Act.OFFER) and _goes_on(clause.lowered):
            clause.act = previous
        previous = clause.act
        yield clause


def _goes_on(lowered: str) -> bool:
    """Whether a clause only continues the request or offer before it."""
    return lowered.startswith(("and ", "so ", "以及", "和", "或", "并", "以", "再"))


def _clause(start: int, end: int, block: Block, shown: str) -> Clause:
    text = fold(shown)
    lowered = lower(text)
    act, substance = act_of(lowered)
    if act is Act.STATEMENT and not block.is_item and not block.label and _EXCLAMATION.fullmatch(lowered[substance:]):
        act = Act.STATEMENT if says("grant", lowered) or any(find_states(lowered)) else Act.COURTESY
    if act is Act.OFFER and says("perk", lowered):
        act = Act.STATEMENT  # to promise a gift is to say that there is one
    values = find_values(text)
    unread = blank(lowered, values) if values else lowered
    if values and (block.is_item or block.is_heading) and (part := _PART_NUMBER.match(text)):
        values = [value for value in values if value.start != part.start(1)]
    if values and act is not Act.STATEMENT and (example := says("example", lowered)):
        values = [value for value in values if value.start < example.start()]
    if (
        (unit := unit_of_key(block.label))
        and len(values) == 1
        and values[0].sort is Sort.QUANTITY
        and not values[0].unit
    ):
        values[0].unit, values[0].scale = unit
    found = [word for word in words(unread) if word.start >= substance] if act is Act.STATEMENT else words(unread)
    own = anchors(values).union([word.term for word in found])
    if block.label and len(values) == 1 and not (block.parent and block.parent.label):
        own |= {f"={values[0].number:g}"}
    return Clause(start, end, block, shown, text, lowered, act, values, found, own)


def _json_blocks(record: Record, parent: Block | None = None) -> Iterator[Block]:
    """An answer that is JSON: each value is a block, under the first of its object."""
    first = None
    for found in record.fields:
        block = Block(found.value_start, found.end - found.quoted, first or parent, label=spell_out(found.key) or " ")
        first = first or (None if record.is_list else block)
        is_flag = not found.quoted and found.text.lower() in ("true", "false", "null", "none")
        if not is_flag and not says("self-assessment", block.label):
            yield block
    for child in record.children:
        yield from _json_blocks(child, first or parent)


def _give_context(by_block: dict[Block, list[Clause]]) -> None:
    said = {block: frozenset().union(*(clause.terms for clause in made)) for block, made in by_block.items()}
    kinds = {block: _kinds(made) for block, made in by_block.items() if block.parent}
    for block, made in by_block.items():
        around: list[Terms] = []
        outer = block.parent
        while outer and len(around) < _MAX_RINGS:
            lead = by_block.get(outer)
            around.append(said[outer] if lead and outer.is_item else lead[-1].terms if lead else frozenset())
            outer = outer.parent
        if block.parent and len(siblings := block.parent.children) <= _MAX_SIBLINGS and block.is_item:
            # "Colour: red" says more of the thing that "Price: $4" is about; another price is about another thing.
            others = (
                said[other]
                for other in siblings
                if other in said and not kinds[other] & kinds[block] and other is not block
            )
            around[0] = around[0].union(*others)
        for at, clause in enumerate(made):
            for earlier in reversed(made[max(0, at - 2) : at]):
                if _kinds([earlier]) & _kinds([clause]):
                    break
                clause.context.append(earlier.terms)
            clause.context += around


def _route(text: str) -> list[str]:
    """The ends of "LAS to PHX", as `facts.ends` names them."""
    found = _ROUTE.search(text) if " to " in text or "→" in text else None
    return [f"{end}:{term}" for end, name in found.groupdict().items() for term in terms(name)] if found else []


def _kinds(clauses: list[Clause]) -> set[tuple[Sort, str | None]]:
    return {(value.sort, family(value.unit)) for clause in clauses for value in clause.values}
