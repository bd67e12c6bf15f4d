"""OTLP/HTTP: requests become spans, on the one thread that owns the intake."""

import asyncio
import gzip
import io
import math
import time
import zlib
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import Any, Literal, NamedTuple, TypeVar

from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped]
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from otel_evidence._delivery import Worker
from otel_evidence._formats.otlp_json import read_json_request
from otel_evidence._formats.otlp_proto import read_proto_logs, read_proto_traces
from otel_evidence._health import catching_bugs, count_loss, warn_once
from otel_evidence._model.errors import TooLargeError, TraceFormatError
from otel_evidence._service.intake import Intake
from otel_evidence._service.limits import MIB
from otel_evidence._service.spool import SpoolError

Signal = Literal["traces", "logs"]
T = TypeVar("T")

BODY_TIMEOUT_S = 60.0
_TICK_S = 0.25
_MAX_DISCARDED_BYTES = 256 * MIB
_JSON, _PROTOBUF = "application/json", "application/x-protobuf"
# For each refusal: its name in the count of losses, and the gRPC code that the reply carries.
_REFUSALS = {
    HTTPStatus.BAD_REQUEST: ("malformed", 3),
    HTTPStatus.UNAUTHORIZED: ("unauthorized", 16),
    HTTPStatus.REQUEST_TIMEOUT: ("timeout", 4),
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: ("too_large", 8),
    HTTPStatus.UNSUPPORTED_MEDIA_TYPE: ("malformed", 3),
    HTTPStatus.TOO_MANY_REQUESTS: ("overload", 8),
    HTTPStatus.SERVICE_UNAVAILABLE: ("overload", 14),
}


class _Refused(NamedTuple):
    """No exception: its traceback would tie the request's body into a cycle, and the service seldom collects those."""

    status: HTTPStatus
    message: str
    #: Whether it may have held spans of any trace.
    is_unread: bool = True


class Receiver:
    def __init__(self, intake: Intake, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self.intake = intake
        self._limits, self._patience = intake.assembler.limits, intake.assembler.patience
        #: Of bodies that are being received or are waiting for the thread.
        self._waiting_bytes = 0
        # First come, first served: a tick cannot close a run ahead of a request that arrived before it.
        self.worker: Worker[Callable[[], object]] = Worker("receiver", lambda jobs: jobs[0]())

    async def export(self, request: Request, signal: Signal, *, authorized: bool) -> Response:
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        is_json = media_type == _JSON
        body = bytearray()
        try:
            if refusal := await self._receive(request, body, self._objection(media_type, authorized)):
                return await self._refuse(refusal, body, is_json)
            encoding = request.headers.get("content-encoding", "").strip().lower()
            faults = await self._in_turn(partial(self._take, body, encoding, is_json, signal, self._clock()))
            if isinstance(faults, _Refused):
                return await self._refuse(faults, body, is_json)
        finally:
            self._waiting_bytes -= len(body)

        reply: Any = ExportTraceServiceResponse() if signal == "traces" else ExportLogsServiceResponse()
        if faults:
            noun = "span" if signal == "traces" else "log_record"
            count_loss(f"{noun}_malformed", len(faults))
            setattr(reply.partial_success, f"rejected_{noun}s", len(faults))
            reply.partial_success.error_message = faults[0]
        return _respond(reply, is_json)

    async def tick(self) -> None:
        """Closes runs as they settle, until it is cancelled."""
        while True:
            await asyncio.sleep(min(_TICK_S, self._limits.settle_s))
            with catching_bugs("closing runs"):
                await self._in_turn(partial(self.intake.advance, self._clock(), time.time_ns()))

    def close(self) -> None:
        self.intake.is_stopping = True
        self.worker.close(math.inf)
        self.intake.drain()

    async def _in_turn(self, work: Callable[[], T]) -> T:
        """What `work` returns or raises on the worker's thread, after all that was queued before it."""
        outcome: Future[T] = Future()

        def job() -> None:
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(work())
                except Exception as error:
                    outcome.set_exception(error)

        self.worker.put(job)
        return await asyncio.wrap_future(outcome)

    def _objection(self, media_type: str, authorized: bool) -> _Refused | None:
        """Such a request casts no doubt on any run, or a stranger or a web page could quieten alerts."""
        if not authorized:
            message = "send the service's token as `Authorization: Bearer TOKEN`"
            return _Refused(HTTPStatus.UNAUTHORIZED, message, is_unread=False)
        if media_type not in (_JSON, _PROTOBUF, "application/protobuf"):
            message = f"Content-Type must be {_PROTOBUF} or {_JSON}"
            return _Refused(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, message, is_unread=False)
        return None

    async def _receive(self, request: Request, body: bytearray, refused: _Refused | None) -> _Refused | None:
        """Reads on after a refusal: a client that is still sending would see a broken pipe, and retry."""
        size, max_bytes = 0, self._limits.max_body_bytes
        try:
            async with asyncio.timeout(BODY_TIMEOUT_S):
                async for chunk in request.stream():
                    size += len(chunk)
                    if not refused:
                        kept = chunk[: max_bytes - len(body)]
                        body += kept
                        self._waiting_bytes += len(kept)
                    if size > max_bytes and (refused is None or refused.is_unread):
                        refused = _Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"the request is {_over(max_bytes)}")
                    elif not refused and self._waiting_bytes > 2 * max_bytes:
                        refused = _Refused(HTTPStatus.SERVICE_UNAVAILABLE, "too many requests are waiting")
                    if size > _MAX_DISCARDED_BYTES:
                        break
        except (TimeoutError, ClientDisconnect):
            refused = refused or _Refused(HTTPStatus.REQUEST_TIMEOUT, "the request's body did not arrive")
        return refused

    def _take(
        self, sent: bytearray, encoding: str, is_json: bool, signal: Signal, now_s: float
    ) -> list[str] | _Refused:
        """The faults of single records, or the refusal of all."""
        body = _decompress(bytes(sent), encoding, self._limits.max_body_bytes)
        if isinstance(body, _Refused):
            return body
        if self.intake.assembler.full:
            return self._noted(body, HTTPStatus.TOO_MANY_REQUESTS, "memory is full of runs that have not settled yet")
        try:
            read = read_json_request if is_json else read_proto_traces if signal == "traces" else read_proto_logs
            batch = read(body, max_memory_bytes=self._limits.max_decoded_bytes)
            self._patience.refuse_part(batch.damaged_traces, time.time_ns())
            self.intake.take(batch, now_s)
        except TooLargeError as error:
            return self._noted(body, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, str(error))
        except TraceFormatError as error:
            return self._noted(body, HTTPStatus.BAD_REQUEST, str(error))
        except SpoolError as error:
            warn_once(f"{error}; senders are asked to try again")
            return self._noted(body, HTTPStatus.SERVICE_UNAVAILABLE, "the spans cannot be written to disk")
        self._patience.accept(body, (record.trace_id for record in batch.records))
        self.intake.save_losses()
        return batch.faults

    def _noted(self, body: bytes, status: HTTPStatus, message: str) -> _Refused:
        self._patience.refuse(body, time.time_ns(), is_retried=_REFUSALS[status][0] == "overload")
        self.intake.save_losses()
        return _Refused(status, message, is_unread=False)

    def _miss_unread(self, start: bytes | bytearray, *, is_retried: bool) -> None:
        """The `start` of a body names some of its traces, and the rest of it may have held any."""
        with suppress(zlib.error):  # 32 accepts the headers of both gzip and deflate
            start = zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(start, self._limits.max_body_bytes)
        now_ns = time.time_ns()
        self._patience.refuse(bytes(start), now_ns, is_retried=is_retried)
        self._patience.miss_any(now_ns, "the service refused a request that may have held spans of the run")
        if is_retried:
            self._patience.interrupt(now_ns)
        self.intake.save_losses()

    async def _refuse(self, refused: _Refused, body: bytearray, is_json: bool) -> Response:
        if refused.is_unread and refused.status is HTTPStatus.SERVICE_UNAVAILABLE:
            self.worker.put(partial(self._miss_unread, b"", is_retried=True))
        elif refused.is_unread:
            await self._in_turn(partial(self._miss_unread, body, is_retried=False))
        reason, code = _REFUSALS[refused.status]
        count_loss(f"request_{reason}")
        response = _respond(Status(code=code, message=refused.message), is_json, refused.status)
        if reason == "overload":
            response.headers["Retry-After"] = "1"
        elif reason == "unauthorized":
            response.headers["WWW-Authenticate"] = "Bearer"
        return response


def _decompress(body: bytes, encoding: str, max_bytes: int) -> bytes | _Refused:
    try:
        if encoding in ("gzip", "x-gzip"):
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(max_bytes + 1)
        elif encoding == "deflate":
            stream = zlib.decompressobj()
            body = stream.decompress(body, max_bytes + 1)
            if not stream.eof and len(body) <= max_bytes:
                raise EOFError
        elif encoding not in ("", "identity"):
            return _Refused(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Content-Encoding must be gzip, deflate or none")
    except (OSError, EOFError, zlib.error):
        return _Refused(HTTPStatus.BAD_REQUEST, f"the body is not valid {encoding} data")
    if len(body) > max_bytes:
        return _Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"after decompression the request is {_over(max_bytes)}")
    return body


def _over(max_bytes: int) -> str:
    return f"too large: over {max_bytes // MIB} MiB; send smaller batches"


def _respond(reply: Message, is_json: bool, status: int = HTTPStatus.OK) -> Response:
    if is_json:
        return Response(MessageToJson(reply, indent=None), status, media_type=_JSON)
    return Response(reply.SerializeToString(), status, media_type=_PROTOBUF)
