"""Secrets whose names stand only in SQL or in a request, while the values come later or in another text."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile

from otel_evidence._redaction import looks, names
from otel_evidence._redaction.detectors import Basis, Detector, Scan, Secret, TooTangled, regex
from otel_evidence._redaction.lines import Lines, split
from otel_evidence._redaction.names import Holds
from otel_evidence._redaction.nesting import Region, bracket_at, trees_at
from otel_evidence._redaction.tables import Row, in_cell
from otel_evidence._redaction.values import doubtful, secrets_in
from otel_evidence._text.sql import selected_columns

_QUOTES = '`"\\[]'
_NAME = r"""[\w.`"\\\[\]]{1,200}+"""
# What leads to a row: "VALUES (", the comma after the last row, and the parameters that follow a statement.
_ROW = regex(r"""(?i)\s*+(?:values|,|["'\\,\]\s]++(?:\[parameters:|\w++["\\]*+:)?)\s*+(?:\[\s*+)?(?=[(\[])""")
_INSERT = regex(rf"(?i)into ({_NAME})(?=\s++values)")
_CONSTRAINT = regex(r"(?i)(?:primary|foreign|unique|constraint|check)\b|(?:key|index) \S++ \(")
_FIRST_WORD = regex(r"\w+")
# A result of one value: bare, as a string, or as the output of a shell or an MCP tool.
_ALONE = regex(
    r"""(?s)(?:\s*+["']?|.{0,200}?\nOutput:\s++"""
    r"""|[{\[].{0,200}?["'](?:stdout|output|result|text|content|value)["']: ?["'])"""
    r"""([^\s"'{]{6,4096}+)\s*+(?:["']?\s*+\Z|["'][,}])"""
)
_BRACKET = regex(r"""[(\[](?=\s*+[-\d"'\\NnTtFf])""")
_ROW_LINE = regex(r'[^\n"\\|\t,]*+([|\t,]?)[^\n"\\]*+')


def requested(scan: Scan, requests: Sequence[str]) -> list[Secret]:
    """What a text gives in answer to requests, each written as "PASSWORD 1 3": the second of three columns."""
    found: list[Secret] = []
    with suppress(TooTangled):
        for kind, column, width in map(str.split, reversed(requests)):
            holds = Holds[kind]
            if width == "1" and (alone := _ALONE.match(scan.text)):
                is_passphrase = holds is Holds.PASSWORD and alone[1].islower() and looks.is_unlike_a_word(alone[1])
                found += secrets_in(scan, *alone.span(1), holds if is_passphrase else doubtful(holds))
            for row, is_certain in scan.once(_bare_rows) if width != "1" or scan.text.startswith("[") else ():
                scan.spend(1)
                if len(row) == int(width):
                    found += in_cell(scan, row[int(column)], holds if is_certain else doubtful(holds), is_certain)
    return found


def request_for(holds: Holds, at: int, column: int = 0, width: int = 1) -> Secret:
    return Secret(at, at, f"{holds.name} {column} {width}", Basis.REQUEST)


def _bare_rows(scan: Scan) -> list[tuple[Row, bool]]:
    """Tuples or lists in a list, which are certain to be rows, and lines, which may be anything."""
    rows = []
    for opening in _BRACKET.finditer(scan.text):
        for *above, row in trees_at(scan, opening.start())[1][:1]:
            if row.start == opening.start() and not any(node.key for node in (row, *row.children[:1])):
                rows.append((row.cells(), len(above) > 1 and any(cell.is_literal for cell in row.children)))
    lines = _ROW_LINE.finditer(scan.text)
    return rows + [(split(scan, line.span(), line[1]), False) for line in lines if line[1]]


def _read_select(scan: Scan, select: re.Match[str]) -> Iterator[Secret]:
    scan.spend(30)
    columns = tuple(select[1].replace(" ", "").split(",")) if select.lastindex else selected_columns(select[0])
    for column, name in enumerate(columns):
        holds = names.holds_of(name.strip(_QUOTES), scan.privacy)
        if holds in (*names.CERTAIN, *names.PERSONAL, Holds.DROPPED):
            yield request_for(holds, select.start(), column, len(columns))


def _read_statement(scan: Scan, statement: re.Match[str]) -> Iterator[Secret]:
    """`INSERT INTO users (name, password)`, and the same after COPY, or after CREATE TABLE for a later `SELECT *`."""
    text, head = scan.text, bracket_at(scan, statement.end())
    words = (_FIRST_WORD.search(text, cell.start, cell.end) for cell in head.cells())
    columns = {at: holds for at, word in enumerate(words) if word and (holds := names.holds_of(word[0], scan.privacy))}
    if not columns:
        return
    rows: Iterator[Row]
    if text.startswith(" FROM stdin;", head.end):
        lines = Lines(scan, trees_at(scan, head.start)[0] or Region(0, len(text)), head.end)
        rows = takewhile(lambda row: len(row) > 1, (split(scan, line, "\t") for line in lines.below()))
    elif statement[0].startswith("table"):
        width = sum(not _CONSTRAINT.match(text, cell.start) for cell in head.cells())
        certain = (column for column, holds in columns.items() if holds in names.CERTAIN)
        yield from (request_for(Holds.LIKELY, head.start, column, width) for column in certain if column < width)
        inserts = scan.once(_inserts).get(statement[1].strip(_QUOTES), ())
        rows = (row for at in inserts for row in _rows_from(scan, at))
    else:
        rows = _rows_from(scan, head.end)
    for row in rows:
        for column in filter(len(row).__gt__, columns):
            cell = row[column]
            yield from in_cell(scan, cell, columns[column], cell.is_literal)


def _inserts(scan: Scan) -> dict[str, list[int]]:
    """For each table, where its rows come without the names of their columns."""
    places: dict[str, list[int]] = {}
    for insert in _INSERT.finditer(scan.text):
        places.setdefault(insert[1].strip(_QUOTES).lower(), []).append(insert.end())
    return places


def _rows_from(scan: Scan, at: int) -> Iterator[Row]:
    while lead := _ROW.match(scan.text, at):
        row = bracket_at(scan, lead.end())
        at = row.end
        yield row.cells()


DETECTORS = (
    Detector("columns", regex(r"columns: ([\w, ]++)"), _read_select, ignores_case=True),
    Detector("select", regex(r"select\s[^;]{1,1500}?\sfrom\b"), _read_select, ignores_case=True),
    *(
        Detector(cue, regex(rf"{word}\s++(?:if not exists )?({_NAME})\s*+(?=\()"), _read_statement, ignores_case=True)
        for cue, word in (("insert replace", "into"), ("stdin", "copy"), ("create", "table"))
    ),
)
