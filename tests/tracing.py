"""A real SDK provider with our processor on it, for tests."""

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import otel_evidence as ev
from otel_evidence._health import counts
from otel_evidence._live.limits import Limits


class Traced:
    """`owns_exporter` gives the processor the exporter; otherwise it sits on a processor of its own."""

    def __init__(self, *, owns_exporter=False, exporter=None, provider=None, limits=None, **options):
        self.exporter = exporter or InMemorySpanExporter()
        self.provider = provider or TracerProvider(shutdown_on_exit=False)
        self._verdicts, self._alerts = [], []
        self._losses_before = counts()
        options = {
            "_limits": Limits(**limits or {}),
            "alerts": [self._alerts.append],
            **options,
            "sinks": [self._verdicts.append, *options.get("sinks", ())],
        }
        self.processor = ev.EvidenceProcessor(self.exporter if owns_exporter else None, **options)
        if not owns_exporter:
            self.provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        self.provider.add_span_processor(self.processor)
        self.tracer = self.provider.get_tracer("app")
        trace._TRACER_PROVIDER = self.provider

    @property
    def verdicts(self):
        assert self.processor.force_flush()
        return self._verdicts

    @property
    def verdict(self):
        [verdict] = self.verdicts
        return verdict

    @property
    def alerts(self):
        assert self.processor.force_flush()
        return self._alerts

    @property
    def losses(self):
        return counts() - self._losses_before

    def spans(self, kind=None):
        assert self.processor.force_flush()
        return [s for s in self.exporter.get_finished_spans() if kind in (None, s.attributes.get("evidence.kind"))]

    def span(self, kind):
        [span] = self.spans(kind)
        return span


@ev.tool(source="policy")
def lookup(topic="refund"):
    return "退款7天"


@ev.agent
def support(reply):
    lookup()
    return reply
