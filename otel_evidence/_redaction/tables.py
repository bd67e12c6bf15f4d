"""Finds the values that a heading governs, in a table of lines, of HTML or of lists."""

import re
from collections.abc import Iterator
from itertools import takewhile

from otel_evidence._redaction import names, values
from otel_evidence._redaction.detectors import Scan, Secret, regex
from otel_evidence._redaction.lines import Lines, Row, Stretch
from otel_evidence._redaction.names import Holds
from otel_evidence._redaction.values import QUOTE

_MAX_HEAD_CHARS = 4000
# What follows a name that may fill a cell: the end of an HTML cell, of an item of a list, or of a cell in a line.
_CELL_END = regex(
    rf"""(?:\ \(\w{{1,12}}\))?(?:[*`]{{1,2}}|{QUOTE})?:?(?:(?P<html>(?:</\w{{1,6}}>)?\s*</t[hd]>)
        |(?P<item>\ *+[,\])}}\r\f\n])|\ *+[|│\t;]|\ \ |(?:\ \w{{1,20}}+){{1,6}}+(?:\ \ |[\r\f\n]))""",
    re.VERBOSE,
)
# "User name", "price ($)", "/db/password", "Rows: id" and ""; not a value, code or a sentence.
_HEADING = regex(
    r"(?:[\w ]{0,60}: )?[\ufeff*`#_/]{0,2}"
    r"(?:([^\W\d][\w./%?-]{0,60}+(?<!\.)(?: [\w/%#&-][\w./-]{0,20}+){0,3})(?: ?\([^()]{1,12}\))?)?:?[*`]{0,2}"
)
_VALUE_HEADINGS = ("value", "val", "setting", "值")
_IDENTIFIER = regex(r"[A-Za-z]++(?:_[A-Za-z]++)++")
_HTML_CELL = regex(r"<tr\b|<t[hd]\b[^<>]{0,400}>(?:\s|<(?!/t)[^<>]{1,400}>)*+([^<]*+)", re.IGNORECASE)
# Matched backwards from a name: the bracket of the list that it stands in, alone or as `{"name": ..., "type": ...}`.
_LIST_START = regex(r"[^\[\](){}]*+(?:\{(?:\s*+,\}[^{}]*+\{)*+\s*+)?[\[(]")
_NAME_IN_OBJECT = regex(rf"(?i)name{QUOTE}: ?{QUOTE}([^\\\"']*+)")
# Up to the next list, and a second bracket if that is a list of lists.
_NEXT_LIST = regex(r"([^\[(]{0,200}+)([\[(]\s*+)?[\[(]")
# What stands before the first row, unless that opens a list of lists.
_BEFORE_ROWS = regex(r"(?i)(?:^[\])],?|values)\s*\Z")
_ROWS_KEY = regex(r"(?:rows|data|values|records|results?)\W{1,12}\[\s*[\[(]")


def values_under(scan: Scan, name_start: int, name_end: int) -> list[Secret]:
    """Every secret of the table in which this name fills a cell, unless that table has been read."""
    after = _CELL_END.match(scan.text, name_end)
    if not after or name_end in scan.table_cells:
        return []
    if after["html"]:
        rows = _html_rows(scan, name_start)
    elif len(rows := _list_rows(scan, name_start) if after["item"] else []) < 2:
        lines = Lines(scan, name_start).rows()
        rows = rows or lines if len(lines) < 2 else lines
    if len(rows) > 1:
        scan.table_cells.update(end for row in rows for _, end in row)
    return [*_in_columns(scan, rows), *_in_rows(scan, rows)] if rows and rows[0] else []


def _in_columns(scan: Scan, rows: list[Row]) -> Iterator[Secret]:
    text, head = scan.text, rows[0]
    headings = [_heading(text, cell) for cell in head]
    if 5 * headings.count(None) > len(head):
        return
    # Prose, code and a list of pairs can pass for a table, so there a plain word is no secret.
    is_plain = len(head) == 1 or text[head[0][1] : head[1][0]] in (" ", ", ")
    for column, name in enumerate(headings):
        if holds := values.holds_of(scan, name or ""):
            is_certain = not is_plain and (column, len(head)) != (0, 2)
            for row in rows[1:]:
                # A cell with a comma in it pushes the rest along, so the secret may be in any of these.
                for cell in row[column : column + 1 + max(0, len(row) - len(head))]:
                    yield from _in_cell(scan, cell, holds, is_certain=is_certain and len(row) <= len(head))


def _in_rows(scan: Scan, rows: list[Row]) -> Iterator[Secret]:
    """A row may be a name and its value."""
    headings = [(_heading(scan.text, cell) or "").lower() for cell in rows[0]]
    named = [column for column, name in enumerate(headings) if name.endswith(_VALUE_HEADINGS)]
    for column in named or [1] * (len(headings) == 2):
        for row in rows:
            for cell in row[:column] if column < len(row) else ():
                scan.spend(1)
                if holds := values.holds_of(scan, _heading(scan.text, cell) or ""):
                    yield from _in_cell(scan, row[column], holds, is_certain=bool(named) and row is not rows[0])


def _heading(text: str, cell: Stretch) -> str | None:
    heading = _HEADING.fullmatch(text, *cell)
    name = heading and (heading[1] or "")
    return None if name and "_" not in name and values.looks_random(name, 10) else name


def _in_cell(scan: Scan, cell: Stretch, holds: Holds, *, is_certain: bool) -> list[Secret]:
    written = scan.text[slice(*cell)]
    value = written.strip("`*")
    if holds is not Holds.DROPPED and holds not in names.NUMBERS:
        if is_certain and " " in value and values.is_sentence(value):
            return []
        is_word = " " in value or _IDENTIFIER.fullmatch(value) or _CODE_MARK.search(value)
        if not is_certain and (is_word or values.is_prose(value.rstrip(".:"), may_be_a_word=False)):
            return []
    start = cell[0] + written.find(value)
    return values.secrets_in(scan, start, start + len(value), holds)


_CODE_MARK = regex(r"""["'(){}\[\]<>]|[a-z]\.[a-z]|\w=\w|^[^\w]*$|^(?:[a-z]+|[A-Z][a-z]+)(?:[A-Z][a-z]{2,})+$""")


def _html_rows(scan: Scan, name_start: int) -> list[Row]:
    text = scan.text
    start, end = max(0, text.rfind("<table", 0, name_start)), text.find("</table", name_start)
    end = len(text) if end < 0 else end
    scan.spend((end - start) // 20)
    rows: list[Row] = [[]]
    for cell in _HTML_CELL.finditer(text, start, end):
        if cell[1] is None:
            rows.append([])
        else:
            rows[-1].append((cell.start(1), cell.start(1) + len(cell[1].rstrip())))
    return [row for row in rows if row]


def _list_rows(scan: Scan, name_start: int) -> list[Row]:
    """A list of names, and the lists that follow it: `(user, password) VALUES ('bob', 'x')`."""
    text = scan.text
    before = text[max(0, name_start - _MAX_HEAD_CHARS) : name_start]
    if not (opening := _LIST_START.match(before[::-1])):
        return []
    items = list(values.items(scan, name_start - opening.end()))
    head, end = [_name_in(scan, *item) for item in items], items[-1][1]
    if not any(start <= name_start < stop for start, stop in head):
        return []
    if text.startswith(") FROM stdin;", end):  # a dump of PostgreSQL
        lines = Lines(scan, end + 2)
        return [head, *takewhile(lambda row: len(row) > 1, (lines.split(line, "\t") for line in lines.below()))]
    rows = _lists_from(scan, end, len(head))
    if not rows and (keys := list(_ROWS_KEY.finditer(before))):  # sorted keys put "data" before "headers"
        rows = _lists_from(scan, name_start - len(before) + keys[-1].start(), len(head))
    return [head, *rows]


def _name_in(scan: Scan, start: int, end: int) -> Stretch:
    start, end = values.unquoted(scan, start, end)
    name = scan.text.startswith("{", start) and _NAME_IN_OBJECT.search(scan.text, start, end)
    return name.span(1) if name else (start, end)


def _lists_from(scan: Scan, at: int, width: int) -> list[Row]:
    rows: list[Row] = []
    skips = 2  # a list of types or an index may stand between the names and the rows
    while (opening := _NEXT_LIST.match(scan.text, at)) and skips >= 0:
        if rows and opening[1][1:].strip() not in (",", ""):
            break
        items = list(values.items(scan, opening.end() - 1))
        at = items[-1][1]
        if rows or (len(items) == width and (opening[2] or _BEFORE_ROWS.search(opening[1]))):
            rows.append([values.unquoted(scan, *item) for item in items])
        else:
            skips -= 1
    return rows
