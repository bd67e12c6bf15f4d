"""One POST, and what its outcome means for a retry."""

import json
import logging
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit, urlunsplit

from otel_evidence._delivery import DeliveryError

_MAX_REPLY_BYTES = 65_536
_TRY_LATER = {408, 425, 429}  # timeout, too early, too many requests
# "Bearer abc"; not a value with a line break or a Chinese character.
_HEADER_TEXT = re.compile(r"[\t -~]{0,8192}")
_LOGGERS = ("apprise", "urllib3.connectionpool", "urllib3.connection")

#: The responses so far, during a call of ours. The host's own use of urllib3 and Apprise is as before.
responses: ContextVar[list[Any] | None] = ContextVar("otel_evidence.own_call", default=None)


class Endpoint:
    """An address that is a secret: only `host` may be shown."""

    def __init__(self, url: str, headers: Mapping[str, str] | None = None, *, timeout_s: float = 10.0) -> None:
        try:
            parts = urlsplit(url.strip())
            hostname, port = (parts.hostname or "").encode("idna").decode(), parts.port
        except ValueError:
            # The original message may quote a password.
            raise ValueError("the alert URL's host or port is malformed") from None
        if parts.scheme not in ("http", "https") or not hostname or " " in hostname:
            raise ValueError("the alert URL needs a scheme and a host, as in https://example.com/hook")
        self.host = (f"[{hostname}]" if ":" in hostname else hostname) + (f":{port}" if port else "")
        self.is_local = hostname in ("localhost", "::1") or hostname.startswith("127.")
        self._scheme = parts.scheme
        self._url = urlunsplit((parts.scheme, self.host, parts.path, parts.query, ""))
        self._timeout_s = timeout_s
        self._headers = {"Content-Type": "application/json", "User-Agent": "otel-evidence"}
        self._headers |= _login("Authorization", parts)
        for name, value in (headers or {}).items():
            if not _HEADER_TEXT.fullmatch(name + value):
                raise ValueError(f"the alert header {name!r} must be one line of ASCII")
            self._headers[name.title()] = value

    def post(self, body: bytes) -> bytes:
        """Makes one attempt, and returns the start of the reply. The caller's queue does the retrying."""
        from urllib.request import getproxies, proxy_bypass

        from urllib3 import PoolManager, ProxyManager, exceptions

        try:
            # A pool for each call, since a connection must not be carried across a fork.
            pool = PoolManager(timeout=self._timeout_s)
            if not self.is_local and (proxy := getproxies().get(self._scheme)) and not proxy_bypass(self.host):
                proxy = proxy if "://" in proxy else f"http://{proxy}"
                login = _login("Proxy-Authorization", urlsplit(proxy))
                pool = ProxyManager(proxy, proxy_headers=login, timeout=self._timeout_s)
            # Following a redirect would turn the POST into a GET and report success.
            manner: Any = {"redirect": False, "retries": False, "preload_content": False, "headers": self._headers}
            with own_call(), pool, closing(pool.urlopen("POST", self._url, body=body, **manner)) as reply:
                if reply.status >= 300:
                    raise refusal(reply.status, reply.headers.get("Retry-After"))
                return reply.read(_MAX_REPLY_BYTES)
        except exceptions.HTTPError as error:
            raise DeliveryError(type(error).__name__, retry=True) from None


@contextmanager
def own_call() -> Iterator[list[Any]]:
    """Silences the libraries' logs, which show secret URLs. Yields the list for `responses`."""
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_is_not_ours)  # adding it again changes nothing
    token = responses.set(found := list[Any]())
    try:
        yield found
    finally:
        responses.reset(token)


def _is_not_ours(_: logging.LogRecord) -> bool:
    return responses.get() is None


def encode(value: object) -> bytes:
    # A lone surrogate has no UTF-8 form, and strict parsers refuse its JSON escape.
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "replace")


def refusal(status: int, retry_after: str | None) -> DeliveryError:
    from urllib3 import Retry, exceptions

    try:
        wait_s = Retry().parse_retry_after(retry_after or "0")
    except (exceptions.InvalidHeader, ValueError, OverflowError):
        wait_s = 0
    retry = status in _TRY_LATER or status >= 500
    return DeliveryError(f"HTTP {status}", retry=retry, retry_after_s=wait_s, status=status)


def _login(header: str, url: SplitResult) -> dict[str, str]:
    if url.username is None:
        return {}
    login = f"{unquote(url.username)}:{unquote(url.password or '')}"
    return {header: f"Basic {b64encode(login.encode()).decode()}"}
