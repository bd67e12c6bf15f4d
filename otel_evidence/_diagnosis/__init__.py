"""Says how a run went, whatever its answer: loops, failures, loose ends, waiting, and the evidence used."""

from otel_evidence._diagnosis.calls import has_failed, is_inherited
from otel_evidence._diagnosis.verdicts import diagnose

__all__ = ["diagnose", "has_failed", "is_inherited"]
