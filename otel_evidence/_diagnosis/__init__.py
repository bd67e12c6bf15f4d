"""Says how a run went, whatever its answer: loops, failures, loose ends, waiting, and the evidence used."""

from otel_evidence._diagnosis.calls import is_failure, is_inherited, is_lost
from otel_evidence._diagnosis.verdicts import diagnose, first_calls

__all__ = ["diagnose", "first_calls", "is_failure", "is_inherited", "is_lost"]
