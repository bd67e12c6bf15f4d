"""The spans that are not complete yet, each tied to its parent and holding the finished ones that its run needs."""

from collections.abc import Callable, Iterable
from itertools import islice
from weakref import ref

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanContext

from otel_evidence._health import count_loss
from otel_evidence._live.limits import Limits
from otel_evidence._live.nodes import Node, scope_of
from otel_evidence._model import names

TOO_LARGE = "the run had too many spans or too much text to hold, and its oldest spans were dropped"
_FULL = "open runs held too much text, and the largest were emptied"
_REMEMBERED_SPANS = 10_000
_MAX_ADOPTERS = 10_000


class OpenSpans:
    """The caller holds the lock, except to use `started`."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.kept_bytes = 0
        self._reading_ns = self._last_ns = 0
        # Both from the oldest, and by the identity of their context, since a host that calls `random.seed` repeats ids.
        #: A span waits here until we need a node for it. The processor takes out one that ends with no mark.
        self.started: dict[int, ReadableSpan] = {}
        self.nodes: dict[int, Node] = {}
        # For a context that was rebuilt: by another processor, or from a header within this process.
        self._by_id: dict[int, Node] = {}
        self._remembered: tuple[set[int], set[int]] = (set(), set())

    def catch_up(self) -> dict[int, Node]:
        """Gives each started span its node."""
        for key in list(self.started):
            if (span := self.started.pop(key, None)) is not None:
                self._add(span)
        return self.nodes

    def find(self, context: SpanContext) -> Node | None:
        return (self.catch_up() if self.started else self.nodes).get(id(context)) or self._by_id.get(context.span_id)

    def in_order(self, time_ns: int) -> int:
        """The time of a start or an end, moved by nanoseconds past those that a coarse clock gave the same time."""
        if self._reading_ns <= time_ns <= self._last_ns + 1000:  # our own spans go ahead by a microsecond each
            self._last_ns = max(time_ns, self._last_ns + 1)
        else:
            self._reading_ns = self._last_ns = time_ns
        return self._last_ns

    def _add(self, span: ReadableSpan) -> None:
        context, above = span.context, span.parent
        parent = (self.nodes.get(id(above)) or self._by_id.get(above.span_id)) if above else None
        node = Node(ref(span), context, span.resource, parent, self.in_order(span.start_time or 0))
        if parent is not None:
            parent.children[node], node.late = None, parent.late
        elif above is not None:
            if scope_of(span) == names.VERDICT_SCOPE:
                return
            if not above.is_remote:
                node.late = any(above.span_id in ids for ids in self._remembered)
                node.orphan = not node.late
        self.nodes[id(context)] = node
        self._by_id.setdefault(context.span_id, node)

    def remove(self, node: Node) -> None:
        del self.nodes[id(node.context)]
        if self._by_id.get(span_id := node.context.span_id) is node:
            del self._by_id[span_id]

    def move_up(self, node: Node, holder: Node) -> None:
        """Gives a complete span, and all that it held, to the span above it, within the caps on a run and on all."""
        node.size_bytes = node.measure()
        holder.kept += (*node.kept, node)
        holder.kept_bytes += node.kept_bytes + node.size_bytes
        self.kept_bytes += node.size_bytes
        holder.answerable |= node.answerable
        holder.lost = holder.lost or node.lost
        node.kept, node.kept_bytes = [], 0

        if len(holder.kept) > self._limits.run_spans or holder.kept_bytes > self._limits.run_bytes:
            self._shed(holder, len(holder.kept) // 2, TOO_LARGE, "run_too_large")
        if self.kept_bytes > self._limits.open_bytes:
            for heavy in sorted(self.nodes.values(), key=lambda held: -held.kept_bytes):
                self._shed(heavy, len(heavy.kept), _FULL, "buffer_full")
                if self.kept_bytes < self._limits.open_bytes * 0.9:
                    break

    def release(self, holder: Node, count: int | None = None) -> None:
        """Lets go of the spans that a node holds, or of the oldest."""
        freed = sum([node.size_bytes for node in holder.kept[:count]])
        del holder.kept[:count]
        holder.kept_bytes -= freed
        self.kept_bytes -= freed

    def _shed(self, holder: Node, count: int, lost: str, reason: str) -> None:
        """The run stays open, so its answer still gets a verdict."""
        if count:
            count_loss(reason, count)
            holder.lost = lost
            self.release(holder, count)

    def remember(self, closed: Iterable[Node]) -> None:
        """A span that starts below one of these is late."""
        recent, _ = self._remembered
        recent.update(node.context.span_id for node in closed)
        if len(recent) > _REMEMBERED_SPANS:
            self._remembered = (set(), recent)

    def adopt(self, orphan: Node, marked: Node, closes_run: Callable[[Node], bool]) -> None:
        """Finds the run of a task that outlived the span it was started from. `marked` is at or below `orphan`."""
        orphan.orphan = False
        if orphan.complete or any(map(closes_run, (marked, *marked.ancestors()))):
            return
        newest = list(islice(reversed(self.nodes.values()), _MAX_ADOPTERS))
        kin = [node for node in newest if node.context.trace_id == orphan.context.trace_id]
        kin = [node for node in kin if orphan not in (node, *node.ancestors())]
        runs = filter(closes_run, kin)
        if marked.raw is not None and (run_id := marked.raw.get(names.RUN_ID)):
            orphan.parent = next((run for run in runs if run.raw and run.raw.get(names.RUN_ID) == run_id), None)
        else:
            orphan.parent = next(runs, kin[-1] if kin else None)
        if orphan.parent is not None:
            orphan.parent.children[orphan] = None
