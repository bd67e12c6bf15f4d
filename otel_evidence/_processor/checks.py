"""Takes runs as they close, and turns each into a published verdict in the background."""

import threading
import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

from otel_evidence._delivery import Worker
from otel_evidence._dialects import RunMemory, is_blank, read_runs
from otel_evidence._health import catching_bugs, count_closed, count_loss, warn_once
from otel_evidence._health.process import PerProcess, between_forks, countdown, is_pool_worker
from otel_evidence._health.sdk_compat import is_our_thread
from otel_evidence._judging.review_queue import ReviewQueue
from otel_evidence._judging.settings import Settings
from otel_evidence._judging.targets import Delivery
from otel_evidence._live.limits import Limits
from otel_evidence._live.nodes import Node, RunSpans
from otel_evidence._live.open_runs import OpenRuns
from otel_evidence._model import Run, Status, Verdict
from otel_evidence._processor.export import Export
from otel_evidence._processor.shared import span_worker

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
        self.runs = OpenRuns(limits, lambda: self.settings.ignore)
        self.worker = Worker("checks", self._after_spans, max_items=limits.waiting_runs, max_bytes=limits.waiting_bytes)
        self._blank = Worker("blank runs", self._queue_after_copies, batch_items=limits.waiting_runs)
        self._stages = (self.worker, self._blank, self.worker)  # a run without content comes back for its check
        self.sweeper = Worker[None]("sweep", self._keep_sweeping, max_items=2)  # one waits, in case the other is ending
        self.reviews = ReviewQueue(sheds=limits.sheds_reviews)
        super().__init__()

    def _reset(self) -> None:
        self._memory = RunMemory()
        # Without it, a flush could miss the runs that a sweep has closed and not yet queued.
        self._sweeping = threading.RLock()

    def end(self, span: Any, end_ns: int) -> None:
        """A span is over. The decorators say so themselves, since the SDK hears of it only from the span worker."""
        if closed := self.runs.end(span, end_ns):
            self._check_later(closed)
            if is_pool_worker() and not is_our_thread():
                self.flush(self._limits.stall_s)
                self.reviews.finish(0)
                self.delivery.flush(_BRIEF_WAIT_S)

    def _check_later(self, closed: Sequence[RunSpans]) -> None:
        for spans in closed:
            self._queue_for_checks(partial(self._check, spans), sum([node.size_bytes for node in spans.nodes]))

    def _check(self, spans: RunSpans) -> None:
        settings = self.settings
        records, above, nodes = spans.records()
        runs = read_runs(records, prompt_evidence=settings.prompt_evidence, ignore=settings.ignore, above=above)
        if spans.lost and not runs:
            count_loss("run_lost")
        # A sub-agent's run is judged when its own span ends, before or after this one.
        sub_agents = {span_id for span_id, node in nodes.items() if node.judged or node in spans.still_open}
        for run in [run for run in runs if run.span_id not in sub_agents]:
            nodes[run.span_id or ""].judged = True
            if not _is_chosen(run, self.check_rate):
                count_closed("unchecked")
            elif is_blank(run):
                self._blank.put(partial(self._publish, run, spans, nodes))
            else:
                self._publish(run, spans, nodes)

    def _publish(self, run: Run, spans: RunSpans, nodes: Mapping[str, Node]) -> None:
        from otel_evidence._judging.publish import publish

        def send_span(verdict: Verdict) -> str | None:
            self.worker.give_way()
            return self.export.add_verdict(verdict, nodes[verdict.span_id or ""].as_ended())

        if whole := self._memory.admit(run, time.monotonic(), lost=bool(spans.lost)):  # with its session's results
            count_closed(spans.reason)
            self.worker.give_way()
            publish(whole, self.settings, self.reviews, lost=spans.lost, send_span=send_span, deliver=self._submit)

    def _submit(self, verdict: Verdict) -> None:
        self.delivery.submit(verdict)
        if verdict.status is Status.UNVERIFIABLE:
            gaps = (*verdict.run.gaps, *(event.gap for event in reversed(verdict.run.events) if event.gap))
            if gaps:
                warn_once(f"an answer could not be checked: {gaps[0]}")

    def _queue_for_checks(self, job: Callable[[], None], size_bytes: int = 0) -> None:
        if not self.worker.put((job, span_worker.queued), size_bytes):
            count_loss("check_shed")
            warn_once("runs end faster than they can be checked, so some get no verdict; set check_rate to choose")

    def _queue_after_copies(self, jobs: list[Callable[[], None]]) -> None:
        self._blank.rest(self._limits.copy_wait_s)
        for job in jobs:
            self._queue_for_checks(job)

    def _after_spans(self, batch: list[tuple[Callable[[], None], int]]) -> None:
        [(job, spans_before)] = batch
        # The run's own spans go first, and the verdict's redaction then finds their texts already searched.
        span_worker.flush(1.0, up_to=spans_before)
        started_s = time.thread_time()
        with _working:
            _load_checker()
            job()
        # The host and we share the GIL, so we take two thirds of the time at most.
        self.worker.rest((time.thread_time() - started_s) / 2)

    def with_earlier_turns(self, run: Run) -> Run:
        if run.session is not None:
            self.worker.flush(_BRIEF_WAIT_S)
        return self._memory.recall(run, time.monotonic())

    @catching_bugs("flushing")
    def flush(self, timeout_s: float) -> bool:
        """Waits for the verdicts on the runs that have ended. False if time ran out."""
        left = countdown(timeout_s)
        self._sweep(0, "flush")
        return all(stage.flush(left()) for stage in (span_worker, *self._stages, self.reviews))

    def wait(self) -> None:
        """Waits for the verdicts on the runs that have closed, for as long as they make progress."""
        stall_s = self._limits.stall_s
        span_worker.flush(stall_s, while_moving=True)
        if self.worker.queued:
            _load_checker()  # beside busy threads that takes many seconds, and is no stall
        all(stage.flush(stall_s, while_moving=True) for stage in self._stages)
        self.reviews.finish(stall_s, while_moving=True)

    @catching_bugs("closing open runs")
    def close(self) -> None:
        """Judges the runs that are still open too. Those that get no verdict are counted."""
        self._sweep(0, "shutdown")
        self.wait()
        if lost := self._blank.close(0) + self.worker.close(0):
            count_loss("run_lost", lost)
            warn_once("some runs got no verdict: their checks had stalled at shutdown")
        self.reviews.close(0)

    def _sweep(self, idle_s: float, reason: str) -> None:
        with self._sweeping:
            self._check_later(self.runs.sweep(idle_s, reason))

    def _keep_sweeping(self, _: object) -> None:
        while self.sweeper.pause(min(1.0, self.idle_timeout_s / 4)) and not self.runs.is_empty():
            if len(self.runs):
                _load_checker()  # while the agent is still at work
            self._sweep(self.idle_timeout_s, "idle")


@cache
def _load_checker() -> None:
    """Done on the worker, so that neither start-up nor a request pays for it."""
    with _working:
        from otel_evidence._checker import warm_up
        from otel_evidence._judging import publish, span_encoder  # noqa: F401

        warm_up()


def _is_chosen(run: Run, rate: float) -> bool:
    """By session where there is one, since a follow-up rests on the turns before it."""
    return rate >= 1 or zlib.crc32(ascii(run.session or run.run_id).encode()) < rate * 2**32
