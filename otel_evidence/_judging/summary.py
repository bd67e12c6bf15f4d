"""One run in brief, for a caller that wants an answer or an exception."""

from collections import Counter
from typing import Any

from otel_evidence._formats.runs import Source, read
from otel_evidence._judging.verdicts import check
from otel_evidence._model import Status, Verdict


def summarize(events: Source) -> dict[str, Any]:
    """One run in brief. Raises `ValueError` if there are several runs, no answer, or one that evidence does not back.

    >>> summarize([
    ...     {"run_id": "r1", "kind": "action", "source": "policy"},
    ...     {"run_id": "r1", "kind": "observation", "source": "policy", "text": "退款7天"},
    ...     {"run_id": "r1", "kind": "final", "source": "policy", "text": "退款7天"},
    ... ])
    {'actions': 1, 'answer': '退款7天', 'source': 'policy'}
    """
    runs = read(events)
    below = {(run.trace_id, run_id) for run in runs for run_id in run.sub_runs if run_id != run.run_id}
    runs = [run for run in runs if (run.trace_id, run.run_id) not in below]
    if len(runs) > 1:
        ids = ", ".join(repr(run.run_id) for run in runs[:5]) + (", ..." if len(runs) > 5 else "")
        raise ValueError(f"同一轨迹包含多个任务: expected one run, found {len(runs)} ({ids})")
    if not runs:
        raise ValueError("轨迹尚无回答: there is no run")
    verdict = check(runs[0])
    if verdict.status is Status.NO_ANSWER:
        raise ValueError(f"轨迹尚无回答: {verdict.explanation}")
    if verdict.status in (Status.UNSUPPORTED, Status.UNVERIFIABLE):
        raise ValueError(f"回答缺少对应的资料观察: {verdict.explanation}")
    return {"actions": verdict.actions, "answer": verdict.answer, "source": _source(verdict)}


def _source(verdict: Verdict) -> str | list[str] | None:
    """What the answer cites, as it was given, or else the source that its claims quote most."""
    cited = () if verdict.final is None else verdict.run.events[verdict.final].cited_sources
    if cited:
        return cited[0] if len(cited) == 1 else list(cited)
    quoted = Counter(quote.source for claim in verdict.claims for quote in claim.quotes if quote.source)
    return quoted.most_common(1)[0][0] if quoted else None
