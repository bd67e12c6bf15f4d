"""The examples in which a framework holds a wrong draft back."""

import sys

from tests.live.test_programs import EXAMPLES, run
from tests.test_examples import run as run_with_model  # noqa: F401 (a fixture)


def test_pydantic_ai_sends_a_wrong_draft_back_and_no_alert_is_raised():
    done = run(sys.executable, EXAMPLES[0].with_name("guard_pydantic_ai.py"))
    assert (done.stdout, done.stderr) == ("Electronics may be returned within 7 days.\n", "")


def test_the_openai_agents_guardrail_trips_and_no_alert_is_raised(run_with_model, monkeypatch):  # noqa: F811
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    output, statuses = run_with_model("examples/guard_openai_agents.py")
    held, sent = output.splitlines()
    assert ("14 days" in held, "7 days" in held, "sorry" in sent, statuses) == (
        True,
        True,
        True,
        ["abstained"],
    )
