"""The earlier turns of each session: in memory, and after a restart on disk, where a session's id may be redacted."""

import threading
import time
from collections import defaultdict
from dataclasses import replace

from otel_evidence._dialects import RunMemory
from otel_evidence._health import warn_once
from otel_evidence._model import Run, lazy, names
from otel_evidence._redaction import Privacy, redact_id
from otel_evidence._service.traces import ClosedRun
from otel_evidence._store import Store
from otel_evidence._store.sessions import StoredSessions

_UNMATCHED = "the session's id is redacted, so its turns from before the service started cannot be found"
_ELSEWHERE = "earlier turns of the session may be in a Kafka partition that this worker has not read"


class Conversations:
    """Thread-safe."""

    def __init__(self, store: Store, privacy: Privacy) -> None:
        self._privacy = privacy
        self._memory = RunMemory()
        self._stored = StoredSessions(store.connection, self._memory.max_age_s)
        self._forgotten_s = time.monotonic() + self._memory.max_age_s
        #: The sessions with a turn from the spool, which are remembered under their redacted id.
        self._restored: set[str] = set()
        self._lock = threading.Lock()

    def note_restored(self, run: Run) -> None:
        """For a run with spans from the spool."""
        if run.session and (key := _key_of(run.session)):
            with self._lock:
                self._restored.add(run.session)
                self._keys[_blurred(run.session)].add(key)

    def doubt(self, closed: ClosedRun) -> str | None:
        """Why the run may lack earlier turns, though nothing in it shows that."""
        run = closed.run
        if closed.may_lack_turns and run.session and run.answer_call is None:  # a model's input would show them
            return _ELSEWHERE
        shown = redact_id(run.session, self._privacy) if run.session else ""
        if not (key := _key_of(shown)) or time.monotonic() > self._forgotten_s:
            return None
        with self._lock:
            if self._keys.get(_blurred(shown), set()) <= {key}:
                return None
        warn_once("session ids hold personal data; set OTEL_EVIDENCE_REDACT_KEY so that sessions outlast a restart")
        return _UNMATCHED

    def admit(self, run: Run, *, is_lost: bool) -> Run | None:
        """As `RunMemory.admit`."""
        with self._lock:
            if run.session:
                shown = redact_id(run.session, self._privacy)
                run = replace(run, session=shown) if shown in self._restored else run
                for earlier in self._stored.take(shown):
                    if (earlier.end_ns or 0) < (run.end_ns or 0):
                        self._memory.admit(replace(earlier, session=run.session), time.monotonic())
            return self._memory.admit(run, time.monotonic(), lost=is_lost)

    @lazy
    def _keys(self) -> dict[str, set[str]]:
        """For the ids from before the start that look alike, the keys that they were redacted with."""
        keys = defaultdict(set)
        for session in self._stored.ids():
            if key := _key_of(session):
                keys[_blurred(session)].add(key)
        return keys


def _key_of(session: str) -> str:
    found = names.PLACEHOLDER.search(session)
    return (found[1] or "")[: names.KEY_LETTERS] if found else ""


def _blurred(session: str) -> str:
    return names.PLACEHOLDER.sub("", session)
