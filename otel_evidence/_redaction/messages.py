"""Redacts the message of a finding, which cites the run in excerpts that begin and end anywhere."""

import sys
from collections.abc import Collection

from otel_evidence._model import Claim, Finding
from otel_evidence._redaction.detectors import regex
from otel_evidence._redaction.edits import Redacted
from otel_evidence._redaction.escapes import readable
from otel_evidence._redaction.known import Secrets
from otel_evidence._redaction.policy import Privacy
from otel_evidence._redaction.search import Search
from otel_evidence._redaction.texts import apply

_EXCERPT_CHARS = 200
_PIECE = regex(r"[a-z]+|[0-9]+|[^\W\x00-\x7f]")


def redact_message(finding: Finding, claim: Claim, texts: Collection[Redacted], privacy: Privacy) -> str:
    """`claim` is redacted already. A message that may cite a mere piece of a secret is written anew from it."""
    cited, written, lowered = Secrets(sys.maxsize), [], finding.message.lower()
    for text in texts:
        for secret in text.secrets:
            form = text.searched[secret.start : secret.end]
            if not secret.value.startswith(f"{form.lower()}@"):
                written.append(form)
            elif secret.value in lowered:  # a piece of a mail address is only a name
                domain = secret.value[len(form) :]
                form, secret = text.searched[secret.start : secret.end + len(domain)], secret._replace(hint=domain)
            else:
                continue
            if form.lower() in lowered:
                cited.add(form, secret)
    # Names would mislead in an excerpt, so a message is searched only for what the run's own texts gave away.
    redacted = apply(Search(finding.message), privacy, cited)
    message = redacted.text if redacted else finding.message
    if any(text.cut_chars for text in texts) or _has_piece(message, " ".join(written).lower(), claim):
        return _plain_message(finding, claim)
    return message


def _has_piece(message: str, secrets: str, claim: Claim) -> bool:
    """Errs towards yes, which costs only a plainer message."""
    shown = " ".join(["the answer says", claim.text, *(f"{q.text} {q.source} {q.call_id}" for q in claim.quotes)])
    pieces = set(_PIECE.findall(readable(message).lower())) - set(_PIECE.findall(shown.lower()))
    if not pieces.isdisjoint(_PIECE.findall(secrets)):
        return True
    return any(len(piece) >= (3 if piece.isdigit() else 5) and piece in secrets for piece in pieces)


def _plain_message(finding: Finding, claim: Claim) -> str:
    message = f"{finding.code.replace('_', ' ')}: the answer says “{_excerpt(claim.text)}”"
    for quote in claim.quotes[:1]:
        call = f" ({quote.call_id})" if quote.call_id else ""
        message += f"; {quote.source or 'the evidence'}{call} says “{_excerpt(quote.text)}”"
    return message


def _excerpt(text: str) -> str:
    return text if len(text) <= _EXCERPT_CHARS else text[:_EXCERPT_CHARS] + "…"
