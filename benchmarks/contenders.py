"""The workers of overhead.py: each traces the same agent its own way, in a process of its own.

A worker reads the name of a trial and a count from standard input, and prints what the trial measured.
"""

import asyncio
import functools
import itertools
import json
import os
import random
import socket
import sys
import time

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult

# Peers want an address. This is one of our own that takes no connection, and `refuse_network` lets none be tried.
unused = socket.socket()
unused.bind(("127.0.0.1", 0))
NOWHERE = f"http://127.0.0.1:{unused.getsockname()[1]}"
RESULT = {
    "order": "A-1042",
    "status": "shipped",
    "items": [{"sku": f"SKU-{n:04}", "name": "Desk lamp with a linen shade", "price": 19.5 + n} for n in range(12)],
    "note": "Leave it with a neighbour",
}
WORDS = {
    "en": (["shipped", "packed", "delivered"], "Order {order} has {status} with DHL. Its total is {total}."),
    "zh": (["已发货", "已打包", "已签收"], "订单{order}{status}，金额为{total}。"),
}
numbers = itertools.count(1000)


def fresh_rows(statuses):
    """2.7 kB of JSON that no cache has seen."""
    return [
        {
            "order": f"A-{next(numbers)}",
            "status": random.choice(statuses),
            "total": random.randint(100, 999),
            "carrier": "DHL",
        }
        for _ in range(36)
    ]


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
    def decorate(function):
        @functools.wraps(function)
        def traced(*args, **kwargs):
            with tracer.start_as_current_span(function.__name__) as span:
                span.set_attribute("input", json.dumps({"args": args, "kwargs": kwargs}))
                result = function(*args, **kwargs)
                span.set_attribute("output", json.dumps(result))
                return result

        return traced

    return decorate, decorate


# Each of these returns its decorators for an agent and for a tool.


def bare(exporter):
    return by_hand(sdk(exporter))


def bare_beside_ours(exporter):
    import otel_evidence as ev

    decorators = bare(exporter)
    ev.setup()
    return decorators


def bare_through_ours(exporter):
    import otel_evidence as ev

    ev.setup(exporter=exporter)
    return by_hand(trace.get_tracer("benchmark"))


def ours(exporter):
    import otel_evidence as ev

    sdk(exporter)
    ev.setup()
    return ev.agent, ev.tool


def ours_exporting(exporter):
    import otel_evidence as ev

    ev.setup(exporter=exporter)
    return ev.agent, ev.tool


def openinference(exporter):
    from openinference.instrumentation import OITracer, TraceConfig

    tracer = OITracer(sdk(exporter), TraceConfig())
    return tracer.agent, tracer.tool


def langfuse(exporter):
    os.environ["LANGFUSE_MEDIA_UPLOAD_ENABLED"] = "false"
    import langfuse

    langfuse.Langfuse(public_key="dummy", secret_key="dummy", base_url=NOWHERE, span_exporter=exporter)
    return langfuse.observe(as_type="agent"), langfuse.observe(as_type="tool")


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
    return (logfire.instrument(record_return=True),) * 2


def traceloop(exporter):
    os.environ.update(TRACELOOP_METRICS_ENABLED="false", TRACELOOP_TELEMETRY="false")
    from traceloop.sdk import Traceloop, decorators

    Traceloop.init(
        api_endpoint=NOWHERE, exporter=exporter, telemetry_enabled=False, instruments=set(), should_enrich_metrics=False
    )
    return decorators.agent(), decorators.tool()


class Trials:
    def __init__(self, name, language):
        self.exporter = Counting()
        self.statuses, answer = WORDS[language]
        self.results = results = []
        agent, tool = globals()[name](self.exporter)

        @tool
        def find_orders(customer, page):
            return results.pop()

        @tool
        def get_order(order_id, include_items):
            return RESULT

        @agent
        def support(question):
            pages = [find_orders("C-17", page=page) for page in range(3)]
            return answer.format(**pages[1][7])

        @agent
        def poller(calls):
            for _ in range(calls):
                get_order("A-1042", include_items=True)
            return "Order A-1042 has shipped."

        self.support, self.poller = support, poller

    def runs(self, count):
        """Whole runs, back to back."""
        self.results += [fresh_rows(self.statuses) for _ in range(3 * count)]
        return self.timed(lambda: [self.support("Where is my order?") for _ in range(count)])

    def calls(self, count):
        """One run of many calls, from its start to its verdict."""
        return self.timed(lambda: self.poller(count))

    def timed(self, work):
        """CPU seconds on the caller's thread and in all threads, and the spans that were exported."""
        spans, caller_s, all_s = self.exporter.spans, time.thread_time(), time.process_time()
        work()
        caller_s = time.thread_time() - caller_s
        assert trace.get_tracer_provider().force_flush() is not False
        return caller_s, time.process_time() - all_s, self.exporter.spans - spans

    def loop(self, count):
        """The 99th percentile of how late a 1 ms timer fires, while the same event loop serves 100 runs a second."""

        async def serve():
            loop = asyncio.get_running_loop()
            start = loop.time()
            for n in range(count):
                await asyncio.sleep(start + n / 100 - loop.time())
                self.results += [fresh_rows(self.statuses) for _ in range(3)]
                self.support("Where is my order?")

        async def watch():
            loop, serving, delays = asyncio.get_running_loop(), asyncio.create_task(serve()), []
            due = loop.time()
            while not serving.done():
                await asyncio.sleep(due - loop.time())
                now = loop.time()
                while due <= now:  # a stall counts for every tick that it holds up
                    delays.append(now - due)
                    due += 0.001
            return sorted(delays)[len(delays) * 99 // 100]

        p99_s = asyncio.run(watch())
        trace.get_tracer_provider().force_flush()
        return [p99_s]


def refuse_network(*_):
    raise RuntimeError("the benchmark runs offline")


def main(name, language):
    socket.socket.connect = socket.getaddrinfo = refuse_network
    replies, sys.stdout = sys.stdout, sys.stderr  # some peers print a banner
    trials = Trials(name, language)
    for line in sys.stdin:
        trial, count = line.split()
        print(*getattr(trials, trial)(int(count)), file=replies, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
