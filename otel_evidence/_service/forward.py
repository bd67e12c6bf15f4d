"""Sends verdict spans on over OTLP/HTTP, from a bounded queue that outlasts an outage."""

from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from itertools import chain, repeat
from urllib.parse import urlsplit

from google.protobuf.message import DecodeError
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.trace import ReadableSpan

from otel_evidence._delivery import DeliveryError, Worker, retry
from otel_evidence._health import count_loss, warn_once
from otel_evidence.alerts._http import Endpoint

#: Under the 1 MiB that nginx takes by default.
MAX_BATCH_BYTES = 1_000_000
# No answer, or one that OTLP says to retry. A Collector answers 500 to a batch that it will never take.
_OUTAGES = {None, 429, 502, 503, 504}
_MAX_OTHER_ATTEMPTS = 5


class Forwarder:
    """Retries for as long as the failure may pass. The SDK's exporter gives up within seconds."""

    def __init__(
        self, url: str, *, max_queue_bytes: int = 32 * 2**20, backoff_s: Sequence[float] = (0.5, 1, 2, 4, 8)
    ) -> None:
        try:
            parts = urlsplit(url)
            path = parts.path.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
            self._endpoint = Endpoint(parts._replace(path=path).geturl(), {"Content-Type": "application/x-protobuf"})
        except ValueError:
            raise ValueError("--forward needs an OTLP/HTTP address, such as http://localhost:4318") from None
        self._max_queue_bytes, self._backoff_s = max_queue_bytes, backoff_s
        self.worker: Worker[bytes] = Worker(
            "forward",
            self._send,
            max_bytes=max_queue_bytes,
            batch_items=5000,
            batch_bytes=MAX_BATCH_BYTES,
            gather_s=0.1,
        )

    @property
    def behind(self) -> bool:
        return self.worker.bytes > self._max_queue_bytes / 2

    def put(self, span: ReadableSpan) -> None:
        request = encode_spans([span]).SerializeToString()
        if not self.worker.put(request, len(request)):
            self._lose("queue_full", "the queue is full", 1)

    def close(self, timeout_s: float) -> bool:
        """Whether everything was sent."""
        is_sent = self.worker.flush(timeout_s)
        if lost := self.worker.close(0):
            self._lose("shutdown", "it had not finished at shutdown", lost)
        return is_sent

    def _send(self, batch: list[bytes]) -> None:
        refusals = 0

        def attempt() -> bytes:
            nonlocal refusals
            try:
                return self._endpoint.post(b"".join(batch))  # joined protobuf messages are one message
            except DeliveryError as error:
                refusals += error.status not in _OUTAGES
                error.retry &= refusals < _MAX_OTHER_ATTEMPTS
                error.retry_after_s = min(error.retry_after_s, 300)
                if error.retry:
                    warn_once(f"otel_evidence cannot reach {self._endpoint.host} ({error}); verdict spans are waiting")
                raise

        try:
            reply = retry(attempt, self.worker.pause, chain(self._backoff_s, repeat(self._backoff_s[-1])))
        except DeliveryError as error:
            if error.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE and len(batch) > 1:
                self._send(batch[: len(batch) // 2])
                self._send(batch[len(batch) // 2 :])
            elif self.worker.is_current():  # otherwise `close` has counted them
                self._lose("failed", str(error), len(batch))
            return
        with suppress(DecodeError):  # not every receiver answers in protobuf
            if (rejected := ExportTraceServiceResponse.FromString(reply).partial_success.rejected_spans) > 0:
                self._lose("rejected", "it took only a part of a batch", min(rejected, len(batch)))

    def _lose(self, reason: str, why: str, amount: int) -> None:
        count_loss(f"forward_{reason}", amount)
        warn_once(f"otel_evidence could not forward verdict spans to {self._endpoint.host}: {why}")
