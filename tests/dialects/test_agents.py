"""Agents that show less than a framework does: code agents, plain traced functions, and coarse clocks."""

import json
import random
from dataclasses import replace

import pytest

from otel_evidence._dialects import read_runs
from tests.dialects.spans import (
    ANSWER,
    POLICY,
    QUESTION,
    USER,
    agent,
    answers,
    chat,
    evidence,
    gaps,
    goals,
    llm,
    loop,
    oi,
    run,
    runs,
    span,
    trace,
)

LOOK = "Thought: I will look.\nCode:\n```py\nprint(policy())\n```"


def code_agent(last):
    history = [("user", QUESTION), ("assistant", LOOK), ("user", f"Observation:\nExecution logs:\n{POLICY}")]
    return span({}, llm(history[:1], LOOK), llm(history, last))


@pytest.mark.parametrize(
    "last",
    [
        f'Thought: Done.\n\nCode:\n```py\nfinal_answer("""{ANSWER}""")\n```<end_code>',
        f"Thought: Done.\n<code>\nfinal_answer(answer='{ANSWER}')\n</code>",
        f'<code>\nreply = "{ANSWER}"\nfinal_answer(reply)\n',
        f'```python\nfinal_answer(\n    "{ANSWER[:9]}"\n    "{ANSWER[9:]}"\n)\n```',
        f'final_answer("{ANSWER}")',
    ],
)
def test_code_agents_answer_is_the_argument_of_final_answer(last):
    found = run(code_agent(last))

    assert (answers(found), evidence(found), gaps(found)) == ([ANSWER], [("python", POLICY)], "")


@pytest.mark.parametrize("code", ['final_answer(f"{days} days")', "final_answer(days)", 'final_answer("in " + days)'])
def test_answer_that_the_code_computes_is_a_gap(code):
    found = run(code_agent(f"Thought: Done.\n<code>\n{code}\n</code>"))

    assert answers(found) == [None]
    assert "computes its answer" in gaps(found)


def test_code_shown_to_the_user_is_part_of_the_answer():
    reply = 'Call it like this:\n```py\nfinal_answer("hi")\n```\nIt takes 2 arguments.'

    assert answers(run(chat([USER], reply))) == [reply]


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>7 or 30?</think>\n{ANSWER}",
        f"7 or 30?</think>{ANSWER}",
        f"<thinking>7</thinking>{ANSWER}<think>30</think>",
    ],
)
def test_thinking_is_not_the_answer(reply):
    assert answers(run(chat([USER], reply))) == [ANSWER]
    assert answers(run(agent(attributes={"final_result": reply}))) == [ANSWER]


def test_thinking_that_was_cut_off_is_no_answer():
    assert answers(run(agent(chat([USER], "<think>It may be 30 days")))) == []


def observed(kind, returned, *children, name="answer"):
    given = json.dumps({"args": [QUESTION], "kwargs": {}})
    about = {"type": kind, "input": given, "output": returned}
    return span({f"langfuse.observation.{key}": value for key, value in about.items()}, *children, name=name)


@pytest.mark.parametrize("kind", ["tool", "span"])
def test_traced_function_is_a_run_and_the_functions_below_it_are_its_tools(kind):
    found = run(observed("span", ANSWER, observed(kind, POLICY, name="policy"), observed("span", ANSWER, name="llm")))

    assert (goals(found), evidence(found), answers(found)) == ([QUESTION], [("policy", POLICY)], [ANSWER])
    assert gaps(found) == ""


def test_traced_function_that_shows_no_call_cannot_be_checked():
    assert "none of its model or tool calls" in gaps(run(observed("span", ANSWER)))


@pytest.mark.parametrize("returned", ["ok", '{"rows": 3}', "null"])
def test_traced_function_that_returns_data_is_no_run(returned):
    assert runs(observed("span", returned, observed("tool", POLICY))) == []


def test_function_traced_as_a_generation_gives_its_prompt():
    found = run(observed("generation", ANSWER))

    assert (goals(found), answers(found), gaps(found)) == ([QUESTION], [ANSWER], "")


def test_tools_on_offer_among_langfuses_messages_are_no_results():
    offer = {"role": "tool", "content": {"type": "function", "function": {"name": "policy", "parameters": {}}}}
    model = observed("generation", ANSWER)
    model[0]["attributes"]["langfuse.observation.input"] = json.dumps([{"role": "user", "content": QUESTION}, offer])

    assert run(model).calls == ()


def test_chain_with_a_tool_and_no_model_span_is_a_run():
    found = run(oi("CHAIN", oi("TOOL", returned={"output": POLICY}, name="policy"), returned={"output": ANSWER}))

    assert (evidence(found), answers(found)) == ([("policy", POLICY)], [ANSWER])


def test_spring_ai_tool_results_and_session():
    def spring(kind, *children, **more):
        named = {f"spring.ai.{key.replace('_', '.')}": value for key, value in more.items()}
        return span({"gen_ai.operation.name": "framework", "spring.ai.kind": kind, **named}, *children)

    call = spring("tool_call", tool_definition_name="policy", tool_call_result=json.dumps(POLICY))
    found = run(spring("chat_client", spring("advisor", call, chat([USER], ANSWER)), chat_client_conversation_id="s1"))

    assert (evidence(found), answers(found), found.session) == ([("policy", POLICY)], [ANSWER], "s1")


def test_any_agent_output_is_a_call_a_result_or_the_answer():
    def step(operation, output, **more):
        return span({"gen_ai.operation.name": operation, "gen_ai.output": output, **more})

    asking = step("call_llm", json.dumps([{"tool.name": "policy", "tool.args": "{}"}]))
    found = run(agent(asking, step("execute_tool", POLICY, **{"gen_ai.tool.name": "policy"}), step("call_llm", ANSWER)))

    assert (evidence(found), answers(found)) == ([("policy", POLICY)], [ANSWER])
    assert answers(run(agent(asking))) == []


@pytest.mark.parametrize("around", [agent, lambda *steps: span({}, *steps)], ids=["agent", "request"])
@pytest.mark.parametrize("tick_ns", range(0, 10_000, 1_000))
def test_clock_that_ticks_once_in_a_run_changes_nothing(around, tick_ns):
    for seed in range(6):
        spans = trace(around(*loop(answer=POLICY)))
        ids = dict(zip((each.span_id for each in spans), random.Random(seed).sample("abcd", 4), strict=True))
        coarse = [
            replace(
                each,
                span_id=ids[each.span_id],
                parent_id=ids.get(each.parent_id),
                start_ns=15_600_000 * (1 + (each.start_ns > tick_ns)),
                end_ns=15_600_000 * (1 + (each.end_ns > tick_ns)),
            )
            for each in spans
        ]

        [found] = read_runs(coarse)

        assert [event.kind for event in found.events] == ["goal", "action", "observation", "final"]
        assert (evidence(found), answers(found)) == ([("policy", POLICY)], [POLICY])
