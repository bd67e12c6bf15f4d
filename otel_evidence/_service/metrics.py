"""The process's counters for Prometheus, named as the OTel exporters would name them."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Protocol

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from otel_evidence._health.metrics import CHECK_BUCKETS_S, CHECK_DURATION, COUNTERS, OPEN_RUNS, check_times, series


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
        yield GaugeMetricFamily(OPEN_RUNS.replace(".", "_"), "Traces with a run being assembled.", open_runs)
        checks, total_s = check_times()
        buckets = list(zip([*map(str, CHECK_BUCKETS_S), "+Inf"], accumulate(checks), strict=True))
        name = f"{CHECK_DURATION}.seconds".replace(".", "_")
        yield HistogramMetricFamily(name, "Time taken to check one run.", buckets, total_s)
