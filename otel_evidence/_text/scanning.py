"""Finds all the values in a text. Each finder sees only what those before it left."""

import re
from collections.abc import Callable, Iterable
from operator import attrgetter

from otel_evidence._text.codes import find_addresses, find_identifiers
from otel_evidence._text.cues import says
from otel_evidence._text.dates import (
    DATE_WORDS,
    HOURS_AND_MINUTES,
    PERIOD,
    STOPWATCH,
    WITH_SECONDS,
    date_patterns,
    find_weekdays,
    may_name_weekday,
    read_date,
    read_period,
    read_time,
    time_patterns,
)
from otel_evidence._text.quantities import NUMBER_WORDS, WHOLES, find_quantities, find_shares
from otel_evidence._text.spelling import letter_runs, lower
from otel_evidence._text.values import Value

_START = attrgetter("start")
_DIGIT = re.compile("[0-9]")
# English text with none of these marks or words holds no value, which spares most sentences the search.
_MARK = re.compile(r"[0-9@/[]|\.[a-z]")
_SHARE_WORDS = frozenset(whole + ending for whole in WHOLES for ending in ("", "s"))
_VALUE_WORDS = DATE_WORDS | NUMBER_WORDS | _SHARE_WORDS | {"www"}


def find_values(text: str) -> list[Value]:
    """The quantities, dates, times and codes of folded text, in order."""
    spelled = _VALUE_WORDS.intersection(letter_runs(text))
    is_ascii = text.isascii()
    if is_ascii and not spelled and not _MARK.search(text):
        return []
    scan = _Scan(text)
    scan.take(find_addresses(text, scan.lowered))
    scan.read(date_patterns(scan.lowered, spelled), read_date)
    scan.read(time_patterns(scan.lowered, spelled), read_time)
    scan.read([PERIOD] if "PT" in text or "DT" in text else (), read_period)
    scan.read([WITH_SECONDS, HOURS_AND_MINUTES], read_period)
    scan.read([STOPWATCH] if ":" in scan.text and says("timing", scan.lowered) else (), read_period)
    if not is_ascii or may_name_weekday(spelled):
        scan.take(find_weekdays(scan.lowered))
    if has_digits := _DIGIT.search(scan.text):
        scan.take(find_identifiers(scan.text))
    in_words = not is_ascii or not NUMBER_WORDS.isdisjoint(spelled)
    if not _SHARE_WORDS.isdisjoint(spelled) or "分之" in scan.lowered:
        scan.take(find_shares(scan.lowered))
    if has_digits or in_words:
        scan.found += find_quantities(scan.lowered, scan.text, in_words=in_words)
    return sorted(scan.found, key=_START)


def blank(text: str, values: Iterable[Value]) -> str:
    """The text with these values struck out and every offset kept."""
    parts, at = [], 0
    for value in sorted(values, key=_START):
        if value.end > at:
            parts += [text[at : value.start], "\0" * (value.end - max(at, value.start))]
            at = value.end
    return "".join(parts) + text[at:]


class _Scan:
    def __init__(self, text: str) -> None:
        self.text, self.lowered = text, lower(text)
        self.found: list[Value] = []

    def read(self, patterns: Iterable[re.Pattern[str]], reader: Callable[[re.Match[str]], Iterable[Value]]) -> None:
        for pattern in patterns:
            if first := pattern.search(self.lowered):
                self.take(value for match in pattern.finditer(self.lowered, first.start()) for value in reader(match))

    def take(self, values: Iterable[Value]) -> None:
        if taken := list(values):
            self.found += taken
            self.text, self.lowered = blank(self.text, taken), blank(self.lowered, taken)
