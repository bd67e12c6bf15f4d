"""What counts as evidence in a framework's spans, and how often."""

import json

import pytest

from otel_evidence._model import SpanEvent
from tests.dialects.spans import (
    ANSWER,
    POLICY,
    QUESTION,
    USER,
    agent,
    answers,
    asks,
    chat,
    errors,
    evidence,
    gaps,
    goals,
    llm,
    loop,
    oi,
    run,
    says,
    span,
    told,
    tool,
)

OSLO, CAIRO = '{"temp_c": 4}', '{"temp_c": 31}'
LC_MESSAGE = {"content": POLICY, "tool_call_id": "call_1", "status": "success"}


def pairs(found):
    events = found.events
    return [(events[call.action].arguments, events[call.observations[0]].text) for call in found.calls]


@pytest.mark.parametrize("span_ids", [("a", "b"), ("x", "y"), (None, None), ("same", "same")])
def test_parallel_results_stay_with_their_arguments_whatever_the_ids(span_ids):
    history = [
        USER,
        asks("weather", "a", city="Oslo"),
        asks("weather", "b", city="Cairo"),
        told(CAIRO, "b"),
        told(OSLO, "a"),
    ]
    oslo = tool(OSLO, name="weather", call_id=span_ids[0], arguments='{"city": "Oslo"}')
    cairo = tool(CAIRO, name="weather", call_id=span_ids[1], arguments='{"city": "Cairo"}')

    assert pairs(run(agent(oslo, cairo, chat(history, "Cold.")))) == [
        ('{"city": "Oslo"}', OSLO),
        ('{"city": "Cairo"}', CAIRO),
    ]


def test_result_found_only_in_messages_lasts_from_one_model_call_to_the_next():
    [call] = run(span({}, *loop(between=[]))).calls

    assert (call.source, call.call_id, call.start_ns, call.end_ns) == ("policy", "call_1", 3000, 4000)


def test_same_call_made_twice_counts_twice():
    history = [USER, asks(), told("busy"), asks(), told("busy")]

    assert run(span({}, chat(history[:1], asks()), chat(history[:3], asks()), chat(history, "Sorry."))).actions == 2


def test_earlier_turn_gives_its_results_and_not_its_answers():
    handed_over = [asks("final_answer", "f", answer=ANSWER), told(ANSWER, "f"), says("assistant", ANSWER)]
    found = run(agent(chat([USER, asks(), told(POLICY), *handed_over, says("user", "Sure?")], "Yes.")))

    assert (found.actions, evidence(found), goals(found)) == (0, [("policy", POLICY)], [QUESTION, "Sure?"])


def test_messages_supply_the_result_that_a_tool_span_lacks():
    found = run(agent(*loop(between=[tool(None)])))

    assert (found.actions, evidence(found), gaps(found)) == (1, [("policy", POLICY)], "")


def test_error_text_in_the_messages_does_not_become_a_result():
    found = run(agent(*loop("timed out after 30 seconds", between=[tool(None, error="timed out")])))

    assert (evidence(found), errors(found)) == ([], [("policy", "timed out")])


def test_error_leaves_out_the_stack_trace():
    failed = tool(None, error="KeyError('sku')Traceback (most recent call last):\n  line 14")

    assert errors(run(agent(failed))) == [("policy", "KeyError('sku')")]


@pytest.mark.parametrize(
    "envelope",
    [
        {"type": "tool", "data": LC_MESSAGE},
        {"output": {"lc": 1, "type": "constructor", "kwargs": LC_MESSAGE}, "kwargs": {}},
        {"blocks": [{"text": POLICY}], "tool_name": "policy", "raw_output": POLICY, "is_error": False},
        {"content": [{"type": "text", "text": POLICY}], "isError": False},
        {"id": "a", "name": "policy", "response": {"result": POLICY}},
        {"type": "text", "value": POLICY},
        [{"text": POLICY}],
        POLICY,
    ],
)
def test_result_is_taken_out_of_its_envelope(envelope):
    assert evidence(run(agent(tool(json.dumps(envelope))))) == [("policy", POLICY)]


@pytest.mark.parametrize(
    "result", ['[{"text": "a", "id": 1}]', '{"result": 1, "unit": "kg"}', "[]", '{"content": "a"}']
)
def test_result_that_only_resembles_an_envelope_is_kept_whole(result):
    assert evidence(run(agent(tool(result)))) == [("policy", result)]
    assert evidence(run(span({}, *loop(result, between=[])))) == [("policy", result)]
    assert evidence(run(llm([("tool", result)], ANSWER))) == [("tool", result)]


@pytest.mark.parametrize(
    "envelope",
    [
        {"type": "tool", "data": {**LC_MESSAGE, "content": "down", "status": "error"}},
        {"content": [{"type": "text", "text": "down"}], "isError": True},
        {"type": "error-text", "value": "down"},
    ],
)
def test_error_with_an_ok_status_is_a_failure(envelope):
    assert errors(run(agent(tool(json.dumps(envelope))))) == [("policy", "down")]


def test_escaped_chinese_is_decoded():
    assert evidence(run(agent(tool(json.dumps({"政策": '退款7天 "😀"'}))))) == [
        ("policy", '{"政策": "退款7天 \\"😀\\""}')
    ]


def test_documents_keep_their_ids_and_stand_in_for_the_tools_copy():
    flat = {f"retrieval.documents.{n}.document.{key}": f"{key} {n}" for n in range(11) for key in ("id", "content")}
    found = run(agent(tool("\n\n".join(f"content {n}" for n in range(11)), oi("RETRIEVER", attributes=flat))))

    assert found.actions == 1
    assert [(e.document, e.text) for e in found.events if e.text] == [(f"id {n}", f"content {n}") for n in range(11)]


def test_documents_without_text_are_looked_for_in_the_prompt():
    retrieval = span({"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": '[{"id": "kb-1"}]'})
    found = run(agent(retrieval, chat([says("user", f"{POLICY}\n{QUESTION}")], ANSWER)))

    assert (evidence(found), goals(found)) == ([("prompt", POLICY)], [QUESTION])


def test_system_prompt_is_evidence_unless_turned_off():
    call = chat([says("system", POLICY), USER], ANSWER)

    assert (evidence(run(call)), evidence(run(call, prompt_evidence=False))) == ([("prompt", POLICY)], [])


@pytest.mark.parametrize(
    "template", ["Context:\n{}\nQuestion: {}", "<document>\n{}\n</document>\n{}", "参考资料：\n{}\n问题：{}"]
)
def test_document_in_the_users_message_is_evidence_and_the_question_is_not(template):
    found = run(chat([says("user", template.format(POLICY, QUESTION))], ANSWER))

    [(source, text)] = evidence(found)
    assert (source, POLICY in text, QUESTION in text, goals(found)) == ("prompt", True, False, [QUESTION])


def test_users_own_claim_is_no_evidence():
    assert evidence(run(chat([says("user", "Hello.\nIn this context I have 14 days, right?")], ANSWER))) == []


def test_draft_pasted_into_a_later_prompt_is_no_evidence():
    found = run(agent(chat([USER], ANSWER), chat([says("system", f"Polish this: {ANSWER}")], "Two weeks.")))

    assert evidence(found) == [("prompt", "Polish this: ")]


def test_result_of_a_tool_that_the_provider_ran_is_evidence():
    hosted = [
        {"type": "server_tool_call", "id": "w", "name": "search", "server_tool_call": {"q": "returns"}},
        {"type": "server_tool_call_response", "id": "w", "server_tool_call_response": POLICY},
        {"type": "text", "content": ANSWER},
    ]
    found = run(chat([USER], {"role": "assistant", "parts": hosted}))

    assert (found.actions, evidence(found), answers(found)) == (1, [("search", POLICY)], [ANSWER])


def test_code_agents_earlier_answer_is_no_evidence():
    def step(code, output):
        call = [{"id": "c", "type": "function", "function": {"name": "python_interpreter", "arguments": code}}]
        return [("tool-call", f"Calling tools:\n{call}"), ("tool-response", f"Observation:\nExecution logs:\n{output}")]

    looked = step("print(policy())", f"{POLICY}\nLast output from code snippet:\nNone")
    answered = step("final_answer(text)", f"Last output from code snippet:\n{ANSWER}")

    assert evidence(run(llm([*looked, *answered, ("user", "Sure?")], "Yes."))) == [("python_interpreter", POLICY)]


def test_log_records_bring_the_messages():
    call = {"id": "a", "function": {"name": "policy", "arguments": "{}"}}
    bodies = {
        "gen_ai.user.message": {"content": QUESTION},
        "gen_ai.assistant.message": {"tool_calls": [call]},
        "gen_ai.tool.message": {"id": "a", "content": POLICY},
        "gen_ai.choice": {"message": {"role": "assistant", "content": ANSWER}},
    }
    events = tuple(SpanEvent(name, 0, {"body": body}) for name, body in bodies.items())
    found = run(span({"gen_ai.operation.name": "chat"}, events=events))

    assert (goals(found), evidence(found), answers(found)) == ([QUESTION], [("policy", POLICY)], [ANSWER])


def test_structured_messages_on_a_details_event_are_read():
    messages = {
        "gen_ai.input.messages": [USER, asks(), told(POLICY)],
        "gen_ai.output.messages": [says("assistant", ANSWER)],
    }
    event = SpanEvent("gen_ai.client.inference.operation.details", 0, messages)
    found = run(span({"gen_ai.operation.name": "chat"}, events=(event,)))

    assert (evidence(found), answers(found)) == ([("policy", POLICY)], [ANSWER])


def test_vercel_attributes_are_read():
    result = {
        "type": "tool-result",
        "toolCallId": "a",
        "toolName": "policy",
        "output": {"type": "text", "value": POLICY},
    }
    messages = json.dumps([{"role": "user", "content": QUESTION}, {"role": "tool", "content": [result]}])
    call = span({"ai.operationId": "ai.toolCall", "ai.toolCall.name": "policy", "ai.toolCall.id": "a"})
    first = span({"ai.operationId": "ai.streamText.doStream", "ai.response.finishReason": "tool-calls"}, call)
    second = span({"ai.operationId": "ai.streamText.doStream", "ai.prompt.messages": messages})
    found = run(span({"ai.operationId": "ai.streamText", "ai.response.text": ANSWER}, first, second))

    assert (found.actions, evidence(found), answers(found)) == (1, [("policy", POLICY)], [ANSWER])


def test_prompt_stays_evidence_when_an_earlier_reply_quoted_it():
    prompt = [says("system", POLICY), USER]

    assert evidence(run(agent(chat(prompt, POLICY), chat(prompt, ANSWER)))) == [("prompt", POLICY)]


@pytest.mark.parametrize("query", ["electronics returned within days", "Electronics may be returned within"])
def test_result_stays_evidence_when_it_has_the_words_of_a_query_that_a_model_wrote(query):
    found = run(agent(tool(POLICY, oi("CHAIN", llm([("user", "Write a query.")], query)))))

    assert "7 days" in dict(evidence(found))["policy"]


def test_other_agents_turns_that_adk_retells_are_not_the_users_words():
    retold = [
        "For context: below is a transcript of what another agent did.",
        "[triage] called tool `policy` with parameters:\n{'kind': 'audio'}",
        f"[triage] `policy` tool returned result:\n<<<BEGIN_QUOTED_AGENT_CONTENT>>>\n{POLICY}",
        f"[triage] said:\n{ANSWER}",
    ]
    found = run(chat([USER, *(says("user", text) for text in retold), says("user", "Sure?")], "Yes."))

    assert (goals(found), evidence(found)) == ([QUESTION, "Sure?"], [("policy", POLICY)])
