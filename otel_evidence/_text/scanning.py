"""Finds all the values in a text. Each finder sees only what those before it left."""

import re
from collections.abc import Iterable

from otel_evidence._text.codes import find_addresses, find_identifiers
from otel_evidence._text.dates import DATE_WORDS, date_patterns, find_weekdays, read_date, read_time, time_patterns
from otel_evidence._text.folding import lower
from otel_evidence._text.quantities import NUMBER_WORDS, find_quantities
from otel_evidence._text.values import Value

_DIGIT = re.compile("[0-9]")
# English text with none of these marks or words holds no value, which spares most sentences the search.
_MARK = re.compile(r"[0-9@/[]|www")
_WORD = re.compile("[a-z]+")
_VALUE_WORDS = DATE_WORDS | NUMBER_WORDS


def find_values(text: str) -> list[Value]:
    """The quantities, dates, times and codes of folded text, in order."""
    scan = _Scan(text)
    if text.isascii() and not _MARK.search(text) and _VALUE_WORDS.isdisjoint(_WORD.findall(scan.lowered)):
        return []
    scan.take(find_addresses(text, scan.lowered))
    for pattern in date_patterns(scan.lowered):
        scan.take(value for match in pattern.finditer(scan.lowered) for value in read_date(match))
    for pattern in time_patterns(scan.lowered):
        scan.take(value for match in pattern.finditer(scan.lowered) for value in read_time(match))
    scan.take(find_weekdays(scan.lowered))
    if _DIGIT.search(scan.text):
        scan.take(find_identifiers(scan.text))
    return sorted(scan.found + find_quantities(scan.lowered, scan.text), key=lambda value: value.start)


def blank(text: str, values: Iterable[Value]) -> str:
    """The text with these values struck out and every offset kept."""
    parts, at = [], 0
    for value in sorted(values, key=lambda value: value.start):
        if value.end > at:
            parts += [text[at : value.start], "\0" * (value.end - max(at, value.start))]
            at = value.end
    return "".join(parts) + text[at:]


class _Scan:
    def __init__(self, text: str) -> None:
        self.text, self.lowered = text, lower(text)
        self.found: list[Value] = []

    def take(self, values: Iterable[Value]) -> None:
        if taken := list(values):
            self.found += taken
            self.text, self.lowered = blank(self.text, taken), blank(self.lowered, taken)
