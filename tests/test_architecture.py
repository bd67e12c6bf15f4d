"""The path that docs/architecture.md describes is the one that an answer takes."""

import re
import subprocess
import sys
from collections import defaultdict

import pytest

from tests.answer_path import CALLER, MARGIN, ROOT, Listing, Step, section, steps

BRANCHES = """
def answer(self, question: str):
    if question is None:
        refuse()
    elif question:
        look_up()
    if not self.worker.put(question):
        shed()
"""


@pytest.fixture(scope="module")
def printed():
    """The command fails if a function did not run on its heading's thread, or a worker's ran on the caller's."""
    return subprocess.check_output([sys.executable, "-m", "tests.answer_path"], cwd=ROOT, text=True, timeout=120)


def test_each_function_on_the_path_runs_and_only_the_first_five_steps_on_the_callers_thread(printed):
    assert [step.thread for step in steps()] == [CALLER] * 5 + ["spans"] + ["checks"] * 5 + ["alert"]
    shown = re.findall(r"def ([\w.]+)\(.*# line \d+, on (\w+)$", printed, re.M)
    assert shown == [(name, step.thread) for step in steps() for name in step.functions]
    assert printed.splitlines()[-1].startswith("unsupported: the answer says 14 days; policy (c1) says 7 days")


def test_the_path_is_a_dozen_files_and_at_most_130_lines(printed):
    assert [int(step.text.partition(".")[0]) for step in steps()] == list(range(1, 13))
    files = set(re.findall(r"`(\S+\.py)`", section()))
    assert len(files) <= 12
    assert all((ROOT / "otel_evidence" / file).is_file() for file in files)
    assert sum(line.startswith(MARGIN) for line in printed.splitlines()) <= 130


@pytest.fixture
def step(tmp_path):
    (tmp_path / "branches.py").write_text(BRANCHES)
    return Step("", "checks", tmp_path / "branches.py", ["answer"])


def test_a_listing_has_the_branches_taken_and_the_hand_offs(step):
    ran = defaultdict(set, {(str(step.file), "checks"): {3, 5, 6, 7}})
    assert Listing(step, "answer", ran).lines == [
        "def answer(question): ...  # line 2, on checks",
        "    if question:",
        "        look_up()",
        "    if not self.worker.put(question): ...",
    ]


@pytest.mark.parametrize(("threads", "fault"), [(["spans"], "did not run"), (["checks", CALLER], "caller's thread")])
def test_a_function_on_the_wrong_thread_is_refused(step, threads, fault):
    with pytest.raises(LookupError, match=fault):
        Listing(step, "answer", defaultdict(set, {(str(step.file), thread): {3} for thread in threads}))
