"""Reads tool and retrieval spans as calls, each once however many tracers recorded it."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from otel_evidence._dialects.conventions import own
from otel_evidence._dialects.conventions.dialect import Role
from otel_evidence._dialects.documents import read_documents
from otel_evidence._dialects.payloads import (
    error_of,
    is_cut_json,
    media_gap,
    words,
)
from otel_evidence._dialects.results import Result, open_arguments, open_result
from otel_evidence._dialects.steps import Loss, Step
from otel_evidence._model import Event, Kind

_MAX_OPEN_CALLS = 32
_SMALL_CHARS = 2000
_MAX_OPENED_CHARS = 500_000


@dataclass(slots=True, eq=False)
class ToolCall:
    """A call while its sightings are merged. The results get their source and call id when it becomes events."""

    name: str | None
    call_id: str | None
    arguments: str | None
    start_ns: int | None
    end_ns: int | None
    results: list[Event]
    #: The spans that recorded it. None did if it was found in a model's messages.
    steps: list[Step] = field(default_factory=list)
    #: The action as our own span has it.
    action: Event | None = None
    inherited: bool = False
    #: The names and ids that the other sightings gave it.
    aliases: tuple[str | None, ...] = ()

    @property
    def failed(self) -> bool:
        return any(result.error for result in self.results)

    @property
    def text(self) -> str:
        return "\n".join([result.text for result in self.results if result.text])


def read_calls(steps: list[Step], events: dict[Step, list[Event]]) -> list[ToolCall]:
    """The calls among a run's steps, which are in the order they started. Takes the `events` that belong to them."""
    calls: dict[Step, ToolCall] = {}
    documents: dict[Step, list[Event]] = {}
    budget = _MAX_OPENED_CHARS
    for step in steps:
        above = calls.get(step.parent) if step.parent else None
        if step.role is Role.TOOL:
            if step.own:
                calls[step] = _own_call(step, events.pop(step)[0])
            else:
                raw = step.value("result")
                # Past the budget a result keeps its envelope, which costs quotes their neatness and nothing more.
                is_opened = not isinstance(raw, str) or len(raw) < _SMALL_CHARS or (budget := budget - len(raw)) > 0
                calls[step] = _tool_call(step, raw, is_opened)
        elif step.role is Role.RETRIEVAL:
            if above is None or above.action is not None:
                above = _call(step, step.span.name.removeprefix("retrieval ").removeprefix("vector_db_retrieve "), [])
            calls[step] = above
            documents.setdefault(above.steps[0], []).extend(read_documents(step))
        elif above is not None and step.role in (Role.AGENT, Role.CHAIN):
            above.results = []  # a hand-off, which has nothing to return but the agent's words
        elif above is not None and above.action is not None and step.own:
            for event in events[step]:
                if event.kind is Kind.OBSERVATION and event.call_id in (None, above.call_id):
                    above.results += events.pop(step)
    for step, found in documents.items():
        _add_documents(calls[step], found)
    return _merged(list(dict.fromkeys(calls.values())))


def _call(step: Step, name: str | None, results: list[Event]) -> ToolCall:
    span = step.span
    arguments = open_arguments(step.value("arguments"))
    return ToolCall(name, step.label("call_id"), arguments, span.start_ns, span.end_ns, results, [step])


def _own_call(step: Step, action: Event) -> ToolCall:
    span = step.span
    return ToolCall(action.source, action.call_id, action.arguments, span.start_ns, span.end_ns, [], [step], action)


def _tool_call(step: Step, raw: Any, is_opened: bool) -> ToolCall:
    text, failed, gap = open_result(raw) if is_opened and raw is not None else Result(raw, gap=media_gap(raw))
    cause = error_of(step.span) or step.label("failure")
    if cause or failed:
        said = text or ""
        error = said if not cause or cause in said else f"{cause}: {said}".removesuffix(": ")
        result = step.observation(error=error or "failed")
    elif text is None:
        result = step.observation(gap=step.gap(Loss.DROPPED if step.span.dropped else Loss.HIDDEN))
    else:
        is_cut = step.is_cut(raw) or (is_opened and text[-1:] not in "]}" and is_cut_json(text))
        result = step.observation(text=text, gap=step.gap(Loss.CUT) if is_cut else gap)
    name = step.label("tool") or step.span.name.removeprefix("execute_tool ").removesuffix(".__call__")
    return _call(step, name, [result])


def _add_documents(call: ToolCall, documents: list[Event]) -> None:
    """A retriever's documents stand in for the same text in the result of the tool around it."""
    documents = list({(d.document, d.text, d.error): d for d in documents}.values())
    if call.failed:
        return
    if not call.results:
        call.results = documents
    elif readable := [document for document in documents if document.text and document.text != "[]"]:
        shown = set(words(" ".join(document.text or "" for document in readable)))
        adds = len(call.text) > sum(len(d.text or "") for d in readable) + 100 or not shown.issuperset(words(call.text))
        call.results = [d for d in documents if d.text or d.gap] + (call.results if adds else [])
    elif len(pieces := call.text.split("\n\n")) == len(documents) and call.text and not call.results[0].gap:
        # The GenAI convention lists only ids, and LangChain's retriever tool joins the texts in the same order.
        [result] = call.results
        call.results = [replace(result, text=t, document=d.document) for t, d in zip(pieces, documents, strict=True)]


def _merged(calls: list[ToolCall]) -> list[ToolCall]:
    if len({step.span.scope for call in calls for step in call.steps}) == 1 and not any(
        call.steps[0].parent and call.steps[0].parent.role is Role.TOOL and not call.action for call in calls
    ):
        return calls
    children = Counter(call.steps[0].parent for call in calls)
    kept: list[ToolCall] = []
    still_open: list[ToolCall] = []
    for call in calls:
        step = call.steps[0]
        still_open = [other for other in still_open[-_MAX_OPEN_CALLS:] if (other.end_ns or 0) >= step.span.start_ns]
        scores = [_likeness(other, call, children[step.parent] == 1) for other in still_open]
        if any(scores):
            _absorb(still_open[scores.index(max(scores))], call)
        else:
            kept.append(call)
            still_open.append(call)
    return kept


def _likeness(outer: ToolCall, inner: ToolCall, only_child: bool) -> int:
    """How surely two spans record one call; 0 if they do not."""
    step = inner.steps[0]
    if outer.action and inner.action:
        return 0
    same_name = outer.name == inner.name
    if step.parent in outer.steps:
        is_wrapped = only_child and bool(outer.action or inner.action)
        return 9 if is_wrapped or (same_name and only_child) or (same_name and _agree(outer, inner)) else 0
    # Callback-based tracers leave the context alone, so their tool span is beside ours instead of above it.
    if any(step.span.scope == other.span.scope for other in outer.steps):
        return 0
    # Two such tracers are called in turn, so the first to start is also the first to end.
    is_within = (outer.end_ns or 0) >= step.span.end_ns
    agreement = _agree(outer, inner)
    return same_name + 2 * agreement if is_within or (same_name and agreement) else 0


def _agree(outer: ToolCall, inner: ToolCall) -> int:
    given, taken = set(words(outer.arguments)), set(words(inner.arguments))
    same_arguments = bool(given and taken) and (given <= taken or taken <= given)
    return same_arguments + (bool(outer.text) and words(outer.text) == words(inner.text))


def _absorb(outer: ToolCall, inner: ToolCall) -> None:
    """Our own record wins over a framework's, and one that has content over one that has none."""
    inner_wins = inner.action is not None or (outer.action is None and (inner.failed or not outer.text))
    best, other = (inner, outer) if inner_wins else (outer, inner)
    results = best.results
    if not best.failed and (not results or (other.text and any(result.gap for result in results))):
        results = other.results
    outer.aliases += (other.name, other.call_id)
    outer.name, outer.action, outer.results = best.name, best.action, results
    outer.call_id, outer.arguments = best.call_id or other.call_id, best.arguments or other.arguments
    outer.steps += inner.steps


def events_of(calls: list[ToolCall]) -> list[Event]:
    events = []
    taken = {call.call_id for call in calls if call.action}
    for number, call in enumerate(calls, 1):
        span_id = call.steps[0].span.span_id if call.steps else None
        results = call.results
        if (action := call.action) is None:
            # Results pair with actions by id, and frameworks leave ids out or repeat them.
            call_id = call.call_id or span_id or f"m{number}"
            call_id = f"{call_id}#{number}" if call_id in taken else call_id
            taken.add(call_id)
            action = Event(
                Kind.ACTION, None, call.name, call_id, call.start_ns, span_id, None, call.inherited, call.arguments
            )
            results = results or [Event(Kind.OBSERVATION, time_ns=call.end_ns, span_id=span_id)]
        elif not results and (error := own.failure_of(call.steps[0].span)):
            results = [Event(Kind.OBSERVATION, time_ns=call.end_ns, span_id=span_id, error=error)]
        events.append(action)
        for result in results:
            result.source, result.call_id = result.source or action.source, action.call_id
        events += results
    return events
