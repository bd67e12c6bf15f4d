"""Sessions, chat messages as an agent's argument, and model calls that are not the answer."""

import asyncio
import json

import pytest
from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.trace import SpanKind

import otel_evidence as ev
from tests.tracing import lookup, support

RIGHT, WRONG = "Refunds take 7 days.", "Refunds take 14 days."
policy = ev.tool(source="policy")(lambda: RIGHT)


def turn(question, chat):
    if question == "first":
        policy()
    return RIGHT


def in_a_block(question, chat):
    with ev.run(question, session=chat):
        return ev.final(turn(question, chat))


def statuses(traced):
    return [verdict.status for verdict in traced.verdicts]


@pytest.mark.parametrize(
    "bot", [ev.agent(session="chat")(turn), ev.agent(session=lambda _, chat: chat)(turn), in_a_block]
)
def test_an_earlier_turns_results_count_in_its_own_session_alone(traced, bot):
    bot("first", chat=1)
    bot("again", chat=1)
    bot("again", chat=2)
    assert statuses(traced) == ["supported", "supported", "unsupported"]
    assert [verdict.session for verdict in traced.verdicts] == ["1", "1", "2"]
    assert [span.attributes["gen_ai.conversation.id"] for span in traced.spans("run")] == ["1", "1", "2"]


def test_a_draft_is_checked_against_the_turn_that_has_just_ended(traced):
    in_a_block("first", "a")
    with ev.run(session="a"):
        assert [ev.verify(draft).status for draft in (RIGHT, WRONG)] == ["supported", "unsupported"]


def test_a_session_on_the_request_above_the_run_is_found(traced):
    for question in ("first", "again"):
        with traced.tracer.start_as_current_span("POST /chat", attributes={"session.id": "a"}):
            ev.agent(turn)(question, None)
    assert statuses(traced) == ["supported", "supported"]


def test_a_session_that_the_host_sets_on_our_span_is_found(traced):
    with ev.run():
        trace.get_current_span().set_attribute("session.id", "a")
    assert traced.verdict.session == "a"


def test_a_session_that_is_an_email_address_is_redacted(traced):
    in_a_block("first", "maria.lopez@example.com")
    assert "maria.lopez" not in "".join(span.to_json() for span in traced.spans())
    assert "maria.lopez" not in json.dumps(traced.verdict.to_dict())


@pytest.mark.parametrize("session", ["chat_id", 7])
def test_a_session_that_is_no_argument_is_refused_when_decorating(session):
    with pytest.raises(TypeError, match="session"):
        ev.agent(session=session)(turn)


def test_a_session_callable_that_raises_does_not_reach_the_host(traced, caplog):
    assert ev.agent(session=lambda *_: 1 / 0)(turn)("first", 1) == RIGHT
    assert (traced.verdict.status, traced.verdict.session) == ("supported", None)
    assert "session of turn could not be read (ZeroDivisionError" in caplog.text


def chat(*earlier):
    return [{"role": "user", "content": "How long do refunds take?"}, *earlier, {"role": "user", "content": "Sure?"}]


@pytest.mark.parametrize(("calls_tool", "status"), [(False, "unverifiable"), (True, "unsupported")])
def test_the_assistants_earlier_words_do_not_support_their_repeat(traced, calls_tool, status):
    @ev.agent
    def bot(messages):
        if calls_tool:
            policy()
        return WRONG

    bot(chat({"role": "assistant", "content": WRONG}))
    assert traced.verdict.status == status


def test_a_tool_message_among_the_arguments_is_evidence(traced):
    call = {"id": "c9", "type": "function", "function": {"name": "policy", "arguments": "{}"}}
    messages = chat(
        {"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "c9", "content": RIGHT}
    )
    for reply in (RIGHT, WRONG):
        ev.agent(lambda messages: reply)(messages)  # noqa: B023
    assert statuses(traced) == ["supported", "unsupported"]


def model_says(traced, text, name="chat"):
    said = [{"role": "assistant", "parts": [{"type": "text", "content": text}]}]
    traced.tracer.start_span(
        name, attributes={"gen_ai.operation.name": "chat", "gen_ai.output.messages": json.dumps(said)}
    ).end()


@pytest.mark.parametrize("way", ["block", "decorator", "bare decorator", "coroutine", "option", "not at all"])
def test_an_ignored_model_call_is_not_the_answer(tracing, way):
    traced = tracing(ignore="summar*" if way == "option" else ())

    def aside():
        model_says(traced, WRONG, "summarise")

    async def aside_later():
        aside()

    with ev.run():
        policy()
        model_says(traced, RIGHT)
        if way == "block":
            with ev.ignore():
                aside()
        elif way == "coroutine":
            asyncio.run(ev.ignore()(aside_later)())
        else:
            {"decorator": ev.ignore()(aside), "bare decorator": ev.ignore(aside)}.get(way, aside)()
    assert traced.verdict.answer == (WRONG if way == "not at all" else RIGHT)


def test_a_tool_inside_an_ignored_block_is_still_evidence(traced):
    with ev.run():
        with ev.ignore():
            lookup()
        ev.final("退款7天")
    assert (traced.verdict.status, traced.losses) == ("supported", {})


def test_an_ignored_agent_gets_no_verdict(tracing):
    traced = tracing(ignore=["titler"])
    ev.agent(name="titler")(lambda: WRONG)()
    with ev.ignore():
        support("退款14天")
    assert (traced.verdicts, traced.losses) == ([], {})


def test_a_verdict_names_the_release(tracing):
    traced = tracing(provider=TracerProvider(resource=Resource({"service.name": "shop", "service.version": "2.1"})))
    support("退款7天")
    assert (traced.verdict.service, traced.verdict.release) == ("shop", "2.1")


def test_a_web_chat_alerts_on_a_wrong_follow_up_and_on_an_invention(traced):
    for question, reply in [("first", RIGHT), ("How long was that?", WRONG), ("And shipping?", "Shipping costs $9.")]:
        with traced.tracer.start_as_current_span("POST /chat", kind=SpanKind.SERVER), ev.run(question, session="a"):
            turn(question, None)
            ev.final(reply)
    assert statuses(traced) == ["supported", "unsupported", "unsupported"]


def test_a_follow_up_may_cite_the_source_of_a_result_that_was_too_large_to_remember(traced):
    with ev.run(session="a"):
        ev.observe(RIGHT + " " * 300_000, source="policy")
    with ev.run(session="a"):
        ev.final(RIGHT, source="policy")
    assert statuses(traced) == ["no_answer", "unverifiable"]
