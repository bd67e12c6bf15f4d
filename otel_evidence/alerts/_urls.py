"""Chooses the target that a URL stands for."""

import re
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

from otel_evidence._model import Verdict
from otel_evidence.alerts._alertmanager import API_PATH, Alertmanager
from otel_evidence.alerts._apprise import Apprise
from otel_evidence.alerts._http import Endpoint
from otel_evidence.alerts._message import to_log
from otel_evidence.alerts._webhook import Webhook

# "slack://" in "slack://T1/B2/x"; nothing in "localhost:9093".
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]{0,31})://", re.IGNORECASE)
# The break in "log://, https://a.test"; not the comma in "mailto://a.test?to=b@a.test,c@a.test".
_SEPARATOR = re.compile(r"[\s,](?=[a-z][a-z0-9+.-]{0,31}://)", re.IGNORECASE)

_ALERTMANAGER_SCHEMES = {"alertmanager": "http", "alertmanager+http": "http", "alertmanager+https": "https"}
# Chats refuse our JSON, or take it and drop it as Teams does. So these are an error where Apprise is missing, or cannot
# read the address. "hooks.slack.com" and "prod-1.westus.logic.azure.com"; not "hooks.slack.com.example.com".
_CHAT_HOST = re.compile(
    r"""(?:.{1,200}\.)?(?:hooks\.slack(?:-gov)?\.com|discord(?:app)?\.com|chat\.googleapis\.com|qyapi\.weixin\.qq\.com
        |open\.larksuite\.com|webexapis\.com|api\.ciscospark\.com|inbots\.zoom\.us|api\.flock\.com|api\.telegram\.org
        |webhook\.office\.com|logic\.azure\.[a-z]{2,3}|powerplatform\.(?:com|microsoft\.us))""",
    re.VERBOSE,
)


def from_url(url: str) -> Callable[[Verdict], object]:
    """The target for one URL. A URL that cannot work raises `ValueError`, whose message leaves the URL out.

    >>> from_url("https://example.com/hooks/secret")
    <Webhook to example.com>
    >>> from_url("alertmanager://localhost:9093")
    <Alertmanager to localhost:9093>
    """
    url = url.strip()
    start = _SCHEME.match(url)
    if not start:
        raise ValueError("an alert URL starts with a scheme, such as https://, alertmanager:// or slack://")
    scheme, rest = start[1].lower(), url[start.end() :]
    if scheme == "log":
        return to_log
    if scheme in _ALERTMANAGER_SCHEMES:
        return Alertmanager(f"{_ALERTMANAGER_SCHEMES[scheme]}://{rest}")
    if scheme not in ("http", "https"):
        return Apprise(url)
    endpoint, parts = Endpoint(url), urlsplit(url)
    path = parts.path.rstrip("/")
    if path.endswith(API_PATH):
        return Alertmanager(url)
    # Apprise knows these two only by its own schemes.
    if parts.hostname == "open.feishu.cn":
        return Apprise(f"feishu://{path.rpartition('/')[2]}")
    if parts.hostname == "oapi.dingtalk.com":
        query = {name: values[0] for name, values in parse_qs(parts.query).items()}
        return Apprise(f"dingtalk://{query.get('secret', '')}@{query.get('access_token', '')}".replace("/@", "/"))
    if _CHAT_HOST.fullmatch(parts.hostname or ""):
        return Apprise(url)
    if not endpoint.is_local:
        with suppress(ValueError):
            return Apprise(url)
    return Webhook(url)


def split_urls(text: str) -> list[str]:
    """The URLs in one setting, which white space or commas separate."""
    return [url for part in _SEPARATOR.split(text) if (url := part.strip(", \t\r\n"))]
