"""A verdict as a JSON document, which is the same in store formats 1 and 2.

The keys on the left of each table are in users' files: change none, and rename a field on the right only. A new key
needs no new format, so long as its field has a default. Older documents lack it, and older releases pass over it.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from otel_evidence._health.wording import escape_surrogates
from otel_evidence._model import (
    Call,
    Claim,
    Code,
    Diagnosis,
    Event,
    Finding,
    Kind,
    Quote,
    Review,
    Run,
    Signal,
    Status,
    Verdict,
    Wait,
)
from otel_evidence._model.opinions import Outcome


def to_document(verdict: Verdict) -> str:
    return escape_surrogates(json.dumps(_write(verdict), ensure_ascii=False, separators=(",", ":")))


def from_document(text: str) -> Verdict:
    verdict: Verdict = _read(Verdict, json.loads(text))
    return verdict


class _Key(NamedTuple):
    field: str
    #: The class or enumeration of the value, or of its items.
    holds: Callable[..., Any] | None = None
    #: Is the key written even when its value is None or empty?
    always: bool = False


_PLACE = {
    "source": _Key("source"),
    "call_id": _Key("call_id"),
    "document": _Key("document"),
    "position": _Key("position"),
    "version": _Key("version"),
    "ref": _Key("ref"),
}
_SLICE = {"text": _Key("text"), "start": _Key("start"), "end": _Key("end")}
_PERIOD = {"start_ns": _Key("start_ns"), "end_ns": _Key("end_ns")}
_CALL = {"source": _Key("source", always=True), "call_id": _Key("call_id", always=True)}

KEYS: Mapping[object, Mapping[str, _Key]] = {
    Verdict: {
        "status": _Key("status", Status),
        "score": _Key("score"),
        "answer": _Key("answer"),
        "final": _Key("final"),
        "claims": _Key("claims", Claim),
        "findings": _Key("findings", Finding),
        "diagnosis": _Key("diagnosis", Diagnosis),
        "repeats": _Key("repeats"),
        "link": _Key("link"),
        "muted": _Key("muted"),
        "judge": _Key("judge", Review),
        "run": _Key("run", Run),
    },
    Review: {
        "model": _Key("model"),
        "outcome": _Key("outcome", Outcome),
        "rules_status": _Key("rules_status"),
        "input_tokens": _Key("input_tokens"),
        "output_tokens": _Key("output_tokens"),
        "rejected": _Key("rejected"),
    },
    Claim: {
        **_SLICE,
        "status": _Key("status", Status),
        "quotes": _Key("quotes", Quote),
        "score": _Key("score"),
        "signals": _Key("signals", Signal),
        "decided_by": _Key("decided_by"),
        "reason": _Key("reason"),
    },
    Signal: {"rule": _Key("rule"), "weight": _Key("weight")},
    Quote: {**_SLICE, **_PLACE, "event": _Key("event")},
    Finding: {
        **_CALL,
        "code": _Key("code", Code),
        "message": _Key("message"),
        "claim": _Key("claim"),
        "rule": _Key("rule"),
        "is_direct": _Key("is_direct"),
    },
    Diagnosis: {
        "waits": _Key("waits", Wait),
        "critical_path": _Key("critical_path"),
        "used": _Key("used"),
        "ignored": _Key("ignored"),
    },
    Wait: {
        "source": _Key("source", always=True),
        "calls": _Key("calls"),
        "total_ms": _Key("total_ms"),
        "critical_ms": _Key("critical_ms"),
    },
    Run: {
        **_PERIOD,
        "run_id": _Key("run_id"),
        "trace_id": _Key("trace_id"),
        "span_id": _Key("span_id"),
        "service": _Key("service"),
        "agent": _Key("agent"),
        "release": _Key("release"),
        "model": _Key("model"),
        "session": _Key("session"),
        "gaps": _Key("gaps"),
        "sub_runs": _Key("sub_runs"),
        "events": _Key("events", Event, always=True),
        "calls": _Key("calls", Call, always=True),
    },
    Event: {
        **_PLACE,
        "kind": _Key("kind", Kind),
        "text": _Key("text"),
        "time_ns": _Key("time_ns"),
        "span_id": _Key("span_id"),
        "gap": _Key("gap"),
        "inherited": _Key("inherited"),
        "arguments": _Key("arguments"),
        "error": _Key("error"),
        "cited_sources": _Key("cited_sources"),
        "cited_calls": _Key("cited_calls"),
        "reason": _Key("reason"),
    },
    Call: {
        **_CALL,
        **_PERIOD,
        "action": _Key("action", always=True),
        "observations": _Key("observations", always=True),
    },
}


def _write(record: object) -> dict[str, Any]:
    written = {}
    for name, (field, holds, always) in KEYS[type(record)].items():
        value = getattr(record, field)
        if (value is None or value == ()) and not always:
            continue
        if holds in KEYS:
            value = [_write(item) for item in value] if isinstance(value, tuple) else _write(value)
        written[name] = value
    return written


def _read(holds: Callable[..., Any] | None, value: Any) -> Any:
    if isinstance(value, list):
        return tuple(_read(holds, item) for item in value)
    if holds is None:
        return value
    if holds not in KEYS:
        return holds(value)
    return holds(**{key.field: _read(key.holds, value[name]) for name, key in KEYS[holds].items() if name in value})
