"""The span processor: its options, its hooks and its life cycle."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Unpack

from opentelemetry import context, trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor
from opentelemetry.sdk.trace.export import SpanExporter

from otel_evidence._delivery import Worker
from otel_evidence._dialects import MARKS
from otel_evidence._health import catching_bugs, metrics, process, report_bug, sdk_compat
from otel_evidence._judging.delivery import Delivery, Targets, targets_of
from otel_evidence._judging.settings import Settings, SharedOptions, with_environment
from otel_evidence._live.limits import Limits
from otel_evidence._live.nodes import is_ours
from otel_evidence._model import names
from otel_evidence._processor.checks import Checks
from otel_evidence._processor.export import Export
from otel_evidence._processor.shared import running, tracer_of


class Options(SharedOptions, total=False):
    alerts: Targets | None
    sinks: Targets
    store: str | os.PathLike[str] | None
    tracer_provider: trace.TracerProvider | None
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
    #: The provider to which `setup` added it, and whether that was for opentelemetry-instrument.
    _joined: object = None
    _automatic = False

    def __init__(
        self,
        exporter: SpanExporter | Sequence[SpanExporter] | None = None,
        *,
        _limits: Limits = Limits(),  # noqa: B008 (a tuple)
        **options: Unpack[Options],
    ) -> None:
        self._limits, self._stopped, self._checks = _limits, False, Checks(_limits)
        self._runs = self._checks.open_runs
        self._flusher = Worker[Any]("flush")
        self._given: dict[str, Any] = {}
        self._configure(exporter, options)
        for other in [other for other in running if other._automatic and self._is_applications]:
            other.shutdown()  # it gives way to the application's own
        running.append(self)

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if self._stopped:
            return
        try:
            checks, own = self._checks, span.context
            self._runs.started[id(own)] = span
            checks.sweeper.put(None)
            if sdk_compat.processors_of(span) is not self._span_processors:
                self._meet_provider(span)
            if context.get_value(sdk_compat.IGNORED, parent_context):
                span.set_attribute(names.IGNORE, True)  # for a reader that gets this span before the one above it
            if checks.export.exporters and not own.trace_flags.sampled and (node := self._runs.node_of(own)):
                node.pinned = checks.export.unsampled.watch(own.trace_id)
        except Exception:
            report_bug("noting the start of a span")

    def on_end(self, span: ReadableSpan) -> None:
        if self._stopped:
            return
        try:
            export, started, key = self._checks.export, self._runs.started, id(span.context)
            if export.exporters:
                export.add(span, export.privacy)
            if key in started:
                if MARKS.isdisjoint(span.attributes or ()) and started.pop(key, None) is not None:
                    return  # most of a host's spans end here, having cost no lock and no node
            elif is_ours(span) and key not in self._runs.nodes:
                return  # the decorators have told us already
            self._checks.end(span, span.end_time or 0)
        except Exception:
            report_bug("reading a span")

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        """Judges the runs that have ended, and waits for alerts, sinks and the exporter. False if time ran out."""
        if self._stopped or sdk_compat.is_our_thread():
            return True
        left, checks, export = process.countdown(timeout_millis / 1000), self._checks, self._checks.export
        with catching_bugs("flushing"):
            is_checked = checks.flush(left() * 0.8)  # what is ready must have time to go out
            provider = export.provider or trace.get_tracer_provider()
            if not (export.exporters or checks.is_provider_flushing) and hasattr(provider, "force_flush"):
                self._flusher.submit(provider.force_flush)  # its exporters hold our spans, and would ignore a timeout
            export.worker.flush(0)
            return all(
                [is_checked, *(stage.flush(left()) for stage in (checks.delivery, export.worker, self._flusher))]
            )
        return False

    def shutdown(self) -> None:
        """Judges every run that is still open and delivers what is pending, for as long as that makes progress."""
        if not self._stopped:
            self._checks.close()
            self._stopped = True
            running[:] = [other for other in running if other is not self]
            self._checks.sweeper.close(0)
            self._flusher.close(0)
            self._finish_delivery()
            self._checks.export.shutdown()

    def _configure(self, exporter: Any, changes: Mapping[str, Any]) -> None:
        """A second `setup` comes here again, and so iterators among the options are kept as lists."""
        exporters = [] if exporter is None else list(exporter) if isinstance(exporter, list | tuple) else [exporter]
        if wrong := [each for each in exporters if not callable(getattr(each, "export", None))]:
            raise TypeError(f"exporter must be a SpanExporter, not {type(wrong[0]).__name__}")
        given = self._given | {name: list(v) if isinstance(v, Iterator) else v for name, v in changes.items()}
        options = with_environment(given, Options.__annotations__.keys() - {"sinks", "tracer_provider"})
        own = Options.__annotations__.keys() - SharedOptions.__annotations__.keys()
        settings = Settings.of({name: options[name] for name in options.keys() - own})
        sinks = targets_of(options.get("sinks", ()), "sinks")
        if options.get("store"):
            from otel_evidence._store import Store

            sinks.append(Store(options["store"]))
        delivery = Delivery(options.get("alerts"), sinks, content=settings.privacy.content)

        checks, earlier_export, earlier_delivery = self._checks, self._checks.export, self._checks.delivery
        export = Export(exporters, self._limits) if exporters not in ([], earlier_export.exporters) else earlier_export
        export.privacy, export.provider = settings.privacy, options.get("tracer_provider")
        checks.idle_timeout_s, checks.check_rate = options.get("idle_timeout_s", 30.0), options.get("check_rate", 1.0)
        checks.settings, checks.delivery, checks.export = settings, delivery, export
        self._given, self._span_processors = given, None
        # A check that has begun, and a span that is held, go to the earlier ones.
        if checks.check_worker.queued or earlier_export.exporters:
            checks.wait()
        earlier_delivery.shutdown(self._limits.stall_s)
        if earlier_export is not export:  # last, so that the spans that end meanwhile go to the new one
            earlier_export.shutdown()

    def _meet_provider(self, span: Span) -> None:
        self._span_processors = sdk_compat.processors_of(span)
        sdk_compat.go_first(self._span_processors, self._checks)
        if (provider := self._checks.export.provider) is not None:
            sdk_compat.go_first(getattr(tracer_of(provider, names.VERDICT_SCOPE), "span_processor", None), self._checks)

    @catching_bugs("shutting down")
    def _finish_delivery(self) -> None:
        self._checks.export.worker.flush(0)
        self._checks.delivery.shutdown(self._limits.stall_s)


def _finish_at_exit() -> None:
    """The exporter stays open, since the host's own exit handlers may still end spans."""
    for processor in running[::-1]:
        processor._checks.close()
        if process.is_child():  # where nobody shuts the provider down
            processor.force_flush(int(processor._limits.stall_s * 1000))
        processor._finish_delivery()


process.at_exit.append(_finish_at_exit)
metrics.publish_metrics(lambda: sum(len(processor._runs) for processor in running.copy()))
