"""Finds tables in lines of text: Markdown, CSV, what SQL shells print, and columns aligned with spaces."""

import re
from collections.abc import Iterator, Sequence

from otel_evidence._text.fields import Field, Layout, MakePart, Record

#: A line and where it starts.
Line = tuple[int, str]

RULE = re.compile(r"[ |:+=─┼├┤│-]*[-=─]{2}[ |:+=─┼├┤│-]*")
_CELLS = {
    mark: re.compile(rf'(?:^|(?<=[{mark}])) *+(?:"((?:[^"]|"")*+)"(?= *(?:[{mark}]|$))|([^{mark}]*+))')
    for mark in "|│\t,;"
}
# A cell between runs of spaces: "Running" and "3 days ago".
_ALIGNED = re.compile(r"\S+(?: \S+)*")
_WORD = re.compile(r"\S+")
_NUMBER = re.compile(r"[-+$¥€£]?[0-9][0-9.,:%-]*")
# A file's mode or a time of day, as `ls -l` and logs print them without headings.
_ONLY_IN_ROWS = re.compile(r"^[-dl][-r][-w][-xs]|[0-9]:[0-9]{2}")
# "30", "2m14.503s"; not "2025" or "50%"
_AMOUNT = re.compile(r"[0-9]{1,3}|[0-9][0-9a-z]*\.[0-9]+[a-z]?")
_MAX_HEADING_CHARS = 48


def read_table(lines: Sequence[Line], at: int, make: MakePart) -> tuple[Record, int] | None:
    """The table whose headings are this line, if it is one, and the index of the line after it."""
    head = lines[at][1]
    first = at + 1 + (at + 1 < len(lines) and RULE.fullmatch(lines[at + 1][1]) is not None)
    if first >= len(lines) or head.endswith((".", "。", ":", ",")) or ": " in head or head.startswith(("- ", "* ")):
        return None
    mark = next((mark for mark in _CELLS if mark in head), " " if "  " in head.strip() else None)
    if mark is None:
        return None
    columns = tuple(text for _, text in cells(head, mark, 0))
    is_ruled = first > at + 1
    if len(columns) < 2 - is_ruled or not (is_ruled or _are_headings(columns, head, mark)):
        return None

    def read(row: Record) -> list[Field | Record]:
        found = cells(texts[row.start], mark, len(columns))
        keys = ("#", *columns) if len(found) > len(columns) and mark == " " else columns  # a data frame's index
        if len(found) > len(keys):  # the last cell holds the mark itself, as a command in `ps` does
            rest = found[len(keys) - 1][0]
            found[len(keys) - 1 :] = [(rest, texts[row.start][rest : found[-1][0] + len(found[-1][1])])]
        return [
            make(row.start + start, row.start + start + len(text), key or f"#{place}", text, row.start + start)
            for place, (key, (start, text)) in enumerate(zip(keys, found, strict=False))
            if text
        ]

    texts = dict(_rows(lines, first, mark, len(columns), is_ruled))
    if not texts:
        return None
    rows: list[Field | Record] = [
        Record(start, start + len(line), Layout.OBJECT, "", read, [])
        for start, line in texts.items()
        if not RULE.fullmatch(line)
    ]
    last = first + len(texts)
    end = lines[last - 1][0] + len(lines[last - 1][1])
    return Record(lines[at][0], end, Layout.LIST, known=rows, columns=columns), last


def _are_headings(columns: Sequence[str], head: str, mark: str) -> bool:
    if any(len(text) > _MAX_HEADING_CHARS or text.count(" ") > 4 or "=" in text for text in columns):
        return False
    if _NUMBER.fullmatch(columns[0]) or _NUMBER.match(columns[0]) or ":" in columns[0]:
        return False
    if _ONLY_IN_ROWS.search(head) or sum(map(bool, map(_AMOUNT.fullmatch, columns))) == 1:
        return False  # a table with numbers for headings has several
    return mark not in ",;" or f"{mark} " not in head or all(" " not in text for text in columns)


def _rows(lines: Sequence[Line], first: int, mark: str, width: int, is_ruled: bool) -> Iterator[Line]:
    for at in range(first, len(lines)):
        line = lines[at][1]
        if mark == " ":
            fits = "  " in line.strip() and len(line.split()) >= width - 1
        elif mark in ",;\t":
            fits = line.count(mark) == width - 1 or ('"' in line and len(cells(line, mark, 0)) == width)
        else:
            fits = (mark in line and (is_ruled or line.count(mark) >= width - 1)) or RULE.fullmatch(line) is not None
        if not fits:
            return
        yield lines[at]


def cells(line: str, mark: str, width: int) -> list[tuple[int, str]]:
    """Each cell's place in the line, and its text. `width` is how many are expected, if that is known."""
    if mark == " ":
        spaced = [(found.start(), found[0]) for found in _ALIGNED.finditer(line)]
        is_packed = len(spaced) < width or (not width and any(text.isupper() and " " in text for _, text in spaced[:1]))
        return [(found.start(), found[0]) for found in _WORD.finditer(line)] if is_packed else spaced
    parted = [
        (cell.start(cell.lastindex or 0), cell[cell.lastindex or 0].rstrip()) for cell in _CELLS[mark].finditer(line)
    ]
    return parted[line.lstrip().startswith(mark) : len(parted) - line.endswith(mark)] if mark in "|│" else parted
