"""Silences urllib3 and Apprise, which log secret URLs, during our own calls. The host's use of them logs as before."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_LOGGERS = ("apprise", "urllib3.connectionpool", "urllib3.connection")

_muted = ContextVar("otel_evidence.muted", default=False)


@contextmanager
def muted_logs() -> Iterator[None]:
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_is_not_ours)  # adding it again changes nothing
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


def _is_not_ours(_: logging.LogRecord) -> bool:
    return not _muted.get()
