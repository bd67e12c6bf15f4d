"""What one traced tool call costs: ours beside a bare SDK span and, with --peers, four other tracers.

Rounds are interleaved and timed in process CPU time, so export threads count and OTLP encoding does not.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import venv
from collections import namedtuple
from pathlib import Path

OURS = {
    "bare": "A bare SDK span",
    "bare_beside_ours": "The same, with our processor on the provider",
    "bare_through_ours": "The same, redacted and exported by our processor",
    "ours": "ev.tool, beside a BatchSpanProcessor",
    "ours_exporting": "ev.tool, our processor exporting",
    "ours_outside": "ev.tool outside any run, beside a BatchSpanProcessor",
}
PEERS = {
    "traceloop": ["traceloop-sdk==0.62.4", "httpx"],
    "openinference": ["openinference-instrumentation==0.1.86"],
    "langfuse": ["langfuse==5.3.0"],
    "logfire": ["logfire==6.2.0"],
}
Cost = namedtuple("Cost", "seconds spans")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, metavar="DIR", help="where to install the peers, one venv each")
    parser.add_argument("--language", choices=["en", "zh"], default="en", help="of the tool's result")
    parser.add_argument("--starts", type=int, default=5, help="the same code differs by 1%% between processes")
    parser.add_argument("--rounds", type=int, default=20, help="for each start")
    parser.add_argument("--calls", type=int, default=200)
    args = parser.parse_args()

    pythons = dict.fromkeys(OURS, sys.executable)
    if args.peers:
        pythons |= {name: install(args.peers / name, packages) for name, packages in PEERS.items()}
    if hasattr(os, "sched_setaffinity"):  # workers take turns, and cores differ by more than some rows do
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    rounds = [one for _ in range(args.starts) for one in measure(pythons, args)]

    print("| Tracer | Spans a call | Median µs | Times a bare span |\n|---|--:|--:|--:|")
    for name in pythons:
        # Ratios are taken within a round, where the machine's load is the same.
        ratio = statistics.median(one[name].seconds / one["bare"].seconds for one in rounds)
        cost_us = statistics.median(one[name].seconds for one in rounds) / args.calls * 1e6
        print(f"| {OURS.get(name, name)} | {rounds[-1][name].spans / args.calls:g} | {cost_us:.0f} | {ratio:.3f} |")


def measure(pythons, args):
    """Starts a worker for each tracer, and returns what each took in each round."""
    script = Path(__file__).with_name("contenders.py")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = {
        name: subprocess.Popen([python, script, name, args.language], **pipes) for name, python in pythons.items()
    }
    rounds = [{} for _ in range(args.rounds + 1)]
    for one in rounds:
        for name in random.sample(list(workers), len(workers)):
            print(args.calls, file=workers[name].stdin, flush=True)
            one[name] = Cost(*map(float, workers[name].stdout.readline().split()))
    for worker in workers.values():
        worker.communicate()
    return rounds[1:]  # the first warms up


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
