"""How the processor behaves at size: growth, the longest hold on the caller, and memory over many runs."""

import argparse
import contextvars
import gc
import itertools
import json
import operator
import resource
import statistics
import threading
import time
import tracemalloc

from contenders import RESULT, Counting

import otel_evidence as ev

pending = []
next_result = ev.tool(source="orders")(lambda: pending.pop())


class Collecting(threading.local):
    """This thread's CPU time in the garbage collector."""

    seconds = 0.0

    def __call__(self, phase, _):
        self.seconds += time.thread_time() * (1 if phase == "stop" else -1)


collecting = Collecting()
gc.callbacks.append(collecting)


def fact(n):
    return f"Order A-{n} holds {n % 9 + 2} lamps and weighs {n % 40 + 3} kg. "


def facts(count, first=0):
    return "".join(map(fact, range(first, first + count)))


def records(count):
    return [{"order": f"A-{n}", "lamps": n % 9 + 2, "weight_kg": n % 40 + 3} for n in range(count)]


def refunds(count):
    return "".join(f"订单{n}签收后{n % 9 + 2}天内可退款。" for n in range(count))


def secrets(count):
    return "".join(f"password=hunter{n}x " for n in range(count))


def one_run(results, answer):
    """The longest CPU time that one of our calls held this thread, less the serialising of its value.

    The second figure leaves out the garbage collector, whose pauses go by the size of the whole process's heap.
    """
    holds, pauses = [], []

    def timed(call, *args):
        started, collected = time.thread_time(), collecting.seconds
        call(*args)
        holds.append(time.thread_time() - started)
        pauses.append(collecting.seconds - collected)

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
    return max(holds), max(map(operator.sub, holds, pauses))


def growth():
    print("| Ten times the | Time | Peak memory |\n|---|--:|--:|")
    inputs = {
        "evidence": lambda n, first: ([facts(40 * n, first)], facts(3, first)),
        "calls": lambda n, first: ([fact(first + i) for i in range(10 * n)], facts(3, first)),
        "answer": lambda n, first: ([facts(40, first)], facts(4 * n, first)),
    }
    firsts = itertools.count(1000, 400)  # new text each time, so that nothing is remembered
    for name, make in inputs.items():
        seconds = [min(total_s(*make(n, next(firsts))) for _ in range(30)) for n in (1, 10)]
        peaks = [peak_bytes(*make(n, next(firsts))) for n in (1, 10)]
        print(f"| {name} | {seconds[1] / seconds[0]:.1f}× | {peaks[1] / peaks[0]:.1f}× |")


def total_s(results, answer):
    """CPU time on all threads, since a run is judged in the background."""
    started = time.process_time()
    one_run(results, answer)
    ev.setup().force_flush()
    return time.process_time() - started


def peak_bytes(results, answer):
    tracemalloc.start()
    total_s(results, answer)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def hold():
    print("| Input | Longest hold, ms | Without garbage collection |\n|---|--:|--:|")
    inputs = {
        "10 MB of prose": lambda: ([facts(200_000)], facts(3)),
        "10 MB of JSON": lambda: ([json.dumps(records(200_000))], facts(3)),
        "10 MB of Chinese": lambda: (["签收后七天内可以退款，运费十二元。" * 200_000], "签收后三十天内可以退款。"),
        "10 MB of digits": lambda: (["1 " * 5_000_000], "The total is 77."),
        "10 MB of secrets": lambda: ([secrets(500_000)], facts(3)),
        "380 kB of JSON, long answer": lambda: ([records(7000)], facts(200)),
        "30 kB of JSON, long answer": lambda: ([records(600)], facts(200)),
        "30 kB of Chinese, long answer": lambda: ([refunds(900)], refunds(200)),
        "30 kB of secrets, long answer": lambda: ([secrets(1500)], facts(200)),
        "a 1 MB answer": lambda: ([facts(200)], facts(20_000)),
        "40 calls of 5 kB": lambda: ([records(100 + n) for n in range(40)], facts(200)),
        "499 calls of 1 kB": lambda: ([RESULT | {"n": n} for n in range(499)], facts(3)),
        "10,000 calls of 1 kB": lambda: ([RESULT] * 10_000, facts(3)),
        "15 calls of 1 MB": lambda: ([facts(20_000 + n) for n in range(15)], facts(100)),
    }
    for name, make in inputs.items():
        results, answer = make()
        holds = []
        for _ in range(5):
            holds.append(one_run(results, answer))
            ev.setup().force_flush()
        whole, own = (statistics.median(column) * 1000 for column in zip(*holds, strict=True))
        print(f"| {name} | {whole:.0f} | {own:.0f} |")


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


if __name__ == "__main__":
    parts = {part.__name__: part for part in (growth, hold, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    part = parts[parser.parse_args().part]
    ev.setup(exporter=Counting(), alerts=[])
    part()
