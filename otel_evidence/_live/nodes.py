"""The SDK's spans as a tree in memory, and the records that dialects read from it."""

import sys
import time
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import ref

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanContext, StatusCode

from otel_evidence._health.sdk_compat import max_attribute_chars
from otel_evidence._model import Span, SpanEvent, names

#: What an SDK span with a few short attributes occupies, measured with tracemalloc.
SPAN_BYTES = 3000
_BORROWED = {names.OPERATION, names.AGENT_NAME, names.TOOL_NAME, names.TOOL_CALL_ID, names.OUTPUT_TYPE}


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """One span. It is complete once it and all below it have ended, or we have stopped waiting for that."""

    #: Weak, so that we can tell when the host has let go of a span that it never ended.
    live: ref[ReadableSpan]
    context: SpanContext
    resource: Resource
    parent: "Node | None"
    start_ns: int
    end_ns: int | None = None
    #: On the monotonic clock: since when it has waited for the spans that are open below it.
    waits_since_s: float = 0.0
    #: The span as it ended.
    span: ReadableSpan | None = None
    #: Our decorators' attributes, whole and unredacted. They stand in for the span's own.
    raw: dict[str, Any] | None = None
    #: The children that are not complete.
    children: "dict[Node, None]" = field(default_factory=dict)
    #: The complete spans below this one that a run will need, oldest first, and their size.
    kept: "list[Node]" = field(default_factory=list)
    kept_bytes: int = 0
    size_bytes: int = 0
    #: What we lost at or below this span.
    lost: str | None = None
    #: Whether it has ended with an agent's attributes, and how often the clock had stepped back by then.
    is_marked: bool = False
    clock_steps: int = 0
    #: A run above it has closed.
    late: bool = False
    #: It started below a span that had already ended, in a run that may still be open.
    seeks_run: bool = False
    complete: bool = False
    judged: bool = False
    #: It is known to be, or to hold, more of a run than tool calls.
    is_agents: bool = False
    #: What must live for as long as this span is open or waits for a verdict.
    pinned: object = None

    def ancestors(self) -> "Iterator[Node]":
        node = self.parent
        while node is not None:
            yield node
            node = node.parent

    def subtree(self) -> "list[Node]":
        """All that is held below this node, open spans included, and then the node itself."""
        branches = [self]
        for node in branches:
            branches.extend(node.children)
        return [*(kept for node in branches for kept in node.kept), *reversed(branches)]

    def measure(self) -> int:
        if self.raw is not None:
            return SPAN_BYTES + sys.getsizeof(self.raw.get(names.TEXT))
        return SPAN_BYTES + (content_bytes(self.span) if self.span else 0)

    def record(self) -> Span:
        """The span as it ended or as it is now."""
        span, raw = self.span or self.live(), self.raw
        parent = span.parent if span else self.parent and self.parent.context
        record = Span(
            f"{self.context.trace_id:032x}",
            f"{self.context.span_id:016x}",
            f"{parent.span_id:016x}" if parent else None,
            span.name if span else "",
            self.start_ns,
            self.end_ns or max(self.start_ns, time.time_ns()),
            raw or (attributes_of(span) if span else {}),
            error=raw.get(names.ERROR) if raw else None,
            remote_parent=bool(parent and parent.is_remote),
        )
        if span is not None:
            record.scope = scope_of(span)
            if record.error is None and span.status.status_code is StatusCode.ERROR:
                record.error = span.status.description or ""
            if raw is None:
                record.events = tuple(SpanEvent(e.name, e.timestamp, attributes_of(e)) for e in span.events)
                record.dropped = span.dropped_attributes + span.dropped_events
                record.max_attribute_chars = max_attribute_chars(span)
            elif raw.get(names.KIND) == names.RUN_KIND:
                record.attributes = added_by_others(attributes_of(span)) | raw  # such as a session's id
        return record

    def as_ended(self) -> ReadableSpan:
        """The SDK's span, or a stand-in for one that it has not seen end."""
        if self.span is not None and self.span.end_time:
            return self.span
        return ReadableSpan(
            "", self.context, None, self.resource, start_time=self.start_ns, end_time=self.record().end_ns
        )


class RunSpans(NamedTuple):
    """The spans of a run, its closing span last."""

    nodes: list[Node]
    #: Why it closed, and what we lost of it.
    reason: str
    lost: str | None
    still_open: Container[Node] = ()

    @property
    def size_bytes(self) -> int:
        return sum([node.size_bytes for node in self.nodes])

    def records(self) -> tuple[list[Span], list[Span], Mapping[str, Node]]:
        """A record for each node, one for each span above the run, and the node of each id, by default the last."""
        spans = {node: node.record() for node in self.nodes}
        about = self.nodes[-1].resource.attributes
        service, release = (str(about[key]) if key in about else None for key in ("service.name", "service.version"))
        by_id: dict[str, Node] = defaultdict(lambda: self.nodes[-1])
        for node, span in spans.items():
            span.service, span.release = service, release
            if span.span_id in by_id:  # a host that calls `random.seed` repeats ids
                span.span_id = f"{id(node):016x}"
            by_id[span.span_id] = node
        for node, span in spans.items():
            if node.parent in spans:
                span.parent_id = spans[node.parent].span_id
        return list(spans.values()), [node.record() for node in self.nodes[-1].ancestors()], by_id


def scope_of(span: ReadableSpan) -> str:
    return scope.name if (scope := span.instrumentation_scope) else ""


def is_ours(span: ReadableSpan) -> bool:
    return scope_of(span) in (names.SCOPE, names.VERDICT_SCOPE)


def added_by_others(attributes: dict[str, Any]) -> dict[str, Any]:
    """What the host or another processor has put on a span of ours."""
    return {key: value for key, value in attributes.items() if not key.startswith("evidence.") and key not in _BORROWED}


def attributes_of(holder: Any) -> dict[str, Any]:
    """A copy of a span's or an event's attributes. The SDK's `copy` is ten times as fast as iterating."""
    attributes = holder.attributes
    return dict(attributes.copy() if hasattr(attributes, "copy") else attributes or {})


def content_bytes(span: ReadableSpan) -> int:
    """No less than what the span takes in OTLP, and usually not much more."""
    return 200 + _bytes_of(map(attributes_of, (span, *span.events)))


def _bytes_of(values: Iterable[Any]) -> int:
    size = 0
    for value in values:
        if type(value) is str:
            size += 8 + (len(value) if value.isascii() else 3 * len(value))
        elif isinstance(value, dict):
            size += sum(map(len, value)) + _bytes_of(value.values())
        elif isinstance(value, tuple | list):
            size += _bytes_of(value)
        else:
            size += 16 + (len(value) if isinstance(value, bytes | str) else 0)
    return size
