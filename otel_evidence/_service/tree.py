"""What the spans that have come so far say about those still to come.

A receiver sees spans only once they have ended. A missing parent may be the agent, still at work, or a socket that
stays open for hours; the span below it has to tell which.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

from otel_evidence._dialects import MARKS, closes_run, is_tool
from otel_evidence._model import Kind, Run, Span, lazy, names

_OPENINFERENCE = "openinference.instrumentation."
_LLAMA_INDEX_ENTRIES = (".run", ".query", ".aquery", ".chat", ".achat")


def _is_chain(span: Span) -> bool:
    return span.attributes.get("openinference.span.kind") == "CHAIN"


#: Spans that look like a whole agent, but that their framework always puts below another span of the same run.
_INNER_STEPS: tuple[Callable[[Span], bool], ...] = (
    lambda span: "langgraph_node" in str(span.attributes.get("metadata")),
    lambda span: "graph.node.id" in span.attributes,  # one of several agents that hand over to each other
    lambda span: _is_chain(span) and span.scope.removeprefix(_OPENINFERENCE) in ("openai_agents", "smolagents"),
    lambda span: span.scope == f"{_OPENINFERENCE}llama_index" and not span.name.endswith(_LLAMA_INDEX_ENTRIES),
    lambda span: span.name.endswith(".workflow") and span.attributes.get(names.OPERATION) == "invoke_agent",
    lambda span: span.scope == "gcp.vertex.agent" and span.attributes.get(names.OPERATION) == "invoke_agent",
)


class Tree:
    """The parent links of one trace's spans. Senders can make loops of them."""

    def __init__(self, spans: dict[str, Span]) -> None:
        self._spans = spans

    def has_finished(self, run: Run) -> bool:
        """Whether the span that ends the run has come, or none is to be expected."""
        if any(map(is_local_root, self._upward(run.span_id))):
            return True
        if agent := self.agent_of(run):
            if agent.parent_id not in self._spans and any(is_inner(agent) for is_inner in _INNER_STEPS):
                return False
            # With neither, it has probably handed over to another agent under a parent that is still open.
            return any(event.kind in (Kind.FINAL, Kind.STOP) for event in run.events)
        # A hand-made answer may be all there is, while the decorators always send a run span after theirs.
        return any(map(is_hand_made_answer, self._answers(run))) or self._ends_bare_tool_loop(run)

    def agent_of(self, run: Run) -> Span | None:
        """The run's own agent span. A run without one may name any span as its end, even another run's agent."""
        closer = self._spans.get(run.span_id or "")
        if closer is None or not is_agent(closer):
            return None
        apart = (span for span in self._answers(run) if all(s is not closer for s in self._upward(span.span_id)))
        run_id = closer.attributes.get(names.RUN_ID)
        return closer if all(run_id and span.attributes.get(names.RUN_ID) == run_id for span in apart) else None

    def may_belong_to(self, run: Run) -> Iterator[str]:
        """The run's own spans, and those from its time whose place in the tree is not known yet."""
        yield from filter(None, (event.span_id for event in run.events))
        above = list(self._upward(run.span_id))
        if above and (self.agent_of(run) or is_local_root(above[0])):
            yield from self.below(above[0].span_id)
        for parent_id in self.missing - {span.parent_id for span in above}:
            for child in self._children[parent_id]:
                if (run.start_ns or 0) <= self._spans[child].start_ns <= (run.end_ns or 0):
                    yield child

    def below(self, span_id: str) -> set[str]:
        """The span and its descendants."""
        found, stack = {span_id}, [span_id]
        while stack:
            new = [child for child in self._children.get(stack.pop(), ()) if child not in found]
            found.update(new)
            stack += new
        return found

    def _ends_bare_tool_loop(self, run: Run) -> bool:
        """Whether a plain model client has had its tools' results, and has replied without asking for more.

        A reply that follows no tool call may only route the question to a slow next step. Tool spans mean a framework
        or the decorators, whose agent span will come.
        """
        called = any(event.kind is Kind.ACTION and not event.inherited for event in run.events)
        if not called or run.events[-1].kind is not Kind.FINAL:
            return False
        return not any(is_tool(span) or is_agent(span) or span.scope == names.SCOPE for span in self._spans.values())

    @lazy
    def missing(self) -> set[str]:
        """The ids of parents that have not come."""
        return {span.parent_id for span in self._spans.values() if span.parent_id} - self._spans.keys()

    @lazy
    def _children(self) -> dict[str | None, list[str]]:
        children = defaultdict(list)
        for span in self._spans.values():
            children[span.parent_id].append(span.span_id)
        return children

    def _upward(self, span_id: str | None) -> Iterator[Span]:
        """The span and its ancestors, as far as they have come."""
        seen = set()
        while span_id in self._spans and span_id not in seen:
            seen.add(span_id)
            yield self._spans[span_id]
            span_id = self._spans[span_id].parent_id

    def _answers(self, run: Run) -> list[Span]:
        return [self._spans[e.span_id] for e in run.events if e.kind is Kind.FINAL and e.span_id in self._spans]


def is_marked(span: Span) -> bool:
    return not MARKS.isdisjoint(span.attributes)


def is_local_root(span: Span) -> bool:
    return span.parent_id is None or span.remote_parent


def is_agent(span: Span) -> bool:
    return is_marked(span) and closes_run(span, ())


def is_hand_made_answer(span: Span) -> bool:
    kind = span.attributes.get(names.KIND) or span.attributes.get("kind")
    return str(kind).strip().lower() == Kind.FINAL and span.scope != names.SCOPE
