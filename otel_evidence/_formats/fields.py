"""Typed access to the fields of an object in JSON. An absent field has its empty value; a wrong one is named."""

import base64
from collections.abc import Mapping
from typing import Any

from otel_evidence._model import TraceFormatError

Json = Mapping[str, Any]


def objects(owner: Json, key: str) -> list[dict[str, Any]]:
    items = owner.get(key)
    if items is None:
        return []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise TraceFormatError(f'"{key}" must be a list of objects')
    return items


def text(owner: Json, key: str) -> str:
    value = owner.get(key) or ""
    if not isinstance(value, str):
        raise TraceFormatError(f'"{key}" must be text')
    return value


def integer(owner: Json, key: str) -> int:
    try:
        value = int(owner.get(key) or 0)
    except (TypeError, ValueError, OverflowError):
        value = -1
    if not 0 <= value < 2**64:
        raise TraceFormatError(f'"{key}" must be a whole number from 0 to 2^64')
    return value


def hex_id(owner: Json, key: str, digits: int, *, pad: bool = False) -> str | None:
    """A trace or span id in lower case, or None for an empty or all-zero one. `pad` restores leading zeros."""
    value = text(owner, key)
    if not value:
        return None
    try:
        # Protobuf's own JSON printer writes ids in base64.
        raw = base64.b64decode(value) if value.endswith("=") else bytes.fromhex(value.zfill(digits * pad))
    except ValueError:
        raw = b""
    if len(raw) * 2 != digits:
        raise TraceFormatError(f'"{key}" must be {digits} hexadecimal digits')
    return raw.hex() if any(raw) else None


def label(owner: Json, *keys: str) -> str | None:
    """A name or an id under the first of the keys that has one. Anything else counts as absent."""
    for key in keys:
        if type(value := owner.get(key)) in (str, int) and (name := str(value).strip()):
            return name
    return None


def member(owner: Json, *keys: str) -> Json:
    """The object under the first of the keys that has one, or an empty one."""
    for key in keys:
        if isinstance(value := owner.get(key), Mapping):
            return value
    return {}


def plain(value: Any) -> Any:
    """The clients of model providers and tracers return Pydantic models, which users keep in their lists."""
    return value.model_dump() if hasattr(type(value), "model_dump") else value
