"""The calculations that may have given a value, from the likeliest to the least likely."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from otel_evidence._checker import arithmetic, calendars
from otel_evidence._checker.alignment import Alignment
from otel_evidence._checker.anchors import IN_KEY, IN_PATH, IN_RECORD
from otel_evidence._checker.arithmetic import Operand, Result
from otel_evidence._checker.calendars import Given
from otel_evidence._checker.equality import look_alike
from otel_evidence._checker.equations import enumerated, is_relative
from otel_evidence._checker.evidence import EvidenceIndex
from otel_evidence._checker.readings import token_of
from otel_evidence._checker.search import Found
from otel_evidence._checker.sources import Origin
from otel_evidence._checker.statements import Statement
from otel_evidence._checker.tables import Table, tables_of
from otel_evidence._text.cues import says
from otel_evidence._text.units import NAMING, family
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import terms

_MAX_SHOWN, _MAX_OPERANDS = 14, 12
_AMOUNTS = terms("amount, total, limit, spent, spend, due, used, entitled, owed, remaining, value, rent, income, sales")
_CENTS = re.compile(r"(?<![0-9.])[0-9]{1,7}\.[0-9]{1,2}(?![0-9.])")
_MAX_PRICE_LISTS = 8
_WORKINGS = ("sum", "difference", "average")
_MAX_COUNT = 5000


def calculations(
    alignment: Alignment, found: Found, evidence: EvidenceIndex, shown: Sequence[Given]
) -> Iterator[Iterable[Result]]:
    said, statement = alignment.value, found.statement
    given = list(given_near(found))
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
    if is_count(said) or (said.unit == "duration" and said.step == 1 and said.scale >= calendars.DAY_S):
        counted = [result._replace(size=result.size * said.scale) for result in _counts(said, found, evidence, tables)]
        yield from ([result for result in counted if result.method == way] for way in ("count", "count of some"))
        if says("the rest", statement.lowered[: said.start]):
            others = [one.size for one in listed[:4] if one.kind in (None, "count")]
            others += [statement.previous.items] if statement.previous else []
            wholes = [result for result in counted if result.method == "count"]
            yield (Result(whole.size - size, "count of some", whole.facts) for whole in wholes for size in others)
        yield (result for table in tables[:3] for result in arithmetic.of_classes(table)) if is_count(said) else ()
    is_small = is_count(said) and said.number <= 12
    if not is_worked and (is_small or (evidence.is_prose and not evidence.is_brief)):
        yield () if is_small else arithmetic.of_pairs(said, listed[:2])
        return
    if is_worked:
        yield islice(arithmetic.of_runs(said, listed), 2 * len(listed))
    yield arithmetic.of_pairs(said, listed[:3])
    groups = {table: table.groups(found) for table in tables}
    of_all = [result for table in tables for result in arithmetic.of_columns(said, table, groups[table][:1])]
    yield from ([result for result in of_all if (result.method == "sum") is first] for first in (True, False))
    yield (result for table in tables for result in arithmetic.of_columns(said, table, groups[table][1:]))
    yield (result for table in tables[:3] for result in arithmetic.of_rows(said, table, groups[table]))
    operands = list(dict.fromkeys(_operands(said, given, found)))[:_MAX_OPERANDS]
    days = [day for value, _ in (*shown[:4], *given) if (day := calendars.day_of(value))][:2]
    if len(days) == 2 and family(said.unit) == "money":
        nights = abs(days[1].timetuple().tm_yday - days[0].timetuple().tm_yday)
        operands.insert(3, Operand(nights * calendars.DAY_S, "duration", (), nights))
    yield arithmetic.of_pairs(said, [*listed[:2], *operands[:4]])
    if is_worked:
        yield arithmetic.of_runs(said, listed)
    yield (result for table in tables[:3] for result in arithmetic.of_series(said, table))
    if said.significant_digits > 2:
        yield (result for table in tables for result in arithmetic.of_columns(said, table, table.classes))
    totals = [arithmetic.total_of(cells) for table in tables[:2] for cells in table.columns.values() if len(cells) > 1]
    counts = [Operand(len(table.rows), "count", (), len(table.rows)) for table in tables[:1]]
    yield arithmetic.of_pairs(said, _distinct([*listed[:8], *operands, *totals[:3], *counts]))
    if is_worked and said.step < 0.1 and family(said.unit) in ("money", None):
        yield arithmetic.of_one_key(_amounts(evidence))
    yield arithmetic.of_several(said, _distinct([*listed[:4], *operands]))


def is_worked_out(said: Value, statement: Statement) -> bool:
    """Whether the words around a number say that it was worked out."""
    above = statement.parent.lowered if statement.parent and not statement.parent.is_heading else ""
    wording = f"{statement.label.lower()} {statement.clause_text(said.start)} {above[-60:]}"
    is_settled = family(said.unit) in ("money", None) and says("settling", wording) is not None
    if said.unit == "percent" or is_settled or is_relative(said, statement):
        return True
    return any(says(cue, wording) for cue in _WORKINGS)


def is_told_as_result(said: Value, statement: Statement) -> bool:
    """The same by the words alone, so that a percent sign does not count."""
    return is_worked_out(replace(said, unit=None), statement)


def is_count(said: Value) -> bool:
    return said.sort is Sort.QUANTITY and said.unit in (None, "count") and said.step == 1 and said.number < _MAX_COUNT


def is_in_a_field(alignment: Alignment, statement: Statement) -> bool:
    return _held_by(alignment, statement) is not None


def _held_by(alignment: Alignment, statement: Statement) -> list[Operand] | None:
    """Where the statement names a field or repeats a sentence outright, only the answer's own numbers explain another
    value. This gives what may join them: the sentence's number, since a statement may be of a difference from it."""
    said, rival = alignment.value, next(iter(alignment.rivals), None)
    if rival is None or rival.value is None or said.sort is not Sort.QUANTITY or is_relative(said, statement):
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


def given_near(found: Found) -> Iterator[Given]:
    """The values of the facts nearest to the statement."""
    for fact in found.nearest(60):
        if fact.source.origin is not Origin.ERROR:
            yield from ((value, (fact,)) for value in fact.reading.values if value.end)


def _operands(said: Value, given: Sequence[Given], found: Found) -> Iterator[Operand]:
    """A bare number takes part only if its key is named, says nothing, or it looks like an amount."""
    for value, (fact,) in given:
        if value.sort is Sort.QUANTITY and value.unit not in NAMING and value.number:
            is_named = any(level in (IN_KEY, IN_PATH) for level in found.facts[fact].values())
            is_period = any(token[0] in "#=@" for token in fact.reading.key_tokens)  # "Q1": 1250
            is_free = (
                not fact.reading.key_tokens
                or is_period
                or value.step < 1
                or (family(said.unit) != "money" and said.unit)
            )
            if value.unit is None and said.scale != 1 and (is_named or fact.reading.key_tokens & _AMOUNTS):
                yield Operand(value.number * said.scale, family(said.unit), (fact,), value.number)
            elif value.unit == "duration" and said.unit is None:
                yield Operand(value.number, "duration", (fact,), value.number)
            elif value.unit is not None or is_named or is_free or fact.reading.key_tokens & _AMOUNTS:
                yield Operand.of(value, fact)


def _amounts(evidence: EvidenceIndex) -> Iterator[Operand]:
    """The amounts in cents of the latest results, wherever they stand."""
    for source in reversed(evidence.results[-_MAX_PRICE_LISTS:]):
        for cents in islice(_CENTS.finditer(source.document.text, 0, 20_000), 40):
            fact = evidence.fact_at(source, cents.start())
            yield Operand(float(cents[0]), "money", (fact,))


def _distinct(operands: Sequence[Operand]) -> list[Operand]:
    return list({(operand.size, operand.kind): operand for operand in reversed(operands)}.values())[::-1]


def _counts(said: Value, found: Found, evidence: EvidenceIndex, tables: Sequence[Table]) -> Iterator[Result]:
    statement = found.statement
    near = tuple(found.nearest(2))
    if listed := enumerated(said, statement):
        yield Result(listed, "count", near)
    for table in tables:
        yield from arithmetic.of_counts(table, found)
    calls = [source for source in (*evidence.results, *evidence.errors) if found.anchors.among(source.name_tokens)]
    for name in dict.fromkeys(source.name for source in calls):
        yield Result(sum(source.name == name for source in calls), "count", near)
