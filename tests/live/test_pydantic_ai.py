"""Pydantic AI, really installed, through the processor."""

import asyncio

import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, InstrumentationSettings, ModelRetry
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

import otel_evidence as ev
from tests.live.scripts import DELEGATE, LOOK_UP, POLICY, QUESTION, RIGHT, WRONG, refund_policy, results


@pytest.fixture(autouse=True)
def _instrumented(traced):
    Agent.instrument_all(InstrumentationSettings(tracer_provider=traced.provider))
    yield
    Agent.instrument_all(False)


def agent_saying(*replies, tools=(refund_policy,), name="support", **options):
    parts = iter(TextPart(reply) if isinstance(reply, str) else ToolCallPart(*reply) for reply in replies)
    return Agent(FunctionModel(lambda messages, info: ModelResponse([next(parts)])), tools=tools, name=name, **options)


@pytest.mark.parametrize(("answer", "status"), [(RIGHT, "supported"), (WRONG, "unsupported")])
def test_answer_is_checked_against_the_tool(traced, answer, status):
    agent_saying(LOOK_UP, answer).run_sync(QUESTION)

    verdict = traced.verdict
    assert (verdict.status, verdict.answer, verdict.agent, verdict.actions) == (status, answer, "support", 1)
    assert results(verdict) == [("refund_policy", POLICY)]
    assert len(traced.alerts) == (status == "unsupported")
    assert traced.span("verdict").context.trace_id == traced.spans()[0].context.trace_id


def test_second_turn_rests_on_the_first_turns_result(traced):
    agent = agent_saying(LOOK_UP, "Yes, they can.", RIGHT)
    first = agent.run_sync("Can headphones be returned?")
    agent.run_sync(QUESTION, message_history=first.all_messages())

    assert (traced.verdicts[1].status, traced.verdicts[1].actions) == ("supported", 0)


def test_structured_answer_is_read(traced):
    class Reply(BaseModel):
        answer: str

    agent_saying(LOOK_UP, ("final_result", {"answer": WRONG}), output_type=Reply).run_sync(QUESTION)

    assert (traced.verdict.status, traced.verdict.answer, traced.verdict.actions) == ("unsupported", WRONG, 1)


def test_streamed_answer_is_read(traced):
    async def stream(messages, info):
        if len(messages) == 1:
            yield {0: DeltaToolCall("refund_policy", '{"category": "electronics"}')}
        else:
            yield WRONG[:20]
            yield WRONG[20:]

    async def ask():
        async with Agent(FunctionModel(stream_function=stream), tools=[refund_policy]).run_stream(QUESTION) as reply:
            await reply.get_output()

    asyncio.run(ask())

    assert (traced.verdict.status, traced.verdict.answer) == ("unsupported", WRONG)


def test_failed_tool_supports_no_fact(traced):
    def refund_policy(category: str) -> str:
        raise ModelRetry("the policy service has been down for 14 days")

    agent_saying(LOOK_UP, WRONG, tools=[refund_policy]).run_sync(QUESTION)

    assert traced.verdict.status == "unsupported"
    assert [event.text for event in traced.verdict.run.events if event.kind == "observation"] == [None]


def test_wrong_answer_passed_up_from_a_sub_agent_alerts_once(traced):
    async def ask_specialist(question: str) -> str:
        return (await agent_saying(LOOK_UP, WRONG, name="specialist").run(question)).output

    agent_saying(DELEGATE, WRONG, tools=[ask_specialist]).run_sync(QUESTION)

    assert [(v.agent, v.status) for v in traced.verdicts] == [("specialist", "unsupported"), ("support", "unsupported")]
    assert len(traced.alerts) == 1


@pytest.mark.parametrize("returns_text", [True, False])
def test_our_decorators_beside_the_frameworks_spans_count_once(traced, returns_text):
    @ev.agent
    def support(question):
        result = agent_saying(LOOK_UP, WRONG, tools=[ev.tool(source="policy")(refund_policy)]).run_sync(question)
        return result.output if returns_text else result

    support(QUESTION)

    assert (traced.verdict.status, traced.verdict.answer, traced.verdict.actions) == ("unsupported", WRONG, 1)
    assert results(traced.verdict) == [("policy", POLICY)]


def test_hidden_content_is_unverifiable_and_names_the_switch_once(traced, caplog):
    Agent.instrument_all(InstrumentationSettings(tracer_provider=traced.provider, include_content=False))
    for _ in range(2):
        agent_saying(LOOK_UP, WRONG).run_sync(QUESTION)

    assert [verdict.status for verdict in traced.verdicts] == ["unverifiable"] * 2
    assert traced.alerts == []
    assert sum("include_content=True" in message for message in caplog.messages) == 1


def test_title_agent_beside_the_answer_gets_no_verdict(traced):
    titles = agent_saying("Headphone Return Window", tools=(), name="helper", instructions="Name this conversation.")
    with traced.tracer.start_as_current_span("POST /chat"):
        agent_saying(LOOK_UP, WRONG).run_sync(QUESTION)
        titles.run_sync(QUESTION)

    assert (traced.verdict.status, traced.verdict.answer) == ("unsupported", WRONG)


def test_requests_session_outranks_the_generated_conversation_id(traced):
    with traced.tracer.start_as_current_span("POST /chat", attributes={"session.id": "chat-1"}):
        agent_saying(LOOK_UP, RIGHT).run_sync(QUESTION)

    assert traced.verdict.run.session == "chat-1"


@pytest.mark.parametrize(("session", "status"), [("first", "supported"), ("other", "unverifiable")])
def test_follow_up_with_only_the_text_of_the_first_turn(traced, session, status):
    agent = agent_saying(LOOK_UP, RIGHT, RIGHT)
    asked, *_, answered = agent.run_sync(QUESTION, conversation_id="first").all_messages()
    agent.run_sync("How long was that?", message_history=[asked, answered], conversation_id=session)

    assert [verdict.status for verdict in traced.verdicts] == ["supported", status]
