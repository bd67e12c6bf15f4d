"""What a detector is and what it finds, and the budget that bounds a search."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

#: What one text, one span or one verdict may cost. The unit is one character of harmless text, about 10 ns.
MAX_WORK = 1_100_000
CANDIDATE_WORK = 300
SECRET_WORK = 1000


class Hit(NamedTuple):
    """`text[start:end]` is secret."""

    start: int
    end: int
    #: Goes around the placeholder when the value had no quotes of its own, so that JSON stays valid.
    quote: str = ""
    #: Values that only their field's name gives away, and that must be remembered to be found again.
    named: tuple[str, ...] = ()


class Work:
    """Counted in work and not in time, so that the same input is always cut at the same place."""

    __slots__ = ("left",)

    def __init__(self, left: float = MAX_WORK) -> None:
        self.left = left

    def afford(self, chars: int, rate: float) -> int:
        """Pays for as many of these characters as it can, and says how many."""
        if chars * rate > self.left:
            chars = max(0, int(self.left / rate / 2))  # the other half is for the secrets in them
        self.left -= chars * rate
        return chars


@dataclass(frozen=True, slots=True)
class Detector:
    """`trigger` finds candidates quickly, and `read` takes a closer look at each."""

    trigger: re.Pattern[str]
    read: Callable[[str, re.Match[str], Work], Iterable[Hit]]
    #: Does the trigger search the text in lower-case ASCII?
    folded: bool = False
    #: A character without which the trigger cannot match. Looking for it takes a tenth of the time.
    needs: str = ""
