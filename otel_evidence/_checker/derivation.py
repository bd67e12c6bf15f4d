"""Explains a value that no field gives as a sum, count, difference, share or date, with the chance of a coincidence."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from otel_evidence._checker import calendars, equations, grids
from otel_evidence._checker.alignment import Alignment, Candidate
from otel_evidence._checker.arithmetic import Given, Result
from otel_evidence._checker.calculations import is_count, is_told_as_result, is_worked_out
from otel_evidence._checker.context import Placed
from otel_evidence._checker.equality import close
from otel_evidence._checker.evidence import EvidenceIndex
from otel_evidence._checker.expectations import Expected
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.formulas import Reckoning, reckon
from otel_evidence._checker.grids import Grid
from otel_evidence._checker.problems import given_near, problem_of
from otel_evidence._checker.statements import Statement
from otel_evidence._model import lazy
from otel_evidence._text.cues import says
from otel_evidence._text.units import family
from otel_evidence._text.values import Sort, Value

# The 3 of "Meeting Room 3" names a room; that of "Total 3" counts.
_NAMES_A_THING = re.compile(r"(?<=[a-z,:] )(?!Total)[A-Z][a-z]{1,20} $")
_DERIVABLE = (Sort.QUANTITY, Sort.DATE, Sort.TIME, Sort.WEEKDAY)
_MAX_DERIVED, _MAX_SHOWN = 300, 40
#: From this chance of a coincidence up, a formula does not explain an amount.
_MAX_CHANCE = 0.6
_LEAST_FOR_COUNT = 0.01
#: Below this chance that no field is meant, one is expected.
_FIELD_EXPECTED = 0.3
#: How often a field is expected where the amount was worked out all the same.
_MISREAD = 0.05
#: Only a calculation that is this unlikely to be a coincidence outweighs the one that the answer shows.
_EXCUSING_CHANCE = 0.05
#: By what factor a value may miss a result and still have been meant as that result.
_NEAR = {"sum": 1.35, "difference": 3, "time between": 4}
#: How many a wrong date, time or day of the week might have been.
_CHOICES = {Sort.DATE: 40, Sort.TIME: 60, Sort.WEEKDAY: 7}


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


class Workings(NamedTuple):
    derivations: dict[Value, Derivation]
    #: For amounts, how likely each result was.
    reckonings: dict[Value, Reckoning]
    #: What the answer's own numbers give, where it says that they give this value and they do not.
    errors: dict[Value, Result]


def derive(placed: Sequence[Placed], evidence: EvidenceIndex, weights: Mapping[str, float]) -> list[Workings]:
    """For each statement. A value may follow from the answer's others, as far as those are accounted for themselves."""
    known: list[tuple[int, Given]] = []
    doubtful: list[tuple[int, Alignment]] = []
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

    derived = [Workings({}, {}, {}) for _ in placed]
    own = _OwnSums(placed, evidence)
    for index, alignment in doubtful[:_MAX_DERIVED]:
        value, statement, worked = alignment.value, placed[index].found.statement, derived[index]
        at, inside = statement.start + value.start, range(statement.start, statement.end)
        near = sorted(known, key=lambda pair: (pair[0] not in inside, abs(pair[0] - at) * (1 if pair[0] < at else 2)))
        shown = [given for _, given in near[:_MAX_SHOWN] if given[0] is not value]
        shown[1:1] = [own.today] if (value.sort is not Sort.QUANTITY or value.unit == "duration") and own.today else []
        derivation, wrong, results = own.check(value, statement)
        if value.sort is not Sort.QUANTITY:
            derivation = derivation or _by_calendar(value, placed[index], shown)
        elif (
            not derivation and value.number and not (_names_a_thing(value, statement) or _is_held(alignment, statement))
        ):
            problem = problem_of(alignment, placed[index], evidence, shown, results)
            worked.reckonings[value] = reckon(problem, weights)
            derivation = _by_formula(worked.reckonings[value], alignment)
        if wrong and not (derivation and derivation.chance < _EXCUSING_CHANCE and wrong.method != "equation"):
            worked.errors[value], derivation = wrong, None
        if derivation and (alignment.match is None or _outweighs_match(derivation, value, statement)):
            worked.derivations[value] = derivation
            known += [] if alignment.matches else [(at, (value, derivation.facts))]
        elif not alignment.matches and value.sort is Sort.QUANTITY:
            known.append((at, (value, ())))  # it answers for itself, and what follows from it is not blamed again
    return derived


class _Checked(NamedTuple):
    """How a value follows from the answer's others, or what it should have been, or else what they may give."""

    right: Derivation | None = None
    wrong: Result | None = None
    results: Sequence[tuple[Expected, tuple[Fact, ...]]] = ()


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

    def check(self, said: Value, statement: Statement) -> _Checked:
        if said.sort is Sort.WEEKDAY and (day := calendars.weekday_beside(said, statement, self.today)) is not None:
            is_right = (day,) in said.readings
            return _Checked(Derivation("equation", (), 0.0)) if is_right else _Checked(None, Result(day, "weekday", ()))
        if said.sort is not Sort.QUANTITY:
            return _Checked()
        ruled = self.in_columns.get(said) if statement.is_item else None
        results = [ruled] if ruled else list(self._expected(said, statement))
        # Two wrong amounts that add up must not vouch for each other, so the first needs grounds of its own.
        later = {one for one in statement.values if one.start > said.start and one not in self.matches}
        grounded = [one for one in results if not (_is_pair(one) and later.intersection(one.operands))]
        if right := next((result for result in grounded if result.binds and result.fits(said)), None):
            return _Checked(Derivation("equation", self._facts(right), 0.0, right.method))
        possible = [(result, self._facts(result)) for result in grounded]
        if (written := equations.result_before(said, statement)) is not None:
            scales = (1, said.scale, 100 if said.unit == "percent" else 1)
            if not any(close(said, written * scale / said.scale) for scale in scales):
                return _Checked(None, Result(written * said.scale, "equation", ()), possible)
            before = (
                self.matches[one].fact for one in statement.values if one in self.matches and one.end <= said.start
            )
            return _Checked(Derivation("equation", tuple(before)[-8:], 0.0))
        is_copied = said in self.matches and said.significant_digits > 2
        if not (is_copied or statement.supposes(said.start) or any(result.fits(said) for result in results)):
            for result in sorted(results, key=lambda result: abs(abs(result.size) - abs(said.size))):
                if result.binds and (ruled or result.is_near(said, _NEAR.get(result.method, 2))):
                    return _Checked(None, Result(result.size, result.method, self._facts(result)), possible)
        return _Checked(results=possible)

    def _expected(self, said: Value, statement: Statement) -> Iterator[Expected]:
        yield from equations.expected(said, statement)
        yield from grids.totals(said, statement, self.grids)
        yield from grids.of_named_rows(said, statement, self.grids)
        yield from calendars.expected(said, statement, self.today)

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


def _is_pair(result: Expected) -> bool:
    return result.method in ("sum", "difference") and len(result.operands) == 2


def _names_a_thing(said: Value, statement: Statement) -> bool:
    before = statement.text[max(0, said.start - 20) : said.start]
    return said.unit is None and bool(says("identifier", before.lower()) or _NAMES_A_THING.search(before))


def _is_held(alignment: Alignment, statement: Statement) -> bool:
    """It names a field outright, and neither its words nor another amount speak of arithmetic."""
    said, rival, chances = alignment.value, next(iter(alignment.rivals), None), alignment.chances
    if rival is None or chances is None or rival.attribute < (0.8 if rival.fact.is_prose else 1):
        return False
    is_alone = sum(value.sort is Sort.QUANTITY for value in statement.values) == 1
    return is_alone and chances.none < _FIELD_EXPECTED and not is_worked_out(said, statement)


def _by_formula(reckoning: Reckoning, alignment: Alignment) -> Derivation | None:
    """Where a field was expected, a formula that happens to give the amount counts for that much less."""
    meant = reckoning.own * (alignment.chances.none + _MISREAD if alignment.chances else 1.0)
    formula, chance = reckoning.right, reckoning.coincidence / (reckoning.coincidence + meant)
    # A small count is never better than chance, but a list that has as many is its quote all the same.
    is_counted = formula is not None and formula.method.startswith("count") and reckoning.own > _LEAST_FOR_COUNT
    if formula is None or not (chance < _MAX_CHANCE or is_counted):
        return None
    return Derivation(formula.method, formula.facts, chance)


def _by_calendar(said: Value, placed: Placed, shown: Sequence[Given]) -> Derivation | None:
    results = list(calendars.follow(said, [*shown[:4], *given_near(placed.found)], placed.found.statement.lowered))
    hit = next((result for result in results if result.size in calendars.sizes_said(said)), None)
    chance = 1 - math.exp(-len({result.size for result in results}) / _CHOICES[said.sort])
    return hit and Derivation(hit.method, tuple(dict.fromkeys(hit.facts))[:8], chance)
