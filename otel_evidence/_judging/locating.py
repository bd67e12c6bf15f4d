"""Finds in a text what a judge copied from it."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

from otel_evidence._health.wording import unescaped
from otel_evidence._model import lazy

# A number with its point, a run of letters, an escape, or any other character. Chinese goes by the character.
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[A-Za-z\u00c0-\u024f\u0370-\u052f]+|\\{1,8}(?:u[0-9a-fA-F]{4}|[nrt])|\S")
#: What a copy may lose or gain, beside white space and case.
_LAYOUT = frozenset("\"'“”‘’*_`\\")
_MARGIN_CHARS = 20


class Searchable:
    """Matches whole numbers and words only, so that "4 days" is not found in "14 days"."""

    def __init__(self, text: str) -> None:
        self.text = text

    def find(self, copy: str) -> Iterator[tuple[int, int]]:
        """The start and end of each place that has it."""
        wanted = [token for token, _, _ in _tokens(copy.strip().rstrip(".。"))]
        if not wanted:
            return
        joined, offsets, tokens = self._index
        needle, at = f" {' '.join(wanted)} ", -1
        while (at := joined.find(needle, at + 1)) >= 0:
            first = bisect_left(offsets, at)
            start, end = tokens[first][1], tokens[first + len(wanted) - 1][2]
            exact = self.text.find(copy.strip(), max(0, start - 4), end + 4)
            is_exact = 0 <= exact <= start and end <= exact + len(copy.strip())
            yield (exact, exact + len(copy.strip())) if is_exact else (start, end)

    def find_one(self, copy: str) -> tuple[int, int] | None:
        """A faithful copy is found without reading a long text word by word."""
        if (at := self.text.find(copy)) >= 0:
            offset = max(0, at - _MARGIN_CHARS)
            for start, end in Searchable(self.text[offset : at + len(copy) + _MARGIN_CHARS]).find(copy):
                if at <= offset + start < at + len(copy):
                    return offset + start, offset + end
        return next(self.find(copy), None)

    @lazy
    def _index(self) -> tuple[str, list[int], list[tuple[str, int, int]]]:
        tokens = _tokens(self.text)
        offsets = list(accumulate((len(token) + 1 for token, _, _ in tokens), initial=0))
        return f" {' '.join(token for token, _, _ in tokens)} ", offsets, tokens


def _tokens(text: str) -> list[tuple[str, int, int]]:
    tokens: list[tuple[str, int, int]] = []
    for match in _TOKEN.finditer(text):
        token, start = match[0], match.start()
        if token[0] == "\\" and (token := unescaped(token))[0] == "\\":
            continue
        # An escaped letter, as in "caf\u00e9", belongs to the word around it.
        if tokens and tokens[-1][2] == start and _is_spelled(token) and _is_spelled(tokens[-1][0]):
            before, start, _ = tokens.pop()
            token = before + token
        if token not in _LAYOUT and not token.isspace():
            tokens.append((token.lower(), start, match.end()))
    return tokens


def _is_spelled(token: str) -> bool:
    return token[-1].isalpha() and token[-1] < "\u0530"
