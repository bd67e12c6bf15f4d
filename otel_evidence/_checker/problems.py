"""Puts an amount that no field gives as a problem: its wording, its operands, and the counts and totals at hand."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from otel_evidence._checker import arithmetic, calendars
from otel_evidence._checker.alignment import Alignment
from otel_evidence._checker.anchors import IN_KEY
from otel_evidence._checker.arithmetic import Given, Result
from otel_evidence._checker.calculations import is_count, is_worked_out
from otel_evidence._checker.context import Placed
from otel_evidence._checker.equality import MAGNITUDES, tolerance, unnamed_units
from otel_evidence._checker.equations import enumerated, is_relative
from otel_evidence._checker.evidence import EvidenceIndex
from otel_evidence._checker.expectations import Expected
from otel_evidence._checker.facts import Fact, Holder
from otel_evidence._checker.formulas import Problem, is_near
from otel_evidence._checker.gate import acts
from otel_evidence._checker.groups import groups_of
from otel_evidence._checker.operands import LATEST_RESULTS, Operand, Signs, kind_of_number, operands_for
from otel_evidence._checker.search import Found
from otel_evidence._checker.sources import Origin
from otel_evidence._checker.tables import Table, tables_of
from otel_evidence._text.cues import says
from otel_evidence._text.units import family
from otel_evidence._text.values import Bound, Sort, Value
from otel_evidence._text.words import terms

_CUES = ("sum", "difference", "average", "settling", "up", "down", "total", "share", "the rest")
_CENTS = re.compile(r"(?<![0-9.])[0-9]{1,7}\.[0-9]{1,2}(?![0-9.])")
_WORD_CHARS, _MAX_LISTED, _MAX_PARTS, _MAX_PRICE_LISTS = 24, 14, 6, 8


def problem_of(
    alignment: Alignment,
    placed: Placed,
    evidence: EvidenceIndex,
    shown: Sequence[Given],
    expected: Sequence[tuple[Expected, tuple[Fact, ...]]],
) -> Problem:
    said, tables = alignment.value, tables_of(placed.found, evidence)
    unit = 0.01 if said.unit == "percent" else 1.0
    size, room = abs(said.number) * unit, tolerance(said) * unit
    low, high = size - room * (said.bound is not Bound.ABOVE), size + room * (said.bound is not Bound.BELOW)
    factors = _factors(said)
    ready = [
        Operand(worth, result.method, result.facts, (*signs, *_of_column(result, placed)))
        for signs, results in _ready(alignment, placed, evidence, shown, tables)
        for result in results
        if is_near(worth := abs(result.size) / said.scale * unit, size, factors)
    ]
    for one, facts in expected:
        # The operands that an answer shows are rounded, so what they give is a range.
        worth = min(max(size, one.low / said.scale * unit), one.high / said.scale * unit) if one.low > 0 else 0
        signs = ("in answer", f"in answer {one.method} {one.binds}")
        ready.append(Operand(worth or abs(one.size) / said.scale * unit, one.method, facts, signs))
    # Of a count that some field also has, all we need to know is whether a list has as many.
    is_only_counted = alignment.match is not None and alignment.rival is None and is_count(said)
    operands = [] if is_only_counted else operands_for(alignment, placed, evidence, shown, tables)
    cues = _cues(alignment, placed, evidence)
    return Problem(size, said.step * unit, low, high, kind_of_number(said), cues, factors, operands, ready)


def _factors(said: Value) -> list[float]:
    """A tool may count in cents or seconds, and a table in thousands or 万."""
    scaled = (1 / size for size in MAGNITUDES if said.step > 1 and size / 10 <= abs(said.number) < size * 1e5)
    return [1.0, *unnamed_units(said), *scaled, *[100.0] * (said.unit == "percent")]


def _cues(alignment: Alignment, placed: Placed, evidence: EvidenceIndex) -> Signs:
    said, statement = alignment.value, placed.found.statement
    at = statement.clause_at(said.start)
    wording = f"{statement.label.lower()} {statement.clause_text(said.start)}"
    above = statement.parent.lowered[-60:] if statement.parent else ""
    near = [
        f"'{word.term}"
        for word in statement.words
        if said.start - _WORD_CHARS < word.end and word.start < said.end + _WORD_CHARS // 2
        if statement.clause_at(word.start) == at
    ]
    flags = {
        "relative": is_relative(said, statement),
        "hedged": said.bound is not Bound.EXACT,
        "in brackets": statement.is_in_brackets(said.start),
        "in words": statement.spells_out(said),
        "cell": statement.is_cell,
        "supposed": statement.supposes(said.start) or bool(acts(statement, statement.clauses[at][0])),
        "on prose": evidence.is_prose,
        "little evidence": evidence.is_brief,
        "field expected": alignment.chances is not None and alignment.chances.none < 0.2,
    }
    return (
        *(cue for cue in _CUES if says(cue, wording)),
        *(f"under {cue}" for cue in _CUES[:3] if says(cue, above)),
        *(flag for flag, is_so in flags.items() if is_so),
        *dict.fromkeys([*near, *(f"'{term}" for term in sorted(terms(statement.label)))]),
    )


def _ready(
    alignment: Alignment, placed: Placed, evidence: EvidenceIndex, shown: Sequence[Given], tables: Sequence[Table]
) -> Iterator[tuple[Signs, Iterable[Result]]]:
    said, found, statement = alignment.value, placed.found, placed.found.statement
    if said.unit == "duration":
        own = [(value, ()) for value in statement.values if value.sort in (Sort.DATE, Sort.TIME)]
        yield ("own dates",), calendars.follow(said, own, statement.lowered)
        yield ("shown dates",), calendars.follow(said, shown[:4], statement.lowered)
        yield ("dates",), calendars.follow(said, [*shown[:4], *given_near(found)], statement.lowered)
        for thing in _records_in_view(placed, evidence):
            given = [(value, (fact,)) for fact in evidence.facts_of(thing) for value in fact.reading.values]
            yield ("dates", "dates of one record"), calendars.follow(said, given, statement.lowered)
    listed = [pair for pair in shown if pair[0].sort is Sort.QUANTITY][:_MAX_LISTED]
    yield from ((("run", f"run after {min(skips, 3)}"), [one]) for skips, one in arithmetic.of_runs(said, listed))
    for fact in (fact for fact in found.nearest(3) if fact.is_prose):
        parts = [(value, (fact,)) for value in fact.reading.values[:_MAX_PARTS] if value.sort is Sort.QUANTITY]
        yield ("in one sentence",), (one for _, one in arithmetic.of_runs(said, parts))
    if is_counted := arithmetic.is_counted(said):
        near = tuple(found.nearest(2))
        yield ("listed",), [Result(enumerated(said, statement) * said.scale, "count", near)]
        calls = Counter(
            call.name for call in (*evidence.results, *evidence.errors) if found.anchors.among(call.name_tokens)
        )
        yield ("calls",), (Result(count * said.scale, "count", near) for count in calls.values())
    for at, table in enumerate(tables):
        is_named = said.noun in found.anchors.among(table.about)
        signs = (f"table {min(at, 3)}", f"table named {is_named} {table.is_list} {is_counted}")
        for rows, picked_by in groups_of(table, alignment, found).items():
            yield (*signs, *picked_by), arithmetic.of_rows(said, table, rows)
        yield (*signs, "kinds"), arithmetic.of_kinds(table, found) if is_count(said) else ()
        yield (*signs, "series"), arithmetic.of_series(said, table) if at < 3 else ()
        yield (*signs, "two totals"), arithmetic.of_totals(said, table) if at < 3 else ()
    if said.step < 0.1 and family(said.unit) in ("money", None) and is_worked_out(said, statement):
        yield ("one key",), arithmetic.of_one_key(_prices(evidence))


def _records_in_view(placed: Placed, evidence: EvidenceIndex) -> list[Holder]:
    """Those that the statement and its neighbours describe, and the latest results that are one record each."""
    described = sorted(placed.support, key=placed.support.__getitem__, reverse=True)[:2]
    return list(dict.fromkeys((*described, *map(evidence.root, evidence.results[-LATEST_RESULTS:]))))


def given_near(found: Found) -> Iterator[Given]:
    """The values of the facts nearest to the statement."""
    for fact in found.nearest(60):
        if fact.source.origin is not Origin.ERROR:
            yield from ((value, (fact,)) for value in fact.reading.values if value.end)


def _prices(evidence: EvidenceIndex) -> Iterator[tuple[float, Fact]]:
    """The amounts in cents of the latest results, wherever they stand."""
    for source in reversed(evidence.results[-_MAX_PRICE_LISTS:]):
        for cents in islice(_CENTS.finditer(source.document.text, 0, 20_000), 40):
            yield float(cents[0]), evidence.fact_at(source, cents.start())


def _of_column(result: Result, placed: Placed) -> Signs:
    fact = next(iter(result.facts), None)
    is_named = fact is not None and IN_KEY in placed.found.facts.get(fact, {}).values()
    is_shown = fact is not None and all(one.reading.tokens & placed.whole.stated for one in result.facts)
    return f"{result.method} named {is_named}", f"{result.method} shown {is_shown}"
