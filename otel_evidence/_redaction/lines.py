"""Splits the lines around a name into rows of cells: CSV, Markdown, and the tables that shells print.

A row that does not fit is read as well as it can be, and does not end its table: the rest would leak.
"""

from collections.abc import Iterator
from itertools import chain, takewhile

from otel_evidence._redaction.detectors import Scan, Secret, regex
from otel_evidence._redaction.nesting import Node, Region
from otel_evidence._redaction.search import ESCAPE
from otel_evidence._redaction.tables import Row, in_table
from otel_evidence._text.columns import cells

#: Where a line starts and ends.
_Line = tuple[int, int]

_MAX_HEAD_CHARS, _MAX_LINE_CHARS = 4000, 100_000
_BARS = str.maketrans("│┃║┆", "||||")
_RULE = regex(r"(?=.*[-=─━═]{2})[\s|:+=\u2500-\u257f-]*+|\s*+\\++(?:hline|midrule)")
# Other marks part cells only in a line of nothing but names: "user:password:role", but not "user: bob".
_NAMES = regex(r"(?:# ?)?[\w.-]++( ?)([:^~\x01])(?>(?:\1[\w.-]++\1\2)*)\1[\w.-]++\s*+")
_WORD = regex(r"\S+")
_INNER_QUOTE = regex(r'\\+"(\\+")?')


def in_lines(scan: Scan, region: Region, at: int) -> list[Secret]:
    """Every secret of the table that has this offset in a line, unless that table has been read."""
    if scan.in_tables[at]:
        return []
    lines = Lines(scan, region, at)
    rows = lines.rows()
    if not (head := rows[0]):
        return []
    start, end = head[0].start, rows[-1][-1].end
    scan.in_tables[start:end] = b"\1" * (end - start)
    if len(rows) < 2:
        return in_table(scan, rows)
    gap = scan.text[head[0].end : head[1].start if head[1:] else head[0].end + 1]
    is_spaced = gap in (" ", ", ") if head[1:] else gap not in ('"', "'", "\\")
    is_ruled = any(rule in scan.text[head[-1].end : rows[1][0].start] for rule in ("--", "──"))
    return in_table(scan, rows, is_loose=is_spaced and not is_ruled)


def split(scan: Scan, stretch: _Line, mark: str) -> Row:
    start, line = stretch[0], scan.text[slice(*stretch)].rstrip(" \r" + ESCAPE + "\\" * (mark == "&"))
    if "\\" in line:  # quotes around a cell, in a table that is itself in a string
        line = _INNER_QUOTE.sub(lambda quote: "_" * len(quote[0]) if quote[1] else '"'.rjust(len(quote[0])), line)
    if mark == "|":
        line = line.replace("||", " |") if line.lstrip().startswith("||") else line.translate(_BARS)
    elif mark not in ("", " ", ",", ";"):
        line, mark = line.replace(mark, "\t"), "\t"
    parts = cells(line, mark, 0) if mark else [(word.start(), word[0]) for word in _WORD.finditer(line)]
    scan.spend(2 * len(parts))
    return [Node(start + at, start + at, start + at + len(cell)) for at, cell in parts]


class Lines:
    """The line at an offset, and those above and below it."""

    def __init__(self, scan: Scan, region: Region, at: int) -> None:
        self._scan, self._text, self._region = scan, scan.text, region
        self._own = self._line_at(at)

    def rows(self) -> list[Row]:
        """The table that this line belongs to, from its first row."""
        line = self._text[slice(*self._own)].translate(_BARS)
        named = _NAMES.fullmatch(line)
        marks = "&" if " & " in line and line.rstrip().endswith("\\") else "|\t,;"  # LaTeX
        mark = next((mark for mark in marks if mark in line), named[2] if named else " ")
        below = self.below(may_be_spaced=mark != " ")
        first = next(below, None)
        # One space parts columns only if the next line bears that out.
        if mark == " " and first and len(split(self._scan, first, "")) == len(line.split()):
            mark = ""
        own = split(self._scan, self._own, mark)
        above = (split(self._scan, line, mark) for line in self._above()) if len(own) > 1 and mark else ()
        rows = [*reversed(list(takewhile(lambda row: len(row) == len(own), above))), own]
        for stretch in chain([first], below) if first else ():
            row = split(self._scan, stretch, mark)
            if len(row) != len(own) and mark in ("", " ") and len(own) > 1:
                row = self._aligned(stretch, rows[0]) if "  " in self._text[slice(*stretch)].strip() else []
            if not row or (len(row) == 1) != (len(own) == 1):
                break
            rows.append(row)
        return rows

    def below(self, *, may_be_spaced: bool = False) -> Iterator[_Line]:
        """As far as a blank line, unless they are double-spaced. Rules between them are left out."""
        start, end = self._own
        is_spaced = after_blank = False
        while self._text.startswith("\n", end, self._region.end):
            start, end = self._line_at(end + 1)
            if not (line := self._text[start:end].rstrip()):
                is_spaced = is_spaced or (may_be_spaced and start == self._own[1] + 1)
                if not is_spaced or after_blank:
                    return
            after_blank = not line
            if line and not _RULE.fullmatch(line):
                yield start, end

    def _above(self) -> Iterator[_Line]:
        start, end = self._own
        while start > self._region.start and self._text[start - 1] == "\n":
            start, end = self._line_at(start - 1)
            line = self._text[start:end].rstrip()
            if line.endswith((":", ".", "：", "。")):
                return
            if not _RULE.fullmatch(line):
                yield start, end

    def _line_at(self, at: int) -> _Line:
        earliest, latest = max(self._region.start, at - _MAX_HEAD_CHARS), min(self._region.end, at + _MAX_LINE_CHARS)
        start, end = self._text.rfind("\n", earliest, at) + 1 or earliest, self._text.find("\n", at, latest)
        end = latest if end < 0 else end
        self._scan.spend(3 + (end - start) // 20)
        return start, end

    def _aligned(self, stretch: _Line, head: Row) -> Row:
        """With an empty or a packed cell, only their place tells the columns apart."""
        shift = self._line_at(head[0].start)[0] - stretch[0]
        row = [Node(stretch[0], stretch[0], stretch[0]) for _ in head]
        for word in split(self._scan, stretch, ""):
            self._scan.spend(len(head) // 4)
            if begun := [at for at, cell in enumerate(head) if cell.start < word.end + shift]:
                cell = row[next((at for at in begun if head[at].end > word.start + shift), begun[-1])]
                cell.start, cell.end = cell.start if cell.end > cell.start else word.start, word.end
        return row
