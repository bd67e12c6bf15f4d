"""How we report: our own bugs, the log, the counters and the wording that they share with other output."""

from otel_evidence._health.metrics import count_closed, count_loss, counts
from otel_evidence._health.reporting import catching_bugs, kind_and_place, log, report_bug, warn_once

__all__ = ["catching_bugs", "count_closed", "count_loss", "counts", "kind_and_place", "log", "report_bug", "warn_once"]
