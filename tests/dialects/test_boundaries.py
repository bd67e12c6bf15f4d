"""Which spans form a run, and when it closes."""

import pytest

from otel_evidence._dialects import closes_run, is_tool, read_runs
from otel_evidence._model import Span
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
    llm,
    loop,
    oi,
    ours,
    run,
    runs,
    says,
    span,
    told,
    tool,
    trace,
)

SPECIALIST = agent(*loop(), name="specialist")


def test_each_agent_under_a_long_lived_root_is_a_run():
    found = runs(span({}, agent(*loop(), name="a"), agent(*loop(), name="b")))

    assert [(each.agent, each.run_id == each.span_id) for each in found] == [("a", True), ("b", True)]


def test_nested_agents_and_a_hand_off_are_one_run():
    triage = agent(chat([USER], asks("transfer_to_specialist")), oi("TOOL", name="handoff to specialist"))
    found = run(agent(triage, SPECIALIST, name="workflow"))

    assert (found.agent, found.actions, answers(found)) == ("workflow", 1, [ANSWER])


def test_model_calls_without_an_agent_close_at_the_root():
    found = run(span({}, *loop(between=[])))

    assert (found.span_id, found.actions, evidence(found)) == ("s0", 1, [("policy", POLICY)])


def test_model_calls_whose_root_is_missing_are_still_one_run():
    assert answers(read_runs(trace(span({}, *loop()))[1:])[0]) == [ANSWER]


def test_conversation_under_one_root_has_an_answer_for_each_turn():
    later = chat([USER, says("assistant", ANSWER), says("user", "Thanks")], "You are welcome.")

    assert answers(run(span({}, chat([USER], ANSWER), later))) == [ANSWER, "You are welcome."]


@pytest.mark.parametrize(
    "root",
    [
        pytest.param(tool(POLICY), id="a tool's own process"),
        pytest.param(span({"gen_ai.operation.name": "create_agent"}), id="building an agent"),
        pytest.param(chat([USER], asks()), id="a model that only asks for a tool"),
        pytest.param(oi("CHAIN", oi("RETRIEVER"), returned="text"), id="a chain without a model"),
        pytest.param(oi("GUARDRAIL", llm([("user", QUESTION)], "safe")), id="a guardrail"),
    ],
)
def test_spans_with_neither_agent_nor_answer_are_no_run(root):
    assert runs(root) == []


@pytest.mark.parametrize("wrap", ["{}", '{{"result": "{}"}}', "AgentResult(output='{}')", "The specialist says: {}"])
def test_outer_run_inherits_a_sub_agents_observations_and_not_its_answer(wrap):
    result = wrap.format(ANSWER)
    inner, outer = runs(agent(*loop(result, between=[tool(result, SPECIALIST, name="ask")], name="ask")))

    assert (inner.agent, outer.sub_runs, outer.actions) == ("specialist", (inner.run_id,), 1)
    assert evidence(outer) == [("policy", POLICY)]


def test_sub_agents_answer_stays_out_when_the_tool_rewrites_it():
    assert evidence(runs(agent(tool(ANSWER.upper()[12:], SPECIALIST, name="ask")))[1]) == [("policy", POLICY)]


def test_sub_agents_short_answer_stays_out_too():
    assert evidence(runs(agent(tool("The specialist says: 14 days", agent(chat([USER], "14 days")))))[1]) == []


def test_chain_is_a_sub_agent_if_the_tool_returns_its_answer():
    chain = oi("CHAIN", llm([("user", QUESTION)], ANSWER), name="graph")

    assert [each.agent for each in runs(agent(tool(ANSWER, chain)))] == ["graph", "support"]


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: oi("CHAIN", model)])
def test_tool_that_only_gets_help_from_a_model_is_evidence(wrap):
    helper = wrap(llm([("user", "Write the query.")], "SELECT days FROM policies WHERE kind = 'audio'"))

    assert ("policy", POLICY) in evidence(run(agent(tool(POLICY, helper))))


def test_text_that_a_tool_has_a_model_summarise_is_evidence_and_the_summary_is_not():
    assert evidence(run(agent(tool(ANSWER, llm([("user", POLICY)], ANSWER))))) == [("prompt", POLICY)]


def test_sub_agent_without_spans_of_its_own_is_found_by_its_reply():
    inner = [chat([says("user", "Ask")], asks(call_id="x")), chat([asks(call_id="x"), told(POLICY, "x")], ANSWER)]
    found = run(span({}, *loop(ANSWER, "Two weeks.", between=inner, name="ask")))

    assert (evidence(found), answers(found)) == ([("policy", POLICY)], ["Two weeks."])


def test_openllmetrys_graph_span_beside_its_steps_is_their_agent():
    graph = agent(name="specialist", scope="opentelemetry.instrumentation.langchain")
    spans = trace(agent(tool(ANSWER, graph, span({}, *loop(), name="execute_task specialist"), name="ask")))
    spans[2].end_ns = spans[1].end_ns - 1

    inner, outer = read_runs(spans)
    assert (inner.agent, answers(inner), outer.actions, evidence(outer)) == (
        "specialist",
        [ANSWER],
        1,
        [("policy", POLICY)],
    )
    assert not closes_run(spans[2], [spans[1]])


def test_agent_in_another_process_is_its_own_run():
    assert len(runs(agent(span({}, SPECIALIST, remote_parent=True)))) == 2


@pytest.mark.parametrize(
    ("ending", "above", "closes"),
    [
        (agent(), [], True),
        (agent(), [span({"http.route": "/chat"})], True),
        (agent(), [span(), agent()], False),
        (agent(), [ours("run")], False),
        (agent(), [tool(None), agent()], True),
        (agent(), [span(name="execute_tool ask"), agent()], True),
        (oi("CHAIN"), [], True),
        (oi("AGENT"), [span(scope="openinference.instrumentation.x")], False),
        (chat([USER], ANSWER), [], False),
    ],
)
def test_run_closes_with_its_outermost_agent_span(ending, above, closes):
    assert closes_run(trace(ending)[0], iter(trace(*above))) is closes


def test_open_span_is_known_for_a_tool():
    spans = trace(tool(None), ours("action"), span(name="execute_tool ask"), agent())

    assert list(map(is_tool, spans)) == [True, True, True, False]


def test_very_deep_tree_is_read_without_recursion_and_with_few_runs():
    kinds = ["invoke_agent", "execute_tool"]
    spans = [
        Span("t", str(n), str(n - 1), "", n, 20_000 - n, {"gen_ai.operation.name": kinds[n % 2]}) for n in range(2500)
    ]

    found = read_runs(spans)
    assert len(found) == 16
    assert "oldest were not read" in found[-1].gaps[-1]


def test_spans_that_are_their_own_ancestors_are_read():
    spans = trace(agent(*loop()))
    spans[0].parent_id = spans[1].span_id

    assert answers(read_runs(spans)[0]) == [ANSWER]
