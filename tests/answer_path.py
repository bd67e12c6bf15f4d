"""Runs the README's example, and prints its path from docs/architecture.md with the statements that ran."""

import ast
import io
import os
import re
import sys
import threading
from collections import defaultdict
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

from opentelemetry import trace

ROOT = Path(__file__).parents[1]
CALLER = "MainThread"
MARGIN = "  | "
_GAP = "..."
# "4. `_processor/checks.py`: `Checks.end`, `Checks._check_later`.", and the indented sentences below it.
_STEP = re.compile(r"^\d+\. `(\S+\.py)`: (`.+`)\.\n(?: +\S.*\n)+", re.M)
# Conditions that hand the work on, such as "not self.worker.put(job)". They are shown whatever their branch did.
_HANDS_ON = re.compile(r"\.(put|_queue_for_spans|_target)\(")


class Step(NamedTuple):
    text: str
    thread: str
    file: Path
    functions: list[str]


def section():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    return re.search(r"^## One answer.*?(?=^## )", page, re.M | re.S)[0]


def steps():
    """Each is on the thread that its heading names."""
    for part in section().split("\n### ")[1:]:
        thread = named[1] if (named := re.match(r"The thread `(\w+)`", part)) else CALLER
        for step in _STEP.finditer(part):
            yield Step(step[0], thread, ROOT / "otel_evidence" / step[1], re.findall(r"`(.+?)`", step[2]))


def run_example():
    """Returns what it printed, and the lines that ran, by file and thread. It sets up tracing for the whole process."""
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.S)[1]
    definitions, _, question = example.strip().rpartition("\n")
    files, ran, scope = {str(step.file) for step in steps()}, defaultdict(set), {"__name__": "example"}

    def note(frame, event, _):
        if (file := frame.f_code.co_filename) not in files or frame.f_code.co_name == "<module>":
            return None
        if event == "line":
            ran[file, threading.current_thread().name.removeprefix("otel_evidence ")].add(frame.f_lineno)
        return note

    os.environ["OTEL_TRACES_EXPORTER"] = "none"
    threading.settrace(note)
    with redirect_stdout(io.StringIO()) as printed:
        exec(definitions, scope)
        sys.settrace(note)
        exec(question, scope)
        sys.settrace(None)
        trace.get_tracer_provider().force_flush()
    threading.settrace(None)
    return printed.getvalue(), ran


class Listing:
    """One function, less its types, docstring and imports, the branches not taken and the guards against errors."""

    def __init__(self, step, name, ran):
        source = step.file.read_text(encoding="utf-8")
        node = ast.parse(source)
        for part in name.split("."):
            [node] = [child for child in node.body if getattr(child, "name", None) == part]
        self._source, self._ran = source.splitlines(), ran[str(step.file), step.thread]
        if not self._has_run(*node.body):
            raise LookupError(f"{name} did not run on {step.thread}")
        if step.thread != CALLER and not ran[str(step.file), CALLER].isdisjoint(_lines_of(*node.body)):
            raise LookupError(f"{name} ran on the caller's thread too")
        self.lines = [f"{_signature(node, name)}  # line {node.lineno}, on {step.thread}"]
        self._add(node.body, 1)

    def _has_run(self, *nodes):
        return not self._ran.isdisjoint(_lines_of(*nodes))

    def _add(self, block, depth):
        for node in block:
            is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if is_docstring or isinstance(node, ast.ImportFrom):
                continue
            if isinstance(node, ast.Try):
                self._add(node.body + node.finalbody, depth)
            elif isinstance(node, ast.FunctionDef):
                self.lines.append("    " * depth + _signature(node, node.name))
                self._add(node.body, depth + 1)
            elif hasattr(node, "body"):
                self._add_branches(node, depth)
            elif self._has_run(node):
                self._copy(node, node.end_lineno, depth)
            else:
                self._skip()

    def _add_branches(self, node, depth):
        test, otherwise = getattr(node, "test", None), getattr(node, "orelse", [])
        hands_on = test and self._has_run(test) and _HANDS_ON.search(ast.unparse(test))
        if not (self._has_run(*node.body) or hands_on):
            self._skip()
            self._add(otherwise, depth)
            return
        self._copy(node, test.end_lineno if test else node.lineno, depth)
        self._add(node.body, depth + 1)
        else_at = len(self.lines)
        self._add(otherwise, depth + 1)
        if len(self.lines) > else_at:
            self.lines.insert(else_at, "    " * depth + "else:")

    def _copy(self, node, last, depth):
        for line in self._source[node.lineno - 1 : last]:
            self.lines.append("    " * depth + re.sub(r"^elif ", "if ", line[node.col_offset :]))

    def _skip(self):
        code, mark, comment = self.lines[-1].partition("  # ")
        if not code.endswith(_GAP):
            self.lines[-1] = f"{code} {_GAP}{mark}{comment}"


def _lines_of(*nodes):
    return {line for node in nodes for line in range(node.lineno, node.end_lineno + 1)}


def _signature(function, name):
    given = function.args
    names = [each.arg for each in given.args + given.kwonlyargs if each.arg != "self"]
    names += [stars + each.arg for stars, each in (("*", given.vararg), ("**", given.kwarg)) if each]
    return f"def {name}({', '.join(names)}):"


def main():
    text, (printed, ran) = section(), run_example()
    for step in steps():
        listings = ["".join(f"{MARGIN}{line}\n" for line in Listing(step, name, ran).lines) for name in step.functions]
        text = text.replace(step.text, "\n".join([step.text, *listings, ""]))
    print(f'"{_GAP}" ends a line after which some code did not run. Types, imports and `try` are left out too.\n')
    print(text.replace("\n\n\n", "\n\n") + printed, end="")


if __name__ == "__main__":
    main()
