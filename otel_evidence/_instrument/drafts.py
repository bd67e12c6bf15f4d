"""Checks an answer before the user sees it."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from opentelemetry import trace

from otel_evidence._dialects import read_runs
from otel_evidence._health import report_bug
from otel_evidence._instrument import recordings
from otel_evidence._instrument.api import citations
from otel_evidence._instrument.values import Captured, capture_answer
from otel_evidence._judging.reviews import review
from otel_evidence._judging.settings import Settings
from otel_evidence._judging.verdicts import verdict_on
from otel_evidence._live.nodes import RunSpans
from otel_evidence._model import Code, Finding, Kind, Run, Span, Status, Verdict, names
from otel_evidence._model.assembly import with_events
from otel_evidence._processor.shared import running_checks
from otel_evidence._redaction import strictest

_DRAFT_SPAN_ID = "draft"


def verify(text: object, *, source: str | Sequence[str] | None = None) -> Verdict:
    """The verdict on a draft against the current run so far. It is not exported, stored or alerted.

    Outside a run that a processor is recording, there is nothing to check against:

    >>> print(verify("Refunds take 14 days.").status)
    unverifiable
    """
    why = "no run is being recorded here; call ev.setup() first, and ev.verify() inside an agent"
    try:
        span = trace.get_current_span().get_span_context()
        if seen := [(each, so_far) for each in running_checks() if (so_far := each.open_runs.run_so_far(span))]:
            checks, so_far = seen[0]
            settings = replace(checks.settings, privacy=strictest([other.settings.privacy for other, _ in seen]))
            if run := _with_draft(so_far, capture_answer(text), source, settings):
                return review(verdict_on(checks.with_earlier_turns(run), settings, lost=so_far.lost), settings)
            why = "answers are ignored here, by ev.ignore() or the option ignore"
    except Exception:
        report_bug("verifying a draft")
        why = "the check failed on our side"
    return Verdict(Run("", (), ()), Status.UNVERIFIABLE, 0.5, findings=(Finding(Code.EVIDENCE_GAP, why),))


async def averify(text: object, *, source: str | Sequence[str] | None = None) -> Verdict:
    """`verify` for async code: neither the check nor the judge blocks the event loop.

    >>> import asyncio
    >>> print(asyncio.run(averify("Refunds take 14 days.")).status)
    unverifiable
    """
    return await asyncio.to_thread(verify, text, source=source)


def _with_draft(so_far: RunSpans, draft: Captured, source: object, settings: Settings) -> Run | None:
    """The run as it would be if it ended now, with the draft as its only answer."""
    spans, above, _ = so_far.records()
    top = spans[-1]
    top.end_ns = max(time.time_ns(), *(span.end_ns for span in spans)) + 1
    for n, stream in enumerate(list(recordings.current().run.streams)):
        if stream.chunks and not stream.observed:
            spans.append(_child(top, f"stream{n}", Kind.OBSERVATION, stream.chunks.read(), stream.call))
    spans.append(_child(top, _DRAFT_SPAN_ID, Kind.FINAL, draft, citations(source, None)))
    runs = read_runs(spans, prompt_evidence=settings.prompt_evidence, ignore=settings.ignore, above=above)
    run = next((run for run in runs if any(event.span_id == _DRAFT_SPAN_ID for event in run.events)), None)
    if run is None:
        return None
    events = [replace(event, span_id=None) for event in run.events if event.span_id == _DRAFT_SPAN_ID]
    return with_events(run, [*(e for e in run.events if e.kind not in (Kind.FINAL, Kind.STOP)), *events])


def _child(top: Span, span_id: str, kind: Kind, content: Captured, about: dict[str, Any]) -> Span:
    text = None if content.gap and content.text is None else content.text or ""
    attributes = {names.KIND: kind, names.TEXT: text, names.GAP: content.gap, **about}
    attributes[names.RUN_ID] = top.attributes.get(names.RUN_ID)
    return Span(top.trace_id, span_id, top.span_id, kind, top.end_ns, top.end_ns, attributes)
