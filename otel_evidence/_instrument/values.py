"""Python values as text, without consuming a stream or running a property."""

import dataclasses
import json
import sys
from collections import deque
from collections.abc import ItemsView, KeysView, Mapping, ValuesView
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from itertools import islice
from pathlib import PurePath
from types import MappingProxyType
from typing import Any, NamedTuple
from uuid import UUID

_MAX_DEPTH = 20
_MAX_ITEMS = 20_000
_PRINTABLE = (Decimal, Fraction, UUID, PurePath, timedelta, complex, BaseException)
_LISTS: tuple[Any, ...] = (list, tuple, set, frozenset, deque, range, KeysView, ValuesView, ItemsView)
# orjson is faster, but notices a cycle only at its depth limit, with hundreds of copies of the value in memory.
_encode = json.JSONEncoder(ensure_ascii=False).encode


class Captured(NamedTuple):
    text: str | None
    #: Why the text is missing or is not the whole value.
    gap: str | None = None


NOTHING = Captured(None)


def capture(value: object, *, open_objects: bool = True) -> Captured:
    """A string as it is and anything else as JSON. `open_objects` also reads the public fields of plain objects."""
    if type(value) is str:
        return Captured(value)
    # The encoder would quote a string's subclass, and drop the names from named tuples, such as database rows.
    first = value[0] if type(value) is list and value else value
    if not isinstance(value, str) and not hasattr(type(first), "_fields"):
        try:
            return Captured(_encode(value))
        except Exception:
            pass
    walk = _Walk(open_objects)
    plain = walk.plain(value, 0)
    return Captured(plain if isinstance(plain, str) else _encode(plain), walk.gap)


def capture_answer(value: object) -> Captured:
    """What the user saw: the text of a model's reply or a framework's result, or a structured answer as JSON."""
    for _ in range(_MAX_DEPTH):
        if (inner := _reply_inside(value)) is value:
            break
        value = inner
    if value is None:
        return NOTHING
    captured = capture(value, open_objects=False)
    if captured.gap:
        return Captured(None, f"the answer is a {type(value).__name__} that cannot be read; pass its text to ev.final")
    return captured


def _reply_inside(value: object) -> object:
    if type(value) is str:
        return value
    if isinstance(value, list):
        parts = [_fields(item) for item in value[-100:]]
        if parts and all("type" in part for part in parts) and (texts := [p["text"] for p in parts if "text" in p]):
            return "".join(text for text in texts if isinstance(text, str))
        return value[-1] if parts and _is_message(parts[-1]) else value
    fields = _fields(value)
    if _is_message(fields):
        return fields["content"]
    if isinstance(choices := fields.get("choices"), list) and choices:
        choice = _fields(choices[0])
        return choice.get("message", choice.get("delta", value))
    if isinstance(messages := fields.get("messages"), list) and messages and _is_message(_fields(messages[-1])):
        return messages[-1]
    if not isinstance(value, dict):
        for name in ("final_output", "output"):
            if name in fields:
                return fields[name]
    return value


def _is_message(fields: Mapping[Any, Any]) -> bool:
    return "content" in fields and ("role" in fields or "tool_calls" in fields)


def _fields(value: object) -> Mapping[Any, Any]:
    if isinstance(value, dict):
        return value
    try:
        return dict(object.__getattribute__(value, "__dict__"))
    except Exception:
        return {}


class _Walk:
    """Makes plain JSON values of whatever the JSON encoder refused, with a placeholder for what it cannot read."""

    def __init__(self, open_objects: bool) -> None:
        self.gap: str | None = None
        self._open_objects = open_objects
        self._items_left = _MAX_ITEMS
        self._path: set[int] = set()

    def plain(self, value: Any, depth: int) -> Any:
        self._items_left -= 1
        if id(value) in self._path or depth > _MAX_DEPTH or self._items_left < 0:
            return self._skip(value, "is cyclic, too deep or too large")
        self._path.add(id(value))
        try:
            return self._convert(value, depth + 1)
        except Exception:
            return self._skip(value, "cannot be read")
        finally:
            self._path.discard(id(value))

    def _convert(self, value: Any, depth: int) -> Any:
        if isinstance(value, Enum):
            return self.plain(value.value, depth)
        if isinstance(value, str):
            return str.__str__(value)
        if value is None or isinstance(value, int | float):
            _encode(value)  # refuses an integer of thousands of digits
            return value
        if isinstance(value, date | time):
            return value.isoformat()
        if isinstance(value, _PRINTABLE):
            return str(value)
        if isinstance(value, bytes | bytearray):
            return value.decode()
        if (fields := self._record(value)) is not None:
            return {str(self.plain(key, depth)): self.plain(item, depth) for key, item in self._some(fields.items())}
        if isinstance(value, _LISTS):
            return [self.plain(item, depth) for item in self._some(value)]
        library = type(value).__module__.partition(".")[0]
        if library == "numpy":
            return self.plain(value.tolist(), depth)
        if library == "pandas":
            return value.to_csv()
        placeholder = self._skip(value, "is a stream or object that we may not consume")
        public = {name: item for name, item in _fields(value).items() if not name.startswith("_")}
        return self._convert(public, depth) if public and self._open_objects and depth <= 2 else placeholder

    def _record(self, value: Any) -> Mapping[Any, Any] | None:
        kind = type(value)
        if isinstance(value, dict | MappingProxyType):
            return value
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            return dict(zip(value._fields, value, strict=True))  # type: ignore[attr-defined]
        # A field that the class keeps out of its repr is often a secret.
        if dataclasses.is_dataclass(kind):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(kind) if field.repr}
        if hasattr(kind, "__pydantic_validator__"):
            return {name: item for name, item in value.__repr_args__() if name}
        if (sqlite3 := sys.modules.get("sqlite3")) and kind is sqlite3.Row:
            return dict(value)
        return None

    def _some(self, items: Any) -> list[Any]:
        if len(items) > self._items_left:
            self._skip(items, "is too large")
        return list(islice(items, max(0, self._items_left)))

    def _skip(self, value: object, why: str) -> str:
        self.gap = self.gap or f"a value of type {type(value).__name__} {why}"
        return f"<{type(value).__name__}>"
