"""The span processor: its hooks, its options and its life cycle."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Unpack

from opentelemetry import context
from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor
from opentelemetry.sdk.trace.export import SpanExporter
from opentelemetry.trace import TracerProvider

from otel_evidence._delivery import Worker
from otel_evidence._dialects import MARKS
from otel_evidence._health import process, report_bug, sdk_compat, watch_open_runs
from otel_evidence._judging.delivery import Delivery
from otel_evidence._judging.settings import Settings, SharedOptions, from_environment, settings_from
from otel_evidence._live import shared
from otel_evidence._live.limits import Limits
from otel_evidence._live.nodes import Node, RunSpans, is_ours
from otel_evidence._live.open_runs import OpenRuns
from otel_evidence._model import Run, Verdict, names
from otel_evidence._processor.checks import Checks, Outputs, load_checker
from otel_evidence._processor.export import Export

_MAX_UNREAD_SPANS = 1000
#: The longest that a caller waits for delivery in a pool's worker, and for the turns before a draft.
_BRIEF_WAIT_S = 2.0

Sink = Callable[[Verdict], object]


class Options(SharedOptions, total=False):
    alerts: Iterable[Sink | str] | Sink | str | None
    sinks: Iterable[Sink] | Sink
    store: str | os.PathLike[str] | None
    tracer_provider: TracerProvider | None
    idle_timeout_s: float
    check_rate: float


class EvidenceProcessor(SpanProcessor):
    """Checks each run in the background when it ends, adds a verdict span to its trace, and calls `alerts` and `sinks`.

    With an `exporter` it takes the place of `BatchSpanProcessor`. Without one, verdict spans go through
    `tracer_provider`, by default the global one. Options that are left out come from OTEL_EVIDENCE_* variables.

    >>> from opentelemetry.sdk.trace import TracerProvider
    >>> provider = TracerProvider()
    >>> provider.add_span_processor(EvidenceProcessor(alerts=[print], tracer_provider=provider))
    >>> provider.shutdown()
    """

    #: False for the processor behind a test's fixture.
    _is_applications = True

    def __init__(
        self,
        exporter: SpanExporter | Sequence[SpanExporter] | None = None,
        *,
        _limits: Limits = Limits(),  # noqa: B008 (a tuple)
        **options: Unpack[Options],
    ) -> None:
        self._limits = _limits
        self._stopped = self._automatic = self._provider_is_flushing = False
        self._outputs, self._idle_timeout_s = _configure(exporter, dict(options), _limits, None)
        self._checks = Checks(_limits, self._sweep, min(1.0, self._idle_timeout_s / 4))
        self._runs = OpenRuns(self._checks.worker.wake, _limits)
        self._runs.ignore = self._settings.ignore
        self._flusher: Worker[Any] = Worker("flush", lambda providers: providers[0].force_flush())
        self._span_processors: object = None
        for other in running() if self._is_applications else ():
            if other._automatic:  # installed by opentelemetry-instrument, it gives way to the application's own
                other.shutdown()
        watch_open_runs(self._runs)
        shared.register(self)
        process.at_exit(self._at_exit)

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if self._stopped:
            return
        try:
            started = self._runs.started
            started[id(span.context)] = span
            if sdk_compat.processors_of(span) is not self._span_processors:
                self._meet_provider(span)
            if context.get_value(sdk_compat.IGNORED, parent_context):
                span.set_attribute(names.IGNORE, True)  # for a reader that gets this span before the one above it
            if len(started) > _MAX_UNREAD_SPANS:
                self._queue(self._runs.evict())
        except Exception:
            report_bug("noting the start of a span")

    def on_end(self, span: ReadableSpan) -> None:
        if self._stopped:
            return
        try:
            export, key = self._outputs.export, id(span.context)
            if export is not None:
                export.add(span)
            if key in self._runs.started:
                # An unsampled span is held for export until we have seen its trace end.
                is_held = export is not None and not span.context.trace_flags.sampled
                is_plain = not is_held and MARKS.isdisjoint(span.attributes or ())
                if is_plain and self._runs.started.pop(key, None) is not None:
                    return  # most of a host's spans end here, having cost no lock and no node
            elif is_ours(span) and not self._runs.is_open(span.context):
                return  # the decorators have told us already
            self._ended(*self._runs.end(span, span.end_time or 0))
        except Exception:
            report_bug("reading a span")

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        """Judges the runs that have ended, and waits for alerts, sinks and the exporter. False if time ran out."""
        if self._stopped or sdk_compat.is_our_thread():
            return True
        left = _countdown(timeout_millis / 1000)
        try:
            outputs, is_alone, self._provider_is_flushing = self._outputs, not self._provider_is_flushing, False
            is_checked = self._catch_up(left() * 0.8)  # what is ready must have time to go out
            if outputs.export is None and is_alone and hasattr(provider := outputs.tracer_provider(), "force_flush"):
                self._flusher.put(provider)  # its exporters hold our spans, and would ignore a timeout
            exporting = outputs.export.worker if outputs.export else self._flusher
            exporting.flush(0)
            return all([outputs.delivery.flush(left()), exporting.flush(left()), is_checked])
        except Exception:
            report_bug("flushing")
            return False

    def shutdown(self) -> None:
        """Judges every run that is still open and delivers what is pending, for as long as that makes progress."""
        if not self._stopped:
            self._before_shutdown()
            self._stopped = True
            self._flusher.close(0)
            self._stop(self._outputs.delivery, self._outputs.export)

    # For the decorators

    @property
    def _settings(self) -> Settings:
        return self._outputs.settings

    def _end_own(self, span: Any, end_ns: int) -> None:
        """A decorator's span is over, though the SDK will hear of that only from the span worker."""
        self._ended(*self._runs.end(span, end_ns))

    def _with_earlier_turns(self, run: Run) -> Run:
        if run.session is not None:
            self._checks.worker.flush(_BRIEF_WAIT_S)
        return self._checks.memory.recall(run, time.monotonic())

    # Runs

    def _ended(self, runs: Sequence[RunSpans], root: Node | None) -> None:
        self._queue(runs)
        if root is not None and (export := self._outputs.export) and not root.context.trace_flags.sampled:
            # The trace is over here. It is let go after its last verdict, which may flag it.
            release = partial(export.release, root.context.trace_id)
            if not (root.has_marks and self._checks.after_verdicts(release)):
                release()
        if runs and process.is_pool_worker() and not sdk_compat.is_our_thread():
            self._checks.worker.flush(self._limits.stall_s)
            self._checks.reviews.finish(self._limits.stall_s)
            self._outputs.delivery.flush(_BRIEF_WAIT_S)

    def _queue(self, runs: Sequence[RunSpans]) -> None:
        for spans in runs:
            self._checks.add(spans, self._outputs)

    def _sweep(self) -> bool:
        load_checker()
        self._queue(self._runs.sweep(self._idle_timeout_s, "idle"))
        return not self._stopped and not self._runs.is_empty()

    def _catch_up(self, timeout_s: float) -> bool:
        left = _countdown(timeout_s)
        is_finished = shared.span_worker.flush(left())
        self._queue(self._runs.sweep(0, "flush"))
        return self._checks.worker.flush(left()) and self._checks.reviews.flush(left()) and is_finished

    # Life cycle

    def _meet_provider(self, span: Span) -> None:
        self._span_processors = sdk_compat.processors_of(span)
        sdk_compat.go_first(self._span_processors, self)
        if (provider := self._outputs.provider) is not None:
            sdk_compat.go_first(getattr(provider.get_tracer(names.VERDICT_SCOPE), "span_processor", None), self)

    def _before_flush(self, timeout_s: float) -> None:
        try:
            if not (self._stopped or sdk_compat.is_our_thread()):
                self._provider_is_flushing = self._catch_up(timeout_s)
        except Exception:
            report_bug("flushing")

    def _before_shutdown(self) -> None:
        try:
            if not self._stopped:
                shared.span_worker.flush(self._limits.stall_s, while_moving=True)
                self._queue(self._runs.drain())
                self._checks.finish(self._limits.stall_s)
        except Exception:
            report_bug("closing open runs")

    def _at_exit(self) -> None:
        self._before_shutdown()
        if process.is_child():  # where nobody shuts the provider down
            self.force_flush(int(self._limits.stall_s * 1000))

    def _stop(self, delivery: Delivery, export: Export | None) -> None:
        try:
            if export is not None:
                export.worker.flush(0)
            delivery.shutdown(self._limits.stall_s)
            if export is not None:
                export.shutdown()
        except Exception:
            report_bug("shutting down")

    def _reconfigure(self, exporter: SpanExporter | None, options: dict[str, Any]) -> None:
        old = self._outputs
        new = _configure(exporter, options, self._limits, old.export)
        # Runs that have ended keep the settings and the exporter that they ended under.
        for worker in (shared.span_worker, self._checks.worker):
            worker.flush(self._limits.stall_s, while_moving=True)
        self._checks.reviews.finish(self._limits.stall_s)
        self._outputs, self._idle_timeout_s = new
        self._runs.ignore, self._span_processors = self._settings.ignore, None
        if (export := self._outputs.export) is not None and export is old.export:
            export.worker.flush(0)
            export.privacy = self._settings.privacy
        self._stop(old.delivery, None if export is old.export else old.export)


def running() -> list[EvidenceProcessor]:
    """The application's processors that have not been shut down."""
    found = (each for each in shared.processors() if isinstance(each, EvidenceProcessor))
    return [each for each in found if each._is_applications and not each._stopped]


def _configure(exporter: Any, options: dict[str, Any], limits: Limits, export: Export | None) -> tuple[Outputs, float]:
    """Also returns the idle timeout. `export` is kept unless another exporter is given."""
    exporters = [] if exporter is None else list(exporter) if isinstance(exporter, list | tuple) else [exporter]
    if wrong := [each for each in exporters if not callable(getattr(each, "export", None))]:
        raise TypeError(f"exporter must be a SpanExporter, not {type(wrong[0]).__name__}")
    given = {name: value for name, value in options.items() if value is not None}
    options = from_environment(*{"alerts", "store", "idle_timeout_s", "check_rate"} - given.keys()) | given
    alerts, sinks, store = options.pop("alerts", None), options.pop("sinks", ()), options.pop("store", None)
    provider, idle_timeout_s = options.pop("tracer_provider", None), options.pop("idle_timeout_s", 30.0)
    check_rate = options.pop("check_rate", 1.0)
    if not (isinstance(idle_timeout_s, int | float) and idle_timeout_s > 0):
        raise ValueError(f"idle_timeout_s must be above 0, not {idle_timeout_s!r}")
    if not (isinstance(check_rate, int | float) and 0 <= check_rate <= 1):
        raise ValueError(f"check_rate must be a number from 0 to 1, not {check_rate!r}")
    settings = settings_from(**options)
    if store:
        from otel_evidence._store import Store

        sinks = [sinks, Store(store)] if callable(sinks) else [*sinks, Store(store)]
    delivery = Delivery(alerts, sinks, content=settings.privacy.content)
    if exporters and (export is None or export.exporters != exporters):
        export = Export(exporters, settings.privacy, limits)
    return Outputs(settings, check_rate, delivery, export, provider), idle_timeout_s


def _countdown(timeout_s: float) -> Callable[[], float]:
    deadline = time.monotonic() + timeout_s
    return lambda: max(0.0, deadline - time.monotonic())
