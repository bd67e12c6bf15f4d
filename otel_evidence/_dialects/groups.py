"""Decides which spans of a trace form each run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from otel_evidence._dialects.conventions.dialect import Role
from otel_evidence._dialects.conventions.own import kind_of, run_id_of
from otel_evidence._dialects.limits import LengthLimit
from otel_evidence._dialects.roles import (
    BOUNDS,
    CALLS,
    has_steps_beside,
    is_hand_off,
    is_ignored,
    recognise,
    session_of,
)
from otel_evidence._dialects.steps import Step
from otel_evidence._dialects.tree import distinct, top_down
from otel_evidence._model import Kind, Span

#: Each run inherits the evidence of all below it, so deeper sub-agents are read as part of the one above.
MAX_NESTING = 16


@dataclass(slots=True, eq=False)
class Group:
    """The steps of one run, or those below a tool that called a model without being an agent."""

    #: The span whose end closes the run.
    head: Span
    #: Whether the head is an agent or a chain, and not merely a root.
    bounded: bool = False
    steps: list[Step] = field(default_factory=list)
    #: The spans that said something which the user told us to ignore.
    ignored: list[Step] = field(default_factory=list)
    #: The session that the head or the nearest span above it names.
    session: str | None = None
    #: The ids that its own spans give it, the outermost first.
    run_ids: list[str] = field(default_factory=list)
    #: How many of our observation spans are in it or below it, by run id.
    observed: dict[str, int] = field(default_factory=dict)
    #: The call that this run answered, and the run that made it.
    tool: Step | None = None
    outer: "Group | None" = None
    depth: int = 0

    @property
    def above(self) -> "tuple[Group, ...]":
        return (self.outer, *self.outer.above) if self.outer else ()


@dataclass(slots=True)
class _Place:
    """What a span takes from those above it, and then hands down."""

    root: Span
    group: Group
    parent: Step | None = None
    #: The tool call above, if no agent or chain lies between.
    tool: Step | None = None
    remote: bool = False
    guarded: bool = False
    ignored: bool = False
    session: str | None = None

    def for_child(self) -> "_Place":
        return _Place(
            self.root, self.group, self.parent, self.tool, self.remote, self.guarded, self.ignored, self.session
        )


def group_spans(spans: Iterable[Span], ignore: Sequence[str]) -> list[Group]:
    """The groups in one trace, each sub-agent's before the one that called it."""
    ordered = distinct(spans)
    limit = LengthLimit(ordered)
    groups: list[Group] = []
    helpers: dict[Step, Group] = {}
    named: dict[str, Group] = {}
    with_run_id: list[tuple[str, Step, _Place]] = []
    unrooted: Group | None = None
    places: dict[int, _Place] = {}

    graphs: dict[int, Span] = {}  # by their parent, the latest agent spans that may stand beside their steps

    def add(group: Group) -> Group:
        groups.append(group)
        return group

    for span, parent in top_down(ordered):
        graph = graphs.get(id(parent))
        is_beside = graph is not None and span.end_ns <= graph.end_ns and span.name.startswith("execute_task")
        if above := places.get(id(graph if is_beside else parent)):
            place = above.for_child()
            if span.remote_parent:
                place.root, place.remote = span, True
        elif span.parent_id is None or span.remote_parent:
            place = _Place(span, add(Group(span)))
        else:
            # With their parents missing, we cannot tell these spans apart, so the last to end stands for the root.
            unrooted = unrooted or add(Group(span))
            unrooted.head = span if span.end_ns >= unrooted.head.end_ns else unrooted.head
            place = _Place(span, unrooted)
        places[id(span)] = place
        place.session = session_of((span,)) or place.session
        place.ignored = place.ignored or is_ignored(span, ignore)
        step = Step(span, *known, limit) if (known := recognise(span)) else None
        if step is None or (place.guarded and not step.own):
            continue
        if place.ignored and not _is_evidence(step):
            place.group.ignored.append(step)
            continue

        step.parent, place.parent = place.parent, step
        role, group, tool = step.role, place.group, place.tool
        run_id = run_id_of(span) if step.own else None
        if role in BOUNDS:
            tool = None if tool is None or is_hand_off(tool.span) else tool
            if tool is not None and has_steps_beside(span):
                graphs[id(parent)] = span
            if (tool is not None or place.remote or not group.bounded) and group.depth < MAX_NESTING:
                outer = group if tool or group.bounded else None
                group = add(Group(span, True, session=place.session, tool=tool, outer=outer, depth=group.depth + 1))
            place.group, place.tool, place.remote = group, None, False
            if run_id is not None:
                named.setdefault(run_id, group)
                group.run_ids.append(run_id)
            group.steps.append(step)
        elif tool is not None and role is Role.MODEL:
            if tool not in helpers:
                helpers[tool] = add(Group(tool.span, tool=tool, outer=group, depth=group.depth + 1))
            helpers[tool].steps.append(step)
        elif run_id is not None and (not place.ignored or run_id in named):
            with_run_id.append((run_id, step, place))
        else:
            group.steps.append(step)
        if not group.bounded and group.tool is None:
            group.session = group.session or place.session
        if role is Role.TOOL:
            place.tool = step
        elif role is Role.GUARDRAIL:
            place.guarded = True

    groups += _place_by_run_id(with_run_id, named)
    return sorted(groups, key=lambda group: -group.depth)


def _is_evidence(step: Step) -> bool:
    return step.role in CALLS or (step.own and kind_of(step.span) == Kind.OBSERVATION)


def _place_by_run_id(steps: list[tuple[str, Step, _Place]], named: dict[str, Group]) -> list[Group]:
    """Puts the steps that state a run id in their groups, and returns those that had to be made.

    The id moves a span that lost its context, and tells apart runs that have no span of their own.
    """
    made = []
    for run_id, step, place in steps:
        group = place.group
        if run_id not in group.run_ids and not any(run_id in outer.run_ids for outer in group.above):
            if run_id not in named:
                if group.run_ids:
                    made.append(group := Group(place.root, session=place.session))
                group.run_ids.append(run_id)
                named[run_id] = group
            group = named[run_id]
        group.steps.append(step)
        if step.role is Role.EVENT and kind_of(step.span) == Kind.OBSERVATION:
            for holder in (group, *group.above):
                holder.observed[run_id] = holder.observed.get(run_id, 0) + 1
    return made
