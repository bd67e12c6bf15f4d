"""The background side of the processor: the spans of a closed run become a published verdict."""

import time
import zlib
from collections.abc import Callable
from copy import copy
from functools import cache, partial
from types import SimpleNamespace
from typing import Any, NamedTuple

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import NonRecordingSpan, TracerProvider

from otel_evidence._delivery import Worker
from otel_evidence._dialects import RunMemory, read_runs
from otel_evidence._health import count_closed, count_loss, warn_once
from otel_evidence._health.process import BetweenForks, after_fork
from otel_evidence._judging.delivery import Delivery
from otel_evidence._judging.review_queue import ReviewQueue
from otel_evidence._judging.settings import Settings
from otel_evidence._live import shared
from otel_evidence._live.limits import Limits
from otel_evidence._live.nodes import Node, RunSpans
from otel_evidence._model import Run, Status, Verdict, names
from otel_evidence._processor.export import Export, sampled

_working = BetweenForks()


class Outputs(NamedTuple):
    """How runs are judged, and where their verdicts go."""

    settings: Settings
    check_rate: float
    delivery: Delivery
    export: Export | None
    provider: TracerProvider | None

    def tracer_provider(self) -> Any:
        return self.provider or trace.get_tracer_provider()


class Checks:
    """Checks runs in the order that they closed. When too many wait, it sheds the newest and counts them."""

    def __init__(self, limits: Limits, chore: Callable[[], bool], chore_s: float) -> None:
        self.worker: Worker[tuple[Callable[[], object], int]] = Worker(
            "checks",
            self._work,
            max_items=limits.waiting_runs,
            max_bytes=limits.waiting_bytes,
            chore=chore,
            chore_s=chore_s,
        )
        self.reviews = ReviewQueue(sheds=limits.sheds_reviews)
        self.memory = RunMemory()
        after_fork(self._forget)

    def add(self, spans: RunSpans, outputs: Outputs) -> None:
        if not self.then(partial(self._check, spans, outputs), spans.size_bytes()):
            count_loss("check_shed")
            warn_once("runs end faster than they can be checked, so some get no verdict; set check_rate to choose")

    def then(self, job: Callable[[], object], size_bytes: int = 0) -> bool:
        """Does a job after the checks and the spans that wait now. False if there is no room."""
        return self.worker.put((job, shared.span_worker.queued), size_bytes)

    def after_verdicts(self, job: Callable[[], object]) -> bool:
        """As `then`, and also after the verdicts that wait for the judge."""
        return self.then(partial(self.reviews.then, job))

    def finish(self, stall_s: float) -> None:
        # Beside busy threads, loading the checker takes many seconds, since each file that it reads gives up the GIL.
        deadline = time.monotonic() + 12 * stall_s
        while not (load_checker.cache_info().currsize or self.worker.flush(0.1) or time.monotonic() > deadline):
            pass
        self.worker.flush(stall_s, while_moving=True)
        if lost := self.worker.close(0):
            count_loss("run_lost", lost)
            warn_once("some runs got no verdict: their checks had stalled at shutdown")
        self.reviews.close(stall_s, while_moving=True)

    def _work(self, batch: list[tuple[Callable[[], object], int]]) -> None:
        [(job, spans_mark)] = batch
        # The run's own spans go first, and the verdict's redaction then finds their texts already searched.
        shared.span_worker.flush(1.0, up_to=spans_mark)
        started = time.thread_time()
        with _working:
            job()
        # While we hold the GIL, each of the host's waits grows by 5 ms. So we take two thirds of the time at most.
        self.worker.rest((time.thread_time() - started) / 2)

    def _check(self, spans: RunSpans, outputs: Outputs) -> None:
        load_checker()
        from otel_evidence._judging.publish import publish

        settings = outputs.settings
        records, above = spans.records()
        nodes = dict(zip((record.span_id for record in records), spans.nodes, strict=True))
        runs = read_runs(records, prompt_evidence=settings.prompt_evidence, ignore=settings.ignore, above=above)
        if spans.lost and not runs:
            count_loss("run_lost")
        # A sub-agent's run is judged when its own span ends, before or after this one. Runs may share a node.
        closing = [(run, nodes.get(run.span_id or "", spans.nodes[-1])) for run in runs]
        for run, node in [(run, node) for run, node in closing if not (node.judged or node in spans.still_open)]:
            node.judged = True
            if not _is_chosen(run, outputs.check_rate):
                count_closed("unchecked")
            elif whole := self.memory.admit(run, time.monotonic(), lost=bool(spans.lost)):
                count_closed(spans.reason)
                send, deliver = partial(_send_span, outputs, nodes, node), partial(_deliver, outputs.delivery)
                publish(whole, settings, self.reviews, lost=spans.lost, send_span=send, deliver=deliver)

    def _forget(self) -> None:
        self.memory = RunMemory()  # the parent's thread may have been halfway through a change


@cache
def load_checker() -> None:
    """Done on the worker, so that neither start-up nor a request pays for it."""
    with _working:
        from otel_evidence._checker import warm_up
        from otel_evidence._judging import publish, span_encoder  # noqa: F401

        warm_up()


def _is_chosen(run: Run, rate: float) -> bool:
    """By session where there is one, since a follow-up rests on the turns before it."""
    return rate >= 1 or zlib.crc32(ascii(run.session or run.run_id).encode()) < rate * 2**32


def _deliver(delivery: Delivery, verdict: Verdict) -> None:
    delivery.submit(verdict)
    if verdict.status is Status.UNVERIFIABLE:
        gaps = (*verdict.run.gaps, *(event.gap for event in reversed(verdict.run.events) if event.gap))
        if gaps:
            warn_once(f"an answer could not be checked: {gaps[0]}")


def _send_span(outputs: Outputs, nodes: dict[str, Node], closing: Node, verdict: Verdict) -> str | None:
    from otel_evidence._judging.span_encoder import encode_verdict

    parent = nodes.get(verdict.span_id or "", closing).as_ended()
    span = encode_verdict(verdict, parent, outputs.settings.privacy.content)
    if outputs.export is None:
        return _emit(span, outputs.tracer_provider())
    if not span.status.is_ok:
        outputs.export.flag(span.context.trace_id)
    outputs.export.add(span)
    return None


def _emit(span: ReadableSpan, provider: TracerProvider) -> str:
    """Sends the span through a provider, and returns its id there. A flagged one is sampled whatever its trace."""
    tracer: Any = provider.get_tracer(names.VERDICT_SCOPE)
    if hasattr(tracer, "id_generator"):
        # The SDK draws ids from `random`, which from this thread would upset a host's seeded sequence.
        tracer = copy(getattr(tracer, "__wrapped__", tracer))  # OpenInference's proxy cannot be copied
        tracer.id_generator = SimpleNamespace(generate_span_id=lambda: span.context.span_id)
    assert span.parent is not None
    above = NonRecordingSpan(span.parent if span.status.is_ok else sampled(span.parent))
    parent = trace.set_span_in_context(above, Context())
    sent = tracer.start_span(
        span.name, parent, attributes=span.attributes, links=span.links, start_time=span.start_time
    )
    for event in span.events:
        sent.add_event(event.name, event.attributes, event.timestamp)
    sent.set_status(span.status)
    sent.end(span.end_time)
    return f"{sent.get_span_context().span_id:016x}"
