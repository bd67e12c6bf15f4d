"""Events become calls and a run."""

from otel_evidence._assembly.runs import KIND_ORDER, assemble

__all__ = ["KIND_ORDER", "assemble"]
