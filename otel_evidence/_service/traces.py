"""One trace as it arrives: which of its runs are ready for a verdict, and what to remember when its spans go."""

from collections import deque
from dataclasses import dataclass, fields

from otel_evidence._dialects import judged_run_ids, read_runs
from otel_evidence._formats import LogRecord, join_logs, size_of
from otel_evidence._health import count_loss
from otel_evidence._model import Kind, Run, Span
from otel_evidence._model.assembly import assemble
from otel_evidence._service.tree import Tree, is_agent, is_hand_made_answer, is_local_root, is_marked

#: In a trace that never goes quiet, judged runs are dropped beyond this many spans, or each look would cost more.
_MAX_KEPT_SPANS = 1000
_LOOK_EVERY_S = 1.0
_ID_BYTES = 120

_RELEASED = "the service had already let go of earlier spans of this run"
_CLOSED_EARLY = "the service closed the run before all of its spans could arrive ({})"


@dataclass(frozen=True, slots=True)
class Closed:
    """A run to judge."""

    run: Run
    spans: dict[str, Span]
    reason: str
    #: What we may have lost of it.
    lost: str | None
    #: Whether the span that ends the run had come.
    finished: bool
    #: That of the trace's newest Kafka message.
    last_offset: int


@dataclass(frozen=True, slots=True)
class Past:
    """What is left of a released trace. Span ids are joined by spaces, which takes a sixth of a set's memory."""

    spans: str
    judged: str
    loose_ends: str
    run_ids: tuple[str, ...]
    first_offset: int

    @property
    def size(self) -> int:
        return 500 + len(self.spans) + len(self.judged) + len(self.loose_ends) + sum(60 + len(r) for r in self.run_ids)


class Trace:
    def __init__(self, trace_id: str, past: Past | None, offset: int, *, prompt_evidence: bool) -> None:
        self.trace_id = trace_id
        self.spans: dict[str, Span] = {}
        self.woke_s = self.last_s = 0.0
        self.first_offset = past.first_offset if past else offset
        self.last_offset = offset
        self.unsettled_offset: int | None = offset
        #: As of the last look: whether a run is still going, and whether nothing more is expected.
        self.unfinished = self.complete = False

        self._prompt_evidence = prompt_evidence
        self._logs: list[LogRecord] = []
        self._arrived_s: dict[str, float] = {}
        self._unseen: deque[tuple[float, str]] = deque()
        self._looked_s = float("-inf")
        self._settling = False
        self._released = set(past.spans.split() if past else ())
        #: The landmarks of judged runs.
        self._judged = set(past.judged.split() if past else ())
        #: The missing parents of released spans. A run that turns out to hold one has lost evidence.
        self._loose_ends = set(past.loose_ends.split() if past else ())
        self._done_run_ids = set(past.run_ids if past else ())
        self._judged_run_ids: set[str] = set()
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
        self._arrived_s[span_id] = now_s
        self.size += size_of(record)

    def close_finished(self) -> list[Closed]:
        """For a trace that has gone quiet."""
        tree = Tree(self.spans)
        waiting, closed = False, []
        for run in self._open_runs(tree):
            if tree.has_finished(run):
                closed.append(self._close(run, tree, "settled"))
            else:
                waiting = True
        self._unseen.clear()
        self._settling = False
        marked = any(map(is_marked, self.spans.values()))
        early_logs = any(record.span_id not in self.spans for record in self._logs)
        self.unfinished = waiting or early_logs or (marked and not (self._judged or self._done_run_ids))
        self.complete = not self.unfinished and tree.missing <= self._released
        return closed

    def close_settled_runs(self, settled_s: float) -> list[Closed]:
        """For a trace that keeps getting spans, such as a socket's: the runs that have got none since `settled_s`."""
        while self._unseen and self._unseen[0][0] <= settled_s:
            span = self.spans.get(self._unseen.popleft()[1])
            self._settling |= span is not None and (is_local_root(span) or is_agent(span) or is_hand_made_answer(span))
        if not self._settling or settled_s < self._looked_s + _LOOK_EVERY_S:
            return []
        self._looked_s, self._settling = settled_s, False
        tree = Tree(self.spans)
        closed = []
        for run in self._open_runs(tree):
            if tree.has_finished(run):
                if all(self._arrived_s.get(span_id, settled_s) <= settled_s for span_id in tree.may_belong_to(run)):
                    closed.append(self._close(run, tree, "settled"))
                else:
                    self._settling = True
        if len(self.spans) > _MAX_KEPT_SPANS:
            self._drop_judged_runs()
        return closed

    def close_early(self, reason: str) -> list[Closed]:
        """For want of memory. A run that is still going gets its verdict when it ends, marked as incomplete."""
        tree = Tree(self.spans)
        runs = self._open_runs(tree)
        closed = [self._close(r, tree, reason, _CLOSED_EARLY.format(reason)) for r in runs if tree.has_finished(r)]
        self.unfinished = len(closed) < len(runs) or not runs
        return closed

    def close_all(self, reason: str) -> list[Closed]:
        tree = Tree(self.spans)
        # After the idle timeout the rest is not coming, and a file of the trace would not hold it either.
        lost = None if reason == "idle" else _CLOSED_EARLY.format(reason)
        return [self._close(r, tree, reason, None if tree.has_finished(r) else lost) for r in self._open_runs(tree)]

    def release(self) -> Past | None:
        """None for a trace that had nothing to do with an agent."""
        if not (self._released or self._logs or any(map(is_marked, self.spans.values()))):
            return None
        loose_ends = self._loose_ends | Tree(self.spans).missing
        loose_ends.update(record.span_id for record in self._logs if record.span_id not in self.spans)
        return Past(
            " ".join([*self._released, *self.spans]),
            " ".join(self._judged),
            " ".join(loose_ends - self._released),
            tuple(self._done_run_ids | self._judged_run_ids),
            self.first_offset,
        )

    def _open_runs(self, tree: Tree) -> list[Run]:
        """The runs that have no verdict yet, from us or from the process that made them."""
        spans = join_logs([*self.spans.values(), *self._logs]) if self._logs else list(self.spans.values())
        self._done_run_ids |= judged_run_ids(spans)
        if late := self._late(tree):
            spans = [span for span in spans if span.span_id not in late]
        return [
            self._without_judged_answers(run)
            for run in read_runs(spans, prompt_evidence=self._prompt_evidence)
            if run.run_id not in self._done_run_ids and self._judged.isdisjoint(_landmarks(run))
        ]

    def _without_judged_answers(self, run: Run) -> Run:
        """A conversation under an open socket is judged turn by turn, and one wrong turn must not condemn the next."""
        events = [event for event in run.events if event.kind is not Kind.FINAL or event.span_id not in self._judged]
        if len(events) == len(run.events):
            return run
        about = {f.name: getattr(run, f.name) for f in fields(run) if f.name not in ("events", "calls")}
        return assemble(events=events, **about)

    def _late(self, tree: Tree) -> set[str]:
        """Stragglers of released runs. On their own they would pass for a run with no evidence."""
        if not (self._released and self._judged):
            return set()
        late: set[str] = set()
        for parent_id in tree.missing & self._released:
            below = tree.below(parent_id)
            agents = [span_id for span_id in below if span_id in self.spans and is_agent(self.spans[span_id])]
            late |= below.difference(*map(tree.below, agents)) & self.spans.keys()
        return late

    def _close(self, run: Run, tree: Tree, reason: str, lost: str | None = None) -> Closed:
        self._judged.update(_landmarks(run))
        self._judged_run_ids.add(run.run_id)
        agent = tree.agent_of(run)
        inside = tree.below(agent.span_id) if agent else None
        self._covered |= inside or set()
        if (self._released or self._loose_ends) and (inside is None or not self._loose_ends.isdisjoint(inside)):
            lost = _RELEASED
        return Closed(run, self.spans, reason, lost, tree.has_finished(run), self.last_offset)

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
    if is_marked(span) and not is_agent(span) and not judged_run_ids([span]):
        count_loss("late_span")


def _landmarks(run: Run) -> list[str]:
    """Two names for a run, since its id and closing span change if a span above it arrives.

    Hand-made runs can share a closing span, so that is taken together with the id.
    """
    answers = [event.span_id for event in run.events if event.kind is Kind.FINAL and event.span_id]
    return [f"{run.span_id}/{hash(run.run_id):x}", *answers[-1:]]
