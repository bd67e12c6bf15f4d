"""One self-contained HTML page. Users' text travels as JSON data, and the script only ever makes text nodes of it."""

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import resources
from string import Template

from otel_evidence._health.wording import escape_surrogates
from otel_evidence._model import Verdict
from otel_evidence._report.records import Texts, record

# In the order in which they depend on each other.
_SCRIPTS = (
    *("words.js", "dom.js", "address.js", "sources.js", "passages.js", "calls.js", "labels.js", "run.js"),
    *("trend.js", "overview.js", "filters.js", "list.js", "main.js"),
)
_STYLES = ("frame.css", "overview.css", "run.css")


def render_page(verdicts: Iterable[Verdict]) -> str:
    """The report on these verdicts, which must be redacted already. It can always be encoded as UTF-8."""
    texts = Texts()
    runs = ",\n".join(to_json(record(verdict, texts)) for verdict in verdicts)
    return _page(f'{{"runs":[{runs}],\n"texts":{to_json(list(texts))}}}', live=False)


def render_live_page(about: Mapping[str, object]) -> str:
    """The same page with no runs in it: it asks the service that it came from."""
    return _page(to_json({"live": about}), live=True)


def _page(data: str, *, live: bool) -> str:
    parts = {"policy": page_policy(live=live), "style": _asset(*_STYLES), "script": _asset(*_SCRIPTS), "data": data}
    return Template(_asset("page.html")).substitute(parts)


@cache
def page_policy(*, live: bool = False) -> str:
    """The page's Content-Security-Policy: its own script and style, and no network but a live page's service."""
    return (
        f"default-src 'none'; script-src {_digest(_asset(*_SCRIPTS))}; style-src {_digest(_asset(*_STYLES))}; "
        "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    ) + ("; connect-src 'self'" if live else "")


@cache
def _asset(*names: str) -> str:
    folder = resources.files("otel_evidence._report") / "assets"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def to_json(value: object) -> str:
    """With no "<", nothing can close the element."""
    return escape_surrogates(json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))
