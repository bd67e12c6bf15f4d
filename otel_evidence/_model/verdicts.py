"""What we make of a run: its claims, the quotes behind them, and what is wrong."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any

from otel_evidence._model.citing import cited
from otel_evidence._model.diagnosis import Diagnosis
from otel_evidence._model.feedback import feedback
from otel_evidence._model.json_values import as_json
from otel_evidence._model.opinions import Review
from otel_evidence._model.runs import Run

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Status(StrEnum):
    """From worst to best."""

    UNSUPPORTED = "unsupported"
    UNVERIFIABLE = "unverifiable"
    UNCERTAIN = "uncertain"
    SUPPORTED = "supported"
    ABSTAINED = "abstained"
    NO_ANSWER = "no_answer"


#: For `min`, which then gives the worst.
STATUS_ORDER = {status: rank for rank, status in enumerate(Status)}


class Code(StrEnum):
    # On the answer
    NO_OBSERVATION = "no_observation"
    UNKNOWN_SOURCE = "unknown_source"
    WRONG_SOURCE = "wrong_source"
    VALUE_MISMATCH = "value_mismatch"
    CONTRADICTION = "contradiction"
    UNSUPPORTED_CLAIM = "unsupported_claim"
    UNPERFORMED_ACTION = "unperformed_action"
    UNCERTAIN_CLAIM = "uncertain_claim"
    # On the run
    REPEATED_ACTION = "repeated_action"
    REPEATED_FAILURE = "repeated_failure"
    UNANSWERED_CALL = "unanswered_call"
    ORPHAN_OBSERVATION = "orphan_observation"
    EVIDENCE_GAP = "evidence_gap"

    @property
    def on_answer(self) -> bool:
        return self.explains in (Status.UNSUPPORTED, Status.UNCERTAIN)

    @property
    def is_fault(self) -> bool:
        return self.explains is Status.UNSUPPORTED

    @property
    def explains(self) -> Status | None:
        """The status for which a finding with this code is a reason."""
        return _EXPLAINS.get(self, Status.UNSUPPORTED)


_EXPLAINS = {
    Code.UNCERTAIN_CLAIM: Status.UNCERTAIN,
    Code.EVIDENCE_GAP: Status.UNVERIFIABLE,
    **dict.fromkeys((Code.REPEATED_ACTION, Code.REPEATED_FAILURE, Code.UNANSWERED_CALL, Code.ORPHAN_OBSERVATION)),
}


@dataclass(frozen=True, slots=True)
class Quote:
    """`text` is `run.events[event].text[start:end]`, in code points; for a failed call, that slice of its `error`."""

    event: int
    start: int
    end: int
    text: str
    source: str | None = None
    call_id: str | None = None
    document: str | None = None
    position: str | int | None = None
    version: str | int | None = None
    ref: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return as_json(self, "source call_id start end text", optional="document position version ref")


@dataclass(frozen=True, slots=True)
class Signal:
    """What one rule noticed about a claim, and how far that moved its risk, in log odds. It holds no text."""

    rule: str
    weight: float

    def to_dict(self) -> dict[str, Any]:
        return as_json(self, "rule weight")


@dataclass(frozen=True, slots=True)
class Claim:
    """`text` is `answer[start:end]`. The quotes back it or, if it is unsupported, come nearest, the nearest first."""

    text: str
    start: int
    end: int
    status: Status
    quotes: tuple[Quote, ...] = ()
    #: The risk that this claim is unsupported, from 0 to 1.
    score: float = 0.0
    signals: tuple[Signal, ...] = ()
    #: "rules" or "judge", and the judge's reason.
    decided_by: str = "rules"
    reason: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return as_json(self, "text start end status score quotes signals decided_by reason")


@dataclass(frozen=True, slots=True)
class Finding:
    """One fault, as a stable code and one plain sentence."""

    code: Code
    message: str
    source: str | None = None
    call_id: str | None = None
    #: An index into `Verdict.claims`.
    claim: int | None = None
    #: The id of the rule that raised it.
    rule: str | None = None
    #: The evidence gives another value for the same field of the same subject.
    is_direct: bool = False

    def to_dict(self) -> dict[str, Any]:
        return as_json(self, "code message", optional="source call_id claim rule")


@dataclass(frozen=True, slots=True)
class Verdict:
    """The judgement on one run. Printing it gives the status, the reason and the link to the trace."""

    run: Run = field(repr=False)
    status: Status
    #: The risk that the answer is unsupported, from 0 to 1.
    score: float
    answer: str | None = None
    #: The final that was judged, as an index into `run.events`.
    final: int | None = None
    claims: tuple[Claim, ...] = ()
    #: Those on the answer come first, the gravest at the head.
    findings: tuple[Finding, ...] = ()
    diagnosis: Diagnosis = field(default_factory=Diagnosis, repr=False)
    #: How many alerts were folded into this one.
    repeats: int = 0
    #: The address of the trace in Jaeger.
    link: str | None = None
    #: The reason given by the mute that silences this verdict, which then raises no alert.
    muted: str | None = None
    #: What came of asking the judge, if it was asked.
    judge: Review | None = None

    @property
    def run_id(self) -> str:
        return self.run.run_id

    @property
    def trace_id(self) -> str | None:
        return self.run.trace_id

    @property
    def span_id(self) -> str | None:
        """The span that the verdict span hangs from: the answer's, or the run's if there is none."""
        answer_span = None if self.final is None else self.run.events[self.final].span_id
        return answer_span or self.run.span_id

    @property
    def service(self) -> str | None:
        return self.run.service

    @property
    def agent(self) -> str | None:
        return self.run.agent

    @property
    def release(self) -> str | None:
        return self.run.release

    @property
    def model(self) -> str | None:
        return self.run.model

    @property
    def session(self) -> str | None:
        return self.run.session

    @property
    def time(self) -> datetime | None:
        """When the run ended."""
        end_ns = self.run.end_ns
        try:
            return None if end_ns is None else _EPOCH + timedelta(microseconds=end_ns // 1000)
        except OverflowError:
            return None

    @property
    def actions(self) -> int:
        return self.run.actions

    @property
    def stop_reason(self) -> str | None:
        return self.run.stop_reason

    @property
    def explanation(self) -> str:
        """Why the run has this status, on one line."""
        reasons = [finding.message for finding in self.findings if finding.code.explains is self.status]
        if not reasons:
            return MEANINGS[self.status]
        return one_line(reasons[0]) + (f" (and {len(reasons) - 1} more)" if len(reasons) > 1 else "")

    @property
    def decided_by(self) -> str:
        """Who set the status: "judge" if it rests on an opinion, and otherwise "rules"."""
        is_changed = self.judge is not None and self.judge.rules_status != self.status
        is_confirmed = any(claim.decided_by == "judge" and claim.status is self.status for claim in self.claims)
        return "judge" if is_changed or is_confirmed else "rules"

    def cited(self) -> str:
        """The redacted answer as Markdown, with a number after each supported claim and the quotes listed below."""
        return cited(self.answer or "", [claim for claim in self.claims if claim.status is Status.SUPPORTED])

    def feedback(self) -> str:
        """A message for the model that names each unsupported claim and its nearest quote. Empty if there is none."""
        faults = [finding for finding in self.findings if finding.code.is_fault]
        return feedback(faults, self.claims) if faults else ""

    def to_dict(self) -> dict[str, Any]:
        """The verdict as JSON values, as `otel-evidence check --json` prints it."""
        return {
            "format": 1,
            **as_json(self, "run_id trace_id span_id service agent release model session"),
            "time": self.time and self.time.isoformat(),
            **as_json(self, "status score answer actions stop_reason claims findings"),
            "calls": [as_json(call, "source call_id duration_ms") for call in self.run.calls],
            "diagnosis": self.diagnosis.to_dict(self.run),
            **as_json(self, "repeats link muted decided_by judge"),
        }

    def __str__(self) -> str:
        repeats = f" [{self.repeats} more like it]" if self.repeats else ""
        return f"{self.status}: {self.explanation}{repeats}" + (f" {self.link}" if self.link else "")


MEANINGS = {
    Status.UNSUPPORTED: "a claim is contradicted or has no evidence",
    Status.UNVERIFIABLE: "the answer or its evidence was hidden, cut or lost",
    Status.UNCERTAIN: "a claim could be neither confirmed nor refuted",
    Status.SUPPORTED: "every claim has a quote",
    Status.ABSTAINED: "the answer claims nothing",
    Status.NO_ANSWER: "the run ended without an answer",
}


def one_line(text: str) -> str:
    """Users' text made safe for a log or terminal: white space folded, control characters spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in " ".join(text.split()))
