"""A value is what a text states exactly: a quantity, a date, a time, a code, a name or one of a set of states."""

from dataclasses import dataclass

from otel_evidence._model.choices import Choice


class Sort(Choice):
    QUANTITY = "quantity"
    DATE = "date"
    TIME = "time"
    WEEKDAY = "weekday"
    CODE = "code"
    STATE = "state"
    NAME = "name"


class Bound(Choice):
    EXACT = "exact"
    ABOUT = "about"
    ABOVE = "above"
    BELOW = "below"
    AT_LEAST = "at least"
    AT_MOST = "at most"


# Not frozen: evidence holds hundreds of these, and a frozen one is three times as dear to build.
@dataclass(slots=True, eq=False)
class Value:
    sort: Sort
    start: int
    end: int
    #: A quantity's dimension ("usd", "mass", "count"), a state's family or a code's form; None if unknown.
    unit: str | None = None

    #: A quantity as written, the size of its unit in the dimension's base, and the worth of its last digit.
    number: float = 0.0
    scale: float = 1.0
    step: float = 1.0
    bound: Bound = Bound.EXACT
    #: The unit was declared for a whole object, and may not be meant for this number.
    unit_is_guessed: bool = False
    #: The term of what a count counts.
    noun: str | None = None

    #: A code without case or separators, a state's name, or a name in lower case.
    name: str = ""
    #: A date's readings as (year, month, day), with 0 for what is not said; a time's as (hour, minute); (weekday,).
    readings: tuple[tuple[int, ...], ...] = ()

    @property
    def size(self) -> float:
        """A quantity in its dimension's base unit."""
        return self.number * self.scale

    @property
    def significant_digits(self) -> int:
        return len(f"{abs(self.number):.10g}".replace(".", "").strip("0"))
