"""Whether any two steps of arithmetic lead to a number. That proves nothing, but makes it less suspect."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import combinations

from otel_evidence._checker.equality import tolerance
from otel_evidence._text.values import Value

_MAX_NUMBERS = 12
#: Wrong values of the same size, by which a coincidence is told.
_OFFSETS = (0.71, 0.78, 0.86, 0.93, 1.08, 1.17, 1.27, 1.38)


def plausibility(said: Value, given: Sequence[Value]) -> float:
    """0 if no two steps give it; otherwise the share of wrong values like it that none would give."""
    numbers = list(dict.fromkeys(_plain(value) for value in given if value.number))[:_MAX_NUMBERS]
    pairs = [(max(pair), min(pair)) for pair in combinations(numbers, 2)]
    steps = sorted({*numbers, *(size for a, b in pairs for size in (a + b, a - b, a * b, a / b, b / a, a * a))})
    unit = 0.01 if said.unit == "percent" else 1.0
    room = tolerance(said) * unit

    def is_reached(number: float) -> bool:
        size = abs(number) * unit
        for last in (*numbers, 12.0, 100.0, 1.0):
            wanted = (
                (size + last, room),
                (abs(size - last), room),
                (size * last, room * last),
                (size / last, room / last),
            )
            for first, slack in wanted:
                at = bisect_left(steps, first - slack)
                if at < len(steps) and steps[at] <= first + slack:
                    return True
        return False

    if not is_reached(said.number):
        return 0.0
    digits = f"{abs(said.number) / said.step:.0f}"
    grain = said.step * 10 ** (len(digits) - len(digits.rstrip("0") or "0"))
    others = {round(said.number * offset / grain) * grain for offset in _OFFSETS} - {said.number}
    return sum(not is_reached(other) for other in others) / (len(others) + 1)


def _plain(value: Value) -> float:
    return abs(value.number) / (100 if value.unit == "percent" else 1)
