"""Redacts a verdict and its run as a whole, so that a secret named in one place vanishes from all."""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from hashlib import blake2b
from operator import attrgetter
from typing import Any, TypeVar

from otel_evidence._model import Claim, Code, Event, Finding, Kind, Quote, Run, Verdict
from otel_evidence._redaction.edits import Redacted
from otel_evidence._redaction.known import Secrets
from otel_evidence._redaction.messages import redact_message
from otel_evidence._redaction.policy import Privacy
from otel_evidence._redaction.search import search
from otel_evidence._redaction.texts import apply

CUT_GAP = "the end of this text was left out: it could not be searched for secrets"

_Record = TypeVar("_Record", bound=Any)
_CONTENT = ("text", "arguments", "error")
_LABELS = ("source", "document", "position", "version", "ref", "reason")
_READ_TEXTS = attrgetter(*_CONTENT, *_LABELS)
_DIGESTED_CHARS = 4096
#: Messages with these codes name sources, and cite no text.
_CITATION_CODES = (Code.UNKNOWN_SOURCE, Code.WRONG_SOURCE)


def redact_verdict(verdict: Verdict, privacy: Privacy) -> Verdict:
    """The verdict with placeholders for secrets, its offsets moved to match, and a ref on every observation."""
    texts = _Texts(verdict, privacy)
    events = _with_refs(verdict.run, [_event(event, texts) for event in verdict.run.events])
    claims = tuple(_claim(claim, verdict, events, texts) for claim in verdict.claims)
    verdict_changes: dict[str, Any] = {"claims": claims}
    run_changes: dict[str, Any] = {"events": events, "session": texts.get(verdict.run.session), "unseen_replies": ()}
    if texts.redacted:
        run_changes["calls"] = tuple(texts.change(call, "source") for call in verdict.run.calls)
        waits = tuple(texts.change(wait, "source") for wait in verdict.diagnosis.waits)
        verdict_changes |= {
            "answer": texts.get(verdict.answer),
            "findings": tuple(_finding(finding, claims, texts) for finding in verdict.findings),
            "diagnosis": replace(verdict.diagnosis, waits=waits),
        }
    return replace(verdict, run=replace(verdict.run, **run_changes), **verdict_changes)


class _Texts:
    """Each distinct text of a verdict. `redacted` holds those that changed."""

    def __init__(self, verdict: Verdict, privacy: Privacy) -> None:
        self.privacy = privacy
        self.redacted: dict[str, Redacted] = {}
        searches = [search(text, privacy) for text in dict.fromkeys(_all_texts(verdict)) if privacy.redacts]
        if all(found.is_clean for found in searches):
            return
        known = Secrets(sys.maxsize)
        for found in searches:
            known.learn(found)
        for found in searches:
            if redacted := apply(found, privacy, known):
                self.redacted[found.text] = redacted

    def get(self, text: Any) -> Any:
        return self.redacted[text].text if text in self.redacted else text

    def change(self, record: _Record, *fields: str) -> _Record:
        changes = {name: self.get(value) for name in fields if (value := getattr(record, name)) in self.redacted}
        return replace(record, **changes) if changes else record


def _all_texts(verdict: Verdict) -> Iterator[str]:
    for event in verdict.run.events:
        for value in filter(None, _READ_TEXTS(event)):
            if isinstance(value, str):
                yield value
        yield from event.cited_sources
    yield from filter(None, (verdict.answer, verdict.run.session))
    yield from (claim.reason for claim in verdict.claims if claim.reason)
    yield from (finding.message for finding in verdict.findings if not _cites_text(finding))


def _event(event: Event, texts: _Texts) -> Event:
    if not texts.redacted:
        return event
    redacted = texts.change(event, *_CONTENT, *_LABELS)
    if event.cited_sources:
        redacted = replace(redacted, cited_sources=tuple(map(texts.get, event.cited_sources)))
    if redacted is not event and not event.gap:
        contents = (texts.redacted.get(getattr(event, name)) for name in _CONTENT)
        if any(content and content.cut_chars for content in contents):
            return replace(redacted, gap=CUT_GAP)
    return redacted


def _with_refs(run: Run, events: list[Event]) -> tuple[Event, ...]:
    """The ref is the span's id where that is enough, since every back end shows it."""
    spans = Counter(event.span_id for event in events if event.kind is Kind.OBSERVATION)
    for index, event in enumerate(events):
        if event.kind is Kind.OBSERVATION and event.ref is None:
            if event.span_id and spans[event.span_id] == 1:
                ref = event.span_id
            else:
                ref = _digest(*_identity(run), index, event.source, (event.text or event.error or "")[:_DIGESTED_CHARS])
            events[index] = replace(event, ref=ref)
    return tuple(events)


def _claim(claim: Claim, verdict: Verdict, events: tuple[Event, ...], texts: _Texts) -> Claim:
    quotes = []
    for quote in claim.quotes:
        if texts.redacted:
            moved = _moved(quote, _quoted(verdict.run, quote), texts)
            quote = replace(texts.change(quote, "source", "document", "position", "version"), **moved)
        ref = events[quote.event].ref
        quotes.append(quote if quote.ref == ref else replace(quote, ref=ref))
    return replace(
        claim, quotes=tuple(quotes), reason=texts.get(claim.reason), **_moved(claim, verdict.answer or "", texts)
    )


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


def _identity(run: Run) -> tuple[object, ...]:
    return run.trace_id, run.run_id, run.span_id, run.start_ns


def _digest(*parts: object) -> str:
    return blake2b("\0".join(map(str, parts)).encode("utf-8", "replace"), digest_size=8).hexdigest()
