"""Hands verdicts to sinks, and the unsupported ones to alerts, without making the caller wait."""

import atexit
import os
import threading
import time
from collections.abc import Callable, Iterable
from weakref import WeakSet

from otel_evidence._delivery.outbox import Outbox, Target
from otel_evidence._delivery.repeats import FOLD_S, Repeats
from otel_evidence._health import report_bug
from otel_evidence._model import Status, Verdict
from otel_evidence._redaction import Content
from otel_evidence.alerts._console import to_log, to_stdout
from otel_evidence.alerts._urls import from_url, split_urls

#: How long the interpreter's exit waits for a delivery that nobody shut down.
EXIT_TIMEOUT_S = 5.0

Targets = Iterable[Target | str] | Target | str


class Delivery:
    """Each target is a callable or a URL, and has an outbox of its own. `alerts=None` means the log."""

    def __init__(
        self,
        alerts: Targets | None = None,
        sinks: Targets | None = (),
        *,
        content: Content = "full",
        fold_s: float = FOLD_S,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._alert_targets = [to_log] if alerts is None else _resolve(alerts, "alerts")
        self._sink_targets = [] if sinks is None else _resolve(sinks, "sinks")
        self._content = content
        self._fold_s = fold_s
        self._clock = clock
        self._reset()
        _live.add(self)

    def _reset(self) -> None:
        """Also runs in a forked child, which has none of the threads and must not repeat the parent's alerts."""
        self._lock = threading.RLock()  # re-entrant: a signal handler may flush while we submit
        self._folder = Repeats(self._fold_s)
        self._timer: threading.Timer | None = None
        self._timer_due = 0.0
        self._used = False
        self._alerts = [Outbox(target, "alert", self._content) for target in self._alert_targets]
        self._sinks = [Outbox(target, "sink", self._content) for target in self._sink_targets]

    def submit(self, verdict: Verdict) -> None:
        """Never blocks and never raises."""
        try:
            self._used = True
            for outbox in self._sinks:
                outbox.put(verdict)
            if self._alerts and verdict.status is Status.UNSUPPORTED:
                with self._lock:
                    self._alert(self._folder.admit(verdict, self._clock()))
        except Exception:
            report_bug("queueing a verdict")

    def flush(self, timeout_s: float) -> bool:
        """Waits until everything submitted so far is delivered or given up. False if time ran out first."""
        deadline = time.monotonic() + timeout_s
        with self._lock:
            self._alert(self._folder.due(self._clock()))
        marks = [(outbox, outbox.mark()) for outbox in self._sinks + self._alerts]
        return all([outbox.wait(mark, deadline) for outbox, mark in marks])  # noqa: C419 (each must be waited for)

    def shutdown(self, timeout_s: float) -> bool:
        """Sends the pending counts and flushes. Whatever is still queued at the deadline is counted as lost."""
        deadline = time.monotonic() + timeout_s
        self._used = False
        with self._lock:
            if self._timer:
                self._timer.cancel()
                self._timer = None
            self._alert(self._folder.drain())
        outboxes = self._sinks + self._alerts
        for outbox in outboxes:
            outbox.hurry(deadline)
        return all([outbox.close(deadline) for outbox in outboxes])  # noqa: C419 (each must be closed)

    def _alert(self, alerts: list[Verdict]) -> None:
        for alert in alerts:
            for outbox in self._alerts:
                outbox.put(alert)
        if (due := self._folder.next_due()) is None or (self._timer and self._timer_due <= due):
            return
        if self._timer:
            self._timer.cancel()
        self._timer, self._timer_due = threading.Timer(due - self._clock(), self._send_counts), due
        self._timer.name, self._timer.daemon = "otel_evidence.folding", True
        try:
            self._timer.start()
        except RuntimeError:  # no threads left, or the interpreter is exiting: a flush or shutdown sends the count
            self._timer = None

    def _send_counts(self) -> None:
        try:
            with self._lock:
                if self._timer is threading.current_thread():
                    self._timer = None
                    self._alert(self._folder.due(self._clock()))
        except Exception:
            report_bug("sending a count of repeats")


def _resolve(given: Targets, option: str) -> list[Target]:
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


_live: WeakSet[Delivery] = WeakSet()


def _after_fork() -> None:
    for delivery in list(_live):
        delivery._reset()


def _at_exit() -> None:
    deadline = time.monotonic() + EXIT_TIMEOUT_S
    for delivery in list(_live):
        if delivery._used:
            delivery.shutdown(deadline - time.monotonic())


atexit.register(_at_exit)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
