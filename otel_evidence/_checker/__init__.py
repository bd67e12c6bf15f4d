"""A run becomes a verdict on its answer."""

from otel_evidence._checker.answers import check_answer, warm_up

__all__ = ["check_answer", "warm_up"]
