"""The routes, and who may use them."""

import asyncio
import base64
import hmac
import ipaddress
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from functools import partial
from http import HTTPStatus

from prometheus_client import generate_latest
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from otel_evidence._service.metrics import Metrics, Source
from otel_evidence._service.receiver import Receiver, Signal

_PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer"}


def make_app(
    receiver: Receiver, pages: Iterable[Route], *, token: str | None, others: Iterable[Source] = ()
) -> Starlette:
    """`others` are further sources of spans, for the metrics."""
    collector = Metrics([receiver.intake, *others])

    async def export(signal: Signal, request: Request) -> Response:
        return await receiver.export(request, signal, authorized=_has_token(request, token))

    async def health(request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    def metrics(request: Request) -> Response:
        return PlainTextResponse(generate_latest(collector), media_type="text/plain; version=0.0.4")

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        ticks = asyncio.create_task(receiver.tick())
        yield
        ticks.cancel()

    routes = [
        Route("/v1/traces", partial(export, "traces"), methods=["POST"]),
        Route("/v1/logs", partial(export, "logs"), methods=["POST"]),
        Route("/healthz", health),
        *(_private(route, token) for route in [Route("/metrics", metrics), *pages]),
    ]
    return Starlette(routes=routes, lifespan=lifespan)


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


def _private(route: Route, token: str | None) -> Route:
    """The route, closed to those who may not read verdicts."""
    page = route.app

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        if not _has_token(request, token):
            challenge = {"WWW-Authenticate": 'Basic realm="otel-evidence", charset="UTF-8"'}
            raise HTTPException(HTTPStatus.UNAUTHORIZED, "give the token as a bearer token or a password", challenge)
        # A web page can point its own name at 127.0.0.1 and then read from us, but it cannot hide that name.
        if token is None and not is_loopback(_host(request)):
            raise HTTPException(HTTPStatus.FORBIDDEN, "without --token, use localhost or 127.0.0.1 as the address")

        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_PRIVATE)
            await send(message)

        await page(scope, receive, send_privately)

    route.app = guarded
    return route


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
