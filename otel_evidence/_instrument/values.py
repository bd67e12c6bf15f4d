"""Python values, and what a generator yields, as text, without consuming a stream or running a property."""

import dataclasses
import json
import re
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
from typing import Any, NamedTuple, cast
from uuid import UUID

_ADVICE = "make the agent a generator that yields the text, or give the text to ev.final before it returns"
MAX_TEXT_CHARS = 2_000_000
_MAX_DEPTH = 20
_MAX_ITEMS = 20_000
_PRINTABLE = (Decimal, Fraction, UUID, PurePath, timedelta, complex, BaseException)
_JSON = (dict, list, tuple, int, float)
_LISTS: tuple[Any, ...] = (list, tuple, set, frozenset, deque, range, KeysView, ValuesView, ItemsView)
# The end of a sentence, read backwards: "days. " or "天。", but not the point in "1.5".
_REVERSED_SENTENCE_END = re.compile(r"[。！？\n]|\s[.!?]")


class Captured(NamedTuple):
    text: str | None
    #: Why the text is missing or is not the whole value.
    gap: str | None = None


NOTHING = Captured(None)


def capture(value: object, *, open_objects: bool = True) -> Captured:
    """A string as it is and anything else as JSON. `open_objects` also reads the public fields of plain objects."""
    kind = type(value)
    if type(value) is str:
        return Captured(value)
    # The encoder would quote a string's subclass, and drop the names from named tuples, such as database rows.
    first = value[0] if type(value) is list and value else value
    if kind is dict or (issubclass(kind, _JSON) and not hasattr(type(first), "_fields")):
        try:
            return Captured(_encode(value))
        except Exception:
            pass
    walk = _Walk(open_objects)
    plain = walk.plain(value, 0)
    return Captured(plain if isinstance(plain, str) else _encode(plain), walk.gap)


def capture_given(value: object) -> str | None:
    """A goal or a call's arguments. Objects among them are clients and contexts, whose fields stay out of spans."""
    return None if value is None else capture(value, open_objects=False).text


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
        return Captured(None, f"the answer is a {type(value).__name__} that we may not consume; {_ADVICE}")
    return captured


class Chunks:
    """Text chunks are joined. Others are read at once, since the host may reuse or change them."""

    def __init__(self, *, answer: bool) -> None:
        self._answer = answer
        self._texts: list[str] = []
        self._chars = 0
        self._gap: str | None = None
        self._all_text = True
        #: Whether anything has come since a tool's stream was last recorded.
        self.has_grown = False

    def add(self, chunk: object) -> None:
        self.has_grown = True
        if self._chars > MAX_TEXT_CHARS:
            self._gap = f"the stream is longer than {MAX_TEXT_CHARS:,} characters"
            return
        text, gap = capture_answer(chunk) if self._answer else capture(chunk)
        self._gap = self._gap or gap
        if text:
            self._texts.append(text)
            self._chars += len(text)
            # A model's delta object is a piece of text too.
            self._all_text &= issubclass(type(chunk), str | bytes) or (self._answer and text[0] not in "{[")

    def read(self, *, finished: bool = True) -> Captured:
        """All that has come. Half a sentence of an answer would be misread, so it is left out."""
        texts, gap = self._texts, self._gap
        if self._all_text:
            text = "".join(texts)
        elif self._answer:
            return Captured(None, "the answer is a stream of objects; pass its text to ev.final")
        else:
            text = "\n".join(texts)
        if self._answer and not finished:
            end = _REVERSED_SENTENCE_END.search(f"{text} "[::-1])
            whole = text[: len(text) + 1 - end.start()] if end else None
            return Captured(whole, "the answer's stream was not read to its end")
        return Captured(None if self._answer and (gap or not text) else text, gap)


def _reply_inside(value: Any) -> object:
    if type(value) is str:
        return value
    if _is(value, list):
        parts = [_fields(item) for item in value[-100:]]
        if parts and all("type" in part for part in parts) and (texts := [p["text"] for p in parts if "text" in p]):
            return "".join(text for text in texts if _is(text, str))
        return value[-1] if parts and _is_message(parts[-1]) else value
    fields = _fields(value)
    if _is_message(fields):
        return fields["content"]
    if _is(choices := fields.get("choices"), list) and choices:
        choice = _fields(choices[0])
        return choice.get("message", choice.get("delta", value))
    if _is(messages := fields.get("messages"), list) and messages and _is_message(_fields(messages[-1])):
        return messages[-1]
    if not _is(value, dict):
        for name in ("final_output", "output"):
            if name in fields:
                return fields[name]
    return value


def _is_message(fields: Mapping[Any, Any]) -> bool:
    return "content" in fields and ("role" in fields or "tool_calls" in fields)


def _fields(value: Any) -> Mapping[Any, Any]:
    if _is(value, dict):
        return cast(Mapping[Any, Any], value)
    try:
        return dict(object.__getattribute__(value, "__dict__"))
    except Exception:
        return {}


def _is(value: object, kind: Any) -> bool:
    # `isinstance` reads `__class__`, which wakes a lazy proxy such as Django's `request.user`.
    return issubclass(type(value), kind)


def _refuse(_: object) -> None:
    raise TypeError  # the encoder's own message would read `__class__`


# orjson is faster, but notices a cycle only at its depth limit, with hundreds of copies of the value in memory.
_encode = json.JSONEncoder(ensure_ascii=False, default=_refuse).encode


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
        if _is(value, Enum):
            return self.plain(value.value, depth)
        if _is(value, str):
            return str.__str__(value)
        if value is None or _is(value, int | float):
            _encode(value)  # refuses an integer of thousands of digits
            return value
        if _is(value, date | time):
            return value.isoformat()
        if _is(value, _PRINTABLE):
            return str(value)
        if _is(value, bytes | bytearray):
            return value.decode()
        if (fields := self._record(value)) is not None:
            return {str(self.plain(key, depth)): self.plain(item, depth) for key, item in self._some(fields.items())}
        if _is(value, _LISTS):
            return [self.plain(item, depth) for item in self._some(value)]
        library = type(value).__module__.partition(".")[0]
        if library == "numpy":
            return self.plain(value.tolist(), depth)
        if library == "pandas":
            return value.to_csv()
        placeholder = self._skip(value, "is a stream or object that we may not consume")
        public = {name: item for name, item in _fields(value).items() if not name.startswith("_")}
        return self._convert(public, depth) if public and self._open_objects and depth <= 2 else placeholder

    def _record(self, value: Any) -> Any:
        """The fields of a value that is made of named ones."""
        kind = type(value)
        if _is(value, dict | MappingProxyType):
            return value
        if _is(value, tuple) and hasattr(kind, "_fields"):
            return dict(zip(value._fields, value, strict=True))
        # A field kept out of the repr may be a secret, so it is read only in a result, which the model sees too.
        if dataclasses.is_dataclass(kind):
            return {f.name: getattr(value, f.name) for f in dataclasses.fields(kind) if f.repr or self._open_objects}
        if hasattr(kind, "__pydantic_validator__"):
            return dict(value if self._open_objects else value.__repr_args__())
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
