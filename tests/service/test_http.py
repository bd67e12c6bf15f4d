"""The duties of an OTLP/HTTP receiver, and the routes."""

import gzip
import json
import zlib
from contextlib import ExitStack

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from starlette.testclient import TestClient

import otel_evidence as ev
from otel_evidence._delivery.delivery import Delivery
from otel_evidence._health import counts
from otel_evidence._judging.settings import Settings
from otel_evidence._service import pages as pages_module
from otel_evidence._service import receiver as receiver_module
from otel_evidence._service.app import make_app
from otel_evidence._service.assembler import Limits
from otel_evidence._service.outlet import Outlet
from otel_evidence._service.receiver import Receiver
from tests.formats.samples import log, message, otlp, otlp_logs, protobuf, run_spans
from tests.service.records import RIGHT, WRONG

JSON, PROTOBUF = "application/json", "application/x-protobuf"
REQUEST = otlp(run_spans(answer=WRONG))
BODIES = {JSON: json.dumps(REQUEST).encode(), PROTOBUF: protobuf(REQUEST)}


class Service(TestClient):
    def __init__(self, *, token=None, store=None, **limits):
        self.alerts = []
        self.outlet = Outlet(Settings(), Delivery([self.alerts.append]), store=store)
        self.receiver = Receiver(self.outlet, Limits(settle_s=1000, **limits))
        super().__init__(make_app(self.outlet, self.receiver, token=token), base_url="http://127.0.0.1")

    def export(self, body, media_type=JSON, path="/v1/traces", **headers):
        body = body if isinstance(body, bytes) else json.dumps(body)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return self.post(path, content=body, headers={"content-type": media_type, **headers})

    def verdicts(self, **query):
        self.outlet.send(self.receiver.assembler.drain())
        return self.get("/api/verdicts", params=query).json()


@pytest.fixture
def start():
    with ExitStack() as stack:

        def started(**options):
            service = stack.enter_context(Service(**options))
            stack.callback(service.outlet.close, 5)
            stack.callback(service.receiver.close)
            return service

        yield started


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
    assert service.outlet.delivery.flush(5)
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
        (b"[" * 200_000, {}, 400, "nested too deeply"),
        (b'{"resourceSpans": 5}', {}, 400, '"resourceSpans" must be a list'),
        (b"{}", {"content_encoding": "gzip"}, 400, "not valid gzip"),
        (gzip.compress(b"{}")[:-3], {"content_encoding": "gzip"}, 400, "not valid gzip"),
        (b"{}", {"content_encoding": "br"}, 415, "Content-Encoding"),
        (b" " * 300_001, {}, 413, "too large"),
        (gzip.compress(b" " * 300_001), {"content_encoding": "gzip"}, 413, "after decompression"),
    ],
    ids=lambda value: "body" if isinstance(value, bytes) else None,
)
def test_a_bad_request_is_refused_with_its_cause_and_counted(start, monkeypatch, body, headers, status, cause):
    monkeypatch.setattr(receiver_module, "MAX_DOCUMENT_BYTES", 300_000)
    service, before = start(), counts().total()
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
    assert [v["status"] for v in service.verdicts()] == ["unsupported" for reply in replies if reply.is_success]
    assert service.export(REQUEST).status_code == 200


def test_too_many_waiting_bodies_ask_for_a_retry(start, monkeypatch):
    monkeypatch.setattr(receiver_module, "MAX_WAITING_BYTES", 100)
    service = start()
    reply = service.export(REQUEST)
    assert (reply.status_code, reply.headers["retry-after"]) == (503, "1")
    assert all(service.export(b"{}" + b" " * 90).is_success for _ in range(3))


@pytest.mark.parametrize("stored", [False, True])
def test_verdicts_and_pages_can_be_asked_for_by_trace(start, tmp_path, stored):
    service = start(store=ev.Store(tmp_path / "evidence.db") if stored else None)
    service.export(otlp(run_spans(0xA, RIGHT) + run_spans(0xB, "退款14天 <script>\ud800")))
    assert [v["status"] for v in service.verdicts()] == ["supported", "unsupported"]
    assert [v["run_id"] for v in service.verdicts(trace_id=f"{0xA:032X}")] == ["run-10-1"]
    assert [v["run_id"] for v in service.verdicts(limit=1)] == ["run-11-1"]
    assert service.verdicts(trace_id="c") == service.verdicts(trace_id="' or 1") == []
    assert service.get("/api/verdicts?limit=-1").status_code == 400
    page = service.get("/?trace_id=b")
    assert ("run-11-1" in page.text, "run-10-1" in page.text) == (True, False)
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]


def test_secrets_stay_out_of_what_is_served(start):
    service = start()
    service.export(otlp(run_spans(evidence='{"api_key": "dummy-secret-value", "policy": "退款7天"}')))
    assert len(service.verdicts()) == 1
    assert "dummy-secret-value" not in service.get("/").text + service.get("/api/verdicts").text


def test_without_a_store_only_the_newest_verdicts_are_kept(start, monkeypatch):
    monkeypatch.setattr(pages_module, "MAX_RECENT_VERDICTS", 2)
    service = start()
    service.export(otlp([one for trace in (1, 2, 3) for one in run_spans(trace)]))
    assert [v["run_id"] for v in service.verdicts()] == ["run-2-1", "run-3-1"]


def test_metrics_follow_the_runs(start):
    service = start()
    service.export(REQUEST)
    assert "\nevidence_runs_open 1\n" in service.get("/metrics").text
    service.verdicts()
    samples = dict(line.rsplit(" ", 1) for line in service.get("/metrics").text.splitlines() if line[0] != "#")
    assert samples['evidence_verdicts_total{status="unsupported"}'] == str(counts("evidence.verdicts")["unsupported"])
    assert samples['evidence_check_duration_seconds_bucket{le="+Inf"}'] == "1"
    assert (samples["evidence_received_total"], samples["evidence_runs_open"]) == ("4", "0")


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
    assert service.receiver.received == (4 if status == 200 else 0)
    assert service.get("/healthz").status_code == 200


@pytest.mark.parametrize(("host", "status"), [("localhost:1", 200), ("[::1]:1", 200), ("rebound.example", 403)])
def test_without_a_token_pages_answer_to_loopback_names_only(start, host, status):
    assert start().get("/api/verdicts", headers={"host": host}).status_code == status


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_a_compressed_body_that_is_cut_short_is_refused(start, encoding, pack):
    assert start().export(pack(BODIES[JSON])[:3], JSON, content_encoding=encoding).status_code == 400
