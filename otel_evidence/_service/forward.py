"""Sends verdict spans on over OTLP/HTTP, from a bounded queue that outlasts an outage."""

import threading
import time
from collections import deque
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, ArrayValue, InstrumentationScope, KeyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1 import trace_pb2

from otel_evidence._health import count_loss, warn_once
from otel_evidence._model import Span
from otel_evidence._redaction import encodable
from otel_evidence.alerts._errors import DeliveryError
from otel_evidence.alerts._http import Endpoint

MAX_QUEUE_BYTES = 32 * 2**20
_MAX_BATCH_BYTES = 2**20
_GATHER_S = 0.1
_FIRST_WAIT_S, _MAX_WAIT_S, _MAX_RETRY_AFTER_S = 0.5, 10.0, 300.0
# No answer, or one that OTLP says to retry. A Collector answers 500 to a batch that it will never take.
_OUTAGES = {None, 429, 502, 503, 504}
_MAX_OTHER_ATTEMPTS = 5
_SAMPLED_WITH_LOCAL_PARENT = 0x101


class Forwarder:
    """Retries for as long as the failure may pass. The SDK's exporter gives up within seconds."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            path = parts.path.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
            self._endpoint = Endpoint(parts._replace(path=path).geturl(), {"Content-Type": "application/x-protobuf"})
        except ValueError:
            raise ValueError("--forward needs an OTLP/HTTP address, such as http://localhost:4318") from None
        self._changed = threading.Condition()
        self._queue: deque[bytes] = deque()
        self._bytes = 0
        self._closed = False
        #: How many spans were queued, and how many of those were since sent or refused for good.
        self.queued = self.finished = 0
        threading.Thread(target=self._work, name="otel_evidence.forward", daemon=True).start()

    @property
    def behind(self) -> bool:
        return self._bytes > MAX_QUEUE_BYTES / 2

    def put(self, span: Span) -> None:
        request = _encode(span)
        with self._changed:
            if self._bytes + len(request) <= MAX_QUEUE_BYTES:
                self._queue.append(request)
                self._bytes += len(request)
                self.queued += 1
                self._changed.notify_all()
                return
        self._lose("queue_full", "the queue is full", 1)

    def close(self, timeout_s: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._queue, timeout_s)
            self._closed = True
            self._changed.notify_all()
            if self._queue:
                self._lose("shutdown", "it had not finished at shutdown", len(self._queue))

    def _work(self) -> None:
        while (batch := self._next_batch()) and self._post(batch):
            with self._changed:
                for _ in batch:
                    self._bytes -= len(self._queue.popleft())
                self.finished += len(batch)
                self._changed.notify_all()

    def _next_batch(self) -> list[bytes]:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closed)
        if self._bytes < _MAX_BATCH_BYTES:
            time.sleep(_GATHER_S)
        batch, size = [], 0
        with self._changed:
            for request in () if self._closed else self._queue:
                batch.append(request)
                if (size := size + len(request)) > _MAX_BATCH_BYTES:
                    break
        return batch

    def _post(self, batch: list[bytes]) -> bool:
        """False if we were closed before it could be sent."""
        wait_s, refusals = _FIRST_WAIT_S, 0
        while True:
            try:
                self._endpoint.post(b"".join(batch))  # joined protobuf messages are one message
                return True
            except DeliveryError as error:
                refusals += error.status not in _OUTAGES
                if not error.retry or refusals == _MAX_OTHER_ATTEMPTS:
                    self._lose("failed", str(error), len(batch))
                    return True
                warn_once(f"otel_evidence cannot reach {self._endpoint.host} ({error}); verdict spans are waiting")
                pause_s = max(wait_s, min(error.retry_after_s, _MAX_RETRY_AFTER_S))
            with self._changed:
                if self._changed.wait_for(lambda: self._closed, pause_s):
                    return False
            wait_s = min(wait_s * 2, _MAX_WAIT_S)

    def _lose(self, reason: str, why: str, amount: int) -> None:
        count_loss(f"forward_{reason}", amount)
        warn_once(f"otel_evidence could not forward verdict spans to {self._endpoint.host}: {why}")


def _encode(span: Span) -> bytes:
    trace_id = bytes.fromhex(span.trace_id)
    message = trace_pb2.Span(
        trace_id=trace_id,
        span_id=bytes.fromhex(span.span_id),
        parent_span_id=bytes.fromhex(span.parent_id or ""),
        flags=_SAMPLED_WITH_LOCAL_PARENT,
        name=span.name,
        kind=trace_pb2.Span.SPAN_KIND_INTERNAL,
        start_time_unix_nano=span.start_ns,
        end_time_unix_nano=span.end_ns,
        attributes=_pairs(span.attributes),
    )
    for event in span.events:
        message.events.add(name=event.name, time_unix_nano=event.time_ns, attributes=_pairs(event.attributes))
    for linked in span.links:
        message.links.add(trace_id=trace_id, span_id=bytes.fromhex(linked))
    if span.error is not None:
        message.status.code, message.status.message = trace_pb2.Status.STATUS_CODE_ERROR, encodable(span.error)
    # Under the agent's own service, which is where people search.
    resource = Resource(attributes=_pairs({"service.name": span.service or "unknown_service"}))
    scoped = trace_pb2.ScopeSpans(scope=InstrumentationScope(name=span.scope), spans=[message])
    resource_spans = trace_pb2.ResourceSpans(resource=resource, scope_spans=[scoped])
    return trace_pb2.TracesData(resource_spans=[resource_spans]).SerializeToString()


def _pairs(attributes: Mapping[str, Any]) -> list[KeyValue]:
    return [KeyValue(key=key, value=_any_value(value)) for key, value in attributes.items()]


def _any_value(value: object) -> AnyValue:
    if isinstance(value, list | tuple):
        return AnyValue(array_value=ArrayValue(values=map(_any_value, value)))
    if isinstance(value, float):
        return AnyValue(double_value=value)
    return AnyValue(string_value=encodable(str(value)))
