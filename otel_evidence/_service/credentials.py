"""The credentials that a session named before a restart, of which only placeholders are left.

Anything on disk that would let us recognise one again would also let its reader test guesses at it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from otel_evidence._model import Event, Run, names
from otel_evidence._redaction import Privacy, redact_text

_WITHHELD = "the text was dropped, since it may repeat a credential that the session named before a restart"
# Personal data is known again by its form. Its placeholder has a hint: "[REDACTED:…]1111" or "[REDACTED:…]@shop.test",
# unlike that of the password in "//ann:[REDACTED:…]@db.test".
_PERSONAL = re.compile(r"\[REDACTED:[a-z]{12}\]\d[0-9A-Z]{3}\b|(?<![:/])\[REDACTED:[a-z]{12}\](?:@|%40)")


class ForgottenCredentials:
    def __init__(self, privacy: Privacy) -> None:
        self._privacy = privacy
        #: By session, for each credential: when its turn ended, and the outlines of the texts that held it.
        self._sessions: dict[str, list[tuple[int, set[int]]]] = defaultdict(list)

    def note(self, session: str, redacted: Run) -> None:
        holders = defaultdict(set)
        for text in _texts(redacted.events):
            for tag in filter(None, names.PLACEHOLDER.findall(_PERSONAL.sub("", text))):
                holders[tag].add(_outline(text))
        if holders:
            self._sessions[session] += [(redacted.end_ns or 0, outlines) for outlines in holders.values()]

    def guard(self, session: str, run: Run) -> Run:
        """The run, without its text unless its own history names each of the earlier credentials again."""
        earlier = [outlines for end_ns, outlines in self._sessions.get(session, ()) if end_ns < (run.end_ns or 0)]
        history = _texts(event for event in run.events if event.inherited) if earlier else ()
        named = {_outline(redact_text(text, self._privacy)) for text in history}
        if not any(map(named.isdisjoint, earlier)):
            return run
        return replace(run, events=tuple(map(_without_text, run.events)))


def _without_text(event: Event) -> Event:
    return replace(event, text=None, arguments=None, document=None, error=event.error and "failed", gap=_WITHHELD)


def _texts(events: Iterable[Event]) -> Iterator[str]:
    return (text for event in events for text in (event.text, event.arguments, event.error) if text)


def _outline(text: str) -> int:
    """The same under any key."""
    return hash(names.PLACEHOLDER.sub("[REDACTED]", text))
