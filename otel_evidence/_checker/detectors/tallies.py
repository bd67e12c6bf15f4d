"""A number of passed, failed or skipped tests that differs from the runner's own summary."""

import re
from collections.abc import Iterator

from otel_evidence._checker.facts import Fact
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.sources import Source
from otel_evidence._model import Code
from otel_evidence._text.cues import says
from otel_evidence._text.values import Bound, Sort, Value

# After a number in the answer: " tests are still failing", " of 55 passed", 个未通过
_TOLD = re.compile(
    r"(?:(?: of| out of|/)(?: the)? ?[0-9]{1,6})?"
    r"(?: (?:unit|tests?|specs?|cases?|are|is|still|now|have|has)\b|[个项条]|测试|用例|仍然?){0,4} ?"
    r"(?:(?P<fail>fail(?:s|ed|ing|ures?)?|失败|未通过)|(?P<pass>pass(?:e[sd]|ing)?|通过)|(?P<skip>skipped|跳过))"
    r"(?![a-z的]| tests?| specs?| rate)"
)
# Before it; not "line 27 fails" or the 55 of "52 of 55"
_OPENS = re.compile(r"(?:^|[,;:(，、]|\b(?:and|but|all|only|now|just|with|that|are)|[有中共仍]) ?$")
# In a summary: "3 failed", "Failures: 2"
_SUMMED = re.compile(
    r"(?<![\w.,])([0-9]{1,6}(?:,[0-9]{3})?) (pass|fail|skip)(?:p?ed|ing|ures?)\b"
    r"|\b(fail|skip)(?:ures|ped)[:=] ?([0-9]{1,6})"
)
_ERRORS = re.compile(r"\b[1-9][0-9]{0,5} (?:errors?|xfail|xpass)|errors[:=] ?[1-9]")
_SUITES = re.compile(r"test (?:suites|files):? [^\n]{0,60}?(?:total|\))")
_SUMMARY_CHARS, _MAX_RUNS = 20_000, 12


def detect(case: Case) -> Iterator[Proposal]:
    statement = case.statement
    lowered = statement.lowered
    if not says("tests", lowered) or says("past", lowered):
        return
    for value in (one.value for one in case.asserted):
        if value.sort is Sort.QUANTITY and value.bound is Bound.EXACT and not statement.supposes(value.start):
            told = _TOLD.match(lowered, value.end)
            told = None if told is None or says("part of a suite", lowered.partition(", across")[0]) else told
            if told and value.unit in (None, "count") and _OPENS.search(statement.lowered, 0, value.start):
                yield from _against(value, told.lastgroup or "", case)


def is_borne_out(value: Value, case: Case) -> bool:
    """Whether it is one of the two numbers of "46 of 47 tests pass", and a summary has that."""
    lowered = case.statement.lowered
    for part in (one for one in case.statement.values if one.sort is Sort.QUANTITY and one.end <= value.end):
        if (told := _TOLD.match(lowered, part.end)) and value.end <= told.end():
            counts = (one for source in case.evidence.results[-_MAX_RUNS:] for one in _counts(source))
            return any((kind, count) == (told.lastgroup, part.number) for kind, count, _ in counts)
    return False


def summed_in(value: Value, case: Case) -> Fact | None:
    """One of the summaries, if it is the number that several of them have together."""
    told = _TOLD.match(case.statement.lowered, value.end) if value.sort is Sort.QUANTITY else None
    if told is None:
        return None
    runs = {(source.name, source.arguments): source for source in case.evidence.results[-_MAX_RUNS:]}
    given = [(run, *one[1:]) for run in runs.values() for one in _counts(run) if one[0] == told.lastgroup]
    is_sum = len(given) > 1 and sum(count for _, count, _ in given) == value.number
    return case.evidence.fact_at(given[-1][0], given[-1][2]) if is_sum else None


def _against(said: Value, outcome: str, case: Case) -> Iterator[Proposal]:
    """A command that ran again has only its last summary."""
    runs = {(source.name, source.arguments): source for source in case.evidence.sources if not source.result}
    summaries = [(source, counts) for source in [*runs.values()][-_MAX_RUNS:] if (counts := _counts(source))]
    given = [[count for kind, count, _ in counts if kind == outcome] for _, counts in summaries]
    if not summaries or any(said.number in (*counts, sum(counts), sum(map(sum, given))) for counts in given):
        return
    source, counts = max(summaries, key=lambda pair: pair[0].index)
    if outcome != "fail" and not any(given):
        return  # some runners leave these to be worked out
    if outcome == "fail" and _ERRORS.search(source.document.lowered[-_SUMMARY_CHARS:]):
        return  # which may be counted among the failures
    at = next((at for kind, _, at in counts if kind == outcome), counts[-1][2])
    fact = case.evidence.fact_at(source, at)
    yield Proposal("outcome.other_count", 1.0, Code.VALUE_MISMATCH, said.start, said.end, (fact,), fact.shown(), True)


def _counts(source: Source) -> list[tuple[str, int, int]]:
    """Each outcome at the end of a result, with its number and where that stands."""
    text = source.document.lowered
    start = max(0, len(text) - _SUMMARY_CHARS)
    suites = _SUITES.search(text, start)
    found = _SUMMED.finditer(text, suites.end() if suites else start) if source.is_authority else ()
    return [(one[2] or one[3], int((one[1] or one[4]).replace(",", "")), one.start()) for one in found]
