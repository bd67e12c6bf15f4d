"""Our regular expressions must mean the same on every Python that we support."""

import re
from pathlib import Path

import otel_evidence

# "(?:ab?c)*+"; not "[abc]*+" or "(?>(?:ab?c)*)"
POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[0-9,]+\}+)\+")


def test_no_group_is_repeated_possessively():
    """Before 3.11.5, as on Debian 12, such a group keeps a repeat that failed halfway (CPython gh-106052)."""
    files = [path for path in Path(otel_evidence.__file__).parent.rglob("*") if path.suffix in (".py", ".txt")]
    assert len(files) > 100
    assert [path.name for path in files if POSSESSIVE_GROUP.search(path.read_text(encoding="utf-8"))] == []
