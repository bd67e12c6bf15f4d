import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otel_evidence._delivery.repeats import Repeats
from otel_evidence._model import Code
from tests.alerts.samples import wrong


def brief(alerts):
    return [(alert.answer, alert.repeats) for alert in alerts]


def test_first_alerts_at_once_and_its_repeats_come_as_one_count():
    repeats = Repeats(60)
    assert brief(repeats.admit(wrong("first"), 0)) == [("first", 0)]
    assert not repeats.counts
    assert [repeats.admit(wrong(f"again {n}"), n) for n in (1, 2, 3)] == [[], [], []]
    assert (repeats.due(59), len(repeats.counts)) == ([], 1)
    assert brief(repeats.due(60)) == [("again 3", 3)]


def test_fault_that_goes_on_stays_folded_and_one_that_paused_alerts_again():
    repeats = Repeats(60)
    for now in (0, 1):
        repeats.admit(wrong(), now)
    repeats.due(60)
    assert repeats.admit(wrong("goes on"), 61) == []
    assert brief(repeats.due(120)) == [("goes on", 1)]
    assert brief(repeats.admit(wrong("back"), 181)) == [("back", 0)]


@pytest.mark.parametrize(
    "difference",
    [
        {"service": "bank"},
        {"agent": "sales"},
        {"source": "orders"},
        {"codes": [Code.CONTRADICTION]},
        {"codes": [Code.VALUE_MISMATCH, Code.UNPERFORMED_ACTION]},
    ],
)
def test_new_kind_of_fault_alerts_at_once(difference):
    repeats = Repeats(60)
    repeats.admit(wrong(), 0)
    assert brief(repeats.admit(wrong("new", **difference), 1)) == [("new", 0)]


def test_finding_on_the_run_makes_no_new_kind():
    repeats = Repeats(60)
    repeats.admit(wrong(), 0)
    assert repeats.admit(wrong(codes=[Code.VALUE_MISMATCH, Code.REPEATED_ACTION]), 1) == []


def test_answer_passed_up_through_sub_agents_alerts_once():
    repeats = Repeats(60)
    assert len(repeats.admit(wrong(agent="clerk", run_id="a"), 0)) == 1
    assert repeats.admit(wrong(agent="manager", run_id="b", sub_runs=("a",)), 1) == []
    assert repeats.admit(wrong(agent="boss", run_id="c", sub_runs=("a", "b")), 2) == []
    assert repeats.due(math.inf) == []


@pytest.mark.parametrize(
    "difference",
    [{"codes": [Code.VALUE_MISMATCH, Code.UNPERFORMED_ACTION]}, {"trace_id": "f" * 32}, {"sub_runs": ("right",)}],
)
def test_outer_agents_own_fault_alerts(difference):
    repeats = Repeats(60)
    repeats.admit(wrong(agent="clerk", run_id="a"), 0)
    assert len(repeats.admit(wrong(**{"agent": "boss", "run_id": "b", "sub_runs": ("a",)} | difference), 1)) == 1


def test_oldest_fault_gives_way_and_its_count_is_sent_early():
    repeats = Repeats(60, max_faults=2)
    for source in "aab":
        repeats.admit(wrong(source, source=source), 0)
    assert brief(repeats.admit(wrong("c", source="c"), 1)) == [("c", 0), ("a", 1)]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 90)), max_size=40))
def test_every_wrong_answer_is_alerted_or_counted_exactly_once(arrivals):
    repeats, now, alerts = Repeats(60), 0, []
    for source, gap_s in arrivals:
        now += gap_s
        alerts += repeats.admit(wrong(source=source), now)
    assert sum(alert.repeats or 1 for alert in alerts + repeats.due(math.inf)) == len(arrivals)
