"""Follows the spans that are open in this process, and says when each run closes."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from opentelemetry.trace import SpanContext

from otel_evidence._dialects import MARKS, closes_run, is_tool
from otel_evidence._health import count_loss
from otel_evidence._model import Kind, names
from otel_evidence._pipeline.holdings import TOO_LARGE, Holdings
from otel_evidence._pipeline.nodes import Node

MAX_OPEN_SPANS = 50_000
_REMEMBERED_SPANS = 10_000
_MAX_ADOPTERS = 10_000
_SPAN_ID = 1  # its place in a SpanContext, which is a tuple
_CALL_KINDS = frozenset({Kind.ACTION.value, Kind.OBSERVATION.value})


@dataclass(frozen=True, slots=True)
class Closed:
    """The spans of a run that is ready to be judged, its closing span last."""

    nodes: list[Node]
    reason: str
    lost: str | None


class Buffer:
    """A span is complete once it and all below it have ended. It then closes a run, or moves up to its parent.

    Methods return what has closed, so that the caller judges it outside the lock. `wake` is called when `sweep`
    will have work to do.
    """

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self.reset()

    def reset(self) -> None:
        # Re-entrant: a finaliser or a signal handler may end a span while we hold it.
        self._lock = threading.RLock()
        self._open: dict[int, Node] = {}
        self._twins: dict[int, Node] = {}  # spans whose id is taken in `_open`, by the identity of their context
        self._waiting: dict[Node, float] = {}  # ended with spans open below, and when they last saw activity
        self._held = Holdings()
        self._remembered: tuple[set[int], set[int]] = (set(), set())
        self._clock_ns = self._clock_steps = 0

    def __len__(self) -> int:
        """The number of runs for which something is held."""
        return self._held.count_runs()

    def is_empty(self) -> bool:
        return not self._open and not self._twins

    def find(self, context: SpanContext) -> Node | None:
        return self._twins.get(id(context)) or self._open.get(context.span_id)

    # Every span of the host passes through `start` and `end`, so for one that has nothing to do with an agent they
    # take no lock, call no Python function, and read the SDK's fields in place of its properties.

    def start(self, span: Any) -> list[Closed] | None:
        context, above = span._context, span._parent
        node = Node(span)
        node.context = context
        node.children = {}
        node.parent = None
        node.slow = node.closed = False
        if above is not None:
            node.parent = parent = self.find(above) if self._twins else self._open.get(above[_SPAN_ID])
            if parent is not None:
                parent.children[node] = None
            elif span.instrumentation_scope.name == names.VERDICT_SCOPE:
                return None
            elif not above.is_remote:
                node.late = any(above.span_id in ids for ids in self._remembered)
                node.orphan = not node.late
        if self._open.setdefault(context[_SPAN_ID], node) is not node:
            self._twins[id(context)] = node
            return self._evict(self._twins)
        return self._evict(self._open) if len(self._open) > MAX_OPEN_SPANS else None

    def end(self, span: Any) -> tuple[Sequence[Closed], bool]:
        """Also returns whether this span completed its trace, as far as this process knows it."""
        span_id = span._context[_SPAN_ID]
        node = self.find(span._context) if self._twins else self._open.get(span_id)
        if node is None:
            return (), False
        if node.slow and self._end_call(node, span):
            return (), False
        try:
            marked = not MARKS.isdisjoint(span._attributes._dict)
        except AttributeError:  # a processor before us has rebuilt the span
            marked = not MARKS.isdisjoint(span.attributes)
        if not (marked or node.children or node.slow or self._twins):
            parent = node.parent
            node.closed = True
            self._open.pop(span_id, None)
            if parent is None:
                return (), True
            parent.children.pop(node, None)
            if not parent.ended:
                return (), False
            with self._lock:
                return ((), parent.closed) if parent.children or parent.closed else self._complete(parent, "ended")

        with self._lock:
            if node.ended:
                return (), False
            node.span, node.ended = span, True
            if marked or node.raw is not None:
                self._mark(node)
            if not node.children:
                return self._complete(node, "ended")
            self._waiting[node] = time.monotonic()
            if self._held.bytes or node.marked:
                self._wake()
            return (), False

    def hand_over(self, context: SpanContext, attributes: dict[str, Any]) -> bool:
        """Takes a decorator's raw attributes for an open span. False if we did not see that span start."""
        if (node := self.find(context)) is not None:
            node.raw, node.slow = attributes, True
        return node is not None

    def is_nested(self, context: SpanContext) -> bool:
        """Whether an open agent span is part of the run above it."""
        return (node := self.find(context)) is not None and not _closes_run(node)

    def run_so_far(self, context: SpanContext) -> Closed | None:
        """The open run around a span."""
        with self._lock:
            if (node := self.find(context)) is None:
                return None
            line = [node, *node.ancestors()]
            nodes = next(filter(_closes_run, line), line[-1]).subtree()
            return Closed(nodes, "draft", _lost(nodes))

    def sweep(self, idle_s: float, reason: str) -> list[Closed]:
        """Closes the runs that have waited this long for an open span, and those that the host let go of."""
        closed = []
        for node in self._newest_first():
            if not node.ended and node() is None:
                with self._lock:
                    closed += self._give_up(node, "abandoned")
        with self._lock:
            waiting = [node for node, since in self._waiting.items() if time.monotonic() - since >= idle_s]
        for node in waiting:
            with self._lock:
                if self._waiting.pop(node, None) is not None and (node.parent is None or _closes_run(node)):
                    closed += self._complete(node, reason)[0]
        return closed

    def drain(self) -> list[Closed]:
        """Closes everything."""
        closed = []
        for node in self._newest_first():
            with self._lock:
                closed += self._give_up(node, "shutdown")
        return closed

    def _newest_first(self) -> list[Node]:
        return [*reversed(self._twins.copy().values()), *reversed(self._open.copy().values())]

    def _evict(self, nodes: dict[int, Node]) -> list[Closed] | None:
        if len(nodes) <= MAX_OPEN_SPANS:
            return None
        count_loss("too_many_open_spans")
        with self._lock:
            [oldest] = islice(nodes.values(), 1)
            if oldest.slow:
                oldest.lost = f"more than {MAX_OPEN_SPANS:,} spans were open at once"
            return self._give_up(oldest, "evicted")

    def _end_call(self, node: Node, span: Any) -> bool:
        """The short way for the commonest case: our own action or observation, directly below an open span of ours."""
        with self._lock:
            parent = node.parent
            if parent is None or parent.raw is None or parent.ended or node.children or self._twins or self._waiting:
                return False
            if node.raw is None or node.raw[names.KIND] not in _CALL_KINDS:
                return False
            node.span = span
            node.ended = node.closed = node.marked = True
            self._stamp(node)
            self._held.move_up(node, parent)
            self._open.pop(node.context[_SPAN_ID], None)  # type: ignore[arg-type]
            parent.children.pop(node, None)
        self._wake()
        return True

    def _stamp(self, node: Node) -> None:
        now_ns = time.time_ns()
        self._clock_steps += now_ns < self._clock_ns
        self._clock_ns, node.clock_steps = now_ns, self._clock_steps

    def _mark(self, node: Node) -> None:
        node.marked = True
        node.answerable |= node.raw is None or node.raw[names.KIND] not in _CALL_KINDS
        self._stamp(node)
        top = node
        while top.parent is not None:
            top = top.parent
            # A framework's answer may still be streaming below its root. Ours is in, so a poller cannot postpone it.
            if top.ended and top.raw is None and top in self._waiting:
                self._waiting[top] = time.monotonic()
        if top.orphan:
            self._adopt(top, node)

    def _adopt(self, top: Node, marked: Node) -> None:
        """Finds the run of a task that outlived the span it was started from."""
        top.orphan = False
        line = [marked, *marked.ancestors()]
        if top.closed or any(map(_closes_run, line)):
            return
        newest = list(islice(reversed(self._open.values()), _MAX_ADOPTERS))
        kin = [node for node in newest if node.context.trace_id == top.context.trace_id]
        kin = [node for node in kin if top not in (node, *node.ancestors())]
        if marked.raw is not None and (run_id := marked.raw.get(names.RUN_ID)):
            runs = (node for node in kin if node.raw and node.raw.get(names.RUN_ID) == run_id and _closes_run(node))
            top.parent = next(runs, None)
        else:
            top.parent = next(filter(_closes_run, kin), kin[-1] if kin else None)
        if top.parent is not None:
            top.parent.children[top] = None

    def _give_up(self, node: Node, reason: str) -> list[Closed]:
        """Completes a span that will not end in time, if ever."""
        if node.closed:
            return []
        if not node.ended:
            node.ended = True
            if not MARKS.isdisjoint(node.record().attributes):
                self._mark(node)
            if node.marked or node.kept:
                count_loss("unfinished_span")
            if node.raw is not None:
                node.raw = {names.STOP_REASON: reason, **node.raw}
            elif node.marked or node.kept:
                node.lost = node.lost or "a span of the run never ended"
        if node.children and reason == "abandoned":
            self._waiting.setdefault(node, time.monotonic())
            return []
        return self._complete(node, reason)[0]

    def _complete(self, node: Node, reason: str) -> tuple[list[Closed], bool]:
        closed: list[Closed] = []
        while True:
            node.closed = True
            if self._open.get(span_id := node.context.span_id) is node:
                del self._open[span_id]
            else:
                self._twins.pop(id(node.context), None)
            if self._waiting:
                self._waiting.pop(node, None)
            if node.marked or node.kept or node.lost or node.children:
                closed += self._settle(node, reason)
            parent = node.parent
            if parent is None or parent.closed:
                return closed, True
            parent.children.pop(node, None)
            if parent.children or not parent.ended:
                return closed, False
            node = parent

    def _settle(self, node: Node, reason: str) -> list[Closed]:
        """Decides what becomes of a complete span and all that it holds."""
        parent = node.parent if node.parent and not node.parent.closed else None
        closed = []
        if node.answerable and _closes_run(node):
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
                self._waiting.setdefault(parent, time.monotonic())
            self._wake()
        return closed

    def _close(self, top: Node, nodes: list[Node], reason: str) -> Closed:
        recent, _ = self._remembered
        recent.update(node.context.span_id for node in nodes)
        if len(recent) > _REMEMBERED_SPANS:
            self._remembered = (set(), recent)
        return Closed(nodes, "size_cap" if top.lost == TOO_LARGE else reason, _lost(nodes))


def _closes_run(node: Node) -> bool:
    if node.raw is not None and node.raw[names.KIND] != names.RUN_KIND:
        return False
    span = node.record()
    return not MARKS.isdisjoint(span.attributes) and closes_run(span, (above.record() for above in node.ancestors()))


def _is_late(node: Node) -> bool:
    """Whether a span with no open parent is a straggler of a run, which must not be judged as a run of its own."""
    ours = node.raw is not None and names.RUN_ID in node.raw
    return node.late or ours or any(above.judged for above in node.ancestors())


def _lost(nodes: list[Node]) -> str | None:
    # Our own spans' times never run backwards; those of other libraries follow the clock.
    marked = [node for node in nodes if node.marked]
    if len({node.clock_steps for node in marked}) > 1 and any(node.raw is None for node in marked):
        count_loss("clock_stepped_back")
        return "the clock stepped back during the run, so the order of its spans is unknown"
    return next((node.lost for node in nodes if node.lost), None)
