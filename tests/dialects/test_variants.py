"""Spans that follow a convention in a way that none of the recorded frameworks does."""

import json

import pytest

from otel_evidence._dialects import closes_run, read_runs
from otel_evidence._dialects.messages import MAX_PARTS
from otel_evidence._dialects.payloads import MAX_JSON_FIELDS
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
    trace,
)

CHAT = {"gen_ai.operation.name": "chat"}
ASKED = json.dumps([{"role": "user", "content": QUESTION}])
REPLY = json.dumps({"role": "assistant", "content": ANSWER})
EVENTS = (
    SpanEvent("gen_ai.user.message", 1, {"content": QUESTION}),
    SpanEvent("gen_ai.choice", 2, {"message": REPLY}),
)
FIRST_EVENTS = (
    SpanEvent("gen_ai.content.prompt", 1, {"gen_ai.prompt": ASKED}),
    SpanEvent("gen_ai.content.completion", 2, {"gen_ai.completion": f"[{REPLY}]"}),
)


@pytest.mark.parametrize(
    "model",
    [
        span(CHAT, events=EVENTS),
        span({"gen_ai.request.model": "m"}, events=EVENTS),
        span(CHAT, events=FIRST_EVENTS),
        span({**CHAT, "gen_ai.prompt": ASKED, "gen_ai.completion": f"[{REPLY}]"}),
        span(
            {**chat([USER], ANSWER)[0]["attributes"], "gen_ai.operation.name": "respond", "gen_ai.request.model": "m"}
        ),
        oi("LLM", attributes={"llm.prompts": [QUESTION]}, returned=ANSWER),
        oi("LLM", attributes={"llm.prompts.0.prompt.text": QUESTION, "llm.choices.0.completion.text": ANSWER}),
    ],
)
def test_model_call_is_read_in_each_form_of_its_convention(model):
    found = run(model)

    assert (goals(found), answers(found), gaps(found)) == ([QUESTION], [ANSWER], "")


def test_choice_event_that_asks_for_a_tool_is_not_an_answer():
    message = json.dumps({"tool_calls": [{"id": "1", "function": {"name": "policy", "arguments": "{}"}}]})

    assert answers(run(agent(span(CHAT, events=(SpanEvent("gen_ai.choice", 1, {"message": message}),))))) == []


def test_reply_in_pieces_is_joined_as_the_user_saw_it():
    parts = [{"type": "text", "content": text} for text in ("Returns take ", "7", " days", ".", "Anything else?")]

    assert answers(run(chat([USER], {"role": "assistant", "parts": parts}))) == ["Returns take 7 days.\nAnything else?"]


@pytest.mark.parametrize(
    ("fields", "facts"),
    [
        ({"returnDays": 14, "tracking": "NL99999"}, ['{"returnDays": 14, "tracking": "NL99999"}']),
        ({"confidence": 0.9, "sources": ["doc-1"], "reasoning": "I read 3 pages.", "topic": "returns"}, []),
        ({"booking_reference": "QX4471", "score": 1}, ['{"booking_reference": "QX4471"}']),
        ({"stars": 4, "needs_human": False}, []),
    ],
)
def test_figures_beside_the_answer_field_are_checked_and_opinions_are_not(fields, facts):
    assert answers(run(agent(*loop(answer=json.dumps({"answer": ANSWER, **fields}))))) == [*facts, ANSWER]


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ('{"carrier": "Northline", "days": 7, "confidence": 0.9}', '{"carrier": "Northline", "days": 7}'),
        (f'```json\n{{"answer": "{ANSWER}"}}\n```', ANSWER),
        ("```python\nprint(7)\n```", "```python\nprint(7)\n```"),
    ],
)
def test_structured_answer_loses_its_fence_and_its_opinions(reply, answer):
    assert answers(run(chat([USER], reply))) == [answer]


@pytest.mark.parametrize("hidden", ["<REDACTED>", "REDACTED", "***", "[content omitted]", "[Scrubbed due to 'auth']"])
def test_any_tracers_placeholder_is_hidden_content(hidden):
    found = run(agent(*loop(hidden, hidden)))

    assert (answers(found), evidence(found)) == ([None], [])
    assert "does not record" in gaps(found)


@pytest.mark.parametrize("result", ["hidden", "[1] filtered rows", "The log was truncated.", "Name: [REDACTED], age 7"])
def test_result_that_only_speaks_of_hiding_is_evidence(result):
    found = run(agent(*loop(result)))

    assert (evidence(found), gaps(found)) == ([("policy", result)], "")


@pytest.mark.parametrize(
    "root",
    [
        agent(*loop("Electronics may be ret...[truncated]")),
        agent(*loop("Electronics may be... (truncated 240 chars)", between=[])),
        agent(tool('{"policy": "Electronics may be ret'), chat([USER], ANSWER)),
        span({**chat([USER], ANSWER)[0]["attributes"], "gen_ai.system_instructions": '[{"type":"text","content":"El'}),
    ],
)
def test_text_that_shows_it_was_cut_is_a_gap(root):
    assert "length limit" in gaps(run(root))


@pytest.mark.parametrize("lengths", [[150], [255], [333, 333]])
def test_length_limit_is_inferred_from_plain_text(lengths):
    tools = [oi("TOOL", returned=(f"rule{n} " * 100)[:length]) for n, length in enumerate(lengths)]

    assert "length limit" in gaps(run(oi("AGENT", *tools, llm([("user", QUESTION)], ANSWER))))


def test_message_whose_content_has_no_known_shape_is_a_gap():
    assert gaps(run(chat([USER, {"role": "user", "parts": {"a": 1}}], ANSWER)))


def retrieval(documents):
    return span({"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": json.dumps(documents)}, name="kb")


@pytest.mark.parametrize(
    ("retriever", "text"),
    [
        (retrieval([POLICY]), POLICY),
        (retrieval([{"days": 7}]), '{"days": 7}'),
        (oi("RETRIEVER", returned=[POLICY], name="kb"), POLICY),
    ],
)
def test_documents_may_be_plain_texts_or_rows(retriever, text):
    assert evidence(run(agent(retriever, chat([USER], ANSWER)))) == [("kb", text)]


def test_documents_that_are_neither_are_a_gap():
    assert "malformed" in gaps(run(agent(retrieval([1, 2]), chat([USER], ANSWER))))


def test_instructions_on_the_agents_span_are_the_prompt():
    found = run(agent(chat([USER], ANSWER), attributes={"gen_ai.system_instructions": POLICY}))

    assert evidence(found) == [("prompt", POLICY)]


@pytest.mark.parametrize(
    "template",
    ["Use the policy.\n\n{}\n\nQuestion: {}", "Context: {} Question: {}", "[1] {}\n\n{}", "请回答。\n{}\n问题：{}"],
)
def test_text_beside_the_question_is_evidence_for_a_model_without_tools(template):
    found = run(chat([says("user", template.format(POLICY, QUESTION))], ANSWER))
    [(source, text)] = evidence(found)

    assert (source, POLICY in text, goals(found)) == ("prompt", True, [QUESTION])


@pytest.mark.parametrize(("claim", "tools"), [(f"I was told: {ANSWER}", []), (ANSWER, [tool(POLICY)])])
def test_users_claim_on_a_line_of_its_own_is_no_evidence(claim, tools):
    found = run(agent(*tools, chat([says("user", f"{claim}\nIs that right?")], ANSWER)))

    assert "prompt" not in dict(evidence(found))


def test_agent_below_a_hand_off_call_answers_for_the_run():
    spans = trace(agent(chat([USER], asks("transfer_to_b", "h")), tool(None, agent(*loop()), name="transfer_to_b")))
    [found] = read_runs(spans)

    assert (answers(found), evidence(found), gaps(found)) == ([ANSWER], [("policy", POLICY)], "")
    assert not closes_run(spans[3], [spans[2], spans[0]])


@pytest.mark.parametrize(
    ("name", "below", "is_evidence"),
    [
        ("ask_billing_agent", [], False),
        ("billing", [tool("Ask again.", agent(chat([USER], "Ask again.")), name="billing")], False),
        ("billing", [], True),
        ("find_agent", [], True),
        ("transfer_to_billing_agent", [], True),
    ],
)
def test_sub_agents_answer_from_an_earlier_turn_is_a_gap_and_no_evidence(name, below, is_evidence):
    history = [USER, asks(name, "old"), told(ANSWER, "old"), says("assistant", ANSWER), says("user", "Sure?")]
    found = read_runs(trace(agent(*below, chat(history, ANSWER))))[-1]

    assert ((name, ANSWER) in evidence(found), "earlier turn" in gaps(found)) == (is_evidence, not is_evidence)


def test_messages_may_be_in_a_log_records_body():
    body = {"gen_ai.input.messages": [USER], "gen_ai.output.messages": [says("assistant", ANSWER)]}
    found = run(span(CHAT, events=(SpanEvent("gen_ai.client.inference.operation.details", 1, {"body": body}),)))

    assert (goals(found), answers(found)) == ([QUESTION], [ANSWER])


@pytest.mark.parametrize("rows", [10, 5000])
def test_large_result_is_kept_whole_and_unescaped(rows):
    result = [{"n": n, "名": "退款😀", "path": "C:\\users"} for n in range(rows)]
    [(_, text)] = evidence(run(agent(tool(json.dumps(result)))))

    assert text == json.dumps(result, ensure_ascii=False)


def test_large_result_stays_json_when_a_quote_is_escaped_by_number():
    result = json.dumps(["退款 QUOTE"] * 1000).replace("QUOTE", "\\u0022")
    [(_, text)] = evidence(run(agent(tool(result))))

    assert json.loads(text) == json.loads(result)


@pytest.mark.parametrize(
    "history", [[says("user", "Hello.")] * MAX_PARTS, [asks(), told([{"n": n} for n in range(MAX_JSON_FIELDS)])]]
)
def test_history_too_large_to_read_is_a_gap_and_the_answer_is_still_found(history):
    found = run(chat([USER, *history], ANSWER))

    assert (answers(found), "too many to read" in gaps(found)) == ([ANSWER], True)


@pytest.mark.parametrize(("where", "is_gap"), [({"server.address": "agents.example"}, True), ({}, False)])
def test_call_to_a_hosted_agent_cannot_show_its_evidence(where, is_gap):
    found = run(agent(attributes={**chat([USER], ANSWER)[0]["attributes"], **agent()[0]["attributes"], **where}))

    assert (answers(found), "ran on a server" in gaps(found)) == ([ANSWER], is_gap)
