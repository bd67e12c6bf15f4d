"""Reads JSON, Python reprs and tables into fields that know where they stand in the text.

`json.loads` would lose the offsets that quotes need, and would refuse a result that was cut short.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass(slots=True, eq=False)
class Record:
    """An object, a list or a row."""

    key: str
    parent: "Record | None"
    start: int
    end: int
    is_list: bool = False
    fields: list["Field"] = field(default_factory=list)
    children: list["Record"] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Field:
    """A plain value. `start` to `end` covers the key as well; the value as written begins at `value_start`."""

    key: str
    text: str
    record: Record
    start: int
    value_start: int
    end: int
    quoted: bool = False


_MAX_DEPTH = 40
_MAX_NESTED_STRINGS = 3
# '{"a"', "[{", "[1,", "Order(id=", "id=7 status="; not "[1] Smith" or "(see below)"
_STRUCTURED = re.compile(
    r"""\s{0,200}(?:\{\s*(?:["'}]|\w+\s?:)|[\[(]\s*(?:[\[{("'\]]|-?[0-9.]+\s*(?:,|\]\s*$)|[\w.]+\(\w+=)"""
    r"""|[\w.]+\(\w+=|\w+=\S+ \w+=)"""
)
_STRING = r""""[^"\\]*+(?:\\.[^"\\]*+)*+"?|'[^'\\]*+(?:\\.[^'\\]*+)*+'?"""
_KEY = r""""[^"\\]{0,200}+(?:\\.[^"\\]{0,200}+){0,200}+"|'[^'\\]{0,200}'|[^\W\d]\w{0,80}+|[0-9]{1,20}(?=: )"""
# A value with its key, if it has one: '"a": "x"', "paid=True", "date(2026, 3, 5)", '"items": [', "]".
_TOKEN = re.compile(
    rf"(?:(?P<key>{_KEY})\s?[:=]\s*+)?"
    rf"(?:(?P<string>{_STRING})|(?P<moment>(?:datetime\.)?date(?:time)?\([^()]{{1,80}}+\))"
    r"""|(?P<open>[\w.]{0,80}+\(|[\[{])|(?P<close>[\]})])|(?P<bare>[^\s,"'\[\]{}()]++))""",
    re.DOTALL,
)
_KEYWORD = re.compile(r"\w{1,80}=")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))", re.DOTALL)
_TABLE_RULE = re.compile(r"[ |:+-]+")
# A line of `du`, which prints no header.
_SIZE_FIRST = re.compile(r"[0-9.]{1,12}[KMGT]\t")
_LINE = re.compile(r"[^\r\n]+")


def is_structured(text: str) -> bool:
    """Whether the text starts as JSON or a Python repr does."""
    return _STRUCTURED.match(text[:400]) is not None


def read_fragment(text: str, start: int, end: int) -> Record:
    """The fields in a stretch of JSON or a repr, which need not be whole."""
    root = Record("", None, start, end)
    _read_into(root, text[start:end], range(start, end + 1), _MAX_NESTED_STRINGS)
    return root


def _read_into(root: Record, text: str, offsets: "range | list[int]", nesting: int) -> None:
    """`offsets` maps each position of `text`, which may have been unescaped, to the observation's own."""
    record, depth = root, 0
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        start, end = offsets[token.start()], offsets[token.end()]
        key = unescape(key.strip("\"'")) if (key := token["key"]) else record.key if record.is_list else ""
        if kind == "open":
            depth += 1
            if depth <= _MAX_DEPTH:
                is_list = token["open"] != "{" and not _KEYWORD.match(text, token.end())
                record.children.append(record := Record(key, record, start, offsets[-1], is_list))
        elif kind == "close":
            if 0 < depth <= _MAX_DEPTH and record.parent:
                record.end, record = end, record.parent
            depth = max(0, depth - 1)
        elif kind in ("bare", "moment"):
            record.fields.append(Field(key, token[kind], record, start, offsets[token.start(kind)], end))
        else:
            first = token.start("string") + 1
            last = token.end() - (token.end() > first and text[token.end() - 1] == text[first - 1])
            value = unescape(text[first:last])
            if nesting and value.lstrip()[:1] in ("{", "[") and is_structured(value):
                record.children.append(inner := Record(key, record, start, end))
                _read_into(inner, value, [offsets[at] for at in positions(text, first, last)], nesting - 1)
            else:
                record.fields.append(Field(key, value, record, start, offsets[first], end, quoted=True))


def unescape(written: str) -> str:
    return _ESCAPE.sub(_unescaped, written) if "\\" in written else written


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else {"n": "\n", "r": "\r", "t": "\t"}.get(escape[2], escape[2])


def positions(text: str, start: int, end: int) -> list[int]:
    """For each character of `unescape(text[start:end])`, and for its end, where it stands in `text`."""
    found: list[int] = []
    for escape in _ESCAPE.finditer(text, start, end):
        found += range(start, escape.start() + 1)
        start = escape.end()
    return [*found, *range(start, end + 1)]


def read_tables(text: str, start: int, end: int) -> Iterator[Record]:
    """Each run of lines that is CSV, TSV or a Markdown table, as a list of rows keyed by its first line."""
    if text.find("\n", start, end) < 0 and text.find("\r", start, end) < 0:
        return
    lines = [line for line in _LINE.finditer(text, start, end) if not _TABLE_RULE.fullmatch(line[0])]
    at = 0
    while at < len(lines) - 1:
        head = lines[at]
        mark = max("\t|,", key=head[0].count)
        last = at
        if _is_header(head[0], mark):
            keys = [cell[0].strip(' "') for cell in _cells(head, mark)]
            table = Record("", None, head.start(), head.end(), is_list=True)
            while last + 1 < len(lines) and len(cells := _cells(lines[last + 1], mark)) == len(keys):
                last += 1
                table.children.append(_row(table, keys, cells, lines[last]))
                table.end = lines[last].end()
            if table.children:
                yield table
        at = last + 1


def _is_header(line: str, mark: str) -> bool:
    if mark not in line or len(line) > 1000 or _SIZE_FIRST.match(line) or line.rstrip()[-1:] in tuple(".!?。,:"):
        return False
    names = line.strip().strip("|").split(mark)
    return len(names) > 1 and (mark != "," or ", " not in line) and all(len(name.split()) <= 4 for name in names)


def _cells(line: re.Match[str], mark: str) -> list[re.Match[str]]:
    """Cells may be empty, or quoted and hold the mark."""
    start, end = line.span()
    if mark == "|":
        start, end = start + line[0].startswith("|"), start + len(line[0].rstrip().removesuffix("|"))
    cell = re.compile(rf'"[^"]*+"|[^{mark}]*+')
    cells = []
    while start <= end and (found := cell.match(line.string, start, end)):
        cells.append(found)
        start = found.end() + 1
    return cells


def _row(table: Record, keys: list[str], cells: list[re.Match[str]], line: re.Match[str]) -> Record:
    row = Record("", table, *line.span())
    for key, cell in zip(keys, cells, strict=True):
        if value := cell[0].strip(' "'):
            start = cell.start() + cell[0].index(value)
            row.fields.append(Field(key, value, row, start, start, start + len(value)))
    return row
