"""Forks, exits and deadlines."""

import atexit
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache, partial
from typing import Any
from weakref import WeakSet

#: Called at a normal exit, also that of a `multiprocessing` child.
at_exit: list[Callable[[], object]] = []
_per_process: "WeakSet[PerProcess]" = WeakSet()


class PerProcess:
    """A forked child has none of our threads, may find our locks held, and must not repeat its parent's work."""

    def __init__(self) -> None:
        self._reset()
        _per_process.add(self)

    def _reset(self) -> None:
        """Makes the state with which each process starts."""


def countdown(timeout_s: float) -> Callable[[], float]:
    """A function that gives the seconds that are left."""
    deadline = time.monotonic() + timeout_s
    return lambda: max(0.0, deadline - time.monotonic())


def between_forks() -> AbstractContextManager[object]:
    """A lock that a fork waits for: a child would hang on a module that our thread was importing at that moment."""
    lock: Any = threading.RLock()

    def resume() -> None:
        with suppress(RuntimeError):  # the wait timed out
            lock.release()

    if hasattr(os, "register_at_fork"):
        wait = partial(lock.acquire, timeout=5)
        os.register_at_fork(before=wait, after_in_parent=resume, after_in_child=lock._at_fork_reinit)  # as logging does
    return lock  # type: ignore[no-any-return]


def is_child() -> bool:
    parent_process = getattr(sys.modules.get("multiprocessing"), "parent_process", None)
    return parent_process is not None and parent_process() is not None


def watch_exit() -> None:
    """A `multiprocessing` child runs only its own finalisers at exit, and clears them as it starts."""
    if is_child():
        _finalize(os.getpid())


@cache
def _finalize(pid: int) -> None:
    from multiprocessing.util import Finalize

    Finalize(None, _exit_last, exitpriority=-100)


def _exit_last(*finishing: threading.Thread) -> None:
    """Before Python 3.13, finalisers run ahead of the wait for the child's threads. We then join that wait."""
    for thread in finishing:
        thread.join()
    ours = (threading.main_thread(), threading.current_thread())
    others = [thread for thread in threading.enumerate() if not (thread.daemon or thread in ours)]
    if others and not finishing:
        threading.Thread(target=_exit_last, args=others, daemon=False).start()
    else:
        _exit()


def is_pool_worker() -> bool:
    """Whether this process will be killed without notice when the `with` block of its pool ends."""
    return is_child() and "PoolWorker" in sys.modules["multiprocessing"].current_process().name


def _after_fork() -> None:
    for each in list(_per_process):
        each._reset()


def _exit() -> None:
    for finish in at_exit:
        finish()


atexit.register(_exit)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
