"""One Kafka partition: its clock, and where a successor can resume without losing or spoiling a verdict.

Traces interleave, so any offset cuts some of them in two. A checkpoint therefore starts early enough to replay whole
every trace that may still need a verdict, and says which of the traces replayed along with them are already done.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from otel_evidence._formats import LogRecord
from otel_evidence._model import Span
from otel_evidence._service.assembler import Assembler
from otel_evidence._service.children import Children
from otel_evidence._service.limits import RESENT_S, Limits
from otel_evidence._service.traces import ClosedRun, ReadRuns, Trace

#: A released trace is replayed for this long, so that a successor also knows its late and repeated spans.
REMEMBER_S = 60.0
_MAX_IDLE_STEP_S = 1.0
_BEFORE_START = "the run may have sent spans before the first Kafka message that was read"


@dataclass(frozen=True, slots=True)
class Checkpoint:
    #: Where to resume.
    offset: int = 0
    #: In a trace with no message from here on, every finished run has its verdict.
    settled: int = 0
    #: In a trace with no message from here on, every run has. Only such traces can start before `offset`.
    released: int = 0

    @property
    def metadata(self) -> str:
        return json.dumps({"settled": self.settled, "released": self.released})

    @classmethod
    def parse(cls, offset: int, metadata: str | None) -> "Checkpoint":
        """An offset that someone else set, by a reset say, has every run after it judged."""
        try:
            fields = json.loads(metadata or "")
            return cls(offset, int(fields["settled"]), int(fields["released"]))
        except (ValueError, TypeError, KeyError):
            return cls(max(offset, 0))


@dataclass(slots=True)
class _Pin:
    """The traces released in one second, as the offsets that they cover."""

    first: int
    last: int


class Partition:
    """Time is the messages' own, so that a backlog or a stalled consumer does not make runs look settled."""

    def __init__(
        self, limits: Limits, resumed: Checkpoint, read_runs: ReadRuns, children: Children | None = None
    ) -> None:
        self.assembler = Assembler(limits, read_runs, self._pin, children)
        #: Whether the broker has said that there are no more messages.
        self.at_end = False
        self._done = resumed
        self._next = resumed.offset
        self.now_s = self._advanced_s = 0.0
        #: When the first message that we read was written.
        self._first_s: float | None = None
        #: By the second until which they hold the checkpoint back.
        self._pins: dict[int, _Pin] = {}

    def take(self, offset: int, written_s: float, records: Iterable[Span | LogRecord]) -> list[ClosedRun]:
        if offset < self._next:  # the topic was made anew, and the old numbers would silence its runs
            self._done = Checkpoint()
        if self._first_s is None:
            self._first_s = written_s
            # Retention or a reset, unlike a checkpoint, may have cut any run in two.
            if offset > self._next or (offset and not self._done.settled):
                self.assembler.patience.miss_any(int(written_s * 1e9), _BEFORE_START)
        self.at_end = False
        self.now_s = max(self.now_s, written_s)
        self._next = offset + 1
        closed = self.assembler.add(records, self.now_s, offset)
        if self.now_s - self._advanced_s >= self.assembler.limits.settle_s / 40:
            closed += self._advance()
        return self._new(closed)

    def wait(self, waited_s: float) -> list[ClosedRun]:
        """Time passed with no message. A long step means that we were stalled ourselves, and counts little."""
        if not self.at_end:
            return []
        self.now_s += min(waited_s, _MAX_IDLE_STEP_S)
        return self._new(self._advance())

    def checkpoint(self) -> Checkpoint:
        """Safe to commit once the verdicts on all runs returned so far are delivered."""
        settled = released = offset = self._next
        for trace in self.assembler:
            offset = min(offset, trace.first_offset)
            released = min(released, trace.last_offset)
            if trace.unsettled_offset is not None:
                settled = min(settled, trace.unsettled_offset)
        released = max(min(released, settled), self._done.released)
        settled = max(settled, self._done.settled)
        self._pins = {until: pin for until, pin in self._pins.items() if until > self.now_s or pin.last >= released}
        return Checkpoint(min([offset, *(pin.first for pin in self._pins.values())]), settled, released)

    def _advance(self) -> Iterator[ClosedRun]:
        self._advanced_s = self.now_s
        return self.assembler.advance(self.now_s)

    def _new(self, runs: Iterable[ClosedRun]) -> list[ClosedRun]:
        new = [run for run in runs if run.last_offset >= (self._done.settled if run.finished else self._done.released)]
        for closed in new if self._done.offset else ():
            # It may be a part, sent again, of a run that a predecessor has judged and forgotten.
            ended_s = (closed.run.end_ns or 0) / 1e9
            if self.now_s - RESENT_S < ended_s < min(self._first_s or 0, self.now_s - REMEMBER_S):
                closed.doubt = _BEFORE_START
        return new

    def _pin(self, trace: Trace) -> None:
        # An evicted run is still going, and a successor must see its start however long the rest takes.
        from_s = self.now_s if trace.complete else max(self.now_s, trace.last_s + self.assembler.limits.idle_timeout_s)
        pin = self._pins.setdefault(int(from_s + REMEMBER_S) + 1, _Pin(trace.first_offset, trace.last_offset))
        pin.first, pin.last = min(pin.first, trace.first_offset), max(pin.last, trace.last_offset)
