"""A count or total that differs from that of the list which it speaks of."""

import re
from collections.abc import Iterator

from otel_evidence._checker.calculations import is_count
from otel_evidence._checker.detectors.conflicts import reckoned
from otel_evidence._checker.equations import enumerated
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.readings import Tokens
from otel_evidence._checker.tables import Table, tables_of
from otel_evidence._model import Code
from otel_evidence._text.cues import says
from otel_evidence._text.dates import WEEKDAY_NAMES
from otel_evidence._text.values import Bound, Sort, Value
from otel_evidence._text.words import terms

# "found no errors.", "no warnings were reported"; not "no critical errors" or "no errors in that file"
_NONE = re.compile(
    r"\b(?:no|zero|without) (errors|warnings|failures|vulnerabilities|problems|conflicts|violations)"
    r"(?:(?: were| are)? (?:found|reported))?[.!]?$"
)
_ENDS_NOUN = re.compile(r"[,;(]| (?:for|with|without|of|in|and|no|had|have) ")
_COUNT = terms("count, total, number")
_MISCOUNT = 3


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
        if error := case.errors.get(value):
            traits = {error.method: 1.0, "matched": bool(alignment.matches)} | reckoned(alignment, case)
            is_day = value.sort is Sort.WEEKDAY
            right = (
                WEEKDAY_NAMES[int(error.size)].title() if is_day else f"{round(abs(error.size) / value.scale, 2):,.10g}"
            )
            seen = f"the {error.method.replace('equation', 'result')} is {right}"
            rule = "value.wrong_equation" if error.method == "equation" else "sum.wrong"
            yield Proposal(rule, 1.0, Code.VALUE_MISMATCH, value.start, value.end, error.facts, seen, True, traits)


def of_none(case: Case) -> Iterator[Proposal]:
    """There are said to be none of what the latest result on them counts some of."""
    statement = case.statement
    none = _NONE.search(statement.lowered)
    if none is None or statement.supposes(none.start()) or statement.subjects() or statement.parent:
        return
    noun = terms(none[1])
    facts = [fact for fact in case.found.facts if noun <= fact.reading.tokens | fact.reading.key_tokens]
    last = case.evidence.results[-1:]
    counts = [(fact, n) for fact in facts if noun and fact.source in last for n in _counts_of(noun, fact)]
    if counts and all(number > 0 and (fact.is_prose or not fact.holder.is_one_of_many) for fact, number in counts):
        fact = counts[0][0]
        yield Proposal("count.not_none", 1.0, Code.CONTRADICTION, *none.span(), (fact,), fact.shown())


def _counts_of(noun: Tokens, fact: Fact) -> Iterator[float]:
    reading = fact.reading
    for value in filter(is_count, reading.values):
        following = " ".join(_ENDS_NOUN.split(reading.lowered[value.end :], 1)[0].split()[:3])
        if noun <= terms(following) or (reading.text.isdigit() and reading.key_tokens - _COUNT == noun):
            yield value.number


def _of_listed(value: Value, case: Case) -> Iterator[Proposal]:
    """The answer goes on to list more or fewer."""
    after, listed = case.statement.lowered[value.end :], enumerated(value, case.statement)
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
