"""Spans as other tracers and their consoles write them, and files of no format that we read."""

import io
import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

import otel_evidence as ev
from tests.formats.samples import START_NS, jaeger, json_lines, key_values, otlp, protobuf, run_spans, span, traces_in

TRACE, SPAN, PARENT = f"{0xABC:032x}", f"{2:016x}", f"{1:016x}"
START, END = "2023-11-14T22:13:20Z", "2023-11-14T22:13:21.5Z"
QUESTION, RIGHT, WRONG = "How long do refunds take?", "Refunds take 7 days.", "Refunds take 14 days."
RESOURCE = {"service.name": "shop", "service.version": "1.2"}

SPAN_OBJECTS = {
    "flat": {
        "trace_id": TRACE,
        "span_id": SPAN,
        "parent_span_id": PARENT,
        "name": "lookup",
        "start_time": START_NS,
        "end_time": END,
        "status": {"code": "ERROR", "message": "late"},
        "attributes": {"a.b": 1},
        "resource": RESOURCE,
    },
    "integer ids": {
        "context": {"trace_id": 0xABC, "span_id": 2},
        "parent": {"span_id": 1},
        "name": "lookup",
        "kind": "internal",
        "start_time": START,
        "end_time": END,
        "status": {"status_code": "error", "description": "late"},
        "attributes": {"a.b": 1},
        "resource": {"attributes": RESOURCE},
    },
    "JavaScript": {
        "_spanContext": {"traceId": TRACE, "spanId": SPAN},
        "parentSpanContext": {"spanId": PARENT},
        "name": "lookup",
        "kind": 0,
        "startTime": [1_700_000_000, 0],
        "endTime": [1_700_000_001, 500_000_000],
        "status": {"code": 2, "message": "late"},
        "attributes": {"a.b": 1},
        "resource": {"attributes": RESOURCE},
    },
    "Node's console, as JSON": {
        "traceId": TRACE,
        "id": SPAN,
        "parentId": PARENT,
        "name": "lookup",
        "timestamp": START_NS // 1000,
        "duration": 1_500_000,
        "status": {"code": 2, "message": "late"},
        "attributes": {"a.b": 1},
        "resource": {"attributes": RESOURCE},
    },
    "a row with a duration": {
        "trace_id": TRACE,
        "span_id": SPAN,
        "parent_span_id": PARENT,
        "span_name": "lookup",
        "timestamp": START,
        "duration": "PT1.5S",
        "status_code": "Error",
        "status_message": "late",
        "span_attributes": '{"a.b": 1}',
        "resource_attributes": RESOURCE,
    },
    "a bare OTLP span": {
        **span(0xABC, 2, 1, 0, 1500, {"a.b": 1}, name="lookup", status={"code": 2, "message": "late"}),
        "resource": {"attributes": key_values(RESOURCE)},
    },
}


@pytest.mark.parametrize("wrap", [lambda one: [one], lambda one: {"data": {"spans": [one]}}], ids=["bare", "keyed"])
@pytest.mark.parametrize("form", SPAN_OBJECTS)
def test_every_span_object_gives_the_same_span(save, form, wrap):
    [[read]] = traces_in(save(wrap(SPAN_OBJECTS[form])))

    assert (read.trace_id, read.span_id, read.parent_id, read.name) == (TRACE, SPAN, PARENT, "lookup")
    assert (read.start_ns, read.end_ns, read.error) == (START_NS, START_NS + 1_500_000_000, "late")
    assert (read.attributes, read.service, read.release, read.dropped) == ({"a.b": 1}, "shop", "1.2", None)


def test_the_release_is_the_services_version(save):
    request = otlp(run_spans())
    request["resourceSpans"][0]["resource"]["attributes"] = key_values(RESOURCE)
    download = jaeger(run_spans())
    download["data"][0]["processes"]["p1"]["tags"] = [{"key": "service.version", "value": "1.2"}]

    assert [ev.read(save(form))[0].release for form in (request, protobuf(request), download)] == ["1.2"] * 3


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_console_exporters_spans_are_found_among_a_programs_prints(save, line_end):
    out = io.StringIO()
    provider = TracerProvider(resource=Resource(RESOURCE))
    provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=out)))
    tracer = provider.get_tracer("tests")
    out.write("INFO: starting\n{'not': 'JSON'}\n")
    with tracer.start_as_current_span("outer"):
        tracer.start_span("inner", attributes={"text": "退款\n}"}).end()
        out.write("{\nno line end")
    out.write("done")

    [[inner, outer]] = traces_in(save(out.getvalue().replace("\n", line_end)))

    assert (inner.parent_id, inner.attributes, outer.release) == (outer.span_id, {"text": "退款\n}"}, "1.2")
    with pytest.raises(ev.TraceFormatError, match="cut short"):
        ev.read(save(out.getvalue()[:-40]))


def model_span():
    messages = {"input": ("user", QUESTION), "output": ("assistant", RIGHT)}
    flat = {f"llm.{side}_messages.0.message.role": role for side, (role, _) in messages.items()}
    flat |= {f"llm.{side}_messages.0.message.content": text for side, (_, text) in messages.items()}
    return span(1, 1, None, 0, 1, {"openinference.span.kind": "LLM", **flat})


def test_what_jaeger_may_have_lost_is_a_gap_though_it_has_no_count():
    assert [ev.check(run).status for run in ev.read(otlp([model_span()]))] == ["unsupported"]
    assert [ev.check(run).status for run in ev.read(jaeger([model_span()]))] == ["unverifiable"]


def test_phoenix_nests_attributes_that_were_sent_flat():
    row = {
        "context.trace_id": TRACE,
        "context.span_id": SPAN,
        "parent_id": None,
        "name": "chat",
        "span_kind": "LLM",
        "start_time": START,
        "end_time": END,
        "attributes.tool.name": float("nan"),
        "attributes.llm.input_messages": [{"message.role": "user", "message": {"content": QUESTION}}],
        "attributes.input": {"value": {"a": 1}},
    }
    [[read]] = traces_in([row])
    assert read.attributes == {
        "openinference.span.kind": "LLM",
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": QUESTION,
        "input.value": {"a": 1},
    }


def observation(kind, name, second, **fields):
    times = {"start_time": f"2026-05-28 20:00:0{second}.000000", "end_time": f"2026-05-28 20:00:0{second}.500000"}
    return {"id": f"observation-{second}", "trace_id": "trace-1", "type": kind, "name": name, **times, **fields}


LANGFUSE_TOOL = observation("TOOL", "policy", 1, input={"topic": "refund"}, output=RIGHT)
LANGFUSE_MODEL = observation("GENERATION", "chat", 2, input=[{"role": "user", "content": QUESTION}], output=WRONG)


@pytest.mark.parametrize(
    "export",
    [
        json_lines([LANGFUSE_MODEL, LANGFUSE_TOOL]),
        {"data": [LANGFUSE_TOOL, LANGFUSE_MODEL], "meta": {}},
        {"id": "trace-1", "name": "support", "input": QUESTION, "output": WRONG, "observations": [LANGFUSE_TOOL]},
    ],
    ids=["blob storage", "API", "the answer on the trace"],
)
def test_langfuse_observations_without_a_parent_are_one_run(save, export):
    [verdict] = map(ev.check, ev.read(save(export)))
    assert (verdict.answer, verdict.findings[0].code) == (WRONG, "value_mismatch")


def test_langsmith_runs_that_name_no_trace_are_joined_through_their_parents():
    def run(number, parent):
        return {"id": f"r{number}", "parent_run_id": parent and f"r{parent}", "run_type": "chain", "name": f"{number}"}

    runs = [{**run(*ids), "start_time": START} for ids in [(3, 2), (5, 4), (2, 1), (1, None), (6, 7), (7, 6)]]
    nested = {**run(8, None), "start_time": START, "child_runs": [{**run(9, None), "start_time": START}]}

    traces = sorted(sorted(one.name for one in trace) for trace in traces_in([*runs, nested]))

    assert traces == [["1", "2", "3"], ["5"], ["6", "7"], ["8", "9"]]


def test_spans_are_ignored_by_name():
    path = Path(__file__).parent / "fixtures" / "recorded" / "langsmith-langchain.jsonl"
    assert (len(ev.read(path)), ev.read(path, ignore=["supp*"])) == (2, [])


def test_a_sessions_earlier_traces_are_evidence():
    def turn(session, spans):
        spans[-1]["attributes"] += key_values({"gen_ai.conversation.id": session})
        return otlp(spans)

    turns = [turn("s1", run_spans(1)), *(turn(f"s{n - 1}", run_spans(n, at_ms=10 * n)[2:]) for n in (2, 3))]

    assert [ev.check(run).status for run in ev.read(turns[::-1])] == ["supported", "supported", "unsupported"]


UNKNOWN = {
    "an object with the keys 'prompt', 'rating'": {"prompt": QUESTION, "rating": 5},
    "a model's response without its request": {"choices": [{"message": {"role": "assistant", "content": RIGHT}}]},
    "a Langfuse trace without its observations": {
        "timestamp": START,
        "htmlPath": "/t",
        "input": [{"role": "user", "content": QUESTION}],
        "output": RIGHT,
        "observations": ["o1"],
    },
    "a verdict, which is our own output": {"run_id": "r1", "status": "supported", "claims": []},
    "CSV": "id,role,content\n1,user,Hi\n",
    "HTML or XML": "<!DOCTYPE html><title>Sign in</title>",
    "JavaScript objects, not JSON": "{\n  resource: {\n",
    "Python's repr": "[{'role': 'user'}]",
    "plain text": "Error: not found\n",
}


@pytest.mark.parametrize("likeness", UNKNOWN)
def test_an_unknown_file_is_told_what_it_looks_like_and_what_we_read(save, likeness):
    with pytest.raises(ev.TraceFormatError, match=f"looks like {likeness}.*; we read event lists, chat messages"):
        ev.read(save(UNKNOWN[likeness]))


def test_an_item_among_spans_that_is_none_is_not_passed_over():
    with pytest.raises(ev.TraceFormatError, match="item 2 looks like an object with the keys 'name'"):
        ev.read({"spans": [SPAN_OBJECTS["flat"], {"name": "lookup"}]})


def samples():
    for path in sorted((Path(__file__).parent / "fixtures").glob("*/*.json*")):
        text = path.read_text(encoding="utf-8")
        yield [json.loads(line) for line in text.splitlines()] if path.suffix == ".jsonl" else json.loads(text)


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(item)


@settings(max_examples=300)
@given(
    st.sampled_from([json.dumps(sample) for sample in samples()]),
    st.integers(0, 10**6),
    st.sampled_from([None, True, -1, 1e400, 10**30, "", "x", "\ud800", [], [[]], [None], {}, {"a": []}]),
)
def test_a_wrong_value_anywhere_is_read_or_refused_and_never_a_crash(text, place, value):
    sample = json.loads(text)
    everywhere = list(places(sample))
    owner, key = everywhere[place % len(everywhere)]
    owner[key] = value

    with suppress(ev.TraceFormatError):
        assert all(ev.check(run).to_dict()["run_id"] for run in ev.read(sample))
