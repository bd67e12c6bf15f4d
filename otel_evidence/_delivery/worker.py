"""A bounded queue and the thread that empties it. All our background work runs on these."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import Generic, TypeVar

from opentelemetry import context

from otel_evidence._health import report_bug
from otel_evidence._health.process import after_fork, watch_exit
from otel_evidence._health.sdk_compat import UNTRACED

T = TypeVar("T")

#: Longer than the window in which alerts are folded: from Python 3.12, no thread can start once exit has begun.
_IDLE_S = 600.0
#: Enough for a thread that waits for the GIL to wake and take it.
_GIVE_WAY_S = 0.0001
_BEHIND_ITEMS = 200


class Worker(Generic[T]):
    """Calls `handle` with the items in order, a batch at a time, on a thread that starts with the first item.

    A batch that is not full waits `gather_s` for more. After `wake`, `chore` is called every `chore_s` until it
    returns False. Tracing is off on the thread, which ends after `idle_s` without work. A forked child starts with an
    empty queue.
    """

    def __init__(
        self,
        name: str,
        handle: Callable[[list[T]], object],
        *,
        max_items: float = math.inf,
        max_bytes: float = math.inf,
        batch_items: int = 1,
        batch_bytes: float = math.inf,
        gather_s: float = 0.0,
        chore: Callable[[], bool] = bool,
        chore_s: float = 1.0,
        idle_s: float = _IDLE_S,
    ) -> None:
        self._name, self._handle = f"otel_evidence {name}", handle
        self._max_items, self._max_bytes = max_items, max_bytes
        self._batch_items, self._batch_bytes, self._gather_s = batch_items, batch_bytes, gather_s
        self._chore, self._chore_s, self._idle_s = chore, chore_s, idle_s
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self._lock = threading.RLock()  # re-entrant: a signal handler or a finaliser may end a span while we hold it
        self._changed = threading.Condition(self._lock)
        self._queue: deque[tuple[T, int]] = deque()  # a batch stays here until it has been handled
        #: How many items were ever taken in, how many of those were handled or dropped, and the size of the rest.
        self.queued = self.finished = self.bytes = 0
        self._awaited = self._successes = 0
        self._thread: threading.Thread | None = None
        self._batch_at = self._chore_at = self._pause_until = math.inf

    def put(self, item: T, size_bytes: int = 0) -> bool:
        """Never waits. False if the queue is full, and the caller then counts the loss. An empty one takes any size."""
        with self._lock:
            count = len(self._queue)
            if count and (count >= self._max_items or self.bytes + size_bytes > self._max_bytes):
                return False
            self._queue.append((item, size_bytes))
            self.queued += 1
            self.bytes += size_bytes
            if not count:
                self._batch_at = time.monotonic() + self._gather_s
            if not count or count + 1 == self._batch_items or self.bytes - size_bytes < self._batch_bytes <= self.bytes:
                self.start()
        return True

    def wake(self) -> None:
        if self._chore_at == math.inf:
            with self._lock:
                self._chore_at = time.monotonic() + self._chore_s
                self.start()

    def is_current(self) -> bool:
        """Whether the caller is this worker, which cannot wait for itself."""
        return self._thread is threading.current_thread()

    def flush(self, timeout_s: float, *, up_to: int | None = None, while_moving: bool = False) -> bool:
        """Waits for the items that are there now, or that were when `queued` was `up_to`. False if time ran out.

        With `while_moving`, the timeout starts again if a batch was handled within it, and `handle` did not say False.
        """
        awaited, successes = self.queued if up_to is None else up_to, self._successes
        with self._lock:
            self._awaited = max(self._awaited, awaited)
            if self.finished >= awaited or self.is_current():
                return self.finished >= awaited
            if self.start():
                self._changed.wait_for(lambda: self.finished >= awaited, min(timeout_s, threading.TIMEOUT_MAX))
            elif timeout_s > 0:
                self._thread = threading.current_thread()
        if self.is_current():  # no thread can start, so the caller does the work
            self._work(until=time.monotonic() + timeout_s)
        if while_moving and self._successes > successes:
            return self.flush(timeout_s, up_to=awaited, while_moving=True)
        return self.finished >= awaited

    def pause(self, wait_s: float) -> bool:
        """For `handle`, between attempts. False, at once, if the worker will be closed before the wait is over."""
        resume = time.monotonic() + wait_s
        with self._lock:
            return not self._changed.wait_for(lambda: resume > self._pause_until or not self.is_current(), wait_s)

    def rest(self, wait_s: float) -> None:
        """For `handle`, to leave the GIL to the host. It ends at once when someone waits for this worker."""
        with self._lock:
            self._changed.wait_for(lambda: self._awaited > self.finished or not self.is_current(), wait_s)

    def give_way(self, sleep: Callable[[float], object] = time.sleep) -> None:
        """For `handle`, between steps: a thread of the host that wants the GIL gets it now, and not in 5 ms.

        A busy host keeps it that long in its turn, so a worker that has fallen behind gives way no more.
        """
        if len(self._queue) < self._batch_items + _BEHIND_ITEMS:
            sleep(_GIVE_WAY_S)

    def hurry(self, within_s: float) -> None:
        """From now until `close` returns, no `pause` may end later than this."""
        with self._lock:
            self._pause_until = min(self._pause_until, time.monotonic() + within_s)
            self._changed.notify_all()

    def close(self, stall_s: float) -> int:
        """Waits while items make progress, drops the rest and returns their number. A later `put` starts afresh."""
        self.flush(stall_s, while_moving=True)
        with self._lock:
            lost = len(self._queue)
            self._queue.clear()
            self.finished, self.bytes, self._thread = self.queued, 0, None
            self._chore_at = self._pause_until = math.inf
            self._changed.notify_all()
        return lost

    def start(self) -> bool:
        """Wakes the thread, or starts it. False if none can start, as at exit from Python 3.12."""
        with self._lock:
            self._changed.notify_all()
            watch_exit()
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name=self._name, daemon=True)
                try:
                    self._thread.start()
                except RuntimeError:
                    self._thread = None
            return self._thread is not None

    def _work(self, until: float | None = None) -> None:
        # An instrumented HTTP client would otherwise put a webhook's secret URL in a span.
        token = context.attach(UNTRACED)
        try:
            while self._step(until):
                pass
        finally:
            context.detach(token)
            with self._lock:
                if self.is_current():  # an exception has ended this thread
                    self._thread = None
                    if self._queue:
                        self.start()

    def _step(self, until: float | None) -> bool:
        """Waits for a batch or the chore, and does it. False once this thread is no longer needed."""
        with self._lock:
            now = time.monotonic()
            if not self.is_current():
                return False
            if until is not None and (not self._queue or now > until):
                self._thread = None
                return False
            if now >= self._chore_at:
                batch, self._chore_at = [], math.inf
            elif not (batch := self._ready(now)):
                due = min(self._batch_at if self._queue else math.inf, self._chore_at)
                self._changed.wait(min(due - now, self._idle_s))
                if time.monotonic() - now >= self._idle_s and not self._queue and self._chore_at == math.inf:
                    self._thread = None
                return True
        try:
            if batch:
                self._successes += self._handle(batch) is not False
            elif self._chore():
                self.wake()
        except Exception:
            report_bug(f"working in {self._name}")
        finally:
            with self._lock:
                if batch and self.is_current():
                    self.bytes -= sum([self._queue.popleft()[1] for _ in batch])
                    self.finished += len(batch)
                    self._changed.notify_all()
        return True

    def _ready(self, now: float) -> list[T]:
        is_full = len(self._queue) >= self._batch_items or self.bytes >= self._batch_bytes
        if not (is_full or now >= self._batch_at or self.finished < self._awaited):
            return []
        batch: list[T] = []
        size_bytes = 0
        for item, item_bytes in list(islice(self._queue, self._batch_items)):
            if (size_bytes := size_bytes + item_bytes) > self._batch_bytes and batch:
                break
            batch.append(item)
        return batch
