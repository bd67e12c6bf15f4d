"""Chooses the target that a URL stands for."""

import re
from collections.abc import Callable
from urllib.parse import parse_qs, urlsplit

from otel_evidence._model import Verdict
from otel_evidence.alerts._alertmanager import API_PATH, Alertmanager
from otel_evidence.alerts._apprise import Apprise
from otel_evidence.alerts._console import to_log
from otel_evidence.alerts._webhook import Webhook

# "slack://" in "slack://T1/B2/x"; nothing in "localhost:9093".
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]{0,31})://", re.IGNORECASE)
# The break in "log://, https://a.test"; not the comma in "mailto://a.test?to=b@a.test,c@a.test".
_SEPARATOR = re.compile(r"[\s,](?=[a-z][a-z0-9+.-]{0,31}://)", re.IGNORECASE)

_ALERTMANAGER_SCHEMES = {"alertmanager": "http", "alertmanager+http": "http", "alertmanager+https": "https"}
# Chat services refuse our JSON. People paste the address that the service gave them, so these go to Apprise.
_CHAT_HOSTS = {"hooks.slack.com", "discord.com", "discordapp.com", "qyapi.weixin.qq.com", "open.larksuite.com"}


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
    webhook = Webhook(url)  # checks the address
    parts = urlsplit(url)
    path = parts.path.rstrip("/")
    if parts.hostname in _CHAT_HOSTS:
        return Apprise(url)
    # Apprise knows these two only by its own schemes.
    if parts.hostname == "open.feishu.cn":
        return Apprise(f"feishu://{path.rpartition('/')[2]}")
    if parts.hostname == "oapi.dingtalk.com":
        query = {name: values[0] for name, values in parse_qs(parts.query).items()}
        return Apprise(f"dingtalk://{query.get('secret', '')}@{query.get('access_token', '')}".replace("/@", "/"))
    return Alertmanager(url) if path.endswith(API_PATH) else webhook


def split_urls(text: str) -> list[str]:
    """The URLs in one setting, which white space or commas separate."""
    return [url for part in _SEPARATOR.split(text) if (url := part.strip(", \t\r\n"))]
