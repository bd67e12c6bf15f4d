"""The parent links among the spans of a trace that have come so far."""

from collections import defaultdict
from collections.abc import Iterator

from otel_evidence._dialects import closing_span_of, is_local_root, with_results_of
from otel_evidence._model import Kind, Run, Span, lazy, names

_MAX_AGENTS = 16


class Tree:
    """Senders can make loops of the links."""

    def __init__(self, spans: dict[str, Span]) -> None:
        self.spans = spans

    @lazy
    def missing(self) -> set[str]:
        """The ids of parents that have not come."""
        return {span.parent_id for span in self.spans.values() if span.parent_id} - self.spans.keys()

    def top_of(self, run: Run) -> Span | None:
        """The span that covers the whole run: its agent span or a local root. None while that has not come."""
        span = self.spans.get(run.span_id or "")
        return span if span and is_local_root(span) else closing_span_of(run, self.spans)

    def join_agents(self, runs: list[Run]) -> list[Run]:
        """Gives each run the results of the other agents that ran before it, below a span that is still open.

        That span may be an agent, which would make them one run. A socket calls the same agent again and again.
        """
        before: dict[str | None, dict[str | None, Run]] = defaultdict(dict)
        joined = []
        for run in runs:
            top = self.top_of(run) if self.missing else None
            if top and top.parent_id in self.missing and not top.remote_parent and names.RUN_ID not in top.attributes:
                latest = before[top.parent_id]
                latest.pop(run.agent, None)
                others = [*latest.values()][-_MAX_AGENTS:]
                latest[run.agent] = run
                joined.append(with_results_of(others, run))
            else:
                joined.append(run)
        return joined

    def may_belong_to(self, run: Run) -> Iterator[str]:
        yield from filter(None, (event.span_id for event in run.events))
        if top := self.top_of(run):
            yield from self.below(top.span_id)
        yield from (span.span_id for span in self.orphans_during(run))

    def orphans_during(self, run: Run) -> Iterator[Span]:
        """The spans from the run's time whose place in the tree is not known, since their parent has not come."""
        ends = (run.span_id, *(event.span_id for event in run.events if event.kind is Kind.FINAL))
        for parent_id in self.missing:
            if self.below(parent_id).isdisjoint(ends):
                orphans = (self.spans[child] for child in self._children[parent_id])
                yield from (span for span in orphans if (run.start_ns or 0) <= span.start_ns <= (run.end_ns or 0))

    def below(self, span_id: str) -> set[str]:
        """The span and its descendants."""
        found, stack = {span_id}, [span_id]
        while stack:
            new = [child for child in self._children.get(stack.pop(), ()) if child not in found]
            found.update(new)
            stack += new
        return found

    @lazy
    def _children(self) -> dict[str | None, list[str]]:
        children = defaultdict(list)
        for span in self.spans.values():
            children[span.parent_id].append(span.span_id)
        return children
