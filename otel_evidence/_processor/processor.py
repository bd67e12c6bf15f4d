"""The span processor: its hooks and its life cycle."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from opentelemetry import context
from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor
from opentelemetry.sdk.trace.export import SpanExporter

from otel_evidence._delivery import Worker
from otel_evidence._dialects import MARKS
from otel_evidence._health import catching_bugs, process, report_bug, sdk_compat
from otel_evidence._live.limits import Limits
from otel_evidence._live.nodes import is_ours
from otel_evidence._model import names
from otel_evidence._processor.checks import Checks
from otel_evidence._processor.configuration import Configuration, Options
from otel_evidence._processor.shared import running, tracer_of

_MAX_UNREAD_SPANS = 1000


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
        self._limits = _limits
        self._stopped = False
        self._checks = Checks(Configuration(exporter, options, _limits), _limits)
        self._runs = self._checks.runs
        self._flusher: Worker[Any] = Worker("flush", lambda providers: providers[0].force_flush())
        self._span_processors: object = None
        for other in [other for other in running if other._automatic and self._is_applications]:
            other.shutdown()  # it gives way to the application's own
        running.append(self)
        process.at_exit(self._at_exit)

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if self._stopped:
            return
        try:
            started, own, export = self._runs.started, span.context, self._checks.configuration.export
            started[id(own)] = span
            if sdk_compat.processors_of(span) is not self._span_processors:
                self._meet_provider(span)
            if context.get_value(sdk_compat.IGNORED, parent_context):
                span.set_attribute(names.IGNORE, True)  # for a reader that gets this span before the one above it
            if export is not None and not own.trace_flags.sampled and (node := self._runs.node_of(own)):
                node.pinned = export.unsampled.watch(own.trace_id)
            if len(started) > _MAX_UNREAD_SPANS:
                self._checks.add(self._runs.evict())
        except Exception:
            report_bug("noting the start of a span")

    def on_end(self, span: ReadableSpan) -> None:
        if self._stopped:
            return
        try:
            started, key, export = self._runs.started, id(span.context), self._checks.configuration.export
            if export is not None:
                export.add(span)
            if key in started:
                if MARKS.isdisjoint(span.attributes or ()) and started.pop(key, None) is not None:
                    return  # most of a host's spans end here, having cost no lock and no node
            elif is_ours(span) and not self._runs.is_open(span.context):
                return  # the decorators have told us already
            self._checks.end(span, span.end_time or 0)
        except Exception:
            report_bug("reading a span")

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        """Judges the runs that have ended, and waits for alerts, sinks and the exporter. False if time ran out."""
        if self._stopped or sdk_compat.is_our_thread():
            return True
        left = process.countdown(timeout_millis / 1000)
        with catching_bugs("flushing"):
            configuration = self._checks.configuration
            is_checked = self._checks.flush(left() * 0.8)  # what is ready must have time to go out
            export, provider = configuration.export, configuration.tracer_provider()
            if export is None and not self._checks.is_provider_flushing and hasattr(provider, "force_flush"):
                self._flusher.put(provider)  # its exporters hold our spans, and would ignore a timeout
            exporting = export.worker if export else self._flusher
            exporting.flush(0)
            return all([configuration.delivery.flush(left()), exporting.flush(left()), is_checked])
        return False

    def shutdown(self) -> None:
        """Judges every run that is still open and delivers what is pending, for as long as that makes progress."""
        if not self._stopped:
            self._checks.close()
            self._stopped = True
            running[:] = [other for other in running if other is not self]
            self._flusher.close(0)
            self._stop(self._checks.configuration)

    def _meet_provider(self, span: Span) -> None:
        self._span_processors = sdk_compat.processors_of(span)
        sdk_compat.go_first(self._span_processors, self._checks)
        if (provider := self._checks.configuration.provider) is not None:
            sdk_compat.go_first(getattr(tracer_of(provider, names.VERDICT_SCOPE), "span_processor", None), self._checks)

    def _at_exit(self) -> None:
        self._checks.close()
        if process.is_child():  # where nobody shuts the provider down
            self.force_flush(int(self._limits.stall_s * 1000))

    def _reconfigure(self, exporter: SpanExporter | None, options: Mapping[str, Any]) -> None:
        """Runs that have ended keep the settings and the exporter that they ended under."""
        old = self._checks.configuration
        new = Configuration(exporter, {**old.given, **options}, self._limits, old.export)
        self._checks.wait()
        self._checks.configuration, self._span_processors = new, None
        self._stop(old, keep_export=new.export is old.export)
        if new.export is not None:
            new.export.privacy = new.settings.privacy

    @catching_bugs("shutting down")
    def _stop(self, configuration: Configuration, *, keep_export: bool = False) -> None:
        if export := configuration.export:
            export.worker.flush(0)
        configuration.delivery.shutdown(self._limits.stall_s)
        if export and not keep_export:
            export.shutdown()
