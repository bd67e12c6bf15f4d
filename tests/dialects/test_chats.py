"""A conversation of plain messages gives a run for each reply to the user."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import otel_evidence as ev
from otel_evidence._dialects.chats import read_chat
from otel_evidence._dialects.messages import is_message
from tests.dialects.spans import (
    ANSWER,
    POLICY,
    QUESTION,
    answers,
    chat,
    errors,
    evidence,
    gaps,
    goals,
    ours,
    runs,
    span,
)


def said(role, content):
    return {"role": role, "content": content}


ASKED, ANSWERED = said("user", QUESTION), said("assistant", ANSWER)
CALL = {**said("assistant", "Let me look."), "tool_calls": [{"id": "c1", "function": {"name": "policy"}}]}
RESULT = {**said("tool", POLICY), "tool_call_id": "c1"}
LOOKUPS = {
    "chat": [CALL, RESULT],
    "responses": [
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "call_id": "c1", "name": "policy", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c1", "output": POLICY},
    ],
    "anthropic": [
        said("assistant", [{"type": "tool_use", "id": "c1", "name": "policy", "input": {}}]),
        said("user", [{"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": POLICY}]}]),
    ],
}


def read(*messages, **options):
    return list(read_chat(messages, "log", **options))


@pytest.mark.parametrize("lookup", LOOKUPS.values(), ids=LOOKUPS)
def test_each_reply_is_a_run_with_what_came_before_it(lookup):
    messages = [ASKED, *lookup, ANSWERED, said("user", "Sure?"), said("assistant", "Yes.")]

    first, second = read(*messages)

    assert all(map(is_message, messages))
    assert [(run.run_id, answers(run), run.actions) for run in (first, second)] == [
        ("log#1", [ANSWER], 1),
        ("log#2", ["Yes."], 0),
    ]
    assert evidence(first) == evidence(second) == [("policy", POLICY)]
    assert (goals(second), second.unseen_replies, gaps(second)) == ([QUESTION, "Sure?"], (), "")


def test_replies_before_the_first_result_are_unseen():
    assert read(ASKED, ANSWERED, ASKED, CALL, RESULT, ANSWERED)[1].unseen_replies == (ANSWER,)


def test_call_without_its_result_is_a_gap_of_that_turn_alone():
    first, second = read(ASKED, CALL, {**CALL, "content": None}, RESULT, ANSWERED, ASKED, ANSWERED)

    assert "without its result" in gaps(first)
    assert (gaps(second), second.unseen_replies) == ("", (ANSWER,))


def test_last_turn_without_a_reply_has_no_answer():
    [run] = read(ASKED, CALL, {**RESULT, "error": True})

    assert (run.stop_reason, errors(run)) == ("no_answer", [("policy", POLICY)])


def test_system_prompt_is_evidence_unless_turned_off():
    messages = (said("system", POLICY), ASKED, ANSWERED)

    assert evidence(read(*messages)[0]) == [("prompt", POLICY)]
    assert evidence(read(*messages, prompt_evidence=False)[0]) == []


def test_order_of_the_log_outranks_its_times():
    timed = zip([ASKED, CALL, RESULT, ANSWERED], [10, 20, 40, 30], strict=True)

    [run] = ev.read([{**message, "timestamp": time_s} for message, time_s in timed])

    assert [event.kind for event in run.events] == ["goal", "action", "observation", "final"]


def test_long_log_keeps_its_prompt_and_newest_turns_and_says_so():
    last = read(said("system", "We ship free."), *[ASKED, CALL, RESULT, ANSWERED] * 200)[-1]

    assert len(last.events) < 410
    assert evidence(last)[0] == ("prompt", "We ship free.")
    assert "longer than we read" in gaps(last)


@pytest.mark.parametrize(
    "value", [{"role": "admin", "content": "x"}, {"role": "user", "id": 7}, {"kind": "goal"}, "hi"]
)
def test_other_records_are_not_messages(value):
    assert not is_message(value)


KEYS = st.sampled_from(
    [
        *("role", "content", "type", "text", "name", "arguments", "output", "tool_calls", "source", "audio"),
        *("prompt", "args", "kwargs", "messages", "history", "data"),
    ]
)
WORDS = st.sampled_from(
    [
        *("user", "assistant", "tool", "function_call", "function_call_output", "search_result", "server_tool_call"),
        *("final_answer(x)", "<think>", "User: a\nAssistant: b", "Observation: 1", '{"title": 1}', "", "[{"),
    ]
)
JSON = st.recursive(
    st.none() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)
MESSAGES = st.lists(JSON | st.builds(said, st.sampled_from(["system", "user", "assistant", "tool"]), JSON), max_size=5)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(MESSAGES)
def test_any_messages_are_survived_in_a_log_in_arguments_and_on_a_span(messages):
    decorated = ours("run", ours("final", text=ANSWER), text=json.dumps({"history": messages}))

    found = [*read(*messages), *runs(decorated), *runs(span({}, chat(messages, "Shipped"), chat([], messages[-1:])))]

    assert {type(event.text) for run in found for event in run.events} <= {str, type(None)}
