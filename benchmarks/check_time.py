"""Times the check of real replies, with and without what the checker remembers from earlier runs.

Usage: python benchmarks/check_time.py [REPLIES.jsonl.gz]
"""

import gzip
import json
import statistics
import sys
import time
from pathlib import Path

import otel_evidence as ev
from otel_evidence._checker import negations, outcomes, reading, warm_up
from otel_evidence._redaction import verdicts

DEFAULT = Path(__file__).parent.parent / "tests" / "checker" / "data" / "replies.jsonl.gz"
#: Each reply counts with its best round, which leaves out what other processes cost it.
ROUNDS = 5
MEMORIES = (
    outcomes.remembered_outcome,
    reading._read_field,
    reading._read_sentence,
    negations._read_clauses,
    verdicts._clean_texts,
)


def main() -> None:
    with gzip.open(sys.argv[1] if len(sys.argv) > 1 else DEFAULT, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    lists = ([*row["events"], {"kind": "final", "text": row["answer"]}] for row in rows)
    runs = [ev.read([{**event, "run_id": "r"} for event in events])[-1] for events in lists]
    warm_up()
    for name, forget in (("in conversation order", False), ("all evidence new", True)):
        rounds = [times_ms(runs, forget) for _ in range(ROUNDS)]
        cuts = statistics.quantiles(map(min, *rounds), n=100)
        print(f"{name:22} median {cuts[49]:5.1f} ms   p99 {cuts[98]:5.1f} ms")


def times_ms(runs: list[ev.Run], forget: bool) -> list[float]:
    found = []
    for at, run in enumerate(runs):
        if forget or at == 0:
            for cached in MEMORIES:
                cached.cache_clear()
        started = time.process_time()
        ev.check(run)
        found.append((time.process_time() - started) * 1000)
    return found


if __name__ == "__main__":
    main()
