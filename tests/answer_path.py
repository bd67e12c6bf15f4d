"""Prints the functions that docs/architecture.md names on one answer's way, in its order."""

import ast
import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
# "4. `_processor/checks.py`: `Checks.end`, `Checks._check_later`."
_STEP = re.compile(r"^(\d+)\. `(\S+\.py)`: (`.+`)\.$", re.M)


class Function(NamedTuple):
    step: int
    file: str
    name: str
    first_line: int
    lines: list[str]


def functions():
    for step, file, names in _STEP.findall((ROOT / "docs/architecture.md").read_text(encoding="utf-8")):
        source = (ROOT / "otel_evidence" / file).read_text(encoding="utf-8")
        for name in re.findall(r"`(.+?)`", names):
            node = ast.parse(source)
            for part in name.split("."):
                [node] = [child for child in node.body if getattr(child, "name", None) == part]
            yield Function(int(step), file, name, node.lineno, source.splitlines()[node.lineno - 1 : node.end_lineno])


if __name__ == "__main__":
    for each in functions():
        print(f"# {each.step}. otel_evidence/{each.file}:{each.first_line} {each.name}", *each.lines, "", sep="\n")
