"""Redacts a verdict and its run as a whole, so that a secret named in one place vanishes from all."""

import sys
from collections import Counter
from dataclasses import fields, is_dataclass, replace
from hashlib import blake2b
from operator import attrgetter
from typing import Any, TypeVar

from otel_evidence._model import Claim, Code, Event, Finding, Kind, Quote, Run, Verdict
from otel_evidence._redaction.ids import redact_id
from otel_evidence._redaction.known import Secrets
from otel_evidence._redaction.messages import redact_message
from otel_evidence._redaction.policy import Privacy
from otel_evidence._redaction.search import Search, searches
from otel_evidence._redaction.texts import apply

CUT_GAP = "the end of this text was left out: it could not be searched for secrets"

_Record = TypeVar("_Record", bound=Any)
_CONTENT = ("text", "arguments", "error")
_QUOTE_LABELS = ("source", "document", "position", "version", "ref")
_LABELS = (*_QUOTE_LABELS, "reason")
_READ_TEXTS, _REF, _SPAN_ID = attrgetter(*_CONTENT, *_LABELS), attrgetter("ref"), attrgetter("span_id")
_IDS = ("run_id", "sub_runs", "agent", "session", "call_id", "cited_calls", "source", "cited_sources", "ref")
_MENTIONS = ("message", "gap", "gaps")
_DIGESTED_CHARS = 4096
#: Messages with these codes name sources, and cite no text.
_CITATION_CODES = (Code.UNKNOWN_SOURCE, Code.WRONG_SOURCE)


def redact_verdict(verdict: Verdict, privacy: Privacy) -> Verdict:
    """The verdict with placeholders for secrets, its offsets moved to match, and a ref on every observation."""
    found_in = searches(privacy)
    if ids := {name: shown for name in _all_ids(verdict.run) if name and (shown := redact_id(name, privacy)) != name}:
        verdict = _with_ids(verdict, ids)
    texts = _all_texts(verdict)
    if any(map(found_in.__getitem__, texts)):
        results = {event.text for event in verdict.run.events if event.kind is Kind.OBSERVATION}
        searched = [found_in[text] or Search(text) for text in texts]
        verdict = _without_secrets(verdict, _Texts(searched, results, privacy))
    run, events = verdict.run, _with_refs(verdict.run)
    if events is run.events and not run.unseen_replies:
        return verdict
    claims = tuple(_with_refs_in_quotes(claim, events) for claim in verdict.claims)
    return replace(verdict, run=replace(run, events=events, unseen_replies=()), claims=claims)


def _all_ids(run: Run) -> set[str | None]:
    ids = {run.run_id, run.agent, run.session, *run.sub_runs}
    for event in run.events:
        ids.update((event.call_id, event.source, event.ref), event.cited_calls, event.cited_sources)
    return ids


def _with_ids(part: Any, ids: dict[str, str], field: str = "") -> Any:
    """A verdict or any part of it. Few have an id that must change, so this need not be quick."""
    if isinstance(part, tuple):
        return tuple(_with_ids(item, ids, field) for item in part)
    if is_dataclass(part) and not isinstance(part, type):
        return replace(part, **{one.name: _with_ids(getattr(part, one.name), ids, one.name) for one in fields(part)})
    for name in sorted(ids, key=len, reverse=True) if part and field in _MENTIONS else ():
        part = part.replace(name, ids[name])
    return ids.get(part, part) if field in _IDS else part


class _Texts:
    """`redacted` holds those of a verdict's texts that changed."""

    def __init__(self, searches: list[Search], results: set[str | None], privacy: Privacy) -> None:
        known = Secrets(sys.maxsize)
        for found in searches:
            known.learn(found)
            if found.text in results:
                known.learn_result(found, privacy)
        self.privacy = privacy
        self.redacted = {found.text: redacted for found in searches if (redacted := apply(found, privacy, known))}

    def get(self, text: Any) -> Any:
        return self.redacted[text].text if text in self.redacted else text

    def change(self, record: _Record, *names: str) -> _Record:
        changes = {name: self.get(value) for name in names if (value := getattr(record, name)) in self.redacted}
        return replace(record, **changes) if changes else record


def _all_texts(verdict: Verdict) -> list[str]:
    texts = [verdict.run.session]
    for event in verdict.run.events:
        texts += _READ_TEXTS(event) + event.cited_sources
    texts += [verdict.answer, *(claim.reason for claim in verdict.claims)]
    texts += [finding.message for finding in verdict.findings if not _cites_text(finding)]
    return [text for text in dict.fromkeys(filter(None, texts)) if isinstance(text, str)]


def _without_secrets(verdict: Verdict, texts: _Texts) -> Verdict:
    run, diagnosis = verdict.run, verdict.diagnosis
    claims = tuple(_claim(claim, verdict, texts) for claim in verdict.claims)
    events = tuple(_event(event, texts) for event in run.events)
    calls = tuple(texts.change(call, "source") for call in run.calls)
    return replace(
        verdict,
        run=replace(run, events=events, calls=calls, session=texts.get(run.session)),
        answer=texts.get(verdict.answer),
        claims=claims,
        findings=tuple(_finding(finding, claims, texts) for finding in verdict.findings),
        diagnosis=replace(diagnosis, waits=tuple(texts.change(wait, "source") for wait in diagnosis.waits)),
    )


def _event(event: Event, texts: _Texts) -> Event:
    redacted = texts.change(event, *_CONTENT, *_LABELS)
    if event.cited_sources:
        redacted = replace(redacted, cited_sources=tuple(map(texts.get, event.cited_sources)))
    if redacted is not event and not event.gap:
        contents = (texts.redacted.get(getattr(event, name)) for name in _CONTENT)
        if any(content and content.cut_chars for content in contents):
            return replace(redacted, gap=CUT_GAP)
    return redacted


def _with_refs(run: Run) -> tuple[Event, ...]:
    """The ref is the span's id where that is enough, since every back end shows it."""
    observations = {at: event for at, event in enumerate(run.events) if event.kind is Kind.OBSERVATION}
    if all(map(_REF, observations.values())):
        return run.events
    events, spans = list(run.events), Counter(map(_SPAN_ID, observations.values()))
    for at, event in observations.items():
        if event.ref is None:
            ref = event.span_id if spans[event.span_id] == 1 else None
            events[at] = replace(event, ref=ref or _digest(run, at))
    return tuple(events)


def _with_refs_in_quotes(claim: Claim, events: tuple[Event, ...]) -> Claim:
    return replace(claim, quotes=tuple(replace(quote, ref=events[quote.event].ref) for quote in claim.quotes))


def _claim(claim: Claim, verdict: Verdict, texts: _Texts) -> Claim:
    quotes = tuple(
        replace(texts.change(quote, *_QUOTE_LABELS), **_moved(quote, _quoted(verdict.run, quote), texts))
        for quote in claim.quotes
    )
    return replace(claim, quotes=quotes, reason=texts.get(claim.reason), **_moved(claim, verdict.answer or "", texts))


def _quoted(run: Run, quote: Quote) -> str:
    """The text that a quote is a slice of."""
    event = run.events[quote.event]
    wholes = (event.text, event.error, event.arguments)
    return next((whole for whole in wholes if whole and whole.startswith(quote.text, quote.start)), quote.text)


def _moved(part: Claim | Quote, whole: str, texts: _Texts) -> dict[str, Any]:
    if whole not in texts.redacted:
        return {}
    redacted = texts.redacted[whole]
    start, end = redacted.slice(part.start, part.end)
    return {"start": start, "end": end, "text": redacted.text[start:end]}


def _finding(finding: Finding, claims: tuple[Claim, ...], texts: _Texts) -> Finding:
    if finding.claim is None or not _cites_text(finding):
        return texts.change(finding, "message", "source")
    message = redact_message(finding, claims[finding.claim], texts.redacted.values(), texts.privacy)
    return replace(texts.change(finding, "source"), message=message)


def _cites_text(finding: Finding) -> bool:
    return finding.claim is not None and finding.code.on_answer and finding.code not in _CITATION_CODES


def _digest(run: Run, at: int) -> str:
    event = run.events[at]
    text = (event.text or event.error or "")[:_DIGESTED_CHARS]
    parts = (run.trace_id, run.run_id, run.span_id, run.start_ns, at, event.source, text)
    return blake2b("\0".join(map(str, parts)).encode("utf-8", "replace"), digest_size=8).hexdigest()
