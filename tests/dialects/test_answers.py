"""What the user saw, and what to say when we cannot see it or its evidence."""

import json

import pytest

from otel_evidence._dialects import read_runs
from otel_evidence._dialects.payloads import MAX_JSON_CHARS
from tests.dialects.spans import (
    ANSWER,
    POLICY,
    QUESTION,
    USER,
    agent,
    answers,
    asks,
    chat,
    evidence,
    gaps,
    llm,
    loop,
    oi,
    run,
    runs,
    says,
    span,
    told,
    tool,
    trace,
)

ASKED = [("user", QUESTION)]


def test_words_beside_a_tool_call_are_not_an_answer():
    reply = {"role": "assistant", "parts": [*says("assistant", "Let me look.")["parts"], *asks()["parts"]]}

    assert answers(run(agent(chat([USER], reply)))) == []


def test_reasoning_is_left_out():
    parts = [{"type": "reasoning", "content": "Maybe 30 days."}, {"type": "text", "content": ANSWER}]

    assert answers(run(chat([USER], {"role": "assistant", "parts": parts}))) == [ANSWER]


@pytest.mark.parametrize(
    "reply",
    [
        "<think>Maybe 30 days.</think>\n{}",
        "Thought: I know it now.\nFinal Answer: {}",
        "[[ ## reasoning ## ]]\nMaybe 30 days.\n\n[[ ## answer ## ]]\n{}\n\n[[ ## completed ## ]]",
        '{{"result": "{}"}}',
        '{{"confidence": 0.9, "answer": "{}"}}',
    ],
)
def test_answer_is_taken_out_of_its_format(reply):
    assert answers(run(llm(ASKED, reply.format(ANSWER)))) == [ANSWER]


@pytest.mark.parametrize(
    "reply", ['{"carrier": "Northline", "days": 7}', "Next steps\nAction: pack the box.", '"Soon"']
)
def test_answer_in_no_such_format_is_kept_whole(reply):
    assert answers(run(llm(ASKED, reply))) == [reply]


@pytest.mark.parametrize("name", ["final_answer", "final_result"])
def test_answer_tool_gives_the_answer_and_is_no_call(name):
    handed = tool(ANSWER, name=name, arguments=json.dumps({"answer": ANSWER}))
    found = run(agent(chat([USER], asks(name, answer=ANSWER)), handed))

    assert (answers(found), found.actions, evidence(found)) == ([ANSWER], 0, [])


@pytest.mark.parametrize("state", [{"generation": ANSWER}, {"messages": [{"type": "ai", "data": {"content": ANSWER}}]}])
def test_chains_output_picks_the_answer_among_its_models(state):
    assert answers(run(oi("CHAIN", llm(ASKED, ANSWER), llm(ASKED, "relevant"), returned=state))) == [ANSWER]


@pytest.mark.parametrize(
    ("kind", "returned"), [("CHAIN", "done"), ("AGENT", "StopEvent(result=AgentOutput(text='Ele...")]
)
def test_output_that_is_not_for_the_user_gives_way_to_the_models(kind, returned):
    assert answers(run(oi(kind, llm(ASKED, ANSWER), returned=returned))) == [ANSWER]


def test_agent_that_failed_has_no_answer():
    found = run(agent(*loop(), error="blocked by a guardrail"))

    assert (answers(found), found.stop_reason) == ([], "error")


def test_second_span_for_a_model_call_without_content_hides_nothing():
    fields, _ = chat([USER], ANSWER)
    found = run(span({"gen_ai.operation.name": "chat"}, (fields, [span({"gen_ai.operation.name": "chat"})])))

    assert (answers(found), gaps(found)) == ([ANSWER], "")


@pytest.mark.parametrize(
    ("root", "switch"),
    [
        (span({"gen_ai.operation.name": "chat"}), "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"),
        (span({"llm.request.type": "chat", "gen_ai.request.model": "m"}), "TRACELOOP_TRACE_CONTENT=true"),
        (span({"ai.operationId": "ai.generateText"}), "recordOutputs"),
        (span({"gcp.vertex.agent.llm_request": "{}"}), "ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true"),
        (oi("LLM", returned="__REDACTED__"), "OPENINFERENCE_HIDE_OUTPUTS"),
        (chat([], {"role": "assistant", "parts": [{"type": "text"}]}, scope="pydantic-ai"), "include_content=True"),
        (chat([], "[REDACTED]", scope="strands.telemetry.tracer"), "gen_ai_unredacted_attributes"),
    ],
)
def test_hidden_answer_names_the_switch(root, switch):
    [final] = [event for event in run(root).events if event.kind == "final"]

    assert final.text is None
    assert switch in final.gap


def test_hidden_call_for_a_tool_is_still_not_an_answer():
    assert runs(span({"gen_ai.operation.name": "chat", "gen_ai.response.finish_reasons": ("tool_calls",)})) == []


@pytest.mark.parametrize(
    ("root", "gap"),
    [
        (agent(tool(POLICY), llm([], ANSWER, given="__REDACTED__")), "OPENINFERENCE_HIDE_INPUTS"),
        (llm(ASKED, ANSWER, dropped=3, returned=ANSWER), "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"),
        (llm([("tool", "x" * 70)], ANSWER, max_attribute_chars=70), "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"),
        (chat([{"role": "user", "parts": [{"type": "blob", "modality": "image"}]}], ANSWER), "an image"),
        (chat([says("user", "x" * MAX_JSON_CHARS)], ANSWER), "too many to read"),
        (chat([USER] * 5000, ANSWER), "too many to read"),
        (oi("AGENT", returned=ANSWER), "none of its model or tool calls"),
        (
            oi(
                "LLM",
                given=QUESTION,
                returned=ANSWER,
                attributes={"llm.invocation_parameters": '{"previous_response_id": "r"}'},
            ),
            "keeps earlier turns",
        ),
    ],
)
def test_evidence_that_we_cannot_see_is_a_gap(root, gap):
    assert gap in gaps(run(root))


def test_whole_request_makes_up_for_dropped_attributes():
    request = [{"type": "function_call_output", "call_id": "a", "output": POLICY}]
    response = {
        "output": [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}]
    }
    found = run(llm(ASKED, "", given=request, returned=response, dropped=40))

    assert (evidence(found), answers(found), gaps(found)) == ([("tool", POLICY)], [ANSWER], "")


def test_length_limit_is_inferred_from_the_longest_values():
    spans = trace(agent(*loop("Terms apply. " * 40 + POLICY)))
    for each in spans:
        each.attributes = {key: value[:333] for key, value in each.attributes.items()}

    [result] = [e for e in read_runs(spans)[0].events if e.kind == "observation" and e.source == "policy"]
    assert "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT" in result.gap


@pytest.mark.parametrize("bad", ["{not json", "[1, 2]", 42, '{"a": 1}', "[" * 99_999], ids=lambda bad: str(bad)[:9])
@pytest.mark.parametrize(("at", "key"), [(1, "input"), (1, "output"), (3, "input")])
def test_malformed_attribute_is_a_gap_and_costs_nothing_else(bad, at, key):
    spans = trace(agent(*loop()))
    spans[at].attributes[f"gen_ai.{key}.messages"] = bad

    [found] = read_runs(spans)
    assert "malformed" in gaps(found)
    assert (evidence(found), answers(found)) == ([("policy", POLICY)], [ANSWER])


@pytest.mark.parametrize(
    "root",
    [
        span({"ai.operationId": "ai.generateText.doGenerate", "ai.response.text": ANSWER[:40]}, max_attribute_chars=40),
        agent(attributes={"final_result": ANSWER[:40]}, max_attribute_chars=40),
        llm(ASKED, ANSWER[:40], max_attribute_chars=40),
    ],
)
def test_answer_that_was_cut_is_not_judged_by_its_start(root):
    assert answers(run(root)) == [None]


@pytest.mark.parametrize(("name", "expected"), [("Reply", [ANSWER]), ("send_reply", [])])
def test_call_that_nothing_ran_is_an_answer_only_if_it_is_named_for_a_schema(name, expected):
    assert answers(run(agent(chat([USER], asks(name, reply=ANSWER))))) == expected


def test_receipt_for_a_structured_answer_is_no_evidence():
    earlier = [USER, asks("Reply", answer=ANSWER), told(f"Returning structured response: answer='{ANSWER}'"), USER]
    receipt = tool("Successfully validated Reply structured output", name="Reply")
    found = run(agent(chat(earlier, asks("Reply", answer="Yes.")), receipt, attributes={"final_result": "Yes."}))

    assert (found.actions, evidence(found), answers(found)) == (0, [], ["Yes."])


def test_of_several_choices_the_first_is_the_answer():
    replies = [says("assistant", ANSWER), says("assistant", "You have 30 days.")]
    listed = {"gen_ai.operation.name": "chat", "gen_ai.output.messages": json.dumps(replies)}
    flat = {f"llm.output_messages.{n}.message.content": text for n, text in enumerate([ANSWER, "You have 30 days."])}

    assert answers(run(span(listed | {"gen_ai.request.choice.count": 2}))) == [ANSWER]
    assert answers(run(oi("LLM", attributes=flat | {"llm.invocation_parameters": '{"n": 2}'}))) == [ANSWER]
    assert answers(run(span(listed))) == [f"{ANSWER}\nYou have 30 days."]
