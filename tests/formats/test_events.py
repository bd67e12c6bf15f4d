from datetime import UTC, datetime
from decimal import Decimal

import pytest

import otel_evidence as ev
from tests.formats.samples import EVENTS, otlp, run_spans

ACTION, OBSERVATION, FINAL = EVENTS


def only_event(**fields):
    [run] = ev.read([{"run_id": "r", "kind": "observation", **fields}])
    return run.events[0]


def test_summary_of_a_supported_run():
    assert ev.summarize(EVENTS) == {"actions": 1, "answer": "退款7天", "source": "policy"}


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ([ACTION, OBSERVATION, {**FINAL, "source": "other"}], "回答缺少对应的资料观察: .*other"),
        ([ACTION, OBSERVATION, {**FINAL, "text": "退款14天"}], "回答缺少对应的资料观察: .*14"),
        ([ACTION, FINAL, OBSERVATION], "回答缺少对应的资料观察: "),
        ([ACTION, OBSERVATION, {**FINAL, "run_id": "r2"}], "同一轨迹包含多个任务: .*'r1', 'r2'"),
        ([ACTION, OBSERVATION], "轨迹尚无回答: the run ended"),
        ([], "轨迹尚无回答: there is no run"),
    ],
)
def test_summary_says_why_it_cannot_be_given(events, message):
    with pytest.raises(ValueError, match=message):
        ev.summarize(events)


@pytest.mark.parametrize(
    ("final", "source"),
    [({"text": "退款7天"}, "policy"), ({"text": "你好！"}, None), ({**FINAL, "source": ["policy"]}, "policy")],
)
def test_summary_names_the_source_cited_or_else_quoted(final, source):
    assert ev.summarize([ACTION, OBSERVATION, {"run_id": "r1", "kind": "final", **final}])["source"] == source


def test_summary_takes_spans_too():
    assert ev.summarize(otlp(run_spans())) == ev.summarize(EVENTS)


def test_runs_are_ordered_by_their_last_event():
    events = [{"run_id": run_id, "kind": "goal"} for run_id in "abca"]
    assert [run.run_id for run in ev.read(events)] == ["b", "c", "a"]


def test_runs_with_times_are_ordered_by_those():
    events = [{"run_id": run_id, "kind": "goal", "time": time} for run_id, time in [("a", 9), ("b", 5), ("a", 1)]]
    assert [run.run_id for run in ev.read(events)] == ["b", "a"]


def test_the_same_run_id_in_two_files_is_two_runs(save):
    first, second = save(EVENTS), save([FINAL])
    assert [len(run.events) for run in ev.read([first, second, first])] == [3, 1]


@pytest.mark.parametrize(
    "time",
    [
        1772712000.5,
        "1772712000.5",
        1772712000500,
        1772712000500000000,
        "2026-03-05T12:00:00.5Z",
        "2026-03-05 12:00:00.500",
        "2026-03-05T20:00:00.500000000+08:00",
        datetime(2026, 3, 5, 12, 0, 0, 500_000, UTC),
    ],
)
def test_times_in_any_common_form_mean_the_same_moment(time):
    assert only_event(time=time).time_ns == 1772712000_500_000_000


@pytest.mark.parametrize(
    ("value", "text"),
    [({"政策": [7, None]}, '{"政策": [7, null]}'), (0, "0"), (False, "false"), ([], "[]"), (Decimal("1.50"), '"1.50"')],
)
def test_an_observation_holds_any_value_as_readable_json(value, text):
    assert only_event(text=value).text == text


@pytest.mark.parametrize(
    ("error", "read"), [("late", "late"), (True, "boom"), ({"code": 5}, '{"code": 5}'), (False, None), ("", None)]
)
def test_error_is_a_message_or_a_flag(error, read):
    assert only_event(text="boom", error=error).error == read


def test_where_an_observation_came_from_is_kept():
    event = only_event(document="faq.md", position=3, version="v2", ref="x1", call_id=7)
    assert (event.document, event.position, event.version, event.ref, event.call_id) == ("faq.md", 3, "v2", "x1", "7")


def test_case_and_spelling_of_kinds_and_keys_do_not_matter():
    typed = [
        {"runId": " r1", "Kind": e["kind"].title() + " ", "SOURCE": "policy", "Text": e.get("text")} for e in EVENTS
    ]
    assert ev.read(typed) == ev.read(EVENTS)


def test_other_fields_and_wrappers_are_ignored():
    assert ev.read({**event, "data": {}, "spans": 3} for event in EVENTS) == ev.read(EVENTS)
    assert ev.read({"id": 4, "events": EVENTS}) == ev.read(EVENTS)


def cyclic():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"run_id": "r"}, 'event 2 has no "kind"'),
        ({"kind": "goal"}, 'event 2 has no "run_id"'),
        ({"run_id": "r", "kind": "thought"}, "event 2 has the unknown \"kind\" 'thought'; use one of goal, action"),
        ({"run_id": "r", "kind": ["final"]}, 'event 2 has the unknown "kind" a list'),
        ({"run_id": "r", "kind": "final"}, 'event 2 is a final with no "text"'),
        ({**ACTION, "source": ["a", "b"]}, 'event 2 has a "source" that is neither text nor a number'),
        ({**ACTION, "time": "05/03/2026"}, 'event 2 has a "time" that is neither ISO 8601 nor epoch seconds'),
        ({**ACTION, "time": float("inf")}, 'event 2 has a "time"'),
        ({**ACTION, "time": "1e999999999"}, 'event 2 has a "time"'),
        ({**ACTION, "time": True}, 'event 2 has a "time"'),
        ({**OBSERVATION, "text": cyclic()}, 'event 2 has a "text" that is not a JSON value'),
        ("final", "event 2 must be an object, not str"),
        (None, "event 2 must be an object"),
    ],
)
def test_a_bad_event_is_named_with_its_fault(event, message):
    with pytest.raises(ev.TraceFormatError, match=message):
        ev.read([ACTION, event])


@pytest.mark.parametrize("source", [None, 7, b"[]", '[{"kind": "final"}]', "a\0b"])
def test_what_is_neither_path_nor_events_is_refused(source):
    with pytest.raises(ev.TraceFormatError, match="expected a path"):
        ev.read(source)


def test_the_empty_cells_of_a_data_frame_are_absent_fields():
    blank = dict.fromkeys(["time", "text", "error", "arguments", "call_id", "document"], float("nan"))
    assert ev.read([blank | event for event in EVENTS]) == ev.read(EVENTS)


class NotATime(datetime):
    """As pandas's NaT is: a `datetime` that equals nothing."""

    def __eq__(self, other):
        return False


@pytest.mark.parametrize(
    ("saved", "meant"),
    [
        ({"error": "FALSE"}, {}),
        ({"error": "True"}, {"error": True}),
        ({"position": 3.0}, {"position": 3}),
        ({"time": NotATime(1, 1, 1)}, {}),
    ],
)
def test_values_that_went_through_a_table_keep_their_meaning(saved, meant):
    assert ev.read([EVENTS[1] | saved]) == ev.read([EVENTS[1] | meant])
