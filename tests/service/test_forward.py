import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanContext

from otel_evidence._health import counts
from otel_evidence._service.forward import Forwarder
from tests.service.backend import backend_server


@pytest.fixture
def backend():
    with backend_server() as server:
        yield server


def forward(backend, sizes, timeout_s=60, **options):
    """Sends a span of about each size, and returns the losses counted."""
    before, forwarder = counts(), Forwarder(f"{backend.url}/v1/traces", backoff_s=[0.01], **options)
    for number, size in enumerate(sizes, 1):
        forwarder.put(ReadableSpan("verdict", SpanContext(1, number, False), attributes={"text": "x" * size}))
    forwarder.close(timeout_s)
    return counts() - before


@pytest.mark.parametrize(
    ("statuses", "arrived", "lost"), [([503, 429] * 9, 1, 0), ([500], 1, 0), ([500] * 100, 0, 1), ([400], 0, 1)]
)
def test_what_may_pass_is_retried_and_the_rest_is_counted(backend, statuses, arrived, lost):
    backend.statuses = statuses
    assert (forward(backend, [1])["forward_failed"], len(backend.spans)) == (lost, arrived)


def test_batches_fit_a_default_nginx(backend):
    assert forward(backend, [30_000] * 100) == {}
    assert (len(backend.spans), max(backend.sizes) < 2**20) == (100, True)


def test_a_batch_that_is_too_large_is_split_and_only_a_span_too_large_by_itself_is_lost(backend):
    backend.max_bytes = 5000
    assert forward(backend, [1000] * 20 + [9000] + [1000] * 20) == {"forward_failed": 1}
    assert [int(span.span_id, 16) for span in backend.spans] == [number for number in range(1, 42) if number != 21]


@pytest.mark.parametrize(
    ("reply", "lost"),
    [
        (ExportTraceServiceResponse(partial_success={"rejected_spans": 1}).SerializeToString(), 1),
        (ExportTraceServiceResponse(partial_success={"error_message": "a warning"}).SerializeToString(), 0),
        (b"OK", 0),
    ],
)
def test_rejected_spans_are_counted_and_not_sent_again(backend, reply, lost):
    backend.reply = reply
    assert (forward(backend, [1])["forward_rejected"], len(backend.sizes)) == (lost, 1)


def test_the_queue_is_bounded_and_every_loss_counted(backend):
    backend.statuses = [503] * 1000
    lost = forward(backend, [1000] * 50, timeout_s=0, max_queue_bytes=5000)
    assert (lost.keys(), lost.total()) == ({"forward_queue_full", "forward_shutdown"}, 50)
    assert lost["forward_shutdown"] < 5
