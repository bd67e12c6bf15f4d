"""Notices evidence recorded in a worker thread that was not given its run's context."""

import threading
from typing import NamedTuple

from opentelemetry import context

from otel_evidence._health import count_loss, warn_once


class OrphanedCall(NamedTuple):
    thread: int
    source: str


latest: OrphanedCall | None = None


def note(source: str) -> None:
    """Takes note of a call outside any run. One with a context, outside a pool, is probably another request's."""
    global latest
    thread = threading.current_thread()
    in_pool = thread.name.startswith(("ThreadPoolExecutor", "asyncio_"))
    if in_pool or (not context.get_current() and thread is not threading.main_thread()):
        latest = OrphanedCall(threading.get_ident(), source)


def gap_since(before: OrphanedCall | None) -> str | None:
    """A call that was orphaned in another thread during a run was most likely sent there by that run."""
    if latest is None or latest is before or latest.thread == threading.get_ident():
        return None
    gap = f"orphaned tool call: {latest.source} ran in another thread outside any run; submit it through ev.bind"
    count_loss("orphaned_call")
    warn_once(gap)
    return gap
