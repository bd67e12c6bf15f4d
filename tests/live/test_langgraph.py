"""LangGraph under OpenInference, really installed, through the processor."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import create_retriever_tool
from langgraph.graph import START, MessagesState, StateGraph
from openinference.instrumentation import TraceConfig
from openinference.instrumentation.langchain import LangChainInstrumentor

import otel_evidence as ev
from tests.live.scripts import DELEGATE, LOOK_UP, POLICY, QUESTION, RIGHT, WRONG, refund_policy, results


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


@pytest.fixture(autouse=True)
def _instrumented(traced):
    LangChainInstrumentor().instrument(tracer_provider=traced.provider)
    yield
    LangChainInstrumentor().uninstrument()


def model_saying(*replies):
    def message(reply):
        if isinstance(reply, str):
            return AIMessage(reply)
        return AIMessage("", tool_calls=[{"id": "call_1", "name": reply[0], "args": reply[1]}])

    return Scripted(messages=map(message, replies))


def agent_saying(*replies, tools=(refund_policy,), name="support"):
    return create_agent(model_saying(*replies), list(tools), name=name)


def ask(agent, question=QUESTION, earlier=()):
    return agent.invoke({"messages": [*earlier, ("user", question)]})["messages"][-1].content


@pytest.mark.parametrize(("answer", "status"), [(RIGHT, "supported"), (WRONG, "unsupported")])
def test_answer_is_checked_against_the_tool(traced, answer, status):
    ask(agent_saying(LOOK_UP, answer))

    verdict = traced.verdict
    assert (verdict.status, verdict.answer, verdict.agent, verdict.actions) == (status, answer, "support", 1)
    assert results(verdict) == [("refund_policy", POLICY)]
    assert len(traced.alerts) == (status == "unsupported")


def test_run_closes_with_its_graph_and_not_with_the_request(traced):
    with traced.tracer.start_as_current_span("websocket"):
        asyncio.run(agent_saying(LOOK_UP, WRONG).ainvoke({"messages": [("user", QUESTION)]}))
        assert traced.verdict.status == "unsupported"
    assert len(traced.verdicts) == 1


def test_quote_names_the_retrieved_document(traced):
    class Help(BaseRetriever):
        def _get_relevant_documents(self, query):
            return [Document("Gift cards never expire.", id="cards"), Document(POLICY, id="returns")]

    search = create_retriever_tool(Help(), "search", "Searches the help pages.")
    ask(agent_saying(("search", {"query": "returns"}), RIGHT, tools=[search]))

    assert (traced.verdict.actions, traced.verdict.claims[0].quotes[0].document) == (1, "returns")


def test_history_beyond_the_attribute_limit_is_read(traced):
    earlier = [("user", "Hello?"), ("assistant", "Still here.")] * 50
    ask(agent_saying(LOOK_UP, WRONG), earlier=earlier)

    assert any(span.dropped_attributes for span in traced.spans())
    assert (traced.verdict.answer, results(traced.verdict)) == (WRONG, [("refund_policy", POLICY)])


def test_grader_after_the_answer_is_not_the_answer(traced):
    def grade(state):
        model_saying("Grade: 9 out of 10.").invoke("Grade the answer.")

    graph = StateGraph(MessagesState).add_sequence([("answer", agent_saying(LOOK_UP, RIGHT)), grade])
    ask(graph.add_edge(START, "answer").compile())

    assert (traced.verdict.status, traced.verdict.answer) == ("supported", RIGHT)


def test_wrong_answer_passed_up_from_a_sub_agent_alerts_once(traced):
    def ask_specialist(question: str) -> str:
        """Asks the specialist."""
        return ask(agent_saying(LOOK_UP, WRONG, name="specialist"), question)

    ask(agent_saying(DELEGATE, WRONG, tools=[ask_specialist]))

    assert [(v.agent, v.status) for v in traced.verdicts] == [("specialist", "unsupported"), ("support", "unsupported")]
    assert len(traced.alerts) == 1


def test_our_decorators_beside_the_frameworks_spans_count_once(traced):
    @ev.agent
    def support(question):
        return ask(agent_saying(LOOK_UP, WRONG, tools=[ev.tool(source="policy")(refund_policy)]), question)

    support(QUESTION)

    assert (traced.verdict.status, traced.verdict.actions) == ("unsupported", 1)
    assert results(traced.verdict) == [("policy", POLICY)]


def test_our_tool_alone_inside_the_framework_counts_once(traced):
    ask(agent_saying(LOOK_UP, RIGHT, tools=[ev.tool(refund_policy)]))

    assert (traced.verdict.status, traced.verdict.actions) == ("supported", 1)


@pytest.mark.parametrize("hidden", ["hide_inputs", "hide_outputs"])
def test_hidden_content_never_alerts_and_names_the_switch(traced, caplog, hidden):
    LangChainInstrumentor().uninstrument()
    LangChainInstrumentor().instrument(tracer_provider=traced.provider, config=TraceConfig(**{hidden: True}))
    ask(agent_saying(LOOK_UP, "Shipping costs $6."))

    assert (traced.verdict.status, traced.alerts) == ("unverifiable", [])
    assert "OPENINFERENCE_HIDE_INPUTS" in caplog.text
