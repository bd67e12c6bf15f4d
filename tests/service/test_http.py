"""The duties of an OTLP/HTTP receiver, and the routes."""

import gzip
import json
import zlib
from collections import Counter

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from prometheus_client.parser import text_string_to_metric_families

import otel_evidence as ev
from otel_evidence._health import counts
from tests.formats.samples import log, message, otlp, otlp_logs, protobuf, run_spans
from tests.service.records import WRONG
from tests.service.services import JSON, PROTOBUF

REQUEST = otlp(run_spans(answer=WRONG))
BODIES = {JSON: json.dumps(REQUEST).encode(), PROTOBUF: protobuf(REQUEST)}


@pytest.mark.parametrize("media_type", BODIES)
@pytest.mark.parametrize(
    ("encoding", "pack"), [("identity", bytes), ("gzip", gzip.compress), ("deflate", zlib.compress)]
)
def test_a_request_gets_the_verdict_that_its_file_would(start, media_type, encoding, pack):
    service = start()
    reply = service.export(pack(BODIES[media_type]), f"{media_type}; charset=utf-8", content_encoding=encoding)
    assert (reply.status_code, reply.headers["content-type"]) == (200, media_type)
    assert reply.content == (b"{}" if media_type == JSON else b"")
    assert service.verdicts() == [ev.check(run).to_dict() for run in ev.read(REQUEST)]
    assert service.delivery.flush(5)
    assert [alert.answer for alert in service.alerts] == [WRONG]


@pytest.mark.parametrize("path", ["/v1/traces", "/v1/logs"])
@pytest.mark.parametrize(("body", "media_type"), [(b"", PROTOBUF), (b"", JSON), (b'{"later": 1}', JSON)])
def test_an_empty_request_succeeds(start, path, body, media_type):
    assert start().export(body, media_type, path).status_code == 200


def test_a_bad_span_is_a_partial_success_and_the_rest_is_judged(start):
    service = start()
    bad = {**run_spans(2)[0], "traceId": "abcd"}
    reply = service.export(otlp([bad, *run_spans()]))
    assert reply.json() == {
        "partialSuccess": {"rejectedSpans": "1", "errorMessage": 'span 1: "traceId" must be 32 hexadecimal digits'}
    }
    reply = service.export(message(otlp([bad, *run_spans(3)])).SerializeToString(), PROTOBUF)
    assert ExportTraceServiceResponse.FromString(reply.content).partial_success.rejected_spans == 1
    reply = service.export(otlp_logs([{**log(1, 1, "n", "b"), "spanId": "x"}]), path="/v1/logs")
    assert reply.json()["partialSuccess"]["rejectedLogRecords"] == "1"
    assert len(service.verdicts()) == 2


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        (BODIES[JSON][:-9], {}, 400, "not valid JSON"),
        (b"\xff\xfe\xfd", {}, 400, "not valid JSON"),
        (b"[]", {}, 400, "expected an object"),
        (b"[" * 10_000, {}, 400, "nested too deeply"),
        (b'{"resourceSpans": 5}', {}, 400, '"resourceSpans" must be a list'),
        (b"{}", {"content_encoding": "gzip"}, 400, "not valid gzip"),
        (gzip.compress(b"{}")[:-3], {"content_encoding": "gzip"}, 400, "not valid gzip"),
        (gzip.compress(b'{"resourceSpans":[' + b"{}," * 300_000), {"content_encoding": "gzip"}, 413, "decoding would"),
        (b"{}", {"content_encoding": "br"}, 415, "Content-Encoding"),
        (b" " * (2**20 + 1), {}, 413, "too large"),
        (gzip.compress(b" " * (2**20 + 1)), {"content_encoding": "gzip"}, 413, "after decompression"),
    ],
    ids=lambda value: "body" if isinstance(value, bytes) else None,
)
def test_a_bad_request_is_refused_with_its_cause_and_counted(start, body, headers, status, cause):
    service, before = start(max_bytes=2**20), counts().total()
    reply = service.export(body, **headers)
    assert (reply.status_code, counts().total()) == (status, before + 1)
    assert cause in reply.json()["message"]
    assert service.export(REQUEST).status_code == 200


@pytest.mark.parametrize(
    ("media_type", "status", "cause"), [(PROTOBUF, 400, "protobuf"), ("text/plain", 415, "Content")]
)
def test_other_refusals_carry_a_protobuf_status(start, media_type, status, cause):
    reply = start().export(BODIES[PROTOBUF][:-9], media_type)
    assert (reply.status_code, reply.headers["content-type"]) == (status, PROTOBUF)
    assert cause in Status.FromString(reply.content).message


def test_overload_asks_for_a_retry_and_loses_nothing_that_was_accepted(start):
    service = start(max_bytes=200_000)
    replies = [service.export(otlp(run_spans(trace, WRONG))) for trace in range(1, 30)]
    assert (replies[-1].status_code, replies[-1].headers["retry-after"]) == (429, "1")
    assert service.wait(8) == ["unsupported" for reply in replies if reply.is_success]
    assert service.export(REQUEST).status_code == 200


def test_too_many_waiting_bodies_ask_for_a_retry(start):
    service = start(max_bytes=2**20)
    service.receiver._waiting_bytes += 2 * 2**20 - 100
    reply = service.export(REQUEST)
    assert (reply.status_code, reply.headers["retry-after"]) == (503, "1")
    assert all(service.export(b"{}" + b" " * 90).is_success for _ in range(3))


def test_secrets_stay_out_of_what_is_served(start):
    service = start()
    service.export(otlp(run_spans(evidence='{"api_key": "dummy-secret-value", "policy": "退款7天"}')))
    assert len(service.verdicts()) == 1
    assert "dummy-secret-value" not in service.get("/").text + service.get("/api/verdicts").text


def test_metrics_follow_the_runs(start):
    def samples():
        families = text_string_to_metric_families(service.get("/metrics").text)
        return Counter({(s.name, *s.labels.values()): s.value for family in families for s in family.samples})

    service = start()
    spans = run_spans(answer=WRONG)
    spans[-1]["name"] = 'the "help" desk\\'
    service.export(spans)
    before = samples()
    service.wait(8)
    risen = samples() - before
    assert (before["evidence_runs_open",], samples()["evidence_runs_open",]) == (1, 0)
    assert [risen[key] for key in risen if key[0] == "evidence_verdicts_total" and "unsupported" in key] == [1]
    assert risen["evidence_check_duration_seconds_bucket", "+Inf"] == 1
    assert before["evidence_received_total",] == 4


@pytest.mark.parametrize(
    ("authorization", "status"),
    [
        ("Bearer s3cret", 200),
        ("Basic bWU6czNjcmV0", 200),
        ("", 401),
        ("Bearer s3cre", 401),
        ("Basic s3cret", 401),
        ("Token s3cret", 401),
    ],
)
def test_a_token_guards_reading_and_writing(start, authorization, status):
    service = start(token="s3cret")
    service.headers["authorization"] = authorization
    replies = [service.get(path) for path in ("/", "/api/verdicts", "/metrics")]
    replies += [service.export(REQUEST), service.export(b"{}", path="/v1/logs")]
    assert {reply.status_code for reply in replies} == {status}
    assert service.intake.received == (4 if status == 200 else 0)
    assert service.get("/healthz").status_code == 200


@pytest.mark.parametrize(("host", "status"), [("localhost:1", 200), ("[::1]:1", 200), ("rebound.example", 403)])
def test_without_a_token_pages_answer_to_loopback_names_only(start, host, status):
    assert start().get("/api/verdicts", headers={"host": host}).status_code == status


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_a_compressed_body_that_is_cut_short_is_refused(start, encoding, pack):
    assert start().export(pack(BODIES[JSON])[:3], JSON, content_encoding=encoding).status_code == 400
