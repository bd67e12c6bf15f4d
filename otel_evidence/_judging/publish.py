"""From a run to its published verdict: the one path that the processor, the commands and the service share."""

import time
from collections.abc import Callable

from otel_evidence._health import count_verdict
from otel_evidence._judging.judge import judge, linked
from otel_evidence._judging.settings import Settings
from otel_evidence._model import Run, Verdict


def publish(
    run: Run,
    settings: Settings,
    *,
    lost: str | None = None,
    send_span: Callable[[Verdict], str | None] | None = None,
    deliver: Callable[[Verdict], object] | None = None,
) -> Verdict:
    """Judges a run, counts the verdict, adds it to the trace and hands it on.

    `lost` says what we dropped of the run. `send_span` returns the span's id if a provider gave it one of its own.
    """
    started = time.perf_counter()
    verdict = judge(run, settings, lost=lost)
    count_verdict(verdict, time.perf_counter() - started)
    try:
        if send_span and (span_id := send_span(verdict)):
            verdict = linked(verdict, span_id, settings)
    finally:
        if deliver:
            deliver(verdict)
    return verdict
