"""A thread that runs only while there may be something to sweep."""

import threading
import time
from collections.abc import Callable
from weakref import WeakMethod


class Janitor:
    """After `wake`, calls `sweep` now and then until it returns False. It does not keep the method's owner alive."""

    def __init__(self, sweep: Callable[[], bool], period_s: float) -> None:
        self._sweep = WeakMethod(sweep)
        self._period_s = period_s
        self.reset()

    def reset(self) -> None:
        self._running = threading.Lock()
        self._wanted = False

    def wake(self) -> None:
        self._wanted = True
        if not self._running.locked():
            self._start()

    def _start(self) -> None:
        if self._running.acquire(blocking=False):
            try:
                threading.Thread(target=self._work, name="otel_evidence janitor", daemon=True).start()
            except RuntimeError:  # the interpreter is exiting, and shutdown will close what is left
                self._running.release()

    def _work(self) -> None:
        try:
            while self._wanted:
                time.sleep(self._period_s)
                self._wanted = False
                if self._sweep_once():
                    self._wanted = True
        finally:
            self._running.release()
        if self._wanted:  # woken between our last look and the release
            self._start()

    def _sweep_once(self) -> bool:
        sweep = self._sweep()
        return sweep is not None and sweep()
