"""Copies of frozen values."""

from collections.abc import Callable
from dataclasses import fields
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

T = TypeVar("T")


def changed(record: T, /, **changes: Any) -> T:
    """`dataclasses.replace` in half the time, for the many copies that one verdict takes."""
    places, read = _layout(type(record))  # type: ignore[arg-type]
    values = list(read(record))
    for name, value in changes.items():
        values[places[name]] = value
    return type(record)(*values)


@cache
def _layout(kind: type) -> tuple[dict[str, int], Callable[[object], tuple[object, ...]]]:
    names = [field.name for field in fields(kind)]
    return {name: at for at, name in enumerate(names)}, attrgetter(*names)
