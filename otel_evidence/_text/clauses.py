"""Cuts a sentence into clauses, and into the parts that belong to each value."""

import re
from collections.abc import Iterator, Sequence

from otel_evidence._text.sentences import Place, trimmed
from otel_evidence._text.units import family
from otel_evidence._text.values import Sort, Value

_SUBJECT = r"(?:i|we|you|it|they|there|your|please)\b"
# "…; …", "…, but …", "…, and it …", "…，…"; not the commas of a list.
_CLAUSE_BREAK = re.compile(
    rf"; ?|，| ?— ?|,? (?=(?:but|because|whereas|(?:al)?though)\b)|, (?=(?:while|so|however|since|as {_SUBJECT})\b)"
    rf"|,? (?=(?:and|so) {_SUBJECT})|, (?=and (?:the|a|an|[a-z]+ [a-z]+ (?:is|are|have|has|carry))\b)|, (?=(?:i"
    r"|please)\b)"
)
# From the likeliest place for one statement to end and the next to begin, to the least likely.
_SEPARATORS = (
    re.compile(r"[;，|]|,? (?:while|whereas|but|against|versus|vs\.?|compared (?:to|with))\b|, and\b"),
    re.compile(r" (?=[\w.]{1,40}=)"),
    re.compile(r", |、"),
    re.compile(r" (?:and|or|plus)\b|[和及与]"),
    re.compile(r" (?:with|to|than|from|(?:instead |out )?of)\b|[(→=+]| - "),
)


def clauses(lowered: str, start: int, end: int) -> Iterator[Place]:
    """The parts of a sentence that could each be true or false alone."""
    for found in _CLAUSE_BREAK.finditer(lowered, start, end):
        if lowered.count("(", start, found.start()) <= lowered.count(")", start, found.start()):
            yield from trimmed(lowered, start, found.start())
            start = found.end()
    yield from trimmed(lowered, start, end)


def segment(lowered: str, value: Value, values: Sequence[Value]) -> Place:
    """The part of a sentence that is about this value and not about another of its kind."""
    start, end = 0, len(lowered)
    if len(values) == 1:
        return start, end
    alike = [other for other in values if other is value or are_alike(value, other)]
    at = alike.index(value)
    for left in reversed(range(at)):
        if cut := _cut(lowered, alike[left].end, alike[left + 1].start):
            start = cut
            break
    for right in range(at + 1, len(alike)):
        if cut := _cut(lowered, alike[right - 1].end, alike[right].start):
            end = cut
            break
    return start, end


def are_alike(value: Value, other: Value) -> bool:
    if value.sort is not other.sort:
        return False
    if value.sort is Sort.QUANTITY and {value.unit, other.unit} <= {None, "count"}:
        return True
    return value.sort is Sort.NAME or family(value.unit) == family(other.unit)


def _cut(lowered: str, start: int, end: int) -> int | None:
    if lowered[start:end].strip() in ("to", "-", "and", "or") and not lowered[start - 1 : start].isalpha():
        return None  # a range
    if lowered.startswith(")", start):
        return start  # "item A ($5) for item B ($7)"
    for separator in _SEPARATORS:
        if found := list(separator.finditer(lowered, start, end)):
            # After "at $5," the commas of the next thing's description are not the end of this one's.
            return start if found[0].start() == start and lowered[start] == "," else found[-1].start()
    return None
