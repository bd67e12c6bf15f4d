"""Where the waiting went: per source, and along the critical path."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping

from otel_evidence._model import Call, Kind, Run, Wait

#: A call's end, start and index, in the order that they are sorted by.
_Interval = tuple[int, int, int]


def waiting(run: Run, calls: Mapping[int, Call]) -> tuple[tuple[Wait, ...], tuple[int, ...]]:
    """The waits and the critical path of these calls, given by their index in `run.calls`."""
    answers = [event.time_ns for event in run.events if event.kind is Kind.FINAL]
    timed = []
    for index, call in calls.items():
        # A run that ended with no answer and a call still open waited for that call to the last.
        end_ns = call.end_ns if call.observations or answers else run.end_ns
        if call.start_ns is not None and end_ns is not None:
            timed.append((max(call.start_ns, end_ns), call.start_ns, index))

    # What came back after the last answer did not hold it up.
    answered_ns = answers[-1] if answers else None
    path = _longest_chain([each for each in timed if answered_ns is None or each[0] <= answered_ns])

    counts: dict[str | None, int] = defaultdict(int)
    total_ns: dict[str | None, int] = defaultdict(int)
    critical_ns: dict[str | None, int] = defaultdict(int)
    on_path = set(path)
    for end_ns, start_ns, index in timed:
        source = calls[index].source
        counts[source] += 1
        total_ns[source] += end_ns - start_ns
        if index in on_path:
            critical_ns[source] += end_ns - start_ns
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
