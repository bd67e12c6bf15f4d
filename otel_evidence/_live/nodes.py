"""The SDK's spans as a tree in memory, and the records that dialects read from it."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from weakref import ref

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanContext, StatusCode

from otel_evidence._dialects import MARKS, closes_run
from otel_evidence._model import Span, SpanEvent, names

# What an SDK span with a few short attributes occupies, measured with tracemalloc.
_SPAN_BYTES = 3000


class Node:
    """One span. Most never leave these defaults, which live on the class so that making a node costs little."""

    #: The span as it ended.
    span: ReadableSpan | None = None
    ended = False
    #: Our decorators' attributes, whole and unredacted. They stand in for the span's own.
    raw: dict[str, Any] | None = None
    #: Whether the span has to do with an agent.
    marked = False
    #: The finished spans below this one that a run will need, oldest first, and their size.
    kept: "Sequence[Node]" = ()
    kept_bytes = 0
    size_bytes = 0
    #: Whether a run other than a lone tool call may be at or below this span.
    answerable = False
    #: What we lost at or below this span.
    lost: str | None = None
    #: It started below a run that had already closed.
    late = False
    #: It started below a span that had already ended, in a run that may still be open.
    orphan = False
    closed = False
    judged = False
    clock_steps = 0

    def __init__(self, span: ReadableSpan, context: SpanContext, parent: "Node | None") -> None:
        # Weak, so that we can tell when the host has let go of a span that it never ended.
        self.live = ref(span)
        self.context = context
        self.parent = parent
        #: The children that are open, or have open spans below them.
        self.children: dict[Node, None] = {}

    def closes_run(self) -> bool:
        if self.raw is not None and self.raw[names.KIND] != names.RUN_KIND:
            return False
        span = self.record()
        return not MARKS.isdisjoint(span.attributes) and closes_run(span, map(Node.record, self.ancestors()))

    def ancestors(self) -> "Iterator[Node]":
        node = self.parent
        while node is not None:
            yield node
            node = node.parent

    def subtree(self) -> "list[Node]":
        """This node and all that is held below it, open spans included."""
        branches = [self]
        for node in branches:
            branches.extend(node.children)
        return [*(kept for node in branches for kept in node.kept), *reversed(branches)]

    def measure(self) -> int:
        if self.raw is not None:
            return _SPAN_BYTES + sys.getsizeof(self.raw.get(names.TEXT))
        if self.span is None:
            return _SPAN_BYTES
        groups = [self.span.attributes, *(event.attributes for event in self.span.events)]
        return _SPAN_BYTES + sum(sum(map(sys.getsizeof, _copy(group).values())) for group in groups)

    def record(self) -> Span:
        """The span as it ended or as it is now."""
        span = self.span or self.live()
        parent = span.parent if span else self.parent and self.parent.context
        now_ns = 0 if self.span else time.time_ns()
        record = Span(
            trace_id=f"{self.context.trace_id:032x}",
            span_id=f"{self.context.span_id:016x}",
            parent_id=f"{parent.span_id:016x}" if parent else None,
            name=span.name if span else "",
            start_ns=(span and span.start_time) or now_ns,
            end_ns=(span and span.end_time) or now_ns,
            attributes=self.raw or (_copy(span.attributes) if span else {}),
            remote_parent=bool(parent and parent.is_remote),
        )
        if span is not None:
            service = span.resource.attributes.get("service.name")
            record.service = None if service is None else str(service)
            record.scope = span.instrumentation_scope.name if span.instrumentation_scope else ""
            if span.status.status_code is StatusCode.ERROR:
                record.error = span.status.description or ""
            if self.raw is None:
                record.events = tuple(SpanEvent(e.name, e.timestamp, _copy(e.attributes)) for e in span.events)
                record.dropped = span.dropped_attributes + span.dropped_events
                # The SDK cuts a value without leaving a mark, and has no public way to ask for the limit.
                record.max_attribute_chars = getattr(getattr(span, "_attributes", None), "max_value_len", None)
        return record


def records(nodes: Iterable[Node]) -> dict[Node, Span]:
    """Each node's record. A host that calls `random.seed` repeats span ids, so repeats are given ids of their own."""
    spans = {node: node.record() for node in nodes}
    taken: set[str] = set()
    for node, span in spans.items():
        if span.span_id in taken:
            span.span_id = f"{id(node):016x}"
        taken.add(span.span_id)
    for node, span in spans.items():
        if node.parent in spans:
            span.parent_id = spans[node.parent].span_id
    return spans


def _copy(attributes: Any) -> dict[str, Any]:
    # The SDK's `copy` takes no lock, and is ten times as fast as iterating.
    return dict(attributes.copy() if hasattr(attributes, "copy") else attributes or {})
