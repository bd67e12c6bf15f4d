"""Our own spans, spans made by hand, and either beside a framework's."""

import json

import pytest

from otel_evidence._dialects import judged_run_ids, read_runs
from tests.dialects.spans import (
    ANSWER,
    POLICY,
    QUESTION,
    USER,
    agent,
    answers,
    chat,
    errors,
    evidence,
    gaps,
    loop,
    our_tool,
    ours,
    run,
    runs,
    span,
    tool,
    trace,
)


def by_hand(prefix="", **shared):
    rows = [{"kind": "action"}, {"kind": "observation", "text": "退款7天"}, {"kind": "Final", "text": "退款14天"}]
    about = {"source": "policy", "call_id": "c1", **shared}
    return [span({prefix + key: value for key, value in (about | row).items()}) for row in rows]


@pytest.mark.parametrize("prefix", ["", "evidence."])
@pytest.mark.parametrize(("shared", "run_id"), [({}, "s0"), ({"run_id": "r1"}, "r1"), ({"run_id": 7}, "7")])
def test_spans_made_by_hand_form_a_run_under_their_root(prefix, shared, run_id):
    found = run(span({}, *by_hand(prefix, **shared)))

    assert (found.run_id, found.span_id, found.actions) == (run_id, "s0", 1)
    assert (evidence(found), answers(found)) == ([("policy", "退款7天")], ["退款14天"])
    assert (found.events[-1].cited_sources, found.events[-1].cited_calls) == (("policy",), ("c1",))


def test_run_ids_tell_apart_the_runs_under_one_root():
    first, second = runs(span({}, *by_hand(run_id="a"), by_hand(run_id="b")[2]))

    assert (first.run_id, len(evidence(first)), second.run_id, evidence(second)) == ("a", 1, "b", [])


def test_run_id_finds_a_span_that_lost_its_parent():
    assert evidence(run(ours("run", run_id="r"), our_tool(POLICY, run_id="r"))) == [("policy", POLICY)]


@pytest.mark.parametrize(
    "attributes", [{"kind": "Pod", "source": "kubelet"}, {"kind": "final"}, {"kind": 3, "text": ""}]
)
def test_another_programs_kind_is_not_ours(attributes):
    assert runs(span(attributes)) == []


def test_tool_after_a_run_is_no_evidence_for_it():
    assert (
        evidence(run(span({}, ours("run", ours("final", text=ANSWER, run_id="r"), run_id="r"), our_tool(POLICY)))) == []
    )


@pytest.mark.parametrize("cited", [("a", "b"), ["a", "b"], '["a","b"]'])
def test_final_may_cite_a_list(cited):
    assert run(ours("final", text=ANSWER, source=cited)).events[0].cited_sources == ("a", "b")


@pytest.mark.parametrize(
    ("attributes", "gap"),
    [
        ({"text": "退款", "length": 4}, "only the start"),
        ({"length": 4}, 'content="full"'),
        ({"gap": "a stream"}, "a stream"),
        ({"text": "退款7天", "length": 4}, None),
    ],
)
def test_text_that_is_cut_or_hidden_is_a_gap(attributes, gap):
    found = run(ours("run", ours("observation", source="policy", **attributes)))

    assert gap in gaps(found) if gap else not gaps(found)


def test_span_whose_kind_was_dropped_is_a_gap():
    lost = span({"evidence.length": 4}, scope="otel_evidence", dropped=3)

    assert "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" in gaps(run(ours("run", lost)))


@pytest.mark.parametrize("children", [[], [ours("observation", source="policy", call_id="c1", error="down")]])
def test_failed_call_counts_once(children):
    found = run(ours("run", ours("action", *children, source="policy", call_id="c1", failure="down")))

    assert errors(found) == [("policy", "down")]


def test_run_without_a_reason_says_whether_it_answered():
    found = runs(ours("run"), ours("run", *loop()), ours("run", stop_reason="timeout"))

    assert [each.stop_reason for each in found] == ["no_answer", "answered", "timeout"]


def test_verdict_spans_are_no_part_of_a_run():
    spans = trace(ours("run", ours("final", ours("verdict", run_id="r"), text=ANSWER, run_id="r"), run_id="r"))

    assert [event.kind for event in read_runs(spans)[0].events] == ["final"]
    assert judged_run_ids(spans) == {"r"}


@pytest.mark.parametrize(
    "call",
    [
        pytest.param([tool(POLICY, our_tool(POLICY, source="rules"))], id="ours inside"),
        pytest.param([ours("action", tool(POLICY), source="rules", call_id="c1")], id="ours outside"),
        pytest.param([our_tool(POLICY, source="rules")], id="ours and the messages"),
    ],
)
def test_call_that_we_and_a_framework_both_record_counts_once(call):
    found = run(ours("run", agent(*loop(between=call)), run_id="r"))

    assert (found.run_id, found.actions, evidence(found), answers(found)) == ("r", 1, [("rules", POLICY)], [ANSWER])


def test_call_counts_once_when_the_frameworks_span_is_beside_ours():
    spans = trace(ours("run", tool(POLICY), our_tool(POLICY, source="rules")))
    spans[1].end_ns = spans[0].end_ns - 1

    assert evidence(read_runs(spans)[0]) == [("rules", POLICY)]


def test_our_tools_within_one_tool_are_calls_of_their_own():
    inner = [our_tool("a", source="stock"), our_tool("b", source="price", call_id="c2")]

    assert run(agent(tool("a and b", *inner))).actions == 3


@pytest.mark.parametrize(("final", "answer"), [({"text": "Ours."}, "Ours."), ({"gap": "an object"}, ANSWER)])
def test_our_final_stands_unless_it_cannot_be_read(final, answer):
    assert answers(run(ours("run", agent(*loop()), ours("final", **final)))) == [answer]


def test_silent_client_instrumentation_does_not_excuse_a_decorated_agent():
    silent = span({"gen_ai.operation.name": "chat"})

    assert not gaps(run(ours("run", our_tool(POLICY), silent, ours("final", text=ANSWER), text=QUESTION)))


def test_runs_that_share_an_id_stay_apart():
    def turn(*calls):
        return ours("run", *calls, ours("final", text=ANSWER, run_id="chat"), run_id="chat")

    found = runs(span({}, turn(our_tool(POLICY, run_id="chat")), turn()))

    assert [(each.run_id, each.actions, answers(each)) for each in found] == [
        ("chat", 1, [ANSWER]),
        ("chat", 0, [ANSWER]),
    ]


def test_runs_whose_span_ids_repeat_stay_apart():
    first, second = (trace(ours("run", ours("final", text=text, run_id="r"), run_id="r")) for text in "ab")
    for each in second:
        each.start_ns, each.end_ns = each.start_ns + 10_000, each.end_ns + 10_000

    assert [answers(each) for each in read_runs(second + first + second)] == [["a"], ["b"]]


@pytest.mark.parametrize(("made", "is_gap"), [(2, False), (3, True)])
def test_observation_span_that_never_arrived_is_a_gap(made, is_gap):
    below = our_tool("done", agent(our_tool(POLICY, call_id="c2", run_id="r"), chat([USER], "done")), run_id="r")
    outer = runs(ours("run", below, run_id="r", observations=made))[-1]

    assert ("never arrived" in gaps(outer)) is is_gap


def test_cut_goal_is_no_gap_of_the_run_and_a_stated_gap_is():
    cut, stated = runs(ours("run", text="How", length=40), ours("run", text="How", gap="a call went astray"))

    assert (cut.gaps, "only the start" in cut.events[0].gap, stated.gaps) == ((), True, ("a call went astray",))


@pytest.mark.parametrize("between", [tool(POLICY, our_tool(POLICY, source="kb")), our_tool(POLICY, source="kb")])
@pytest.mark.parametrize(
    ("cited", "expected"),
    [({"source": "policy"}, ("kb",)), ({"call_id": "call_1"}, ("c1",)), ({"source": "other"}, ("other",))],
)
def test_answer_may_cite_a_call_as_the_framework_knows_it(between, cited, expected):
    found = run(ours("run", *loop(between=[between]), ours("final", text=ANSWER, **cited)))
    [final] = [event for event in found.events if event.kind == "final"]

    assert final.cited_sources + final.cited_calls == expected


def test_text_with_escapes_is_whole_although_it_reads_shorter():
    text = json.dumps({"policy": "退款7天"})

    found = run(ours("run", ours("observation", text=text, length=len(text), source="policy")))

    assert (evidence(found), gaps(found)) == ([("policy", '{"policy": "退款7天"}')], "")
