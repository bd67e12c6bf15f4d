"""The work that one check may do. It is counted, not timed, so that a run always gets the same verdict."""

from collections.abc import Callable

#: Hears of work before it is done, and may raise to call the check off.
Pace = Callable[[float], None]

#: A unit is about a microsecond on a 2 GHz core.
READING = 40_000
JUDGING = 20_000


class OutOfWork(Exception):
    """What is left cannot be searched."""


class Budget:
    def __init__(self, units: float, pace: Pace | None = None) -> None:
        self.left, self.pace = units, pace

    def spend(self, units: float) -> None:
        self.left -= units
        if self.left < 0:
            raise OutOfWork
        if self.pace is not None:
            self.pace(units)


def reading_cost(text: str) -> float:
    """About what it takes to read text into facts: values, fields and lines cost more than words."""
    raw = text.encode(errors="replace")
    digits = len(raw) - len(raw.translate(None, b"0123456789"))
    marks = len(raw) - len(raw.translate(None, b",:\n[{("))
    return 15 + len(text) * 0.35 + (len(raw) - len(text)) * 1.4 + (digits * 1.2 + marks * 2.5)
