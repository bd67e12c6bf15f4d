"""The only place that sets a status: from each statement's risk, and from what was lost on our side."""

from collections.abc import Sequence
from dataclasses import dataclass

from otel_evidence._checker.findings import finding_on, grounds_of, lead_of, quotes_of
from otel_evidence._checker.proposals import Detected, Proposal
from otel_evidence._checker.readings import NOTHING, Tokens
from otel_evidence._checker.scoring import Model, Risk, power_for, together
from otel_evidence._model import STATUS_ORDER, Claim, Code, Finding, Signal, Status
from otel_evidence._text.words import GENERAL

REDACTED = "a value was redacted, so it cannot be compared"
UNSEEN_TURN = "the answer repeats an earlier reply, whose tool results we did not see"
#: The score of what we could not check, and the most that it may keep.
UNKNOWN = 0.5
_CERTAIN = 0.9999
#: How sure the gate must be that a statement with no risk is a claim: one with a value that a result gives, one
#: with any quote, and one with none.
_WITH_VALUE, _WITH_QUOTE, _WITHOUT_QUOTE = 0.2, 0.5, 0.9
_EXACT = ("value.matched", "value.derived", "state.matched", "flag.matched", "action.done")
#: What reads as mere talk counts as a claim only if its risk comes this near to an alert.
_MARGIN = 0.05
#: With one of these a claim has no quote that says it, however small the risk.
_UNCONFIRMED = frozenset([
    "action.failed", "action.no_call_in_passive", "action.other_call_in_passive", "flag.conflict", "name.abbreviated",
    "name.unexplained", "outcome.failed", "state.conflict", "state.unexplained", "time.replaced",
    "value.not_derived", "value.unexplained",
])  # fmt: skip
#: The same holds of a value in whose place another was expected as surely as this.
_SWAPS, _SURELY_SWAPPED = ("swap.exchanged", "swap.other_field", "swap.other_subject"), 0.6
_MAX_SIGNALS = 8


@dataclass(frozen=True, slots=True)
class Losses:
    """What we did not see."""

    gaps: Sequence[str] = ()
    #: The sources of which something was hidden or cut. With None among them, it may have been any.
    sources: frozenset[str | None] = frozenset()
    #: What the assistant said in turns whose results we lack.
    unseen: Tokens = NOTHING
    #: Why a part of the answer itself was left unread.
    unread: str | None = None


@dataclass(frozen=True, slots=True)
class Decision:
    status: Status
    score: float
    claims: tuple[Claim, ...]
    findings: tuple[Finding, ...]


def decide(
    answer: str, scored: Sequence[tuple[Detected, Risk]], losses: Losses, model: Model, threshold: float
) -> Decision:
    weighed = [(one, risk, _risk(one, risk)) for one, risk in scored if _is_claim(one, risk, model)]
    leads = [lead_of(one, risk) for one, risk, _ in weighed]
    excuses = [_excuse(one, lead, losses) for (one, _, _), lead in zip(weighed, leads, strict=True)]
    open_risks = [risk for (_, _, risk), excuse in zip(weighed, excuses, strict=True) if not excuse]
    power = power_for([one for one, _ in scored], model)
    score, doubted = round(together(open_risks, power), 4), together([risk for _, _, risk in weighed], power)
    worst, most_doubted = max(open_risks, default=0.0), max((risk for _, _, risk in weighed), default=0.0)

    claims: list[Claim] = []
    found: list[tuple[float, Finding]] = []
    notes = list(losses.gaps)
    for (one, weights, risk), lead, excuse in zip(weighed, leads, excuses, strict=True):
        is_doubted = (
            risk >= model.doubt
            or (risk == most_doubted and doubted >= model.doubt)
            or not grounds_of(one)
            or _is_unconfirmed(one)
        )
        if not excuse and (risk >= threshold or (risk == worst and score >= threshold)):
            status = Status.UNSUPPORTED
        elif one.strength("value.redacted") or (is_doubted and (excuse or losses.gaps)):
            status = Status.UNVERIFIABLE
            notes.append(REDACTED if one.strength("value.redacted") else excuse or losses.gaps[0])
        else:
            status = Status.UNCERTAIN if is_doubted else Status.SUPPORTED
        if status in (Status.UNSUPPORTED, Status.UNCERTAIN):
            found.append((risk, finding_on(one, lead, answer, len(claims), is_sure=status is Status.UNSUPPORTED)))
        start, end = one.statement.start, one.statement.end
        quotes = quotes_of(one, None if status is Status.SUPPORTED else lead)
        claims.append(Claim(answer[start:end], start, end, status, quotes, round(risk, 4), _signals(weights, model)))

    status = min((claim.status for claim in claims), key=STATUS_ORDER.__getitem__, default=Status.ABSTAINED)
    if losses.unread:
        status = min(status, Status.UNVERIFIABLE, key=STATUS_ORDER.__getitem__)
        notes.append(losses.unread)
    if status is Status.UNVERIFIABLE:
        score = max(score, round(min(doubted, UNKNOWN, 0.99 * threshold), 4))
    elif status is not Status.UNSUPPORTED:  # what we took for talk may be a claim all the same
        talk = together((risk.unsupported for _, risk in scored), power) if not any(excuses) else 0.0
        score = max(score, round(min(talk, 0.99 * threshold), 4))
    findings = [finding for _, finding in sorted(found, key=lambda pair: -pair[0])]
    findings += (Finding(Code.EVIDENCE_GAP, note, rule="evidence.gap") for note in dict.fromkeys(notes))
    return Decision(status, score, tuple(claims), tuple(findings))


def _risk(detected: Detected, risk: Risk) -> float:
    """A mark that points at no passage is wrong whatever the sentence says."""
    return _CERTAIN if detected.strength("citation.unknown") else min(risk.unsupported, _CERTAIN)


def _is_claim(detected: Detected, risk: Risk, model: Model) -> bool:
    if detected.strength("citation.unknown") or detected.strength("value.redacted"):
        return True
    reported = detected.strength("answer.reports_failure")
    is_loose = all(proposal.rule.startswith(("phrasing.", "words.", "value.derived")) for proposal in risk.leads)
    if any(proposal.traits.get("after_all") for proposal in risk.leads) and risk.unsupported >= model.doubt:
        return True
    is_talk = (reported > 0.3 and is_loose) or risk.is_claim < (_WITH_QUOTE if is_loose else _WITH_VALUE)
    if risk.unsupported >= (model.threshold - _MARGIN if is_talk else model.doubt):
        return True
    is_exact = any(map(detected.strength, _EXACT))
    if (reported == 1 and not is_exact) or (reported > 0.3 and detected.strength("evidence.none")):
        return False
    if grounds_of(detected):
        return risk.is_claim >= (_WITH_VALUE if is_exact else _WITH_QUOTE)
    return risk.is_claim >= _WITHOUT_QUOTE and not detected.strength("evidence.none")


def _is_unconfirmed(detected: Detected) -> bool:
    is_new = detected.strength("words.unexplained") > 0.35 and detected.strength("answer.words_found") <= 0.5
    is_doubted = any(proposal.strength and proposal.rule in _UNCONFIRMED for proposal in detected.proposals)
    is_doubted |= max(map(detected.strength, _SWAPS)) > _SURELY_SWAPPED
    return is_doubted or (is_new and not any(map(detected.strength, _EXACT)))


def _excuse(detected: Detected, lead: Proposal, losses: Losses) -> str | None:
    """Why we cannot blame the statement. Only a direct conflict, with a source that we saw whole, has no excuse."""
    if lead.is_direct and lead.facts and not losses.sources & {lead.facts[0].source.event.source, None}:
        return None
    if losses.gaps:
        return losses.gaps[0]
    is_hidden = detected.strength("name.redacted") or detected.strength("value.redacted")
    if is_hidden and lead.rule.startswith(("name.", "address.", "words.")):
        return REDACTED
    said = set(detected.statement.tokens) - GENERAL
    values = {token for token in said if token[0] in "#=@"}
    is_repeat = (
        bool(losses.unseen) and values <= losses.unseen and (values or 2 * len(said & losses.unseen) > len(said))
    )
    return UNSEEN_TURN if is_repeat else None


def _signals(risk: Risk, model: Model) -> tuple[Signal, ...]:
    strongest = sorted(risk.weights.items(), key=lambda pair: -abs(pair[1]))[:_MAX_SIGNALS]
    return tuple(Signal(rule, round(model.slope * weight, 2)) for rule, weight in strongest if abs(weight) >= 0.1)
