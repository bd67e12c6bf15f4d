"""In a chat log, each reply to the user is a run with what came before it."""

import json

import pytest

import otel_evidence as ev
from tests.formats.samples import json_lines

QUESTION, RIGHT, WRONG = "How long do refunds take?", "Refunds take 7 days.", "Refunds take 14 days."


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def openai(answer):
    call = {"id": "c1", "type": "function", "function": {"name": "policy", "arguments": '{"topic": "refund"}'}}
    result = {"role": "tool", "tool_call_id": "c1", "content": RIGHT}
    return [user(QUESTION), {**assistant("Let me look."), "tool_calls": [call]}, result, assistant(answer)]


def responses(answer):
    return [
        user(QUESTION),
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": WRONG}]},
        {"type": "function_call", "call_id": "c1", "name": "policy", "arguments": '{"topic": "refund"}'},
        {"type": "function_call_output", "call_id": "c1", "output": RIGHT},
        {"type": "message", **assistant([{"type": "output_text", "text": answer}])},
    ]


def anthropic(answer, tool="policy"):
    return [
        user(QUESTION),
        assistant([{"type": "tool_use", "id": "c1", "name": tool, "input": {"topic": "refund"}}]),
        user([{"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": RIGHT}]}]),
        assistant([{"type": "thinking", "thinking": WRONG}, {"type": "text", "text": answer}]),
    ]


def statuses(source):
    return [ev.check(run).status for run in ev.read(source)]


LAYOUTS = {
    "one conversation": lambda first, second: first + second,
    "one message a line": lambda first, second: json_lines(first + second),
    "one list a line": lambda first, second: json_lines([first, second]),
    "a list of lists": lambda first, second: [first, second],
    "records": lambda first, second: json_lines([{"messages": first}, {"messages": []}, {"id": 2, "traj": second}]),
    "under unknown keys": lambda first, second: {"result": {"trials": [{"log": first}, {"log": second}]}},
    "records with a type": lambda *logs: [{"type": "chat", "sessionId": "s1", "messages": log} for log in logs],
    "messages with a session": lambda first, second: [{**message, "sessionId": "s1"} for message in first + second],
    "by name": lambda first, second: {"a": first, "b": second},
    "as JSON text": lambda first, second: [{"messages": json.dumps(first)}, {"messages": json.dumps(second)}],
    "a table of two conversations": lambda first, second: [
        {**message, "conversation_id": n} for pair in zip(first, second, strict=True) for n, message in enumerate(pair)
    ],
}


@pytest.mark.parametrize("provider", [openai, responses, anthropic])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_reply_is_a_run_however_the_messages_are_laid_out(save, provider, layout):
    content = LAYOUTS[layout](provider(RIGHT), provider(WRONG))

    runs = ev.read(save(content))

    verdicts = [(verdict.status, verdict.answer, verdict.run.actions) for verdict in map(ev.check, runs)]
    assert verdicts == [("supported", RIGHT, 1), ("unsupported", WRONG, 1)]
    assert len({run.run_id for run in runs}) == 2
    assert isinstance(content, str) or ev.read(content) == runs


def test_a_follow_up_rests_on_an_earlier_turn_of_its_own_conversation_only(save):
    follow_up = [user("Say that again?"), assistant(RIGHT)]
    assert statuses([*openai(RIGHT), *follow_up]) == ["supported", "supported"]
    assert statuses(save(json_lines([openai(RIGHT), follow_up]))) == ["supported", "unsupported"]


def test_a_reply_that_repeats_a_turn_whose_results_the_log_lacks_is_not_blamed():
    first, second = ev.read([user(QUESTION), assistant(RIGHT), user("Say that again?"), assistant(RIGHT)])
    assert (first.unseen_replies, second.unseen_replies) == ((), (RIGHT,))
    assert ev.check(second).status == "unverifiable"


def test_what_follows_the_last_reply_is_no_run_but_calls_that_never_end_in_one_are():
    assert statuses([*openai(RIGHT), user("Thanks")]) == ["supported"]
    assert statuses(openai(RIGHT)[:3]) == ["no_answer"]
    assert statuses([user(QUESTION)]) == []


@pytest.mark.parametrize(
    "record",
    [
        {"messages": openai("")[:3], "response": {"choices": [{"message": assistant(WRONG)}]}},
        {"request": {"model": "m", "messages": anthropic("")[:3]}, "response": anthropic(WRONG)[3]},
        {"input": responses("")[:4], "output": responses(WRONG)[4:]},
        {"messages": [user("Hi"), assistant("Hello!"), *openai("")[:3]], "completion": WRONG},
    ],
)
def test_of_a_logged_request_only_the_response_is_a_run(record):
    [verdict] = map(ev.check, ev.read(record))
    assert (verdict.answer, verdict.findings[0].code) == (WRONG, "value_mismatch")


def test_what_a_request_holds_beside_its_messages_counts():
    messages = [user(QUESTION), assistant(RIGHT)]
    assert statuses({"system": RIGHT, "messages": messages}) == ["supported"]
    assert statuses({"previous_response_id": "resp_1", "input": messages}) == ["unverifiable"]
    assert [
        ev.check(run).status for run in ev.read({"system": RIGHT, "messages": messages}, prompt_evidence=False)
    ] == ["unsupported"]


def test_the_objects_of_a_providers_client_may_stand_in_a_list():
    class Model:
        def __init__(self, fields):
            self.fields = fields

        def model_dump(self):
            return self.fields

    messages = anthropic(WRONG)
    with_models = [messages[0], assistant([Model(messages[1]["content"][0])]), messages[2], Model(messages[3])]
    assert ev.read(with_models) == ev.read(messages)


def test_a_coarse_clock_does_not_reorder_a_log():
    messages = [{**message, "timestamp": "2026-05-28T20:00:00Z"} for message in openai(RIGHT)[:3] + openai(RIGHT)[1:]]
    [run] = ev.read(messages)
    assert [event.kind for event in run.events] == ["goal", *["action", "observation"] * 2, "final"]


def test_a_message_with_an_unknown_role_is_a_gap():
    [run] = ev.read([user(QUESTION), {"role": "database", "content": RIGHT}, assistant(RIGHT)])
    verdict = ev.check(run)
    assert verdict.status == "unverifiable"
    assert any("unknown role 'database'" in finding.message for finding in verdict.findings)


def test_what_is_no_message_is_named():
    with pytest.raises(ev.TraceFormatError, match='message 2 must be an object with a "role"'):
        ev.read({"messages": [user(QUESTION), {"text": RIGHT}]})


def claude_code(messages, **fields):
    about = {"sessionId": "s1", "cwd": "/shop", "version": "2.0.46", "isSidechain": False, **fields}
    return [
        {**about, "type": message["role"], "message": {**message, "model": "m1"}, "timestamp": "2026-05-28T20:00:00Z"}
        for message in messages
    ]


def test_claude_codes_own_notes_are_neither_questions_nor_replies():
    lines = [{**line, "uuid": f"u{number}"} for number, line in enumerate(claude_code(anthropic(RIGHT)))]
    remark = {**lines[1], "uuid": "remark", "message": {**assistant(WRONG), "stop_reason": "tool_use"}}
    notes = [
        {"type": "file-history-snapshot", "messageId": "u0", "snapshot": {}},
        {"type": "summary", "summary": WRONG, "leafUuid": "u0"},
        {"type": "system", "subtype": "informational", "content": WRONG, "sessionId": "s1", "uuid": "note"},
        {"type": "some-later-kind"},
    ]
    ending = [
        *claude_code([user(WRONG)], isCompactSummary=True),
        {**lines[3], "uuid": "error", "message": {**assistant("API Error: 529"), "model": "<synthetic>"}},
    ]

    [run] = ev.read([*notes, lines[0], remark, *lines[1:], *ending, *lines])

    assert (run.session, run.agent, run.release, run.model) == ("s1", "claude-code", "2.0.46", "m1")
    assert WRONG not in [event.text for event in run.events]
    assert (ev.check(run).status, ev.check(run).answer) == ("supported", RIGHT)


@pytest.mark.parametrize(
    "shown",
    [
        claude_code([user(f"<bash-stdout>{RIGHT}</bash-stdout>")]),
        claude_code([user(RIGHT)], isMeta=True),
        [{"type": "attachment", "sessionId": "s1", "attachment": {"type": "file", "content": {"content": RIGHT}}}],
    ],
)
def test_what_claude_code_shows_the_model_is_evidence(shown):
    assert statuses([*claude_code([user(QUESTION)]), *shown, *claude_code([assistant(RIGHT)])]) == ["supported"]


def test_a_sub_agents_answer_is_no_evidence_but_its_tool_results_are():
    outer = claude_code(anthropic(RIGHT, tool="Task"))
    inner = claude_code(json.loads(json.dumps(anthropic(RIGHT)).replace("c1", "c2")), isSidechain=True, agentId="a1")

    assert statuses(outer) == ["unverifiable"]
    assert statuses([*outer[:2], *inner, *outer[2:]]) == ["supported"]
    assert [run.run_id for run in ev.read(inner)] == ["agent-a1#1"]


def test_what_claude_code_streams_is_read():
    lines = [
        {"type": m["role"], "message": m, "session_id": "s1", "parent_tool_use_id": None} for m in anthropic(WRONG)
    ]
    start = {"type": "system", "subtype": "init", "session_id": "s1"}
    end = {"type": "result", "subtype": "success", "result": WRONG, "session_id": "s1"}
    assert statuses([start, *lines[1:], end]) == ["unsupported"]


def rollout(session, items):
    def line(kind, payload):
        return {"timestamp": "2026-05-28T20:00:00.000Z", "type": kind, "payload": payload}

    place = user([{"type": "input_text", "text": "<environment_context><cwd>/shop</cwd></environment_context>"}])
    return [
        line("session_meta", {"id": session, "cli_version": "0.98.0"}),
        line("turn_context", {"model": "m1"}),
        *(line("response_item", {"type": "message", **item}) for item in [place, *items]),
        line("event_msg", {"type": "agent_message", "message": WRONG}),
        line("some_later_kind", {}),
    ]


def test_codex_rollouts_that_were_joined_stay_apart():
    second, first = ev.read([*rollout("s2", [user(QUESTION), assistant(RIGHT)]), *rollout("s1", responses(RIGHT))])

    assert (first.session, first.agent, first.release, first.model) == ("s1", "codex", "0.98.0", "m1")
    assert [event.text for event in first.events if event.kind == "goal"] == [QUESTION]
    assert [ev.check(run).status for run in (first, second)] == ["supported", "unsupported"]


def test_the_first_codex_rollouts_are_read():
    header = {"id": "s1", "timestamp": "2025-08-01T10:00:00Z", "instructions": None}
    items = [{"type": "message", **item} for item in responses(WRONG)]
    assert statuses([header, {"record_type": "state"}, *items, {"record_type": "state"}]) == ["unsupported"]


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        ({"type": "command_execution", "command": "cat policy", "aggregated_output": RIGHT, "exit_code": 0}, None),
        ({"type": "mcp_tool_call", "tool": "policy", "result": {"content": [{"type": "text", "text": RIGHT}]}}, None),
        ({"type": "web_search", "query": "refunds"}, ["unverifiable", "unverifiable"]),
    ],
)
def test_what_codex_exec_prints_is_read(item, expected):
    def turn(answer):
        items = [{"id": "item_0", **item}, {"id": "item_1", "type": "agent_message", "text": answer}]
        done = [{"type": "item.completed", "item": one} for one in items]
        return [{"type": "turn.started"}, {"type": "item.started", "item": items[0]}, *done, {"type": "turn.completed"}]

    lines = [{"type": "thread.started", "thread_id": "s1"}, *turn(RIGHT), *turn(WRONG)]
    assert statuses(lines) == (expected or ["supported", "unsupported"])
