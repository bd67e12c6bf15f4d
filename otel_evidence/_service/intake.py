"""Takes in the spans that came over HTTP, and with a spool carries them across a restart."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from otel_evidence._formats import Batch
from otel_evidence._health import count_loss, warn_once
from otel_evidence._service.assembler import Assembler
from otel_evidence._service.limits import RESENT_S, Limits
from otel_evidence._service.publisher import ALERT_WAIT_S, Mark, Publisher
from otel_evidence._service.spool import Changes, Spool, SpoolError
from otel_evidence._service.traces import ClosedRun

_SAVE_EVERY_S = 1.0
#: An SDK's exporter makes its last attempt this long after its first, so a longer stop loses spans for good.
_RETRIED_NS = 7 * 10**9
_RESTARTED = "the run may have sent spans before the service started"


class _Pending(NamedTuple):
    changes: Changes
    mark: Mark
    #: The publisher's count from before the first of these verdicts could be written.
    failed_writes: int


class Intake:
    """For one thread at a time. `now_s` is on the monotonic clock, and `now_ns` on the wall clock."""

    def __init__(self, publisher: Publisher, limits: Limits, spool: Spool | None, now_s: float, now_ns: int) -> None:
        self.assembler = Assembler(
            limits, publisher.read_runs, lambda one: self._note(one.trace_id), publisher.children
        )
        self.received = 0
        #: Any thread may set it. Runs that are due then wait in the spool, since a backlog could outlast the stop.
        self.is_stopping = False
        self._patience = self.assembler.patience
        self._publisher = publisher
        self._spool = spool
        self._drain_s = limits.drain_s
        #: The traces with a new verdict or released, and those that wait for their verdicts to be delivered.
        self._changed: set[str] = set()
        self._pending: _Pending | None = None
        #: The traces with a run that was closed, and then left for the next start.
        self._left: set[str] = set()
        #: As of when changes were last taken.
        self._failed_writes = 0
        self._saved_s = now_s
        if spool is None:
            self._patience.miss_any(now_ns, _RESTARTED)
        else:
            self._restore(spool, now_s, now_ns)

    @property
    def open_runs(self) -> int:
        return len(self.assembler)

    def take(self, batch: Batch, now_s: float) -> None:
        """Raises `SpoolError`, and takes nothing, if the spans cannot be written."""
        records = batch.records
        if self._spool:
            if unsafe := self._spool.with_forgotten_secrets(record.trace_id for record in records):
                records = [self._spool.packer.without_text(r) if r.trace_id in unsafe else r for r in records]
                self._patience.refuse_part(unsafe, time.time_ns())
                self.save_losses()
            self._spool.add(records, self._patience.blind_until_ns)
        self.received += len(records)
        self._publish(self.assembler.add(records, now_s))

    def save_losses(self) -> None:
        """Keeps what the service has missed, so that the next start blames nobody for it either."""
        patience = self._patience
        if self._spool and (patience.changed or patience.blind_until_ns > self._spool.blind_until_ns):
            with suppress(SpoolError):  # tried again at each save
                refusals = {trace_id: patience.refused.get(trace_id) for trace_id in patience.changed or ()}
                self._spool.save_losses(patience.blind_until_ns, refusals)
                patience.changed = set()

    def advance(self, now_s: float, now_ns: int) -> None:
        self._publish(self.assembler.advance(now_s), lambda: self.is_stopping and self._spool is not None)
        self._publisher.tidy()
        if self._spool and now_s >= self._saved_s + _SAVE_EVERY_S:
            self._saved_s = now_s
            pending = self._pending or self._take_changes(self._spool)
            mark = pending.mark
            # The store has these verdicts, so an outage of --forward must not fill the disk.
            is_overdue = mark.is_stored and time.monotonic() > mark.made_s + ALERT_WAIT_S
            is_done = is_overdue or self._publisher.has_delivered(mark)
            self._pending = None if is_done else pending
            self._save(self._spool, self._if_stored(pending) if is_done else Changes(), now_ns)

    def drain(self) -> None:
        """Judges what is held. With a spool, a run that more spans could change, or that we have no time for, waits."""
        if self._spool is None:
            self._publish(self.assembler.drain())
            return
        deadline_s = time.monotonic() + self._drain_s
        for trace_id, closed in self.assembler.drain_finished():
            if closed:
                (self._changed if self._publisher.publish_if_certain(closed) else self._left).add(trace_id)
            if time.monotonic() >= deadline_s:
                break

    def close(self, now_ns: int, *, delivered: bool) -> None:
        """Runs whose verdicts were not all `delivered` stay in the spool, and are judged again."""
        if self._spool:
            self._changed.update(self._if_stored(self._pending).traces if self._pending else ())
            changes = self._if_stored(self._take_changes(self._spool))
            self._save(self._spool, changes if delivered else Changes(), now_ns)
            self._spool.close()

    def _restore(self, spool: Spool, now_s: float, now_ns: int) -> None:
        for trace_id, past in spool.pasts():
            self.assembler.remember(trace_id, past)
        patience, closed = self._patience, []
        patience.refused.update(spool.refusals())
        patience.changed = set()
        if spool.alive_ns:
            patience.interrupt(now_ns)
        for blind_until_ns, records in spool.records():
            patience.miss_any(blind_until_ns, _RESTARTED)
            closed += self.assembler.add(records, now_s)
        for trace in self.assembler:
            trace.is_restored = True
        patience.miss_any(spool.blind_until_ns, _RESTARTED)
        patience.refuse_part(spool.damaged_traces, now_ns)
        if spool.has_lost_spans or 0 < spool.alive_ns < now_ns - _RETRIED_NS:
            patience.miss_any(now_ns, _RESTARTED)
        elif not spool.alive_ns:  # the store is new, and what no sender would still be retrying is a recording
            patience.miss_any(now_ns, _RESTARTED, now_ns - RESENT_S * 10**9)
        self._publish(closed)
        self._save(spool, Changes(), now_ns)

    def _publish(self, runs: Iterable[ClosedRun], must_stop: Callable[[], bool] = lambda: False) -> None:
        runs = list(runs)
        for closed in runs:
            self._note(closed.run.trace_id or "")
        self._left.update(closed.run.trace_id or "" for closed in self._publisher.publish(runs, must_stop))

    def _note(self, trace_id: str) -> None:
        if self._spool:
            self._changed.add(trace_id)

    def _take_changes(self, spool: Spool) -> _Pending:
        changed, self._changed = self._changed - self._left, set()
        failed, self._failed_writes = self._failed_writes, self._publisher.failed_writes
        changes = Changes(spool.last_row, {trace_id: self.assembler.past_of(trace_id) for trace_id in changed})
        return _Pending(changes, self._publisher.mark(), failed)

    def _if_stored(self, pending: _Pending) -> Changes:
        """If a write has failed, the spans stay, so that the next start stores their verdicts."""
        return pending.changes if self._publisher.failed_writes == pending.failed_writes else Changes()

    def _save(self, spool: Spool, changes: Changes, now_ns: int) -> None:
        self.save_losses()
        try:
            spool.save(changes, now_ns=now_ns, remember_s=2 * self.assembler.limits.idle_timeout_s)
        except SpoolError as error:
            self._changed.update(changes.traces)
            count_loss("store_spool_error")
            warn_once(f"{error}; after a restart, some runs may be judged again")
