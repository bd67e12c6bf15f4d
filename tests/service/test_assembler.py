import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import otel_evidence as ev
from otel_evidence._dialects import read_runs
from otel_evidence._formats.otlp_json import read_otlp_document
from otel_evidence._health import counts
from otel_evidence._model import names
from otel_evidence._service.assembler import Assembler
from otel_evidence._service.limits import Limits
from tests.formats.samples import log, otlp, otlp_logs, run_spans, span
from tests.service.records import RIGHT, WRONG, records, run_records, statuses

SOCKET = 900
LIMITS = Limits(settle_s=10)
#: The second at which a run is judged that waited for a first retry.
RETRY = 18


def play(arrivals, until_s, limits=None):
    """Each closed run with the second at which it closed. `arrivals` maps seconds to records."""
    assembler = Assembler(limits or LIMITS, read_runs)
    closed = []
    for now_s in range(until_s + 1):
        closed += [(now_s, one) for one in assembler.add(arrivals.get(now_s, []), now_s)]
        closed += [(now_s, one) for one in assembler.advance(now_s)]
    return closed


def outcome(*args):
    return [(at_s, *statuses([one])) for at_s, one in play(*args)]


@settings(deadline=None, max_examples=50)
@given(st.permutations(range(4)), st.lists(st.integers(0, 3), max_size=4), st.integers(1, 9), st.booleans())
def test_spans_late_out_of_order_and_twice_give_the_files_run_once(order, repeats, gap_s, under_socket):
    spans = run_spans(answer=WRONG, parent=SOCKET if under_socket else None)
    arrivals = {step * gap_s: records(spans[index]) for step, index in enumerate([*order, *repeats])}
    [(at_s, closed)] = play(arrivals, 400)
    assert ([closed.run], closed.lost) == (ev.read(otlp(spans)), None)
    assert at_s <= max(arrivals) + 10


def test_a_slow_run_waits_for_its_agent_span():
    *calls, final, run = run_records()
    assert outcome({0: calls, 120: [final, run]}, 500) == [(130, "supported")]


@pytest.mark.parametrize(("run_s", "judged_s"), [(15, 25), (60, RETRY), (None, RETRY)])
def test_an_early_answer_from_the_decorators_waits_briefly_for_its_run_and_is_judged_once(run_s, judged_s):
    *calls, final, run = [replace(one, scope=names.SCOPE) for one in run_records()]
    assert outcome({0: [*calls, final], run_s: [run]}, 500) == [(judged_s, "supported")]


def test_a_hand_made_answer_needs_no_span_above_it():
    assert outcome({0: run_records(answer=WRONG)[:3]}, 500) == [(10, "unsupported")]


def test_evidence_without_parent_links_waits_for_its_answer():
    *calls, final, _ = [replace(one, parent_id=None) for one in run_records()]
    assert outcome({0: calls, 60: [final]}, 500) == [(70, "supported")]


def test_a_run_that_never_ends_is_judged_at_the_idle_timeout():
    spans = [replace(one, scope=names.SCOPE) for one in run_records()[2:3]]
    [(at_s, closed)] = play({0: spans}, 400)
    assert (at_s, closed.reason, statuses([closed])) == (300, "idle", ["unsupported"])


def test_a_tools_own_process_and_other_traffic_get_no_verdict_and_are_freed():
    assembler = Assembler(LIMITS, read_runs)
    assembler.add([*run_records()[:2], *records(span(2, 1, None, 0, 1), span(3, 2, 1, 0, 1))], 0)
    assert [*assembler.advance(10), *assembler.advance(300)] == []
    assert list(assembler) == []


@pytest.mark.parametrize("late_s", [30, 350])
@pytest.mark.parametrize("parent", [None, SOCKET])
def test_spans_after_the_verdict_start_no_phantom_run(late_s, parent):
    spans = run_records(parent=parent)
    stray = replace(spans[2], span_id="f" * 16, attributes={"kind": "final", "text": WRONG, "run_id": "run-1-1"})
    before = counts()
    assert outcome({0: spans, late_s: spans[2:], late_s + 20: [stray]}, 800) == [(10, "supported")]
    assert counts() - before == {"late_span": 1}


def test_a_background_run_that_starts_after_the_root_is_judged_by_itself():
    first, second = run_records(), run_records(answer=WRONG, first=11, parent=1, at_ms=50)
    assert outcome({0: first, 60: second}, 500) == [(10, "supported"), (70, "unsupported")]


@pytest.mark.parametrize("max_kept", [1000, 5])
def test_runs_in_a_trace_that_never_goes_quiet_close_on_time(max_kept):
    arrivals = {s: records(span(1, 1000 + s, SOCKET, 3, 4)) for s in range(100)}
    for s in range(0, 60, 4):
        arrivals[s] += run_records(answer=WRONG, first=1 + s * 4, parent=SOCKET, at_ms=s * 1000)
    assert outcome(arrivals, 500, replace(LIMITS, max_kept_spans=max_kept)) == [
        (s + 10, "unsupported") for s in range(0, 60, 4)
    ]


def test_a_hand_made_answer_closes_on_time_in_a_trace_that_never_goes_quiet():
    arrivals = {s: records(span(1, 1000 + s, SOCKET, 9000, 9001)) for s in range(100)}
    arrivals[0] += run_records(answer=WRONG)[:3]
    assert outcome(arrivals, 500) == [(10, "unsupported")]


def message(role, kind, **part):
    return {"role": role, "parts": [{"type": kind, **part}]}


def chat(number, messages):
    """A plain client's call below the socket. The last message is the model's reply."""
    sent = {"gen_ai.input.messages": json.dumps(messages[:-1]), "gen_ai.output.messages": json.dumps(messages[-1:])}
    return records(span(1, number, SOCKET, number * 10, number * 10 + 5, {names.OPERATION: "chat", **sent}))


ASKS = [message("user", "text", content="退款期限?"), message("assistant", "tool_call", id="c1", name="policy")]
ERRS = [
    *ASKS,
    message("tool", "tool_call_response", id="c1", response=RIGHT),
    message("assistant", "text", content=WRONG),
]


@pytest.mark.parametrize("socket_closes", [False, True])
def test_a_plain_clients_tool_loop_is_judged_at_its_answer(socket_closes):
    root = records(span(1, SOCKET, None, 0, 99)) if socket_closes else []
    assert outcome({0: chat(1, ASKS), 60: chat(2, ERRS), 200: root}, 900) == [(60 + RETRY, "unsupported")]


def test_a_wrong_turn_does_not_condemn_the_next():
    mends = [*ERRS, message("user", "text", content="确定吗?"), message("assistant", "text", content=RIGHT)]
    arrivals = {0: chat(1, ASKS) + chat(2, ERRS), 60: chat(3, mends)}
    assert outcome(arrivals, 900) == [(RETRY, "unsupported"), (60 + RETRY, "supported")]


def test_a_reply_that_follows_no_tool_call_waits_for_the_next_step():
    routes = chat(1, [ASKS[0], message("assistant", "text", content="Route to team 4.")])
    [(at_s, closed)] = play({0: routes, 60: chat(2, ASKS) + chat(3, ERRS)}, 900)
    assert (at_s, ev.check(closed.run).answer) == (60 + RETRY, WRONG)


@pytest.mark.parametrize("is_busy", [False, True])
@pytest.mark.parametrize("agent_s", [60, None])
def test_a_reply_after_tool_results_is_judged_once_whether_or_not_its_parent_comes(agent_s, is_busy):
    tool = span(1, 7, SOCKET, 16, 18, {names.OPERATION: "execute_tool", "gen_ai.tool.name": "policy"})
    agent = span(1, SOCKET, None, 0, 99, {names.OPERATION: "invoke_agent"})
    arrivals = {s: records(span(1, 1000 + s, SOCKET, 9000, 9001)) for s in range(1, 50) if is_busy}
    arrivals |= {0: chat(1, ASKS) + records(tool) + chat(2, ERRS), agent_s: records(agent)}
    assert outcome(arrivals, 900) == [(RETRY, "unsupported")]


def test_the_longer_wait_and_an_sdks_export_interval_fit_in_20_seconds():
    [(at_s, _)] = outcome({0: chat(1, ASKS) + chat(2, ERRS)}, 60, Limits())
    assert at_s + 5 < 20


def incomplete_runs():
    """Each lacks its observation, and shows it in another way."""
    observation, action, final, run = run_records()
    counted = replace(run, attributes={**run.attributes, names.OBSERVATIONS: 1})
    [request] = records(span(1, 9, 2, 2, 3, {"http.request.method": "GET"}))
    yield pytest.param([final, counted], [action, observation], id="the run counts its observations")
    yield pytest.param([action, final, run], [observation], id="a call has no result")
    yield pytest.param([request, final, run], [action, observation], id="a span has no parent")


@pytest.mark.parametrize(("first", "rest"), list(incomplete_runs()))
def test_a_visibly_incomplete_run_waits_for_a_retry_and_is_not_blamed_if_none_comes(first, rest):
    assert outcome({0: first, 15: rest}, 400) == [(25, "supported")]
    assert outcome({0: first, 60: rest}, 400) == [(RETRY, "unverifiable")]


def test_a_complete_run_without_evidence_is_blamed():
    assert outcome({0: run_records()[2:]}, 20) == [(10, "unsupported")]


def test_a_frameworks_inner_step_does_not_pass_for_the_whole_run():
    def node(number, said):
        graph = {"openinference.span.kind": "CHAIN", "metadata": '{"langgraph_node": "step"}'}
        reply = {"llm.output_messages.0.message.role": "assistant", "llm.output_messages.0.message.content": said}
        model = {"openinference.span.kind": "LLM", **reply}
        return records(span(1, number + 1, number, number, number + 1, model), span(1, number, 1, number, 9, graph))

    root = records(span(1, 1, SOCKET, 0, 9, {"openinference.span.kind": "CHAIN"}))
    [(at_s, closed)] = play({0: node(2, "Route to team 4."), 60: node(4, "Refunds take 3 days.") + root}, 500)
    assert (at_s, ev.check(closed.run).answer) == (70, "Refunds take 3 days.")


def agent_step(number, name, answer, result=None):
    tool = {names.OPERATION: "execute_tool", "gen_ai.tool.name": "policy", "gen_ai.tool.call.result": result}
    agent = {names.OPERATION: "invoke_agent", "gen_ai.agent.name": name}
    [reply] = chat(number + 2, [ASKS[0], message("assistant", "text", content=answer)])
    calls = [span(1, number + 1, number, number * 10, number * 10 + 1, tool)] if result else []
    [top] = records(span(1, number, SOCKET, number * 10, number * 10 + 30, agent))
    return [*records(*calls), replace(reply, parent_id=top.span_id), top]


@pytest.mark.parametrize(
    ("name", "answer", "status"),
    [("writer", RIGHT, "supported"), ("writer", WRONG, "unsupported"), ("finder", RIGHT, "unsupported")],
)
def test_an_inner_agent_has_the_results_of_the_other_agents_before_it(name, answer, status):
    arrivals = {0: agent_step(10, "finder", RIGHT, result=RIGHT), 60: agent_step(20, name, answer)}
    assert outcome(arrivals, 100) == [(10, "supported"), (70, status)]


def test_hand_made_runs_that_share_a_missing_root_each_get_a_verdict():
    first, second = run_records()[:3], run_records(answer=WRONG, first=11, at_ms=50)[:3]
    second = [replace(one, parent_id=first[2].parent_id) for one in second]
    assert outcome({0: first, 30: second}, 500) == [(10, "supported"), (40, "unsupported")]


def test_a_run_that_its_own_process_judged_is_left_alone():
    verdict = span(1, 9, 4, 5, 6, {names.KIND: "verdict", names.RUN_ID: "run-1-1"})
    arrivals = {0: run_records(answer=WRONG) + run_records(2), 5: records(verdict), 40: run_records(answer=WRONG)}
    assert [one.run.run_id for _, one in play(arrivals, 400)] == ["run-2-1"]


def test_log_records_wait_for_their_span_and_reach_the_run():
    def logged(role, body):
        return log(1, 1, f"gen_ai.{role}", body)

    said = [
        logged("user.message", {"content": "Hi"}),
        logged("choice", {"message": {"content": "Refunds take 3 days."}}),
    ]
    call = span(1, 1, None, 0, 1, {"gen_ai.operation.name": "chat", "gen_ai.system": "openai"})
    [(_, closed)] = play({0: list(read_otlp_document(otlp_logs(said))), 40: records(call)}, 60)
    assert ev.check(closed.run).answer == "Refunds take 3 days."


def test_parent_loops_end():
    spans = run_records(parent=4)
    assert len(play({0: spans, 5: records(span(1, 8, 8, 0, 1)), 12: records(span(1, 9, 9, 0, 1))}, 400)) <= 1


def test_evidence_that_we_evicted_is_not_held_against_the_agent():
    before = counts()["span_memory"]
    *calls, final, run = run_records()
    others = {s: run_records(s)[:2] for s in range(11, 200)}
    assert outcome({0: calls, **others, 200: [final, run]}, 220, replace(LIMITS, max_bytes=900_000)) == [
        (210, "unverifiable")
    ]
    assert counts()["span_memory"] > before


def test_evidence_from_before_the_idle_timeout_is_not_held_against_the_agent():
    *calls, final, run = run_records()
    assert outcome({0: calls, 400: [final, run]}, 420) == [(410, "unverifiable")]


def test_a_trace_over_the_cap_is_cut_without_an_alert():
    *calls, final, run = run_records()
    noise = records(*(span(1, 100 + n, 1, 0, 1) for n in range(30)))
    assert outcome({0: calls, 1: noise, 2: [final, run]}, 400, replace(LIMITS, max_trace_spans=20)) == [
        (12, "unverifiable")
    ]


def test_memory_stays_under_its_cap_and_senders_are_told_first():
    assembler = Assembler(replace(LIMITS, max_bytes=200_000), read_runs)
    trace = 0
    while not assembler.full:
        trace += 1
        assert assembler.add(run_records(trace), 0) == []
    closed = [one for more in range(1, 300) for one in assembler.add(run_records(trace + more, WRONG), 0)]
    assert sum(held.size for held in assembler) + assembler._past_bytes <= 200_000
    assert set(statuses(closed)) == {"supported", "unverifiable"}
    assert len(closed) + len(list(assembler.advance(10))) == trace + 299
    assert not assembler.full
    assert assembler._bytes == 0


def test_shutdown_judges_finished_runs_and_doubts_the_others():
    assembler = Assembler(LIMITS, read_runs)
    unfinished = [replace(one, scope=names.SCOPE) for one in run_records(3, WRONG)[2:3]]
    assembler.add(run_records(1, RIGHT) + run_records(2, WRONG) + unfinished, 0)
    assert statuses(assembler.drain()) == ["supported", "unsupported", "unverifiable"]
