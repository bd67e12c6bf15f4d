"""Figures as plain text that lines up in a terminal."""

from collections.abc import Sequence

from rich.cells import cell_len

from otel_evidence._health.wording import short_line

_MAX_NAME_CHARS = 60


def table(head: Sequence[str], rows: Sequence[Sequence[str]], *, names: int = 1) -> str:
    """The first `names` columns hold users' text, and stand to the left; the others are figures."""
    lines = [[short_line(text, _MAX_NAME_CHARS, "...") for text in row] for row in (head, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def padded(column: int, text: str) -> str:
        padding = " " * (widths[column] - cell_len(text))
        return text + padding if column < names else padding + text

    return "\n".join("  ".join(padded(column, text) for column, text in enumerate(line)).rstrip() for line in lines)
