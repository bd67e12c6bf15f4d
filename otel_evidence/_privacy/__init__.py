"""Takes secrets out of text and verdicts."""

from otel_evidence._privacy.policy import Content, Privacy

__all__ = ["Content", "Privacy"]
