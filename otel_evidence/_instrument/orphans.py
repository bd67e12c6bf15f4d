"""Notices evidence recorded in a worker thread that was not given its run's context."""

import threading

from opentelemetry import context

from otel_evidence._health import count_loss, warn_once

#: The thread and the source of the latest.
latest: tuple[int, str] | None = None


def note(source: str) -> None:
    """Takes note of a call outside any run. One with a context, outside a pool, is probably another request's."""
    global latest
    thread = threading.current_thread()
    in_pool = thread.name.startswith(("ThreadPoolExecutor", "asyncio_"))
    if in_pool or (not context.get_current() and thread is not threading.main_thread()):
        latest = (threading.get_ident(), source)


def gap_since(before: object) -> str | None:
    """A call that was orphaned in another thread during a run was most likely sent there by that run."""
    if latest is None or latest is before or latest[0] == threading.get_ident():
        return None
    gap = f"orphaned tool call: {latest[1]} ran in another thread outside any run; submit it through ev.bind"
    count_loss("orphaned_call")
    warn_once(gap)
    return gap
