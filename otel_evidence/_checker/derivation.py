"""Explains a value that no field gives as a sum, count, difference, share or date, with the chance of a coincidence."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from operator import ne
from typing import NamedTuple

from otel_evidence._checker import arithmetic, calendars, equations, two_steps
from otel_evidence._checker.alignment import Alignment
from otel_evidence._checker.anchors import IN_KEY, IN_PATH, IN_RECORD
from otel_evidence._checker.arithmetic import Operand, Result
from otel_evidence._checker.calendars import Given
from otel_evidence._checker.context import Placed
from otel_evidence._checker.equality import close, look_alike, tolerance
from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.readings import token_of
from otel_evidence._checker.rivals import rivals_ahead
from otel_evidence._checker.search import Found
from otel_evidence._checker.sources import Origin
from otel_evidence._checker.statements import Statement
from otel_evidence._checker.tables import Table, tables_of
from otel_evidence._text.cues import says
from otel_evidence._text.units import family
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import terms

_MAX_SHOWN, _MAX_OPERANDS = 14, 12
#: Past this, finding the value tells nothing.
_MAX_CHANCE = 0.6
#: The same for a calculation that nothing in the answer hints at. Counts and dates need no hint.
_IDLE_CHANCE = 0.15
_UNANNOUNCED = ("count", "count of some", "calendar", "time zone")
# The 3 of "Meeting Room 3" names a room; that of "Total 3" counts.
_NAMES_A_THING = re.compile(r"(?<=[a-z,:] )(?!Total)[A-Z][a-z]{1,20} $")
_DERIVABLE = (Sort.QUANTITY, Sort.DATE, Sort.TIME, Sort.WEEKDAY)
_AMOUNTS = terms("amount, total, limit, spent, spend, due, used, entitled, owed, remaining, value, rent, income, sales")
_CENTS = re.compile(r"(?<![0-9.])[0-9]{1,7}\.[0-9]{1,2}(?![0-9.])")
_MAX_PRICE_LISTS = 8
_WORKINGS = ("sum", "difference", "average")
_MAX_DERIVED = 300
_FEW_WAYS = 30
_MAX_COUNT = 5000


@dataclass(frozen=True, slots=True)
class Derivation:
    method: str
    facts: tuple[Fact, ...]
    #: That a wrong value of this size and precision would have been explained as well.
    chance: float

    @property
    def trend(self) -> int:
        """For a change between two fields of which one is plainly the later: 1 if it rose, -1 if it fell."""
        if self.method not in ("growth", "difference") or len(self.facts) != 2:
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
    #: They differ in one digit of several.
    is_one_digit: bool
    #: How many calculations were tried up to this one.
    tried: int


class Workings(NamedTuple):
    derivations: dict[Value, Derivation]
    slips: dict[Value, Slip]
    #: For amounts that are not derived although there were numbers to work with, how well two steps explain them.
    loose: dict[Value, float]


def derive(placed: Sequence[Placed], evidence: Evidence) -> list[Workings]:
    """For each statement. A value may follow from the answer's others, as far as those are accounted for themselves."""
    known: list[tuple[int, Given]] = []
    doubtful: list[tuple[int, Alignment]] = []
    found = [one.found for one in placed]
    for index, one in enumerate(placed):
        for alignment in one.alignments:
            value, match = alignment.value, alignment.match
            if value.sort not in _DERIVABLE:
                continue
            is_displaced = match and not all(map(one.is_nearby, rivals_ahead(alignment, one.found, one.alignments)))
            if alignment.matches and not is_displaced:
                known.append((one.found.statement.start + value.start, (value, (alignment.matches[0].fact,))))
            if match is None or is_displaced or (is_count(value) and not match.attribute):
                doubtful.append((index, alignment))

    derived = [Workings({}, {}, {}) for _ in found]
    for index, alignment in doubtful[:_MAX_DERIVED]:
        value, statement = alignment.value, found[index].statement
        at, inside = statement.start + value.start, range(statement.start, statement.end)
        near = sorted(known, key=lambda pair: (pair[0] not in inside, abs(pair[0] - at) * (1 if pair[0] < at else 2)))
        shown = [given for _, given in near[:30] if given[0] is not value]
        derivation, slip = _derivation(alignment, placed[index], evidence, shown)
        if slip:
            derived[index].slips[value] = slip
        if derivation and (alignment.match is None or _outweighs_match(derivation, value, statement)):
            derived[index].derivations[value] = derivation
            known += [] if alignment.matches else [(at, (value, derivation.facts))]
        elif not alignment.matches and value.sort is Sort.QUANTITY:
            given = [
                *(one for one, _ in shown[:6]),
                *evidence.question.values[:3],
                *(one for one, _ in _given(alignment, found[index])),
            ]
            amounts = [one for one in given if one.sort is Sort.QUANTITY and one.unit != "label"]
            if len({one.number for one in amounts}) > 1:
                derived[index].loose[value] = two_steps.plausibility(value, amounts)
            known.append((at, (value, ())))  # it answers for itself, and what follows from it is not blamed again
    return derived


def _outweighs_match(derivation: Derivation, value: Value, statement: Statement) -> bool:
    """A value that the evidence gives of something else was more likely taken from there than worked out."""
    if derivation.method in ("count", "count of some", "calendar", "time zone"):
        return derivation.method.startswith("count") or derivation.chance < 0.1
    return derivation.chance < 0.05 and is_worked_out(replace(value, unit=None), statement)


def _derivation(
    alignment: Alignment, placed: Placed, evidence: Evidence, shown: Sequence[Given]
) -> tuple[Derivation | None, Slip | None]:
    """`shown` are the answer's other values that are accounted for, the nearest first."""
    said, found = alignment.value, placed.found
    if (sum_shown := equations.result_before(said, found.statement)) is not None:
        is_right = _is(said, sum_shown) or _is(said, 100 * sum_shown) or _is(said, sum_shown * said.scale)
        facts = tuple(fact for _, given in shown[:2] for fact in given)
        if is_right:
            return Derivation("equation", facts, 0.0), None
        return None, Slip(Result(sum_shown * said.scale, "equation", facts), False, 1)
    before = found.statement.text[max(0, said.start - 20) : said.start]
    if (
        said.sort is Sort.QUANTITY
        and said.unit is None
        and (says("identifier", before.lower()) or _NAMES_A_THING.search(before))
    ):
        return None, None
    expected, count, slip = 0.0, 0, None
    for results in _ways(alignment, found, evidence, shown):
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
    return is_shown or is_change or is_worked_out(replace(said, unit=None), placed.found.statement)


def _slip(said: Value, tried: Sequence[Result], count: int, placed: Placed) -> Slip | None:
    """The nearest result that the answer does not give itself."""
    mine = f"{abs(said.number) / said.step:.0f}"
    near = [(abs(result.size / (said.size or 1)), result) for result in tried]
    for ratio, result in sorted((pair for pair in near if 0.5 < pair[0] < 2), key=lambda pair: abs(pair[0] - 1))[:12]:
        theirs = f"{ratio * abs(said.number) / said.step:.0f}"
        is_one_digit = len(mine.strip("0")) > 2 and len(mine) == len(theirs) and sum(map(ne, mine, theirs)) == 1
        is_untold = f"={abs(result.size) / said.scale:.10g}" not in placed.whole.stated
        if is_untold and (is_one_digit or (count <= _FEW_WAYS and 0.7 < ratio < 1.4)):
            return Slip(result, is_one_digit, count)
    return None


def is_worked_out(said: Value, statement: Statement) -> bool:
    """Whether the words around a number say that it was worked out."""
    above = statement.parent.lowered if statement.parent and not statement.parent.is_heading else ""
    wording = f"{statement.label.lower()} {statement.clause_text(said.start)} {above[-60:]}"
    is_settled = family(said.unit) in ("money", None) and says("settling", wording) is not None
    return said.unit == "percent" or is_settled or any(says(cue, wording) for cue in _WORKINGS)


def is_count(said: Value) -> bool:
    return said.sort is Sort.QUANTITY and said.unit in (None, "count") and said.step == 1 and said.number < _MAX_COUNT


def _ways(alignment: Alignment, found: Found, evidence: Evidence, shown: Sequence[Given]) -> Iterator[Iterable[Result]]:
    said, statement = alignment.value, found.statement
    given = list(_given(alignment, found))
    if said.sort is not Sort.QUANTITY or said.unit == "duration":
        own = [(value, ()) for value in statement.values if value.sort in (Sort.DATE, Sort.TIME)]
        if said.unit == "duration" and len(own) == 2:  # those two answer for themselves
            yield calendars.follow(said, own, statement.lowered)
        yield calendars.follow(said, [*shown[:4], *given], statement.lowered)
    if said.sort is not Sort.QUANTITY:
        return
    numbers = [(value, facts) for value, facts in shown if value.sort is Sort.QUANTITY][:_MAX_SHOWN]
    listed = [Operand.of(value, *facts) for value, facts in numbers]
    if said.unit is None:  # "7 days, which leaves 5.5" is in days too
        listed = [one._replace(size=one.number) if one.kind == "duration" else one for one in listed]
    listed[2:2] = [Operand.of(v) for v in statement.values if v is not said and is_count(v) and 1 < v.number < 13][:2]
    is_worked = is_worked_out(said, statement)
    if (held := _held_by(alignment, statement)) is not None:
        if held and is_worked:
            fact = held[0].facts[0]
            yield arithmetic.of_runs(
                said, [Operand.of(v, fact) for v in fact.reading.values if v.sort is Sort.QUANTITY][:6]
            )
        counts = [Operand.of(value) for value in statement.values if value is not said and is_count(value)]
        yield arithmetic.of_pairs(
            said, [*held, *(listed[: 3 - 2 * len(held)] if is_worked or not held else counts[:1])]
        )
        return

    tables = tables_of(found, evidence)
    if is_count(said) or (said.unit == "duration" and said.step == 1):
        counted = [result._replace(size=result.size * said.scale) for result in _counts(found, evidence, tables)]
        yield from ([result for result in counted if result.method == way] for way in ("count", "count of some"))
    is_small = is_count(said) and said.number <= 12
    if not is_worked and (is_small or (evidence.is_prose and not evidence.is_brief)):
        yield () if is_small else arithmetic.of_pairs(said, listed[:2])
        return
    if is_worked:
        yield islice(arithmetic.of_runs(said, listed), 2 * len(listed))
    yield arithmetic.of_pairs(said, listed[:3])
    yield (result for table in tables for result in arithmetic.of_columns(said, table, found))
    operands = list(dict.fromkeys(_operands(said, given, found)))[:_MAX_OPERANDS]
    days = [day for value, _ in (*shown[:4], *given) if (day := calendars.day_of(value))][:2]
    if len(days) == 2 and family(said.unit) == "money":
        nights = abs(days[1].timetuple().tm_yday - days[0].timetuple().tm_yday)
        operands.insert(3, Operand(nights * calendars.DAY_S, "duration", (), nights))
    yield arithmetic.of_pairs(said, [*listed[:2], *operands[:4]])
    if is_worked:
        yield arithmetic.of_runs(said, listed)
    yield (result for table in tables[:3] for result in arithmetic.of_series(said, table))
    totals = [arithmetic.total_of(cells) for table in tables[:2] for cells in table.columns.values() if len(cells) > 1]
    counts = [Operand(len(table.rows), "count", (), len(table.rows)) for table in tables[:1]]
    yield arithmetic.of_pairs(said, _distinct([*listed[:8], *operands, *totals[:3], *counts]))
    if is_worked and said.step < 0.1 and family(said.unit) in ("money", None):
        yield arithmetic.of_one_key(_amounts(evidence))
    yield arithmetic.of_several(said, _distinct([*listed[:4], *operands]))


def is_in_a_field(alignment: Alignment, statement: Statement) -> bool:
    return _held_by(alignment, statement) is not None


def _held_by(alignment: Alignment, statement: Statement) -> list[Operand] | None:
    """Where the statement names a field or repeats a sentence outright, only the answer's own numbers explain another
    value. This gives what may join them: the sentence's number, since a statement may be of a difference from it."""
    said, rival = alignment.value, next(iter(alignment.rivals), None)
    if rival is None or rival.value is None or said.sort is not Sort.QUANTITY:
        return None
    if rival.fact.is_prose:
        is_same = rival.attribute >= 0.8 and rival.fit > 2 and look_alike(said, rival.value)
        return (
            [Operand.of(rival.value, rival.fact)]
            if is_same and token_of(rival.value) not in statement.tokens()
            else None
        )
    if rival.attribute < 1:
        return None
    codes = [anchor for anchor, weight in alignment.weights.items() if anchor[0] == "#" and weight >= 1]
    is_its_own = len(codes) == 1 and rival.reach.get(codes[0]) == IN_RECORD
    clause = statement.clause_text(said.start).replace(rival.fact.key.lower(), "")
    if is_its_own and not any(says(cue, clause) for cue in _WORKINGS):
        return []
    is_alike = 0.2 < abs(rival.value.size / (said.size or 1)) < 5
    return [] if is_alike and not is_worked_out(said, statement) and not is_count(said) else None


def _given(alignment: Alignment, found: Found) -> Iterator[Given]:
    """The values of the facts nearest to the statement."""
    for fact in found.nearest(60):
        if fact.source.origin is not Origin.ERROR:
            yield from ((value, (fact,)) for value in fact.reading.values if value.end)


def _operands(said: Value, given: Sequence[Given], found: Found) -> Iterator[Operand]:
    """A bare number takes part only if its key is named, says nothing, or it looks like an amount."""
    for value, (fact,) in given:
        if value.sort is Sort.QUANTITY and value.unit != "label" and value.number:
            is_named = any(level in (IN_KEY, IN_PATH) for level in found.facts[fact].values())
            is_free = not fact.reading.key_tokens or value.step < 1 or (family(said.unit) != "money" and said.unit)
            if value.unit is None and said.scale != 1 and (is_named or fact.reading.key_tokens & _AMOUNTS):
                yield Operand(value.number * said.scale, family(said.unit), (fact,), value.number)
            elif value.unit == "duration" and said.unit is None:
                yield Operand(value.number, "duration", (fact,), value.number)
            elif value.unit is not None or is_named or is_free or fact.reading.key_tokens & _AMOUNTS:
                yield Operand.of(value, fact)


def _amounts(evidence: Evidence) -> Iterator[Operand]:
    """The amounts in cents of the latest results, wherever they stand."""
    for source in reversed(evidence.results[-_MAX_PRICE_LISTS:]):
        for cents in islice(_CENTS.finditer(source.document.text, 0, 20_000), 40):
            fact = evidence.fact_at(source, cents.start())
            yield Operand(float(cents[0]), "money", (fact,))


def _distinct(operands: Sequence[Operand]) -> list[Operand]:
    return list({(operand.size, operand.kind): operand for operand in reversed(operands)}.values())[::-1]


def _counts(found: Found, evidence: Evidence, tables: Sequence[Table]) -> Iterator[Result]:
    statement = found.statement
    near = tuple(found.nearest(2))
    if statement.items:
        yield Result(statement.items, "count", near)
    for table in tables:
        yield from arithmetic.of_counts(table, found)
    calls = [source for source in (*evidence.results, *evidence.errors) if found.anchors.among(source.name_tokens)]
    for name in dict.fromkeys(source.name for source in calls):
        yield Result(sum(source.name == name for source in calls), "count", near)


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
