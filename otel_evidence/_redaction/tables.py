"""Finds the values that a heading governs. Lines, lists, tags and SQL all come here as rows of cells."""

from collections.abc import Iterator
from itertools import pairwise

from otel_evidence._redaction import looks, names
from otel_evidence._redaction.detectors import Scan, Secret, regex
from otel_evidence._redaction.names import Holds, is_a
from otel_evidence._redaction.nesting import CALL, Node
from otel_evidence._redaction.values import holds_of, secrets_in

Row = list[Node]

# "User name", "price ($)", "/db/password", "Rows: id" and ""; not a value, code or a sentence.
_HEADING = regex(
    r"(?:[\w ]{0,60}: |\w++\[\d++\]\{)?[\ufeff*`#_/ ]{0,2}"
    r"(?:([^\W\d](?:[\w./%?-]|[\u0900-\u0e7f]){0,60}+(?<!\.)(?: [\w/%#&-][\w./-]{0,20}+){0,3})"
    r"(?: ?\([^()]{1,12}\))?)?\}?:?[*`]{0,2}"
)
_OWNERS = ("user", "username", "login", "account", "email")
#: How many records may be wrapped around a cell, around a row, and around the headings of a table.
_WRAPPERS = 3


def in_table(scan: Scan, rows: list[Row], *, is_loose: bool = False) -> list[Secret]:
    """It `is_loose` if prose or code could pass for it. A value must then look like a secret."""
    return [*_in_columns(scan, rows, is_loose), *_in_rows(scan, rows)] if rows and rows[0] else []


def in_lists(scan: Scan, path: list[Node]) -> list[Secret]:
    """The secrets of the table of lists or elements that has the last node in a row or among its headings."""
    name = path[-1]
    for at in range(len(path) - 2, max(0, len(path) - 3 - _WRAPPERS), -1):
        head = path[at]
        if not _is_list(head) or scan.read.get(head):
            continue
        is_headings = is_a("headings", head.key)
        if not (is_headings or (_is_row(head) and (not name.key or name.key == "td" or _is_content(name)))):
            continue
        rows: list[Node] = []
        for top in range(at - 1, max(-1, at - 1 - _WRAPPERS), -1):
            if is_headings:
                rows = [head, *(row for row in scan.once(_rows_in, path[top], len(head.cells())) if row is not head)]
            else:
                rows = scan.once(_cousins, path[top], *(node.key for node in path[top + 1 : at + 1]))
            if len(rows) > 1:
                break
        scan.read.update(dict.fromkeys([head] if is_headings else rows, True))
        if not (name.is_literal or is_headings or scan.text[head.start] not in "{[("):
            continue  # names in code
        found = in_table(scan, [row.cells() for row in rows])
        if (
            not is_headings and scan.text[head.start] in "{[(" and not (top and _is_list(path[top]))
        ):  # the brackets may have nothing in common
            found = [secret for secret in found if secret.hint or looks.is_like_a_password(secret.value)]
        if found:
            return found
    return []


def in_cell(scan: Scan, cell: Node, holds: Holds, *, is_certain: bool) -> Iterator[Secret]:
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
        if (
            columns
            and row is rows[1]
            and all(_heading(scan, a) == _heading(scan, b) for a, b in zip(head, row, strict=False))
        ):
            continue  # Athena gives its headings twice
        extra = max(0, len(row) - width)
        for column, (holds, is_certain) in columns.items():
            # A cell with a comma in it pushes the rest along, so the secret may be in any of these.
            for cell in row[column : column + 1 + extra]:
                yield from in_cell(scan, cell, holds, is_certain=is_certain and not extra)


def _named_columns(scan: Scan, head: Row, is_loose: bool) -> Iterator[tuple[int, tuple[Holds, bool]]]:
    """What columns hold, and whether that is certain."""
    headings = [_heading(scan, cell) for cell in head]
    is_odd = headings.count(None) > len(head) // 5
    if not headings[-1] and len(head) == 2:  # `auth,` in a list of arguments
        return
    if is_odd and (is_loose or len(head) < 3 or 3 * headings.count(None) > 2 * len(head)):
        return
    for column, name in enumerate(headings):
        if holds := holds_of(scan, name or ""):
            may_be_a_pair = (column, len(head)) == (0, 2) and (headings[1] or "").lower() not in _OWNERS
            yield column, (holds, not (is_loose or is_odd or may_be_a_pair))


def _in_rows(scan: Scan, rows: list[Row]) -> Iterator[Secret]:
    """A row may be a name and its value."""
    headings = [(_heading(scan, cell) or "").lower() for cell in rows[0]]
    named = [column for column, name in enumerate(headings) if name.endswith(("value", "val", "setting", "值"))]
    for column in named or [1] * (len(headings) == 2):
        for row in rows:
            for cell in row[:column] if column < len(row) else ():
                if holds := holds_of(scan, name := _heading(scan, cell) or ""):
                    value = scan.text[row[column].start : row[column].end]
                    is_variable = name.isupper() and "_" in name and not value.isupper()
                    is_certain = is_variable or (bool(named) and row is not rows[0])
                    yield from in_cell(scan, row[column], holds, is_certain=is_certain)


def _heading(scan: Scan, cell: Node) -> str | None:
    scan.spend(2)
    named = [field for field in cell.children if field.key.lower() in ("name", "columnname", "column_name", "title")]
    leaf = next(iter(named or _contents(cell)), cell)
    heading = _HEADING.fullmatch(scan.text, leaf.start, leaf.end)
    name = heading and (heading[1] or "")
    return None if name and "_" not in name and looks.is_random(name, 10) else name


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


def _cousins(scan: Scan, top: Node, *keys: str) -> list[Node]:
    """The lists that these keys lead to."""
    nodes = [top]
    for key in keys:
        scan.spend(sum(len(node.children) for node in nodes) // 4)
        nodes = [child for node in nodes for child in node.children if child.key == key]
    return [*filter(_is_list, nodes)]


def _rows_in(scan: Scan, top: Node, width: int, depth: int = 0) -> list[Node]:
    """The lists of this width. One that holds nothing but rows is no row itself."""
    rows = []
    for node in top.children if depth <= 2 * _WRAPPERS else ():
        scan.spend(2)
        inner = _rows_in(scan, node, width, depth + 1) if node.children and not is_a("headings", node.key) else []
        is_row = len(inner) < len(node.children) and _is_row(node) and _is_list(node) and len(node.cells()) == width
        rows += [node] if is_row else inner
    return rows
