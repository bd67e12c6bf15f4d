import gzip
import random
from dataclasses import replace

import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import Link, StatusCode

import otel_evidence as ev
from otel_evidence._formats.grouping import Groups
from otel_evidence._formats.otlp_json import read_otlp_document
from otel_evidence._formats.runs import iter_runs
from otel_evidence._model import SpanEvent
from tests.formats.samples import (
    EVENTS,
    START_NS,
    jaeger,
    json_lines,
    key_values,
    log,
    message,
    otlp,
    otlp_logs,
    protobuf,
    run_spans,
    span,
    traces_in,
)

SPANS = run_spans(answer="退款14天")
REQUEST = otlp(SPANS)


def framed(body):
    return len(body).to_bytes(4) + body


FORMS = {
    "JSON Lines": json_lines([{"resourceMetrics": []}, *(otlp([one]) for one in SPANS)]),
    "a list of requests": [otlp([one]) for one in SPANS],
    "upper-case ids": otlp([{**one, "spanId": one["spanId"].upper()} for one in SPANS]),
    "protobuf": protobuf(REQUEST),
    "protobuf, gzipped": gzip.compress(protobuf(REQUEST)),
    "protobuf, joined": b"".join(protobuf(otlp([one])) for one in SPANS),
    "protobuf, framed": b"".join(framed(protobuf(otlp([one]))) for one in SPANS),
    "protobuf's JSON": MessageToDict(message(REQUEST)),
    "protobuf's JSON, snake case": MessageToDict(message(REQUEST), preserving_proto_field_name=True),
    "Tempo": {"batches": REQUEST["resourceSpans"]},
    "Jaeger v3": {"result": REQUEST},
    "Jaeger": jaeger(SPANS),
    "Jaeger, one trace": jaeger(SPANS)["data"][0],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_spans(save, form):
    path = save(FORMS[form])
    [spans] = traces_in(path)
    assert [[replace(one, dropped=one.dropped or 0) for one in spans]] == traces_in(REQUEST)
    [run] = ev.read(path)
    assert (run.service, run.trace_id, ev.check(run).status) == ("support", f"{1:032x}", "unsupported")


def test_a_trace_may_be_spread_over_files_of_different_formats(save):
    paths = [save(otlp(SPANS[2:])), save(protobuf(otlp(SPANS[:1]))), save(jaeger(SPANS[1:3]))]
    assert ev.read(paths) == ev.read(REQUEST)


@pytest.mark.parametrize("encode", [lambda m: m.SerializeToString(), MessageToDict], ids=["protobuf", "JSON"])
def test_what_the_sdk_exports_is_read_in_full(save, encode):
    exporter = InMemorySpanExporter()
    provider = TracerProvider(resource=Resource({"service.name": "shop"}), span_limits=SpanLimits(max_events=1))
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("lib")
    attributes = {"s": "退款", "empty": "", "n": -7, "zero": 0, "f": 1.5, "b": False, "list": ["a", "b"]}
    with tracer.start_as_current_span("outer") as outer:
        inner = tracer.start_span("inner", attributes=attributes, links=[Link(outer.get_span_context())], start_time=1)
        inner.add_event("lost")
        inner.add_event("kept", {"k": 1}, timestamp=2)
        inner.set_status(StatusCode.ERROR, "late")
        inner.end(3)

    [[child, root]] = traces_in(save(encode(encode_spans(exporter.get_finished_spans()))))

    assert root.span_id == f"{outer.get_span_context().span_id:016x}" == child.parent_id
    assert (root.parent_id, root.error, root.dropped) == (None, None, 0)
    assert (child.name, child.service, child.scope, child.start_ns, child.end_ns) == ("inner", "shop", "lib", 1, 3)
    assert (child.attributes, child.error, child.dropped) == (attributes, "late", 1)
    assert child.events == (SpanEvent("kept", 2, {"k": 1}),)


@pytest.mark.parametrize("encode", [protobuf, dict])
@pytest.mark.parametrize(
    ("fields", "remote"),
    [({"flags": 0x301}, True), ({"flags": 0x101, "kind": 2}, False), ({"kind": 2}, True), ({}, False)],
)
def test_a_remote_parent_shows_in_the_flags_or_else_in_the_kind(save, encode, fields, remote):
    [[one]] = traces_in(save(encode(otlp([span(1, 2, 1, 0, 1, **fields)]))))
    assert one.remote_parent is remote


def test_jaeger_tags_become_status_and_logs_become_events():
    download = jaeger([span(1, 2, 1, 0, 1)])
    [one] = download["data"][0]["spans"]
    one["tags"] += [{"key": "error", "value": True}, {"key": "otel.status_description", "value": "late"}]
    one["logs"] = [{"timestamp": 5, "fields": [{"key": "event", "value": "choice"}, {"key": "n", "value": 1}]}]
    one["references"].append({"refType": "FOLLOWS_FROM", "traceID": "1", "spanID": "9"})
    [[read]] = traces_in(download)
    assert (read.error, read.attributes) == ("late", {})
    assert read.events == (SpanEvent("choice", 5000, {"n": 1}),)


@pytest.mark.parametrize("encode", [protobuf, dict])
def test_log_records_join_their_span_once_and_in_time_order(save, encode):
    old_style = {**log(1, 1, "", {"content": "hi"}), "attributes": key_values({"event.name": "gen_ai.user.message"})}
    records = [log(1, 1, "gen_ai.choice", {"index": 0}, at_ms=1), old_style, log(1, 1, "", "an ordinary line")]
    logs = [save(encode(otlp_logs([*records, log(2, 1, "gen_ai.choice", {})]))) for _ in range(2)]
    [[one]] = traces_in([*logs, save(otlp([span(1, 1, None, 0, 1)]))])
    assert [(event.name, event.time_ns - START_NS, event.attributes["body"]) for event in one.events] == [
        ("gen_ai.user.message", 0, {"content": "hi"}),
        ("gen_ai.choice", 10**6, {"index": 0}),
    ]


def nested(depth):
    value = {"stringValue": "x"}
    for _ in range(depth):
        value = {"arrayValue": {"values": [value]}}
    return value


@pytest.mark.parametrize("value", ["bare", {"intValue": "x"}, {"stringValue": 5}, {"arrayValue": 1}, nested(60)])
def test_a_malformed_attribute_counts_as_dropped_and_costs_nothing_else(value):
    one = span(1, 1, None, 0, 1, {"good": 1})
    one["attributes"].insert(0, {"key": "bad", "value": value})
    [[read]] = traces_in(otlp([one]))
    assert (read.attributes, read.dropped) == ({"good": 1}, 1)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"traceId": "abc"}, '"traceId" must be 32 hexadecimal digits'),
        ({"spanId": "0" * 16}, '"spanId" is missing or zero'),
        ({"endTimeUnixNano": "soon"}, '"endTimeUnixNano" must be a whole number'),
        ({"attributes": {"kind": "final"}}, '"attributes" must be a list'),
        ({"status": "OK"}, '"status" must be an object'),
    ],
)
def test_a_malformed_span_is_named(save, fields, cause):
    with pytest.raises(ev.TraceFormatError, match=rf"span 2: {cause}.*\(line 2\)"):
        ev.read(save(json_lines([REQUEST, otlp([SPANS[0], {**SPANS[1], **fields}])])))


@pytest.mark.parametrize("absent", ["startTimeUnixNano", "endTimeUnixNano"])
def test_a_span_with_one_time_is_an_instant_and_not_in_1970(absent):
    [[one]] = traces_in(otlp([{**span(1, 1, None, 0, 0), absent: None}]))
    assert one.start_ns == one.end_ns == START_NS


def test_input_beyond_memory_gives_the_same_runs(save):
    spans = [one for trace in range(1, 40) for one in run_spans(trace, at_ms=-trace)]
    random.Random(1).shuffle(spans)
    paths = [save(json_lines(otlp([one]) for one in spans)), save(EVENTS)]
    expected = ev.read(paths)
    assert [run.run_id for run in expected] == ["r1", *(f"run-{trace}-1" for trace in range(39, 0, -1))]
    sizes = []
    assert list(iter_runs(paths, on_progress=sizes.append, max_held_bytes=10_000)) == expected
    assert sum(sizes) == sum(path.stat().st_size for path in paths)


def test_a_trace_beyond_memory_is_refused_by_name():
    spans = list(read_otlp_document(otlp([span(7, number, None, 0, 1) for number in range(1, 200)])))
    with (
        Groups(max_held_bytes=10_000, max_group_bytes=50_000) as groups,
        pytest.raises(ev.TraceFormatError, match=f"trace {7:032x} is too large"),
    ):
        groups.extend(spans, "file")
