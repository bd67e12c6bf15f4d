"""Judges one answer: cuts it into claims, rules on each, and weighs what the rules leave open."""

import math
from collections.abc import Sequence
from contextlib import suppress

from otel_evidence._checker.budget import Budget, OutOfWork
from otel_evidence._checker.claims import Clause, cut_answer
from otel_evidence._checker.evidence import TOO_LONG, Evidence
from otel_evidence._checker.faults import Fault
from otel_evidence._checker.risk import INVENTED, REFUTED, Features, bounded, describe, is_invented, risk
from otel_evidence._checker.rulings import Ruling, needs_evidence, rule_on
from otel_evidence._model import STATUS_ORDER, Claim, Code, Finding, Run, Status, Verdict
from otel_evidence._model.names import PLACEHOLDER
from otel_evidence._text.values import Sort

ANSWER_TOO_LONG = "the answer is too long to check in full"
REDACTED = "a value was redacted, so it cannot be compared"
_MAX_ANSWER_CHARS = 12_000
_MAX_QUOTES = 8
_GRAVITY = [
    Code.CONTRADICTION,
    Code.VALUE_MISMATCH,
    Code.UNPERFORMED_ACTION,
    Code.NO_OBSERVATION,
    Code.UNSUPPORTED_CLAIM,
]


class Judgement:
    """The rulings on one final against some of the observations before it."""

    def __init__(self, run: Run, final: int, observations: Sequence[int], reading: Budget, judging: Budget) -> None:
        self.run, self.final = run, final
        self.answer = run.events[final].text or ""
        self.rulings: list[Ruling] = []
        self.features: list[Features] = []
        self.evidence: Evidence | None = None
        self.is_whole = False

        clauses: list[Clause] = []
        cutting = Budget(judging.left / 2, judging.pace)
        with suppress(OutOfWork):
            for clause in cut_answer(self.answer[:_MAX_ANSWER_CHARS], cutting):
                clauses.append(clause)  # one by one, to keep those from before the budget ends
            self.is_whole = len(self.answer) <= _MAX_ANSWER_CHARS
        judging.left = judging.left / 2 + cutting.left
        if len(self.answer) > _MAX_ANSWER_CHARS:
            del clauses[-1:]  # it may end in half a number
        if any(map(needs_evidence, clauses)):
            self.evidence = Evidence(run, final, observations, reading)
            spare = max(0, reading.left)  # what reading did not need
            judging.left += spare
            try:
                for ruling in rule_on(clauses, self.evidence, judging):
                    self.rulings.append(ruling)
            except OutOfWork:
                self.is_whole = False
            judging.left -= spare
            self.features = describe(self.rulings, self.evidence)

    def verdict(self, gaps: Sequence[str], threshold: float) -> Verdict:
        """`gaps` say what the run lost before this answer."""
        gaps = [*gaps, *([TOO_LONG] if self.evidence and self.evidence.is_cut else [])]
        score = self._weigh(threshold)
        claims, findings = [], []
        notes = [] if self.is_whole else [ANSWER_TOO_LONG]
        # With nothing for it and nothing against it, a clause is a remark and no claim.
        self.rulings = [ruling for ruling in self.rulings if ruling.facts or ruling.faults]
        for at, ruling in enumerate(self.rulings):
            faults = [fault for fault in ruling.faults if not gaps or self._stands_despite_gaps(fault)]
            if self._turns_on_secret(ruling):
                faults, status = [], Status.UNVERIFIABLE
                notes.append(REDACTED)
            else:
                status = Status.UNSUPPORTED if faults else Status.UNVERIFIABLE if ruling.faults else Status.SUPPORTED
            claims.append(self._claim(ruling, status))
            findings += [self._finding(fault, at) for fault in faults]

        statuses = [claim.status for claim in claims] + ([] if self.is_whole else [Status.UNVERIFIABLE])
        status = min(statuses, key=STATUS_ORDER.__getitem__, default=Status.ABSTAINED)
        findings.sort(key=lambda finding: _GRAVITY.index(finding.code))
        findings += [Finding(Code.EVIDENCE_GAP, gap) for gap in (*gaps, *notes)]
        if status is Status.UNVERIFIABLE and (gaps or REDACTED in notes):
            score = round(score * 0.6, 4)  # what we lost may well have supported it
        return Verdict(self.run, status, score, self.answer, self.final, tuple(claims), tuple(dict.fromkeys(findings)))

    @property
    def floor(self) -> float:
        """The least score that the rules give the answer."""
        if any(ruling.faults for ruling in self.rulings):
            return REFUTED
        return INVENTED if any(map(is_invented, self.rulings)) else 0.0

    @property
    def is_conversation(self) -> bool:
        return any(ruling.is_conversation for ruling in self.rulings)

    def _weigh(self, threshold: float) -> float:
        """The answer's score. Where that reaches the threshold, the claims most to blame get a fault."""
        risks = [risk(features) for features in self.features]
        floor = self.floor
        score = round(bounded(1 - math.prod(1 - one for one in risks), floor, self.is_conversation), 4)
        if score >= threshold and self.rulings:
            blamed = [
                r
                for r, one in zip(self.rulings, risks, strict=True)
                if is_invented(r) or bounded(one, 0, r.is_conversation) >= threshold
            ]
            if not blamed and floor < REFUTED:
                blamed = [self.rulings[risks.index(max(risks))]]
            for ruling in blamed:
                ruling.faults = ruling.faults or [Fault(Code.UNSUPPORTED_CLAIM, ruling.clause.shown)]
        return score

    def _stands_despite_gaps(self, fault: Fault) -> bool:
        """Only a direct conflict does, and only with a source that we saw whole."""
        if not fault.is_direct or fault.fact is None or self.evidence is None or self.run.gaps:
            return False
        return not self.evidence.incomplete & {fault.fact.source.name, None}

    def _turns_on_secret(self, ruling: Ruling) -> bool:
        """Whether a placeholder stands where the value that would settle the claim should be."""
        clause = ruling.clause
        if any(PLACEHOLDER.fullmatch(fault.said) for fault in ruling.faults):
            return all(fault.code is not Code.CONTRADICTION for fault in ruling.faults)
        if any(value.unit == "secret" and not value.name for value in clause.values):
            return True
        if not ruling.faults or self.evidence is None or any(fault.is_direct for fault in ruling.faults):
            return False
        hidden = [m.fact for m in self.evidence.mentions[Sort.CODE] if m.value.unit == "secret"]
        names_code = any(value.unit in ("mail", "phone") for value in clause.values)
        return any(names_code or fact.terms & clause.terms for fact in hidden) and bool(clause.values)

    def _claim(self, ruling: Ruling, status: Status) -> Claim:
        assert self.evidence is not None  # there are no rulings without it
        facts = [fault.fact for fault in ruling.faults if fault.fact] + ruling.facts
        quotes = tuple(dict.fromkeys(self.evidence.quote(fact) for fact in facts[: 2 * _MAX_QUOTES]))[:_MAX_QUOTES]
        clause = ruling.clause
        return Claim(self.answer[clause.start : clause.end], clause.start, clause.end, status, quotes)

    def _finding(self, fault: Fault, claim: int) -> Finding:
        is_lack = fault.code in (Code.UNSUPPORTED_CLAIM, Code.VALUE_MISMATCH) and not fault.is_direct
        if is_lack and self.evidence and not self.evidence.has_results:
            fault = Fault(Code.NO_OBSERVATION, self.rulings[claim].clause.shown)
        event = self.run.events[fault.fact.source.event] if fault.fact else None
        source, call_id = (event.source, event.call_id) if event else (None, None)
        return Finding(fault.code, fault.message(self.run), source, call_id, claim)
