"""Names the columns of rows that a query or a command returned without headings."""

import re
from collections.abc import Sequence

from otel_evidence._text.escapes import decode, opened

_LISTED = r"((?:[^()]|\([^()]{0,200}\)){1,6000})"
_SELECTED = re.compile(
    r"\bselect\s+(?:distinct\s+)?((?:[^()]|\((?:[^()]|\([^()]{0,200}\)){0,300}\)){1,1500}?)\sfrom\b", re.I
)
_COLUMN = re.compile(r"(?:[^,(]|\((?:[^()]|\([^()]{0,200}\)){0,300}\)){1,400}")
_ALIAS = re.compile(r"""(?:\sas\s+|\)\s+|^\w{1,30}\.)[\\"'`]{0,2}(\w{1,60})[\\"'`]{0,2}$""", re.I)
_ONE_TABLE = re.compile(r"""\bselect\s+\*\s+from\s+[\\"`]{0,2}(\w{1,60})(?!.{0,300}\bjoin\b)""", re.I)
_CONSTRAINTS = frozenset(["primary", "foreign", "unique", "constraint", "check", "key"])
_COMMANDS = (
    (re.compile(r"\buniq -c\b"), ("count", "")),
    (re.compile(r"\bwc -l\b"), ("line count", "")),
    (re.compile(r"\bdu(?: -[acdskx0-9]{1,5})* (?!-)"), ("size_kb", "")),
)


def printed_columns(arguments: str) -> tuple[str, ...]:
    return next((columns for command, columns in _COMMANDS if command.search(arguments, 0, 600)), ())


def selected_columns(arguments: str, schemas: Sequence[str] = ()) -> tuple[str, ...]:
    """Of the last SELECT: `total` for "SUM(x) AS total", and "SUM(x)" where it has no alias. `schemas` explain "*"."""
    selected = _SELECTED.findall(arguments[:4000].replace("\\n", " "))
    columns = [column.strip() for column in _COLUMN.findall(selected[-1])] if selected else []
    if any(column.endswith("*") for column in columns):
        table = _ONE_TABLE.search(arguments, 0, 4000)
        return _declared(table[1], schemas) if table and len(columns) == 1 else ()
    return tuple(alias[1] if (alias := _ALIAS.search(column)) else column for column in columns)


def _declared(table: str, schemas: Sequence[str]) -> tuple[str, ...]:
    created = re.compile(rf"""create table (?:if not exists )?["`]?{table}["`]? ?\({_LISTED}""", re.I)
    for schema in reversed(schemas):
        if found := created.search(opened(decode(schema))):
            names = (column.split()[0].strip('"`[]') for column in _COLUMN.findall(found[1]) if column.strip())
            return tuple(name for name in names if name.lower() not in _CONSTRAINTS)
    return ()
