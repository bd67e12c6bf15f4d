"""OTLP/HTTP: requests become spans, on the one thread that owns the assembler."""

import asyncio
import gzip
import io
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from typing import Any, Literal

from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped]
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from otel_evidence._formats import Batch
from otel_evidence._formats.otlp_json import read_json_request
from otel_evidence._formats.otlp_proto import read_proto_logs, read_proto_traces
from otel_evidence._formats.records import MAX_DOCUMENT_BYTES, TOO_LARGE
from otel_evidence._health import count_loss, report_bug
from otel_evidence._model import TraceFormatError
from otel_evidence._service.assembler import Assembler, Limits
from otel_evidence._service.outlet import Outlet

Signal = Literal["traces", "logs"]

#: Bodies that are being received or are waiting for the thread.
MAX_WAITING_BYTES = 2 * MAX_DOCUMENT_BYTES
BODY_TIMEOUT_S = 60.0
_TICK_S = 0.25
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


class _Refused(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class Receiver:
    def __init__(self, outlet: Outlet, limits: Limits) -> None:
        self.assembler = Assembler(limits, prompt_evidence=outlet.settings.prompt_evidence)
        self.received = 0
        self._outlet = outlet
        self._waiting_bytes = 0
        # First come, first served: a tick cannot close a run ahead of a request that arrived before it.
        self._thread = ThreadPoolExecutor(1, "otel_evidence.receiver")

    @property
    def open_runs(self) -> int:
        return len(self.assembler)

    async def export(self, request: Request, signal: Signal, *, authorized: bool) -> Response:
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        is_json = media_type == _JSON
        body = bytearray()
        try:
            await self._receive(request, body, self._objection(media_type, authorized))
            encoding = request.headers.get("content-encoding", "").strip().lower()
            arguments = (body, encoding, is_json, signal, time.monotonic())
            faults = await asyncio.wrap_future(self._thread.submit(self._take, *arguments))
        except _Refused as refused:
            return self._refuse(refused, is_json)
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
            await asyncio.sleep(min(_TICK_S, self.assembler.limits.settle_s))
            due = self.assembler.advance(time.monotonic())  # lazy, so its work is done on the thread
            try:
                await asyncio.wrap_future(self._thread.submit(self._outlet.send, due))
            except Exception:
                report_bug("closing runs")

    def close(self) -> None:
        self._thread.shutdown()
        self._outlet.send(self.assembler.drain())

    def _objection(self, media_type: str, authorized: bool) -> _Refused | None:
        if not authorized:
            return _Refused(HTTPStatus.UNAUTHORIZED, "send the service's token as `Authorization: Bearer TOKEN`")
        if media_type not in (_JSON, _PROTOBUF, "application/protobuf"):
            return _Refused(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"Content-Type must be {_PROTOBUF} or {_JSON}")
        return None

    async def _receive(self, request: Request, body: bytearray, refused: _Refused | None) -> None:
        """Reads on after a refusal: a client that is still sending would see a broken pipe, and retry."""
        size = 0
        try:
            async with asyncio.timeout(BODY_TIMEOUT_S):
                async for chunk in request.stream():
                    size += len(chunk)
                    if size > MAX_DOCUMENT_BYTES and not (refused and refused.status is HTTPStatus.UNAUTHORIZED):
                        refused = _Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"the request is {TOO_LARGE}")
                    elif not refused and self._waiting_bytes + len(chunk) > MAX_WAITING_BYTES:
                        refused = _Refused(HTTPStatus.SERVICE_UNAVAILABLE, "too many requests are waiting")
                    if not refused:
                        body += chunk
                        self._waiting_bytes += len(chunk)
                    elif size > 4 * MAX_DOCUMENT_BYTES:
                        break
        except (TimeoutError, ClientDisconnect):
            refused = refused or _Refused(HTTPStatus.REQUEST_TIMEOUT, "the request's body did not arrive")
        if refused:
            raise refused

    def _take(self, body: bytearray, encoding: str, is_json: bool, signal: Signal, now_s: float) -> list[str]:
        if self.assembler.full:
            raise _Refused(HTTPStatus.TOO_MANY_REQUESTS, "memory is full of runs that have not settled yet")
        try:
            batch = _decode(_decompress(bytes(body), encoding), is_json, signal)
        except TraceFormatError as error:
            raise _Refused(HTTPStatus.BAD_REQUEST, str(error)) from None
        self.received += len(batch.records)
        self._outlet.send(self.assembler.add(batch.records, now_s))
        return batch.faults

    def _refuse(self, refused: _Refused, is_json: bool) -> Response:
        reason, code = _REFUSALS[refused.status]
        count_loss(f"request_{reason}")
        response = _respond(Status(code=code, message=str(refused)), is_json, refused.status)
        if reason == "overload":
            # Short, or the rest of a run that we hold would come after the run has settled.
            response.headers["Retry-After"] = "1"
        elif reason == "unauthorized":
            response.headers["WWW-Authenticate"] = "Bearer"
        return response


def _decompress(body: bytes, encoding: str) -> bytes:
    try:
        if encoding in ("gzip", "x-gzip"):
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_DOCUMENT_BYTES + 1)
        elif encoding == "deflate":
            stream = zlib.decompressobj()
            body = stream.decompress(body, MAX_DOCUMENT_BYTES + 1)
            if not stream.eof and len(body) <= MAX_DOCUMENT_BYTES:
                raise EOFError
        elif encoding not in ("", "identity"):
            raise _Refused(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Content-Encoding must be gzip, deflate or none")
    except (OSError, EOFError, zlib.error):
        raise TraceFormatError(f"the body is not valid {encoding} data") from None
    if len(body) > MAX_DOCUMENT_BYTES:
        raise _Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"after decompression the request is {TOO_LARGE}")
    return body


def _decode(body: bytes, is_json: bool, signal: Signal) -> Batch:
    if is_json:
        return read_json_request(body)
    return read_proto_traces(body) if signal == "traces" else read_proto_logs(body)


def _respond(reply: Message, is_json: bool, status: int = HTTPStatus.OK) -> Response:
    if is_json:
        return Response(MessageToJson(reply, indent=None), status, media_type=_JSON)
    return Response(reply.SerializeToString(), status, media_type=_PROTOBUF)
