"""Takes secrets out of text, attributes and verdicts."""

from otel_evidence._privacy.policy import Content, Privacy, strictest
from otel_evidence._privacy.texts import Secrets, redact_attributes, redact_text, redact_verdict, span_text

__all__ = [
    "Content",
    "Privacy",
    "Secrets",
    "redact_attributes",
    "redact_text",
    "redact_verdict",
    "span_text",
    "strictest",
]
