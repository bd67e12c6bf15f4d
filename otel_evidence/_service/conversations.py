"""The earlier turns of each session: in memory, and after a restart on disk, where they are redacted."""

import threading
import time
from dataclasses import replace
from typing import NamedTuple

from otel_evidence._dialects.memory import UNMATCHED, RunMemory
from otel_evidence._health import warn_once
from otel_evidence._model import Run, names
from otel_evidence._redaction import Privacy, redact_id
from otel_evidence._service.credentials import ForgottenCredentials
from otel_evidence._service.traces import ClosedRun
from otel_evidence._store import Store
from otel_evidence._store.sessions import StoredSessions

_MISSED = "the session may have had turns that the service missed, such as before it started or in another worker"


class Turn(NamedTuple):
    #: With the results of the session's earlier turns.
    run: Run
    #: As in `Outlook`.
    lost: str | None
    doubt: str | None
    #: The run with only those results that nothing which we may have missed could overrule.
    sure: Run


class Conversations:
    """Thread-safe."""

    def __init__(self, store: Store, privacy: Privacy) -> None:
        self._privacy = privacy
        self._memory = RunMemory()
        self._stored = StoredSessions(store.connection, self._memory.max_age_s)
        #: Read once, when the first id with personal data comes.
        self._unread_ids = self._stored.ids()
        self._credentials = ForgottenCredentials(privacy)
        self._started_s = time.monotonic()
        #: The sessions with a turn from the spool, which are remembered under their redacted id.
        self._restored: set[str] = set()
        self._lock = threading.Lock()

    def admit(self, closed: ClosedRun) -> Turn | None:
        """Remembers the run. None if it is a second tracer's copy."""
        run = sure = closed.run
        doubt, now_s = closed.doubt, time.monotonic()
        with self._lock:
            if run.session:
                shown = redact_id(run.session, self._privacy)
                run = sure = self._after_restart(closed, shown, now_s)
                doubt = self._unmatched(shown, now_s) or doubt
                if not doubt and self._may_lack_turns(closed):
                    doubt, sure = _MISSED, self._memory.recall(run, now_s, since_ns=closed.missed_until_ns)
            # A restored run may have been split, and its newer results may then be in the other half.
            is_lost = bool(closed.lost or (closed.doubt and closed.is_restored))
            whole = self._memory.admit(run, now_s, self._privacy, lost=is_lost, lacks_start=bool(closed.doubt))
        return None if whole is None else Turn(whole, closed.lost, doubt, sure if doubt else whole)

    def _after_restart(self, closed: ClosedRun, shown: str, now_s: float) -> Run:
        """Takes up the session's turns from disk, and returns the run as it can follow them."""
        run = closed.run
        if closed.is_restored and run.session and names.PLACEHOLDER.search(run.session):
            self._restored.add(run.session)
        run = replace(run, session=shown) if shown in self._restored else run
        for earlier in self._stored.take(shown):
            self._credentials.note(shown, earlier)
            if (earlier.end_ns or 0) < (run.end_ns or 0):
                self._memory.admit(replace(earlier, session=run.session), now_s, self._privacy)
        if closed.is_restored:
            self._credentials.note(shown, run)
        return self._credentials.guard(shown, run) if now_s <= self._started_s + self._memory.max_age_s else run

    def _may_lack_turns(self, closed: ClosedRun) -> bool:
        run, missed_ns = closed.run, closed.missed_until_ns
        shows_turns = run.answer_call is not None and run.answer_call.has_input
        return not shows_turns and missed_ns > 0 and (run.start_ns or 0) < missed_ns + self._memory.max_age_s * 1e9

    def _unmatched(self, shown: str, now_s: float) -> str | None:
        """The memory may get the id unredacted, while each start of ours had a key of its own for the store."""
        if not names.PLACEHOLDER.search(shown):
            return None
        for session in self._unread_ids:
            self._memory.has_other_ids(session, self._started_s)
        if not self._memory.has_other_ids(shown, now_s):
            return None
        warn_once("session ids hold personal data; set one OTEL_EVIDENCE_REDACT_KEY everywhere to join their turns")
        return UNMATCHED
