"""Redacts one text."""

from otel_evidence._model.names import PLACEHOLDER
from otel_evidence._redaction.edits import CUT, Redacted
from otel_evidence._redaction.known import Secrets
from otel_evidence._redaction.policy import Privacy
from otel_evidence._redaction.search import Search, searches

_MAX_PLACEHOLDER_CHARS = 44


def redact_text(text: str, privacy: Privacy, secrets: Secrets | None = None) -> str:
    """The text with placeholders for its secrets, and no lone surrogates. It adds to `secrets` and hides them too."""
    redacted = _redact(text, privacy, secrets)
    return encodable(redacted.text if redacted else text)


def span_text(text: str, privacy: Privacy, secrets: Secrets | None = None) -> tuple[str | None, int]:
    """What a span may show of a text, and the length of the whole once redacted, which is more only if it was cut."""
    # The cap comes last: a secret may lie across it, or be named beyond it.
    length, end = len(text), privacy.max_text_chars
    if redacted := _redact(text, privacy, secrets, may_be_result=True):
        text = redacted.text
        length = len(text) + (max(1, redacted.cut_chars - len(CUT)) if redacted.cut_chars else 0)
    if privacy.content != "full":
        return None, length
    if length > end:
        for mark in PLACEHOLDER.finditer(text, max(0, end - _MAX_PLACEHOLDER_CHARS), end + _MAX_PLACEHOLDER_CHARS):
            if mark.start() < end < mark.end():
                end = mark.start()
    return encodable(text[:end]), length


def apply(found: Search, privacy: Privacy, known: Secrets) -> Redacted | None:
    """The searched text without its secrets and those that are known, or None if it has none."""
    secrets = known.in_text(found)
    if not secrets and found.is_whole:
        return None
    redacted = found.redacted
    if redacted is None or redacted.secrets != secrets:
        found.redacted = redacted = Redacted(found, secrets, privacy.redact_key)
    return redacted


def encodable(text: str) -> str:
    """One lone surrogate can lose a whole batch of spans."""
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return text.encode("utf-8", "replace").decode()
    return text


def _redact(text: str, privacy: Privacy, known: Secrets | None, *, may_be_result: bool = False) -> Redacted | None:
    found = searches(privacy)[text]
    if not (found or (known and privacy.redacts)):
        return None
    found, known = found or Search(text), Secrets() if known is None else known
    known.learn(found)
    if may_be_result:
        known.learn_result(found, privacy)
    return apply(found, privacy, known)
