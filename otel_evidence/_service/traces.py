"""One trace as it arrives: which of its runs have ended, and what to remember when its spans go.

A receiver sees no span start, only ends. A span whose parent has not come is the sign that more is on its way.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from otel_evidence._dialects import MARKS, closes_run, judged_run_ids, read_runs
from otel_evidence._formats import LogRecord, join_logs, size_of
from otel_evidence._health import count_loss
from otel_evidence._model import Kind, Run, Span, names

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
        #: The closing and answering spans of judged runs. A run's id can change when a span above it arrives.
        self._judged = set(past.judged.split() if past else ())
        #: The missing parents of released spans. A run that turns out to hold one has lost evidence.
        self._loose_ends = set(past.loose_ends.split() if past else ())
        self._done_run_ids = set(past.run_ids if past else ())
        self._judged_run_ids: set[str] = set()
        self._fresh = 0
        self.size = 2000 + _ID_BYTES * len(self._released)

    def add(self, record: Span | LogRecord, now_s: float) -> None:
        span_id = record.span_id
        if isinstance(record, LogRecord):
            if span_id in self._released:
                count_loss("late_log_record")
                return
            self._logs.append(record)
        elif span_id in self.spans or span_id in self._released:
            return
        else:
            self.spans[span_id] = record
            self._unseen.append((now_s, span_id))
        self._arrived_s[span_id] = now_s
        self.size += size_of(record)

    def close_finished(self) -> list[Closed]:
        """For a trace that has gone quiet."""
        tree = _Tree(self.spans)
        waiting, closed = False, []
        for run in self._open_runs(tree):
            if tree.has_finished(run):
                closed.append(self._close(run, tree, "settled"))
            else:
                waiting = True
        self._unseen.clear()
        self._settling = False
        marked = any(map(_is_marked, self.spans.values()))
        early_logs = any(record.span_id not in self.spans for record in self._logs)
        self.unfinished = waiting or early_logs or (marked and not (self._judged or self._done_run_ids))
        self.complete = not self.unfinished and tree.missing <= self._released
        return closed

    def close_settled_runs(self, settled_s: float) -> list[Closed]:
        """For a trace that keeps getting spans, such as a socket's: the runs that have got none since `settled_s`."""
        while self._unseen and self._unseen[0][0] <= settled_s:
            span = self.spans.get(self._unseen.popleft()[1])
            self._settling |= span is not None and (_is_local_root(span) or _is_agent(span))
        if not self._settling or settled_s < self._looked_s + _LOOK_EVERY_S:
            return []
        self._looked_s, self._settling = settled_s, False
        tree = _Tree(self.spans)
        closed = []
        for run in self._open_runs(tree):
            if tree.has_finished(run):
                if all(self._arrived_s.get(span_id, settled_s) <= settled_s for span_id in tree.may_belong_to(run)):
                    closed.append(self._close(run, tree, "settled"))
                else:
                    self._settling = True
        if len(self.spans) > _MAX_KEPT_SPANS:
            self._drop_judged_runs(tree)
        return closed

    def close_early(self, reason: str) -> list[Closed]:
        """For want of memory. A run that is still going gets its verdict when it ends, marked as incomplete."""
        tree = _Tree(self.spans)
        runs = self._open_runs(tree)
        closed = [self._close(r, tree, reason, _CLOSED_EARLY.format(reason)) for r in runs if tree.has_finished(r)]
        self.unfinished = len(closed) < len(runs) or not runs
        return closed

    def close_all(self, reason: str) -> list[Closed]:
        tree = _Tree(self.spans)
        # After the idle timeout the rest is not coming, and a file of the trace would not hold it either.
        lost = None if reason == "idle" else _CLOSED_EARLY.format(reason)
        return [self._close(r, tree, reason, None if tree.has_finished(r) else lost) for r in self._open_runs(tree)]

    def release(self) -> Past | None:
        """None for a trace that had nothing to do with an agent."""
        if not (self._released or self._logs or any(map(_is_marked, self.spans.values()))):
            return None
        loose_ends = self._loose_ends | _Tree(self.spans).missing
        loose_ends.update(record.span_id for record in self._logs if record.span_id not in self.spans)
        return Past(
            " ".join([*self._released, *self.spans]),
            " ".join(self._judged),
            " ".join(loose_ends - self._released),
            tuple(self._done_run_ids | self._judged_run_ids),
            self.first_offset,
        )

    def _open_runs(self, tree: "_Tree") -> list[Run]:
        """The runs that have no verdict yet, from us or from the process that made them."""
        spans = join_logs([*self.spans.values(), *self._logs]) if self._logs else list(self.spans.values())
        self._done_run_ids |= judged_run_ids(spans)
        late = self._late(tree)
        if late:
            spans = [span for span in spans if span.span_id not in late]
        return [
            run
            for run in read_runs(spans, prompt_evidence=self._prompt_evidence)
            if run.run_id not in self._done_run_ids and self._judged.isdisjoint(_landmarks(run))
        ]

    def _late(self, tree: "_Tree") -> set[str]:
        """Stragglers of released runs. On their own they would pass for a run with no evidence."""
        if not (self._released and self._judged):
            return set()
        late: set[str] = set()
        for parent_id in tree.missing & self._released:
            below = tree.below(parent_id)
            agents = [span_id for span_id in below if span_id in self.spans and _is_agent(self.spans[span_id])]
            late |= below.difference(*map(tree.below, agents)) & self.spans.keys()
        return late

    def _close(self, run: Run, tree: "_Tree", reason: str, lost: str | None = None) -> Closed:
        self._judged.update(_landmarks(run))
        self._judged_run_ids.add(run.run_id)
        if self._released or self._loose_ends:
            closer = self.spans.get(run.span_id or "")
            if not (closer and _is_agent(closer)) or not self._loose_ends.isdisjoint(tree.below(closer.span_id)):
                lost = _RELEASED
        return Closed(run, self.spans, reason, lost, tree.has_finished(run), self.last_offset)

    def _drop_judged_runs(self, tree: "_Tree") -> None:
        closers = [self.spans[i] for i in self._judged if i in self.spans and _is_agent(self.spans[i])]
        dropped = set().union(*(tree.below(span.span_id) for span in closers))
        self._loose_ends.update({span.parent_id for span in closers if span.parent_id} - dropped)
        self._released |= dropped
        records: list[Span | LogRecord] = [*self.spans.values(), *self._logs]
        self.size -= sum(size_of(r) for r in records if r.span_id in dropped) - _ID_BYTES * len(dropped)
        # A new dict, since the runs just closed still hold the old one.
        self.spans = {span_id: span for span_id, span in self.spans.items() if span_id not in dropped}
        self._logs = [record for record in self._logs if record.span_id not in dropped]
        self._arrived_s = {span_id: at for span_id, at in self._arrived_s.items() if span_id not in dropped}


class _Tree:
    """The parent links of the spans held. Senders can make loops of them."""

    def __init__(self, spans: dict[str, Span]) -> None:
        self._spans = spans

    @cached_property
    def missing(self) -> set[str]:
        """The ids of parents that have not come."""
        return {span.parent_id for span in self._spans.values() if span.parent_id} - self._spans.keys()

    @cached_property
    def _children(self) -> dict[str | None, list[str]]:
        children = defaultdict(list)
        for span in self._spans.values():
            children[span.parent_id].append(span.span_id)
        return children

    def below(self, span_id: str) -> set[str]:
        """The span and its descendants."""
        found, stack = {span_id}, [span_id]
        while stack:
            new = [child for child in self._children.get(stack.pop(), ()) if child not in found]
            found.update(new)
            stack += new
        return found

    def upward(self, span_id: str | None) -> Iterator[Span]:
        """The span and its ancestors, as far as they have come."""
        seen = set()
        while span_id in self._spans and span_id not in seen:
            seen.add(span_id)
            yield self._spans[span_id]
            span_id = self._spans[span_id].parent_id

    def has_finished(self, run: Run) -> bool:
        if any(map(_is_local_root, self.upward(run.span_id))):
            return True
        kinds = {event.kind for event in run.events}
        closer = self._spans.get(run.span_id or "")
        if closer and _is_agent(closer):
            # With neither, it has probably handed over to another agent under a parent that is still open.
            return Kind.FINAL in kinds or Kind.STOP in kinds
        answers = (self._spans.get(event.span_id or "") for event in run.events if event.kind is Kind.FINAL)
        return any(span is not None and _is_hand_made(span) for span in answers)

    def may_belong_to(self, run: Run) -> Iterable[str]:
        """Its own spans, and those from its time whose place in the tree is not known yet."""
        yield from self.below(run.span_id or "")
        yield from filter(None, (event.span_id for event in run.events))
        above = {span.parent_id for span in self.upward(run.span_id)}
        for parent_id in self.missing - above:
            for child in self._children[parent_id]:
                if (run.start_ns or 0) <= self._spans[child].start_ns <= (run.end_ns or 0):
                    yield child


def _landmarks(run: Run) -> list[str]:
    answers = [event.span_id for event in run.events if event.kind is Kind.FINAL]
    return [span_id for span_id in (run.span_id, *answers[-1:]) if span_id]


def _is_marked(span: Span) -> bool:
    return not MARKS.isdisjoint(span.attributes)


def _is_local_root(span: Span) -> bool:
    return span.parent_id is None or span.remote_parent


def _is_agent(span: Span) -> bool:
    return _is_marked(span) and closes_run(span, ())


def _is_hand_made(span: Span) -> bool:
    """Such an answer may be all there is, while the decorators always send a run span after theirs."""
    return span.scope != names.SCOPE and (names.KIND in span.attributes or "kind" in span.attributes)
