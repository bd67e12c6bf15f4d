"""The live page and its JSON API. `app.py` lets in only those who may see them."""

import json
import re
import threading
from collections import deque
from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from otel_evidence._model import Verdict
from otel_evidence._report import page_policy, render_page
from otel_evidence._store import Store, StoreError

DEFAULT_VERDICTS, MAX_VERDICTS = 1000, 10_000
MAX_RECENT_VERDICTS = 10_000
MAX_RECENT_CHARS = 32_000_000

# "4BF530536b42d6fa", as Jaeger shortens ids; not "run-1".
_TRACE_ID = re.compile(r"[0-9a-fA-F]{1,32}")


class Pages:
    """`keep` takes each verdict, from any thread. `has_token` is whether every request has had to sign in."""

    def __init__(self, store: Store | None, *, has_token: bool) -> None:
        self.keep = RecentVerdicts() if store is None else store
        self.routes = [Route("/api/verdicts", self._verdicts), Route("/", self._report)]

    def _verdicts(self, request: Request) -> Response:
        found = [verdict.to_dict() for verdict in _select(self.keep, request)]
        return Response(json.dumps(found, ensure_ascii=False).encode(errors="replace"), media_type="application/json")

    def _report(self, request: Request) -> Response:
        policy = {"Content-Security-Policy": f"{page_policy()}; frame-ancestors 'none'"}
        return HTMLResponse(render_page(_select(self.keep, request)), headers=policy)


def _select(kept: "Store | RecentVerdicts", request: Request) -> list[Verdict]:
    trace_id = request.query_params.get("trace_id", "").strip()
    limit = request.query_params.get("limit") or str(MAX_VERDICTS if trace_id else DEFAULT_VERDICTS)
    if not (limit.isdecimal() and len(limit) < 9 and 0 < int(limit) <= MAX_VERDICTS):
        raise HTTPException(HTTPStatus.BAD_REQUEST, f"limit must be a number from 1 to {MAX_VERDICTS}")
    if trace_id and not _TRACE_ID.fullmatch(trace_id):
        return []
    try:
        return list(kept.verdicts(trace_id.lower().zfill(32) if trace_id else None, int(limit)))
    except StoreError as error:
        raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, str(error)) from None


class RecentVerdicts:
    """The newest verdicts, in place of a store."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._verdicts: deque[tuple[Verdict, int]] = deque()
        self._chars = 0

    def __call__(self, verdict: Verdict) -> None:
        chars = sum(300 + len(e.text or "") + len(e.arguments or "") + len(e.error or "") for e in verdict.run.events)
        with self._lock:
            self._verdicts.append((verdict, chars))
            self._chars += chars
            while len(self._verdicts) > MAX_RECENT_VERDICTS or (self._chars > max(MAX_RECENT_CHARS, chars)):
                self._chars -= self._verdicts.popleft()[1]

    def verdicts(self, trace_id: str | None = None, limit: int | None = None) -> list[Verdict]:
        with self._lock:
            found = [verdict for verdict, _ in self._verdicts if trace_id in (None, verdict.trace_id)]
        return found if limit is None else found[max(0, len(found) - limit) :]
