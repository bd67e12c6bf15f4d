"""Puts a trace's spans in order, whatever was repeated, lost or looped on the way."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator

from otel_evidence._model import Span

_MAX_NAMESAKES = 8


def distinct(spans: Iterable[Span]) -> list[Span]:
    """Each span once, as they started. A host that calls `random.seed` gives different spans the same id."""
    found: dict[tuple[str, int], Span] = {}
    for span in spans:
        key = (span.span_id, span.start_ns // 1000)  # Jaeger keeps only microseconds
        # A span sent twice may have had log records joined to one copy.
        if key not in found or len(span.events) > len(found[key].events):
            found[key] = span
    return sorted(found.values(), key=lambda span: (span.start_ns, -span.end_ns, span.span_id))


def top_down(spans: list[Span]) -> Iterator[tuple[Span, Span | None]]:
    """Each of the `distinct` spans with its parent, and after it. Spans that are their own ancestors come last."""
    by_id: dict[str | None, list[Span]] = defaultdict(list)
    for span in spans:
        by_id[span.span_id].append(span)
    children: dict[int, list[tuple[Span, Span | None]]] = defaultdict(list)
    for span in reversed(spans):
        namesakes = by_id.get(span.parent_id)
        parent = None if not namesakes else namesakes[0] if len(namesakes) == 1 else _parent(span, namesakes)
        children[id(parent)].append((span, parent))
    seen: set[int] = set()
    stack = children.pop(id(None), [])
    rest = iter(spans)
    while len(seen) < len(spans):
        span, parent = stack.pop() if stack else (next(rest), None)
        if id(span) not in seen:
            seen.add(id(span))
            yield span, parent
            stack += children.pop(id(span), ())


def _parent(span: Span, namesakes: list[Span]) -> Span | None:
    """Of several spans with the parent's id, the latest that was open when this one started."""
    end = max(1, bisect_right(namesakes, span.start_ns, key=lambda other: other.start_ns))
    earlier = [other for other in reversed(namesakes[max(0, end - _MAX_NAMESAKES) : end]) if other is not span]
    return next((other for other in earlier if other.end_ns >= span.start_ns), earlier[0] if earlier else None)
