"""Langfuse's SDK, really installed, through the processor."""

import uuid

import pytest
from langfuse import Langfuse, observe
from langfuse.langchain import CallbackHandler
from openinference.instrumentation.langchain import LangChainInstrumentor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.alerts.stand_ins import dead_address
from tests.live.scripts import LOOK_UP, POLICY, QUESTION, WRONG, refund_policy, results
from tests.live.test_langgraph import agent_saying


@pytest.fixture
def key(traced):
    """Langfuse keeps one client for each key, and with it the first provider that it was given."""
    key = f"pk-{uuid.uuid4()}"
    with dead_address() as address:
        nowhere = {"base_url": f"http://{address}", "span_exporter": InMemorySpanExporter()}
        client = Langfuse(public_key=key, secret_key="unused", tracer_provider=traced.provider, **nowhere)
        yield key
        client.shutdown()


@pytest.mark.parametrize("as_type", ["tool", None])
def test_observed_function_is_checked_against_those_it_calls(traced, key, as_type):
    @observe
    def support(question):
        observe(refund_policy, as_type=as_type)("electronics")
        return WRONG

    support(QUESTION, langfuse_public_key=key)

    assert (traced.verdict.status, results(traced.verdict)) == ("unsupported", [("refund_policy", POLICY)])


def test_graph_under_two_tracers_gets_one_verdict(traced, key):
    LangChainInstrumentor().instrument(tracer_provider=traced.provider)
    try:
        config = {"callbacks": [CallbackHandler(public_key=key)]}
        agent_saying(LOOK_UP, WRONG).invoke({"messages": [("user", QUESTION)]}, config)
    finally:
        LangChainInstrumentor().uninstrument()

    assert (traced.verdict.status, results(traced.verdict)) == ("unsupported", [("refund_policy", POLICY)])
