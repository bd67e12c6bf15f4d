"""Where the waiting went: per source, and along the critical path."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping

from otel_evidence._diagnosis.calls import is_lost
from otel_evidence._model import Call, Kind, Run, Wait

#: A call's end, start and index, in the order that they are sorted by.
_Interval = tuple[int, int, int]


def waiting(run: Run, calls: Mapping[int, Call]) -> tuple[tuple[Wait, ...], tuple[int, ...]]:
    """The waits and the critical path of these calls, given by their index in `run.calls`."""
    answers = [event.time_ns for event in run.events if event.kind is Kind.FINAL]
    answered_ns = answers[-1] if answers else None
    counts: dict[str | None, int] = defaultdict(int)
    total_ns: dict[str | None, int] = defaultdict(int)
    awaited = {}
    for index, call in calls.items():
        # A call that hangs is waited for until the agent gives up on it: with an apology, or by ending the run.
        end_ns = call.end_ns if call.observations or is_lost(run, call) else answered_ns or run.end_ns
        if call.start_ns is None or end_ns is None:
            continue
        end_ns = max(call.start_ns, end_ns)
        counts[call.source] += 1
        total_ns[call.source] += end_ns - call.start_ns
        if answered_ns is None or call.start_ns <= answered_ns:
            awaited[index] = (end_ns if answered_ns is None else min(end_ns, answered_ns), call.start_ns, index)

    path = _longest_chain(list(awaited.values()))
    critical_ns: dict[str | None, int] = defaultdict(int)
    for end_ns, start_ns, index in map(awaited.__getitem__, path):
        critical_ns[calls[index].source] += end_ns - start_ns
    sources = sorted(counts, key=lambda source: (-critical_ns[source], -total_ns[source]))
    return tuple(Wait(s, counts[s], total_ns[s] / 1e6, critical_ns[s] / 1e6) for s in sources), path


def _longest_chain(intervals: list[_Interval]) -> tuple[int, ...]:
    """Weighted interval scheduling. A trace does not say which call needed which, only which ended before which."""
    intervals = sorted(intervals)
    ends = [end_ns for end_ns, _, _ in intervals]
    best_ns = [0]  # the longest chain among the first n intervals
    before = []
    for n, (end_ns, start_ns, _) in enumerate(intervals):
        before.append(bisect_right(ends, start_ns, hi=n))
        best_ns.append(max(best_ns[n], best_ns[before[n]] + end_ns - start_ns))

    chain = []
    n = len(intervals)
    while n:
        if best_ns[n] == best_ns[n - 1]:
            n -= 1
        else:
            chain.append(intervals[n - 1][2])
            n = before[n - 1]
    return tuple(reversed(chain))
