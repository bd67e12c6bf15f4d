"""The workers of overhead.py: each traces the same tool its own way, in a process of its own.

A worker reads a number of calls from standard input, makes them, flushes, and prints the CPU seconds they took.
"""

import functools
import json
import os
import socket
import sys
import time
from contextlib import nullcontext

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult

NOWHERE = "http://127.0.0.1:9"  # never contacted: see `refuse_network`
RESULT = {
    "order": "A-1042",
    "status": "shipped",
    "items": [{"sku": f"SKU-{n:04}", "name": "Desk lamp with a linen shade", "price": 19.5 + n} for n in range(12)],
    "note": "Leave it with a neighbour",
}
IN_CHINESE = {
    "status": "已发货",
    "items": [item | {"name": "带亚麻灯罩的台灯"} for item in RESULT["items"]],
    "note": "请交给邻居代收",
}


def get_order(order_id, include_items):
    return RESULT


class Counting(SpanExporter):
    spans = 0

    def export(self, spans):
        self.spans += len(spans)
        return SpanExportResult.SUCCESS

    def force_flush(self, timeout_millis=0):
        return True


def sdk(exporter):
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    return provider.get_tracer("benchmark")


def by_hand(tracer):
    @functools.wraps(get_order)
    def traced(*args, **kwargs):
        with tracer.start_as_current_span("get_order") as span:
            span.set_attribute("input", json.dumps({"args": args, "kwargs": kwargs}))
            result = get_order(*args, **kwargs)
            span.set_attribute("output", json.dumps(result))
            return result

    return traced


def bare(exporter):
    return by_hand(sdk(exporter))


def bare_beside_ours(exporter):
    import otel_evidence as ev

    traced = bare(exporter)
    ev.setup()
    return traced


def bare_through_ours(exporter):
    import otel_evidence as ev

    ev.setup(exporter=exporter)
    return by_hand(trace.get_tracer("benchmark"))


def ours(exporter):
    import otel_evidence as ev

    sdk(exporter)
    ev.setup()
    return ev.tool(get_order)


def ours_exporting(exporter):
    import otel_evidence as ev

    ev.setup(exporter=exporter)
    return ev.tool(get_order)


ours_outside = ours


def openinference(exporter):
    from openinference.instrumentation import OITracer, TraceConfig

    return OITracer(sdk(exporter), TraceConfig()).tool(get_order)


def langfuse(exporter):
    os.environ["LANGFUSE_MEDIA_UPLOAD_ENABLED"] = "false"
    import langfuse

    langfuse.Langfuse(public_key="dummy", secret_key="dummy", base_url=NOWHERE, span_exporter=exporter)
    return langfuse.observe(as_type="tool")(get_order)


def logfire(exporter):
    import logfire

    logfire.configure(
        send_to_logfire=False,
        console=False,
        metrics=False,
        fleet=False,
        additional_span_processors=[BatchSpanProcessor(exporter)],
        advanced=logfire.AdvancedOptions(base_url=NOWHERE),
    )
    return logfire.instrument(record_return=True)(get_order)


def traceloop(exporter):
    os.environ.update(TRACELOOP_METRICS_ENABLED="false", TRACELOOP_TELEMETRY="false")
    from traceloop.sdk import Traceloop, decorators

    Traceloop.init(
        api_endpoint=NOWHERE, exporter=exporter, telemetry_enabled=False, instruments=set(), should_enrich_metrics=False
    )
    return decorators.tool()(get_order)


def refuse_network(*_):
    raise RuntimeError("the benchmark runs offline")


def main(name, language):
    if language == "zh":
        RESULT.update(IN_CHINESE)
    socket.socket.connect = socket.getaddrinfo = refuse_network
    replies, sys.stdout = sys.stdout, sys.stderr  # some peers print a banner
    exporter = Counting()
    tool = globals()[name](exporter)
    # Our calls are made inside a run, whose own start and check are timed by scaling.py.
    around = sys.modules["otel_evidence"].run if name in ("ours", "ours_exporting") else nullcontext
    for line in sys.stdin:
        with around():
            trace.get_tracer_provider().force_flush()
            before, started = exporter.spans, time.process_time()
            for _ in range(int(line)):
                tool("A-1042", include_items=True)
            trace.get_tracer_provider().force_flush()
            seconds, spans = time.process_time() - started, exporter.spans - before
        print(seconds, spans, file=replies, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
