"""Counters for the whole process, published through the global meter provider."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sized
from functools import cache
from weakref import WeakSet

from opentelemetry.metrics import CallbackOptions, Histogram, Observation, get_meter

from otel_evidence._model import Code, Status, Verdict, names

# Name: (label, description). Labels take only values that our code spells out, which keeps cardinality low.
COUNTERS = {
    "evidence.verdicts": ("status", "Runs judged, by status."),
    "evidence.findings": ("code", "Runs with a finding, by its code."),
    "evidence.runs.closed": ("reason", "Runs closed, by reason."),
    "evidence.dropped": ("reason", "Spans, text, verdicts and alerts that were lost, by reason."),
}
OPEN_RUNS = "evidence.runs.open"
CHECK_DURATION = "evidence.check.duration"
CHECK_BUCKETS_S = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.5)

_lock = threading.RLock()  # re-entrant: a signal handler or a finaliser may end a span while we count
_counts: dict[str, Counter[str]] = {name: Counter() for name in COUNTERS}
_buffers: WeakSet[Sized] = WeakSet()


def count_verdict(verdict: Verdict, check_s: float) -> None:
    with _lock:
        _counts["evidence.verdicts"][verdict.status.value] += 1
        _counts["evidence.findings"].update({finding.code.value for finding in verdict.findings})
    _publish().record(check_s)


def count_closed(reason: str) -> None:
    with _lock:
        _counts["evidence.runs.closed"][reason] += 1


def count_loss(reason: str, amount: int = 1) -> None:
    with _lock:
        _counts["evidence.dropped"][reason] += amount


def watch_open_runs(buffer: Sized) -> None:
    """Reports `len(buffer)` as open runs for as long as the buffer lives."""
    with _lock:
        _buffers.add(buffer)
    _publish()


def counts(name: str = "evidence.dropped") -> Counter[str]:
    """A copy of one counter, by label value."""
    with _lock:
        return _counts[name].copy()


@cache
def _publish() -> Histogram:
    meter = get_meter(names.SCOPE)
    for name, (label, description) in COUNTERS.items():
        meter.create_observable_counter(name, [_reader(name, label)], description=description)
    meter.create_observable_gauge(OPEN_RUNS, [_open_runs], description="Runs being assembled.")
    about = (CHECK_DURATION, "s", "Time taken to check one run.")
    try:
        return meter.create_histogram(*about, explicit_bucket_boundaries_advisory=CHECK_BUCKETS_S)
    except TypeError:  # the advice is new in API 1.30
        return meter.create_histogram(*about)


def _reader(name: str, label: str) -> Callable[[CallbackOptions], Iterable[Observation]]:
    return lambda _: [Observation(count, {label: value}) for value, count in counts(name).items()]


def _open_runs(_: CallbackOptions) -> Iterable[Observation]:
    with _lock:
        buffers = list(_buffers)
    return [Observation(sum(map(len, buffers)))]


def _reset() -> None:
    global _lock
    _lock = threading.RLock()
    for counter in _counts.values():
        counter.clear()
    # A series that starts at zero lets rate() see its first step.
    _counts["evidence.verdicts"].update({status.value: 0 for status in Status})
    _counts["evidence.findings"].update({code.value: 0 for code in Code})


_reset()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset)
