"""The routes, and who may use them."""

import asyncio
import base64
import hmac
import ipaddress
import json
import re
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from otel_evidence._model import Verdict
from otel_evidence._report import page_policy, render_page
from otel_evidence._service.metrics import Source, render_metrics
from otel_evidence._service.outlet import Outlet
from otel_evidence._service.receiver import Receiver
from otel_evidence._store import StoreError

DEFAULT_VERDICTS, MAX_VERDICTS = 1000, 10_000

_PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer"}
# "4BF530536b42d6fa", as Jaeger shortens ids; not "run-1".
_TRACE_ID = re.compile(r"[0-9a-fA-F]{1,32}")


def make_app(outlet: Outlet, receiver: Receiver, *, token: str | None, others: Iterable[Source] = ()) -> Starlette:
    """`others` are further sources of spans, for the metrics."""
    sources = [receiver, *others]

    async def traces(request: Request) -> Response:
        return await receiver.export(request, "traces", authorized=_has_token(request, token))

    async def logs(request: Request) -> Response:
        return await receiver.export(request, "logs", authorized=_has_token(request, token))

    async def health(request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    def verdicts(request: Request) -> Response:
        found = [verdict.to_dict() for verdict in _select(outlet, request)]
        return Response(json.dumps(found, ensure_ascii=False).encode(errors="replace"), media_type="application/json")

    def report(request: Request) -> Response:
        policy = {"Content-Security-Policy": f"{page_policy()}; frame-ancestors 'none'"}
        return HTMLResponse(render_page(_select(outlet, request)), headers=policy)

    def metrics(request: Request) -> Response:
        return PlainTextResponse(render_metrics(outlet, sources), media_type="text/plain; version=0.0.4")

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        ticks = asyncio.create_task(receiver.tick())
        yield
        ticks.cancel()

    routes = [
        Route("/v1/traces", traces, methods=["POST"]),
        Route("/v1/logs", logs, methods=["POST"]),
        Route("/healthz", health),
        Route("/api/verdicts", _private(verdicts, token)),
        Route("/metrics", _private(metrics, token)),
        Route("/", _private(report, token)),
    ]
    return Starlette(routes=routes, lifespan=lifespan)


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


def _private(page: Callable[[Request], Response], token: str | None) -> Callable[[Request], Response]:
    def guarded(request: Request) -> Response:
        if not _has_token(request, token):
            challenge = {"WWW-Authenticate": 'Basic realm="otel-evidence", charset="UTF-8"'}
            raise HTTPException(HTTPStatus.UNAUTHORIZED, "give the token as a bearer token or a password", challenge)
        # A web page can point its own name at 127.0.0.1 and then read from us, but it cannot hide that name.
        if token is None and not is_loopback(_host(request)):
            raise HTTPException(HTTPStatus.FORBIDDEN, "without --token, use localhost or 127.0.0.1 as the address")
        response = page(request)
        response.headers.update(_PRIVATE)
        return response

    return guarded


def _host(request: Request) -> str:
    host = request.headers.get("host", "localhost")
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _has_token(request: Request, token: str | None) -> bool:
    if token is None:
        return True
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    given = credentials.strip().encode("latin-1")
    if scheme.lower() == "basic":  # what a browser can send; any user name will do
        try:
            given = base64.b64decode(given).partition(b":")[2]
        except ValueError:
            return False
    return scheme.lower() in ("basic", "bearer") and hmac.compare_digest(given, token.encode())


def _select(outlet: Outlet, request: Request) -> list[Verdict]:
    trace_id = request.query_params.get("trace_id", "").strip()
    limit = request.query_params.get("limit") or str(MAX_VERDICTS if trace_id else DEFAULT_VERDICTS)
    if not (limit.isdecimal() and len(limit) < 9 and 0 < int(limit) <= MAX_VERDICTS):
        raise HTTPException(HTTPStatus.BAD_REQUEST, f"limit must be a number from 1 to {MAX_VERDICTS}")
    if trace_id and not _TRACE_ID.fullmatch(trace_id):
        return []
    try:
        return list(outlet.kept.verdicts(trace_id.lower().zfill(32) if trace_id else None, int(limit)))
    except StoreError as error:
        raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, str(error)) from None
