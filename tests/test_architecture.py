"""The path that docs/architecture.md describes is the one that an answer takes."""

import ast
import json
import re
import subprocess
import sys
from typing import NamedTuple

import pytest

from tests.answer_path import PACKAGE, ROOT

CALLER = "MainThread"
#: One for each heading of the path.
THREADS = [CALLER, "checks", "alert"]
PAGE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
SECTION = re.search(r"^## One answer.*?(?=^## )", PAGE, re.M | re.S)[0]


class Function(NamedTuple):
    thread: str
    file: str
    name: str

    def tree(self):
        node = ast.parse((PACKAGE / self.file).read_text(encoding="utf-8"))
        for part in self.name.split("."):
            [node] = [child for child in node.body if getattr(child, "name", None) == part]
        return node


def path():
    """From lines such as "4. `_processor/checks.py`: `Checks.end`, `Checks._queue`.", each under its thread."""
    for thread, part in zip(THREADS, SECTION.split("\n### ")[1:], strict=True):
        for file, names in re.findall(r"^\d+\. `(\S+\.py)`: (`.+`)\.$", part, re.M):
            yield from (Function(thread, file, name) for name in re.findall(r"`(.+?)`", names))


PATH = list(path())
#: As in "`read_runs`, in `_dialects/reading.py`".
ASIDES = re.findall(r"`(?:\w+\.)?(\w+)`,\s+in\s+`(\S+\.py)`", SECTION)


@pytest.fixture(scope="module")
def calls():
    printed = subprocess.check_output([sys.executable, "-m", "tests.answer_path"], cwd=ROOT, text=True, timeout=120)
    alert, calls = printed.splitlines()
    assert alert.startswith("unsupported: the answer says 14 days; policy (c1) says 7 days")
    return json.loads(calls)


@pytest.mark.parametrize("thread", THREADS)
def test_each_thread_runs_its_functions_in_the_order_of_the_page(calls, thread):
    listed, made = [[each.file, each.name] for each in PATH if each.thread == thread], iter(calls[thread])
    assert listed
    assert [call for call in listed if call not in made] == []


def test_the_caller_does_none_of_the_workers_steps(calls):
    assert [each for each in PATH if each.thread != CALLER and [each.file, each.name] in calls[CALLER]] == []


def test_the_functions_named_in_passing_run_too(calls):
    made = {(name.rpartition(".")[2], file) for thread in calls.values() for file, name in thread}
    assert ASIDES
    assert set(ASIDES) <= made


def test_each_function_is_named_by_one_before_it():
    """So that a reader never has to work out what a callback stands for."""
    named = {"plain", "__exit__", "run_stages"}  # by the host, by `with`, and by `check_answer`
    for function in PATH:
        assert function.name.rpartition(".")[2] in named
        named |= set(re.findall(r"\w+", ast.unparse(function.tree())))


def test_the_path_is_a_dozen_files_and_at_most_150_whole_lines():
    assert len(set(re.findall(r"`(\S+\.py)`", SECTION))) <= 12
    assert sum(each.tree().end_lineno - each.tree().lineno + 1 for each in PATH) <= 150
