"""Says in a sentence what is wrong with a claim, and picks its quotes."""

from otel_evidence._checker.facts import Fact
from otel_evidence._checker.proposals import Detected, Proposal
from otel_evidence._checker.scoring import Risk
from otel_evidence._checker.sources import Origin
from otel_evidence._model import Code, Finding, Quote

_MAX_QUOTES = 8
_MAX_SHOWN_CHARS = 160
_NO_LEAD = Proposal("words.unexplained", 0.0, Code.UNSUPPORTED_CLAIM)


def lead_of(detected: Detected, risk: Risk) -> Proposal:
    """Of the signals of the likeliest fault, that which names what the evidence has instead."""
    plain = [proposal for proposal in detected.proposals if proposal.rule in ("citation.unknown", "action.other_code")]
    # Where a value is at fault its words are new too, and the value says more.
    direct = [proposal for proposal in detected.proposals if proposal.is_direct]
    leads = (
        plain or (direct if any(p.rule.startswith(("words.", "phrasing.")) for p in risk.leads) else ()) or risk.leads
    )
    return max(leads, key=_how_telling, default=_NO_LEAD)


def _how_telling(proposal: Proposal) -> tuple[bool, ...]:
    """The result that was expected says more than any one of the fields that went into it."""
    is_named = proposal.seen is not None
    return is_named and proposal.rule == "value.other_result", proposal.is_direct, is_named


def grounds_of(detected: Detected) -> list[Fact]:
    """The facts that bear the statement out: those of its values and deeds, then those that have its words."""
    backing = [proposal for proposal in detected.proposals if proposal.facts and not proposal.code]
    exact = [fact for proposal in backing if proposal.rule != "answer.words_found" for fact in proposal.facts]
    holders = {fact.holder for fact in exact if not fact.is_prose}
    loose = [fact for proposal in backing for fact in proposal.facts if fact.holder not in holders]
    return [fact for fact in dict.fromkeys((*exact, *loose)) if fact.source.origin is not Origin.USER]


def quotes_of(detected: Detected, lead: Proposal | None) -> tuple[Quote, ...]:
    """Given the signal against the statement, what the evidence has instead comes first."""
    facts = [*(lead.facts if lead else ()), *grounds_of(detected)]
    return tuple(dict.fromkeys(fact.quote() for fact in facts[: 2 * _MAX_QUOTES]))[:_MAX_QUOTES]


def finding_on(detected: Detected, lead: Proposal, answer: str, claim: int, *, is_sure: bool) -> Finding:
    statement = detected.statement
    is_whole = not lead.end or lead.rule.startswith(("words.", "phrasing.")) or lead.code is Code.CONTRADICTION
    start, end = (0, len(statement.text)) if is_whole else (lead.start, lead.end)
    written = answer[statement.in_answer(start, end)]
    if lead.code in (Code.UNKNOWN_SOURCE, Code.WRONG_SOURCE):
        written = answer[statement.start + lead.start : statement.start + lead.end]
    said = f"the answer says {_shorten(written.replace('**', ''))}"
    event = lead.facts[0].source.event if lead.facts else None
    source, call_id = (event.source, event.call_id) if event else (None, None)
    speaker = (source or "a tool") + (f" ({call_id})" if call_id else "")
    code = lead.code or Code.UNSUPPORTED_CLAIM

    if not is_sure:
        code, reason = Code.UNCERTAIN_CLAIM, f"{said}; we could neither confirm nor refute that"
    elif code is Code.UNKNOWN_SOURCE:
        reason = f"{said.replace('says', 'cites', 1)}, which is no passage or document in the evidence"
    elif code is Code.WRONG_SOURCE:
        reason = f"{said.replace('says', 'cites', 1)}; it is another passage of {speaker} that says so"
    elif code is Code.UNPERFORMED_ACTION:
        reason = f"{said}; no successful call did that"
    elif lead.seen:
        reason = f"{said}; {speaker} says {_shorten(lead.seen)}" if event else f"{said}; {lead.seen}"
    elif detected.strength("evidence.none"):
        code, reason = Code.NO_OBSERVATION, f"{said}; there is no evidence, since no call before it returned any"
    elif code is Code.CONTRADICTION:
        reason = f"{said}; the results or its own figures say otherwise"
    else:
        code, reason = Code.UNSUPPORTED_CLAIM, f"{said}; no evidence says so"
    return Finding(code, reason, source, call_id, claim, lead.rule, lead.is_direct and is_sure)


def _shorten(text: str) -> str:
    """Cuts only between words, so that no part of a secret is left in a form that redaction would miss."""
    text = " ".join(text.split()).rstrip(".。!")
    if len(text) <= _MAX_SHOWN_CHARS:
        return text
    cut = max(text.rfind(mark, 0, _MAX_SHOWN_CHARS) for mark in " ，、")
    return text[:cut].rstrip("0123456789 -") + "…" if cut > 0 else text
