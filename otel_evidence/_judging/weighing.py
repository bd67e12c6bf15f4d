"""Which of a judge's opinions count, and the verdict that follows from them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from otel_evidence._diagnosis import diagnose, is_failure
from otel_evidence._health.wording import short_line
from otel_evidence._judging.locating import Searchable
from otel_evidence._model import STATUS_ORDER, Claim, Code, Finding, Kind, Opinion, Quote, Status, Verdict
from otel_evidence.judges._evidence import Entry, entries

RULE = "judge.unsupported"
#: A judge gives no probability, so these stand for its yes and its no.
_FAULTED_SCORE, _CLEARED_SCORE = 0.95, 0.02
_MAX_OPINIONS = 500
_MAX_PLACES = 200
_MAX_REASON_CHARS = 300
_MAX_QUOTE_CHARS = 200
# How a model shortens a quote: "a ... b", "a […] b".
_ELLIPSIS = re.compile(r"\[?(?:…|\.{3})\]?")
# What a finding blames, as in "the answer says 14 days; policy says 7 days".
_BLAMED = re.compile(r"the answer says (.{1,400}?); ")


class _Placed(NamedTuple):
    """An opinion at one place in the answer."""

    opinion: Opinion
    start: int
    end: int
    quotes: tuple[Quote, ...]

    @property
    def is_fault(self) -> bool:
        return self.opinion.status == "unsupported"

    def touches(self, claim: Claim) -> bool:
        return bool(claim.text[max(0, self.start - claim.start) : max(0, self.end - claim.start)].strip())


def weigh(verdict: Verdict, opinions: Sequence[Opinion]) -> tuple[Verdict, int]:
    """The redacted verdict under these opinions, and how many of them did not count."""
    answer = Searchable(verdict.answer or "")
    evidence = [(entry, Searchable(entry.text), Searchable(entry.arguments)) for entry in entries(verdict)]
    conflicts = [verdict.claims[f.claim] for f in verdict.findings if f.is_direct and f.claim is not None]
    placed: list[_Placed] = []
    counted = 0
    for opinion in opinions[:_MAX_OPINIONS]:
        quotes = _quotes(opinion.quote or "", evidence)
        places = [_Placed(opinion, *span, quotes) for span in _places(opinion, answer, verdict.claims)]
        if places and (quotes or opinion.status != "supported"):
            placed += places
            counted += places[0].is_fault or not any(place.touches(claim) for place in places for claim in conflicts)

    weighed = []
    for index, claim in enumerate([*verdict.claims, *_new_claims(answer.text, verdict.claims, placed)]):
        findings = [finding for finding in verdict.findings if finding.claim == index]
        on_claim = [place for place in placed if place.touches(claim)]
        weighed.append(_weigh_claim(claim, findings, on_claim, can_blame=_saw_all(verdict)))
    is_changed = any(claim.decided_by == "judge" for claim, _ in weighed)
    return _conclude(verdict, weighed) if is_changed else verdict, len(opinions) - counted


def _places(opinion: Opinion, answer: Searchable, claims: Sequence[Claim]) -> list[tuple[int, int]]:
    """Text that occurs several times is cleared wherever it stands, and blamed where the rules doubt it most."""
    spans = list(islice(answer.find(opinion.text), _MAX_PLACES))
    if opinion.status != "unsupported":
        return spans
    if not spans and (text := opinion.text.strip()) and (at := answer.text.find(text)) >= 0:
        return [(at, at + len(text))]

    def risk(span: tuple[int, int]) -> float:
        return max((claim.score for claim in claims if claim.start < span[1] and span[0] < claim.end), default=0.0)

    return [max(spans, key=risk)] if spans else []


def _quotes(copy: str, evidence: Sequence[tuple[Entry, Searchable, Searchable]]) -> tuple[Quote, ...]:
    """Empty unless all of it is in the evidence."""
    if whole := _quote(copy, evidence):
        return (whole,)
    pieces = [_quote(piece, evidence) for piece in _ELLIPSIS.split(copy, 8) if piece.strip()]
    return tuple(filter(None, pieces)) if all(pieces) else ()


def _quote(copy: str, evidence: Sequence[tuple[Entry, Searchable, Searchable]]) -> Quote | None:
    """From the latest result that has it. The arguments of a call that succeeded stand for what it did."""
    says_something = sum(map(str.isalnum, copy)) > 1 or any(map(str.isdigit, copy))
    results = [each for each in reversed(evidence) if each[0].event.kind is Kind.OBSERVATION]
    for entry, text, _ in results:
        if (says_something or copy.strip() == text.text.strip()) and (span := text.find_one(copy)):
            return _slice(entry, *span)
    for entry, text, arguments in results if says_something else ():
        if not is_failure(entry.event) and arguments.find_one(copy):
            return _slice(entry, 0, min(len(text.text), _MAX_QUOTE_CHARS))
    return None


def _slice(entry: Entry, start: int, end: int) -> Quote:
    seen = entry.event
    place = (seen.source, seen.call_id, seen.document, seen.position, seen.version, seen.ref)
    return Quote(entry.at, start, end, entry.text[start:end], *place)


def _new_claims(answer: str, claims: Sequence[Claim], placed: Sequence[_Placed]) -> list[Claim]:
    """The stretches that the judge takes for claims, and the rules did not."""
    new: list[Claim] = []
    for place in sorted(placed, key=lambda place: not place.is_fault):
        if place.opinion.status != "no_claim" and not any(map(place.touches, [*claims, *new])):
            new.append(Claim(answer[place.start : place.end], place.start, place.end, Status.UNCERTAIN))
    return new


def _saw_all(verdict: Verdict) -> bool:
    """What we lost may have held the support, so a judge may blame no more than the rules do."""
    return not (verdict.run.gaps or any(event.gap for event in verdict.run.events[: verdict.final]))


def _weigh_claim(
    claim: Claim, findings: list[Finding], placed: list[_Placed], *, can_blame: bool
) -> tuple[Claim, list[Finding]]:
    if any(finding.is_direct for finding in findings):
        return claim, findings
    if fault := next((place for place in placed if place.is_fault), None):
        if claim.status is Status.UNSUPPORTED or (can_blame and claim.status is not Status.UNVERIFIABLE):
            return _faulted(claim, findings, fault)
        return replace(claim, status=Status.UNVERIFIABLE), []
    if claim.status is Status.SUPPORTED or not _covers(placed, claim, findings):
        return claim, findings
    backing = [place for place in placed if place.opinion.status == "supported"]
    quotes = tuple(dict.fromkeys(quote for place in backing for quote in place.quotes))
    decided = _decided(claim, Status.SUPPORTED if backing else Status.ABSTAINED, (backing or placed)[0].opinion)
    return replace(decided, quotes=quotes, score=min(claim.score, _CLEARED_SCORE)), []


def _covers(placed: Sequence[_Placed], claim: Claim, findings: Sequence[Finding]) -> bool:
    """Whether the opinions speak of what was in doubt: of all its digits, and of half its letters.

    Where a value was in doubt, and not a state or a deed, the digits are enough.
    """
    blamed = next((match[1] for finding in findings if (match := _BLAMED.match(finding.message))), claim.text)
    start, end = Searchable(claim.text).find_one(blamed) or (0, len(claim.text))
    marks = [
        (char, any(place.start <= at < place.end for place in placed))
        for at, char in enumerate(claim.text[start:end], claim.start + start)
        if char.isalnum()
    ]
    digits = [is_covered for char, is_covered in marks if char.isdigit()]
    is_value = digits and not any(f.code in (Code.CONTRADICTION, Code.UNPERFORMED_ACTION) for f in findings)
    return bool(placed and all(digits) and (is_value or 2 * sum(is_covered for _, is_covered in marks) >= len(marks)))


def _faulted(claim: Claim, findings: list[Finding], fault: _Placed) -> tuple[Claim, list[Finding]]:
    decided = _decided(claim, Status.UNSUPPORTED, fault.opinion)
    quotes = tuple(dict.fromkeys((*fault.quotes, *claim.quotes)))
    decided = replace(decided, quotes=quotes, score=max(claim.score, _FAULTED_SCORE))
    if claim.status is Status.UNSUPPORTED and findings:  # the rule's finding stays, since mutes may name it
        return decided, findings
    said = short_line(fault.opinion.text, _MAX_QUOTE_CHARS).rstrip(".。")
    message = f"the answer says {said}; the judge finds no support" + (f": {decided.reason}" if decided.reason else "")
    source, call_id = (quotes[0].source, quotes[0].call_id) if quotes else (None, None)
    return decided, [Finding(Code.UNSUPPORTED_CLAIM, message, source, call_id, rule=RULE)]


def _decided(claim: Claim, status: Status, opinion: Opinion) -> Claim:
    reason = short_line(opinion.reason, _MAX_REASON_CHARS) or None
    return replace(claim, status=status, decided_by="judge", reason=reason)


def _conclude(verdict: Verdict, weighed: list[tuple[Claim, list[Finding]]]) -> Verdict:
    weighed.sort(key=lambda pair: pair[0].start)
    claims = tuple(claim for claim, _ in weighed)
    on_claims = [replace(finding, claim=index) for index, (_, own) in enumerate(weighed) for finding in own]
    on_claims.sort(key=lambda f: (not f.code.is_fault, not f.is_direct, -claims[f.claim or 0].score))
    status = min((claim.status for claim in claims), key=STATUS_ORDER.__getitem__)
    if verdict.run.events[verdict.final or 0].gap and status is not Status.UNSUPPORTED:
        status = Status.UNVERIFIABLE  # the part that we did not see may claim anything

    # A judge quotes only what the answer cites, and so can show that source to be right. It cannot make one exist.
    rest = [finding for finding in verdict.findings if finding.claim is None]
    rest = [f for f in rest if not (f.code is Code.WRONG_SOURCE and status in (Status.SUPPORTED, Status.ABSTAINED))]
    vetoes = [finding for finding in rest if finding.code.is_fault]
    status = Status.UNSUPPORTED if vetoes else status
    scores = [claim.score for claim in claims] + [verdict.score] * (status is verdict.status is Status.UNSUPPORTED)
    findings = (*vetoes, *on_claims, *(finding for finding in rest if not finding.code.is_fault))
    verdict = replace(verdict, status=status, score=max(scores), claims=claims, findings=findings)
    return replace(verdict, diagnosis=diagnose(verdict).diagnosis)
