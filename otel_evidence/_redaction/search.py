"""Searches one text. The result is remembered, so that a span's copy and the verdict share one search."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from otel_evidence._redaction.detectors import Secret, TooTangled
from otel_evidence._redaction.escapes import View, readable
from otel_evidence._redaction.policy import Privacy

if TYPE_CHECKING:
    from otel_evidence._redaction.edits import Redacted

#: The rest of a longer text is left out.
MAX_CHARS = 4_000_000
#: How much more is left out, since a secret there may have been recognisable only from what follows.
_MARGIN_CHARS = 4096
_MAX_REMEMBERED_CHARS = 4_000_000
_ENTRY_CHARS = 200


class Search:
    """What a text holds by itself. All offsets are into `view.text`, which is searched up to `end`."""

    __slots__ = ("end", "is_whole", "redacted", "secrets", "text", "view")

    def __init__(self, text: str, secrets: Sequence[Secret] = ()) -> None:
        self.text, self.view, self.secrets = text, View(text[:MAX_CHARS]), secrets
        self.is_whole = len(text) <= MAX_CHARS
        self.end = len(self.view.text) - (0 if self.is_whole else _MARGIN_CHARS)
        #: What was last made of it, for whoever redacts it next.
        self.redacted: Redacted | None = None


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
            secrets = self._find(readable(text[:MAX_CHARS]))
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
