"""One model call that two tracers record gives one verdict."""

import json
from dataclasses import replace

import pytest

import otel_evidence as ev
from otel_evidence._dialects import RunMemory, read_runs
from otel_evidence._dialects.copies import RecentAnswers
from tests.dialects.spans import (
    ANSWER,
    POLICY,
    QUESTION,
    USER,
    agent,
    answers,
    chat,
    evidence,
    llm,
    oi,
    says,
    span,
    tool,
    trace,
)
from tests.formats import samples
from tests.service.services import Service

MS = 1_000_000
CHAT, REPLY = {"gen_ai.operation.name": "chat"}, says("assistant", ANSWER)


def recorded(root, trace_id, start_ms, end_ms, **about):
    spans = [
        replace(each, trace_id=trace_id, start_ns=start_ms * MS, end_ns=end_ms * MS, **about) for each in trace(root)
    ]
    [run] = read_runs(spans)
    return run


def by_client(trace_id="a", start_ms=110, end_ms=990, question=QUESTION, answer=ANSWER, **about):
    return recorded(chat([says("user", question)], answer, scope="client"), trace_id, start_ms, end_ms, **about)


def by_framework(trace_id="b"):
    return recorded(oi("CHAIN", llm([("user", QUESTION)], ANSWER)), trace_id, 100, 1000)


def judged(*runs):
    memory = RunMemory()
    return [run.trace_id for run in runs if memory.admit(run, 0)]


def test_second_tracers_run_is_dropped_whichever_comes_first():
    assert judged(by_client(), by_framework()) == ["a"]
    assert judged(by_framework(), by_client()) == ["b"]


def test_callbacks_that_run_in_turn_give_one_run_and_one_call():
    assert judged(by_framework(), by_client(start_ms=120, end_ms=1020)) == ["b"]

    root, one, other = trace(agent(tool(POLICY, scope="one"), tool(POLICY, scope="other")))
    other.start_ns = one.start_ns + 1

    assert evidence(read_runs([root, one, other])[0]) == [("policy", POLICY)]


def test_copy_without_content_is_dropped_but_hides_no_readable_one():
    hidden = recorded(span({"gen_ai.operation.name": "chat"}, scope="client"), "a", 110, 990)

    assert judged(by_framework(), hidden) == ["b"]
    assert judged(hidden, by_framework()) == ["a", "b"]


@pytest.mark.parametrize("has_request", [False, True])
def test_copy_without_content_that_ends_first_gets_no_verdict_in_a_file_or_the_service(has_request):
    messages = {"gen_ai.input.messages": json.dumps([USER]), "gen_ai.output.messages": json.dumps([REPLY])}
    parent, other = (9, 1) if has_request else (None, 2)
    spans = {
        "client": [samples.span(1, 1, parent, 110, 990, CHAT), samples.span(3, 3, None, 995, 996, CHAT)],
        "framework": [samples.span(other, 2, parent, 100, 1000, CHAT | messages)],
        "web": [samples.span(1, 9, None, 0, 1001, {})] if has_request else [],
    }
    document = {"resourceSpans": [{"scopeSpans": [{"scope": {"name": k}, "spans": v} for k, v in spans.items()]}]}
    service = Service()
    service.export(document)

    assert [answers(run) for run in ev.read(document)] == [[None], [ANSWER]]
    assert [verdict["answer"] for verdict in service.verdicts()] == [ANSWER, None]


@pytest.mark.parametrize(
    "other",
    [{"start_ms": 500, "end_ms": 1500}, {"answer": "You have 7 days."}, {"question": "And TVs?"}, {"service": "bank"}],
)
def test_another_call_is_no_copy(other):
    assert judged(by_framework(), by_client(**other)) == ["b", "a"]


def test_two_users_who_get_one_answer_at_once_have_a_verdict_each():
    assert judged(by_client("a"), by_client("c")) == ["a", "c"]
    assert judged(by_client("a"), by_client("c"), by_framework("b"), by_framework("d")) == ["a", "c"]


def test_only_the_latest_answers_are_kept():
    answers = RecentAnswers(max_answers=1)

    assert not any(map(answers.is_copy, [by_client(), by_client(answer="You have 7 days."), by_framework()]))
    assert answers.is_copy(by_client())


def test_within_one_trace_the_frameworks_run_stands():
    request, chain, model, client = trace(
        span({}, oi("CHAIN", llm([("user", QUESTION)], ANSWER)), chat([USER], ANSWER, scope="client"))
    )
    client.start_ns, client.end_ns = model.start_ns + 1, model.end_ns - 1

    assert [run.span_id for run in read_runs([request, chain, model, client])] == [chain.span_id]
