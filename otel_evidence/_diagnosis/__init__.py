"""Says how a run went, whatever its answer: loops, failures, loose ends, waiting, and the evidence used."""

from otel_evidence._diagnosis.calls import is_failure, is_inherited
from otel_evidence._diagnosis.verdicts import diagnose

__all__ = ["diagnose", "is_failure", "is_inherited"]
