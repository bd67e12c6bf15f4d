"""Large runs are judged on a thread of their own, so that they do not hold up the caller's."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from opentelemetry.sdk.trace import SpanProcessor, SynchronousMultiSpanProcessor

from otel_evidence._health import count_loss

#: As `Node.measure` counts: about 50 decorated calls, or 400 kB of text. Reading and redacting that takes some 10 ms.
MAX_INLINE_BYTES = 400_000
MAX_INLINE_S = 0.025
MAX_BYTES, MAX_JOBS = 64 << 20, 128
_UNTIMED_UNITS, _UNITS_PER_LOOK = 15_000.0, 1000.0
FINISH_TIMEOUT_S = 10.0


class TooSlow(Exception):
    """The check would hold the caller's thread too long."""


class Stopwatch:
    """The pace of a check on the caller's thread. A small one never meets the clock, and so always ends there."""

    def __init__(self) -> None:
        self._end_s = time.thread_time() + MAX_INLINE_S
        self._units_to_look = _UNTIMED_UNITS

    def __call__(self, units: float) -> None:
        self._units_to_look -= units
        if self._units_to_look < 0:
            self._units_to_look = _UNITS_PER_LOOK
            if time.thread_time() + units / 1e6 > self._end_s:
                raise TooSlow


class _Job(NamedTuple):
    work: Callable[[], object]
    trace_id: int
    size_bytes: int


class Backlog:
    """Does its jobs in order. Its thread lives only while there are any."""

    def __init__(self) -> None:
        self._gate = _Gate(self)
        self.reset()

    def reset(self) -> None:
        self._idle = threading.Condition()
        #: A job stays here until it is done.
        self._jobs: deque[_Job] = deque()
        self._bytes = 0
        self._worker: threading.Thread | None = None
        self._give_up_s: float | None = None

    def is_pending(self) -> bool:
        """Whether there is anything to wait for. A host's processor may flush from within one of our jobs."""
        return bool(self._jobs) and threading.current_thread() is not self._worker

    def has(self, trace_id: int) -> bool:
        return bool(self._jobs) and any(job.trace_id == trace_id for job in self._jobs.copy())

    def add(self, work: Callable[[], object], trace_id: int, size_bytes: int) -> bool:
        """False if the caller has to do it: we are full, or no thread can start. `work` must not raise."""
        with self._idle:
            if self._bytes + size_bytes > MAX_BYTES or (size_bytes and len(self._jobs) >= MAX_JOBS):
                return False
            self._jobs.append(_Job(work, trace_id, size_bytes))
            self._bytes += size_bytes
            if len(self._jobs) == 1:
                self._worker = threading.Thread(target=self._work, name="otel_evidence backlog", daemon=True)
                try:
                    self._worker.start()
                except RuntimeError:
                    self._jobs.clear()
                    self._bytes = 0
                    return False
        return True

    def finish(self) -> None:
        """Waits for the jobs, and drops those that are left. A shutdown calls this several times, on one deadline."""
        with self._idle:
            if self._jobs and self._give_up_s is None:
                self._give_up_s = time.monotonic() + FINISH_TIMEOUT_S
            left_s = (self._give_up_s or 0) - time.monotonic()
        if not self.wait(max(0, left_s)):
            with self._idle:
                while len(self._jobs) > 1:  # the first is under way
                    dropped = self._jobs.pop()
                    self._bytes -= dropped.size_bytes
                    if dropped.size_bytes:
                        count_loss("run_lost")

    def wait(self, timeout_s: float) -> bool:
        """Until the jobs that are there now are done. False if time ran out."""
        if not self.is_pending():
            return True
        with self._idle:
            last = self._jobs[-1] if self._jobs else None
            return self._idle.wait_for(lambda: all(job is not last for job in self._jobs), timeout_s)

    def precede(self, provider: Any) -> bool:
        """Has the provider wait for us before it flushes or stops its exporters. False if it is not the SDK's kind."""
        chain = getattr(provider, "_active_span_processor", None)
        if not isinstance(chain, SynchronousMultiSpanProcessor) or not hasattr(chain, "_span_processors"):
            return False
        # The SDK goes through its processors in the order they were added, and has no way to add one in front.
        if self._gate not in chain._span_processors:
            with chain._lock:
                chain._span_processors = (self._gate, *(p for p in chain._span_processors if p is not self._gate))
        return True

    def _work(self) -> None:
        while True:
            self._jobs[0].work()
            with self._idle:
                self._bytes -= self._jobs.popleft().size_bytes
                self._idle.notify_all()
                if not self._jobs:
                    self._give_up_s = None
                    return


class _Gate(SpanProcessor):
    def __init__(self, backlog: Backlog) -> None:
        self._backlog = backlog

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        # The host's own processors come after us, and the SDK skips them if we fail or use up the time.
        self._backlog.wait(timeout_millis / 2000)
        return True

    def shutdown(self) -> None:
        self._backlog.finish()
