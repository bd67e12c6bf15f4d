"""Sorts the steps that a framework recorded for one run by the part that they play."""

from collections import Counter
from dataclasses import dataclass, field

from otel_evidence._dialects.answers import returned_text, text_of
from otel_evidence._dialects.conventions.dialect import Role
from otel_evidence._dialects.groups import Group
from otel_evidence._dialects.roles import BOUNDS, CALLS
from otel_evidence._dialects.side_calls import find_side_calls
from otel_evidence._dialects.steps import Step


@dataclass(slots=True)
class Cast:
    """Each list of steps is in the order in which they ended."""

    #: When each tool call or retrieval started, ours too.
    calls_ns: list[int] = field(default_factory=list)
    #: Agents and chains, the outermost last.
    bounds: list[Step] = field(default_factory=list)
    #: The model calls that work towards the answer.
    models: list[Step] = field(default_factory=list)
    tools: list[Step] = field(default_factory=list)
    #: Titles, labels and rewritten queries.
    side_calls: list[Step] = field(default_factory=list)

    @property
    def head(self) -> Step | None:
        return self.bounds[-1] if self.bounds else None


def cast_of(group: Group) -> Cast:
    cast = Cast()
    wrappers = set()
    for step in reversed(group.steps):  # those below before those above
        role = step.role
        if role is Role.MODEL:
            if step not in wrappers:
                cast.models.append(step)
            # Of nested spans for one model call, the innermost that has messages is the one to read.
            if step.parent and step.parent.role is role and (step in wrappers or step.outputs.parts):
                wrappers.add(step.parent)
        elif role in CALLS:
            cast.calls_ns.append(step.span.start_ns)
            if role is Role.TOOL and not step.own:
                cast.tools.append(step)
        elif role in BOUNDS and not step.own:
            cast.bounds.append(step)
    cast.bounds.sort(key=lambda step: (step.span is group.head, step.span.end_ns))
    if cast.head and not cast.models:
        _take_functions_for_tools(cast, group)
    cast.tools.sort(key=lambda step: (step.span.end_ns, step.span.start_ns))
    cast.models = _in_order(cast.models)
    speaks_to_user = cast.models and (group.tool is None or group.bounded)
    if speaks_to_user and (side_calls := find_side_calls(cast.models, cast.calls_ns, cast.head)):
        cast.side_calls = [model for model in cast.models if model in side_calls]
        cast.models = [model for model in cast.models if model not in side_calls]
    return cast


def _in_order(models: list[Step]) -> list[Step]:
    """A coarse clock gives several calls the same times. Then the one that was told more came later."""
    if len({model.span.end_ns for model in models}) == len(models):
        return sorted(models, key=lambda model: model.span.end_ns)
    times = Counter((model.span.end_ns, model.span.start_ns) for model in models)

    def place(model: Step) -> tuple[int, int, int, bool]:
        end_ns, start_ns = model.span.end_ns, model.span.start_ns
        if times[end_ns, start_ns] == 1:
            return end_ns, start_ns, 0, False
        return end_ns, start_ns, len(model.inputs.parts), bool(text_of(model.outputs.parts))

    return sorted(models, key=place)


def _take_functions_for_tools(cast: Cast, group: Group) -> None:
    """With no model call in view, what the innermost traced functions returned is the evidence.

    One that returned the answer itself may have called the model, and stays what it is.
    """
    answer = returned_text(cast.bounds[-1])
    parents = {step.parent for step in group.steps}
    for step in cast.bounds[:-1]:
        is_innermost = step.role is Role.CHAIN and step.traces_any_function and step not in parents
        if is_innermost and answer and not ((text := returned_text(step)) and _is_most_of(text, answer)):
            step.role = Role.TOOL
            cast.tools.append(step)
    cast.bounds = [step for step in cast.bounds if step.role is not Role.TOOL]


def _is_most_of(text: str, answer: str) -> bool:
    return text in answer and 2 * len(text) > len(answer)
