"""What verdicts are counted by. `stats`, the store and the page all count with this, so that they agree."""

from collections.abc import Sequence
from typing import NamedTuple

from otel_evidence._model import STATUS_ORDER, Code, Finding, Status, Verdict


class Facets(NamedTuple):
    status: Status
    muted: bool
    service: str | None
    agent: str | None
    release: str | None
    model: str | None
    #: Each kind of finding once, as its code and the source that it blames.
    findings: tuple[tuple[str, str | None], ...]
    session: str | None = None
    #: The date on which the run ended, in UTC.
    day: str | None = None

    def groups(self, keys: Sequence[str]) -> set[tuple[str | None, ...]]:
        """The rows that a run counts in. One that blames two sources counts under each, but never twice in a row."""
        findings = self.findings if "finding" in keys else [pair for pair in self.findings if pair[1] is not None]
        rows = [{"finding": code, "source": source} for code, source in findings] or [{}]
        return {tuple((self._asdict() | row).get(key) for key in keys) for row in rows}


KEYS = ("agent", "service", "release", "model", "source", "finding", "session", "day")


def facets(verdict: Verdict) -> Facets:
    findings = dict.fromkeys((finding.code.value, blamed(verdict, finding)) for finding in verdict.findings)
    who = (verdict.service, verdict.agent, verdict.release, verdict.model)
    day = None if (time := verdict.time) is None else time.date().isoformat()
    return Facets(verdict.status, verdict.muted is not None, *who, tuple(findings), verdict.session, day)


def blamed(verdict: Verdict, finding: Finding) -> str | None:
    """Only its faults explain an unsupported answer: a tool that merely looped in the same run is not to blame."""
    if verdict.status is Status.UNSUPPORTED:
        return finding.source if finding.code.is_fault else None
    return None if finding.code is Code.ORPHAN_OBSERVATION else finding.source


def rank(verdict: Verdict) -> int:
    """Sorts the worst first: by status, then those that alert, then those with findings."""
    return 4 * STATUS_ORDER[verdict.status] + 2 * (verdict.muted is not None) + (not verdict.findings)


def ended_ms(verdict: Verdict) -> int | None:
    return None if verdict.time is None or verdict.run.end_ns is None else verdict.run.end_ns // 1_000_000
