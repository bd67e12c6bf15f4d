"""Child processes for pure work, so that one service can use several cores.

`ProcessPoolExecutor` will not do: one child's death breaks the whole pool, or hangs it if the child was in mid-reply,
and its children outlive a parent that is killed.
"""

import copyreg
import gc
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import partial
from itertools import accumulate, groupby
from operator import attrgetter
from pathlib import Path
from queue import LifoQueue
from threading import Thread
from typing import Any, BinaryIO, TypeVar

from otel_evidence import _model
from otel_evidence._checker import warm_up
from otel_evidence._health import log
from otel_evidence._service.limits import Limits

T = TypeVar("T")
R = TypeVar("R")

#: After a child could not start, such as for want of memory.
_START_AGAIN_S = 60.0
#: An upgrade changes this, and a child that started after one would run other code than ours.
_INSTALLED = str(Path(__file__).stat().st_mtime_ns)
_READY = b"otel_evidence is ready\n"


class Children:
    """Thread-safe. A child starts only when there is work and all those that run are busy."""

    def __init__(self, count: int, limits: Limits) -> None:
        self.count, self._limits = count, limits
        self._all = [_Child() for _ in range(count)]
        self._idle: LifoQueue[_Child] = LifoQueue()
        for child in self._all:
            self._idle.put(child)
        self._threads = ThreadPoolExecutor(count or 1, "otel_evidence.children")

    def map(self, work: Callable[[T], R], items: Sequence[T], sizes: Sequence[int]) -> list[Callable[[], R]]:
        """Never waits. Returns for each item a function that waits for its result. `sizes` are in bytes.

        If there is little to do, or if a child raised or died, that function does the work itself. So nothing is lost,
        and a bug of ours is met where it can be counted.
        """
        results: list[Callable[[], R]] = [partial(work, item) for item in items]
        if self.count and sum(sizes) >= self._limits.least_child_bytes:
            numbers = [before // self._limits.child_share_bytes for before in accumulate(sizes, initial=0)]
            for _, places in groupby(range(len(items)), numbers.__getitem__):
                share = {at: items[at] for at in places}
                with suppress(RuntimeError):  # no thread can start
                    reply = self._threads.submit(self._ask, work, share)
                    for at in share:
                        results[at] = partial(_result, reply, at, results[at])
        return results

    def close(self) -> None:
        self._threads.shutdown()
        for child in self._all:
            child.stop()

    def _ask(self, work: Callable[[T], R], items: dict[int, T]) -> dict[int, R]:
        child = self._idle.get()
        try:
            return child.ask(work, items)
        finally:
            self._idle.put(child)


def prepare_process() -> None:
    """For the service and each of its children."""
    warm_up()
    # Held spans are many, long-lived and free of cycles; at the default threshold the collector keeps walking them.
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


def _result(reply: Future[dict[int, R]], at: int, work: Callable[[], R]) -> R:
    done = reply.result()
    return done[at] if at in done else work()


class _Child:
    def __init__(self) -> None:
        self._process: Any = None
        self._start_s = 0.0

    def ask(self, work: Callable[[T], R], items: dict[int, T]) -> dict[int, R]:
        """The results that the child could give."""
        if self._process is None and not self._start():
            return {}
        try:
            _send((work, items), self._process.stdin)
            results: dict[int, R] = pickle.load(self._process.stdout)
        except Exception:  # pickle may raise anything
            log.warning("A child process ended with code %s; the service does its work and starts another", self.stop())
            return {}
        return results

    def stop(self) -> int | None:
        """Returns the exit code, if there was a process."""
        process, self._process = self._process, None
        if process is None:
            return None
        with suppress(OSError), process:
            process.kill()
        return int(process.wait())

    def _start(self) -> bool:
        if time.monotonic() < self._start_s:
            return False
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, _INSTALLED],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # a traceback may hold captured text
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            )
            if _READY in self._process.stdout:  # a `sitecustomize` may have printed lines before it
                return True
            cause = f"exit code {self.stop()}"
        except OSError as error:
            cause = str(error)
        log.warning("A child process could not start (%s); the service does its work, which is slower", cause)
        self._start_s = time.monotonic() + _START_AGAIN_S
        return False


def _send(value: object, pipe: BinaryIO) -> None:
    pickler = pickle.Pickler(pipe, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = copyreg.dispatch_table | _RECORDS
    pickler.dump(value)
    pipe.flush()


def _by_position(record: Any) -> Callable[[object], tuple[Any, Any]]:
    values_of = attrgetter(*(field.name for field in fields(record)))
    return lambda one: (record, values_of(one))


#: Pickle's own way with slots takes over twice as long.
_RECORDS: dict[Any, Any] = {record: _by_position(record) for record in vars(_model).values() if is_dataclass(record)}


def _serve() -> None:
    """A child's life, which ends when its input does: at once, however the parent ended."""
    # Ctrl-C and systemd signal every process of a service, and the parent still has runs to finish.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    prepare_process()
    try:
        print(flush=True)
        # With PYTHONUNBUFFERED, `sys.stdout.buffer` would drop the rest of a write that a signal cuts short.
        replies, sys.stdout = os.fdopen(os.dup(sys.stdout.fileno()), "wb"), sys.stderr
        replies.write(_READY)
        replies.flush()
        while True:
            Thread(target=_answer, args=(*pickle.load(sys.stdin.buffer), replies)).start()
    finally:
        os._exit(1)


def _answer(work: Callable[[T], R], items: dict[int, T], replies: BinaryIO) -> None:
    try:
        results = {}
        for at, item in items.items():
            with suppress(Exception):
                results[at] = work(item)
        _send(results, replies)
    except BaseException:  # or the parent would wait for ever
        os._exit(1)


if __name__ == "__main__" and sys.argv[1:] == [_INSTALLED]:
    _serve()
