"""How we report: the guard, the log, the counters and the wording that they share with other output."""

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
