"""Explains a value that no field gives as a sum, count, difference, share or date, with the chance of a coincidence."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from operator import ne
from typing import NamedTuple

from otel_evidence._checker import calendars, equations, grids, two_steps
from otel_evidence._checker.alignment import Alignment, Candidate
from otel_evidence._checker.arithmetic import Result
from otel_evidence._checker.calculations import calculations, given_near, is_count, is_told_as_result
from otel_evidence._checker.calendars import Given
from otel_evidence._checker.context import Placed
from otel_evidence._checker.equality import close, tolerance
from otel_evidence._checker.evidence import EvidenceIndex
from otel_evidence._checker.expectations import Expected
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.grids import Grid
from otel_evidence._checker.statements import Statement
from otel_evidence._model import lazy
from otel_evidence._text.cues import says
from otel_evidence._text.units import NAMING, family
from otel_evidence._text.values import Bound, Sort, Value

#: Past this, finding the value tells nothing.
_MAX_CHANCE = 0.6
#: The same for a calculation that nothing in the answer hints at. Counts and dates need no hint.
_IDLE_CHANCE = 0.15
_UNANNOUNCED = ("count", "count of some", "calendar", "time zone")
# The 3 of "Meeting Room 3" names a room; that of "Total 3" counts.
_NAMES_A_THING = re.compile(r"(?<=[a-z,:] )(?!Total)[A-Z][a-z]{1,20} $")
_DERIVABLE = (Sort.QUANTITY, Sort.DATE, Sort.TIME, Sort.WEEKDAY)
_MAX_DERIVED = 300
_FEW_WAYS = 30
#: Only a calculation that is this unlikely to be a coincidence outweighs the one that the answer shows.
_EXCUSING_CHANCE = 0.02
#: By what factor a value may miss a result and still have been meant as that result.
_NEAR = {"sum": 1.35, "difference": 3, "time between": 4}


@dataclass(frozen=True, slots=True)
class Derivation:
    method: str
    facts: tuple[Fact, ...]
    #: That a wrong value of this size and precision would have been explained as well.
    chance: float
    #: For an "equation", which is any arithmetic that the answer shows, what kind it is.
    way: str = ""

    @property
    def trend(self) -> int:
        """For a change between two fields of which one is plainly the later: 1 if it rose, -1 if it fell."""
        if (self.way or self.method) not in ("growth", "difference") or len(self.facts) != 2:
            return 0
        old, new = sorted(self.facts, key=lambda fact: fact.period)
        sizes = [
            value.size
            for fact in (old, new)
            for value in fact.reading.values
            if value.sort is Sort.QUANTITY and value.end
        ]
        is_clear = len(sizes) == 2 and old.period and old.period < new.period
        return (sizes[1] > sizes[0]) - (sizes[1] < sizes[0]) if is_clear else 0


class Slip(NamedTuple):
    """A likely calculation whose result is nearly the value that was said."""

    result: Result
    #: They differ in one digit of several, or two have changed places.
    is_one_digit: bool
    #: How many calculations were tried up to this one.
    tried: int


class Workings(NamedTuple):
    derivations: dict[Value, Derivation]
    slips: dict[Value, Slip]
    #: For amounts that are not derived although there were numbers to work with, how well two steps explain them.
    loose: dict[Value, float]
    #: What the answer's own numbers give, where it says that they give this value and they do not.
    errors: dict[Value, Result]


def derive(placed: Sequence[Placed], evidence: EvidenceIndex) -> list[Workings]:
    """For each statement. A value may follow from the answer's others, as far as those are accounted for themselves."""
    known: list[tuple[int, Given]] = []
    doubtful: list[tuple[int, Alignment]] = []
    found = [one.found for one in placed]
    for index, one in enumerate(placed):
        for alignment in one.alignments:
            value, match = alignment.value, alignment.match
            if value.sort not in _DERIVABLE:
                continue
            is_displaced = match and alignment.rival and not one.is_nearby(alignment.rival)
            if alignment.matches and not is_displaced:
                known.append((one.found.statement.start + value.start, (value, (alignment.matches[0].fact,))))
            if match is None or alignment.rival or _may_be_chance(value, match):
                doubtful.append((index, alignment))

    derived = [Workings({}, {}, {}, {}) for _ in found]
    own = _OwnSums(placed, evidence)
    for index, alignment in doubtful[:_MAX_DERIVED]:
        value, statement = alignment.value, found[index].statement
        at, inside = statement.start + value.start, range(statement.start, statement.end)
        near = sorted(known, key=lambda pair: (pair[0] not in inside, abs(pair[0] - at) * (1 if pair[0] < at else 2)))
        shown = [given for _, given in near[:30] if given[0] is not value]
        shown[1:1] = [own.today] if (value.sort is not Sort.QUANTITY or value.unit == "duration") and own.today else []
        right, wrong = own.check(value, statement)
        derivation, slip = (right, None) if right else _derivation(alignment, placed[index], evidence, shown)
        if wrong and not (derivation and derivation.chance < _EXCUSING_CHANCE):
            derived[index].errors[value], derivation = wrong, None
        if slip:
            derived[index].slips[value] = slip
        if derivation and (alignment.match is None or _outweighs_match(derivation, value, statement)):
            derived[index].derivations[value] = derivation
            known += [] if alignment.matches else [(at, (value, derivation.facts))]
        elif not alignment.matches and value.sort is Sort.QUANTITY:
            given = [
                *(one for one, _ in shown[:6]),
                *evidence.question.values[:3],
                *(one for one, _ in given_near(found[index])),
            ]
            amounts = [one for one in given if one.sort is Sort.QUANTITY and one.unit not in NAMING]
            if len({one.number for one in amounts}) > 1:
                derived[index].loose[value] = two_steps.plausibility(value, amounts)
            known.append((at, (value, ())))  # it answers for itself, and what follows from it is not blamed again
    return derived


class _OwnSums:
    """The arithmetic that the answer shows, in a statement or in its tables and lists."""

    def __init__(self, placed: Sequence[Placed], evidence: EvidenceIndex) -> None:
        self.placed, self.evidence = placed, evidence

    @lazy
    def today(self) -> Given | None:
        return calendars.today_in(self.evidence)

    @lazy
    def matches(self) -> dict[Value, Candidate]:
        return {one.value: one.matches[0] for each in self.placed for one in each.alignments if one.matches}

    @lazy
    def grids(self) -> list[Grid]:
        return grids.grids_of([one.found.statement for one in self.placed])

    @lazy
    def in_columns(self) -> dict[Value, Expected]:
        given = {value for value, match in self.matches.items() if not _may_be_chance(value, match)}
        return dict(pair for grid in self.grids for pair in grids.by_columns(grid, given))

    def check(self, said: Value, statement: Statement) -> tuple[Derivation | None, Result | None]:
        """How it follows, or else what it should have been."""
        if said.sort is Sort.WEEKDAY and (day := calendars.weekday_beside(said, statement, self.today)) is not None:
            is_right = (day,) in said.readings
            return (Derivation("equation", (), 0.0), None) if is_right else (None, Result(day, "weekday", ()))
        if said.sort is not Sort.QUANTITY:
            return None, None
        ruled = self.in_columns.get(said) if statement.is_item else None
        results = (
            [ruled]
            if ruled
            else [
                *equations.expected(said, statement),
                *grids.totals(said, statement, self.grids),
                *grids.of_named_rows(said, statement, self.grids),
                *calendars.expected(said, statement, self.today),
            ]
        )
        is_telling = said.significant_digits > 1 and said.bound in (Bound.EXACT, Bound.ABOUT)
        if fitting := [result for result in results if result.fits(said)]:
            right = next((result for result in fitting if result.binds or is_telling), None)
            # Two wrong amounts that add up must not vouch for each other, so the first needs grounds of its own.
            later = [one for one in statement.values if one.start > said.start and one not in self.matches]
            is_pair = right and right.method in ("sum", "difference") and len(right.operands) == 2
            if right and is_pair and {*later} & {*right.operands}:
                return None, None
            return right and Derivation("equation", self._facts(right), 0.0, right.method), None
        if statement.supposes(said.start) or (said in self.matches and said.significant_digits > 2):
            return None, None
        for result in sorted(results, key=lambda result: abs(abs(result.size) - abs(said.size))):
            if result.binds and (ruled or result.is_near(said, _NEAR.get(result.method, 2))):
                return None, Result(result.size, result.method, self._facts(result))
        return None, None

    def _facts(self, result: Expected) -> tuple[Fact, ...]:
        return tuple(self.matches[value].fact for value in result.operands[:8] if value in self.matches)


def _may_be_chance(said: Value, match: Candidate) -> bool:
    """Whether it is a count or a short number, and nothing ties the place that has its digits to the statement."""
    if said.sort is not Sort.QUANTITY or match.attribute:
        return False
    is_alike = match.value is not None and family(match.value.unit) == family(said.unit)
    return is_count(said) or (said.significant_digits < 3 and not is_alike)


def _outweighs_match(derivation: Derivation, value: Value, statement: Statement) -> bool:
    """A value that the evidence gives of something else was more likely taken from there than worked out."""
    if derivation.method in ("count", "count of some", "calendar", "time zone"):
        return derivation.method.startswith("count") or derivation.chance < 0.1
    return derivation.chance < 0.05 and is_told_as_result(value, statement)


def _derivation(
    alignment: Alignment, placed: Placed, evidence: EvidenceIndex, shown: Sequence[Given]
) -> tuple[Derivation | None, Slip | None]:
    """`shown` are the answer's other values that are accounted for, the nearest first."""
    said, found = alignment.value, placed.found
    if (sum_shown := equations.result_before(said, found.statement)) is not None:
        is_right = any(_is(said, sum_shown * scale) for scale in (1, said.scale, 100 if said.unit == "percent" else 1))
        facts = tuple(fact for _, given in shown[:2] for fact in given)
        if is_right:
            return Derivation("equation", facts, 0.0), None
        return None, Slip(Result(sum_shown * said.scale, "equation", ()), False, 1)
    before = found.statement.text[max(0, said.start - 20) : said.start]
    if (
        said.sort is Sort.QUANTITY
        and said.unit is None
        and (says("identifier", before.lower()) or _NAMES_A_THING.search(before))
    ):
        return None, None
    expected, count, slip = 0.0, 0, None
    for results in calculations(alignment, found, evidence, shown):
        tried = list(results)
        expected += _coincidences(said, tried)
        chance = 1 - math.exp(-expected)
        if hit := next((result for result in tried if _is(said, result.size)), None):
            if chance > _IDLE_CHANCE and hit.method not in _UNANNOUNCED and not _is_announced(said, hit, placed):
                break
            return Derivation(hit.method, tuple(dict.fromkeys(hit.facts))[:8], chance), slip
        count += len(tried)
        if alignment.match is None and said.sort is Sort.QUANTITY and not (slip and slip.is_one_digit):
            slip = _slip(said, tried, count, placed) or slip
        if chance > _MAX_CHANCE:
            break
    return None, slip


def _is_announced(said: Value, result: Result, placed: Placed) -> bool:
    """Whether the words speak of a calculation, or the answer shows what went into it."""
    is_shown = all(fact.reading.tokens & placed.whole.stated for fact in result.facts)
    is_change = any(says(way, placed.found.statement.clause_text(said.start)) for way in ("up", "down"))
    return is_shown or is_change or is_told_as_result(said, placed.found.statement)


def _slip(said: Value, tried: Sequence[Result], count: int, placed: Placed) -> Slip | None:
    """The nearest result that the answer does not give itself."""
    mine = f"{abs(said.number) / said.step:.0f}"
    near = [(abs(result.size / (said.size or 1)), result) for result in tried]
    for ratio, result in sorted((pair for pair in near if 0.5 < pair[0] < 2), key=lambda pair: abs(pair[0] - 1))[:12]:
        theirs = f"{ratio * abs(said.number) / said.step:.0f}"
        changed = sum(map(ne, mine, theirs)) if len(mine) == len(theirs) and len(mine.strip("0")) > 2 else 0
        is_one_digit = changed == 1 or (changed == 2 and sorted(mine) == sorted(theirs))
        is_untold = f"={abs(result.size) / said.scale:.10g}" not in placed.whole.stated
        if is_untold and (is_one_digit or (count <= _FEW_WAYS and 0.7 < ratio < 1.4)):
            return Slip(result, is_one_digit, count)
    return None


def _is(said: Value, size: float) -> bool:
    return close(said, size / said.scale) if said.sort is Sort.QUANTITY else size in calendars.sizes_said(said)


def _coincidences(said: Value, results: Sequence[Result]) -> float:
    """How many of these one would expect to hit a value that has nothing to do with them."""
    sizes = {round(abs(result.size), 6) for result in results}
    if said.sort is not Sort.QUANTITY:
        return len(sizes) / {Sort.DATE: 40, Sort.TIME: 60, Sort.WEEKDAY: 7}[said.sort]
    size = abs(said.size) or 1.0
    near = [other for other in sizes if size / 2 <= other <= size * 2]
    step = said.step * said.scale
    grain = max(
        2 * tolerance(said) * said.scale,
        step,
        5 * step if all(other % (5 * step) == 0 for other in (size, *near)) else 0,
    )
    return len(near) * grain / (1.5 * size + grain)
