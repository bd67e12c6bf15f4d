"""Carries secrets from turn to turn, since each is a trace of its own and may repeat what an earlier one named."""

from otel_evidence._model import Kind, Run
from otel_evidence._redaction.known import Secrets
from otel_evidence._redaction.policy import Privacy
from otel_evidence._redaction.search import Search
from otel_evidence._redaction.texts import searches


class SessionSecrets:
    """Keeps `max_forms` of the latest sessions, and at times twice that. Threads may share it."""

    def __init__(self, max_forms: int = 20_000) -> None:
        self._recent: dict[str, Secrets] = {}
        self._older: dict[str, Secrets] = {}
        self._forms, self._max_forms = 0, max_forms

    def __bool__(self) -> bool:
        return bool(self._recent or self._older)

    def of(self, session: str) -> Secrets:
        return self._recent.get(session) or self._older.get(session) or Secrets()

    def share(self, session: str, secrets: Secrets) -> None:
        """A turn's secrets and its session's each learn what the other has."""
        known = self.of(session)
        counted = len(known) if session in self._recent else 0
        known.adopt(secrets)
        secrets.adopt(known)
        if known:
            self._recent[session] = known
            self._forms += len(known) - counted
        if self._forms > self._max_forms:
            self._older, self._recent, self._forms = self._recent, {}, 0


def secrets_in(run: Run, privacy: Privacy) -> Secrets:
    secrets, found_in = Secrets(), searches(privacy)
    for event in run.events:
        for text in (event.text, event.arguments, event.error):
            if text and (found := found_in[text]):
                secrets.learn(found)
        if secrets and event.text and event.kind is Kind.OBSERVATION:
            secrets.learn_result(found_in[event.text] or Search(event.text), privacy)
    return secrets
