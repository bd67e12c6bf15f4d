"""Work off the caller's thread: the worker, the retry and the counting of repeated alerts."""

from otel_evidence._delivery.retry import BACKOFF_S, DeliveryError, retry
from otel_evidence._delivery.worker import Worker

__all__ = ["BACKOFF_S", "DeliveryError", "Worker", "retry"]
