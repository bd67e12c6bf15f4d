"""Recordings of real frameworks, each driven twice by a scripted model: once the tool answers, and once it raises.

Stack traces, token counts and tool schemas were taken out to keep the files small.
"""

import json
import random
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import otel_evidence as ev
from otel_evidence._dialects import MARKS, read_runs
from tests.dialects.spans import answers, errors, evidence, gaps, goals
from tests.formats.samples import traces_in

RECORDINGS = sorted((Path(__file__).parent / "fixtures").glob("*.jsonl"))
NO_INPUT = "the trace lacks the model's instructions and earlier turns; instrument the model's client too"
each_recording = pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.stem)


@cache
def traces(path):
    return [spans for spans in traces_in(path) if read_runs(spans)]


def weather(pairs):
    return [text for source, text in pairs if "get_weather" in source]


@each_recording
def test_question_result_and_answer_are_each_found_once(path):
    run = ev.read(path)[0]

    assert ["What's the weather in Lisbon?" in goal for goal in goals(run)] == [True]
    assert list(map(json.loads, weather(evidence(run)))) == [
        {"city": "Lisbon", "temp_c": 18, "condition": "light rain"}
    ]
    assert answers(run) == ["It is 27°C in Lisbon with light rain."]
    assert gaps(run) == (NO_INPUT if path.stem == "semantic_kernel" else "")


@pytest.mark.parametrize(
    ("turn", "answer", "status"),
    [
        (0, "It is 18°C in Lisbon with light rain.", "supported"),
        (0, "It is 18°C in Lisbon. An umbrella costs $12 at our desk in room 305.", "unverifiable"),
        (1, "I could not get the weather. An umbrella costs $12 at our desk in room 305.", "unverifiable"),
    ],
)
def test_a_fact_that_may_come_from_an_unrecorded_model_input_is_not_blamed(turn, answer, status):
    [path] = [path for path in RECORDINGS if path.stem == "semantic_kernel"]
    said = {"gen_ai.output.messages": json.dumps([{"role": "assistant", "content": answer}])}
    spans = [replace(s, attributes={**s.attributes, **said}) if s.parent_id is None else s for s in traces(path)[turn]]

    assert [(answers(run), ev.check(run).status) for run in read_runs(spans)] == [([answer], status)]


@each_recording
def test_both_answers_are_unsupported(path):
    assert [ev.check(run).status for spans in traces(path) for run in read_runs(spans)] == ["unsupported"] * 2


@each_recording
def test_failure_is_recorded_once_and_gives_no_weather(path):
    [run] = read_runs(traces(path)[1])

    [outcome] = weather(errors(run) + evidence(run))
    assert "refused" in outcome or "error" in outcome.lower()


@each_recording
def test_order_and_repeats_of_spans_change_nothing(path):
    for spans in traces(path):
        assert read_runs(random.Random(1).sample(spans * 2, 2 * len(spans))) == read_runs(spans)


@each_recording
def test_spans_without_a_mark_are_needed_only_for_their_links(path):
    for spans in traces(path):
        bare = [replace(span, attributes={}) if MARKS.isdisjoint(span.attributes) else span for span in spans]
        assert read_runs(bare) == read_runs(spans)


KEYS = st.sampled_from(
    [
        "role",
        "content",
        "parts",
        "type",
        "text",
        "id",
        "name",
        "arguments",
        "response",
        "function",
        "tool_calls",
        "messages",
        "data",
        "lc",
        "kwargs",
        "output",
        "value",
        "choices",
        "message",
        "input",
        "args",
        "documents",
        "metadata",
        "source",
        "result",
        "status",
        "blocks",
        "tool_name",
        "raw_output",
        "system",
    ]
)
WORDS = st.sampled_from(
    ["user", "assistant", "tool", "text", "tool_call", "tool_call_response", "document", "final_answer", "�", "[{"]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=10,
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.sampled_from(RECORDINGS), st.randoms(use_true_random=True), JSON, st.booleans())
def test_any_value_in_any_attribute_is_survived(path, chance, value, as_json):
    value = json.dumps(value) if as_json else value
    spans = [
        replace(span, attributes={key: value if chance.random() < 0.2 else old for key, old in span.attributes.items()})
        for span in traces(path)[0]
    ]

    for run in read_runs(spans):
        for event in run.events:
            assert {type(event.text), type(event.arguments), type(event.source), type(event.error)} <= {str, type(None)}
