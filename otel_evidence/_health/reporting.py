"""Keeps our faults away from the host, and our log short."""

import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from otel_evidence._health.metrics import count_loss

log = logging.getLogger("otel_evidence")

#: Our tests set this, so that no bug is hidden.
raise_bugs = False

_MAX_WARNINGS = 1000
_warned: set[str] = set()


@contextmanager
def catching_bugs(doing: str) -> Iterator[None]:
    """A block or a decorator: an exception ends it, and goes to `report_bug`. Too slow for the path of every span."""
    try:
        yield
    except Exception:
        report_bug(doing)


def report_bug(doing: str) -> None:
    """Call from `except Exception:`. Logs the type and place but not the message, which may hold users' text."""
    if raise_bugs:
        raise
    count_loss("internal_error")
    warn_once(f"otel_evidence failed while {doing} ({kind_and_place(sys.exception())}); your code is not affected")


def kind_and_place(error: BaseException | None) -> str:
    """An error that was raised, without its message: "KeyError at runs.py:12"."""
    frame, line = list(traceback.walk_tb(None if error is None else error.__traceback__))[-1]
    return f"{type(error).__name__} at {Path(frame.f_code.co_filename).name}:{line}"


def warn_once(message: str) -> None:
    """Logs each distinct message once in a process. Keep captured text out of it."""
    if message not in _warned and len(_warned) < _MAX_WARNINGS:
        _warned.add(message)
        log.warning("%s", message)
