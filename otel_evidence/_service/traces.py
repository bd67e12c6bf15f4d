"""One trace as it arrives: which of its runs are ready for a verdict, and what to remember when its spans go."""

from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from hashlib import blake2b

from otel_evidence._dialects import closes_run, closing_span_of, is_marked, judged_run_ids, may_end_run
from otel_evidence._dialects.payloads import strings_in
from otel_evidence._formats import LogRecord, join_logs, size_of
from otel_evidence._health import count_loss
from otel_evidence._model import Kind, Run, Span, names
from otel_evidence._model.assembly import with_events
from otel_evidence._service.patience import Outlook, Patience
from otel_evidence._service.tree import Tree

_LOOK_EVERY_S = 1.0
_ID_BYTES = 120
_JOINED_BY = [(key, key.removeprefix("evidence.")) for key in (names.RUN_ID, names.SOURCE, names.CALL_ID)]

_RELEASED = "the service had already let go of earlier spans of this run"
_SPLIT = "an id was redacted before the service started again, so later spans cannot be joined to it"
_CLOSED_EARLY = "the service closed the run before all of its spans could arrive ({})"

ReadRuns = Callable[[list[Span]], list[Run]]


@dataclass(slots=True)
class ClosedRun:
    run: Run
    spans: dict[str, Span]
    reason: str
    #: As in `Outlook`.
    lost: str | None
    doubt: str | None
    #: Whether the run was over, and not merely silent.
    finished: bool
    #: That of the trace's newest Kafka message.
    last_offset: int
    #: Whether some of its spans came from the spool, and so are redacted.
    is_restored: bool = False
    #: Until when whole turns of its session may have been lost, left unread or sent to another worker.
    missed_until_ns: int = 0


@dataclass
class Past:
    """What we remember of a trace beside its spans. Ids are joined by spaces, which takes a sixth of a set's memory."""

    released: str
    judged: str
    loose_ends: str
    done_runs: str
    first_offset: int

    @property
    def size(self) -> int:
        return 500 + len(self.released) + len(self.judged) + len(self.loose_ends) + len(self.done_runs)


class Trace:
    def __init__(self, trace_id: str, past: Past | None, offset: int, read_runs: ReadRuns, patience: Patience) -> None:
        self.trace_id = trace_id
        self.spans: dict[str, Span] = {}
        self.woke_s = self.last_s = 0.0
        #: When a run that is over will have waited long enough, if one is waiting longer than the settle time.
        self.due_s: float | None = None
        self.first_offset = past.first_offset if past else offset
        self.last_offset = offset
        self.unsettled_offset: int | None = offset
        #: As of the last look: whether a run is still going, and whether nothing more is expected.
        self.unfinished = self.complete = False
        self.is_restored = False
        #: Gives the runs in the present spans, if they were handed out to be read ahead of the next look.
        self.reading: Callable[[], list[Run]] | None = None

        self._read_runs = read_runs
        self._patience = patience
        #: Until when the service had lost spans, as of the trace's first record and of its last.
        self._first_blind_ns = self._last_blind_ns = patience.blind_until_ns
        self._logs: list[LogRecord] = []
        self._arrived_s: dict[str, float] = {}
        self._unseen: deque[tuple[float, str]] = deque()
        self._looked_s = float("-inf")
        self._settling = False
        self._last_step_id: str | None = None
        self._released = set(past.released.split() if past else ())
        #: The landmarks of judged runs.
        self._judged = set(past.judged.split() if past else ())
        #: The missing parents of released spans. A run that turns out to hold one has lost evidence.
        self._loose_ends = set(past.loose_ends.split() if past else ())
        #: Digests of run ids: those that never get a verdict again, and those that get none once we release them.
        self._done_runs = set(past.done_runs.split() if past else ())
        self._judged_runs: set[str] = set()
        #: The spans held that lie in judged runs.
        self._covered: set[str] = set()
        self.size = 2000 + _ID_BYTES * len(self._released)

    def add(self, record: Span | LogRecord, now_s: float) -> None:
        span_id = record.span_id
        if isinstance(record, LogRecord):
            if span_id in self._released or span_id in self._covered:
                count_loss("late_log_record")
                return
            self._logs.append(record)
        elif span_id in self.spans or span_id in self._released:
            return
        else:
            if self._judged and (record.parent_id in self._covered or record.parent_id in self._released):
                _count_late(record)
            self.spans[span_id] = record
            self._unseen.append((now_s, span_id))
            if is_marked(record):
                self._last_step_id = span_id
        self.reading = None
        self._arrived_s[span_id] = now_s
        self._last_blind_ns = self._patience.blind_until_ns
        self.size += size_of(record)

    @property
    def can_be_read_ahead(self) -> bool:
        """Once spans have been released, which of the others are read depends on what has been judged."""
        return self.reading is None and self._last_step_id is not None and not self._released

    def spans_with_logs(self) -> list[Span]:
        return join_logs([*self.spans.values(), *self._logs]) if self._logs else list(self.spans.values())

    def close_finished(self, now_s: float) -> list[ClosedRun]:
        """For a trace that has gone quiet."""
        tree = Tree(self.spans)
        waiting, closed, due = False, [], []
        for run, outlook in self._open_runs(tree):
            if outlook.wait_s is None:
                waiting = True
            elif self.last_s <= now_s - outlook.wait_s:
                closed.append(self._close(run, outlook, tree, "settled"))
            else:
                due.append(self.last_s + outlook.wait_s)
        self.due_s = min(due, default=None)
        self._unseen.clear()
        self._settling = bool(due)
        early_logs = any(record.span_id not in self.spans for record in self._logs)
        no_run_yet = self._last_step_id is not None and not (self._judged or self._done_runs)
        self.unfinished = waiting or early_logs or no_run_yet or bool(due)
        self.complete = not self.unfinished and tree.missing <= self._released
        return closed

    def close_settled_runs(self, now_s: float, settle_s: float, max_kept_spans: int) -> list[ClosedRun]:
        """For a trace that keeps getting spans, such as a socket's: the runs that have themselves gone quiet."""
        while self._unseen and self._unseen[0][0] <= now_s - settle_s:
            span = self.spans.get(self._unseen.popleft()[1])
            self._settling |= span is not None and (span.span_id == self._last_step_id or may_end_run(span))
        if not self._settling or now_s < self._looked_s + _LOOK_EVERY_S:
            return []
        self._looked_s, self._settling = now_s, False
        tree = Tree(self.spans)
        closed = []
        for run, outlook in self._open_runs(tree):
            if outlook.wait_s is not None:
                quiet_s = now_s - outlook.wait_s
                if all(self._arrived_s.get(span_id, quiet_s) <= quiet_s for span_id in tree.may_belong_to(run)):
                    closed.append(self._close(run, outlook, tree, "settled"))
                else:
                    self._settling = True
        if len(self.spans) > max_kept_spans:
            self._drop_judged_runs()
        return closed

    def close_early(self, reason: str) -> list[ClosedRun]:
        """For want of memory. A run that is still going gets its verdict when it ends, marked as incomplete."""
        tree, lost = Tree(self.spans), _CLOSED_EARLY.format(reason)
        runs = self._open_runs(tree)
        closed = [self._close(run, replace(o, lost=lost), tree, reason) for run, o in runs if o.wait_s is not None]
        self.unfinished = len(closed) < len(runs) or not runs
        return closed

    def close_idle(self) -> list[ClosedRun]:
        """The rest is not coming, and a file of the trace would not hold it either."""
        tree = Tree(self.spans)
        return [self._close(run, outlook, tree, "idle") for run, outlook in self._open_runs(tree)]

    def close_at_shutdown(self, can_wait: bool) -> list[ClosedRun]:
        """Every run; or, if the rest can wait on disk, those that are over and have lost nothing."""
        tree, early = Tree(self.spans), _CLOSED_EARLY.format("shutdown")
        runs, closed = self._open_runs(tree), []
        # Another service sends in its own time, so a result that overrules those we have may be on its way.
        is_shared = len({span.service for span in self.spans.values()}) > 1
        for run, outlook in runs:
            may_go_on = is_shared or outlook.wait_s is None
            if not can_wait:
                outlook.doubt = early
                outlook.lost = outlook.lost or (early if may_go_on else None)
            elif may_go_on or outlook.lost:
                continue
            closed.append(self._close(run, outlook, tree, "shutdown"))
        self.complete = 0 < len(closed) == len(runs) and tree.missing <= self._released
        return closed

    def past(self) -> Past:
        """What a successor needs beside the spans that are held."""
        known = (self._released, self._judged, self._loose_ends - self._released, self._done_runs)
        released, judged, loose_ends, done_runs = map(" ".join, known)
        return Past(released, judged, loose_ends, done_runs, self.first_offset)

    def release(self) -> Past | None:
        """None for a trace that had nothing to do with an agent."""
        if not (self._released or self._logs or self._last_step_id):
            return None
        self._loose_ends |= Tree(self.spans).missing - self._released
        self._loose_ends.update(record.span_id for record in self._logs if record.span_id not in self.spans)
        self._released.update(self.spans)
        self._done_runs |= self._judged_runs
        return self.past()

    def _open_runs(self, tree: Tree) -> list[tuple[Run, Outlook]]:
        """The runs that have no verdict yet, from us or from the process that made them."""
        self._done_runs.update(map(_digest, judged_run_ids(self.spans.values())))
        reading, self.reading, late = self.reading, None, self._late(tree)
        runs = reading() if reading else self._read_runs([s for s in self.spans_with_logs() if s.span_id not in late])
        runs = tree.join_agents(runs)
        if self._done_runs or self._judged:
            runs = [
                self._without_judged_answers(run)
                for run in runs
                if _digest(run.run_id) not in self._done_runs and self._judged.isdisjoint(_landmarks(run))
            ]
        spans_a_loss = self._first_blind_ns < self._last_blind_ns
        return [(run, self._patience.outlook(run, tree, spans_a_loss=spans_a_loss)) for run in runs]

    def _without_judged_answers(self, run: Run) -> Run:
        """A conversation under an open socket is judged turn by turn, and one wrong turn must not condemn the next."""
        events = [event for event in run.events if event.kind is not Kind.FINAL or event.span_id not in self._judged]
        return run if len(events) == len(run.events) else with_events(run, events)

    def _late(self, tree: Tree) -> set[str]:
        """Stragglers of released runs. On their own they would pass for a run with no evidence."""
        if not (self._released and self._judged):
            return set()
        late: set[str] = set()
        for parent_id in tree.missing & self._released:
            below = tree.below(parent_id)
            agents = [span_id for span_id in below if span_id in self.spans and closes_run(self.spans[span_id], ())]
            late |= below.difference(*map(tree.below, agents)) & self.spans.keys()
        return late

    def _close(self, run: Run, outlook: Outlook, tree: Tree, reason: str) -> ClosedRun:
        self._judged.update(_landmarks(run))
        self._judged_runs.add(_digest(run.run_id))
        agent = closing_span_of(run, self.spans)
        inside = tree.below(agent.span_id) if agent else None
        self._covered |= inside or set()
        lost = outlook.lost
        if (self._released or self._loose_ends) and (inside is None or not self._loose_ends.isdisjoint(inside)):
            lost = _RELEASED
        finished = outlook.wait_s is not None
        run, doubt = replace(run, gaps=(*run.gaps, outlook.hole)) if outlook.hole else run, outlook.doubt
        if self.is_restored and _may_be_split(self.spans.values()):
            doubt = _SPLIT
        missed_ns = self._patience.last_loss_ns() if run.session else 0
        return ClosedRun(run, self.spans, reason, lost, doubt, finished, self.last_offset, self.is_restored, missed_ns)

    def _drop_judged_runs(self) -> None:
        dropped, self._covered = self._covered, set()
        self._loose_ends.update({self.spans[i].parent_id or i for i in dropped} - dropped)
        self._released |= dropped
        records: list[Span | LogRecord] = [*self.spans.values(), *self._logs]
        self.size -= sum(size_of(r) for r in records if r.span_id in dropped) - _ID_BYTES * len(dropped)
        # A new dict, since the runs just closed still hold the old one.
        self.spans = {span_id: span for span_id, span in self.spans.items() if span_id not in dropped}
        self._logs = [record for record in self._logs if record.span_id not in dropped]
        self._arrived_s = {span_id: at for span_id, at in self._arrived_s.items() if span_id not in dropped}


def _count_late(span: Span) -> None:
    """A run that starts below a finished one is judged by itself, and a verdict span is no loss either."""
    if is_marked(span) and not closes_run(span, ()) and not judged_run_ids([span]):
        count_loss("late_span")


def _may_be_split(spans: Collection[Span]) -> bool:
    """Whether an id is redacted on some spans, and so may be the same as another id on others."""
    for keys in _JOINED_BY:
        ids = {one for span in spans for key in keys for one in strings_in(span.attributes.get(key))}
        if len(ids) > 1 and any(map(names.PLACEHOLDER.search, ids)):
            return True
    return False


def _landmarks(run: Run) -> list[str]:
    """Two names for a run, since its id and closing span change if a span above it arrives.

    Hand-made runs can share a closing span, so that is taken together with the id.
    """
    answers = [event.span_id for event in run.events if event.kind is Kind.FINAL and event.span_id]
    return [f"{run.span_id}/{_digest(run.run_id)}", *answers[-1:]]


def _digest(run_id: str) -> str:
    """A run id is the user's text, and a trace's past goes to disk."""
    return blake2b(run_id.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()
