"""Takes secrets out of text, attributes and verdicts."""

from otel_evidence._redaction.attributes import is_harmless, redact_attributes
from otel_evidence._redaction.known import Secrets
from otel_evidence._redaction.placeholders import with_named_addresses
from otel_evidence._redaction.policy import Content, Privacy, strictest
from otel_evidence._redaction.sessions import SessionSecrets, secrets_in
from otel_evidence._redaction.texts import encodable, redact_id, redact_text, span_text
from otel_evidence._redaction.verdicts import redact_verdict

__all__ = [
    "Content",
    "Privacy",
    "Secrets",
    "SessionSecrets",
    "encodable",
    "is_harmless",
    "redact_attributes",
    "redact_id",
    "redact_text",
    "redact_verdict",
    "secrets_in",
    "span_text",
    "strictest",
    "with_named_addresses",
]
