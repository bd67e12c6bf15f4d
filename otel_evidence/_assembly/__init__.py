"""Events become calls and a run."""

from otel_evidence._assembly.runs import assemble

__all__ = ["assemble"]
