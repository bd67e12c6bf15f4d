"""The live page and the JSON that it reads and writes. `app.py` lets in only those who may see them."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from http import HTTPStatus
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from otel_evidence._diagnosis.tuning import Label
from otel_evidence._model import Verdict
from otel_evidence._model.verdicts import one_line
from otel_evidence._report import page_policy, records, render_live_page, render_page
from otel_evidence._report.page import to_json
from otel_evidence._store import MemoryStore, Store, StoreError
from otel_evidence._store.index import COLUMNS, Filters, Index
from otel_evidence._store.labels import LabelError, set_label

DEFAULT_VERDICTS, MAX_VERDICTS = 1000, 10_000
PAGE_ROWS = 50
MAX_SEARCH_CHARS = 500
_MAX_SIBLINGS = 20

# "4BF530536b42d6fa", as Jaeger shortens ids; not "run-1".
_TRACE_ID = re.compile(r"[0-9a-fA-F]{1,32}")
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,17}")


def page_routes(store: Store) -> list[Route]:
    pages = _Pages(store)
    return [
        Route("/", _answering(pages.page)),
        Route("/api/verdicts", _answering(pages.verdicts)),
        Route("/api/runs", _answering(pages.runs)),
        Route("/api/counts", _answering(pages.counts)),
        Route("/api/run", _answering(pages.run)),
        Route("/api/version", _answering(pages.version)),
        Route("/api/label", _answering(pages.label), methods=["PUT", "DELETE"]),
    ]


class _Pages:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._index = Index(store.second_connection)
        self._has_file = not isinstance(store, MemoryStore)

    def page(self, request: Request) -> Response:
        """With a trace id or a limit, a page that holds those runs and can be saved."""
        is_live = not request.query_params.keys() & {"trace_id", "limit"}
        if is_live:
            page = render_live_page({"hasStore": self._has_file, "first": self._list(Filters(), 0, False)})
        else:
            page = render_page(self._chosen(request))
        policy = f"{page_policy(live=is_live)}; frame-ancestors 'none'"
        return HTMLResponse(page, headers={"Content-Security-Policy": policy})

    def verdicts(self, request: Request) -> Response:
        found = [verdict.to_dict() for verdict in self._chosen(request)]
        return Response(json.dumps(found, ensure_ascii=False).encode(errors="replace"), media_type="application/json")

    def runs(self, request: Request) -> object:
        offset = max(0, _number(request, "offset") or 0)
        return self._list(_filters(request), offset, request.query_params.get("order") == "newest")

    def counts(self, request: Request) -> object:
        """For every status, so that the page can also say how many runs the other statuses have."""
        filters = _filters(request)
        filters = replace(filters, values={name: value for name, value in filters.values.items() if name != "status"})
        self._index.catch_up()
        cells, trend = self._index.counts(filters)
        shown = [records.cell(c.about) | {"label": c.label, "count": c.runs, "key": f"~{c.newest_row}"} for c in cells]
        return {"all": self._index.size(), "cells": shown, "trend": trend}

    def run(self, request: Request) -> object:
        """Null if there is no such run."""
        self._index.catch_up()
        for _, key, label, verdict in self._index.entries(self._index.find(request.query_params.get("id", ""))[:1]):
            if verdict is None:
                raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, "this run is damaged in the store")
            texts = records.Texts()
            run = records.record(verdict, texts) | {"key": key, "label": label}
            siblings = self._rows(self._index.in_trace(verdict.trace_id or "")[: _MAX_SIBLINGS + 1])
            return run | {"texts": list(texts), "siblings": [row for row in siblings if row["key"] != key]}
        return None

    def version(self, request: Request) -> object:
        return self._index.version()

    def label(self, request: Request) -> object:
        _refuse_other_sites(request)
        if not self._has_file:
            raise HTTPException(HTTPStatus.CONFLICT, "labels are kept in the store; start the service with --store")
        word = request.query_params.get("label")
        if request.method == "PUT" and word not in [*Label]:
            raise HTTPException(HTTPStatus.BAD_REQUEST, f"label must be one of {', '.join(Label)}")
        label = Label(word) if word and request.method == "PUT" else None
        self._index.catch_up()
        for row, _, _, verdict in self._index.entries(self._index.find(request.query_params.get("run", ""))[:1]):
            if verdict is not None:
                set_label(self._index.connection, row, verdict, label)
                return {"label": label}
        raise HTTPException(HTTPStatus.NOT_FOUND, "the store has no such run; it may have been pruned")

    def _list(self, filters: Filters, offset: int, newest_first: bool) -> dict[str, Any]:
        version = self._index.version()
        done = self._index.advance(filters.words)
        total, rows = self._index.page(filters, offset, PAGE_ROWS, newest_first=newest_first)
        return {"total": total, "rows": self._rows(rows), "done": done, "version": version}

    def _rows(self, rows: list[int]) -> list[dict[str, Any]]:
        return [
            (records.row(verdict) if verdict else {"damaged": True}) | {"key": key, "label": label}
            for _, key, label, verdict in self._index.entries(rows)
        ]

    def _chosen(self, request: Request) -> list[Verdict]:
        trace_id = request.query_params.get("trace_id", "").strip()
        limit = request.query_params.get("limit") or str(MAX_VERDICTS if trace_id else DEFAULT_VERDICTS)
        if not (limit.isdecimal() and len(limit) < 9 and 0 < int(limit) <= MAX_VERDICTS):
            raise HTTPException(HTTPStatus.BAD_REQUEST, f"limit must be a number from 1 to {MAX_VERDICTS}")
        if trace_id and not _TRACE_ID.fullmatch(trace_id):
            return []
        return list(self._store.verdicts(trace_id.lower().zfill(32) if trace_id else None, int(limit)))


def _answering(handler: Callable[[Request], object]) -> Callable[[Request], Response]:
    def answer(request: Request) -> Response:
        try:
            result = handler(request)
        except StoreError as error:
            raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, one_line(str(error))) from None
        except LabelError as error:
            raise HTTPException(HTTPStatus.CONFLICT, one_line(str(error))) from None
        return result if isinstance(result, Response) else Response(to_json(result), media_type="application/json")

    return answer


def _refuse_other_sites(request: Request) -> None:
    """A browser sends our token along whoever asks it to. It will not send a PUT or a DELETE for another site without
    our consent, which we never give; should a proxy give it, the browser still says where the request comes from.
    """
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if site is not None:
        is_ours = site == "same-origin"
    else:  # browsers leave that header out over plain HTTP, except to loopback
        is_ours = origin is None or origin.partition("://")[2] == request.headers.get("host")
    if not is_ours:
        raise HTTPException(HTTPStatus.FORBIDDEN, "only this service's own page may label; a proxy must pass Host on")


def _filters(request: Request) -> Filters:
    given = request.query_params
    words = given.get("search", "").strip()
    if len(words) > MAX_SEARCH_CHARS:
        raise HTTPException(HTTPStatus.BAD_REQUEST, f"a search takes at most {MAX_SEARCH_CHARS} characters")
    values = {name: given[name] for name in (*COLUMNS, "finding", "source") if name in given}
    muted = given["muted"] == "yes" if "muted" in given else None
    return Filters(values, muted, _number(request, "from"), _number(request, "to"), words)


def _number(request: Request, name: str) -> int | None:
    if (text := request.query_params.get(name)) is not None and not _WHOLE_NUMBER.fullmatch(text):
        raise HTTPException(HTTPStatus.BAD_REQUEST, f"{name} must be a whole number")
    return None if text is None else int(text)
