"""One step of arithmetic, on numbers whose kinds allow it: money is never the sum of a price and a weight."""

from collections.abc import Callable
from functools import cache
from operator import add, mul, truediv
from typing import NamedTuple

#: The kinds of number that have no unit. A constant's kind is its digits.
COUNT, NUMBER, PERCENT = "count", "number", "percent"
_BARE = (COUNT, NUMBER)


class Operation(NamedTuple):
    method: str
    apply: Callable[[float, float], float]
    #: The kind of its result.
    gives: str


@cache
def operations(one: str, other: str, wanted: str) -> tuple[Operation, ...]:
    """On two numbers of these kinds, on the way to one of the kind that is wanted."""
    if is_constant(one):
        return () if is_constant(other) else tuple(map(_reversed, operations(other, one, wanted)))
    if is_constant(other):
        kind = NUMBER if one == COUNT else one
        return Operation("product", mul, kind), Operation("quotient", truediv, kind)
    found = []
    kind = other if one in _BARE and other != COUNT else one
    is_alike = one == other or (PERCENT not in (one, other) and (one in _BARE or other in _BARE))
    if is_alike:
        found += [Operation("sum", add, kind), Operation("difference", lambda a, b: abs(a - b), kind)]
        shares = _SHARES if one == other else (*_SHARES, ("quotient", lambda a, b: min(a, b) / max(a, b)))
        found += [Operation(method, apply, PERCENT) for method, apply in shares if wanted == PERCENT != one]
    if PERCENT in (one, other):
        rates = [Operation(method, apply, one if other == PERCENT else other) for method, apply in _RATES]
        return (*found, *(rates if other == PERCENT else map(_reversed, rates)))
    if one != other or one in _BARE:
        found.append(Operation("product", mul, "money" if "money" in (one, other) else _of_rate(one, other)))
    found.append(Operation("quotient", truediv, _of_quotient(one, other)))
    return (*found, _reversed(Operation("quotient", truediv, _of_quotient(other, one))))


def is_constant(kind: str) -> bool:
    return kind.isdigit()


def may_give(kind: str, wanted: str) -> bool:
    return kind == wanted or kind in _BARE or wanted in _BARE


def class_of(kind: str) -> str:
    """Lengths, weights and the rest are too few to be weighed each by itself."""
    return kind if kind in (*_BARE, PERCENT, "money", "duration") else "measure"


def _of_rate(one: str, other: str) -> str:
    """Two units make a third, which we do not know."""
    units = {one, other} - {*_BARE}
    return units.pop() if len(units) == 1 else COUNT if one == other == COUNT else NUMBER


def _of_quotient(one: str, other: str) -> str:
    return one if one != other and one not in _BARE and (one == "money" or other in _BARE) else NUMBER


def _reversed(operation: Operation) -> Operation:
    return operation._replace(apply=lambda a, b: operation.apply(b, a))


_SHARES = (
    ("growth", lambda a, b: abs(a - b) / min(a, b)),
    ("fall", lambda a, b: abs(a - b) / max(a, b)),
    ("share", lambda a, b: a / (a + b)),
    ("share", lambda a, b: b / (a + b)),
)
_RATES = (
    ("percentage", mul),
    ("surcharge", lambda a, b: a * (1 + b)),
    ("discount", lambda a, b: a * (1 - b)),
    ("whole", truediv),
)
