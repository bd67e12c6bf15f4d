"""Figures as plain text that lines up in a terminal."""

import unicodedata
from collections.abc import Sequence

from otel_evidence._health.wording import short_line

_MAX_NAME_CHARS = 60


def table(head: Sequence[str], rows: Sequence[Sequence[str]], *, names: int = 1) -> str:
    """The first `names` columns hold users' text, and stand to the left; the others are figures."""
    lines = [[short_line(text, _MAX_NAME_CHARS, "...") for text in row] for row in (head, *rows)]
    widths = [max(map(width, column)) for column in zip(*lines, strict=True)]

    def padded(column: int, text: str) -> str:
        padding = " " * (widths[column] - width(text))
        return text + padding if column < names else padding + text

    return "\n".join("  ".join(padded(column, text) for column, text in enumerate(line)).rstrip() for line in lines)


def width(text: str) -> int:
    """A Chinese character takes two cells. Rich can tell too, but takes 30 ms to import."""
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
