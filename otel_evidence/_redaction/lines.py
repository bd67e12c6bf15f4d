"""Splits the lines around a name into rows of cells: CSV, Markdown, and the tables that shells print.

A row that does not fit is read as well as it can be, and does not end its table: the rest would leak.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import chain, takewhile

from otel_evidence._redaction.detectors import Scan, regex
from otel_evidence._redaction.escapes import ESCAPE
from otel_evidence._text.columns import RULE, cells

#: Where a line or a cell starts and ends.
Stretch = tuple[int, int]
Row = list[Stretch]

_MAX_HEAD_CHARS = 4000
_MAX_LINE_CHARS = 100_000
_WORD = regex(r"\S+")
_INNER_QUOTE = regex(r'\\+"(\\+")?')
_REPR_QUOTE = r"""(?<=[:=(\[] )['"]|(?<=[=(\[])['"]|['"](?=[)\]}]|, |\Z)|\A['"]"""


class Lines:
    """The line at an offset, and those above and below it. Within a string, they end at that string's quotes."""

    def __init__(self, scan: Scan, at: int) -> None:
        self._scan, self._text = scan, scan.text
        line_break = self._text.find("\n", at, at + _MAX_HEAD_CHARS)
        if line_break < 0:
            line_break = self._text.rfind("\n", max(0, at - _MAX_HEAD_CHARS), at)
        depth = self._text.count(ESCAPE, max(0, line_break - 4), line_break) if line_break > 0 else 4
        self._edge = _string_edge(depth, scan.is_json)
        self.own = self._line_at(at)

    def rows(self) -> list[Row]:
        """The table that this line belongs to, from its first row."""
        line = self._text[slice(*self.own)]
        mark = next((mark for mark in "|│\t,;" if mark in line), " ")
        below = self.below(may_be_spaced=mark != " ")
        first = next(below, None)
        # One space parts columns only if the next line bears that out.
        if mark == " " and first and len(self._words(first)) == len(line.split()):
            mark = ""
        own = self.split(self.own, mark)
        above = (self.split(line, mark) for line in self._above()) if len(own) > 1 and mark else ()
        rows = [*reversed(list(takewhile(lambda row: len(row) == len(own), above))), own]
        for stretch in chain([first], below) if first else ():
            row = self.split(stretch, mark)
            if len(row) != len(own) and not mark.strip() and mark != "\t" and len(own) > 1:
                row = self._aligned(stretch, rows[0]) if "  " in self._text[slice(*stretch)].strip() else []
            if not row or (len(row) == 1) != (len(own) == 1):
                break
            rows.append(row)
        return rows

    def below(self, *, may_be_spaced: bool = False) -> Iterator[Stretch]:
        """As far as a blank line, unless they are double-spaced. Rules between them are left out."""
        start, end = self.own
        is_spaced = after_blank = False
        while self._text.startswith("\n", end):
            start, end = self._line_at(end + 1)
            if not (line := self._text[start:end].rstrip()):
                is_spaced = is_spaced or (may_be_spaced and start == self.own[1] + 1)
                if not is_spaced or after_blank:
                    return
            after_blank = not line
            if line and not RULE.fullmatch(line):
                yield start, end

    def split(self, stretch: Stretch, mark: str) -> Row:
        if not mark:
            return self._words(stretch)
        line = self._text[slice(*stretch)].rstrip(" \r" + ESCAPE)
        if "\\" in line:  # quotes around a cell, in a table that is itself in a string
            line = _INNER_QUOTE.sub(lambda quote: "_" * len(quote[0]) if quote[1] else '"'.rjust(len(quote[0])), line)
        row = [(stretch[0] + at, stretch[0] + at + len(cell)) for at, cell in cells(line, mark, 0)]
        self._scan.spend(2 * len(row))
        return row

    def _above(self) -> Iterator[Stretch]:
        start, end = self.own
        while start > 0 and self._text[start - 1] == "\n":
            start, end = self._line_at(start - 1)
            line = self._text[start:end].rstrip()
            if line.endswith((":", ".", "：", "。")):
                return
            if not RULE.fullmatch(line):
                yield start, end

    def _line_at(self, at: int) -> Stretch:
        text, earliest = self._text, max(0, at - _MAX_HEAD_CHARS)
        start = text.rfind("\n", earliest, at) + 1 or earliest
        end = text.find("\n", at, at + _MAX_LINE_CHARS)
        end = min(len(text), at + _MAX_LINE_CHARS) if end < 0 else end
        if closing := self._edge.search(text, at, end):
            end = closing.start()
        self._scan.spend(3 + (end - start) // 20)
        return max([start, *(quote.end() for quote in self._edge.finditer(text, start, at))]), end

    def _words(self, stretch: Stretch) -> Row:
        return [word.span() for word in _WORD.finditer(self._text, *stretch)]

    def _aligned(self, stretch: Stretch, head: Row) -> Row:
        """With an empty or a packed cell, only their place tells the columns apart."""
        shift = self._line_at(head[0][0])[0] - stretch[0]
        columns: list[Row] = [[] for _ in head]
        for start, end in self._words(stretch):
            self._scan.spend(len(head) // 4)
            if begun := [at for at, cell in enumerate(head) if cell[0] < end + shift]:
                columns[next((at for at in begun if head[at][1] > start + shift), begun[-1])].append((start, end))
        return [(words[0][0], words[-1][1]) if words else (stretch[0], stretch[0]) for words in columns]


@cache
def _string_edge(depth: int, is_json: bool) -> re.Pattern[str]:
    """A quote that opens or closes a string whose line breaks have this many backslashes."""
    if is_json:
        return re.compile(rf"""(?<!\\)(?:\\{{0,{max(0, depth - 1)}}}"|{_REPR_QUOTE})""")
    return re.compile(_REPR_QUOTE if depth else "(?!)")
