"""Redacts one text or id. Each search is remembered, so that a span's copy and the verdict share it."""

from functools import lru_cache

from otel_evidence._model.names import PLACEHOLDER
from otel_evidence._redaction.detectors import UUID, Basis, TooTangled, regex
from otel_evidence._redaction.edits import CUT, Redacted
from otel_evidence._redaction.known import Secrets
from otel_evidence._redaction.names import Holds, holds_of
from otel_evidence._redaction.personal import number
from otel_evidence._redaction.policy import Privacy
from otel_evidence._redaction.search import MAX_CHARS, Search, readable

_MAX_PLACEHOLDER_CHARS = 44
_MAX_REMEMBERED_CHARS, _ENTRY_CHARS = 4_000_000, 200
# Our own ids, those of spans and traces, times, and numbers as long as no card in use and no Chinese identity number.
_GENERATED = regex(r"c\d{1,6}|(?!\d+$)[0-9a-f]{12,32}|1\d{12}|(?!62|\d{6}(?:19|20)\d{9}.$)\d{17,19}")
# In text, the number in "user_13800138000" or "3-13800138000" is part of a code. An id is made of such parts.
_JOINT = regex(r"[_/#]|(?<=[A-Za-z])[.-]|-(?=[A-Za-z+]|\d{11})")
# Numbers that may be a phone's in an id: after a channel's name, or as long as one. Not a time or a date.
_PHONE = regex(
    r"(?i)(?:(?<![a-z])(?:sms|wa|whatsapp|signal|viber|caller):|(?<![^:-])(?!20[2-3]\d[01]\d[0-3]\d(?:[0-2]\d|\d{3}\b))"
    r"(?=(?:0[1-9]\d{8,9}|1[2-9]\d\d[2-9]\d{6}|[2-9]\d{9,12})\b))(\d{8,15})\b"
)


def redact_text(text: str, privacy: Privacy, secrets: Secrets | None = None) -> str:
    """The text with placeholders for its secrets, and no lone surrogates. It adds to `secrets` and hides them too."""
    redacted = _redact(text, searches(privacy)[text], privacy, secrets)
    return encodable(redacted.text if redacted else text)


def span_text(text: str, privacy: Privacy, secrets: Secrets | None = None) -> tuple[str | None, int]:
    """What a span may show of a text, and the length of the whole once redacted, which is more only if it was cut."""
    # The cap comes last: a secret may lie across it, or be named beyond it.
    length, end = len(text), privacy.max_text_chars
    if redacted := _redact(text, searches(privacy)[text], privacy, secrets, may_be_result=True):
        text = redacted.text
        length = len(text) + (max(1, redacted.cut_chars - len(CUT)) if redacted.cut_chars else 0)
    if privacy.content != "full":
        return None, length
    if length > end:
        for mark in PLACEHOLDER.finditer(text, max(0, end - _MAX_PLACEHOLDER_CHARS), end + _MAX_PLACEHOLDER_CHARS):
            if mark.start() < end < mark.end():
                end = mark.start()
    return encodable(text[:end]), length


@lru_cache(maxsize=1024)
def redact_id(name: str, privacy: Privacy) -> str:
    """The id of a run, call or session, or an agent's name. Nothing around it counts, so equal ids stay equal."""
    if _GENERATED.fullmatch(name):
        return name
    found_in, parts = searches(privacy), _JOINT.sub(":", UUID.sub("x" * 36, name))
    found, in_parts = found_in[name], found_in[parts]
    numbers = [one for one in in_parts.secrets if one.hint] if in_parts else []
    for phone in _PHONE.finditer(text := readable(parts)) if privacy.redact_personal else ():
        if holds_of(text[: phone.start(1)], privacy) is not Holds.REFERENCE:
            numbers.append(number(text, *phone.span(1), Basis.FORM))
    if numbers and (not found or found.is_whole):
        found = Search(name, [*(found.secrets if found else ()), *numbers])
    redacted = _redact(name, found, privacy, None)
    return redacted.text if redacted else name


class Searches(dict[str, Search | None]):
    """Gives the search of any text, or None if the text holds nothing: most do, and so cost no object.

    It takes no lock: at worst, two threads search one text or the memory is emptied a little late.
    """

    def __init__(self, privacy: Privacy) -> None:
        from otel_evidence._redaction.scanning import Scanner  # the detectors would hold up the host's start

        self._find = Scanner(privacy).find_secrets if privacy.redacts else None
        self._chars = 0

    def __missing__(self, text: str) -> Search | None:
        if self._find is None:
            return None
        try:
            secrets = self._find(readable(text))
            found = Search(text, secrets) if secrets or len(text) > MAX_CHARS else None
        except TooTangled:
            found = Search(text)
            found.end, found.is_whole = 0, False
        self._chars += len(text) + _ENTRY_CHARS
        if self._chars > _MAX_REMEMBERED_CHARS:
            self.clear()
            self._chars = len(text)
        if len(text) < _MAX_REMEMBERED_CHARS:
            self[text] = found
        return found


searches = lru_cache(maxsize=8)(Searches)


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


def _redact(
    text: str, found: Search | None, privacy: Privacy, known: Secrets | None, *, may_be_result: bool = False
) -> Redacted | None:
    if not (found or (known and privacy.redacts)):
        return None
    found, known = found or Search(text), Secrets() if known is None else known
    known.learn(found)
    if may_be_result:
        known.learn_result(found, privacy)
    return apply(found, privacy, known)
