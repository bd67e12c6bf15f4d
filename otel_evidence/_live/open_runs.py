"""Follows the spans that are open in this process, and says when each run closes."""

import threading
import time
from collections.abc import Callable, Sequence
from itertools import islice

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanContext

from otel_evidence._dialects import MARKS, closes_run, is_tool
from otel_evidence._health import count_loss
from otel_evidence._health.process import after_fork
from otel_evidence._live.limits import Limits
from otel_evidence._live.nodes import Node, RunSpans
from otel_evidence._live.open_spans import TOO_LARGE, OpenSpans
from otel_evidence._model import Kind, names

# Ours with these kinds, and the span of `ev.ignore`, which has none, give no answer.
_CALL_KINDS = frozenset({Kind.ACTION.value, Kind.OBSERVATION.value, None})


class OpenRuns:
    """A complete span either closes a run, or moves up to its parent. Methods return the runs that have closed.

    `wake` is called when `sweep` may have work to do, and `ignored` gives the present value of the option `ignore`.
    """

    def __init__(self, limits: Limits, wake: Callable[[], object], ignored: Callable[[], Sequence[str]]) -> None:
        self._limits, self._wake, self._ignored = limits, wake, ignored
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        # Re-entrant: a finaliser or a signal handler may end a span while we hold it.
        self._lock = threading.RLock()
        self._open = OpenSpans(self._limits)
        self.started = self._open.started
        self._clock_ns = self._clock_steps = 0

    def __len__(self) -> int:
        """The number of runs for which something is held."""
        holders = [node for node in list(self._open.nodes.values()) if node.kept]
        return sum(not any(above.kept for above in node.ancestors()) for node in holders)

    def is_empty(self) -> bool:
        return not self._open.nodes and not self.started

    def is_open(self, context: SpanContext) -> bool:
        return id(context) in self._open.nodes

    def node_of(self, context: SpanContext) -> Node | None:
        """The node of an open span, if we saw it start. From now on `sweep` watches it."""
        with self._lock:
            node = self._open.find(context)
        self._wake()
        return node

    def end(self, span: ReadableSpan, end_ns: int) -> Sequence[RunSpans]:
        with self._lock:
            node = self._open.find(span.context)
            if node is None or node.end_ns is not None:
                return ()
            node.span, node.end_ns = span, self._open.in_order(end_ns)
            if node.raw is not None or not MARKS.isdisjoint(span.attributes or ()):
                self._mark(node)
            node.waits_since_s = time.monotonic()
            closed = () if node.children else self._complete(node, "ended")
        if self._open.kept_bytes or not node.complete:
            self._wake()
        return closed

    def is_nested(self, context: SpanContext) -> bool:
        """Whether an open agent span is part of the run above it."""
        with self._lock:
            return (node := self._open.find(context)) is not None and not self._closes_run(node)

    def run_so_far(self, context: SpanContext) -> RunSpans | None:
        """The open run around a span."""
        with self._lock:
            if (node := self._open.find(context)) is None:
                return None
            line = [node, *node.ancestors()]
            nodes = next(filter(self._closes_run, line), line[-1]).subtree()
            return RunSpans(nodes, "draft", _lost(nodes))

    def evict(self) -> list[RunSpans]:
        """Gives up on the oldest open spans, if there are too many."""
        closed = []
        with self._lock:
            nodes = self._open.catch_up()
            for node in list(islice(nodes.values(), max(0, len(nodes) - self._limits.open_spans))):
                count_loss("too_many_open_spans")
                if node.raw is not None or node.kept:
                    node.lost = f"more than {self._limits.open_spans:,} spans were open at once"
                closed += self._give_up(node, "evicted")
        return closed

    def sweep(self, idle_s: float, reason: str) -> list[RunSpans]:
        """Closes the runs that have waited this long for an open span, and those that the host let go of."""
        closed = self.evict()
        for node in self._newest_first():
            if node.end_ns is None and node.live() is None:
                closed += self._give_up(node, "abandoned")
            with self._lock:
                is_due = node.end_ns is not None and time.monotonic() - node.waits_since_s >= idle_s
                if is_due and not node.complete and (node.parent is None or self._closes_run(node)):
                    closed += self._complete(node, reason)
        return closed

    def drain(self) -> list[RunSpans]:
        """Closes everything."""
        return [run for node in self._newest_first() for run in self._give_up(node, "shutdown")]

    def _closes_run(self, node: Node) -> bool:
        is_call = node.raw is not None and node.raw.get(names.KIND) != names.RUN_KIND
        return not is_call and closes_run(node.record(), map(Node.record, node.ancestors()), self._ignored())

    def _newest_first(self) -> list[Node]:
        with self._lock:
            return list(self._open.catch_up().values())[::-1]

    def _mark(self, node: Node) -> None:
        """Notes the end of a span that has to do with an agent."""
        node.answerable |= node.raw is None or node.raw.get(names.KIND) not in _CALL_KINDS
        now_ns = self._limits.clock_ns()
        self._clock_steps += now_ns < self._clock_ns
        self._clock_ns, node.clock_steps = now_ns, self._clock_steps
        top = node
        while top.parent is not None:
            top = top.parent
            # A framework's answer may still be streaming below its root. Ours is in, so a poller cannot postpone it.
            if top.raw is None:
                top.waits_since_s = time.monotonic()
        if top.orphan:
            self._open.adopt(top, node, self._closes_run)

    def _give_up(self, node: Node, reason: str) -> list[RunSpans]:
        """Completes a span that will not end in time, if ever."""
        with self._lock:
            if node.complete:
                return []
            if node.end_ns is None:
                record = node.record()
                node.end_ns, node.waits_since_s = record.end_ns, time.monotonic()
                if is_marked := not MARKS.isdisjoint(record.attributes):
                    self._mark(node)
                if node.raw is not None:
                    node.raw = {names.STOP_REASON: reason, **node.raw}
                if is_marked or node.kept:
                    count_loss("unfinished_span")
                    node.lost = node.lost or (None if node.raw else "a span of the run never ended")
            return [] if node.children and reason == "abandoned" else self._complete(node, reason)

    def _complete(self, node: Node, reason: str) -> list[RunSpans]:
        """Completes this span, and each above it that was waiting for it alone."""
        closed: list[RunSpans] = []
        while True:
            node.complete = True
            self._open.remove(node)
            parent = node.parent if node.parent and not node.parent.complete else None
            matters = node.clock_steps is not None or node.kept or node.lost or node.children
            if matters and (run := self._settle(node, parent, reason)):
                closed.append(run)
            if parent is None:
                return closed
            del parent.children[node]
            if parent.children or parent.end_ns is None:
                return closed
            node = parent

    def _settle(self, node: Node, parent: Node | None, reason: str) -> RunSpans | None:
        """Decides what becomes of a complete span and all that it holds."""
        run = None
        if node.answerable and self._closes_run(node):
            run = self._close(node, node.subtree(), reason)
            if not any(is_tool(above.record()) for above in node.ancestors()):
                parent = None
        elif parent is None and _is_late(node):
            count_loss("late_span", len(node.kept) + 1)
        elif parent is None and node.answerable:
            if node.children or node.parent:
                node.lost = node.lost or "part of the run outlived the span above it"
            run = self._close(node, [*node.kept, node], reason)
        if parent is None:
            self._open.release(node)
        else:
            self._open.move_up(node, parent)
        return run

    def _close(self, top: Node, nodes: list[Node], reason: str) -> RunSpans:
        self._open.remember(nodes)
        still_open = {node for node in top.subtree() if not node.complete} if top.children else set()
        for node in still_open:
            node.late = True
        return RunSpans(nodes, "size_cap" if top.lost == TOO_LARGE else reason, _lost(nodes), still_open)


def _is_late(node: Node) -> bool:
    """Whether a span with no open parent is a straggler of a run, which must not be judged as a run of its own."""
    return node.late or (node.raw is not None and names.RUN_ID in node.raw and node.raw[names.KIND] != names.RUN_KIND)


def _lost(nodes: list[Node]) -> str | None:
    # Our own spans' times never run backwards; those of other libraries follow the clock.
    marked = [node for node in nodes if node.clock_steps is not None]
    if len({node.clock_steps for node in marked}) > 1 and any(node.raw is None for node in marked):
        count_loss("clock_stepped_back")
        return "the clock stepped back during the run, so the order of its spans is unknown"
    return next((node.lost for node in nodes if node.lost), None)
