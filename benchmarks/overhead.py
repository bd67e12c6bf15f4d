"""What a traced run costs: ours beside bare SDK spans and, with --peers, four other tracers.

A run makes three tool calls, each with 2.7 kB of new JSON, and answers. Rounds are interleaved and timed in CPU time,
so the check, the redaction and export threads count, and OTLP encoding does not.
"""

import argparse
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

OURS = {
    "bare": "Bare SDK spans",
    "bare_beside_ours": "The same, with our processor on the provider",
    "bare_through_ours": "The same, redacted and exported by our processor",
    "ours": "Our decorators, beside a BatchSpanProcessor",
    "ours_exporting": "Our decorators, our processor exporting",
}
PEERS = {
    "traceloop": ["traceloop-sdk==0.62.4", "httpx"],
    "openinference": ["openinference-instrumentation==0.1.86"],
    "langfuse": ["langfuse==5.3.0"],
    "logfire": ["logfire==6.2.0"],
}
RUNS, CALLS = 30, 200


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, metavar="DIR", help="where to install the peers, one venv each")
    parser.add_argument("--language", choices=["en", "zh"], default="en", help="of the results and the answer")
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--loop-seconds", type=int, default=5, help="of each of three trials on an event loop")
    args = parser.parse_args()

    pythons = dict.fromkeys(OURS, sys.executable)
    if args.peers:
        pythons |= {name: install(args.peers / name, packages) for name, packages in PEERS.items()}
    script = Path(__file__).with_name("contenders.py")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = {name: subprocess.Popen([path, script, name, args.language], **pipes) for name, path in pythons.items()}
    runs = measure(workers, f"runs {RUNS}", args.rounds + 1)[1:]  # the first warms up
    calls = measure(workers, f"calls {CALLS}", args.rounds)
    loops = measure(workers, f"loop {args.loop_seconds * 100}", 3 if args.loop_seconds else 0)
    for worker in workers.values():
        worker.communicate()

    print(
        "| Tracer | Spans | µs a run | Run, caller | Run, all threads | Call, caller | Call, all threads | Loop p99 |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name in pythons:
        # Ratios are taken within a round, where the machine's load is the same.
        ratios = [
            statistics.median(one[name][column] / one["bare"][column] for one in rounds)
            for rounds in (runs, calls)
            for column in (0, 1)
        ]
        cost_us = statistics.median(one[name][1] for one in runs) / RUNS * 1e6
        added_ms = statistics.median([one[name][0] - one["bare"][0] for one in loops] or [math.nan]) * 1000
        cells = [
            f"{runs[-1][name][2] / RUNS:g}",
            f"{cost_us:,.0f}",
            *(f"{r:.2f}×" for r in ratios),
            f"{added_ms:+.1f} ms",
        ]
        print(f"| {OURS.get(name, name)} | {' | '.join(cells)} |")

    print("\n| After importing the SDK | CPU ms in all |\n|---|--:|")
    code = "import otel_evidence as ev"
    print(f"| `{code}` | {start_up_ms(code):.1f} |")
    for more in ("ev.tool", "ev.EvidenceProcessor()", "ev.setup(exporter=Exporter()); ev.agent(ascii)('Hi'); flush()"):
        code += f"; {more}"
        print(f"| `{more}` | {start_up_ms(code):.0f} |")


def measure(workers, trial, rounds):
    """What each worker measured in each round."""
    results = [{} for _ in range(rounds)]
    for one in results:
        for name in random.sample(list(workers), len(workers)):
            print(trial, file=workers[name].stdin, flush=True)
            one[name] = [float(figure) for figure in workers[name].stdout.readline().split()]
    return results


def start_up_ms(code):
    script = (
        "import time; from opentelemetry import trace; from opentelemetry.sdk.trace.export import SpanExporter;"
        " Exporter, flush = SpanExporter, lambda: trace.get_tracer_provider().force_flush();"
        f" t = time.process_time(); {code}; print(time.process_time() - t)"
    )
    with tempfile.TemporaryDirectory() as bytecode:  # compiled, as after an install
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": bytecode}
        return 1000 * min(float(subprocess.check_output([sys.executable, "-c", script], env=env)) for _ in range(7))


def install(folder, packages):
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not (folder / "installed").exists():
        venv.create(folder, with_pip=True, clear=True)
        # pip's resolver gives up on Traceloop's dependencies.
        subprocess.run([python, "-m", "pip", "install", "--quiet", "uv"], check=True)
        subprocess.run([python, "-m", "uv", "pip", "install", "--quiet", "--python", python, *packages], check=True)
        (folder / "installed").touch()
    return python


if __name__ == "__main__":
    main()
