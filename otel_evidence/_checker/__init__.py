"""A run becomes a verdict on its answer."""

from otel_evidence._checker.answers import check_answer, warm_up
from otel_evidence._checker.budget import Pace

__all__ = ["Pace", "check_answer", "warm_up"]
