"""The process's counters in Prometheus's text format, named as the OTel exporters would name them."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Protocol

from otel_evidence._health import counts
from otel_evidence._health.metrics import CHECK_BUCKETS_S, CHECK_DURATION, COUNTERS, OPEN_RUNS
from otel_evidence._service.outlet import Outlet


class Source(Protocol):
    received: int

    @property
    def open_runs(self) -> int: ...


def render_metrics(outlet: Outlet, sources: Sequence[Source]) -> str:
    families = []
    for name, (label, description) in COUNTERS.items():
        samples = {f'{{{label}="{value}"}}': count for value, count in sorted(counts(name).items())}
        families.append(_family(f"{name}.total", "counter", description, samples))
    received = sum(source.received for source in sources)
    families.append(_family("evidence.received.total", "counter", "Spans and log records taken in.", {"": received}))
    open_runs = sum(source.open_runs for source in sources)
    families.append(_family(OPEN_RUNS, "gauge", "Traces with a run being assembled.", {"": open_runs}))

    totals = list(accumulate(outlet.check_counts))
    buckets = {f'_bucket{{le="{edge}"}}': total for edge, total in zip((*CHECK_BUCKETS_S, "+Inf"), totals, strict=True)}
    times = {**buckets, "_sum": outlet.check_total_s, "_count": totals[-1]}
    families.append(_family(f"{CHECK_DURATION}.seconds", "histogram", "Time taken to check one run.", times))
    return "".join(families)


def _family(name: str, kind: str, description: str, samples: Mapping[str, float]) -> str:
    name = name.replace(".", "_")
    lines = "".join(f"{name}{suffix} {value}\n" for suffix, value in samples.items())
    return f"# HELP {name} {description}\n# TYPE {name} {kind}\n{lines}"
