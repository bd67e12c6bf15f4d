"""Redacts a verdict and its run as a whole, so that a secret named in one place vanishes from all."""

import re
import sys
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import is_dataclass, replace
from hashlib import blake2b
from operator import attrgetter
from typing import Any, TypeVar

from otel_evidence._model import Claim, Code, Event, Finding, Kind, Quote, Run, Verdict
from otel_evidence._redaction.detectors import Secret, regex
from otel_evidence._redaction.edits import Redacted
from otel_evidence._redaction.known import Secrets
from otel_evidence._redaction.policy import Privacy
from otel_evidence._redaction.search import Search, readable
from otel_evidence._redaction.texts import apply, redact_id, searches

CUT_GAP = "the end of this text was left out: it could not be searched for secrets"

_Record = TypeVar("_Record", bound=Any)
_Slice = TypeVar("_Slice", Claim, Quote)
# The names of fields, in any record of a verdict.
_PARTS = {"run", "events", "calls", "claims", "quotes", "findings", "diagnosis", "waits"}
_IDS = _PARTS | {"run_id", "sub_runs", "agent", "session", "call_id", "cited_calls", "source", "cited_sources", "ref"}
_OF_EVENTS = ("text", "arguments", "error", "source", "document", "position", "version", "reason")
_TEXTS = _PARTS | {*_OF_EVENTS, "ref", "cited_sources", "session", "answer", "message"}
_READ_TEXTS, _REF, _SPAN_ID = attrgetter(*_OF_EVENTS), attrgetter("ref"), attrgetter("span_id")
_DIGESTED_CHARS, _EXCERPT_CHARS = 4096, 200
#: Messages with these codes name sources, and cite no text.
_CITATION_CODES = (Code.UNKNOWN_SOURCE, Code.WRONG_SOURCE)
_PIECE = regex(r"[a-z]+|[0-9]+|[^\W\x00-\x7f]")


def redact_verdict(verdict: Verdict, privacy: Privacy) -> Verdict:
    """The verdict with placeholders for secrets, its offsets moved to match, and a ref on every observation."""
    verdict = _without_secrets(_with_redacted_ids(verdict, privacy), privacy)
    run, events = verdict.run, _with_refs(verdict.run)
    if events is run.events and not (run.unseen_replies or run.credentials):
        return verdict
    claims = tuple(
        replace(claim, quotes=tuple(replace(quote, ref=events[quote.event].ref) for quote in claim.quotes))
        for claim in verdict.claims
    )
    return replace(verdict, run=replace(run, events=events, unseen_replies=(), credentials=()), claims=claims)


def _with_redacted_ids(verdict: Verdict, privacy: Privacy) -> Verdict:
    run = verdict.run
    ids = {run.run_id, run.agent, run.session, *run.sub_runs}
    for event in run.events:
        ids.update((event.call_id, event.source, event.ref), event.cited_calls, event.cited_sources)
    if not (new := {name: shown for name in ids if name and (shown := redact_id(name, privacy)) != name}):
        return verdict
    mention = regex("|".join(map(re.escape, sorted(new, key=len, reverse=True))))
    new |= {each.message: mention.sub(lambda name: new[name[0]], each.message) for each in verdict.findings}
    return _swapped(verdict, _IDS | {"message"}, new)


def _without_secrets(verdict: Verdict, privacy: Privacy) -> Verdict:
    run, found_in, texts = verdict.run, searches(privacy), _all_texts(verdict)
    earlier = run.credentials if privacy.redact else ()
    refs = [ref for ref in map(_REF, run.events) if isinstance(ref, str)]
    # Refs have been redacted as ids, so only a user's own pattern can find more in them.
    if not (earlier or any(map(found_in.__getitem__, texts + refs if privacy.redact_patterns else texts))):
        return verdict
    known, searched = Secrets(sys.maxsize), [found_in[text] or Search(text) for text in texts + refs]
    for form, value in earlier:
        known.add_form(form, Secret(0, 0, value))
    results = {event.text for event in run.events if event.kind is Kind.OBSERVATION}
    for found in searched:
        known.learn(found)
        if found.text in results:
            known.learn_result(found, privacy)
    changed = {found.text: redacted for found in searched if (redacted := apply(found, privacy, known))}
    cut = {text for text, redacted in changed.items() if redacted.cut_chars}
    events = tuple(
        event if event.gap or cut.isdisjoint(_READ_TEXTS(event)[:3]) else replace(event, gap=CUT_GAP)
        for event in run.events
    )
    claims = tuple(
        replace(
            _moved(claim, changed.get(verdict.answer or "")),
            quotes=tuple(_moved(quote, changed.get(_quoted(run, quote))) for quote in claim.quotes),
        )
        for claim in verdict.claims
    )
    verdict = replace(verdict, run=replace(run, events=events), claims=claims)
    verdict = _swapped(verdict, _TEXTS, {text: redacted.text for text, redacted in changed.items()})
    findings = tuple(
        replace(each, message=_message(each, verdict.claims[each.claim or 0], changed.values(), privacy))
        if _cites_text(each)
        else each
        for each in verdict.findings
    )
    return replace(verdict, findings=findings)


def _swapped(record: _Record, fields: set[str], new: Mapping[Any, str]) -> _Record:
    """A copy in which these fields have new values, at any depth."""

    def swap(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(swap, value))
        return _swapped(value, fields, new) if is_dataclass(value) else new.get(value, value)

    held = ((name, getattr(record, name)) for name in fields.intersection(record.__dataclass_fields__))
    changes = {name: value for name, old in held if old and (value := swap(old)) is not old}
    return replace(record, **changes) if changes else record


def _all_texts(verdict: Verdict) -> list[str]:
    texts = [verdict.run.session]
    for event in verdict.run.events:
        texts += _READ_TEXTS(event) + event.cited_sources
    texts += [verdict.answer, *(claim.reason for claim in verdict.claims)]
    texts += [finding.message for finding in verdict.findings if not _cites_text(finding)]
    return [text for text in dict.fromkeys(filter(None, texts)) if isinstance(text, str)]


def _moved(part: _Slice, whole: Redacted | None) -> _Slice:
    if whole is None:
        return part
    start, end = whole.slice(part.start, part.end)
    return replace(part, start=start, end=end, text=whole.text[start:end])


def _quoted(run: Run, quote: Quote) -> str:
    """The text that a quote is a slice of."""
    event = run.events[quote.event]
    wholes = (event.text, event.error, event.arguments)
    return next((whole for whole in wholes if whole and whole.startswith(quote.text, quote.start)), quote.text)


def _cites_text(finding: Finding) -> bool:
    return finding.claim is not None and finding.code.on_answer and finding.code not in _CITATION_CODES


def _message(finding: Finding, claim: Claim, texts: Collection[Redacted], privacy: Privacy) -> str:
    """`claim` is redacted already. A message that may cite a mere piece of a secret is written anew from it."""
    cited, written, lowered = Secrets(sys.maxsize), [], finding.message.lower()
    for text in texts:
        for secret in text.secrets:
            form = text.searched[secret.start : secret.end]
            if not secret.value.startswith(f"{form.lower()}@"):
                written.append(form)
            elif secret.value in lowered:  # a piece of a mail address is only a name
                domain = secret.value[len(form) :]
                form, secret = text.searched[secret.start : secret.end + len(domain)], secret._replace(hint=domain)
            else:
                continue
            if form.lower() in lowered:
                cited.add(form, secret)
    # Names would mislead in an excerpt, so a message is searched only for what the run's own texts gave away.
    redacted = apply(Search(finding.message), privacy, cited)
    message = redacted.text if redacted else finding.message
    if any(text.cut_chars for text in texts) or _has_piece(message, " ".join(written).lower(), claim):
        return _plain_message(finding, claim)
    return message


def _has_piece(message: str, secrets: str, claim: Claim) -> bool:
    """Errs towards yes, which costs only a plainer message."""
    shown = " ".join(["the answer says", claim.text, *(f"{q.text} {q.source} {q.call_id}" for q in claim.quotes)])
    pieces = set(_PIECE.findall(readable(message).lower())) - set(_PIECE.findall(shown.lower()))
    if not pieces.isdisjoint(_PIECE.findall(secrets)):
        return True
    return any(len(piece) >= (3 if piece.isdigit() else 5) and piece in secrets for piece in pieces)


def _plain_message(finding: Finding, claim: Claim) -> str:
    message = f"{finding.code.replace('_', ' ')}: the answer says “{_excerpt(claim.text)}”"
    for quote in claim.quotes[:1]:
        call = f" ({quote.call_id})" if quote.call_id else ""
        message += f"; {quote.source or 'the evidence'}{call} says “{_excerpt(quote.text)}”"
    return message


def _excerpt(text: str) -> str:
    return text if len(text) <= _EXCERPT_CHARS else text[:_EXCERPT_CHARS] + "…"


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


def _digest(run: Run, at: int) -> str:
    event = run.events[at]
    text = (event.text or event.error or "")[:_DIGESTED_CHARS]
    parts = (run.trace_id, run.run_id, run.span_id, run.start_ns, at, event.source, text)
    return blake2b("\0".join(map(str, parts)).encode("utf-8", "replace"), digest_size=8).hexdigest()
