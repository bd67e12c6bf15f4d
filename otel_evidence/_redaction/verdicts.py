"""Redacts a verdict and its run as a whole, so that a secret named in one place vanishes from all."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from hashlib import blake2b
from itertools import islice
from operator import attrgetter
from typing import Any, TypeVar

from otel_evidence._model import Claim, Code, Event, Finding, Kind, Quote, Run, Verdict
from otel_evidence._redaction.edits import Redacted
from otel_evidence._redaction.hits import MAX_WORK, Work
from otel_evidence._redaction.known import Secrets
from otel_evidence._redaction.placeholders import placeholder
from otel_evidence._redaction.policy import Privacy
from otel_evidence._redaction.search import Search, is_plainly_clean

CUT_GAP = "the end of this text was left out: the run was too large to search for secrets in full"

_Record = TypeVar("_Record", bound=Any)
_CONTENT = ("text", "arguments", "error")
_LABELS = ("source", "document", "position", "version", "ref", "reason")
_READ_TEXTS = attrgetter(*_CONTENT, *_LABELS)
_SMALL_CHARS = 4096
_MAX_PLAIN_CHARS = 50_000
_MAX_CLEAN_TEXTS = 256
_MAX_SECRETS = 20_000
_EXCERPT_CHARS = 200
_PIECE = re.compile(r"[A-Za-z0-9]{3,}|[^\W\x00-\x7f]{2}")
#: Messages with these codes name sources, and cite no text.
_CITATION_CODES = (Code.UNKNOWN_SOURCE, Code.WRONG_SOURCE)


def redact_verdict(verdict: Verdict, privacy: Privacy) -> Verdict:
    """The verdict with placeholders for secrets, its offsets moved to match, and a ref on every observation."""
    texts = _Texts(verdict, privacy)
    events = _with_refs(verdict.run, [_event(event, texts) for event in verdict.run.events])
    claims = tuple(_claim(claim, verdict, events, texts) for claim in verdict.claims)
    verdict_changes: dict[str, Any] = {"claims": claims}
    run_changes: dict[str, Any] = {"events": events}
    if texts.redacted:
        run_changes["calls"] = tuple(texts.change(call, "source") for call in verdict.run.calls)
        waits = tuple(texts.change(wait, "source") for wait in verdict.diagnosis.waits)
        verdict_changes |= {
            "answer": texts.get(verdict.answer),
            "findings": tuple(_finding(finding, verdict, claims, texts) for finding in verdict.findings),
            "diagnosis": replace(verdict.diagnosis, waits=waits),
        }
    return replace(verdict, run=replace(verdict.run, **run_changes), **verdict_changes)


class _Texts:
    """Searches each distinct text of a verdict once. `redacted` holds those that changed."""

    def __init__(self, verdict: Verdict, privacy: Privacy) -> None:
        self.redacted: dict[str, Redacted] = {}
        messages = dict.fromkeys(finding.message for finding in verdict.findings)
        if not privacy.redacts or _are_plainly_clean({*_all_texts(verdict), *messages}, privacy):
            return
        self._run = verdict.run
        self._secrets = Secrets(_MAX_SECRETS)
        self._tags: dict[str, str] = {}
        self._key = privacy.redact_key
        work = Work()
        self._searches = [Search(text, privacy, self._secrets, work) for text in _by_importance(verdict)]
        # Messages have their own allowance, so that no run is too large to say what is wrong with it.
        own_work = Work(MAX_WORK / 10)
        self._searches[:0] = [Search(message, privacy, Secrets(), own_work) for message in messages]
        work = Work()
        for search in self._searches:
            search.add_repeats(self._secrets, work)
        # In a fixed order that owes nothing to the secrets' lengths, since tags are numbered.
        pending = {search.text: search for search in self._searches if not search.is_clean}
        for text in (*_all_texts(verdict), *messages) if pending else ():
            if text in pending:
                self.redacted[text] = Redacted(pending.pop(text), self._placeholder)

    def get(self, text: Any) -> Any:
        return self.redacted[text].text if text in self.redacted else text

    def change(self, record: _Record, *fields: str) -> _Record:
        changes = {name: self.get(value) for name in fields if (value := getattr(record, name)) in self.redacted}
        return replace(record, **changes) if changes else record

    def has_piece_of_secret(self, message: str, harmless: str) -> bool:
        """Errs towards yes, which costs only a plainer message."""
        secrets = " ".join(self._tags)
        if len(secrets) > _SMALL_CHARS:
            return True
        return any(piece in secrets and piece not in harmless for piece in _PIECE.findall(message))

    def _placeholder(self, secret: str) -> str:
        secret = self._secrets.identity(secret)
        if secret not in self._tags:
            self._tags[secret] = placeholder(secret, self._key)
        return self._tags[secret]


def _are_plainly_clean(texts: set[str], privacy: Privacy) -> bool:
    """The usual case. A prompt and earlier turns come again in run after run, so clean texts are remembered."""
    if sum(map(len, texts)) > _MAX_PLAIN_CHARS:
        return False
    known = _clean_texts(privacy)
    new = texts - known
    if not all(is_plainly_clean(text, privacy) for text in sorted(new, key=len)):
        return False
    if len(known) > _MAX_CLEAN_TEXTS:
        known.clear()
    known.update(islice(new, _MAX_CLEAN_TEXTS))
    return True


@lru_cache(maxsize=4)
def _clean_texts(privacy: Privacy) -> set[str]:
    return set()


def _all_texts(verdict: Verdict) -> Iterator[str]:
    for event in verdict.run.events:
        for value in filter(None, _READ_TEXTS(event)):
            if isinstance(value, str):
                yield value
        yield from event.cited_sources
    if verdict.answer:
        yield verdict.answer


def _by_importance(verdict: Verdict) -> list[str]:
    """If the work runs out, it is the longest of the observations that nothing quotes that lose their ends."""
    quoted = {_quoted(verdict.run, quote) for claim in verdict.claims for quote in claim.quotes}
    return sorted(
        dict.fromkeys(_all_texts(verdict)),
        key=lambda text: (text != verdict.answer, len(text) > _SMALL_CHARS, text not in quoted, len(text)),
    )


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
                ref = _digest(*_identity(run), index, event.source, (event.text or event.error or "")[:_SMALL_CHARS])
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
    return replace(claim, quotes=tuple(quotes), **_moved(claim, verdict.answer or "", texts))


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


def _finding(finding: Finding, verdict: Verdict, claims: tuple[Claim, ...], texts: _Texts) -> Finding:
    """A message may cite a mere piece of a secret, which no search would know, so it is then written anew."""
    redacted = texts.change(finding, "message", "source")
    if finding.claim is None or not finding.code.on_answer or finding.code in _CITATION_CODES:
        return redacted
    old, new = verdict.claims[finding.claim], claims[finding.claim]
    shown = [new.text, *(quote.text for quote in new.quotes)]
    is_untouched = shown == [old.text, *(quote.text for quote in old.quotes)]
    # It may also cite arguments, which are not among the quotes.
    if is_untouched and not texts.has_piece_of_secret(redacted.message, " ".join(shown)):
        return redacted
    message = f"{finding.code.replace('_', ' ')}: the answer says “{_excerpt(new.text)}”"
    for quote in new.quotes[:1]:
        call = f" ({quote.call_id})" if quote.call_id else ""
        message += f"; {quote.source or 'the evidence'}{call} says “{_excerpt(quote.text)}”"
    return replace(redacted, message=message)


def _excerpt(text: str) -> str:
    return text if len(text) <= _EXCERPT_CHARS else text[:_EXCERPT_CHARS] + "…"


def _identity(run: Run) -> tuple[object, ...]:
    return run.trace_id, run.run_id, run.span_id, run.start_ns


def _digest(*parts: object) -> str:
    return blake2b("\0".join(map(str, parts)).encode("utf-8", "replace"), digest_size=8).hexdigest()
