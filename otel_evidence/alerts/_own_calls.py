"""How urllib3 and Apprise behave during our own calls. The host's use of them is as before."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from types import ModuleType
from typing import Any

_LOGGERS = ("apprise", "urllib3.connectionpool", "urllib3.connection")
_SENDERS = {"request", "get", "post", "put"}

_responses: ContextVar[list[Any] | None] = ContextVar("otel_evidence.own_call", default=None)


@contextmanager
def own_call(service: object = None) -> Iterator[list[Any]]:
    """Silences their logs, which show secret URLs. Yields a list that fills with an Apprise service's responses.

    Apprise returns only True or False, which hides Retry-After and takes DingTalk's and WeCom's refusals for success.
    """
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_is_not_ours)  # adding it again changes nothing
    plugin = vars(sys.modules[type(service).__module__]) if service is not None else {}
    if isinstance(plugin.get("requests"), ModuleType):
        plugin["requests"] = _Tap()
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

    def __getattr__(self, name: str) -> Any:
        original, responses = getattr(sys.modules["requests"], name), _responses.get()
        if responses is None or name not in _SENDERS:
            return original
        return partial(original, hooks={"response": lambda response, **_: responses.append(response)})
