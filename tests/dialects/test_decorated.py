"""The short way for the decorators' spans finds what the general one does, and loads no more than it needs."""

import json
import subprocess
import sys

import pytest

from otel_evidence._dialects.decorated import read_decorated
from otel_evidence._dialects.runs import read_trace
from tests.dialects.spans import ANSWER, POLICY, QUESTION, USER, chat, our_tool, ours, span, trace

FINAL = ours("final", text=ANSWER, run_id="r")
TOOL = our_tool(POLICY, run_id="r")
MESSAGES = json.dumps([{"role": "assistant", "content": ANSWER}, {"role": "user", "content": QUESTION}])


def decorated(*steps, text=QUESTION, **more):
    return ours("run", *steps, text=text, run_id="r", **more)


@pytest.mark.parametrize(
    "root",
    [
        decorated(TOOL, FINAL, observations=1),
        decorated(TOOL, FINAL, observations=2),
        decorated(TOOL, FINAL, text=MESSAGES),
        decorated(our_tool("a", our_tool("b", call_id="c2", run_id="r"), run_id="r"), FINAL, TOOL, FINAL),
        decorated(TOOL),
        decorated(TOOL, failure="ValueError: no", stop_reason="error"),
        decorated(ours("action", source="policy", call_id="c1", run_id="r"), FINAL),
        decorated(ours("observation", text=POLICY, source="notes", run_id="r"), FINAL),
        decorated(TOOL, ours("final", text=ANSWER, source="policy", call_id="c1", run_id="r")),
        span({"session.id": "s1"}, span({}, decorated(span({}, TOOL), FINAL))),
    ],
)
def test_short_way_agrees_with_the_general_one(root):
    spans = trace(root)

    assert [read_decorated(spans[::-1], True, (), ())] == read_trace(spans, True, (), ())


@pytest.mark.parametrize(
    "root",
    [
        decorated(chat([USER], ANSWER), FINAL),
        decorated(our_tool(POLICY, ours("run", run_id="sub"), run_id="r"), FINAL),
        decorated(ours("action", failure="refused", call_id="c1", run_id="r"), FINAL),
        span({"evidence.ignore": True}, decorated(FINAL)),
        span({}, decorated(FINAL), name="memo"),
    ],
)
def test_anything_else_takes_the_general_way(root):
    assert read_decorated(trace(root), True, ["memo"], ()) is None


def test_decorated_run_loads_no_reader_of_messages():
    code = """
import sys
from otel_evidence._dialects import read_runs
from otel_evidence._model import Span
about = {"evidence.kind": "run", "evidence.run_id": "r", "evidence.text": "Hello"}
[run] = read_runs([Span("t", "s", None, "bot", 1, 2, about, scope="otel_evidence")])
print(*sys.modules)
"""
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()

    assert "otel_evidence._dialects.decorated" in loaded
    assert "otel_evidence._dialects.messages" not in loaded
