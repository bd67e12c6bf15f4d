"""The span processor: its hooks, its options and its life cycle."""

import atexit
import os
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Unpack
from weakref import WeakMethod

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanProcessor
from opentelemetry.sdk.trace.export import SpanExporter
from opentelemetry.trace import TracerProvider

from otel_evidence._checker import warm_up
from otel_evidence._delivery.delivery import Delivery
from otel_evidence._dialects import MARKS
from otel_evidence._health import report_bug, watch_open_runs
from otel_evidence._judging.settings import SharedOptions, from_environment, settings_from
from otel_evidence._live import watchers
from otel_evidence._live.buffer import Buffer, Closed
from otel_evidence._model import Verdict
from otel_evidence._processor.backlog import MAX_INLINE_BYTES, Backlog, Stopwatch, TooSlow
from otel_evidence._processor.export import Export
from otel_evidence._processor.janitor import Janitor
from otel_evidence._processor.judging import judge_closed

SHUTDOWN_TIMEOUT_S = 10.0
_MAX_UNREAD_SPANS = 1000
_IDLE_TIMEOUT_S = 30.0
_FLUSH_THREAD = "otel_evidence flush"
_has_no_mark = MARKS.isdisjoint

Sink = Callable[[Verdict], object]


class Options(SharedOptions, total=False):
    alerts: Iterable[Sink | str] | Sink | str | None
    sinks: Iterable[Sink] | Sink
    store: str | os.PathLike[str] | None
    tracer_provider: TracerProvider | None
    idle_timeout_s: float


class EvidenceProcessor(SpanProcessor):
    """Checks each run when it ends, adds a verdict span to its trace, and calls `alerts` and `sinks`.

    With an `exporter` it takes the place of `BatchSpanProcessor`. Without one, verdict spans go through
    `tracer_provider`, by default the global one. Options that are left out come from OTEL_EVIDENCE_* variables.

    >>> from opentelemetry.sdk.trace import TracerProvider
    >>> provider = TracerProvider()
    >>> provider.add_span_processor(EvidenceProcessor(alerts=[print], tracer_provider=provider))
    >>> provider.shutdown()
    """

    def __init__(self, exporter: SpanExporter | None = None, **options: Unpack[Options]) -> None:
        self._export: Export | None = None
        self._configure(exporter, dict(options))
        self._janitor = Janitor(self._sweep, min(1.0, self._idle_timeout_s / 4))
        self._buffer = Buffer(self._janitor.wake)
        self._backlog = Backlog()
        self._started = self._buffer.started
        self._resource = Resource.get_empty()
        self._stopped = False
        self._automatic = False
        for other in self._running():
            if other._automatic:
                other.shutdown()
        warm_up()
        watch_open_runs(self._buffer)
        watchers.register(self)
        # Exit hooks run last in, first out: this one comes before the provider shuts its exporters down.
        atexit.register(_weakly(self._close_all))
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=_weakly(self._after_fork))

    # Every span of the host passes through the next two, so they read the SDK's fields in place of its properties.

    def on_start(self, span: Any, parent_context: Context | None = None) -> None:
        if self._stopped:
            return
        try:
            started = self._started
            try:
                # The ended span shares this object with the open one, and it is a quicker key than any id.
                started[span._attributes._lock] = span
            except AttributeError:  # `on_end` then takes the long way
                started[id(span)] = span
            if len(started) > _MAX_UNREAD_SPANS:
                self._judge_soon(self._buffer.evict())
        except Exception:
            report_bug("noting the start of a span")

    def on_end(self, span: Any) -> None:
        export, is_unrelated = self._export, False
        try:
            attributes = span._attributes
            # An unsampled span is held for export until the buffer has seen its trace end.
            if _has_no_mark(attributes._dict) and (export is None or span._context.trace_flags.sampled):
                del self._started[attributes._lock]
                if export is None:
                    return
                is_unrelated = True
        except (AttributeError, KeyError):  # another processor has rebuilt the span, or the buffer has a node for it
            pass
        if self._stopped:
            return
        try:
            if export is not None:
                export.add(span)
            if not is_unrelated:
                closed, trace_is_over = self._buffer.end(span)
                if closed:
                    self._resource = span.resource
                    self._judge_soon(closed)
                if trace_is_over and export is not None and not span.context.trace_flags.sampled:
                    self._release(export, span.context.trace_id)
        except Exception:
            report_bug("reading a span")

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        """Judges the runs that have ended, and waits for alerts, sinks and the exporter. False if time ran out."""
        if self._stopped or threading.current_thread().name == _FLUSH_THREAD:
            return True
        deadline = time.monotonic() + timeout_millis / 1000
        try:
            was_behind = self._backlog.is_pending()
            caught_up = self._backlog.wait(_left(deadline) / 2)  # what is ready must have time to go out
            closed = self._buffer.sweep(0, "flush")
            self._judge(closed)
            exported = None
            if self._export is not None:
                exported = self._export.start_flush()
            elif closed or was_behind:
                exported = self._flush_provider()
            delivered = self._delivery.flush(_left(deadline))
            return (exported is None or exported.wait(_left(deadline))) and delivered and caught_up
        except Exception:
            report_bug("flushing")
            return False

    def shutdown(self) -> None:
        """Judges every run that is still open and delivers what is pending, for ten seconds each at most."""
        if self._stopped:
            return
        self._close_all()
        self._stopped = True
        _stop(self._delivery, self._export)

    @staticmethod
    def _running() -> "list[EvidenceProcessor]":
        return [each for each in watchers.watchers() if isinstance(each, EvidenceProcessor) and not each._stopped]

    def _configure(self, exporter: SpanExporter | None, options: dict[str, Any]) -> None:
        if exporter is not None and not callable(getattr(exporter, "export", None)):
            raise TypeError(f"exporter must be a SpanExporter, not {type(exporter).__name__}")
        given = {name: value for name, value in options.items() if value is not None}
        options = from_environment(*{"alerts", "store", "idle_timeout_s"} - given.keys()) | given
        alerts, sinks, store = options.pop("alerts", None), options.pop("sinks", ()), options.pop("store", None)
        provider, idle_timeout_s = options.pop("tracer_provider", None), options.pop("idle_timeout_s", _IDLE_TIMEOUT_S)
        if not idle_timeout_s > 0:
            raise ValueError(f"idle_timeout_s must be above 0, not {idle_timeout_s!r}")
        settings = settings_from(**options)
        if store:
            from otel_evidence._store import Store

            sinks = [sinks, Store(store)] if callable(sinks) else [*sinks, Store(store)]
        self._delivery = Delivery(alerts, sinks, content=settings.privacy.content)
        self._settings, self._provider, self._idle_timeout_s = settings, provider, idle_timeout_s
        if exporter is not None and (self._export is None or self._export.exporter is not exporter):
            self._export = Export(exporter, settings.privacy)
        elif self._export is not None:
            self._export.privacy = settings.privacy

    def _reconfigure(self, exporter: SpanExporter | None, options: dict[str, Any]) -> None:
        self._backlog.finish()  # runs that have ended keep the settings that they ended under
        delivery, export = self._delivery, self._export
        self._configure(exporter, options)
        _stop(delivery, None if export is self._export else export)

    def _judge_soon(self, batches: Sequence[Closed]) -> None:
        """At once, unless the run is large, turns out slow, or has one of its trace waiting before it."""
        for closed in batches:
            trace_id, size_bytes = closed.nodes[-1].context.trace_id, closed.size_bytes()
            if size_bytes <= MAX_INLINE_BYTES and not self._backlog.has(trace_id):
                with suppress(TooSlow):
                    self._judge([closed], Stopwatch())
                    continue
            may_wait = self._export is not None or self._backlog.precede(self._tracer_provider())
            if not (may_wait and self._backlog.add(partial(self._judge, [closed]), trace_id, size_bytes)):
                self._judge([closed])

    def _release(self, export: Export, trace_id: int) -> None:
        """An unsampled trace is let go only after its last verdict, which may flag it."""
        if not (self._backlog.has(trace_id) and self._backlog.add(partial(export.release, trace_id), trace_id, 0)):
            export.release(trace_id)

    def _judge(self, batches: Sequence[Closed], pace: Stopwatch | None = None) -> None:
        for closed in batches:
            try:
                outlet = self._export or self._tracer_provider()
                judge_closed(closed, self._settings, self._delivery, outlet, self._resource, pace)
            except TooSlow:
                raise
            except Exception:
                report_bug("checking a run")

    def _tracer_provider(self) -> Any:
        return self._provider or trace.get_tracer_provider()

    def _flush_provider(self) -> threading.Event:
        """Processors added before us were flushed before our latest verdict spans, and would ignore a timeout."""
        done = threading.Event()

        def flush() -> None:
            try:
                getattr(self._tracer_provider(), "force_flush", lambda: None)()
            finally:
                done.set()

        try:
            threading.Thread(target=flush, name=_FLUSH_THREAD, daemon=True).start()
        except RuntimeError:  # no threads are left, or the interpreter is exiting
            flush()
        return done

    def _sweep(self) -> bool:
        try:
            self._judge(self._buffer.sweep(self._idle_timeout_s, "idle"))
        except Exception:
            report_bug("closing idle runs")
        return not self._stopped and not self._buffer.is_empty()

    def _close_all(self) -> None:
        try:
            self._backlog.finish()
            self._judge(self._buffer.drain())
        except Exception:
            report_bug("closing open runs")

    def _after_fork(self) -> None:
        """The child has none of our threads, and the parent will deliver what was pending."""
        self._buffer.reset()
        self._janitor.reset()
        self._backlog.reset()
        if self._export is not None:
            self._export.reset()


def _stop(delivery: Delivery, export: Export | None) -> None:
    deadline = time.monotonic() + SHUTDOWN_TIMEOUT_S
    try:
        exported = export and export.start_flush(stop=True)
        delivery.shutdown(_left(deadline))
        if export and exported and not exported.wait(_left(deadline)):
            export.discard()
    except Exception:
        report_bug("shutting down")


def _left(deadline: float) -> float:
    return max(0.0, deadline - time.monotonic())


def _weakly(method: Callable[[], None]) -> Callable[[], None]:
    weak = WeakMethod(method)
    return lambda: (weak() or (lambda: None))()
