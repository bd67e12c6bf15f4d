"""A verdict as a JSON document, which is the same in store formats 1 and 2.

The keys are the names of the model's fields, and are in users' files: change none. A new key needs no new format, so
long as its field has a default. Older documents lack it, and older releases pass over it.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import fields
from itertools import compress
from operator import attrgetter, is_not
from typing import Any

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
    return escape_surrogates(_encode(verdict))


def from_document(text: str) -> Verdict:
    verdict: Verdict = _read(Verdict, json.loads(text))
    return verdict


def _keys(plain: str, **typed: Callable[..., Any]) -> dict[str, Callable[..., Any] | None]:
    """Each key with the class or enumeration of its value, or of its items."""
    return dict.fromkeys(plain.split()) | typed


_PLACE = "source call_id document position version ref"
KEYS: Mapping[Any, Mapping[str, Callable[..., Any] | None]] = {
    Verdict: _keys(
        "score answer final repeats link muted",
        status=Status,
        claims=Claim,
        findings=Finding,
        diagnosis=Diagnosis,
        judge=Review,
        run=Run,
    ),
    Review: _keys("model rules_status input_tokens output_tokens rejected", outcome=Outcome),
    Claim: _keys("text start end score decided_by reason", status=Status, quotes=Quote, signals=Signal),
    Signal: _keys("rule weight"),
    Quote: _keys(f"text start end {_PLACE} event"),
    Finding: _keys("source call_id message claim rule is_direct", code=Code),
    Diagnosis: _keys("critical_path used ignored", waits=Wait),
    Wait: _keys("source calls total_ms critical_ms"),
    Run: _keys(
        "start_ns end_ns run_id trace_id span_id service agent release model session gaps sub_runs",
        events=Event,
        calls=Call,
    ),
    Event: _keys(
        f"{_PLACE} text time_ns span_id gap inherited arguments error cited_sources cited_calls reason", kind=Kind
    ),
    Call: _keys("source call_id start_ns end_ns action observations"),
}


def _layout(model: Any) -> tuple[list[str], Callable[[object], tuple[Any, ...]], list[object]]:
    """The keys, what gets their values, and for each the value that is left out: a default of None, () or False."""
    names, defaults = list(KEYS[model]), {field.name: field.default for field in fields(model)}
    return names, attrgetter(*names), [defaults[n] if defaults[n] in (None, (), False) else object() for n in names]


def _as_object(record: object) -> dict[str, Any]:
    """It runs for each of a verdict's twenty or so records, so it has no loop in Python."""
    names, values_of, unset = _LAYOUTS[type(record)]
    values = values_of(record)
    return dict(compress(zip(names, values), map(is_not, values, unset)))  # noqa: B905


_LAYOUTS = {model: _layout(model) for model in KEYS}
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"), default=_as_object).encode


def _read(holds: Callable[..., Any] | None, value: Any) -> Any:
    if isinstance(value, list):
        return tuple(_read(holds, item) for item in value)
    if holds is None or value is None:
        return value
    if holds not in KEYS:
        return holds(value)
    return holds(**{name: _read(inner, value[name]) for name, inner in KEYS[holds].items() if name in value})
