"""What a number should be if it follows from others that the answer shows, allowing for their rounding."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

from otel_evidence._checker.equality import close, tolerance
from otel_evidence._checker.statements import Statement
from otel_evidence._text.units import NAMING, family
from otel_evidence._text.values import Bound, Sort, Value


class Expected(NamedTuple):
    #: "share", "growth", "difference", "sum" and so on.
    method: str
    low: float
    high: float
    operands: tuple[Value, ...]
    #: The words or the layout say that this is the calculation, so that another result is an error.
    binds: bool = False

    @property
    def size(self) -> float:
        return (self.low + self.high) / 2

    def fits(self, said: Value) -> bool:
        low, high = sorted((abs(self.low), abs(self.high)))
        nearest = min(max(abs(said.size), low if self.low * self.high > 0 else 0.0), high)
        return close(said, nearest / said.scale)

    def is_near(self, said: Value, factor: float) -> bool:
        return abs(self.size) / factor <= abs(said.size) <= abs(self.size) * factor


def worked(method: str, operation: Callable[..., float], *operands: Value, binds: bool = False) -> Expected:
    """No operand may be zero."""
    ends = ((abs(one.size) - _room(one), abs(one.size) + _room(one)) for one in operands)
    results = [operation(*sizes) for sizes in product(*ends)]
    return Expected(method, min(results), max(results), operands, binds)


def summed(operands: Sequence[Value], *, binds: bool = False) -> Expected:
    total, room = sum(one.size for one in operands), sum(map(_room, operands))
    return Expected("sum", total - room, total + room, tuple(operands), binds)


def amounts(statement: Statement) -> list[Value]:
    """Its quantities, but for years and the numbers of lines."""
    return [
        value
        for value in statement.values
        if value.sort is Sort.QUANTITY
        and value.unit not in NAMING
        and not (kind(value) is None and 1900 < value.number < 2100 and value.end - value.start == 4)
    ]


def kind(value: Value) -> str | None:
    return None if value.unit == "count" else family(value.unit)


def _room(value: Value) -> float:
    """Counts, cents and small whole numbers are taken as exact."""
    if value.bound is not Bound.EXACT:
        return min(tolerance(value) * value.scale, abs(value.size) / 2)
    is_whole = value.step == 1 and (kind(value) is None or abs(value.number) < 100)
    return 0.0 if is_whole else min(value.step * value.scale, abs(value.size)) / 2
