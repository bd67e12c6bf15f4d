"""Chooses the target that a URL stands for."""

import re
from collections.abc import Callable
from urllib.parse import urlsplit

from otel_evidence._model import Verdict
from otel_evidence.alerts._alertmanager import API_PATH, Alertmanager
from otel_evidence.alerts._apprise import Apprise
from otel_evidence.alerts._console import to_log
from otel_evidence.alerts._webhook import Webhook

# "slack://" in "slack://T1/B2/x"; nothing in "localhost:9093".
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]{0,31})://", re.IGNORECASE)
# The break in "log://, https://a.test"; not the comma in "mailto://a.test?to=b@a.test,c@a.test".
_SEPARATOR = re.compile(rf"[\s,]{{1,64}}(?={_SCHEME.pattern.replace('(', '(?:')})", re.IGNORECASE)

_ALERTMANAGER_SCHEMES = {"alertmanager": "http", "alertmanager+http": "http", "alertmanager+https": "https"}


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
    return Alertmanager(url) if urlsplit(url).path.rstrip("/").endswith(API_PATH) else webhook


def split_urls(text: str) -> list[str]:
    """The URLs in one setting, which white space or commas separate."""
    return [url for part in _SEPARATOR.split(text) if (url := part.strip(", \t\r\n"))]
