"""The spans that are not complete yet, each tied to its parent."""

from collections.abc import Callable, Iterable
from itertools import islice
from weakref import ref

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanContext

from otel_evidence._live.nodes import Node, scope_of
from otel_evidence._model import names

_REMEMBERED_SPANS = 10_000
_MAX_ADOPTERS = 10_000


class OpenSpans:
    """The caller holds the lock, except to use `started`."""

    def __init__(self) -> None:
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
