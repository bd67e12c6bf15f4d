"""A count or total that differs from that of the list which it speaks of."""

import re
from collections.abc import Iterator

from otel_evidence._checker.calculations import is_count
from otel_evidence._checker.detectors.conflicts import reckoned
from otel_evidence._checker.equations import enumerated
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.sources import Source
from otel_evidence._checker.tables import Table, tables_of
from otel_evidence._model import Code
from otel_evidence._text.cues import says
from otel_evidence._text.dates import WEEKDAY_NAMES
from otel_evidence._text.escapes import opened
from otel_evidence._text.values import Bound, Sort, Value

# The number of all that there are, beside one page of them; not a cart's total.
_TOTAL = re.compile(r"""\b(?:total_?(?:count|results|entries|hits)|num_?found|(total))["']?: ?([0-9]{1,9})\b(?!\.)""")
_PAGED = re.compile(r"""(?:pag(?:e|ing|ination)|cursor|has_?more|offset|limit)\w{0,8}["']?:""")
_MISCOUNT, _MAX_PAGE_CHARS = 3, 50_000


def detect(case: Case) -> Iterator[Proposal]:
    statement = case.statement
    numbers = [a for a in case.alignments if a.value.sort is Sort.QUANTITY and a.value.bound is Bound.EXACT]
    counted = [a.value for a in numbers if is_count(a.value) and a.value.noun]
    for alignment in numbers:
        value, match = alignment.value, alignment.match
        is_stated = match is not None and (match.attribute > 0 or match.fit > 1.2 or value.number > 12)
        derived = case.derivations.get(value)
        is_few = value in counted and 1 < value.number <= 20 and statement.text[value.end : value.end + 1] != "-"
        if derived and derived.method == "equation":
            continue
        if is_few and counted == [value]:
            yield from _of_listed(value, case)
        is_borne_out = is_stated or (derived and (derived.chance < 0.1 or derived.method.startswith("count")))
        if is_few and not is_borne_out and not any(rival.attribute == 1 for rival in alignment.rivals[:1]):
            yield from _of_count(value, tables_of(case.found, case.evidence), case)


def of_errors(case: Case) -> Iterator[Proposal]:
    """The answer's own numbers give another result."""
    for alignment in case.asserted:
        value = alignment.value
        if (error := case.errors.get(value)) and not _has_one_more(value, error.size, case):
            traits = {error.method: 1.0, "matched": bool(alignment.matches)} | reckoned(alignment, case)
            is_day = value.sort is Sort.WEEKDAY
            right = (
                WEEKDAY_NAMES[int(error.size)].title() if is_day else f"{round(abs(error.size) / value.scale, 2):,.10g}"
            )
            seen = f"the {error.method.replace('equation', 'result')} is {right}"
            rule = "value.wrong_equation" if error.method == "equation" else "sum.wrong"
            yield Proposal(rule, 1.0, Code.VALUE_MISMATCH, value.start, value.end, error.facts, seen, True, traits)


def _has_one_more(total: Value, listed: float, case: Case) -> bool:
    """Whether it takes in an amount that a call has since added to the list."""
    added = f"={(total.size - listed) / total.scale:.10g}"
    return total.sort is Sort.QUANTITY and any(added in call.subject_tokens for call in case.evidence.writes)


def of_page(case: Case) -> Iterator[Proposal]:
    """The rows of one page are told as all that there are."""
    statement, lowered = case.statement, case.statement.lowered
    for value in (one.value for one in case.asserted if is_count(one.value) and one.value.bound is Bound.EXACT):
        is_of_things = value.noun or value.unit == "count"  # "the total is 151" is not worth reading every row for
        if not is_of_things or not says("there are", lowered[: value.start]) or says("a few of them", lowered):
            continue
        pages = (one for one in tables_of(case.found, case.evidence) if one.is_list and len(one.rows) == value.number)
        source = next((page.rows[0][0].source for page in pages), None)
        total = source and _total_beside(source, value)
        if source and total and total[2] not in statement.answer.replace(",", ""):
            fact = case.evidence.fact_at(source, total.start(2))
            yield Proposal("count.of_a_page", 1.0, Code.VALUE_MISMATCH, value.start, value.end, (fact,), fact.shown())


def _total_beside(source: Source, rows: Value) -> re.Match[str] | None:
    """The one greater total of a result, unless that has another count which is the number of rows."""
    if len(source.text) > _MAX_PAGE_CHARS:
        return None
    text = opened(source.document.lowered)
    totals = list(_TOTAL.finditer(text))
    if len(totals) != 1 or int(totals[0][2]) <= rows.number or f'_count": {rows.number:.0f},' in text:
        return None
    return totals[0] if not totals[0][1] or _PAGED.search(text + source.arguments.lower()) else None


def _of_listed(value: Value, case: Case) -> Iterator[Proposal]:
    """The answer goes on to list more or fewer."""
    after, listed = case.statement.lowered[value.end :], enumerated(value, case.statement)
    if case.statement.lowered.endswith(("for ", "with ", "after "), 0, value.start) and "," in after.partition(":")[0]:
        return  # "For 12 rolls, use:"
    if listed > 1 and value.number != listed and (":" in after or not case.statement.items):
        sizes = {len(table.rows) for table in tables_of(case.found, case.evidence)}
        traits = {
            "more": value.number > listed,
            "one_off": abs(value.number - listed) == 1,
            "results_have_as_many": listed in sizes,
            "narrowed": says("some of them", after) is not None,
        }
        is_of_results = value.number in sizes and listed not in sizes and abs(value.number - listed) > 1
        if not is_of_results and not (traits["narrowed"] and value.number < listed):
            yield Proposal("count.not_as_listed", 1.0, Code.VALUE_MISMATCH, value.start, value.end, traits=traits)


def _of_count(value: Value, tables: list[Table], case: Case) -> Iterator[Proposal]:
    """It is a little more than a whole list has, or a little off the list that it names."""
    lists = [table for table in tables if table.rows[0] and table.is_list and len(table.rows) > 1]
    named = [table for table in lists if value.noun in case.found.anchors.among(table.about)]
    for table in named or lists[:2]:
        excess = value.number - len(table.rows)
        if 0 < excess <= _MISCOUNT or (named and 0 < -excess <= _MISCOUNT):
            traits = {"named": bool(named), "one_list": len(lists) == 1, "more": excess > 0}
            seen = f"the list has {len(table.rows)}" if named else None
            where = (value.start, value.end, (table.rows[0][0],), seen)
            yield Proposal("count.conflict", 1.0, Code.VALUE_MISMATCH, *where, traits=traits)
            return
