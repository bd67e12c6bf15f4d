"""Hears the HTTP responses that Apprise keeps to itself, and silences its logs, during our own calls only.

Apprise returns only True or False, which hides Retry-After and takes DingTalk's and WeCom's refusals for success.
It also logs secret URLs, as does urllib3 below it. The host's own use of either library is left as it was.
"""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType
from typing import Any

_LOGGERS = ("apprise", "urllib3.connectionpool", "urllib3.connection")
_SENDERS = {"request", "get", "post", "put"}

_responses: ContextVar[list[Any] | None] = ContextVar("otel_evidence.apprise", default=None)


@contextmanager
def listening(service: object = None) -> Iterator[list[Any]]:
    """Yields a list that fills with the `requests.Response` objects that this service's plugin gets."""
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_is_not_ours)  # adding it again changes nothing
    plugin = vars(sys.modules[type(service).__module__])
    if isinstance(plugin.get("requests"), ModuleType):
        plugin["requests"] = _Tap(plugin["requests"])
    responses: list[Any] = []
    token = _responses.set(responses)
    try:
        yield responses
    finally:
        _responses.reset(token)


def _is_not_ours(_: logging.LogRecord) -> bool:
    return _responses.get() is None


class _Tap:
    """Stands for the `requests` module inside one Apprise plugin."""

    def __init__(self, requests: ModuleType) -> None:
        self._requests = requests

    def __getattr__(self, name: str) -> Any:
        original, responses = getattr(self._requests, name), _responses.get()
        if responses is None or name not in _SENDERS:
            return original

        def send(*args: Any, **kwargs: Any) -> Any:
            responses.append(original(*args, **kwargs))
            return responses[-1]

        return send
