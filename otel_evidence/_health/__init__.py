"""How we report on ourselves: the guard, the log and the counters."""

from otel_evidence._health.guard import kind_and_place, log, report_bug, warn_once
from otel_evidence._health.metrics import count_closed, count_loss, count_verdict, counts, watch_open_runs

__all__ = [
    "count_closed",
    "count_loss",
    "count_verdict",
    "counts",
    "kind_and_place",
    "log",
    "report_bug",
    "warn_once",
    "watch_open_runs",
]
