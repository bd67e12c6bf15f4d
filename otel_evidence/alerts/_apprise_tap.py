"""Hears the HTTP responses that Apprise keeps to itself, during our own calls only.

Apprise returns only True or False, which hides Retry-After and takes DingTalk's and WeCom's refusals for success.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType
from typing import Any

_SENDERS = {"request", "get", "post", "put"}

_responses: ContextVar[list[Any] | None] = ContextVar("otel_evidence.apprise", default=None)


@contextmanager
def listening(service: object) -> Iterator[list[Any]]:
    """Yields a list that fills with the `requests.Response` objects that this service's plugin gets."""
    plugin = vars(sys.modules[type(service).__module__])
    if isinstance(plugin.get("requests"), ModuleType):
        plugin["requests"] = _Tap(plugin["requests"])
    responses: list[Any] = []
    token = _responses.set(responses)
    try:
        yield responses
    finally:
        _responses.reset(token)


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
