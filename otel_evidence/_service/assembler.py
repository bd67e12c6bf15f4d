"""Holds arriving spans by trace, in bounded memory, and lets each run go once its spans have settled."""

import math
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, takewhile

from otel_evidence._formats import LogRecord
from otel_evidence._health import count_loss, report_bug
from otel_evidence._model import Span
from otel_evidence._service.children import Children
from otel_evidence._service.limits import Limits
from otel_evidence._service.patience import Patience
from otel_evidence._service.traces import ClosedRun, Past, ReadRuns, Trace

#: Shares of `max_bytes`.
_ONE_TRACE, _UNSETTLED, _PAST = 1 / 4, 5 / 8, 1 / 8
#: The last share of the settle time, in which a silent trace is seldom woken again, so that children may read it.
_AHEAD = 1 / 8
#: Checking a byte of a run takes about as long as reading this many bytes of spans.
_BYTES_READ_PER_CHECKED = 16


class Assembler:
    """Not thread-safe, and has no clock: `now_s` is an argument, and must never go back."""

    def __init__(
        self,
        limits: Limits,
        read_runs: ReadRuns,
        on_release: Callable[[Trace], object] = lambda trace: None,
        children: Children | None = None,
    ) -> None:
        self.limits = limits
        self.patience = Patience(limits)
        self._read_runs = read_runs
        self._on_release = on_release
        self._children = children
        # Each trace is in one of these, oldest first.
        self._unsettled: OrderedDict[str, Trace] = OrderedDict()
        #: Settled, with a run that has not ended.
        self._unfinished: OrderedDict[str, Trace] = OrderedDict()
        #: Settled, and held only because a run further up may want its evidence.
        self._spare: OrderedDict[str, Trace] = OrderedDict()
        self._past: OrderedDict[str, Past] = OrderedDict()
        self._bytes = self._unsettled_bytes = self._past_bytes = 0

    def __len__(self) -> int:
        return len(self._unsettled) + len(self._unfinished)

    def __iter__(self) -> Iterator[Trace]:
        return chain(self._unsettled.values(), self._unfinished.values(), self._spare.values())

    @property
    def full(self) -> bool:
        """Whether senders should wait. Settled traces do not count, since they can be evicted."""
        return self._unsettled_bytes > self.limits.max_bytes * _UNSETTLED

    def add(self, records: Iterable[Span | LogRecord], now_s: float, offset: int = 0) -> list[ClosedRun]:
        """Takes one request. Returns the runs that had to close early to keep within the limits."""
        touched: dict[str, Trace] = {}
        sizes: dict[str, int] = {}
        for record in records:
            if (trace := touched.get(record.trace_id)) is None:
                trace = touched[record.trace_id] = self._wake(record.trace_id, now_s, offset)
                sizes[record.trace_id] = trace.size
            trace.add(record, now_s)
        closed = []
        for trace_id, trace in touched.items():
            self._resize(trace, sizes[trace_id])
            if trace.size > self.limits.max_bytes * _ONE_TRACE or len(trace.spans) > self.limits.max_trace_spans:
                closed += self._evict(trace, "size_cap")
        while self._bytes > self.limits.max_bytes * (1 - _PAST):
            closed += self._evict(next(iter((self._spare or self._unfinished or self._unsettled).values())), "memory")
        return closed

    def advance(self, now_s: float) -> Iterator[ClosedRun]:
        """The runs that are due. Take them all before the next call."""
        self._read_ahead(now_s + _AHEAD * self.limits.settle_s)
        settled_s = now_s - self.limits.settle_s
        for trace in list(takewhile(lambda trace: trace.woke_s <= settled_s, self._unsettled.values())):
            if trace.last_s > settled_s:
                size = trace.size
                closed = self._guard(trace.close_settled_runs, now_s, self.limits.settle_s, self.limits.max_kept_spans)
                self._resize(trace, size)
                yield from closed
            elif trace.due_s is None or trace.due_s <= now_s:
                yield from self._settle(trace, now_s)
        idle_s = now_s - self.limits.idle_timeout_s
        for waiting in (self._unfinished, self._spare):
            for trace in list(takewhile(lambda trace: trace.last_s <= idle_s, waiting.values())):
                closed = self._guard(trace.close_idle) if trace.unfinished else []
                self._release(trace)
                yield from closed

    def drain(self) -> Iterator[ClosedRun]:
        """Every run that is held, finished or not."""
        self._read_ahead(math.inf)
        for trace in [*self._unfinished.values(), *self._unsettled.values()]:
            yield from self._guard(trace.close_at_shutdown, False)
            self._release(trace)

    def drain_finished(self) -> Iterator[tuple[str, list[ClosedRun]]]:
        """Trace by trace, the runs that are over and whole. The caller may stop after any trace."""
        for trace in [*self._unfinished.values(), *self._unsettled.values()]:
            closed = self._guard(trace.close_at_shutdown, True)
            if trace.complete:
                self._release(trace)
            yield trace.trace_id, closed

    def past_of(self, trace_id: str) -> tuple[Past | None, bool]:
        """What we remember of a trace, and whether it is still held."""
        trace = self._unsettled.get(trace_id) or self._unfinished.get(trace_id) or self._spare.get(trace_id)
        return (trace.past(), True) if trace else (self._past.get(trace_id), False)

    def remember(self, trace_id: str, past: Past) -> None:
        """Takes the past of a trace that is not held."""
        old = self._past.pop(trace_id, None)
        self._past[trace_id] = past
        self._past_bytes += past.size - (old.size if old else 0)
        while self._past_bytes > self.limits.max_bytes * _PAST:
            self._past_bytes -= self._past.popitem(last=False)[1].size

    def _read_ahead(self, due_s: float) -> None:
        if self._children and self._children.count:
            settled_s = due_s - self.limits.settle_s
            woken = takewhile(lambda trace: trace.woke_s <= settled_s, self._unsettled.values())
            quiet = (trace for trace in woken if trace.last_s <= settled_s and trace.can_be_read_ahead)
            due = [trace for trace in quiet if trace.due_s is None or trace.due_s <= due_s]
            sizes = [trace.size // _BYTES_READ_PER_CHECKED for trace in due]
            readings = self._children.map(self._read_runs, [trace.spans_with_logs() for trace in due], sizes)
            for trace, reading in zip(due, readings, strict=True):
                trace.reading = reading

    def _wake(self, trace_id: str, now_s: float, offset: int) -> Trace:
        if (trace := self._unsettled.get(trace_id)) is None:
            trace = self._unfinished.pop(trace_id, None) or self._spare.pop(trace_id, None)
            if trace is None:
                past = self._past.pop(trace_id, None)
                self._past_bytes -= past.size if past else 0
                trace = Trace(trace_id, past, offset, self._read_runs, self.patience)
                self._bytes += trace.size
            trace.woke_s, trace.unsettled_offset = now_s, offset
            self._unsettled[trace_id] = trace
            self._unsettled_bytes += trace.size
        trace.last_s, trace.last_offset, trace.due_s = now_s, offset, None
        trace.complete = False
        return trace

    def _resize(self, trace: Trace, old_size: int) -> None:
        self._bytes += trace.size - old_size
        self._unsettled_bytes += trace.size - old_size

    def _settle(self, trace: Trace, now_s: float) -> list[ClosedRun]:
        trace.due_s = None
        closed = self._guard(trace.close_finished, now_s)
        if trace.complete:
            self._release(trace)
        elif trace.due_s is None:
            self._take_out(trace)
            (self._unfinished if trace.unfinished else self._spare)[trace.trace_id] = trace
        return closed

    def _evict(self, trace: Trace, reason: str) -> list[ClosedRun]:
        closed = self._guard(trace.close_early, reason) if trace.trace_id in self._unsettled else []
        if trace.unfinished:
            count_loss(f"span_{reason}", len(trace.spans))
        self._release(trace)
        return closed

    def _take_out(self, trace: Trace) -> None:
        if self._unsettled.pop(trace.trace_id, None):
            self._unsettled_bytes -= trace.size
        self._unfinished.pop(trace.trace_id, None)
        self._spare.pop(trace.trace_id, None)
        trace.unsettled_offset = None

    def _release(self, trace: Trace) -> None:
        self._take_out(trace)
        self._bytes -= trace.size
        self._on_release(trace)
        if past := trace.release():
            self.remember(trace.trace_id, past)

    @staticmethod
    def _guard(close: Callable[..., list[ClosedRun]], *arguments: object) -> list[ClosedRun]:
        try:
            return close(*arguments)
        except Exception:
            report_bug("reading a trace")
            return []
