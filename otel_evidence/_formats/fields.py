"""Typed access to the fields of a span in JSON. An absent field has its empty value; a wrong one is named."""

import base64
from collections.abc import Mapping
from typing import Any

from otel_evidence._model import TraceFormatError


def objects(owner: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    items = owner.get(key)
    if items is None:
        return []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise TraceFormatError(f'"{key}" must be a list of objects')
    return items


def text(owner: Mapping[str, Any], key: str) -> str:
    value = owner.get(key) or ""
    if not isinstance(value, str):
        raise TraceFormatError(f'"{key}" must be text')
    return value


def integer(owner: Mapping[str, Any], key: str) -> int:
    try:
        value = int(owner.get(key) or 0)
    except (TypeError, ValueError, OverflowError):
        value = -1
    if not 0 <= value < 2**64:
        raise TraceFormatError(f'"{key}" must be a whole number from 0 to 2^64')
    return value


def hex_id(owner: Mapping[str, Any], key: str, digits: int, *, pad: bool = False) -> str | None:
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
