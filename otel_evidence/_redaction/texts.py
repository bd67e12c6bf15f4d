"""Redacts one text on its way to a span."""

from otel_evidence._model.names import PLACEHOLDER
from otel_evidence._redaction.edits import CUT, Redacted
from otel_evidence._redaction.hits import Work
from otel_evidence._redaction.known import Secrets
from otel_evidence._redaction.placeholders import placeholder
from otel_evidence._redaction.policy import Privacy
from otel_evidence._redaction.search import Search, is_plainly_clean


def redact_text(text: str, privacy: Privacy, secrets: Secrets | None = None) -> str:
    """The text with placeholders for its secrets, and no lone surrogates. It adds to `secrets` and hides them too."""
    return _redact(text, privacy, secrets)[0]


def span_text(text: str, privacy: Privacy, secrets: Secrets | None = None) -> tuple[str | None, int]:
    """What a span may show of a text, and the length of the whole once redacted, which is more only if it was cut."""
    # The cap comes last: a secret may lie across it, or be named beyond it.
    text, cut_chars = _redact(text, privacy, secrets)
    length = len(text) + (max(1, cut_chars - len(CUT)) if cut_chars else 0)
    if privacy.content != "full":
        return None, length
    end = privacy.max_text_chars
    if len(text) > end:
        for mark in PLACEHOLDER.finditer(text, max(0, end - 44), end + 44):
            if mark.start() < end < mark.end():
                return text[: mark.start()], length
    return text[:end], length


def finish(search: Search, secrets: Secrets, work: Work, privacy: Privacy) -> tuple[str, int]:
    """The redacted text, and how many characters were cut."""
    search.add_repeats(secrets, work)
    if search.is_clean:
        return encodable(search.text), 0
    redacted = Redacted(search, lambda secret: placeholder(secrets.identity(secret), privacy.redact_key))
    return encodable(redacted.text), redacted.cut_chars


def encodable(text: str) -> str:
    """One lone surrogate can lose a whole batch of spans."""
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return text.encode("utf-8", "replace").decode()
    return text


def _redact(text: str, privacy: Privacy, secrets: Secrets | None) -> tuple[str, int]:
    if (not secrets and is_plainly_clean(text, privacy)) or not privacy.redacts:
        return encodable(text), 0
    secrets = Secrets() if secrets is None else secrets
    return finish(Search(text, privacy, secrets, Work()), secrets, Work(), privacy)
