"""Event lists: one object for each goal, action, observation, final and stop."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from otel_evidence._formats.fields import label
from otel_evidence._formats.records import ListedEvent
from otel_evidence._formats.times import parse_time_ns
from otel_evidence._health.wording import clip
from otel_evidence._model import Event, Kind, TraceFormatError

_KINDS = {kind.value: kind for kind in Kind}
#: Fields of the run, which any of its events may state.
RUN_FIELDS = ("agent", "service", "release", "model", "session")
_FIELDS = frozenset(
    {"run_id", "kind", "time", "text", "source", "call_id", "arguments", "error", "reason"}
    | {"document", "position", "version", "ref", *RUN_FIELDS}
)
_SPELLINGS = {field.replace("_", ""): field for field in _FIELDS}
_BOOLEANS = {"true": True, "false": False}

_to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def is_event(fields: Mapping[Any, Any]) -> bool:
    """Spans have a "kind" too, but no run id beside it."""
    return ("kind" in fields and "run_id" in fields) or {"kind", "run_id"} <= _named(fields)


def resembles_event(fields: Mapping[Any, Any]) -> bool:
    return not _named(fields).isdisjoint(("kind", "run_id"))


def read_event(fields: Mapping[Any, Any], number: int) -> ListedEvent:
    if not _FIELDS.issuperset(fields):
        fields = {**{_respell(key): value for key, value in fields.items()}, **fields}
    # pandas fills the fields that an event lacks with NaN, or NaT for a time. Neither equals itself.
    fields = {key: value for key, value in fields.items() if not isinstance(value, float | datetime) or value == value}
    try:
        event = _event(fields)
        run_id = _name(fields.get("run_id"), "run_id")
        if run_id is None:
            raise TraceFormatError('has no "run_id"')
    except TraceFormatError as error:
        raise TraceFormatError(f"event {number} {error}") from None
    return ListedEvent(run_id, event, tuple((key, name) for key in RUN_FIELDS if (name := label(fields, key))))


def _named(fields: Mapping[Any, Any]) -> set[str | None]:
    return {_respell(key) for key in fields if isinstance(key, str) and key.lstrip()[:1] in "kKrR"}


def _respell(key: object) -> str | None:
    """The field that "Kind", "runId" or "call id" means."""
    return _SPELLINGS.get("".join(filter(str.isalnum, str(key))).lower())


def _event(fields: Mapping[Any, Any]) -> Event:
    get = fields.get
    kind = _kind(get("kind"))
    time_ns = _time_ns(get("time"))
    text = _text(get("text"), "text")
    if kind is Kind.GOAL:
        return Event(kind, text, time_ns=time_ns)
    if kind is Kind.STOP:
        return Event(kind, time_ns=time_ns, reason=_name(get("reason"), "reason"), error=_error(get("error"), text))
    if kind is Kind.FINAL:
        if text is None:
            raise TraceFormatError('is a final with no "text"')
        sources, calls = _names(get("source"), "source"), _names(get("call_id"), "call_id")
        return Event(kind, text, time_ns=time_ns, cited_sources=sources, cited_calls=calls)
    source, call_id = _name(get("source"), "source"), _name(get("call_id"), "call_id")
    if kind is Kind.ACTION:
        return Event(kind, None, source, call_id, time_ns, arguments=_text(get("arguments"), "arguments"))
    return Event(
        kind,
        text,
        source,
        call_id,
        time_ns,
        error=_error(get("error"), text),
        document=_text(get("document"), "document"),
        position=_place(_whole(get("position")), "position"),
        version=_place(get("version"), "version"),
        ref=_name(get("ref"), "ref"),
    )


def _kind(value: object) -> Kind:
    if value is None:
        raise TraceFormatError('has no "kind"')
    if isinstance(value, str) and (kind := _KINDS.get(value.strip().lower())):
        return kind
    raise TraceFormatError(f'has the unknown "kind" {_show(value)}; use one of {", ".join(_KINDS)}')


def _text(value: object, field: str) -> str | None:
    if value is None or isinstance(value, str):
        return value
    try:
        return _to_json(value)
    except RecursionError:
        raise TraceFormatError(f'has a "{field}" that is nested too deeply') from None
    except (TypeError, ValueError) as error:
        raise TraceFormatError(f'has a "{field}" that is not a JSON value: {error}') from None


def _error(value: object, text: str | None) -> str | None:
    error = _flag(value)
    return (text or "error") if error is True else _text(error or None, "error")


def _flag(value: object) -> object:
    """A list that went through a spreadsheet spells its booleans, and "FALSE" is no error message."""
    return _BOOLEANS.get(value.strip().lower(), value) if isinstance(value, str) else value


def _whole(value: object) -> object:
    """pandas turns a column of whole numbers into floats if it has an empty cell."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _place(value: object, field: str) -> str | int | None:
    return value if type(value) is int else _text(value, field)


def _name(value: object, field: str) -> str | None:
    if value is None:
        return None
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, bool | Mapping | list | tuple | set):
        raise TraceFormatError(f'has a "{field}" that is neither text nor a number: {_show(value)}')
    return str(_whole(value))


def _names(value: object, field: str) -> tuple[str, ...]:
    if value is None:
        return ()
    values = value if isinstance(value, list | tuple) else [value]
    return tuple(name for item in values if (name := _name(item, field)))


def _time_ns(value: object) -> int | None:
    if (time_ns := parse_time_ns(value)) is None and value is not None and value != "":
        raise TraceFormatError(f'has a "time" that is neither ISO 8601 nor epoch seconds: {_show(value)}')
    return time_ns


def _show(value: object) -> str:
    if isinstance(value, Mapping | list | tuple | set):
        return "an object" if isinstance(value, Mapping) else "a list"
    return clip(repr(value), 40)
