"""The span processor, and the ways to install it."""

from otel_evidence._processor.install import setup
from otel_evidence._processor.processor import EvidenceProcessor
from otel_evidence._processor.sampler import EvidenceSampler

__all__ = ["EvidenceProcessor", "EvidenceSampler", "setup"]
