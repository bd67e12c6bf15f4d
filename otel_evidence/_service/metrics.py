"""The process's counters for Prometheus, named as the OTel exporters would name them."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Histogram, Metric
from prometheus_client.registry import Collector

from otel_evidence._health.metrics import CHECK_BUCKETS_S, COUNTERS, check_timers, series

_checks = Histogram("evidence_check_duration_seconds", "Time to check one run.", buckets=CHECK_BUCKETS_S, registry=None)
check_timers.append(_checks.observe)


class Source(Protocol):
    received: int

    @property
    def open_runs(self) -> int: ...


class Metrics(Collector):
    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources

    def collect(self) -> Iterator[Metric]:
        for name, (labels, description) in COUNTERS.items():
            counter = CounterMetricFamily(name.replace(".", "_"), description, labels=labels)
            for values, count in sorted(series(name).items()):
                counter.add_metric(values, count)
            yield counter
        received = sum(source.received for source in self._sources)
        yield CounterMetricFamily("evidence_received", "Spans and log records taken in.", received)
        open_runs = sum(source.open_runs for source in self._sources)
        yield GaugeMetricFamily("evidence_runs_open", "Traces with a run being assembled.", open_runs)
        yield from _checks.collect()
