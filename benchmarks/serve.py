"""How many spans one `otel-evidence serve` takes in and judges in a second, by the clock and of CPU. For Linux.

Usage: python -m benchmarks.serve [RECORDING...] [--spans N] [--store] [--kafka] [--processes N] [--profile]

The recordings, in OTLP JSON, are replayed under fresh trace ids as gzipped protobuf, which is what the Collector sends.
Without recordings, it sends small runs of four spans that each have their own text, a tenth of them wrong.
With --kafka they go through a real broker, a message for each trace. The broker's own CPU time is not counted.
The clock runs from the first span to the last verdict. That includes starting the children and the settle time, which
is set to 1 s. CPU time is that of the service and its children, less that of a service that is sent nothing.
"""

import argparse
import base64
import gc
import gzip
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

import otel_evidence as ev
from tests.e2e import servers
from tests.formats.samples import otlp, run_spans
from tests.service.processes import children_of

BATCH_SPANS = 512
#: Shorter texts are mostly names and kinds, which repeat in any traffic.
NEW_TEXT_CHARS = 25
DECADE_NS = 10 * 365 * 86400 * 10**9


class Cost(NamedTuple):
    clock_s: float
    cpu_s: float
    #: Without the children. No number of cores gets past this.
    own_cpu_s: float
    #: The peak of each process, the service first.
    peaks_mib: list[int]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recordings", nargs="*", type=Path)
    parser.add_argument("--spans", type=int, default=50_000)
    parser.add_argument("--store", action="store_true", help="write to an SQLite store as well")
    parser.add_argument("--kafka", action="store_true", help="read from Kafka instead of HTTP")
    parser.add_argument("--processes", help="as for `serve`")
    parser.add_argument("--profile", action="store_true", help="run the same steps in this process, and time each")
    args = parser.parse_args()
    documents = [json.loads(path.read_bytes()) for path in args.recordings] or map(small_run, range(args.spans // 4))
    if not (documents := [one for one in documents if "resourceSpans" in one]):
        parser.error("none of these files holds spans in OTLP JSON")
    bodies, spans, runs = requests(documents, args.spans)
    print(f"{spans} spans in {runs} runs, {sum(len(gzip.decompress(body)) for body in bodies) // spans} bytes a span")
    if args.profile:
        profile(bodies, spans)
        return
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        options = ["--store", f"{folder}/evidence.db"] if args.store else []
        options += ["--processes", args.processes] if args.processes else []
        idle = serve([], 0, options)
        if args.kafka:
            brokers = stack.enter_context(servers.kafka()).brokers
            produce(brokers, bodies)
            options, bodies = [*options, "--kafka", brokers], []
        busy = serve(bodies, runs, options)
    print(f"{spans / busy.clock_s:6.0f} spans a second by the clock, on {len(os.sched_getaffinity(0))} cores")
    print(f"{spans / (busy.cpu_s - idle.cpu_s):6.0f} spans per CPU-second, children included")
    print(f"{spans / (busy.own_cpu_s - idle.own_cpu_s):6.0f} spans per CPU-second of the service's own process")
    print(f"{busy.peaks_mib[0]:6} MiB at the peak, and in its children {busy.peaks_mib[1:]}")


def small_run(number):
    days = 2 + number % 28
    evidence = json.dumps({"order": f"A{number + 1000}", "refund_days": days})
    answer = f"The refund for order A{number + 1000} takes {days if number % 10 else days + 7} days."
    return otlp(run_spans(number + 1, answer, evidence=evidence))


def requests(documents, wanted):
    """Whole rounds of the documents, until there are enough spans."""
    recordings = [ParseDict(json.loads(json.dumps(one), object_hook=as_sent), TracesData()) for one in documents]
    bodies, batch, spans, sent, rounds = [], b"", 0, 0, 0
    numbers = itertools.count(1)
    while spans < wanted:
        rounds += 1
        for recording in recordings:
            fresh = {}
            for span in (s for r in recording.resource_spans for group in r.scope_spans for s in group.spans):
                span.trace_id = fresh.setdefault(span.trace_id, next(numbers).to_bytes(16))
                spans += 1
            batch += recording.SerializeToString()
            if spans - sent >= BATCH_SPANS:
                bodies.append(gzip.compress(batch, 6))
                batch, sent = b"", spans
    return [*bodies, gzip.compress(batch)], spans, rounds * sum(len(ev.read(one)) for one in documents)


def produce(brokers, bodies):
    from confluent_kafka import Producer

    producer = Producer({"bootstrap.servers": brokers, "compression.type": "zstd"})
    for body in bodies:
        messages = defaultdict(TracesData)
        for resource in TracesData.FromString(gzip.decompress(body)).resource_spans:
            for group in resource.scope_spans:
                for trace_id in {span.trace_id for span in group.spans}:
                    part = messages[trace_id].resource_spans.add(resource=resource.resource)
                    part.scope_spans.add(scope=group.scope, spans=[s for s in group.spans if s.trace_id == trace_id])
        for trace_id, message in messages.items():
            producer.produce("otlp_spans", message.SerializeToString(), trace_id)
    assert producer.flush(120) == 0


def as_sent(fields):
    """Ids as protobuf's parser wants them, and times after the worker's start, as those of live spans are."""
    for key in fields.keys() & {"startTimeUnixNano", "endTimeUnixNano", "timeUnixNano"}:
        fields[key] = int(fields[key]) + DECADE_NS
    for key in fields.keys() & {"traceId", "spanId", "parentSpanId"}:
        fields[key] = base64.b64encode(bytes.fromhex(fields[key])).decode()
    return fields


def serve(bodies, runs, options):
    command = [sys.executable, "-m", "otel_evidence", "serve", "--port=0", "--settle=1", *options]
    with (
        tempfile.NamedTemporaryFile("r", encoding="utf-8") as log,
        Path(log.name).open("wb") as output,
        subprocess.Popen(command, stderr=output) as worker,
    ):
        try:
            while not (port := re.search(r"127\.0\.0\.1:(\d+)", Path(log.name).read_text(encoding="utf-8"))):
                assert worker.poll() is None, log.read()
                time.sleep(0.1)
            # It must have warmed up and, if the spans wait in Kafka, joined the group.
            while not metric(port[1], "received") and runs and not bodies:
                time.sleep(0.05)
            started_s = time.monotonic()
            for body in bodies:
                while (status := call(port[1], "POST", "/v1/traces", body)[0]) != 200:
                    assert status in (429, 503), status
                    time.sleep(1)
            while metric(port[1], "verdicts") < runs:
                time.sleep(0.2)
            clock_s = time.monotonic() - started_s
            assert metric(port[1], "verdicts") == runs
            assert not metric(port[1], "dropped")
            assert "A child process" not in (logged := log.read()), re.findall("A child process .*", logged)
            cpu_s, peaks_mib = zip(*usage(worker.pid), strict=True)
            return Cost(clock_s, sum(cpu_s), cpu_s[0], [*peaks_mib])
        finally:
            worker.terminate()


def usage(pid):
    """The CPU seconds and the peak MiB of a process, and then of each of its children."""
    folder = Path(f"/proc/{pid}")
    ticks = (folder / "stat").read_text(encoding="utf-8").rpartition(")")[2].split()[11:13]
    peak_kib = re.search(r"VmHWM:\s*(\d+)", (folder / "status").read_text(encoding="utf-8"))[1]
    yield sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), int(peak_kib) // 1024
    for child in children_of(pid):
        yield from usage(child)


def metric(port, name):
    return sum(map(float, re.findall(rf"^evidence_{name}_total.* (\S+)$", call(port, "GET", "/metrics")[1], re.M)))


def call(port, method, path, body=None):
    connection = HTTPConnection("127.0.0.1", int(port), timeout=120)
    connection.request(method, path, body, {"Content-Type": "application/x-protobuf", "Content-Encoding": "gzip"})
    with connection.getresponse() as reply:
        return reply.status, reply.read().decode(errors="replace")


def profile(bodies, spans):
    from otel_evidence._checker import check_answer, warm_up
    from otel_evidence._diagnosis import diagnose
    from otel_evidence._dialects import read_runs
    from otel_evidence._formats.otlp_proto import read_proto_traces
    from otel_evidence._judging.settings import Settings
    from otel_evidence._redaction import redact_verdict
    from otel_evidence._redaction.texts import searches
    from otel_evidence._service.assembler import Assembler
    from otel_evidence._service.limits import Limits
    from otel_evidence._service.packing import Packer
    from otel_evidence._service.spool import Changes, Spool

    def step(name, work):
        started = time.process_time()
        result = work()
        print(f"{name:32}{(time.process_time() - started) / spans * 1e6:6.0f} µs a span")
        return result

    def pack(traces, *, as_new):
        packer, remembered = Packer(settings.privacy), searches(settings.privacy)
        for trace in traces:
            for holder in [each for span in trace for each in (span, *span.events)] if as_new else ():
                for value in holder.attributes.values():
                    if type(value) is str and len(value) >= NEW_TEXT_CHARS:
                        remembered.pop(value, None)
            list(packer.pack(trace, 0))

    warm_up()
    gc.disable()  # the worker collects rarely, and here a collection would be charged to whichever step it hit
    assembler, settings = Assembler(Limits(max_bytes=2**40), read_runs), Settings()
    with tempfile.TemporaryDirectory() as folder, ev.Store(path := Path(folder) / "evidence.db") as store:
        spool = Spool(path, 0, settings.privacy, is_new_store=True)
        batches = step("decompress and decode", lambda: [read_proto_traces(gzip.decompress(b)).records for b in bodies])
        step("redact and write to the spool", lambda: [spool.add(batch, 0) for batch in batches])
        step("hold", lambda: [assembler.add(batch, 0) for batch in batches])
        closed = step("read runs", lambda: list(assembler.advance(60)))
        checked = step("check", lambda: [check_answer(one.run) for one in closed])
        verdicts = step("diagnose and redact", lambda: [redact_verdict(diagnose(v), settings.privacy) for v in checked])
        step("store", lambda: [store.add(verdicts[at : at + 200]) for at in range(0, len(verdicts), 200)])
        changes = Changes(spool.last_row, {v.trace_id: assembler.past_of(v.trace_id) for v in verdicts})
        step("erase from the spool", lambda: spool.save(changes, now_ns=1, remember_s=0))
        spool.close()
    traces = [list(one.spans.values()) for one in {one.run.trace_id: one for one in closed}.values()]
    step("(redact remembered texts)", lambda: pack(traces, as_new=False))
    step("(redact texts that are all new)", lambda: pack(traces, as_new=True))


if __name__ == "__main__":
    main()
