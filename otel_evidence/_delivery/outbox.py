"""One target's bounded queue, the thread that empties it, and the retries."""

import math
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable
from random import SystemRandom
from typing import TYPE_CHECKING, Literal

from opentelemetry import context

from otel_evidence._health import count_loss, kind_and_place, warn_once
from otel_evidence._model import Verdict
from otel_evidence._redaction import Content
from otel_evidence.alerts import Alertmanager, Webhook
from otel_evidence.alerts._apprise import Apprise
from otel_evidence.alerts._console import to_log, to_stdout
from otel_evidence.alerts._errors import DeliveryError
from otel_evidence.alerts._message import without_text

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

Target = Callable[[Verdict], object]

MAX_VERDICTS = 4096
MAX_CHARS = 32_000_000
#: The waits between attempts.
BACKOFF_S = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 30.0)
MAX_RETRY_AFTER_S = 600.0
#: How long retries go on after shutdown begins, so that a dead endpoint does not hold up the exit.
LAST_RETRIES_S = 5.0
#: Longer than the folding window, so that a count sent at exit finds the thread still there.
IDLE_S = 600.0

_jitter = SystemRandom()  # the host may have seeded `random`, and expects its sequence undisturbed


class Outbox:
    """Calls its target with one verdict at a time, in order. Deadlines are on `time.monotonic`."""

    def __init__(self, target: Target, role: Literal["alert", "sink"], content: Content) -> None:
        self._target = target
        self._role = role
        self._name = f"{role} {_name_of(target)}"
        # The store and users' own callables get the whole verdict: that is where the text is looked up.
        self._hides_text = content == "none" and (_is_remote(target) or target is to_log or target is to_stdout)
        self._changed = threading.Condition()
        # The head stays in the queue while it is being delivered.
        self._queue: deque[tuple[Verdict, int]] = deque()
        self._chars = 0
        self._finished = 0
        self._thread: threading.Thread | None = None
        self._retry_until = math.inf
        self._loop: AbstractEventLoop | None = None

    def put(self, verdict: Verdict) -> None:
        chars = sum(len(event.text or "") + len(event.arguments or "") for event in verdict.run.events)
        with self._changed:
            if not self._queue or (len(self._queue) < MAX_VERDICTS and self._chars + chars <= MAX_CHARS):
                self._queue.append((verdict, chars))
                self._chars += chars
                self._start()
                self._changed.notify_all()
                return
        self._lose("queue_full", "its queue is full")

    def mark(self) -> int:
        """The queue's end as of now, so that a flush does not wait for verdicts that come after it."""
        with self._changed:
            return self._finished + len(self._queue)

    def wait(self, mark: int, deadline: float) -> bool:
        with self._changed:
            if self._finished >= mark or self._thread is threading.current_thread():  # a target that flushes
                return self._finished >= mark
            if self._start():
                timeout_s = min(deadline - time.monotonic(), threading.TIMEOUT_MAX)
                return self._changed.wait_for(lambda: self._finished >= mark, timeout_s)
            # Python 3.12 starts no thread once the interpreter is exiting, so the caller does the work.
            self._thread = threading.current_thread()
        self._work(idle_s=0, deadline=deadline)
        return self._finished >= mark

    def hurry(self, deadline: float) -> None:
        with self._changed:
            self._retry_until = min(deadline, time.monotonic() + LAST_RETRIES_S)
            self._changed.notify_all()

    def close(self, deadline: float) -> bool:
        """Waits, gives up on the rest and lets the thread go. A later `put` starts afresh."""
        self.wait(self.mark(), deadline)
        with self._changed:
            lost = len(self._queue)
            self._finished += lost
            self._queue.clear()
            if self._loop and not lost:  # otherwise a call may still be running on it
                self._loop.close()
            self._chars, self._thread, self._loop, self._retry_until = 0, None, None, math.inf
            self._changed.notify_all()
        if lost:
            self._lose("shutdown", "it had not finished at shutdown", lost)
        elif release := getattr(self._target, "_at_shutdown", None):  # a store, which we must not import
            release()
        return not lost

    def _start(self) -> bool:
        if self._thread is None:
            self._thread = threading.Thread(target=self._work, name=f"otel_evidence.{self._role}", daemon=True)
            try:
                self._thread.start()
            except RuntimeError:
                self._thread = None
        return self._thread is not None

    def _is_mine(self) -> bool:
        return self._thread is threading.current_thread()

    def _work(self, idle_s: float = IDLE_S, deadline: float = math.inf) -> None:
        # Instrumented HTTP clients would otherwise put a webhook's secret URL in a span.
        muted = context.attach(context.set_value(context._SUPPRESS_INSTRUMENTATION_KEY, True, context.Context()))
        try:
            while verdict := self._next(idle_s, deadline):
                failure = self._deliver(without_text(verdict) if self._hides_text else verdict, deadline)
                if failure and self._is_mine():
                    self._lose("failed", failure)
                with self._changed:
                    if self._is_mine():
                        self._chars -= self._queue.popleft()[1]
                        self._finished += 1
                        self._changed.notify_all()
        finally:
            context.detach(muted)

    def _next(self, idle_s: float, deadline: float) -> Verdict | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or not self._is_mine(), idle_s)
            if self._is_mine():
                if self._queue and time.monotonic() < deadline:
                    return self._queue[0][0]
                self._thread = None
            return None

    def _deliver(self, verdict: Verdict, deadline: float) -> str | None:
        """Returns why it failed, if it did."""
        backoff = iter(BACKOFF_S)
        while True:
            try:
                if isinstance(result := self._target(verdict), Awaitable):
                    self._await(result)
                return None
            except DeliveryError as error:
                wait_s = max(next(backoff, math.inf) * _jitter.uniform(1, 1.2), error.retry_after_s)
                longest_s = min(MAX_RETRY_AFTER_S, deadline - time.monotonic())
                if not (error.retry and wait_s <= longest_s and self._pause(wait_s)):
                    return str(error)
            except BaseException as error:  # even sys.exit() or a cancelled task must not end this thread
                # Users' own code is not retried, since it may have half run. Its message may hold text or a URL.
                return kind_and_place(error)

    def _await(self, result: Awaitable[object]) -> None:
        import asyncio

        # One loop for all calls, because async clients stay bound to the loop that first used them.
        self._loop = self._loop or asyncio.new_event_loop()
        self._loop.run_until_complete(result)

    def _pause(self, wait_s: float) -> bool:
        """False if shutdown leaves no time for another attempt."""
        resume = time.monotonic() + wait_s
        with self._changed:
            return not self._changed.wait_for(lambda: resume > self._retry_until or not self._is_mine(), wait_s)

    def _lose(self, reason: str, why: str, amount: int = 1) -> None:
        count_loss(f"{self._role}_{reason}", amount)
        warn_once(f"otel_evidence could not deliver to {self._name}: {why}")


def _is_remote(target: Target) -> bool:
    return isinstance(target, Webhook | Alertmanager | Apprise)


def _name_of(target: Target) -> str:
    """Only our own targets' repr is known to hold no secret."""
    if _is_remote(target):
        return repr(target)
    return str(getattr(target, "__qualname__", type(target).__qualname__))
