"""What a receiver, which sees only the spans that have ended, can say of a run's end."""

import pytest

from otel_evidence._dialects import Progress, closes_run, progress_of, read_runs
from tests.dialects.spans import ANSWER, QUESTION, USER, agent, chat, llm, loop, oi, span, tool, trace

NODE = {"metadata": '{"langgraph_node": "agent"}'}


@pytest.mark.parametrize(
    ("steps", "progress"),
    [
        ([agent(*loop())], Progress.ENDED),
        ([span({"kind": "final", "text": ANSWER})], Progress.ENDED),
        (loop(), Progress.ANSWERED),
        ([*loop(), span({}, name="ping")], Progress.ANSWERED),
        ([tool("7 days"), chat([USER], ANSWER)], Progress.ANSWERED),
        ([chat([USER], ANSWER)], Progress.OPEN),
        ([oi("CHAIN", llm([("user", QUESTION)], ANSWER), attributes=NODE)], Progress.OPEN),
    ],
)
def test_progress_before_and_after_the_parent_comes(steps, progress):
    spans = trace(span({}, *steps))

    def seen(spans):
        return [progress_of(run, {each.span_id: each for each in spans}) for run in read_runs(spans)]

    assert (seen(spans[1:]), seen(spans)) == ([progress], [Progress.ENDED])


def test_ignored_agent_closes_no_run():
    request, memo = trace(span({}, agent(name="memo"), name="POST /memo"))

    assert closes_run(memo, [request])
    assert not closes_run(memo, [request], ["memo"])
    assert not closes_run(memo, [request], ["POST /m*"])
