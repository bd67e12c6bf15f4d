"""Chooses the finals of a run among our own and those that its framework's spans show."""

from dataclasses import replace
from itertools import islice
from typing import Any

from otel_evidence._dialects.answers import find_answer, same_call
from otel_evidence._dialects.calls import ToolCall
from otel_evidence._dialects.cast import Cast
from otel_evidence._dialects.conventions.dialect import Role
from otel_evidence._dialects.groups import Group
from otel_evidence._dialects.history import History
from otel_evidence._dialects.matching import with_known_citations
from otel_evidence._dialects.prompts import unread_prompt
from otel_evidence._dialects.side_calls import is_hidden_by, label_gap
from otel_evidence._dialects.steps import Step
from otel_evidence._dialects.structured import other_facts, words_for_user
from otel_evidence._model import Event, Kind
from otel_evidence._model.runs import ModelCall

_MAX_EARLIER_CALLS = 8


def with_finals(events: list[Event], group: Group, cast: Cast, history: History, calls: list[ToolCall]) -> list[Event]:
    """Our own finals stand. A framework's answer counts where there is none that can be read."""
    finals = [event for event in events if event.kind is Kind.FINAL]
    raised = group.bounded and group.head.error is not None and (cast.head is None or cast.head.span is not group.head)
    if raised or any(final.text is not None for final in finals):
        return [with_known_citations(event, calls) if event.kind is Kind.FINAL else event for event in events]
    answer = find_answer(cast.bounds, cast.models, cast.tools, cast.side_calls)
    if answer is None or (finals and answer.text is None):
        return events
    others = filter(None, (find_answer([], [model], []) for model in _other_speakers(answer, group, cast, history)))
    found = [*(final for final in others if final.span_id != answer.span_id), answer]
    events = [event for event in events if event.kind is not Kind.FINAL]
    if len(found) == 1 and cast.models and not calls and (gap := label_gap(cast.models[-1])):
        events.append(unread_prompt(gap))
    return events + [part for final in found for part in _taken_apart(final, calls)]


def about_answer(models: list[Step], history: History) -> dict[str, Any]:
    """The fields of `Run` that describe the model call behind its answer."""
    if not models:
        return {}
    spans, last = same_call(models), models[-1].span
    call = ModelCall(frozenset(step.span.scope for step in spans), last.start_ns, last.end_ns, not history.hidden)
    return {"model": next(filter(None, (step.label("model") for step in spans)), None), "answer_call": call}


def _other_speakers(answer: Event, group: Group, cast: Cast, history: History) -> list[Step]:
    """The earlier model calls whose replies the user saw, or may have seen."""
    if group.tool or not cast.models or any(step.role is Role.AGENT for step in group.steps):
        return []
    # Under a mere root, such as a socket, one trace may hold a whole conversation.
    speakers = [] if group.bounded else list(history.turns)
    *earlier, last = cast.models[-_MAX_EARLIER_CALLS:]
    if answer.span_id == last.span.span_id:
        # Nothing says which reply the user saw, and a wrong one must not hide behind a later call.
        speakers += islice((model for model in reversed(earlier) if is_hidden_by(model, last, cast.calls_ns)), 1)
    return list(dict.fromkeys(speakers))


def _taken_apart(final: Event, calls: list[ToolCall]) -> list[Event]:
    """A structured answer gives a second final, for the facts beside its words."""
    if final.text is None or (said := words_for_user(final.text)) == final.text:
        return [final]
    facts = other_facts(final.text, (call.text for call in calls))
    return [replace(final, text=text) for text in (facts, said) if text is not None]
