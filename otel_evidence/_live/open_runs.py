"""Follows the spans that are open in this process, and says when each run closes."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from weakref import ref

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanContext

from otel_evidence._dialects import MARKS, closes_run, is_marked, is_tool
from otel_evidence._health import count_loss
from otel_evidence._health.process import PerProcess
from otel_evidence._live.limits import Limits
from otel_evidence._live.nodes import Node, RunSpans, scope_of
from otel_evidence._model import Kind, names

_TOO_LARGE = "the run had too many spans or too much text to hold, and its oldest spans were dropped"
_FULL = "open runs held too much text, and the largest were emptied"
_REMEMBERED_SPANS = 10_000
_MAX_ADOPTERS = 10_000
_FIRST_STEPS = 8


class OpenRuns(PerProcess):
    """A tree with a `Node` for each open span. Methods return the runs that have closed.

    `ignored` gives the present value of the option `ignore`.
    """

    def __init__(self, limits: Limits, ignored: Callable[[], Sequence[str]]) -> None:
        self._limits, self._ignored = limits, ignored
        super().__init__()

    def _reset(self) -> None:
        # Re-entrant: a finaliser or a signal handler may end a span while we hold it.
        self._lock = threading.RLock()
        # Both from the oldest, and by the identity of their context, since a host that calls `random.seed` repeats ids.
        #: A span waits here until we need a node for it. The processor takes out one that ends with no mark.
        self.started: dict[int, ReadableSpan] = {}
        self.nodes: dict[int, Node] = {}
        # For a context that was rebuilt: by another processor, or from a header within this process.
        self._by_id: dict[int, Node] = {}
        #: The ids of the spans of closed runs, recent and older. A span that starts below one of them is late.
        self._closed_ids: tuple[set[int], set[int]] = (set(), set())
        self.kept_bytes = self._clock_ns = self._clock_steps = self._reading_ns = self._last_ns = 0

    def end(self, span: ReadableSpan, end_ns: int) -> Sequence[RunSpans]:
        """A span is complete once it and all below it have ended."""
        with self._lock:
            node = self.node_of(span.context)
            if node is None or node.end_ns is not None:
                return ()
            node.span = span
            self._note_end(node, self._in_order(end_ns), node.raw or span.attributes or ())
            return () if node.children else self._complete(node, "ended")

    def _complete(self, node: Node, reason: str) -> list[RunSpans]:
        """Completes this span, and each above it that was waiting for it alone."""
        closed: list[RunSpans] = []
        while True:
            parent = self._remove(node)
            closed += self._settle(node, parent, reason)
            if parent is None or parent.children or parent.end_ns is None:
                return closed
            node = parent

    def _settle(self, node: Node, parent: Node | None, reason: str) -> Sequence[RunSpans]:
        """An agent's span closes its run. Any other moves up into its parent's `kept`, with all that it holds."""
        if not (node.is_marked or node.kept or node.lost or node.children):  # a span of the host's own
            return ()
        run, node.size_bytes = None, node.measure()
        if node.is_marked and self._closes_run(node):
            run = self._close(node.subtree(), reason)
            if not any(is_tool(above.record()) for above in node.ancestors()):  # else the outer run inherits from it
                parent = None
        elif parent is None:
            run = self._close_without_agent(node, reason)
        if parent is None:
            self._release(node, len(node.kept))
        else:
            self._move_up(node, parent)
        return [run] if run else ()

    def __len__(self) -> int:
        """The number of runs for which something is held."""
        holders = [node for node in list(self.nodes.values()) if node.kept]
        return sum(not any(above.kept for above in node.ancestors()) for node in holders)

    def trace_ids(self) -> Iterator[int]:
        """Of the open runs. A server that only runs tools has none, and its caller's verdict waits for its spans."""
        for node in list(self.nodes.values()):
            if node.raw is None and node.kept and not node.is_agents:
                spans = (one.record() for one in (*node.kept[:_FIRST_STEPS], node) if one.raw is None)
                node.is_agents = any(is_marked(span) and not is_tool(span) for span in spans)
            if node.raw is not None or node.is_agents:
                yield node.context.trace_id

    def is_empty(self) -> bool:
        return not self.nodes and not self.started

    def node_of(self, context: SpanContext) -> Node | None:
        """The node of an open span, if we saw it start."""
        with self._lock:
            if self.started:
                self._catch_up()
            return self.nodes.get(id(context)) or self._by_id.get(context.span_id)

    def is_nested(self, context: SpanContext) -> bool:
        """Whether an open agent span is part of the run above it."""
        return (node := self.node_of(context)) is not None and not self._closes_run(node)

    def run_so_far(self, context: SpanContext) -> RunSpans | None:
        """The open run around a span."""
        with self._lock:
            if (node := self.node_of(context)) is None:
                return None
            line = [node, *node.ancestors()]
            nodes = next(filter(self._closes_run, line), line[-1]).subtree()
            return RunSpans(nodes, "draft", _lost(nodes))

    def sweep(self, idle_s: float, reason: str) -> list[RunSpans]:
        """Gives up on spans beyond the cap or let go by the host, on runs idle this long, and at shutdown on all."""
        closed = []
        with self._lock:
            self._catch_up()
            for node in list(self.nodes.values())[: -self._limits.open_spans]:
                count_loss("too_many_open_spans")
                if node.raw is not None or node.kept:
                    node.lost = f"more than {self._limits.open_spans:,} spans were open at once"
                closed += self._give_up(node, "evicted")
        for node in list(self.nodes.values())[::-1]:
            with self._lock:
                if reason == "shutdown":
                    closed += self._give_up(node, reason)
                elif node.end_ns is None and node.live() is None:
                    closed += self._give_up(node, "abandoned")
                is_due = node.end_ns is not None and time.monotonic() - node.waits_since_s >= idle_s
                if is_due and not node.complete and (node.parent is None or self._closes_run(node)):
                    closed += self._complete(node, reason)
        return closed

    def _catch_up(self) -> None:
        """Gives each started span its node."""
        for key in list(self.started):
            if (span := self.started.pop(key, None)) is None:
                continue
            context, above = span.context, span.parent
            parent = (self.nodes.get(id(above)) or self._by_id.get(above.span_id)) if above else None
            node = Node(ref(span), context, span.resource, parent, self._in_order(span.start_time or 0))
            if parent is not None:
                parent.children[node], node.late = None, parent.late
            elif above is not None and scope_of(span) == names.VERDICT_SCOPE:
                continue
            elif above is not None and not above.is_remote:
                node.late = any(above.span_id in ids for ids in self._closed_ids)
                node.seeks_run = not node.late
            self.nodes[key] = node
            self._by_id.setdefault(context.span_id, node)

    def _in_order(self, time_ns: int) -> int:
        """The time of a start or an end, moved by nanoseconds past those that a coarse clock gave the same time."""
        if self._reading_ns <= time_ns <= self._last_ns + 1000:  # our own spans go ahead by a microsecond each
            self._last_ns = max(time_ns, self._last_ns + 1)
        else:
            self._reading_ns = self._last_ns = time_ns
        return self._last_ns

    def _closes_run(self, node: Node) -> bool:
        is_call = node.raw is not None and node.raw.get(names.KIND) != names.RUN_KIND
        return not is_call and closes_run(node.record(), map(Node.record, node.ancestors()), self._ignored())

    def _note_end(self, node: Node, end_ns: int, attributes: Iterable[str]) -> None:
        node.end_ns, node.waits_since_s = end_ns, time.monotonic()
        if MARKS.isdisjoint(attributes):
            return
        now_ns = self._limits.clock_ns()
        self._clock_steps += now_ns < self._clock_ns
        self._clock_ns, node.is_marked, node.clock_steps = now_ns, True, self._clock_steps
        top = node
        while top.parent is not None:
            top = top.parent
            # A framework's answer may still be streaming below its root. Ours is in, so a poller cannot postpone it.
            if top.raw is None:
                top.waits_since_s = time.monotonic()
        if top.seeks_run:
            top.seeks_run = False
            if not (top.complete or any(map(self._closes_run, (node, *node.ancestors())))):
                self._adopt(top, node.raw and node.raw.get(names.RUN_ID))

    def _adopt(self, task: Node, run_id: object) -> None:
        """Finds the run of a task that outlived the span it was started from. Our own spans know the run's id."""
        newest = list(islice(reversed(self.nodes.values()), _MAX_ADOPTERS))
        kin = [node for node in newest if node.context.trace_id == task.context.trace_id]
        kin = [node for node in kin if task not in (node, *node.ancestors())]
        runs = filter(self._closes_run, kin)
        if run_id:
            task.parent = next((run for run in runs if run.raw and run.raw.get(names.RUN_ID) == run_id), None)
        else:
            task.parent = next(runs, kin[-1] if kin else None)
        if task.parent is not None:
            task.parent.children[task] = None

    def _give_up(self, node: Node, reason: str) -> list[RunSpans]:
        """Completes a span that will not end in time, if ever."""
        if node.end_ns is None:
            record = node.record()
            self._note_end(node, record.end_ns, record.attributes)
            if node.raw is not None:
                node.raw = {names.STOP_REASON: reason, **node.raw}
            if node.is_marked or node.kept:
                count_loss("unfinished_span")
                node.lost = node.lost or (None if node.raw else "a span of the run never ended")
        return [] if node.complete or (node.children and reason == "abandoned") else self._complete(node, reason)

    def _remove(self, node: Node) -> Node | None:
        """Takes a complete span out of the tree. Returns its parent, if that is still there."""
        node.complete = True
        del self.nodes[id(node.context)]
        if self._by_id.get(span_id := node.context.span_id) is node:
            del self._by_id[span_id]
        if node.parent is None or node.parent.complete:
            return None
        del node.parent.children[node]
        return node.parent

    def _close(self, nodes: list[Node], reason: str) -> RunSpans:
        top, (recent, _) = nodes[-1], self._closed_ids
        recent.update(node.context.span_id for node in nodes)
        if len(recent) > _REMEMBERED_SPANS:
            self._closed_ids = (set(), recent)
        still_open = {node for node in top.subtree() if not node.complete} if top.children else set()
        for node in still_open:
            node.late = True
        return RunSpans(nodes, "size_cap" if top.lost == _TOO_LARGE else reason, _lost(nodes), still_open)

    def _close_without_agent(self, root: Node, reason: str) -> RunSpans | None:
        """A span with no open parent closes a run if it holds an answer, unless it is a straggler of another run."""
        if root.late or (root.raw and names.RUN_ID in root.raw and root.raw[names.KIND] != names.RUN_KIND):
            count_loss("late_span", len(root.kept) + 1)
        elif root.lost or any(map(_may_answer, (root, *root.kept))):
            if root.children or root.parent:
                root.lost = root.lost or "part of the run outlived the span above it"
            return self._close([*root.kept, root], reason)
        return None

    def _move_up(self, node: Node, holder: Node) -> None:
        """Gives a complete span, and all that it held, to the span above it, within the caps on a run and on all."""
        holder.kept += (*node.kept, node)
        holder.kept_bytes += node.kept_bytes + node.size_bytes
        self.kept_bytes += node.size_bytes
        holder.lost = holder.lost or node.lost
        node.kept, node.kept_bytes = [], 0

        # A run that sheds spans stays open, so its answer still gets a verdict.
        if len(holder.kept) > self._limits.run_spans or holder.kept_bytes > self._limits.run_bytes:
            self._shed(holder, len(holder.kept) // 2, _TOO_LARGE, "run_too_large")
        if self.kept_bytes > self._limits.open_bytes:
            for heavy in sorted(self.nodes.values(), key=lambda held: -held.kept_bytes):
                self._shed(heavy, len(heavy.kept), _FULL, "buffer_full")
                if self.kept_bytes < self._limits.open_bytes * 0.9:
                    break

    def _shed(self, holder: Node, count: int, lost: str, reason: str) -> None:
        if count:
            count_loss(reason, count)
            holder.lost = lost
            self._release(holder, count)

    def _release(self, holder: Node, count: int) -> None:
        """Lets go of the oldest spans that a node holds."""
        freed = sum([node.size_bytes for node in holder.kept[:count]])
        del holder.kept[:count]
        holder.kept_bytes -= freed
        self.kept_bytes -= freed


def _may_answer(node: Node) -> bool:
    """Our calls, and the span of `ev.ignore`, which has no kind, give no answer."""
    is_call = node.raw is not None and node.raw.get(names.KIND) in (Kind.ACTION, Kind.OBSERVATION, None)
    return node.is_marked and not is_call


def _lost(nodes: list[Node]) -> str | None:
    # Our own spans' times never run backwards; those of other libraries follow the clock.
    marked = [node for node in nodes if node.is_marked]
    if len({node.clock_steps for node in marked}) > 1 and any(node.raw is None for node in marked):
        count_loss("clock_stepped_back")
        return "the clock stepped back during the run, so the order of its spans is unknown"
    return next((node.lost for node in nodes if node.lost), None)
