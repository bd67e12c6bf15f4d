"""Cuts text into sentences."""

import re
from collections.abc import Iterator

Place = tuple[int, int]

MAX_SENTENCE_CHARS = 600
# A line, or a Chinese sentence.
_STRETCH = re.compile(
    r"(?>(?:[^\n。!?]++|[!?](?![\u3400-\u9fff]))+)(?:[。!?][\"*)]{0,3}(?: ?[\[【][^\]】]{1,12}[\]】]){0,6})?"
)
# A stop before a capital or a mark; not that of "Dr. Lee", "J. Smith", "e.g. Oslo" or "No. 5".
_STOP = re.compile(r"[.!?][\"'\x01)*]{0,3}(?: ?\[[^\] ]{1,12}\]){0,6}(?= +[^a-z ])")
_ABBREVIATION = re.compile(
    r"(?:\b(?:[A-Z]|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Nos?|vs|Inc|Ltd|Co|Corp|Fig|Sen|Rep|Gov|Gen|Lt|Sgt|Rev|approx|Art|Sec|v"
    r"|Jan|Feb|Mar|Apr|Aug|Sept?|Oct|Nov|Dec|e\.g|i\.e)(?<!°[CF])|^\W{0,4}[0-9]{1,2})$"
)


def sentences(text: str, start: int = 0, end: int | None = None) -> Iterator[Place]:
    """Where the sentences of folded text are. None is longer than a few lines, whatever its punctuation."""
    for stretch in _STRETCH.finditer(text, start, len(text) if end is None else end):
        left, right = stretch.span()
        for stop in _STOP.finditer(text, left, right):
            if stop[0][0] != "." or not _ABBREVIATION.search(text[max(left, stop.start() - 8) : stop.start()]):
                yield from _pieces(text, left, stop.end())
                left = stop.end()
        yield from _pieces(text, left, right)


def _pieces(text: str, start: int, end: int) -> Iterator[Place]:
    limit = MAX_SENTENCE_CHARS
    while end - start > limit:
        cut = max(text.rfind(mark, start + limit // 2, start + limit) for mark in (" ", "，")) + 1 or start + limit
        yield from trimmed(text, start, cut)
        start = cut
    yield from trimmed(text, start, end)


def trimmed(text: str, start: int, end: int) -> tuple[Place, ...]:
    """The stretch without the space around it, or nothing if it is blank."""
    part = text[start:end].lstrip()
    return ((end - len(part), end - len(part) + len(part.rstrip())),) if part else ()
