"""What the decorators and the processors in this process share."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from opentelemetry.trace import Tracer, TracerProvider

from otel_evidence._delivery import Worker
from otel_evidence._health import report_bug
from otel_evidence._health.process import between_forks
from otel_evidence._live.held_spans import HeldSpans
from otel_evidence._redaction import Secrets

if TYPE_CHECKING:  # decorators alone need not load the dialects
    from otel_evidence._processor.checks import Checks
    from otel_evidence._processor.processor import EvidenceProcessor

#: About a millisecond's work.
_JOBS_PER_TURN = 24
_working = between_forks()


def _open_traces() -> Iterator[int]:
    for checks in running_checks():
        yield from checks.open_runs.trace_ids()


def _leaving() -> Iterator[tuple[Any, ...]]:
    for span in held_spans.due(span_worker.finished):
        yield (span.leave,)


def _finish_spans(jobs: list[tuple[Any, ...]]) -> None:
    with _working:
        for count, (function, *arguments) in enumerate(chain(jobs, _leaving()), 1):
            try:
                function(*arguments)
            except Exception:
                report_bug("finishing a span")
            if count % _JOBS_PER_TURN == 0:
                span_worker.give_way()


#: Redacts the text of the decorators' spans and ends them. A job is a function and its arguments.
span_worker = Worker("spans", _finish_spans, max_items=50_000, max_bytes=128 << 20, batch_items=512, gather_s=0.1)
held_spans = HeldSpans(_open_traces)

#: The processors that have not been shut down.
running: "list[EvidenceProcessor]" = []
_secrets: WeakValueDictionary[int, Secrets] = WeakValueDictionary()


def release_spans(*, of_open_runs: bool) -> None:
    """Has `span_worker` send the held spans whose runs have closed, or all."""
    if of_open_runs and span_worker.queued:
        held_spans.flushed = span_worker.queued + 1
    if held_spans.watched or held_spans.flushed > span_worker.queued:
        span_worker.submit(lambda: None)


def running_checks() -> "list[Checks]":
    return [processor._checks for processor in running.copy()]


@lru_cache(maxsize=2)
def tracer_of(provider: TracerProvider, scope: str) -> Tracer:
    """Asking for a tracer takes 13 µs, and the global provider may be set at any time."""
    return provider.get_tracer(scope)


@lru_cache(maxsize=1024)
def secrets_of(trace_id: int) -> Secrets:
    """A secret that one span of a trace named is also taken out of the spans that merely repeat it."""
    # The cache serves exporters. A run that outlasts it holds on to its own, which is found again here.
    return _secrets.setdefault(trace_id, Secrets())
