"""For each value of a statement, the field that it speaks of: first which record, then which attribute."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from otel_evidence._checker.anchors import ABOVE, IN_KEY, IN_PATH, IN_TEXT, weights_for
from otel_evidence._checker.equality import (
    abbreviates,
    comparable,
    ends_code,
    equal,
    is_release_of,
    look_alike,
    shared_head,
    stands_alone,
)
from otel_evidence._checker.facts import Fact, Holder
from otel_evidence._checker.readings import Tokens
from otel_evidence._checker.search import Found
from otel_evidence._checker.sources import Origin
from otel_evidence._text.clauses import segment
from otel_evidence._text.codes import squash
from otel_evidence._text.cues import says
from otel_evidence._text.units import family
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import GENERAL, terms

#: Where a sentence gives several values, how near one of them the words about another stand.
_ELSEWHERE_IN_TEXT = 0.45
#: A unit that says by itself which attribute is meant, as 27°C does.
_TELLING_UNITS = ("degrees", "speed", "mass")
_MAX_NAME_TERMS, _MAX_RIVALS, _COPIED_CHARS = 5, 12, 24
_VERSION = re.compile(r"(?:(?i:version|release)(?: is)?|[A-Z][\w.]{1,16}|版本[是为]?) ?$")
_ORIGIN_BONUS = {Origin.RESULT: 0.02, Origin.PROMPT: 0.0, Origin.ARGUMENT: -0.1, Origin.ERROR: -0.2, Origin.USER: -0.2}


class Candidate(NamedTuple):
    """A value in the evidence, and how well its place fits what the statement says of its own value."""

    fact: Fact
    #: None for a field that holds a name.
    value: Value | None
    reach: Mapping[str, float]
    fit: float
    #: The share of its key, or of the statement's words if it is prose, that the two have in common.
    attribute: float
    #: How much of the text around it the statement has around its own value, letter for letter.
    copied: float = 0.0
    #: How strongly the other values of the statement and its neighbours point at its record.
    support: float = 0.0

    @property
    def rank(self) -> float:
        return self.fit + self.copied + self.support


@dataclass(frozen=True, slots=True, eq=False)
class Alignment:
    value: Value
    weights: Mapping[str, float]
    #: The places that give the same value, and those that give another of its kind, the best fitting first.
    matches: Sequence[Candidate]
    rivals: Sequence[Candidate]
    #: The statement only infers that this is a value, from a field that holds the same words.
    is_implied: bool = False

    @property
    def match(self) -> Candidate | None:
        """The best of those that can say how the world is."""
        return next((match for match in self.matches if match.fact.is_authority), None)

    def lead(self, one: Candidate, other: Candidate, least: float = 0.0) -> float:
        """The weight of the anchors that stand clearly nearer to the one."""
        gaps = ((self.weights.get(a, 0.0), level - other.reach.get(a, 0.0)) for a, level in one.reach.items())
        lead = sum(sorted(weight * gap for weight, gap in gaps if gap > 0.28 and weight >= least))
        support, copied = one.support - other.support, one.copied - other.copied
        return lead + support * (support > 0.45 and not are_of_one_thing(one, other)) + copied * (copied > 0.28)

    def supported(self, support: Mapping[Holder, float]) -> "Alignment":
        """With the candidates ranked again, now that it is known which records are being described."""

        def ranked(candidates: Sequence[Candidate]) -> list[Candidate]:
            found = ((one, support.get(one.fact.holder.thing)) for one in candidates)
            return _ranked([Candidate(*one[:-1], size) if size else one for one, size in found])

        return Alignment(
            self.value, self.weights, ranked(self.matches), ranked(self.rivals)[:_MAX_RIVALS], self.is_implied
        )


def are_of_one_thing(one: Candidate, other: Candidate) -> bool:
    """Two whole results about the same code, of which the fuller would otherwise win over the later."""
    if one.fact.source is other.fact.source or one.fact.holder.is_one_of_many or other.fact.holder.is_one_of_many:
        return False
    return any(a[0] == "#" and min(level, other.reach.get(a, 0.0)) >= ABOVE for a, level in one.reach.items())


def align(found: Found) -> tuple[Alignment, ...]:
    statement = found.statement
    implied = list(_implied_names(found))
    values = sorted((*statement.values, *implied), key=lambda value: value.start)
    return tuple(_align(value, found, values, value in implied) for value in values)


def _align(value: Value, found: Found, values: Sequence[Value], is_implied: bool) -> Alignment:
    weights = weights_for(value, found.statement, found.anchors, values)
    same: list[tuple[Fact, Value | None]] = []
    other: list[tuple[Fact, Value | None]] = []
    if value.sort is Sort.NAME:
        _sort_names(value, found, same, other)
    else:
        _sort_values(value, found, same, other)

    def ranked(mentions: list[tuple[Fact, Value | None]]) -> list[Candidate]:
        return _ranked([_candidate(value, fact, seen, found, weights) for fact, seen in mentions])

    matches = [match for match in ranked(same) if not _is_coincidence(value, match)]
    rivals = [
        rival
        for rival in ranked(other)
        if rival.value is None
        or rival.attribute
        or rival.copied
        or look_alike(value, rival.value)
        or _shares_key(rival.fact, same)
    ]
    if value.sort is Sort.QUANTITY and family(value.unit) in _TELLING_UNITS:
        rivals = [
            rival._replace(attribute=max(rival.attribute, 0.5))
            if rival.value and family(rival.value.unit) == family(value.unit) and not rival.fact.is_prose
            else rival
            for rival in rivals
        ]
    return Alignment(value, weights, matches, rivals, is_implied)


def _ranked(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda one: (-one.rank, -one.fact.source.index))


def _is_coincidence(value: Value, match: Candidate) -> bool:
    """A round number with a unit is not borne out by the same digits without it, in a place that has no tie to it."""
    seen = match.value
    if value.step < 1 and seen and seen.step == 1 and match.fact.key.lower().strip("_") == "id":
        return True
    if (
        seen is None
        or value.sort is not Sort.QUANTITY
        or value.unit in (None, "count")
        or family(seen.unit) == family(value.unit)
    ):
        return False
    if seen.step < 1 or max(value.significant_digits, seen.significant_digits) > 2:
        return False
    if match.fact.is_prose:
        return match.attribute < 0.3
    return (
        bool(match.fact.reading.key_tokens)
        and not match.attribute
        and match.fit < 0.6
        and match.fact.source.text.count(":") > 6
    )


def _sort_values(
    value: Value, found: Found, same: list[tuple[Fact, Value | None]], other: list[tuple[Fact, Value | None]]
) -> None:
    lowered = found.statement.lowered
    written = _as_written(value, lowered)
    is_digits = value.sort is Sort.QUANTITY and says("identifier", lowered[max(0, value.start - 20) : value.start])
    is_version = "." in written and _VERSION.search(found.statement.text, max(0, value.start - 20), value.start)
    is_day = value.sort is Sort.QUANTITY and lowered[value.end - 1] == "日"
    for fact in found.facts:
        reading = fact.reading
        matched = len(same)
        for seen in reading.values:
            if (
                equal(value, seen)
                or (is_digits and ends_code(value, reading.text[seen.start : seen.end]))
                or (
                    is_version
                    and seen.sort is Sort.CODE
                    and is_release_of(written, reading.lowered[seen.start : seen.end])
                )
                or (is_day and seen.sort is Sort.DATE and seen.readings[0][2] == value.number)
            ):
                same.append((fact, seen))
            elif fact.is_authority and comparable(value, seen):
                other.append((fact, seen))
        if len(same) == matched and (
            (written and written in reading.lowered and stands_alone(written, reading.lowered))
            or (value.unit == "identifier" and _is_in_key(value, fact.key))
        ):
            same.append((fact, None))


def _is_in_key(code: Value, key: str) -> bool:
    """As "p95" is in `p95_ms`, and "PM2.5" is `pm25`."""
    return not key.isalpha() and code.name in (*key.lower().split("_"), squash(key))


def _as_written(value: Value, lowered: str) -> str:
    """The very characters of a code or measure count wherever they stand alone, however the text around was read."""
    if value.sort is Sort.DATE and value.readings[0][2] and not value.readings[0][0]:
        return "{1:02}-{2:02}".format(*value.readings[0])
    text = value.name if value.unit in ("link", "file") else lowered[value.start : value.end].lstrip("#")
    return "" if value.sort is Sort.STATE or value.unit == "secret" or len(text) < 3 else text


def _sort_names(
    value: Value, found: Found, same: list[tuple[Fact, Value | None]], other: list[tuple[Fact, Value | None]]
) -> None:
    own = terms(value.name)
    wanted = own - GENERAL or own
    keyed: list[tuple[Fact, Value | None]] = []
    for fact in found.facts:
        if wanted <= set(found.anchors.among(fact.reading.tokens)):
            same.append((fact, None))
        elif _is_keyed_by(fact, wanted) or abbreviates(fact.reading.text, value.name):
            keyed.append((fact, None))
    keys = {fact.field.key for fact, _ in same if not fact.is_prose}
    holders = {fact.holder for fact, _ in same}
    taken = {fact for fact, _ in same}
    for fact, reach in found.facts.items():
        if _holds_name(fact) and fact not in taken and fact.source.is_authority and not fact.is_redacted:
            is_named = IN_KEY in reach.values() and (not same or fact.holder in holders)
            if is_named or fact.field.key in keys:
                other.append((fact, None))
    same += keyed


def _is_keyed_by(fact: Fact, name: Tokens) -> bool:
    """As in {"Hotel Lumen": 4.2}, where the name is the key of what is said about it."""
    return len(name) > 1 and (name <= fact.reading.key_tokens or name <= fact.holder.keys)


def _holds_name(fact: Fact) -> bool:
    reading = fact.reading
    is_typed = any(
        value.sort is not Sort.STATE and 2 * (value.end - value.start) >= len(reading.text) and value.unit != "mail"
        for value in reading.values
    )
    return (
        bool(fact.field.key)
        and not fact.is_prose
        and not is_typed
        and any(token[0] not in "#=@" for token in reading.tokens)
    )


def _is_state(fact: Fact) -> bool:
    return any(value.unit == "progress" for value in fact.reading.values)


def _implied_names(found: Found) -> Iterator[Value]:
    """Words that are the whole of some field, as "economy" or 北京 may be, are a value although nothing marks them."""
    statement = found.statement
    free = {
        word.term: word
        for word in statement.words
        if not word.negated and not any(value.start < word.end and word.start < value.end for value in statement.values)
    }
    for fact in found.facts if free else ():
        tokens = fact.reading.tokens
        if 0 < len(tokens) <= _MAX_NAME_TERMS and fact.source.origin is Origin.RESULT and not tokens <= GENERAL:
            named = set(found.anchors.among(tokens))
            if len(named) == len(tokens) and named <= free.keys() and _holds_name(fact) and not _is_state(fact):
                words = [free.pop(term) for term in named]
                start, end = min(word.start for word in words), max(word.end for word in words)
                if end - start <= len(fact.field.text) + 8:
                    yield Value(Sort.NAME, start, end, "implied", name=statement.lowered[start:end])


def _candidate(said: Value, fact: Fact, seen: Value | None, found: Found, weights: Mapping[str, float]) -> Candidate:
    reach, reading = found.facts[fact], fact.reading
    if seen and seen.end and len(reading.values) > 1 and IN_TEXT in reach.values():
        start, end = segment(reading.lowered, seen, reading.values)
        if end - start < len(reading.text):
            near = found.anchors.among(fact.tokens_between(start, end))
            reach = {
                a: _ELSEWHERE_IN_TEXT if level == IN_TEXT and a not in near else level for a, level in reach.items()
            }
    if fact.is_prose or not reading.key_tokens:
        own = sum(weight for weight in weights.values() if weight >= 0.7)
        shared = sum(
            weights.get(a, 0.0) for a, level in reach.items() if level >= IN_PATH and weights.get(a, 0.0) >= 0.7
        )
        attribute = shared / own if own else 0.0
    else:
        named = sum(level == IN_KEY and weights.get(a, 0.0) >= 0.55 for a, level in reach.items())
        attribute = min(1.0, named / len(reading.key_tokens))
    fit = sum(sorted(weights.get(anchor, 0.0) * level for anchor, level in reach.items()))
    copied = _copied(found.statement.lowered, said, reading.lowered, seen) if seen and len(reading.tokens) > 2 else 0.0
    return Candidate(fact, seen, reach, fit + 0.3 * attribute + _ORIGIN_BONUS[fact.source.origin], attribute, copied)


def _copied(mine: str, said: Value, theirs: str, seen: Value) -> float:
    """Counted in bytes, since a Chinese character says about as much as three letters."""
    if not seen.end:
        return 0.0
    both = ((mine, said), (theirs, seen))
    before = [text[: value.start][:-_COPIED_CHARS:-1].lstrip() for text, value in both]
    after = [text[value.end : value.end + _COPIED_CHARS].lstrip() for text, value in both]
    shared = "".join([one[: shared_head(one, other)] for one, other in (before, after) if one[:1] == other[:1]])
    return min(1.5, max(0, len(shared.encode(errors="replace")) - 4) / 14)


def _shares_key(fact: Fact, same: Sequence[tuple[Fact, Value | None]]) -> bool:
    return bool(fact.field.key) and any(fact.field.key == other.field.key for other, _ in same)


def is_of_subject(candidate: Candidate, alignment: Alignment, found: Found) -> bool:
    """Whether it belongs to every thing that the statement names for this value."""
    named = {*found.statement.subjects(), *(a for a in alignment.weights if a[0] == "#")}
    known = {
        a for a in named if alignment.weights.get(a, 0.0) >= 0.8 and any(a in reach for reach in found.facts.values())
    }
    return all(candidate.reach.get(anchor, 0.0) >= ABOVE for anchor in known)
