"""Turns of phrase that tell what a statement does, such as giving a total or reporting a failure."""

import re
from functools import cache, lru_cache

from otel_evidence._text.lexicon import WORD_EDGE, rows


def says(cue: str, lowered: str) -> re.Match[str] | None:
    return pattern(cue).search(lowered)


@lru_cache(maxsize=8)
def says_anywhere(cue: str, answer: str) -> bool:
    """For a whole answer, which each of its statements asks about."""
    return says(cue, answer) is not None


def opens_with(cue: str, lowered: str, start: int) -> bool:
    return pattern(cue).match(lowered, start) is not None


@cache
def pattern(cue: str) -> re.Pattern[str]:
    return re.compile(f"{WORD_EDGE}(?:{'|'.join(_table()[cue])}){WORD_EDGE}")


@cache
def _table() -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for cue, row in rows("cues"):
        table.setdefault(cue, []).append(row)
    return table
