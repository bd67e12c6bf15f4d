"""Adds the diagnosis to a checked verdict."""

from dataclasses import replace

from otel_evidence._diagnosis.calls import faults, is_failure, is_inherited
from otel_evidence._diagnosis.waiting import waiting
from otel_evidence._model import Code, Diagnosis, Finding, Kind, Run, Status, Verdict

# With these the answer took its matter from the nearest quote and got it wrong.
_MISREAD = {Code.VALUE_MISMATCH, Code.CONTRADICTION, Code.WRONG_SOURCE}


def diagnose(verdict: Verdict) -> Verdict:
    """The verdict with its findings on the run and its `diagnosis`. The status stays as it is."""
    run = verdict.run
    own = {index: call for index, call in enumerate(run.calls) if not is_inherited(run, call)}
    waits, critical_path = waiting(run, own)
    results = {index for call in own.values() for index in call.observations}
    failures = {index for index in results if is_failure(run.events[index])}
    used = _used(verdict)
    return replace(
        verdict,
        findings=(*verdict.findings, *(finding for finding, _ in faults(run, own.values(), failures))),
        diagnosis=Diagnosis(waits, critical_path, tuple(sorted(used)), _ignored(verdict, results - failures - used)),
    )


def first_calls(run: Run) -> dict[Finding, int]:
    """For each finding on the run, the first call that shows it. Calls need not have ids, so this gives an index."""
    own = [call for call in run.calls if not is_inherited(run, call)]
    failures = {index for call in own for index in call.observations if is_failure(run.events[index])}
    return {finding: run.calls.index(call) for finding, call in reversed(list(faults(run, own, failures)))}


def _used(verdict: Verdict) -> set[int]:
    misread = {finding.claim for finding in verdict.findings if finding.code in _MISREAD}
    used: set[int] = set()
    for index, claim in enumerate(verdict.claims):
        if claim.status in (Status.SUPPORTED, Status.ABSTAINED):
            used.update(quote.event for quote in claim.quotes)
        elif index in misread:
            used.update(quote.event for quote in claim.quotes[:1])
    return {index for index in used if verdict.run.events[index].kind is Kind.OBSERVATION}


def _ignored(verdict: Verdict, unused: set[int]) -> tuple[int, ...]:
    """Only where we could read both the answer and the result can we say that one ignored the other."""
    if verdict.status in (Status.NO_ANSWER, Status.UNVERIFIABLE):
        return ()
    results = ((index, verdict.run.events[index]) for index in sorted(unused))
    return tuple(index for index, seen in results if seen.text is not None and not (seen.gap or seen.inherited))
