"""Finds tables in lines of text: Markdown, CSV, HTML, data frames, and what shells print with or without headings."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, repeat

from otel_evidence._text.fields import Field, Layout, MakePart, Record
from otel_evidence._text.units import UNITS

#: A line and where it starts.
Line = tuple[int, str]

RULE = re.compile(r"(?=.*?[-=─]{2})[ |:+=─┼├┤│-]*+")
_CELLS = {
    mark: re.compile(rf'(?:^|(?<=[{mark}])) *+(?:"((?>(?:[^"]|"")*))"(?= *(?:[{mark}]|$))|([^{mark}]*+))')
    for mark in "|│\t,;"
}
# A cell between runs of spaces: "Running" and "3 days ago".
_ALIGNED = re.compile(r"\S+(?: \S+)*")
_WORD = re.compile(r"\S+")
# Where headings stand one space apart, as those of `df` do
_PACKED_HEADING = re.compile(r"Mounted on|\S+")
_NUMBER = re.compile(r"[-+$¥€£]?[0-9][0-9.,:%-]*")
# A file's mode or a time of day, as `ls -l` and logs print them without headings.
_ONLY_IN_ROWS = re.compile(r"^[-dl][-r][-w][-xs]|[0-9]:[0-9]{2}")
# "30", "2m14.503s"; not "2025" or "50%"
_AMOUNT = re.compile(r"(?!(?:19|20)[0-9]{2}$)[0-9]{1,12}|[0-9][0-9a-z]*\.[0-9]+[a-z]?|[0-9m]{1,6}s")
# "web-1", "3900 KB": a word, with the unit that follows a number
_LOOSE_CELL = re.compile(r"[0-9.]{1,20} [KMGT]i?B\b|\S+")
_DECIMAL_COMMA = re.compile(r" [0-9.]{1,12},[0-9]{2,3}(?![0-9,])")
_HTML_ROW = re.compile(r"<tr\b[^>]{0,200}>((?:(?!<tr\b).){0,4000}?)</tr>", re.DOTALL)
_HTML_CELL = re.compile(r"<t([hd])\b[^>]{0,200}>(?:\s|<(?!/?t[hd]\b)[^>]{1,200}>){0,80}([^<]{0,2000})")
#: The rows of `describe()` in pandas.
_STATISTICS = {name: name for name in ("count", "mean", "std", "min", "25%", "75%", "max")} | {"50%": "median 50%"}
_MAX_HEADING_CHARS, _MAX_LOOSE_CELLS = 48, 6


def read_table(lines: Sequence[Line], at: int, make: MakePart) -> Record | None:
    """The table whose headings are this line, if it is one."""
    head = lines[at][1]
    first = at + 1 + (at + 1 < len(lines) and RULE.fullmatch(lines[at + 1][1]) is not None)
    if first >= len(lines) or head.endswith((".", "。", ":", ",")) or ": " in head or head.startswith(("- ", "* ")):
        return None
    is_frame = head.startswith("   ") and lines[first][1][:1].isalnum()  # its index has no heading
    mark = next((mark for mark in _CELLS if mark in head), " " if is_frame or "  " in head.strip() else None)
    if mark is None:
        return None
    columns = tuple(text for _, text in cells(head, mark, 0))
    words = _PACKED_HEADING.findall(head) if mark == " " else ()
    columns = tuple(words) if len(lines[first][1].split()) == len(words) > len(columns) and not is_frame else columns
    is_ruled = first > at + 1
    if len(columns) < 2 - (is_ruled or is_frame) or not (is_ruled or _are_headings(columns, head, mark)):
        return None
    index = "index"
    if is_frame and lines[first][1].isidentifier():
        index, first = lines[first][1], first + 1

    def read(row: Record) -> list[Field | Record]:
        found = cells(texts[row.start], mark, len(columns))
        keys = (index, *columns) if len(found) > len(columns) and mark == " " else columns
        if len(keys) > len(columns) and (statistic := _STATISTICS.get(found[0][1])):
            found, keys = found[1:], tuple(f"{statistic} {column}" for column in columns)
        if len(found) > len(keys):  # the last cell holds the mark itself, as a command in `ps` does
            rest = found[len(keys) - 1][0]
            found[len(keys) - 1 :] = [(rest, texts[row.start][rest : found[-1][0] + len(found[-1][1])])]
        return _fields(row.start, found, keys, make)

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
    return Record(lines[at][0], end, Layout.LIST, known=rows, columns=columns)


def read_rows(lines: Sequence[Line], at: int, make: MakePart, columns: tuple[str, ...]) -> Record | None:
    """Lines without headings that have tabs or numbers in the same places, as `uniq -c`, `du` and awk print them."""
    rows: list[Field | Record] = []
    shape: list[bool] = []
    for later in range(at, len(lines)):
        start, line = lines[later]
        found = _loose_cells(line)
        numeric = [_NUMBER.fullmatch(text) is not None and text.count(".") < 2 for _, text in found]
        numeric = [True] * len(found) if "\t" in line.strip() else numeric
        if not any(numeric) or numeric != (shape or numeric):
            break
        shape, keys = numeric, columns if len(columns) == len(found) else ()
        rows.append(Record(start, start + len(line), Layout.OBJECT, known=_fields(start, found, keys, make)))
    is_aligned = "\t" in lines[at][1] or "  " in lines[at][1]
    if len(rows) < (1 if len(columns) == len(shape) else 2 if is_aligned else 3):
        return None
    return Record(rows[0].start, rows[-1].end, Layout.LIST, known=rows)


def read_html(text: str, start: int, base: int, make: MakePart) -> Record | None:
    """The table that opens at `start`. `base` is where `text` stands in the whole result."""
    following = text.find("<table", start + 1)
    end = text.find("</table>", start, following if following > 0 else len(text))
    columns: tuple[str, ...] = ()
    rows: list[Field | Record] = []
    for row in _HTML_ROW.finditer(text, start, max(end, start)):
        tagged = list(_HTML_CELL.finditer(text, *row.span(1)))
        found = [(cell.start(2), cell[2].rstrip()) for cell in tagged]
        if all(cell[1] == "h" for cell in tagged):
            columns = tuple(heading for _, heading in found) or columns  # an empty row changes nothing
        else:
            fields = _fields(base, found, columns, make)
            rows.append(Record(base + row.start(), base + row.end(), Layout.OBJECT, known=fields))
    return Record(base + start, base + end + len("</table>"), Layout.LIST, known=rows) if rows else None


def _fields(base: int, found: Sequence[tuple[int, str]], keys: Sequence[str], make: MakePart) -> list[Field | Record]:
    return [
        make(base + start, base + start + len(text), key or f"#{place}", text, base + start)
        for place, ((start, text), key) in enumerate(zip(found, chain(keys, repeat("")), strict=False))
        if text
    ]


def _loose_cells(line: str) -> list[tuple[int, str]]:
    """Nothing for a line that reads as a sentence or has a key."""
    if not 0 < len(line) < 200 or ": " in line or "=" in line or line.endswith(("。", ",")):
        return []
    if "\t" in line or "  " in line.strip():
        found = [(cell.start(), cell[0]) for cell in _ALIGNED.finditer(line)]
    else:
        found = [(cell.start(), cell[0]) for cell in _LOOSE_CELL.finditer(line)]
    is_prose = any(text in UNITS for _, text in found) or (line[-1] == "." and line[-2:-1].isalnum())
    return found if 1 < len(found) <= _MAX_LOOSE_CELLS and not is_prose else []


def _are_headings(columns: Sequence[str], head: str, mark: str) -> bool:
    if any(len(text) > _MAX_HEADING_CHARS or text.count(" ") > 4 or "=" in text for text in columns):
        return False
    if _NUMBER.match(columns[0]) or ":" in columns[0] or (mark == "," and _DECIMAL_COMMA.search(head)):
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
