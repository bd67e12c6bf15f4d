"""How the processor behaves at size: growth, the longest hold on the caller, memory over many runs, and import time."""

import argparse
import contextvars
import gc
import json
import resource
import statistics
import subprocess
import sys
import time
import tracemalloc

from contenders import RESULT, Counting

import otel_evidence as ev

pending = []
next_result = ev.tool(source="orders")(lambda: pending.pop())


def fact(n):
    return f"Order A-{n} holds {n % 9 + 2} lamps and weighs {n % 40 + 3} kg. "


def facts(count):
    return "".join(map(fact, range(count)))


def records(count):
    return [{"order": f"A-{n}", "lamps": n % 9 + 2, "weight_kg": n % 40 + 3} for n in range(count)]


def one_run(results, answer):
    """The longest CPU time that one of our calls held this thread, less the serialising of its value, and the total."""
    holds = []

    def timed(call, *args):
        started = time.thread_time()
        call(*args)
        holds.append(time.thread_time() - started)

    run = ev.run("What do my orders hold?")
    timed(run.__enter__)
    for result in results:
        pending.append(result)
        timed(next_result)
        started = time.thread_time()
        isinstance(result, str) or json.dumps(result, ensure_ascii=False)
        holds[-1] -= time.thread_time() - started
    timed(ev.final, answer)
    timed(run.__exit__, None, None, None)
    return max(holds), sum(holds)


def growth():
    print("| Ten times the | Time | Peak memory |\n|---|--:|--:|")
    shapes = {
        "evidence": lambda n: ([facts(40 * n)], facts(3)),
        "calls": lambda n: ([fact(i) for i in range(10 * n)], facts(3)),
        "answer": lambda n: ([facts(40)], facts(4 * n)),
    }
    for name, shape in shapes.items():
        seconds = [min(one_run(*shape(n))[1] for _ in range(30)) for n in (1, 10)]
        peaks = [peak_bytes(*shape(n)) for n in (1, 10)]
        print(f"| {name} | {seconds[1] / seconds[0]:.1f}× | {peaks[1] / peaks[0]:.1f}× |")


def peak_bytes(results, answer):
    tracemalloc.start()
    one_run(results, answer)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def hold():
    print("| Input | Longest hold, ms |\n|---|--:|")
    inputs = {
        "10 MB of prose": ([facts(200_000)], facts(3)),
        "10 MB of JSON": ([records(200_000)], facts(3)),
        "10 MB of Chinese": (["签收后七天内可以退款，运费十二元。" * 200_000], "签收后三十天内可以退款。"),
        "10 MB of digits": (["1 " * 5_000_000], "The total is 77."),
        "10 MB of secrets": (["".join(f"password=hunter{n}x " for n in range(500_000))], facts(3)),
        "a 1 MB answer": ([facts(200)], facts(20_000)),
        "499 calls of 1 kB": ([RESULT | {"n": n} for n in range(499)], facts(3)),
        "10,000 calls of 1 kB": ([RESULT] * 10_000, facts(3)),
        "15 calls of 1 MB": ([facts(20_000 + n) for n in range(15)], facts(100)),
    }
    for name, (results, answer) in inputs.items():
        print(f"| {name} | {statistics.median(one_run(results, answer)[0] for _ in range(5)) * 1000:.0f} |")


def memory(runs=200_000):
    def never_finished():
        ev.run("?").__enter__()
        ev.observe(RESULT)

    print("| Runs | Peak resident MB |\n|--:|--:|")
    for n in range(1, runs + 1):
        if n % 100:
            one_run([fact(n)], fact(n))
        else:
            contextvars.copy_context().run(never_finished)
        if n % (runs // 5) == 0:
            gc.collect()
            print(f"| {n:,} | {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.1f} |", flush=True)


def imports():
    print("| After importing the SDK | ms |\n|---|--:|")
    script = "import opentelemetry.sdk.trace, time; t = time.process_time(); {}; print(time.process_time() - t)"
    first = "import otel_evidence as ev"
    for code in (first, f"{first}; ev.tool", f"{first}; ev.tool; ev.EvidenceProcessor()"):
        best = min(float(subprocess.check_output([sys.executable, "-c", script.format(code)])) for _ in range(9))
        print(f"| `{code}` | {best * 1000:.1f} |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (growth, hold, memory, imports)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    part = parts[parser.parse_args().part]
    ev.setup(exporter=Counting(), alerts=[])
    part()
