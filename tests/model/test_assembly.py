from otel_evidence._model import Event, Kind
from otel_evidence._model.assembly import assemble


def action(source, call_id=None, **more):
    return Event(Kind.ACTION, source=source, call_id=call_id, **more)


def seen(text, source=None, call_id=None, **more):
    return Event(Kind.OBSERVATION, text, source, call_id, **more)


def results(*events):
    run = assemble("r", events)
    return [(call.source, call.call_id, [run.events[i].text for i in call.observations]) for call in run.calls]


def test_parallel_calls_pair_by_call_id_not_by_order():
    calls = results(action("w", "a"), action("w", "b"), seen("B", call_id="b"), seen("A", call_id="a"))
    assert calls == [("w", "a", ["A"]), ("w", "b", ["B"])]


def test_calls_without_ids_pair_by_source():
    assert results(action("x"), action("y"), seen("Y", "y"), seen("X", "x")) == [("x", None, ["X"]), ("y", None, ["Y"])]


def test_a_reused_id_belongs_to_its_latest_action():
    calls = results(action("w", "0"), seen("1st", "w", "0"), action("w", "0"), seen("2nd", "w", "0"))
    assert calls == [("w", "0", ["1st"]), ("w", "0", ["2nd"])]


def test_a_result_with_another_id_is_an_orphan_and_leaves_the_call_unanswered():
    assert results(action("w", "a"), seen("B", "w", "b")) == [("w", "a", []), ("w", "b", ["B"])]


def test_an_observation_takes_the_source_of_its_action():
    run = assemble("r", [action("policy", "c1"), seen("7 days", call_id="c1")])
    assert run.events[1].source == "policy"


def test_times_order_the_events_and_give_each_call_its_duration():
    run = assemble("r", [seen("A", "w", "a", time_ns=5_000_000), action("w", "a", time_ns=2_000_000)])
    assert [event.kind for event in run.events] == [Kind.ACTION, Kind.OBSERVATION]
    assert run.calls[0].duration_ms == 3


def test_an_event_without_a_time_stays_behind_its_predecessor():
    run = assemble("r", [seen("late", time_ns=9), Event(Kind.FINAL, "answer"), seen("early", time_ns=1)])
    assert [event.text for event in run.events] == ["early", "late", "answer"]
