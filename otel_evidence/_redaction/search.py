"""Searches one text. The result is remembered, so that a span's copy and the verdict share one search."""

from typing import TYPE_CHECKING

from otel_evidence._redaction.detectors import Scan, Secret, TooTangled
from otel_evidence._redaction.escapes import View
from otel_evidence._redaction.policy import Privacy

if TYPE_CHECKING:
    from otel_evidence._redaction.edits import Redacted

#: The rest of a longer text is left out.
MAX_CHARS = 4_000_000
#: How much more is left out, since a secret there may have been recognisable only from what follows.
_MARGIN_CHARS = 4096
_MAX_REMEMBERED_CHARS = 4_000_000
_ENTRY_CHARS = 500


class Search:
    """What a text holds by itself. All offsets are into `view.text`, which is searched up to `end`."""

    __slots__ = ("end", "is_whole", "redacted", "secrets", "text", "view")

    def __init__(self, text: str, privacy: Privacy) -> None:
        from otel_evidence._redaction import scanning  # the detectors would hold up the host's start

        self.text, self.view = text, View(text[:MAX_CHARS])
        self.is_whole = len(text) <= MAX_CHARS
        self.end = len(self.view.text) - (0 if self.is_whole else _MARGIN_CHARS)
        #: What was last made of it, for whoever redacts it next.
        self.redacted: Redacted | None = None
        self.secrets: list[Secret] = []
        try:
            self.secrets = scanning.find_secrets(Scan(self.view.text, privacy))
        except TooTangled:
            self.end, self.is_whole = 0, False

    @property
    def is_clean(self) -> bool:
        return self.is_whole and not self.secrets


_remembered: dict[tuple[str, Privacy], Search] = {}
_remembered_chars = 0


def search(text: str, privacy: Privacy) -> Search:
    """It takes no lock: at worst, two threads search one text or the memory is emptied a little late."""
    global _remembered_chars
    found = _remembered.get((text, privacy))
    if found is None:
        found = Search(text, privacy)
        _remembered_chars += len(text) + _ENTRY_CHARS
        if _remembered_chars > _MAX_REMEMBERED_CHARS:
            _remembered.clear()
            _remembered_chars = len(text)
        if len(text) < _MAX_REMEMBERED_CHARS:
            _remembered[text, privacy] = found
    return found
