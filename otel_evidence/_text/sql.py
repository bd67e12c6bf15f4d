"""Names the columns of rows that a query or a command returned without headings."""

import re
from collections.abc import Mapping, Sequence

from otel_evidence._text.escapes import decode, opened

#: The columns of each table, by its name in lower case.
Schema = Mapping[str, tuple[str, ...]]

_CREATED = re.compile(
    r"""create table (?:if not exists )?["`]?(\w{1,60})["`]? ?\(((?:[^()]|\([^()]{0,200}\)){1,6000})""", re.I
)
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


def selected_columns(arguments: str, schemas: Sequence[Schema] = ()) -> tuple[str, ...]:
    """Of the last SELECT: `total` for "SUM(x) AS total", and "SUM(x)" where it has no alias. `schemas` explain "*"."""
    selected = _SELECTED.findall(arguments[:4000].replace("\\n", " "))
    columns = [column.strip() for column in _COLUMN.findall(selected[-1])] if selected else []
    if any(column.endswith("*") for column in columns):
        table = _ONE_TABLE.search(arguments, 0, 4000)
        name = table[1].lower() if table and len(columns) == 1 else ""
        return next((schema[name] for schema in reversed(schemas) if name in schema), ())
    return tuple(alias[1] if (alias := _ALIAS.search(column)) else column for column in columns)


def declared_tables(text: str) -> Schema:
    return {table.lower(): _names(listed) for table, listed in _CREATED.findall(opened(decode(text)))}


def _names(listed: str) -> tuple[str, ...]:
    names = (column.split()[0].strip('"`[]') for column in _COLUMN.findall(listed) if column.strip())
    return tuple(name for name in names if name.lower() not in _CONSTRAINTS)
