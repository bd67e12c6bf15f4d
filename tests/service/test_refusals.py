"""A run is not blamed for spans that the service refused, or that it was not there to take."""

import gc
import gzip
import json
import tracemalloc

import pytest

from tests.formats.samples import otlp, protobuf, run_spans
from tests.service.records import ANSWER, NEWER, OLDER, WRONG
from tests.service.services import HOUR_S, JSON, PROTOBUF

EVIDENCE, REST = run_spans()[:2], run_spans()[2:]
ENCODINGS = {JSON: lambda spans: json.dumps(otlp(spans)).encode(), PROTOBUF: lambda spans: protobuf(otlp(spans))}
#: Spans from after any refusal, which is timed by the real clock.
LATER_MS = 10**13 // 2


def statuses_of(service, trace):
    return [verdict.status for verdict in service.kept if int(verdict.trace_id, 16) == trace]


def overloaded(start, media_type):
    """A service that has refused the evidence of trace 1, and has room again."""
    service, trace = start(max_bytes=200_000), 100
    while service.export(run_spans(trace)).is_success:
        trace += 1
    assert service.export(ENCODINGS[media_type](EVIDENCE), media_type).status_code == 429
    service.wait(8)
    return service


@pytest.mark.parametrize("media_type", ENCODINGS)
@pytest.mark.parametrize("batches", [[EVIDENCE], [EVIDENCE[:1], EVIDENCE[1:]]], ids=["whole", "split"])
def test_a_run_waits_for_the_retry_of_what_was_refused(start, media_type, batches):
    service = overloaded(start, media_type)
    service.export(REST)
    service.wait(45)
    for batch in batches:
        service.export(ENCODINGS[media_type](batch), media_type)
    service.wait(8)
    assert statuses_of(service, 1) == ["supported"]


@pytest.mark.parametrize("body", [b" " * 2**21, b"{" * 2**19], ids=["too large", "malformed"])
def test_refused_requests_are_freed_without_the_garbage_collector_which_the_service_seldom_runs(start, body):
    service = start(max_bytes=2**23)
    assert service.export(body).is_client_error
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(10):
            service.export(body)
        service.wait(0)
        held_bytes, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held_bytes < 2**21


def test_after_the_retry_a_wrong_answer_is_flagged_as_usual(start):
    service = overloaded(start, JSON)
    service.export(run_spans(answer=WRONG))
    service.wait(8)
    assert statuses_of(service, 1) == ["unsupported"]


@pytest.mark.parametrize("media_type", ENCODINGS)
def test_a_retry_that_never_comes_leaves_the_run_unverifiable_and_others_untouched(start, media_type):
    service = overloaded(start, media_type)
    service.export(REST + run_spans(2)[2:])
    service.wait(48)
    assert (statuses_of(service, 1), statuses_of(service, 2)) == (["unverifiable"], ["unsupported"])


@pytest.mark.parametrize("media_type", ENCODINGS)
def test_a_request_that_cannot_be_parsed_casts_doubt_on_its_own_traces(start, media_type):
    service = start()
    assert service.export(ENCODINGS[media_type](EVIDENCE)[:-9], media_type).status_code == 400
    service.export(REST + run_spans(2)[2:])
    assert service.wait(8) == ["unverifiable", "unsupported"]


def test_a_malformed_span_casts_doubt_on_its_own_trace(start):
    service = start()
    reply = service.export([{**EVIDENCE[0], "spanId": "xyz"}, *REST, *run_spans(2)[2:]])
    assert reply.json()["partialSuccess"]["rejectedSpans"] == "1"
    assert service.wait(8) == ["unverifiable", "unsupported"]


@pytest.mark.parametrize(
    ("body", "encoding"), [(b" " * 2**21, ""), (gzip.compress(b" " * 2**21), "gzip"), (b"?", "zstd")], ids=len
)
def test_a_request_that_was_not_read_casts_doubt_on_the_runs_begun_before_it(start, body, encoding):
    service = start(max_bytes=2**20)
    assert service.export(body, content_encoding=encoding).is_client_error
    service.export(REST + run_spans(2, at_ms=LATER_MS)[2:])
    assert service.wait(8) == ["unverifiable", "unsupported"]


@pytest.mark.parametrize(
    ("body", "encoding", "status"),
    [
        (ENCODINGS[JSON](NEWER), "", "supported"),
        (b" " * 2**21, "", "unverifiable"),
        (b"?", "zstd", "unverifiable"),
        (b"?", "gzip", "unverifiable"),
    ],
    ids=["taken", "too large", "unknown encoding", "damaged"],
)
def test_a_request_that_was_not_read_may_have_overruled_the_result_before_it(start, body, encoding, status):
    service = start(max_bytes=2**20)
    service.export(OLDER + run_spans(2, WRONG))
    service.export(body, content_encoding=encoding)
    service.export(ANSWER + run_spans(3, WRONG))
    service.wait(8)
    assert [statuses_of(service, trace) for trace in (1, 2, 3)] == [[status], ["unsupported"], ["unsupported"]]


@pytest.mark.parametrize("encode", [bytes, gzip.compress])
@pytest.mark.parametrize("place", range(3))
def test_the_start_of_a_request_that_is_too_large_names_its_traces(start, encode, place):
    service, requests = start(max_bytes=2**20), [ENCODINGS[JSON](OLDER), ENCODINGS[JSON](ANSWER)]
    requests.insert(place, ENCODINGS[JSON](NEWER) + b" " * 2**21)
    for body in requests:
        service.export(encode(body), content_encoding="" if encode is bytes else "gzip")
    assert service.wait(8) == ["unverifiable"]


def test_a_stop_does_not_blame_a_run_for_another_services_spans_on_their_way(start):
    service = start()
    service.export(otlp(OLDER, "tools"))
    service.export(ANSWER)
    service.stop()
    assert [verdict.status for verdict in service.kept] == ["unverifiable"]


def test_a_stranger_cannot_quieten_alerts(start):
    service = start(token="s3cret")
    assert service.export(EVIDENCE).status_code == 401
    service.headers["authorization"] = "Bearer s3cret"
    assert service.export(EVIDENCE, "text/plain").status_code == 415
    service.export(REST)
    assert service.wait(8) == ["unsupported"]


def test_refusals_beyond_the_limit_are_not_forgotten(start):
    service = start(max_refused_traces=2)
    for trace in range(1, 9):
        service.export(ENCODINGS[JSON](run_spans(trace))[:-9])
    service.export(REST)
    assert service.wait(8) == ["unverifiable"]


def test_without_a_store_a_run_from_before_the_start_is_blamed_only_for_a_conflict(start):
    service = start(started_s=1)
    service.export(REST + run_spans(2, WRONG) + run_spans(3, at_ms=2000)[2:])
    assert service.wait(8) == ["unverifiable", "unsupported", "unsupported"]


@pytest.mark.parametrize(("started_s", "status"), [(-60, "unverifiable"), (-HOUR_S, "unsupported")])
def test_an_answer_with_no_span_above_it_may_have_begun_long_before(start, started_s, status):
    service = start(started_s=started_s)
    service.export(REST[:1])
    assert service.wait(8) == [status]


def test_without_a_store_a_stop_does_not_blame_a_run_for_spans_on_their_way(start):
    service = start()
    service.export(REST + run_spans(2, WRONG))
    service.stop()
    assert [verdict.status for verdict in service.kept] == ["unverifiable", "unsupported"]
