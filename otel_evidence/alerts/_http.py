"""One JSON POST, and what its outcome means for a retry."""

import json
import re
import time
from binascii import b2a_base64
from collections.abc import Mapping
from urllib.parse import quote, unquote, urlsplit, urlunsplit

from otel_evidence.alerts._errors import DeliveryError

TIMEOUT_S = 10.0

_TRY_LATER = {408, 425, 429}  # timeout, too early, too many requests
_URL_SAFE = "%/:=&?~+!$,;'@()*[]"
# "Bearer abc"; not a value with a line break or a Chinese character.
_HEADER_TEXT = re.compile(r"[\t -~]{0,8192}")


class Endpoint:
    """An address that is a secret: only `host` may be shown."""

    def __init__(self, url: str, headers: Mapping[str, str] | None = None) -> None:
        try:
            parts = urlsplit(url.strip())
            hostname, port = (parts.hostname or "").encode("idna").decode(), parts.port
        except ValueError:
            # The original message may quote a password.
            raise ValueError("the alert URL's host or port is malformed") from None
        if parts.scheme not in ("http", "https") or not hostname or " " in hostname:
            raise ValueError("the alert URL needs a scheme and a host, as in https://example.com/hook")
        self.host = (f"[{hostname}]" if ":" in hostname else hostname) + (f":{port}" if port else "")
        self._is_local = hostname in ("localhost", "::1") or hostname.startswith("127.")
        path, query = quote(parts.path, _URL_SAFE), quote(parts.query, _URL_SAFE)
        self._url = urlunsplit((parts.scheme, self.host, path, query, ""))
        self._headers = {"Content-Type": "application/json", "User-Agent": "otel-evidence"}
        if parts.username is not None:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._headers["Authorization"] = f"Basic {b2a_base64(login.encode(), newline=False).decode()}"
        for name, value in (headers or {}).items():
            if not _HEADER_TEXT.fullmatch(name + value):
                raise ValueError(f"the alert header {name!r} must be one line of ASCII")
            self._headers[name] = value

    def post(self, body: bytes) -> None:
        """Makes one attempt; the target's queue does the retrying."""
        from http.client import HTTPException
        from urllib import request

        # Built by hand to leave out redirects, which would turn the POST into a GET and report success.
        opener = request.OpenerDirector()
        opener.add_handler(request.ProxyHandler({} if self._is_local else None))
        for handler in (request.HTTPHandler, request.HTTPSHandler, request.UnknownHandler):
            opener.add_handler(handler())
        try:
            with opener.open(request.Request(self._url, body, self._headers), timeout=TIMEOUT_S) as response:
                status, retry_after = response.status, response.headers.get("Retry-After")
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", None)
            raise DeliveryError(type(cause if isinstance(cause, OSError) else error).__name__, retry=True) from None
        if status >= 300:
            raise refusal(status, retry_after)


def encode(value: object) -> bytes:
    # A lone surrogate has no UTF-8 form, and strict parsers refuse its JSON escape.
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "replace")


def refusal(status: int, retry_after: str | None) -> DeliveryError:
    retry = status in _TRY_LATER or status >= 500
    return DeliveryError(f"HTTP {status}", retry=retry, retry_after_s=_seconds(retry_after or ""), status=status)


def _seconds(retry_after: str) -> float:
    """Retry-After is a number of seconds or a date."""
    from email.utils import mktime_tz, parsedate_tz

    try:
        date = parsedate_tz(retry_after)
        return max(0.0, mktime_tz(date) - time.time() if date else float(retry_after))
    except (ValueError, OverflowError):
        return 0.0
