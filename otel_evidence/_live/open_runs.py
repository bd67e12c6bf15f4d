"""Follows the spans that are open in this process, and says when each run closes."""

import threading
import time
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanContext

from otel_evidence._dialects import MARKS, closes_run, is_tool
from otel_evidence._health import count_loss
from otel_evidence._health.process import after_fork
from otel_evidence._live.kept_spans import TOO_LARGE, KeptSpans
from otel_evidence._live.limits import Limits
from otel_evidence._live.nodes import Node, RunSpans
from otel_evidence._live.open_spans import OpenSpans
from otel_evidence._model import Kind, names

# Ours with these kinds, and the span of `ev.ignore`, which has none, give no answer.
_CALL_KINDS = frozenset({Kind.ACTION.value, Kind.OBSERVATION.value, None})


class OpenRuns:
    """A span is complete once it and all below it have ended. It then closes a run, or moves up to its parent.

    Methods return the runs that have closed. `wake` is called when `sweep` may have work to do.
    """

    def __init__(self, wake: Callable[[], None], limits: Limits, clock: Callable[[], float] = time.monotonic) -> None:
        self._wake, self._limits, self._clock = wake, limits, clock
        self.ignore: Sequence[str] = ()
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        #: Where the processor puts each span that starts. It takes out again one that ends with no mark.
        self.started: dict[int, ReadableSpan] = {}
        # Re-entrant: a finaliser or a signal handler may end a span while we hold it.
        self._lock = threading.RLock()
        self._open = OpenSpans()
        self._held = KeptSpans(self._limits)
        self._waiting: dict[Node, float] = {}  # ended with spans open below, and since when
        self._clock_ns = self._clock_steps = 0

    def __len__(self) -> int:
        """The number of runs for which something is held."""
        return self._held.count_runs()

    def is_empty(self) -> bool:
        return not self._open and not self.started

    def is_open(self, context: SpanContext) -> bool:
        return self._open.has(context)

    def end(self, span: ReadableSpan, end_ns: int) -> tuple[Sequence[RunSpans], Node | None]:
        """Also returns the local root, if this span was the last below it."""
        with self._lock:
            node = self._find(span.context)
            if node is None or node.ended:
                return (), None
            node.span, node.ended, node.end_ns = span, True, self._open.in_order(end_ns)
            if node.raw is not None or not MARKS.isdisjoint(span.attributes or ()):
                self._mark(node)
            if node.children:
                self._waiting[node] = self._clock()
                self._wake()
                return (), None
            parent = node.parent
            if node.answerable or not node.marked or parent is None or parent.ended:
                return self._complete(node, "ended")
            # A call of ours below an open span, the commonest case. `_complete` would come to the same.
            node.closed = True
            self._open.remove(node)
            del parent.children[node]
            self._held.move_up(node, parent)
            return (), None

    def hand_over(self, context: SpanContext, attributes: dict[str, Any]) -> bool:
        """Takes a decorator's raw attributes for an open span. False if we did not see that span start."""
        with self._lock:
            if (node := self._find(context)) is not None:
                node.raw = attributes
        return node is not None

    def is_nested(self, context: SpanContext) -> bool:
        """Whether an open agent span is part of the run above it."""
        with self._lock:
            return (node := self._find(context)) is not None and not self._closes_run(node)

    def run_so_far(self, context: SpanContext) -> RunSpans | None:
        """The open run around a span."""
        with self._lock:
            if (node := self._find(context)) is None:
                return None
            line = [node, *node.ancestors()]
            nodes = next(filter(self._closes_run, line), line[-1]).subtree()
            return RunSpans(nodes, "draft", _lost(nodes))

    def evict(self) -> list[RunSpans]:
        """Gives up on the oldest open spans, if there are too many."""
        closed = []
        with self._lock:
            self._catch_up()
            for node in list(islice(self._open, max(0, len(self._open) - self._limits.open_spans))):
                count_loss("too_many_open_spans")
                if node.raw is not None or node.kept:
                    node.lost = f"more than {self._limits.open_spans:,} spans were open at once"
                closed += self._give_up(node, "evicted")
        return closed

    def sweep(self, idle_s: float, reason: str) -> list[RunSpans]:
        """Closes the runs that have waited this long for an open span, and those that the host let go of."""
        if self.is_empty():
            return []
        closed = self.evict()
        for node in self._newest_first():
            if not node.ended and node.live() is None:
                with self._lock:
                    closed += self._give_up(node, "abandoned")
        for node, since in self._waiting.copy().items():
            with self._lock:
                is_due = self._clock() - since >= idle_s and self._waiting.pop(node, None) is not None
                if is_due and (node.parent is None or self._closes_run(node)):
                    closed += self._complete(node, reason)[0]
        return closed

    def drain(self) -> list[RunSpans]:
        """Closes everything."""
        closed = []
        for node in self._newest_first():
            with self._lock:
                closed += self._give_up(node, "shutdown")
        return closed

    def _closes_run(self, node: Node) -> bool:
        is_call = node.raw is not None and node.raw.get(names.KIND) != names.RUN_KIND
        return not is_call and closes_run(node.record(), map(Node.record, node.ancestors()), self.ignore)

    def _catch_up(self) -> None:
        for key in list(self.started):
            if (span := self.started.pop(key, None)) is not None:
                self._open.add(span)

    def _find(self, context: SpanContext) -> Node | None:
        if self.started:
            self._catch_up()
            self._wake()
        return self._open.find(context)

    def _newest_first(self) -> list[Node]:
        with self._lock:
            self._catch_up()
            return list(self._open)[::-1]

    def _mark(self, node: Node) -> None:
        node.marked = True
        node.answerable |= node.raw is None or node.raw.get(names.KIND) not in _CALL_KINDS
        now_ns = time.time_ns()
        self._clock_steps += now_ns < self._clock_ns
        self._clock_ns, node.clock_steps = now_ns, self._clock_steps
        top = node
        while top.parent is not None:
            top = top.parent
            # A framework's answer may still be streaming below its root. Ours is in, so a poller cannot postpone it.
            if top.ended and top.raw is None and top in self._waiting:
                self._waiting[top] = self._clock()
        top.has_marks = True
        if top.orphan:
            self._open.adopt(top, node, self._closes_run)

    def _give_up(self, node: Node, reason: str) -> list[RunSpans]:
        """Completes a span that will not end in time, if ever."""
        if node.closed:
            return []
        if not node.ended:
            node.ended, node.end_ns = True, node.record().end_ns
            if not MARKS.isdisjoint(node.record().attributes):
                self._mark(node)
            if node.marked or node.kept:
                count_loss("unfinished_span")
            if node.raw is not None:
                node.raw = {names.STOP_REASON: reason, **node.raw}
            elif node.marked or node.kept:
                node.lost = node.lost or "a span of the run never ended"
        if node.children and reason == "abandoned":
            self._waiting.setdefault(node, self._clock())
            return []
        return self._complete(node, reason)[0]

    def _complete(self, node: Node, reason: str) -> tuple[list[RunSpans], Node | None]:
        closed: list[RunSpans] = []
        while True:
            node.closed = True
            self._open.remove(node)
            if self._waiting:
                self._waiting.pop(node, None)
            parent = node.parent if node.parent and not node.parent.closed else None
            if node.marked or node.kept or node.lost or node.children:
                closed += self._settle(node, parent, reason)
            if parent is None:
                return closed, node
            del parent.children[node]
            if parent.children or not parent.ended:
                return closed, None
            node = parent

    def _settle(self, node: Node, parent: Node | None, reason: str) -> list[RunSpans]:
        """Decides what becomes of a complete span and all that it holds."""
        closed = []
        if node.answerable and self._closes_run(node):
            closed.append(self._close(node, node.subtree(), reason))
            if not any(is_tool(above.record()) for above in node.ancestors()):
                parent = None
        elif parent is None and _is_late(node):
            count_loss("late_span", len(node.kept) + 1)
        elif parent is None and node.answerable:
            if node.children or node.parent:
                node.lost = node.lost or "part of the run outlived the span above it"
            closed.append(self._close(node, [*node.kept, node], reason))
        if parent is None:
            self._held.release(node)
        else:
            self._held.move_up(node, parent)
            if parent.ended:
                self._waiting.setdefault(parent, self._clock())
        return closed

    def _close(self, top: Node, nodes: list[Node], reason: str) -> RunSpans:
        self._open.remember(nodes)
        top.closed_run = True
        still_open = {node for node in nodes if not node.closed} if top.children else ()
        return RunSpans(nodes, "size_cap" if top.lost == TOO_LARGE else reason, _lost(nodes), still_open)


def _is_late(node: Node) -> bool:
    """Whether a span with no open parent is a straggler of a run, which must not be judged as a run of its own."""
    ours = node.raw is not None and names.RUN_ID in node.raw and node.raw[names.KIND] != names.RUN_KIND
    return node.late or ours or (node.parent is not None and any(above.closed_run for above in node.ancestors()))


def _lost(nodes: list[Node]) -> str | None:
    # Our own spans' times never run backwards; those of other libraries follow the clock.
    marked = [node for node in nodes if node.marked]
    if len({node.clock_steps for node in marked}) > 1 and any(node.raw is None for node in marked):
        count_loss("clock_stepped_back")
        return "the clock stepped back during the run, so the order of its spans is unknown"
    return next((node.lost for node in nodes if node.lost), None)
