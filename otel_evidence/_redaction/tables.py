"""Finds the values that a heading governs. Lines, lists, tags and SQL all come here as rows of cells."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from otel_evidence._redaction import looks, names
from otel_evidence._redaction.detectors import Scan, Secret, regex
from otel_evidence._redaction.names import Holds, is_a
from otel_evidence._redaction.nesting import CALL, Node
from otel_evidence._redaction.values import secrets_in

Row = list[Node]

# "User name", "price ($)", "/db/password", "Rows: id" and ""; not a value, code or a sentence.
_HEADING = regex(
    r"(?:[\w ]{0,60}: |\w++\[\d++\]\{)?[\ufeff*`#_/ ]{0,2}"
    r"(?:([^\W\d](?>(?:[\w./%?-]|[\u0900-\u0e7f]){0,60})(?<!\.)(?: [\w/%#&-][\w./-]{0,20}+){0,3})"
    r"(?: ?\((?!\d)[^()]{1,12}\))?)?\}?:?[*`]{0,2}"
)
_ADDRESS = regex(r"([A-Z]{1,2})(\d{1,7})")
_OWNERS = ("user", "username", "login", "account", "email", "id", "name", "role", "owner")
#: How many records may be wrapped around a cell, around a row, and around the headings of a table.
_WRAPPERS = 3


def in_table(scan: Scan, rows: list[Row], *, is_loose: bool = False) -> list[Secret]:
    """It `is_loose` if prose or code could pass for it. A value must then look like a secret."""
    return [*_in_columns(scan, rows, is_loose), *_in_rows(scan, rows)] if rows and rows[0] else []


def in_lists(scan: Scan, path: list[Node]) -> list[Secret]:
    """The secrets of the table of lists or elements that has the last node among its headings or in a row."""
    if _ADDRESS.fullmatch(path[-1].key):
        return _in_sheet(scan, path[-2])
    is_cell = not path[-1].key or _is_content(path[-1]) or any(node.key == "td" for node in path[-_WRAPPERS:])
    for end in range(len(path) - 1, max(1, len(path) - 2 - _WRAPPERS), -1):
        head = path[end - 1]
        is_head = (is_a("headings", head.key) or (is_cell and _is_row(head))) and head not in scan.seen
        if is_head and _is_list(head) and (found := _with_rows(scan, path[:end], path[-1])):
            return found
    return []


def _in_sheet(scan: Scan, sheet: Node) -> list[Secret]:
    """`{"A1": "User", "B1": "Password", "A2": ...}`, which leaves empty cells out."""
    if sheet in scan.seen:
        return []
    scan.seen.add(sheet)
    rows: dict[str, dict[str, Node]] = defaultdict(dict)
    for cell in sheet.children:
        if address := _ADDRESS.fullmatch(cell.key):
            rows[address[2]][address[1]] = cell
    columns, empty = sorted({column for row in rows.values() for column in row}), Node(0, 0, 0)
    scan.spend(len(rows) * len(columns))
    table = [[row.get(column, empty) for column in columns] for row in rows.values()]
    return in_table(scan, table) if "B" in columns else []  # "Q1" and "A1" are a question and its answer


def _with_rows(scan: Scan, path: list[Node], name: Node) -> list[Secret]:
    """The list with the name is one of the nearest rows, or their headings: `{"columns": [...], "rows": [...]}`."""
    *above, head = path
    is_bracket, is_keyed = scan.text[head.start] in "{[(", is_a("headings", head.key)
    if is_bracket and not (is_keyed or name.is_literal):  # names in code
        return []
    for top in reversed(above[-_WRAPPERS:]):
        if (rows := scan.once(_rows_in, top, len(head.cells()), not is_keyed)) and rows != [head]:
            break
    rows = rows if head in rows else [head, *rows]
    scan.seen.update([head] if is_keyed else rows)
    found = in_table(scan, [row.cells() for row in rows])
    if not is_bracket or (scan.text[above[-1].start] == "{" if is_keyed else top is not path[0] and _is_list(top)):
        return found
    # Brackets that no list or object joins may have nothing in common.
    return [one for one in found if one.hint or one.value.isdigit() or looks.may_be_a_password(one.value)]


def in_cell(scan: Scan, cell: Node, holds: Holds, is_certain: bool) -> Iterator[Secret]:
    for leaf in _contents(cell):
        scan.spend(1)
        written = scan.text[leaf.start : leaf.end]
        value = written.strip("`*") or written
        is_secret = not (" " in value and looks.is_sentence(value)) if is_certain else looks.is_unlike_a_word(value)
        if is_secret or holds not in names.CREDENTIALS:
            start = leaf.start + written.find(value)
            yield from secrets_in(scan, start, start + len(value), holds)


def _in_columns(scan: Scan, rows: list[Row], is_loose: bool) -> Iterator[Secret]:
    """Any row may be headings, as what looks like the first may be a title, or one table may follow another."""
    columns: dict[int, tuple[Holds, bool]] = {}
    width = len(rows[0])
    for head, row in pairwise(rows):
        if (head is rows[0] or all(_heading(scan, cell) is not None for cell in head)) and (
            named := dict(_named_columns(scan, head, is_loose or head is not rows[0]))
        ):
            columns, width = named | columns, len(head)
        if row is rows[1] and [_written(scan, cell) for cell in head] == [_written(scan, cell) for cell in row]:
            continue  # Athena gives its headings twice
        extra = max(0, len(row) - width)
        for column, (holds, is_certain) in columns.items():
            # A cell with a comma in it pushes the rest along, so the secret may be in any of these.
            for cell in row[column : column + 1 + extra]:
                yield from in_cell(scan, cell, holds, is_certain and not extra)


def _named_columns(scan: Scan, head: Row, is_loose: bool) -> Iterator[tuple[int, tuple[Holds, bool]]]:
    """What columns hold, and whether that is certain."""
    headings = [_heading(scan, cell) for cell in head]
    is_odd = headings.count(None) > len(head) // 5
    # `auth,` in a list of arguments, and "Rule:  api-key" among other fields
    if len(head) == 2 and (not headings[-1] or [_written(scan, cell)[-1:] == ":" for cell in head] == [True, False]):
        return
    if is_odd and (is_loose or len(head) < 3 or 3 * headings.count(None) > 2 * len(head)):
        return
    for column, name in enumerate(headings):
        if holds := names.holds_of(name or "", scan.privacy):
            may_be_a_pair = (column, len(head)) == (0, 2) and (headings[1] or "").lower() not in _OWNERS
            yield column, (holds, not (is_loose or is_odd or may_be_a_pair))


def _in_rows(scan: Scan, rows: list[Row]) -> Iterator[Secret]:
    """A row may be a name and its value."""
    headings = [(_heading(scan, cell) or "").lower() for cell in rows[0]]
    named = [column for column, name in enumerate(headings) if name.endswith(("value", "val", "setting", "值"))]
    for column in named or [1] * (len(headings) == 2):
        for row in rows:
            for cell in row[:column] if column < len(row) else ():
                if holds := names.holds_of(name := _heading(scan, cell) or "", scan.privacy):
                    value = scan.text[row[column].start : row[column].end]
                    is_variable = name.isupper() and "_" in name and not value.isupper()
                    is_certain = is_variable or (bool(named) and row is not rows[0])
                    yield from in_cell(scan, row[column], holds, is_certain)


def _heading(scan: Scan, cell: Node) -> str | None:
    heading = _HEADING.fullmatch(_written(scan, cell))
    return heading and (heading[1] or "")


def _written(scan: Scan, cell: Node) -> str:
    scan.spend(2)
    named = [field for field in cell.children if field.key.lower() in ("name", "columnname", "column_name", "title")]
    leaf = next(iter(named or _contents(cell)), cell)
    return scan.text[leaf.start : leaf.end]


def _contents(cell: Node) -> list[Node]:
    """What a cell says, without its wrappers' ids and types."""
    leaves = list(cell.leaves())
    return [*filter(_is_content, leaves)] or [leaf for leaf in leaves if leaf.column >= 0]


def _is_content(node: Node) -> bool:
    return is_a("value", node.key) or is_a("content", node.key)


def _is_list(node: Node) -> bool:
    keys = [child.key for child in node.children[:50] if child.column >= 0 and child.key != CALL]
    return len(set(keys)) == 1 and (len(keys) > 1 or keys[0] in ("", "td"))


def _is_row(node: Node) -> bool:
    return not node.key or is_a("rows", node.key)


def _rows_in(scan: Scan, top: Node, width: int, may_be_ragged: bool, depth: int = 0) -> list[Node]:
    """The lists of this width. One that holds nothing but rows is no row itself."""
    rows = []
    for node in top.children if depth <= 2 * _WRAPPERS else ():
        scan.spend(2)
        if node.children and not (is_a("headings", node.key) and _is_list(node)):
            inner = _rows_in(scan, node, width, may_be_ragged, depth + 1)
            is_row = len(inner) < len(node.children) and _is_row(node) and _is_list(node)
            is_flat = may_be_ragged and not any(child.children for child in node.children)
            rows += [node] if is_row and (len(node.cells()) == width or (is_flat and _is_list(top))) else inner
    return rows
