"""How many spans one `otel-evidence serve` worker takes in and judges for each second of CPU. POSIX only.

Usage: python benchmarks/serve.py RECORDING... [--spans N] [--store] [--profile]

The recordings, in OTLP JSON, are replayed under fresh trace ids as gzipped protobuf, which is what the Collector sends.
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
from http.client import HTTPConnection
from pathlib import Path

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

import otel_evidence as ev

BATCH_SPANS = 512


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recordings", nargs="+", type=Path)
    parser.add_argument("--spans", type=int, default=50_000)
    parser.add_argument("--store", action="store_true", help="write to an SQLite store as well")
    parser.add_argument("--profile", action="store_true", help="run the same steps in this process, and time each")
    args = parser.parse_args()
    bodies, spans, runs = requests(args.recordings, args.spans)
    print(f"{spans} spans in {runs} runs, {sum(len(gzip.decompress(body)) for body in bodies) // spans} bytes a span")
    if args.profile:
        profile(bodies, spans)
        return
    with tempfile.TemporaryDirectory() as folder:
        options = ["--store", f"{folder}/evidence.db"] if args.store else []
        idle, busy = serve([], 0, options), serve(bodies, runs, options)
    cpu_s = busy.ru_utime + busy.ru_stime - idle.ru_utime - idle.ru_stime
    print(f"{spans / cpu_s:.0f} spans and {runs / cpu_s:.0f} runs per CPU-second")


def requests(paths, wanted):
    """Whole rounds of the recordings, until there are enough spans."""
    documents = [json.loads(path.read_bytes(), object_hook=ids_to_base64) for path in paths]
    paths = [path for path, document in zip(paths, documents, strict=True) if "resourceSpans" in document]
    recordings = [ParseDict(document, TracesData()) for document in documents if "resourceSpans" in document]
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
    return [*bodies, gzip.compress(batch)], spans, rounds * sum(len(ev.read(path)) for path in paths)


def ids_to_base64(fields):
    for key in fields.keys() & {"traceId", "spanId", "parentSpanId"}:
        fields[key] = base64.b64encode(bytes.fromhex(fields[key])).decode()
    return fields


def serve(bodies, runs, options):
    """The resources that a worker used from start to end."""
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as log, Path(log.name).open("wb") as output:
        worker = subprocess.Popen([sys.executable, "-m", "otel_evidence", "serve", "--port=0", *options], stderr=output)
        try:
            while not (port := re.search(r"127\.0\.0\.1:(\d+)", Path(log.name).read_text(encoding="utf-8"))):
                assert worker.poll() is None, log.read()
                time.sleep(0.1)
            for body in bodies:
                while (status := call(port[1], "POST", "/v1/traces", body)[0]) != 200:
                    assert status in (429, 503), status
                    time.sleep(1)
            while judged(port[1]) < runs:
                time.sleep(1)
        finally:
            worker.terminate()
        return os.wait4(worker.pid, 0)[2]


def judged(port):
    return sum(map(int, re.findall(r"evidence_verdicts_total\{.*\} (\d+)", call(port, "GET", "/metrics")[1])))


def call(port, method, path, body=None):
    connection = HTTPConnection("127.0.0.1", int(port), timeout=120)
    connection.request(method, path, body, {"Content-Type": "application/x-protobuf", "Content-Encoding": "gzip"})
    with connection.getresponse() as reply:
        return reply.status, reply.read().decode(errors="replace")


def profile(bodies, spans):
    from otel_evidence._checker import warm_up
    from otel_evidence._formats.otlp_proto import read_proto_traces
    from otel_evidence._judging.judge import judge
    from otel_evidence._judging.settings import Settings
    from otel_evidence._service.assembler import Assembler, Limits

    warm_up()
    gc.disable()  # the worker collects rarely, and here a collection would be charged to whichever step it hit
    assembler, settings = Assembler(Limits(max_bytes=2**40)), Settings()
    steps = {
        "decompress": lambda bodies: [gzip.decompress(body) for body in bodies],
        "decode protobuf": lambda bodies: [read_proto_traces(body).records for body in bodies],
        "hold": lambda batches: [assembler.add(batch, 0) for batch in batches],
        "read runs": lambda _: list(assembler.advance(60)),
        "check and redact": lambda closed: [judge(one.run, settings) for one in closed],
    }
    value = bodies
    for name, step in steps.items():
        started = time.process_time()
        value = step(value)
        print(f"{name:18}{(time.process_time() - started) / spans * 1e6:6.0f} µs a span")


if __name__ == "__main__":
    main()
