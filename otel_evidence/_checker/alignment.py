"""For each value of a statement, the fields that give it and those that give another, and how well each fits."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from otel_evidence._checker.anchors import ABOVE, IN_KEY, IN_PATH, IN_RECORD, IN_TEXT, weights_for
from otel_evidence._checker.equality import (
    abbreviates,
    comparable,
    ends_code,
    equal,
    is_release_of,
    shared_head,
    stands_alone,
)
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.implied import CELL, IMPLIED, holds_name, values_of
from otel_evidence._checker.readings import Tokens, names_in, token_of
from otel_evidence._checker.search import Found
from otel_evidence._checker.sources import Origin
from otel_evidence._text.clauses import segment
from otel_evidence._text.codes import squash
from otel_evidence._text.cues import says
from otel_evidence._text.units import NAMING, UNITS, family
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import GENERAL, terms

#: Where a sentence gives several values, how near one of them the words about another stand.
_ELSEWHERE_IN_TEXT = 0.45
#: A unit that says by itself which attribute is meant, as 27°C does.
_TELLING_UNITS = ("degrees", "speed", "mass")
#: Keys that say what they measure, though not in which unit.
_MEASURED_BY = {"duration": terms("duration, elapsed"), "length": terms("distance"), "data": terms("size")}
_MAX_PASSAGES, _COPIED_CHARS = 6, 24
#: The least chance of a rival that is held against a value. Names are often given where no field is meant.
_LIKELY, _LIKELY_NAME = 0.27, 0.4
#: Where several rivals share the chance, how little must be left for the value itself and for no field.
_NEITHER = 0.15
#: An anchor of this weight stands in the value's own clause, or in a short heading above it.
_NAMING_WEIGHT = 0.7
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
    #: How strongly the values around its own point at its record, and the chance that it is the one meant.
    support: float = 0.0
    chance: float = 0.0

    @property
    def told(self) -> str:
        """What it says, the same wherever that stands."""
        return token_of(self.value) or self.value.name if self.value else self.fact.reading.lowered


class Chances(NamedTuple):
    """That the field meant gives the value that was said, that it gives the first rival's, and that none is meant."""

    own: float
    other: float
    none: float


@dataclass(frozen=True, slots=True, eq=False)
class Alignment:
    value: Value
    weights: Mapping[str, float]
    #: The places that give the same value, and those that give another of its kind, the best fitting first.
    matches: Sequence[Candidate]
    rivals: Sequence[Candidate]
    #: None until the fields have been chosen, and where there is no rival to choose from.
    chances: Chances | None = None

    @property
    def is_implied(self) -> bool:
        """Whether nothing in the statement itself marks it as a value."""
        return self.value.unit in (IMPLIED, CELL)

    @property
    def match(self) -> Candidate | None:
        """The best of those that can say how the world is."""
        for match in self.matches:
            if match.fact.is_authority:
                return match
        return None

    @property
    def rival(self) -> Candidate | None:
        """The other value that was expected in its place, if there is one."""
        chances, least = self.chances, _LIKELY_NAME if self.value.sort is Sort.NAME else _LIKELY
        if chances is None or not self.rivals:
            return None
        is_expected = chances.other > max(least, 2 * chances.own) or chances.own + chances.none < _NEITHER
        if not is_expected and not (chances.other > max(chances.own, _NEITHER) and self._names_rival()):
            return None
        return None if any(_outranks(match, self.rivals[0]) for match in self.matches) else self.rivals[0]

    def _names_rival(self) -> bool:
        """Whether its words name the rival's key in full, and either that key or that record is the rival's alone."""
        rival = self.rivals[0]
        levels = {a: level for a, level in rival.reach.items() if self.weights.get(a, 0.0) >= _NAMING_WEIGHT}
        if rival.attribute < 1 or IN_KEY not in levels.values():
            return False
        of_record = [anchor for anchor, level in levels.items() if level == IN_RECORD]
        is_its_record = any(all(anchor not in match.reach for match in self.matches) for anchor in of_record)
        return is_its_record or not any(match.attribute for match in self.matches)


def _outranks(match: Candidate, rival: Candidate) -> bool:
    """Whether a result outranks the rival, however much more that one has of the subject."""
    new, old = match.fact, rival.fact
    if old.source.origin is Origin.PROMPT and new.source.origin is Origin.RESULT and not new.is_prose:
        return True
    is_later = new.key == old.key != "" and new.source.index > old.source.index and new.is_authority
    return new.replaces(old) or (is_later and match.value is not None and _are_of_one_thing(match, rival))


def _are_of_one_thing(one: Candidate, other: Candidate) -> bool:
    """Two whole results about the same code, of which the fuller would otherwise win over the later."""
    if one.fact.source is other.fact.source or one.fact.holder.is_one_of_many or other.fact.holder.is_one_of_many:
        return False
    return any(a[0] == "#" and min(level, other.reach.get(a, 0.0)) >= ABOVE for a, level in one.reach.items())


def align(found: Found) -> tuple[Alignment, ...]:
    values = values_of(found)
    return tuple(_align(value, found, values) for value in values)


def _align(value: Value, found: Found, values: Sequence[Value]) -> Alignment:
    weights = weights_for(value, found.statement, found.anchors, values)
    same: list[tuple[Fact, Value | None]] = []
    other: list[tuple[Fact, Value | None]] = []
    if value.sort is Sort.NAME:
        _sort_names(value, found, same, other)
    else:
        _sort_values(value, found, same, other)

    def ranked(mentions: list[tuple[Fact, Value | None]]) -> list[Candidate]:
        candidates = [_candidate(value, fact, seen, found, weights) for fact, seen in mentions]
        return sorted(candidates, key=lambda one: (-one.fit - one.copied, -one.fact.source.index))

    matches = [match for match in ranked(same) if not _is_coincidence(value, match)]
    rivals = ranked(other)
    if value.sort is Sort.QUANTITY and family(value.unit) in _TELLING_UNITS:
        rivals = [
            rival._replace(attribute=max(rival.attribute, 0.5))
            if rival.value and family(rival.value.unit) == family(value.unit) and not rival.fact.is_prose
            else rival
            for rival in rivals
        ]
    return Alignment(value, weights, matches, rivals)


def _is_coincidence(value: Value, match: Candidate) -> bool:
    """A round number with a unit is not borne out by the same digits without it, in a place that has no tie to it."""
    seen, is_of_id = match.value, match.fact.key.lower().strip("_") == "id"
    if value.step < 1 and seen and seen.step == 1 and is_of_id:
        return True
    if value.sort is Sort.QUANTITY and seen and match.fact.is_prose and _counts_something_else(value, seen, match):
        return True
    if value.unit == "count" and seen and seen.unit in (None, *NAMING) and not (match.attribute or match.copied):
        is_numbering = seen.start > 0 and len(match.fact.reading.values) == 1 and holds_name(match.fact)
        return is_of_id or is_numbering  # "2 mails" against `id: 2` or "Meeting Room 2"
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
        and match.fact.reading.key_tokens.isdisjoint(_MEASURED_BY.get(value.unit, ()))
        and not match.attribute
        and match.fit < 0.6
        and match.fact.source.text.count(":") > 6
    )


def _counts_something_else(said: Value, seen: Value, match: Candidate) -> bool:
    """Neither "four statuses" nor the "4." that numbers a step bears out "4 minutes"."""
    if (
        said.unit is not None
        and seen.unit in (None, "count")
        and seen.start == 0
        and match.fact.reading.text.startswith(". ", seen.end)
    ):
        return True
    if said.unit in (None, "count") or seen.unit != "count" or seen.noun in match.reach or seen.number > 12:
        return False
    if match.copied or match.attribute >= 0.5:  # "The trial lasts 3 billing cycles"
        return False
    following = match.fact.reading.lowered[seen.end :].split()[:4]  # "7 full working days"
    return not any(unit.dimension == said.unit for word in following if (unit := UNITS.get(word.strip(".,;)"))))


def _sort_values(
    value: Value, found: Found, same: list[tuple[Fact, Value | None]], other: list[tuple[Fact, Value | None]]
) -> None:
    lowered = found.statement.lowered
    written = _as_written(value, lowered)
    is_digits = value.sort is Sort.QUANTITY and says("identifier", lowered[max(0, value.start - 20) : value.start])
    is_version = "." in written and _VERSION.search(found.statement.text, max(0, value.start - 20), value.start)
    is_day = value.sort is Sort.QUANTITY and lowered[value.end - 1] == "日"
    forms = [written] if written else []
    if written and value.sort is Sort.DATE:
        forms += [written.replace("-", "/"), "{1}/{2}".format(*value.readings[0])]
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
            any(form in reading.lowered and stands_alone(form, reading.lowered) for form in forms)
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
    return "" if value.sort is Sort.STATE or value.unit == "secret" or len(text) < 3 - text[:1].isalpha() else text


def _sort_names(
    value: Value, found: Found, same: list[tuple[Fact, Value | None]], other: list[tuple[Fact, Value | None]]
) -> None:
    own = terms(value.name)
    wanted = own - GENERAL or own
    if value.unit == IMPLIED:
        inner = (one for one in found.statement.values if value.start <= one.start < value.end)
        wanted = wanted.union(filter(None, map(token_of, inner)))
    keyed: list[tuple[Fact, Value | None]] = []
    states = [state for state in found.statement.values if value.unit == CELL and state.start >= value.start]
    is_marked = value.unit not in (IMPLIED, CELL)
    passages = found.nearest(_MAX_PASSAGES) if is_marked else ()
    for fact in found.facts:
        reading, is_rival = fact.reading, fact.source.is_authority and not fact.is_redacted
        names = names_in(reading.text) if fact.is_prose and fact in passages else ()
        if wanted <= set(found.anchors.among(reading.tokens)):
            same.append((fact, next((name for name in names if wanted <= terms(name.name)), None)))
        elif (
            _is_keyed_by(fact, wanted)
            or abbreviates(reading.text, value.name)
            or any(equal(state, seen) for state in states for seen in reading.values)
        ):
            keyed.append((fact, None))
        elif is_rival and holds_name(fact):
            other.append((fact, None))
        other += [(fact, name) for name in names if is_rival and not wanted <= terms(name.name)]
    same += keyed


def _is_keyed_by(fact: Fact, name: Tokens) -> bool:
    """As in {"Hotel Lumen": 4.2}, where the name is the key of what is said about it."""
    return len(name) > 1 and (name <= fact.reading.key_tokens or name <= fact.holder.keys)


def _candidate(said: Value, fact: Fact, seen: Value | None, found: Found, weights: Mapping[str, float]) -> Candidate:
    reach, reading = found.facts[fact], fact.reading
    values = names_in(reading.text) if seen and seen.sort is Sort.NAME else reading.values
    if seen and seen in values and seen.end and len(values) > 1 and IN_TEXT in reach.values():
        start, end = segment(reading.lowered, seen, values)
        if end - start < len(reading.text):
            near = found.anchors.among(fact.tokens_between(start, end))
            reach = {
                a: _ELSEWHERE_IN_TEXT if level == IN_TEXT and a not in near else level for a, level in reach.items()
            }
    if fact.is_prose or not reading.key_tokens:
        # Anchors come in the order of a set, which must not show in a sum's last digit.
        own = math.fsum(weight for weight in weights.values() if weight >= 0.7)
        shared = math.fsum(
            weights.get(a, 0.0) for a, level in reach.items() if level >= IN_PATH and weights.get(a, 0.0) >= 0.7
        )
        attribute = shared / own if own else 0.0
    else:
        named = sum(level == IN_KEY and weights.get(a, 0.0) >= 0.55 for a, level in reach.items())
        attribute = min(1.0, named / len(reading.key_tokens))
    fit = math.fsum([weights.get(anchor, 0.0) * level for anchor, level in reach.items()])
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


def is_of_subject(candidate: Candidate, alignment: Alignment, found: Found) -> bool:
    """Whether it belongs to every thing that the statement names for this value."""
    named = {*found.statement.subjects(), *(a for a in alignment.weights if a[0] == "#")}
    known = {
        a for a in named if alignment.weights.get(a, 0.0) >= 0.8 and any(a in reach for reach in found.facts.values())
    }
    return all(candidate.reach.get(anchor, 0.0) >= ABOVE for anchor in known)
