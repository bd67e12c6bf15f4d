"""A bounded queue and the thread that empties it. All our background work runs on these."""

import math
import threading
import time
from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from itertools import accumulate, islice
from typing import Any, Generic, TypeVar

from opentelemetry import context

from otel_evidence._health import catching_bugs
from otel_evidence._health.process import PerProcess, countdown, watch_exit
from otel_evidence._health.sdk_compat import UNTRACED

T = TypeVar("T")

#: Enough for a thread that waits for the GIL to wake and take it.
_GIVE_WAY_S = 0.0001
_BEHIND_ITEMS = 200


def _call(batch: list[Any]) -> object:
    [(function, *arguments)] = batch
    return function(*arguments)


class Worker(PerProcess, Generic[T]):
    """Makes the calls given to `submit`, in order, on a thread that starts with the first.

    Or it calls `handle` with the items given to `put`, a batch at a time; one that is not full waits `gather_s`.
    Tracing is off on the thread. It lasts until `close`, since from Python 3.12 none can start once exit has begun.
    """

    def __init__(
        self,
        name: str,
        handle: Callable[[list[T]], object] = _call,
        *,
        max_items: float = math.inf,
        max_bytes: float = math.inf,
        batch_items: int = 1,
        batch_bytes: float = math.inf,
        gather_s: float = 0.0,
    ) -> None:
        self._name, self._handle = f"otel_evidence {name}", handle
        self._max_items, self._max_bytes = max_items, max_bytes
        self._batch_items, self._batch_bytes, self._gather_s = batch_items, batch_bytes, gather_s
        super().__init__()

    def _reset(self) -> None:
        self._lock = threading.RLock()  # re-entrant: a signal handler or a finaliser may end a span while we hold it
        self._changed = threading.Condition(self._lock)
        self._queue: deque[tuple[T, int]] = deque()  # a batch stays here until it has been handled
        #: How many items were ever taken in, how many of those were handled or dropped, and the size of the rest.
        self.queued = self.finished = self.bytes = 0
        #: The values of `finished` that flushes have asked for and not yet got.
        self._awaited: set[int] = set()
        self._successes = 0
        self._thread: threading.Thread | None = None
        self._pause_until = math.inf

    def submit(self: "Worker[Any]", function: Callable[..., object], *arguments: object, size_bytes: int = 0) -> bool:
        """Has the thread call `function(*arguments)`. False if the queue is full."""
        return self.put((function, *arguments), size_bytes)

    def put(self, item: T, size_bytes: int = 0) -> bool:
        """Never waits. False if the queue is full, and the caller then counts the loss. An empty one takes any size."""
        if self._thread is None and self._queue:  # none could start at the last try
            self.start()
        if len(self._queue) >= self._max_items:  # without the lock, since a chore is asked for with every span
            return False
        with self._lock:
            count = len(self._queue)
            if count and (count >= self._max_items or self.bytes + size_bytes > self._max_bytes):
                return False
            self._queue.append((item, size_bytes))
            self.queued += 1
            self.bytes += size_bytes
            fills_batch = count + 1 == self._batch_items or self.bytes - size_bytes < self._batch_bytes <= self.bytes
        if not count or fills_batch:
            self.start()
        return True

    def is_current(self) -> bool:
        """Whether the caller is this worker, which cannot wait for itself."""
        return self._thread is threading.current_thread()

    def flush(self, timeout_s: float, *, up_to: int | None = None, while_moving: bool = False) -> bool:
        """Waits for the items that are there now, or that were when `queued` was `up_to`. False if time ran out.

        With `while_moving`, the timeout starts again if a batch was handled within it, and `handle` did not say False.
        """
        awaited, successes = self.queued if up_to is None else up_to, self._successes
        with self._lock:
            if self.finished < awaited:
                self._awaited.add(awaited)
            if self.finished >= awaited or self.is_current():
                return self.finished >= awaited
            if self.start():
                self._changed.wait_for(lambda: self.finished >= awaited, min(timeout_s, threading.TIMEOUT_MAX))
            elif timeout_s > 0:
                self._thread = threading.current_thread()
        if self.is_current():  # no thread can start, so the caller does the work
            left = countdown(timeout_s)
            self._work(lambda: self.finished < awaited and left() > 0)
        if while_moving and self._successes > successes:
            return self.flush(timeout_s, up_to=awaited, while_moving=True)
        return self.finished >= awaited

    def pause(self, wait_s: float) -> bool:
        """For `handle`, between tries. False, at once, if the worker will be closed before the wait is over."""
        resume = time.monotonic() + wait_s
        with self._lock:
            return not self._changed.wait_for(lambda: resume > self._pause_until or not self.is_current(), wait_s)

    def rest(self, wait_s: float) -> None:
        """For `handle`, to leave the GIL to the host. It ends at once when someone waits for this worker."""
        with self._lock:
            self._changed.wait_for(lambda: self._awaited or not self.is_current(), wait_s)

    def give_way(self, sleep: Callable[[float], object] = time.sleep) -> None:
        """For `handle`, between steps: a thread of the host that wants the GIL gets it now, and not in 5 ms.

        A busy host keeps it that long in its turn, so a worker that has fallen behind gives way no more.
        """
        if len(self._queue) < self._batch_items + _BEHIND_ITEMS:
            sleep(_GIVE_WAY_S)

    def close(self, stall_s: float, retries_s: float = math.inf) -> int:
        """Waits while items make progress, drops the rest and returns their number. A later `put` starts afresh.

        Meanwhile no `pause` may end later than `retries_s` from now.
        """
        with self._lock:
            self._pause_until = time.monotonic() + retries_s
            self._changed.notify_all()
        self.flush(stall_s, while_moving=True)
        with self._lock:
            lost = len(self._queue)
            self._queue.clear()
            self._awaited.clear()
            self.finished, self.bytes, self._thread = self.queued, 0, None
            self._pause_until = math.inf
            self._changed.notify_all()
        return lost

    def start(self) -> bool:
        """Wakes the thread, or starts it. False if none can start, as at exit from Python 3.12."""
        with self._lock:
            self._changed.notify_all()
            watch_exit()
            if self._thread is not None:
                return True
            thread = self._thread = threading.Thread(target=self._work, name=self._name, daemon=True)
        try:
            thread.start()  # without the lock: this waits for the new thread, on which a finaliser may end a span
        except RuntimeError:
            self._thread = None
        return self._thread is not None

    def _work(self, goes_on: Callable[[], bool] = lambda: True) -> None:
        # An instrumented HTTP client would otherwise put a webhook's secret URL in a span.
        token = context.attach(UNTRACED)
        try:
            while goes_on() and self._handle_batch():
                pass
        finally:
            context.detach(token)
            with self._lock:
                if self.is_current():  # an exception has ended it, or it was a caller's thread
                    self._thread = None
                    if self._queue:
                        self.start()

    def _handle_batch(self) -> bool:
        """False once this thread is no longer needed."""
        with self._lock:
            self._changed.wait_for(lambda: self._queue or not self.is_current())
            self._changed.wait_for(self._is_due, self._gather_s)
            if not self.is_current():
                return False
            items, sizes = zip(*list(islice(self._queue, self._batch_items)), strict=True)
            batch = list(items[: max(1, bisect_right(list(accumulate(sizes)), self._batch_bytes))])
        try:
            with catching_bugs(f"working in {self._name}"):
                self._successes += self._handle(batch) is not False
        finally:
            with self._lock:
                if self.is_current():
                    self.bytes -= sum([self._queue.popleft()[1] for _ in batch])
                    self.finished += len(batch)
                    # A flush that woke for each batch would take the GIL from us each time.
                    if reached := {count for count in self._awaited.copy() if count <= self.finished}:
                        self._awaited -= reached
                        self._changed.notify_all()
        return True

    def _is_due(self) -> bool:
        is_full = len(self._queue) >= self._batch_items or self.bytes >= self._batch_bytes
        return is_full or bool(self._awaited) or not self.is_current()
