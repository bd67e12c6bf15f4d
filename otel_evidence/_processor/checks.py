"""Takes runs as they close, and turns each into a published verdict in the background."""

import threading
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

from otel_evidence._delivery import Worker
from otel_evidence._dialects import RunMemory, is_blank, read_runs, session_of
from otel_evidence._health import catching_bugs, count_closed, count_loss, warn_once
from otel_evidence._health.process import PerProcess, between_forks, countdown, is_pool_worker
from otel_evidence._health.sdk_compat import is_our_thread
from otel_evidence._judging.delivery import Delivery
from otel_evidence._judging.review_queue import ReviewQueue
from otel_evidence._judging.settings import Settings
from otel_evidence._live.limits import Limits
from otel_evidence._live.nodes import Node, RunSpans
from otel_evidence._live.open_runs import OpenRuns
from otel_evidence._model import Run, Status, Verdict
from otel_evidence._processor.export import Export
from otel_evidence._processor.shared import held_spans, release_spans, span_worker

#: The longest that a caller waits for delivery in a pool's worker, and for the turns before a draft.
_BRIEF_WAIT_S = 2.0

_working = between_forks()


class Checks(PerProcess):
    """Checks runs in the order that they closed. When too many wait, it sheds the newest and counts them."""

    # The processor sets these from its options, and replaces `export` and `delivery`.
    settings: Settings
    idle_timeout_s: float
    check_rate: float
    is_provider_flushing = False

    def __init__(self, limits: Limits) -> None:
        self._limits, self.export, self.delivery = limits, Export((), limits), Delivery(())
        self.open_runs = OpenRuns(limits, lambda: self.settings.ignore)
        self.check_worker = Worker[Any]("checks", max_items=limits.waiting_runs, max_bytes=limits.waiting_bytes)
        self._blank_worker = Worker[Any]("blank runs", max_items=limits.waiting_runs)
        self._stages = (self.check_worker, self._blank_worker, self.check_worker)  # a blank run comes back
        self.sweeper = Worker[None]("sweep", self._keep_sweeping, max_items=2)  # one waits, in case the other is ending
        self.reviews = ReviewQueue(sheds=limits.sheds_reviews)
        super().__init__()

    def _reset(self) -> None:
        self._memory = RunMemory(held_spans.sessions)  # which also learns from the spans of runs that are shed
        # Without it, a flush could miss the runs that a sweep has closed and not yet queued.
        self._sweeping = threading.RLock()

    def end(self, span: Any, end_ns: int) -> None:
        """A span is over. The decorators say so themselves, since the SDK hears of it only from `span_worker`."""
        for closed in self.open_runs.end(span, end_ns):
            self._queue(closed)
            if is_pool_worker() and not is_our_thread():
                self._finish_now()

    def _queue(self, closed: RunSpans) -> None:
        if not self.check_worker.submit(self._check, closed, span_worker.queued, size_bytes=closed.size_bytes):
            self._shed(closed)

    def _check(self, closed: RunSpans, spans_before: int) -> None:
        # Once the run's own spans are redacted, the verdict's redaction finds their texts already searched.
        span_worker.flush(1.0, up_to=spans_before)
        with self._sharing_the_gil():
            spans, above, nodes = closed.records()
            runs = read_runs(
                spans, prompt_evidence=self.settings.prompt_evidence, ignore=self.settings.ignore, above=above
            )
            for run in self._due_now(runs, closed, nodes):
                self._publish(run, closed, nodes)

    def _publish(self, run: Run, closed: RunSpans, nodes: Mapping[str, Node]) -> None:
        from otel_evidence._judging.publish import publish  # late, since it loads the checker

        # `admit` adds the results of the session's earlier turns, and refuses a second tracer's copy of a run.
        if admitted := self._memory.admit(run, time.monotonic(), self.settings.privacy, lost=bool(closed.lost)):
            count_closed(closed.reason)
            verdict = publish(
                admitted, self.settings, self.reviews, self.delivery, self.export, parents=nodes, lost=closed.lost
            )
            _warn_if_unverifiable(verdict)

    def _due_now(self, runs: list[Run], closed: RunSpans, nodes: Mapping[str, Node]) -> Iterator[Run]:
        """Leaves out sub-agents' runs, those that `check_rate` skips, and for a while those without content."""
        if closed.lost and not runs:
            count_loss("run_lost")
        # A sub-agent's run is judged when its own span ends, before or after this one.
        sub_agents = {span_id for span_id, node in nodes.items() if node.judged or node in closed.still_open}
        for run in [run for run in runs if run.span_id not in sub_agents]:
            nodes[run.span_id or ""].judged = True
            if not _is_chosen(run, self.check_rate):
                count_closed("unchecked")
            elif not is_blank(run):
                yield run
            elif not self._blank_worker.submit(self._wait_for_copy, time.monotonic(), run, closed, nodes):
                self._shed(closed)

    def _shed(self, closed: RunSpans) -> None:
        count_loss("check_shed")
        warn_once("runs end faster than they can be checked, so some get no verdict; set check_rate to choose")
        top = closed.nodes[-1]
        if session := session_of(node.record() for node in (top, *top.ancestors())):
            self._memory.miss(session, top.end_ns or 0)

    def _wait_for_copy(self, since_s: float, run: Run, closed: RunSpans, nodes: Mapping[str, Node]) -> None:
        """A second tracer's copy of the run may have the content, and is then the one to get the verdict."""
        self._blank_worker.rest(since_s + self._limits.copy_wait_s - time.monotonic())
        if not self.check_worker.submit(self._check_blank, run, closed, nodes):
            self._shed(closed)

    def _check_blank(self, *blank: Any) -> None:
        with self._sharing_the_gil():
            self._publish(*blank)

    @contextmanager
    def _sharing_the_gil(self) -> Iterator[None]:
        """Rests after the work, so that checks take two thirds of the time at most."""
        started_s = time.thread_time()
        with _working:
            _load_checker()
            yield
        self.check_worker.rest((time.thread_time() - started_s) / 2)

    def _finish_now(self) -> None:
        self.flush(self._limits.stall_s)
        self.reviews.finish(0)
        self.delivery.flush(_BRIEF_WAIT_S)

    def with_earlier_turns(self, run: Run) -> Run:
        if run.session is not None:
            self.check_worker.flush(_BRIEF_WAIT_S)
        return self._memory.recall(run, time.monotonic())

    @catching_bugs("flushing")
    def flush(self, timeout_s: float) -> bool:
        """Waits for the verdicts on the runs that have ended. False if time ran out."""
        left = countdown(timeout_s)
        self._sweep(0, "flush")
        release_spans(of_open_runs=True)
        return all(stage.flush(left()) for stage in (span_worker, *self._stages, self.reviews))

    def wait(self) -> None:
        """Waits for the verdicts on the runs that have closed, for as long as they make progress."""
        stall_s = self._limits.stall_s
        release_spans(of_open_runs=True)
        span_worker.flush(stall_s, while_moving=True)
        if self.check_worker.queued:
            _load_checker()  # beside busy threads that takes many seconds, and is no stall
        all(stage.flush(stall_s, while_moving=True) for stage in self._stages)
        self.reviews.finish(stall_s, while_moving=True)

    @catching_bugs("closing open runs")
    def close(self) -> None:
        """Judges the runs that are still open too. Those that get no verdict are counted."""
        self._sweep(0, "shutdown")
        self.wait()
        if lost := self._blank_worker.close(0) + self.check_worker.close(0):
            count_loss("run_lost", lost)
            warn_once("some runs got no verdict: their checks had stalled at shutdown")
        self.reviews.close(0)

    def _sweep(self, idle_s: float, reason: str) -> None:
        with self._sweeping:
            for closed in self.open_runs.sweep(idle_s, reason):
                self._queue(closed)

    def _keep_sweeping(self, _: object) -> None:
        while self.sweeper.pause(min(1.0, self.idle_timeout_s / 4)) and not self.open_runs.is_empty():
            if len(self.open_runs):
                _load_checker()  # while the agent is still at work
            self._sweep(self.idle_timeout_s, "idle")
            release_spans(of_open_runs=False)
        release_spans(of_open_runs=False)


@cache
def _load_checker() -> None:
    """Done on the worker, so that neither start-up nor a request pays for it."""
    with _working:
        from otel_evidence._checker import warm_up
        from otel_evidence._judging import publish, span_encoder  # noqa: F401

        warm_up()


def _warn_if_unverifiable(verdict: Verdict) -> None:
    if verdict.status is Status.UNVERIFIABLE:
        gaps = (*verdict.run.gaps, *(event.gap for event in reversed(verdict.run.events) if event.gap))
        if gaps:
            warn_once(f"an answer could not be checked: {gaps[0]}")


def _is_chosen(run: Run, rate: float) -> bool:
    """By session where there is one, since a follow-up rests on the turns before it."""
    return rate >= 1 or zlib.crc32(ascii(run.session or run.run_id).encode()) < rate * 2**32
