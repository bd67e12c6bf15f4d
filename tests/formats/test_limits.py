"""Input that would blow up in memory is refused before it is parsed, and real input of the same size is not."""

import gzip
import json
import tracemalloc

import pytest

import otel_evidence as ev
from otel_evidence._formats.otlp_json import read_json_request
from otel_evidence._formats.otlp_proto import read_proto, read_proto_logs, read_proto_traces
from otel_evidence._model.errors import TooLargeError
from tests.formats.samples import otlp, protobuf, run_spans, span

MIB = 2**20


def field(tag, body):
    """A protobuf field with its length in four bytes."""
    return bytes([tag, *(len(body) >> shift & 0x7F | 0x80 for shift in (0, 7, 14)), len(body) >> 21]) + body


EMPTY_JSON = {
    "objects": b'{"resourceSpans":[' + b"{}," * MIB + b"{}]}",
    "lists": b'{"resourceSpans":[' + b"[[]]," * MIB + b"[]]}",
    "after a string with escapes": rb'{"a":"\"\\","resourceSpans":[' + b'{"":0},' * MIB + b"{}]}",
}
EMPTY_PROTOBUF = {
    "resources": field(0x0A, b"\x12\0") + b"\n\0" * MIB,
    "spans": field(0x0A, field(0x12, b"\x12\0" * MIB)),
    "attributes": field(0x0A, field(0x12, field(0x12, b"\x4a\0" * MIB))),
}


@pytest.mark.parametrize("name", EMPTY_JSON)
def test_a_json_request_of_empty_values_is_refused(name):
    with pytest.raises(TooLargeError, match="too many empty or tiny values"):
        read_json_request(EMPTY_JSON[name])


@pytest.mark.parametrize("read", [read_proto, read_proto_traces, read_proto_logs])
@pytest.mark.parametrize("name", EMPTY_PROTOBUF)
def test_a_protobuf_request_of_empty_messages_is_refused(name, read):
    with pytest.raises(TooLargeError, match="too many empty or tiny values"):
        read(EMPTY_PROTOBUF[name])


@pytest.mark.parametrize("name", [*EMPTY_JSON, *EMPTY_PROTOBUF])
def test_a_small_gzip_of_empty_values_is_refused_in_little_memory(save, name):
    path = save(gzip.compress({**EMPTY_JSON, **EMPTY_PROTOBUF}[name], 1))
    tracemalloc.start()
    try:
        with pytest.raises(ev.TraceFormatError, match="too many empty"):
            ev.read(path)
        assert tracemalloc.get_traced_memory()[1] < 30 * MIB
    finally:
        tracemalloc.stop()


def test_json_that_is_quoted_in_an_attribute_does_not_count():
    result = json.dumps([{"": "\\"}, *[{}] * MIB], separators=(",", ":"))
    body = json.dumps(otlp([span(1, 1, None, 0, 1, {"result": result})])).encode()
    assert read_json_request(body, max_memory_bytes=8 * MIB).records[0].attributes == {"result": result}


@pytest.mark.parametrize(
    ("encode", "read"), [(lambda request: json.dumps(request).encode(), read_json_request), (protobuf, read_proto)]
)
def test_a_request_is_held_to_the_memory_that_the_caller_has(encode, read):
    body = encode(otlp([one for trace in range(1, 201) for one in run_spans(trace)]))
    assert len(read(body, max_memory_bytes=8 * MIB).records) == 800
    with pytest.raises(TooLargeError, match="would take over 1 MiB; send smaller batches"):
        read(body, max_memory_bytes=MIB)
