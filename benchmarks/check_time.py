"""Times `check_answer` on results that it has not seen before, in CPU time.

Usage: python benchmarks/check_time.py
"""

import json
import random
import statistics
import time

import otel_evidence as ev
from otel_evidence._checker import check_answer, warm_up

#: What is timed, with the number of orders in the result and of sentences in the answer.
SHAPES = (("8 kB, one sentence", 78, 1), ("8 kB, five sentences", 78, 5), ("1 MB, one sentence", 9700, 1))


def main() -> None:
    warm_up()
    dice = random.Random(0)
    for name, orders, sentences in SHAPES:
        times_ms = []
        for _ in range(300 if orders < 1000 else 10):
            run = new_run(dice, orders, sentences)
            started = time.thread_time()
            verdict = check_answer(run)
            times_ms.append((time.thread_time() - started) * 1000)
            assert verdict.status == "supported", verdict
        print(f"{name:22} median {statistics.median(times_ms):6.2f} ms   worst {max(times_ms):6.2f} ms")


def new_run(dice: random.Random, orders: int, sentences: int) -> ev.Run:
    rows = [
        {
            "order": f"A-{number}",
            "status": dice.choice(["shipped", "pending", "delivered"]),
            "total": dice.randint(1000, 99_999) / 100,
            "carrier": dice.choice(["DHL", "UPS"]),
            "placed": f"2026-{dice.randint(1, 12):02}-{dice.randint(1, 28):02}",
        }
        for number in dice.sample(range(10_000, 99_999), orders)
    ]
    answer = " ".join(f"The total of order {row['order']} is ${row['total']}." for row in dice.sample(rows, sentences))
    events = [{"kind": "observation", "source": "orders", "text": json.dumps(rows)}, {"kind": "final", "text": answer}]
    return ev.read([{**event, "run_id": "r"} for event in events])[0]


if __name__ == "__main__":
    main()
