"""Records as JSON values."""

from enum import Enum
from typing import Any


def as_json(record: object, names: str, *, optional: str = "") -> dict[str, Any]:
    """The attributes whose `names` are given, with spaces between them, and those of the `optional` that are set."""
    given = [name for name in optional.split() if getattr(record, name) is not None]
    return {name: _plain(getattr(record, name)) for name in (*names.split(), *given)}


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return value.value if isinstance(value, Enum) else value.to_dict() if hasattr(value, "to_dict") else value
