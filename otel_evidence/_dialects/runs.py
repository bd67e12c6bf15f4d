"""Turns the spans of one trace into runs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from otel_evidence._dialects.answers import is_answer_tool, text_of
from otel_evidence._dialects.calls import ToolCall, events_of, read_calls
from otel_evidence._dialects.cast import Cast, cast_of
from otel_evidence._dialects.conventions import own
from otel_evidence._dialects.conventions.dialect import Role
from otel_evidence._dialects.copies import RecentAnswers, is_blank
from otel_evidence._dialects.decorated import with_history_apart
from otel_evidence._dialects.finals import about_answer, with_finals
from otel_evidence._dialects.groups import Group, group_spans
from otel_evidence._dialects.history import History, read_history
from otel_evidence._dialects.matching import add_history
from otel_evidence._dialects.model_words import drop_answer, drop_earlier_answers, drop_replies
from otel_evidence._dialects.payloads import error_of
from otel_evidence._dialects.prompts import read_prompt
from otel_evidence._dialects.roles import session_of
from otel_evidence._dialects.steps import Step
from otel_evidence._model import Event, Kind, Run, Span
from otel_evidence._model.assembly import assemble, in_run_order

_MAX_INHERITED = 1000
_MAX_DRAFTS = 8


@dataclass(slots=True)
class _Reading:
    """A group as a run, which gets a verdict only if it is `judged`."""

    group: Group
    run: Run
    judged: bool
    #: The last thing that it said: "" for nothing, None if that is hidden.
    answer: str | None


def read_trace(spans: list[Span], prompt_evidence: bool, ignore: Sequence[str], above: Sequence[Span]) -> list[Run]:
    """The runs in any spans of one trace, ordered by their ends."""
    readings = []
    below: dict[Group | None, list[_Reading]] = defaultdict(list)
    for group in group_spans(spans, ignore):
        if group.steps or group in below:
            # An agent's own span may leave the session to the model calls below it.
            inside = [step.span for step in group.steps if not step.own]
            group.session = group.session or session_of((*above, *inside)) or session_of(inside, or_generated=True)
            readings.append(reading := _read(group, below.pop(group, []), prompt_evidence))
            below[group.outer].append(reading)
    judged = [reading for reading in readings if reading.judged]
    if len(judged) > 1:
        # A tracer that works by callbacks leaves the client's span beside its own, where it would be a run too.
        answers = RecentAnswers()
        judged.sort(key=lambda reading: (is_blank(reading.run), not reading.group.bounded))
        judged = [r for r in judged if not answers.is_copy(r.run) or (r.group.bounded and not is_blank(r.run))]
    return sorted((reading.run for reading in judged), key=lambda run: run.end_ns or 0)


def _read(group: Group, inner: list[_Reading], prompt_evidence: bool) -> _Reading:
    cast = cast_of(group)
    steps = sorted(group.steps, key=lambda step: step.span.start_ns)
    stated, gaps = _own_events(steps, group)
    calls = [call for call in read_calls(steps, stated) if call.action or not is_answer_tool(call.name, call.text)]
    history = _history(cast)
    events, unseen = _given([event for found in stated.values() for event in found], cast, history, prompt_evidence)
    calls = add_history(calls, history.calls) if history.calls else calls
    events = with_finals(events, group, cast, history, calls)

    _drop_model_words(calls, cast, group, inner)
    if cast.models or cast.bounds:
        told, lost = read_prompt(group, cast.head, history, calls, events, _said_earlier(cast, group, inner))
        events += [event for event in told if prompt_evidence or event.kind is Kind.GOAL or event.gap]
        gaps += history.gaps + lost
    events += events_of(calls)
    if inner:
        passed_up, lost = _inheritance([reading.run for reading in inner])
        events += passed_up
        gaps += lost

    finals = [event for event in events if event.kind is Kind.FINAL]
    agents = [step for step in group.steps if step.role is Role.AGENT]
    failed = group.head.error is not None
    if group.bounded and (failed or not finals) and not any(event.kind is Kind.STOP for event in events):
        reason = "error" if failed else "no_answer"
        events.append(Event(Kind.STOP, time_ns=group.head.end_ns, error=error_of(group.head), reason=reason))
    judged = bool(agents or (group.tool is None and (finals or (cast.bounds and cast.models))))
    answer = max(reversed(finals), key=lambda final: final.time_ns or 0).text if finals else ""
    if cast.side_calls and not (cast.models or finals or calls or failed or any(step.own for step in agents)):
        judged, answer = False, text_of(cast.side_calls[-1].outputs.parts)  # its whole job is a title or a label
    about = about_answer(cast.models, history) if finals else {}
    about |= {"gaps": tuple(dict.fromkeys(gaps)), "unseen_replies": tuple(dict.fromkeys(unseen + history.unseen))}
    return _Reading(group, _run(group, agents, events, inner, about), judged, answer)


def _given(events: list[Event], cast: Cast, history: History, prompt_evidence: bool) -> tuple[list[Event], list[str]]:
    """Our own events with the earlier turns in the agent's arguments, and the replies whose results those lack."""
    events, unseen = with_history_apart(events, prompt_evidence)
    if cast.head and not history.users and (arguments := cast.head.label("given")):
        found, replies = with_history_apart([Event(Kind.GOAL, arguments)], prompt_evidence)
        events += [event for event in found if event.inherited]
        unseen += replies
    if any(call.inherited for call in history.calls):  # the model's input has the same turns
        events = [event for event in events if not event.inherited or event.kind is Kind.GOAL or event.gap]
    return events, unseen


def _own_events(steps: list[Step], group: Group) -> tuple[dict[Step, list[Event]], list[str]]:
    """What our own spans state, and the gaps that they show."""
    stated: dict[Step, list[Event]] = {}
    gaps: list[str] = []
    for step in steps:
        if step.own:
            stated[step], lost = own.events_of(step.span)
            gaps += lost
            gaps += own.missing_spans(step.span, group.observed.get(own.run_id_of(step.span) or "", 0))
    return stated, gaps


def _inheritance(sub_runs: list[Run]) -> tuple[list[Event], list[str]]:
    """The calls and the gaps that a run takes over from those below it."""
    events = [event for run in sub_runs for event in run.events if event.kind in (Kind.ACTION, Kind.OBSERVATION)]
    gaps = [gap for run in sub_runs for gap in run.gaps]
    if len(events) > _MAX_INHERITED:
        gaps.append(f"sub-agents left over {_MAX_INHERITED:,} actions and observations, and the oldest were not read")
    return [event if event.inherited else replace(event, inherited=True) for event in events[-_MAX_INHERITED:]], gaps


def _history(cast: Cast) -> History:
    history = read_history(cast.models) if cast.models else History()
    if cast.head and cast.models and not history.systems:
        history.systems = [part.text for part in cast.head.system().parts if part.text]
    if cast.head and (history.hidden or not cast.models) and cast.head.inputs.parts:
        # An agent's span may have the messages that its model calls lack.
        whole = read_history([cast.head])
        return replace(
            whole, hidden=history.hidden, gaps=history.gaps + whole.gaps, unread=history.unread + whole.unread
        )
    return history


def _drop_model_words(calls: list[ToolCall], cast: Cast, group: Group, inner: list[_Reading]) -> None:
    if models := [*cast.models, *cast.side_calls, *group.ignored]:
        replies = [(model.span, _words_of(model)) for model in models]
        handed = [(t.span, t.label("result") or "") for t in cast.tools if is_answer_tool(t.label("tool"))]
        drop_replies(calls, replies + handed)
    call_of = {step: call for call in calls for step in call.steps} if inner else {}
    for reading in inner:
        below = reading.group
        call = call_of.get(below.tool) if below.tool else None
        is_agent = reading.judged or (below.bounded and reading.run.actions > 0)
        # A chain is a sub-agent if it calls tools or the tool returns its answer. Otherwise it only helps the tool.
        is_returned = call is not None and drop_answer(call, reading.answer, is_agent=is_agent)
        reading.judged = is_agent or (below.bounded and is_returned and reading.run.stop_reason == "answered")
    drop_earlier_answers(calls, {r.group.tool.label("tool") for r in inner if r.judged and r.group.tool})


def _words_of(step: Step) -> str:
    if step.own:
        return next((event.text or "" for event in own.events_of(step.span)[0] if event.kind is Kind.FINAL), "")
    return text_of(step.outputs.parts)


def _said_earlier(cast: Cast, group: Group, inner: list[_Reading]) -> list[str]:
    """What models said before the last, less what they copied from their own evidence."""
    said = []
    for model in (*cast.models[-_MAX_DRAFTS:-1], *cast.side_calls, *group.ignored[-_MAX_DRAFTS:]):
        if text := text_of(model.outputs.parts):
            shown = (*model.system().parts, *model.inputs.parts)
            said += [] if any(text in (part.text or "") for part in shown) else [text]
    for reading in inner[-_MAX_DRAFTS:]:
        seen = (event.text or "" for event in reading.run.events if event.kind is Kind.OBSERVATION)
        said += [reading.answer] if reading.answer and not any(reading.answer in text for text in seen) else []
    return said


def _run(group: Group, agents: list[Step], events: list[Event], inner: list[_Reading], about: dict[str, Any]) -> Run:
    head = group.head
    spans = [head] if group.bounded else [step.span for step in group.steps] or [head]
    sub_runs: list[str] = []
    for reading in inner:
        sub_runs += (*reading.run.sub_runs, reading.run.run_id) if reading.judged else reading.run.sub_runs
    return assemble(
        _run_id(group),
        in_run_order(events),
        trace_id=head.trace_id,
        span_id=head.span_id,
        service=head.service,
        agent=next(filter(None, (step.label("agent") for step in agents)), head.name if group.bounded else None),
        start_ns=min(span.start_ns for span in spans),
        end_ns=max(*(span.end_ns for span in spans), *(e.time_ns or 0 for e in events if e.kind is Kind.FINAL), 0),
        sub_runs=tuple(sub_runs),
        release=head.release,
        session=group.session,
        **about,
    )


def _run_id(group: Group) -> str:
    is_borrowed = group.outer is not None and group.run_ids[:1] == group.outer.run_ids[:1]
    return group.run_ids[0] if group.run_ids and not is_borrowed else group.head.span_id
