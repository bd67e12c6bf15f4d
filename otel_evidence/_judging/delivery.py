"""Hands verdicts to sinks, and the unsupported ones to alerts, without making the caller wait."""

import math
import os
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from itertools import product
from typing import Any

from otel_evidence._delivery import BACKOFF_S, DeliveryError, Worker, retry
from otel_evidence._delivery.repeats import WINDOW_S, Repeats
from otel_evidence._health import count_loss, kind_and_place, warn_once
from otel_evidence._health.process import PerProcess, countdown
from otel_evidence._model import Status, Verdict
from otel_evidence._redaction import Content
from otel_evidence.alerts._message import to_log, to_stdout, without_text
from otel_evidence.alerts._urls import from_url, split_urls

Target = Callable[[Verdict], object]
Targets = Iterable[Target | str] | Target | str

#: How long retries go on after shutdown begins, so that a dead endpoint does not hold up the exit.
_LAST_RETRIES_S = 5.0


class Delivery(PerProcess):
    """Each target is a callable or a URL, and has a queue and a thread of its own. `alerts=None` means the log."""

    def __init__(
        self,
        alerts: Targets | None = None,
        sinks: Targets | None = (),
        *,
        content: Content = "full",
        max_verdicts: int = 10_000,
        max_chars: int = 128_000_000,
        backoff_s: Sequence[float] = BACKOFF_S,
        window_s: float = WINDOW_S,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        outbox = partial(_Outbox, content=content, backoff_s=backoff_s, max_items=max_verdicts, max_bytes=max_chars)
        self._alerts = [outbox(to, "alert") for to in targets_of(to_log if alerts is None else alerts, "alerts")]
        self._sinks = [outbox(to, "sink") for to in targets_of(sinks or (), "sinks")]
        self._window_s, self._clock = window_s, clock
        self._timer = Worker[Any]("repeats", max_items=2)  # one waits, in case the other is ending
        super().__init__()

    def _reset(self) -> None:
        self._lock = threading.RLock()  # re-entrant: a signal handler may flush while we submit
        self._repeats = Repeats(self._window_s)

    def submit(self, verdict: Verdict) -> None:
        """Never waits. Sinks get every verdict, and alert targets the unsupported ones, with repeats folded."""
        for outbox in self._sinks:
            outbox.put(verdict)
        if self._alerts and verdict.status is Status.UNSUPPORTED and not verdict.muted:
            with self._lock:
                for alert, outbox in product(self._repeats.admit(verdict, self._clock()), self._alerts):
                    outbox.put(alert)
                if self._repeats.counts:
                    self._timer.submit(self._keep_sending_counts)

    def flush(self, timeout_s: float) -> bool:
        """Waits until everything submitted so far is delivered or given up. False if time ran out first."""
        left = countdown(timeout_s)
        self._send_counts()
        delivered = [outbox.worker.flush(left()) for outbox in self._sinks + self._alerts]
        return all(delivered)

    def shutdown(self, timeout_s: float) -> bool:
        """Sends the pending counts and flushes. What is left when a target stalls for this long is counted as lost."""
        left, retries = countdown(timeout_s), countdown(min(timeout_s, _LAST_RETRIES_S))
        self._timer.close(0)
        self._send_counts(early_s=math.inf)
        delivered = [outbox.close(max(left(), timeout_s / 4), retries()) for outbox in self._sinks + self._alerts]
        return all(delivered)

    def _keep_sending_counts(self) -> None:
        while self._repeats.counts and self._timer.pause(min(1.0, self._window_s)):
            self._send_counts()

    def _send_counts(self, early_s: float = 0.0) -> None:
        with self._lock:
            for alert, outbox in product(self._repeats.due(self._clock() + early_s), self._alerts):
                outbox.put(alert)


class _Outbox:
    """Calls one target with one verdict at a time."""

    def __init__(self, target: Target, role: str, content: Content, backoff_s: Sequence[float], **caps: Any) -> None:
        self._target, self._role, self._backoff_s = target, role, backoff_s
        # Only our own targets' repr is known to hold no secret.
        is_ours = str(getattr(target, "__module__", "")).startswith(("otel_evidence.alerts", "otel_evidence.backends"))
        self._name = getattr(target, "__qualname__", None) or (repr(target) if is_ours else type(target).__qualname__)
        # The store and users' own callables get the whole verdict: that is where the text is looked up.
        self._hides_text = content == "none" and is_ours
        self.worker = Worker[Any](role, **caps)
        self._loops: dict[int, Any] = {}

    def put(self, verdict: Verdict) -> None:
        chars = sum([len(event.text or "") + len(event.arguments or "") for event in verdict.run.events])
        if not self.worker.submit(self._call, verdict, size_bytes=chars):
            self._lose("queue_full", "its queue is full")

    def _call(self, verdict: Verdict) -> bool:
        shown = without_text(verdict) if self._hides_text else verdict
        try:
            result = retry(lambda: self._target(shown), self.worker.pause, self._backoff_s)
            if isinstance(result, Awaitable):
                self._event_loop().run_until_complete(result)
            return True
        except BaseException as error:  # even sys.exit() or a cancelled task must not end this thread
            # Users' own code is not retried, since it may have half run. Its message may hold text or a URL.
            if self.worker.is_current():
                self._lose("failed", str(error) if isinstance(error, DeliveryError) else kind_and_place(error))
            return False

    def close(self, stall_s: float, retries_s: float) -> bool:
        lost, loop = self.worker.close(stall_s, retries_s), self._loops.pop(os.getpid(), None)
        if lost:  # a call may still be running
            self._lose("shutdown", "it had not finished at shutdown", lost)
            return False
        if loop:
            loop.close()
        if release := getattr(self._target, "_at_shutdown", None):  # a store, which we must not import
            release()
        return True

    def _event_loop(self) -> Any:
        """One for all calls in a process, because async clients stay bound to the loop that first used them."""
        import asyncio

        return self._loops.get(pid := os.getpid()) or self._loops.setdefault(pid, asyncio.new_event_loop())

    def _lose(self, reason: str, why: str, amount: int = 1) -> None:
        count_loss(f"{self._role}_{reason}", amount)
        warn_once(f"otel_evidence could not deliver to {self._role} {self._name}: {why}")


def targets_of(given: Targets, option: str) -> list[Target]:
    entries = [given] if isinstance(given, str) or callable(given) or not isinstance(given, Iterable) else given
    targets: list[Target] = []
    for entry in entries:
        if isinstance(entry, str):
            targets += map(from_url, split_urls(entry))
        elif callable(entry):
            targets.append(to_stdout if entry is print else entry)
        else:
            raise TypeError(f"{option} takes callables and URLs, not {type(entry).__name__}")
    return targets
