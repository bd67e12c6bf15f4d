"""Finds the values that a heading governs, in a table of lines, of HTML or of lists."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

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
_OWNERS = ("user", "username", "login", "account", "email")
# One word with a digit or a symbol in it; not code.
_UNLIKE_A_WORD = regex(r"""(?=.+[0-9!@#$%^&*])(?!.*(?:[a-z]\.[a-z]|\w=\w))[^ ,"'(){}\[\]<>]++""")
_HTML_CELL = regex(r"<tr\b|<t[hd]\b[^<>]{0,400}>(?:\s|<(?!/t)[^<>]{1,400}>)*+([^<]*+)", re.IGNORECASE)
# Matched backwards from a name: the bracket of the list that it stands in, alone or as `{"name": ..., "type": ...}`.
_LIST_START = regex(r"[^\[\](){}]*+(?:\{(?:\s*+,\}[^{}]*+\{)*+\s*+)?[\[(]")
_NAME_IN_OBJECT = regex(rf"(?i)name{QUOTE}: ?{QUOTE}([^\\\"']*+)")
# Up to the next list, and a second bracket if that is a list of lists.
_NEXT_LIST = regex(r"([^\[(]{0,200}+)([\[(]\s*+)?[\[(]")
# What stands before the first row, unless that opens a list of lists.
_BEFORE_ROWS = regex(r"(?i)(?:^[\])][,\s]|values|rows:\s+-)\s*\Z")
_LISTS_BELOW = regex(r"\s*+(?:\w{1,20}:\s*+)?\[\s*+[\[(]")
_ROWS_KEY = regex(r"(?:rows|data|values|records|results?)\W{1,12}\[\s*[\[(]")


def values_under(scan: Scan, name_start: int, name_end: int) -> list[Secret]:
    """Every secret of the table in which this name fills a cell, unless that table has been read."""
    after = _CELL_END.match(scan.text, name_end)
    if not after or scan.in_tables.find(1, name_start, name_end) >= 0:
        return []
    if after["html"]:
        rows = _html_rows(scan, name_start)
    elif len(rows := _list_rows(scan, name_start) if after["item"] else []) < 2:
        lines = _line_rows(scan, name_start)
        rows = lines if len(lines) > 1 else rows or lines
    if not rows or not rows[0]:
        return []
    if len(rows) > 1 and (start := rows[0][0][0]) < (end := rows[-1][-1][1]):
        scan.in_tables[start:end] = b"\1" * (end - start)
    return [*_in_columns(scan, rows), *_in_rows(scan, rows)]


def _in_columns(scan: Scan, rows: list[Row]) -> Iterator[Secret]:
    """Any row may be headings, as what looks like the first may be a title, or one table may follow another."""
    columns: dict[int, tuple[Holds, bool]] = {}
    width = len(rows[0])
    for head, row in pairwise(rows):
        if (head is rows[0] or all(_heading(scan.text, cell) is not None for cell in head)) and (
            named := dict(_named_columns(scan, head, row, is_first=head is rows[0]))
        ):
            columns, width = named | columns, len(head)
        extra = max(0, len(row) - width)
        for column, (holds, is_certain) in columns.items():
            # A cell with a comma in it pushes the rest along, so the secret may be in any of these.
            for cell in row[column : column + 1 + extra]:
                yield from _in_cell(scan, cell, holds, is_certain=is_certain and not extra)


def _named_columns(scan: Scan, head: Row, row: Row, *, is_first: bool) -> Iterator[tuple[int, tuple[Holds, bool]]]:
    """What columns hold, and whether that is certain: prose, code and a list of pairs can pass for a table."""
    text = scan.text
    headings = [_heading(text, cell) for cell in head]
    if not headings[-1] and len(head) == 2:  # `auth,` in a list of arguments
        return
    after = text[head[0][1] : head[1][0] if len(head) > 1 else head[0][1] + 1]
    is_bare = after in (" ", ", ") if len(head) > 1 else after not in ('"', "'", "\\")
    is_odd = headings.count(None) > len(head) // 5
    if is_odd and (is_bare or len(head) < 3 or 3 * headings.count(None) > 2 * len(head)):
        return
    is_loose = is_bare or is_odd or not is_first
    is_ruled = any(rule in text[head[-1][1] : row[0][0]] for rule in ("--", "──"))
    for column, name in enumerate(headings):
        if holds := values.holds_of(scan, name or ""):
            may_be_a_pair = (column, len(head)) == (0, 2) and (headings[1] or "").lower() not in _OWNERS
            yield column, (holds, (is_ruled and is_first) or not (is_loose or may_be_a_pair))


def _in_rows(scan: Scan, rows: list[Row]) -> Iterator[Secret]:
    """A row may be a name and its value."""
    headings = [(_heading(scan.text, cell) or "").lower() for cell in rows[0]]
    named = [column for column, name in enumerate(headings) if name.endswith(_VALUE_HEADINGS)]
    for column in named or [1] * (len(headings) == 2):
        for row in rows:
            for cell in row[:column] if column < len(row) else ():
                scan.spend(1)
                if holds := values.holds_of(scan, name := _heading(scan.text, cell) or ""):
                    is_variable = name.isupper() and "_" in name and not scan.text[slice(*row[column])].isupper()
                    is_certain = is_variable or (bool(named) and row is not rows[0])
                    yield from _in_cell(scan, row[column], holds, is_certain=is_certain)


def _heading(text: str, cell: Stretch) -> str | None:
    heading = _HEADING.fullmatch(text, *cell)
    name = heading and (heading[1] or "")
    return None if name and "_" not in name and values.looks_random(name, 10) else name


def _in_cell(scan: Scan, cell: Stretch, holds: Holds, *, is_certain: bool) -> list[Secret]:
    scan.spend(1)
    written = scan.text[slice(*cell)]
    value = written.strip("`*")
    if holds is not Holds.DROPPED and holds not in names.NUMBERS:
        if is_certain and " " in value and values.is_sentence(value):
            return []
        if not is_certain and (not _UNLIKE_A_WORD.fullmatch(value) or values.is_prose(value, may_be_a_word=False)):
            return []
    start = cell[0] + written.find(value)
    return values.secrets_in(scan, start, start + len(value), holds)


def _line_rows(scan: Scan, name_start: int) -> list[Row]:
    rows = Lines(scan, name_start).rows()
    if rows[0] and _LISTS_BELOW.match(scan.text, end := rows[0][-1][1]):  # "Columns: a, b", then "Rows: [(1, 2)]"
        return [rows[0], *(_lists_from(scan, end, len(rows[0])) or rows[1:])]
    return rows


def _html_rows(scan: Scan, name_start: int) -> list[Row]:
    text = scan.text
    start, end = max(0, text.rfind("<table", 0, name_start)), text.find("</table", name_start)
    end = len(text) if end < 0 else end
    scan.spend((end - start) // 5)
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
    scan.spend(10)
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
    start, end = values.stripped(scan, start, end)
    name = scan.text.startswith("{", start) and _NAME_IN_OBJECT.search(scan.text, start, end)
    return name.span(1) if name else (start, end)


def _lists_from(scan: Scan, at: int, width: int) -> list[Row]:
    rows: list[Row] = []
    skips = 2  # a list of types or an index may stand between the names and the rows
    while (opening := _NEXT_LIST.match(scan.text, at)) and skips >= 0:
        if rows and opening[1][1:].strip() not in (",", "", "-"):
            break
        items = list(values.items(scan, opening.end() - 1))
        at = items[-1][1]
        if rows or (len(items) == width and (opening[2] or _BEFORE_ROWS.search(opening[1]))):
            rows.append([values.stripped(scan, *item) for item in items])
        else:
            skips -= 1
    return rows
