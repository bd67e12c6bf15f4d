"""Names the columns of rows that a query returned as bare tuples."""

import re

_SELECTED = re.compile(
    r"\bselect\s+(?:distinct\s+)?((?:[^()]|\((?:[^()]|\([^()]{0,200}\)){0,300}\)){1,1500}?)\sfrom\b", re.I
)
_COLUMN = re.compile(r"(?:[^,(]|\((?:[^()]|\([^()]{0,200}\)){0,300}\)){1,400}")
_ALIAS = re.compile(r"""(?:\sas\s+|\)\s+|^\w{1,30}\.)[\\"'`]{0,2}(\w{1,60})[\\"'`]{0,2}$""", re.I)


def selected_columns(arguments: str) -> tuple[str, ...]:
    """Of the last SELECT: `total` for "SUM(x) AS total", and "SUM(x)" where it has no alias."""
    selected = _SELECTED.findall(arguments[:4000].replace("\\n", " "))
    columns = [column.strip() for column in _COLUMN.findall(selected[-1])] if selected else []
    if any(column.endswith("*") for column in columns):
        return ()
    return tuple(alias[1] if (alias := _ALIAS.search(column)) else column for column in columns)
