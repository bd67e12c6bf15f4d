"""The work that one check may do. It is counted, not timed, so that a run always gets the same verdict."""

#: A unit is about a microsecond on a 2 GHz core.
READING = 40_000
JUDGING = 20_000


class OutOfWork(Exception):
    """What is left cannot be searched."""


class Budget:
    def __init__(self, units: float) -> None:
        self.left = units

    def spend(self, units: float) -> None:
        self.left -= units
        if self.left < 0:
            raise OutOfWork


def reading_cost(text: str) -> float:
    """About what it takes to read text into facts: values, fields and lines cost more than words."""
    dear = sum(map(text.count, "0123456789")) * 1.2 + sum(map(text.count, ",:\n[{(")) * 2.5
    beyond_ascii = 0 if text.isascii() else len(text.encode(errors="replace")) - len(text)
    return 15 + len(text) * 0.35 + beyond_ascii * 1.4 + dear
