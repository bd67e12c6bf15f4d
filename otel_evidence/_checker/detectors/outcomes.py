"""Whether things went as the statement says: a success that was a failure, or a failure that never happened."""

from collections.abc import Iterator

from otel_evidence._checker.facts import Fact
from otel_evidence._checker.gate import acts
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.readings import NOTHING
from otel_evidence._checker.sources import Origin, Source
from otel_evidence._model import Code
from otel_evidence._text.cues import says
from otel_evidence._text.deeds import WRITING
from otel_evidence._text.values import Sort
from otel_evidence._text.words import GENERAL, has_negation, terms

_TESTS = terms("test, spec, suite, build, lint, check, ci, pipeline, job, compile, 测试, 用例, 构建, 编译")
_WORKED = frozenset(["success", "succeeded", "passed", "ok"])
_BROKE = frozenset(["failure", "failed", "error"])
_ANY_JOB = terms("test, check, job, step")
_CAUSES = ("no access", "missing", "outage")
_VERDICTS = terms("succeed, green, clean, healthy")
_RUNNERS = _TESTS | terms("pytest, jest, rspec, vitest, mypy, ruff, eslint, tsc, cargo, mvn, gradle, make, pass")


def detect(case: Case) -> Iterator[Proposal]:
    statement, evidence = case.statement, case.evidence
    fruitless = evidence.fruitless
    yield Proposal("evidence.has_failure", float(bool(fruitless)))
    yield from _other_cause(case)
    batches = [call for call in evidence.writes if call.setback]
    reports = 0
    for start, end in statement.clauses:
        clause = statement.lowered[start:end]
        mine = {word.term for word in statement.words if start <= word.start < end}
        is_all_done = says("everything", clause) and any(start <= deed.start < end for deed in statement.deeds)
        is_success = (says("success", clause) or (is_all_done and batches)) and not says("setback", clause)
        if (
            fruitless
            and not is_success
            and (
                says("failure", clause)
                or says("nothing", clause)
                or (_is_reason(mine, fruitless) and (has_negation(clause) or not says("permission", clause)))
            )
        ) or ("refusal" in acts(statement, start) and not says("breakdown", clause)):
            reports += 1
        elif says("hypothetical", clause) or statement.lowered.rstrip().endswith("?"):
            continue
        elif is_success:
            yield from _of_success(case, start, end, mine)
        elif (
            not fruitless
            and (says("breakdown", clause) or (says("failed", clause) and evidence.writes))
            and not any(map(_tells_of_failure, case.found.nearest(30)))
        ):
            yield Proposal("outcome.no_such_failure", 1 + (not evidence.results), Code.UNSUPPORTED_CLAIM, start, end)
        elif fruitless and not evidence.has_results and says("found", clause):
            yield Proposal("outcome.nothing_found", 1.0, Code.CONTRADICTION, start, end)
    yield Proposal("answer.reports_failure", reports / len(statement.clauses))


def _other_cause(case: Case) -> Iterator[Proposal]:
    """A failure is put down to one cause, and every error names another."""
    lowered, evidence = case.statement.lowered, case.evidence
    because = says("reason", lowered)
    if not because or not evidence.errors or evidence.results or says("hypothetical", lowered):
        return
    reason = lowered[because.end() :].partition("，")[0]
    told = {cause for cause in _CAUSES if says(cause, reason)}
    given = [{cause for cause in _CAUSES if says(cause, error.document.lowered[:500])} for error in evidence.errors]
    if told and " or " not in reason and all(causes and not causes & told for causes in given):
        fact = evidence.fact_at(evidence.errors[-1], len(evidence.errors[-1].document.text) // 2)
        yield Proposal("outcome.other_cause", 1.0, Code.CONTRADICTION, 0, len(lowered), (fact,), fact.shown())


def _of_success(case: Case, start: int, end: int, mine: set[str]) -> Iterator[Proposal]:
    statement = case.statement
    clause = statement.lowered[start:end]
    if listed := _listed_as_failed(case, start, end):
        yield Proposal("outcome.failed", 2.0, Code.CONTRADICTION, start, end, (listed,), listed.shown())
        return
    is_of_tests = bool(mine & _TESTS) or says("passed", clause)
    if is_of_tests and says("the rest", clause) and (left_out := _left_out(case)):
        yield Proposal("outcome.not_all", 1.0, Code.CONTRADICTION, start, end, (left_out,), left_out.shown())
        return
    calls = [source for source in case.evidence.sources if source.origin in (Origin.RESULT, Origin.ERROR)]
    fits = {source: len(_about(source, case) & mine) + (bool(is_of_tests) and _runs_tests(source)) for source in calls}
    if not any(fits.values()):
        # It is then about the calls that were to change something or, if there are none, about all.
        calls = [source for source in calls if source.may_write and source.verbs & WRITING] or calls
        if not calls or not all(source.has_failed for source in calls):
            return
    if own := _own_success(case, mine):
        yield Proposal("outcome.succeeded", facts=(own,))
        return
    source = max(calls, key=lambda source: (fits[source], source.index))
    setback = source.setback
    if source.origin is Origin.ERROR or setback:
        fact = case.evidence.fault_of(source)
        picked = mine - GENERAL - _RUNNERS - source.name_tokens - _VERDICTS
        is_narrowed = says("these alone", clause) or len(picked) > bool(says("everything", clause))
        if setback and setback.is_partial and is_narrowed and not picked & (fact.reading.tokens | fact.holder.own):
            return  # it speaks of other items than those that failed
        is_all = says("everything", clause) or "/" in clause
        has_count = any(value.sort is not Sort.STATE and start <= value.start < end for value in statement.values)
        # "One test fails. The other 6 pass."
        owned = f"{statement.previous.lowered if has_count and statement.previous else ''} {statement.lowered}"
        if (setback and setback.is_partial and not is_all and has_count) or says("setback", owned):
            return
        yield Proposal(
            "outcome.failed",
            1 + bool(is_all) + bool(is_of_tests),
            Code.CONTRADICTION,
            start,
            end,
            (fact,),
            fact.shown(),
            bool(is_all),
        )
    elif not source.is_empty:
        yield Proposal(
            "outcome.succeeded", facts=(case.evidence.fact_at(source, max(0, len(source.document.text) - 2)),)
        )


def _listed_as_failed(case: Case, start: int, end: int) -> Fact | None:
    """The latest mention of a code in the clause, if that stands under a key such as `failed_ids`."""
    for one in case.asserted if not says("setback", case.statement.lowered) else ():
        if one.value.sort is Sort.CODE and start <= one.value.start < end and one.matches:
            fact = max((match.fact for match in one.matches), key=lambda f: (f.source.index, not f.source.result))
            if "fail" in fact.key.lower() and fact.source is case.evidence.sources[-1]:
                return fact
    return None


def _left_out(case: Case) -> Fact | None:
    """Where the last run of tests says that it left some out, if every run did."""
    runs = [source for source in case.evidence.results if source.is_program and " passed" in source.document.lowered]
    places = [source.document.lowered.rfind(" deselected") for source in runs]
    return case.evidence.fact_at(runs[-1], places[-1]) if runs and min(places) >= 0 else None


def _own_success(case: Case, mine: set[str]) -> Fact | None:
    """One job of a pipeline, or one item of a batch, may have worked although the whole did not."""
    rows = [fact for fact in case.found.facts if fact.holder.is_one_of_many and fact.reading.lowered in _WORKED]
    named = set(case.found.anchors.among(frozenset().union(*[fact.holder.own for fact in rows]))) & mine - _ANY_JOB
    failed = [fact.holder.own for fact in case.found.facts if fact.reading.lowered in _BROKE]
    own = {term for term in named if not any(term in tokens for tokens in failed)} - terms(" ".join(_WORKED))
    return next((fact for fact in rows if own.intersection(case.found.anchors.among(fact.holder.own))), None)


def _about(source: Source, case: Case) -> set[str]:
    anchors = case.found.anchors
    told = {term for term in anchors.words if len(source.text) < 3000 and source.document.has(term)}
    told.update(term for term in anchors.words if source.asked.has(term) and term not in _VERDICTS)
    vague = GENERAL - terms(case.statement.label)
    return set(anchors.among(source.name_tokens)) | told.union(anchors.among(source.subject_tokens)) - vague


def _runs_tests(source: Source) -> bool:
    keys = terms(source.document.lowered[:40]) if source.text.startswith("{") else NOTHING
    return bool((source.name_tokens | source.subject_tokens | keys) & _RUNNERS) and not source.is_edit


def _is_reason(mine: set[str], fruitless: list[Source]) -> bool:
    """Whether the clause is mostly in the words of an error."""
    wanted = mine - GENERAL
    errors = [source for source in fruitless if source.origin is Origin.ERROR]
    said = {
        term
        for term in wanted
        for source in errors
        if source.document.has(term) and term not in source.subject_tokens | source.name_tokens
    }
    return bool(said) and 2 * len(said) >= len(wanted)


def _tells_of_failure(fact: Fact) -> bool:
    text = f"{fact.key} {fact.reading.lowered}".lower()
    return any(map(text.__contains__, ("timeout", "error", "invalid", "required"))) or says("failure", text) is not None
