"""The spans that are not complete yet, each tied to its parent."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanContext

from otel_evidence._model import names
from otel_evidence._pipeline.nodes import Node

_REMEMBERED_SPANS = 10_000
_MAX_ADOPTERS = 10_000


class OpenSpans:
    """Iterates from the oldest. The caller holds the lock."""

    def __init__(self) -> None:
        self._by_id: dict[int, Node] = {}
        # A host that calls `random.seed` repeats ids. The later spans are kept by the identity of their context.
        self._twins: dict[int, Node] = {}
        self._remembered: tuple[set[int], set[int]] = (set(), set())

    def __len__(self) -> int:
        return len(self._by_id) + len(self._twins)

    def __iter__(self) -> Iterator[Node]:
        return chain(self._by_id.values(), self._twins.values())

    def find(self, context: SpanContext) -> Node | None:
        return (self._twins.get(id(context)) if self._twins else None) or self._by_id.get(context.span_id)

    def add(self, span: ReadableSpan) -> None:
        context, above = span.context, span.parent
        node = Node(span, context, self.find(above) if above else None)
        if node.parent is not None:
            node.parent.children[node] = None
        elif above is not None:
            if span.instrumentation_scope and span.instrumentation_scope.name == names.VERDICT_SCOPE:
                return
            if not above.is_remote:
                node.late = any(above.span_id in ids for ids in self._remembered)
                node.orphan = not node.late
        if self._by_id.setdefault(context.span_id, node) is not node:
            self._twins[id(context)] = node

    def remove(self, node: Node) -> None:
        if self._twins.pop(id(node.context), None) is None:
            del self._by_id[node.context.span_id]

    def remember(self, closed: Iterable[Node]) -> None:
        """A span that starts below one of these is late."""
        recent, _ = self._remembered
        recent.update(node.context.span_id for node in closed)
        if len(recent) > _REMEMBERED_SPANS:
            self._remembered = (set(), recent)

    def adopt(self, orphan: Node, marked: Node) -> None:
        """Finds the run of a task that outlived the span it was started from. `marked` is at or below `orphan`."""
        orphan.orphan = False
        if orphan.closed or any(map(Node.closes_run, (marked, *marked.ancestors()))):
            return
        newest = list(islice(reversed(self._by_id.values()), _MAX_ADOPTERS))
        kin = [node for node in newest if node.context.trace_id == orphan.context.trace_id]
        kin = [node for node in kin if orphan not in (node, *node.ancestors())]
        runs = filter(Node.closes_run, kin)
        if marked.raw is not None and (run_id := marked.raw.get(names.RUN_ID)):
            orphan.parent = next((run for run in runs if run.raw and run.raw.get(names.RUN_ID) == run_id), None)
        else:
            orphan.parent = next(runs, kin[-1] if kin else None)
        if orphan.parent is not None:
            orphan.parent.children[orphan] = None
