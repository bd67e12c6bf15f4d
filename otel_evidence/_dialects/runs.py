"""Turns the spans of one trace into runs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from otel_evidence._assembly import assemble
from otel_evidence._dialects import own
from otel_evidence._dialects.answers import find_answer, is_answer_tool, text_of
from otel_evidence._dialects.boundaries import Group, group_spans
from otel_evidence._dialects.calls import ToolCall, events_of, read_calls
from otel_evidence._dialects.dialect import Role
from otel_evidence._dialects.echoes import drop_answer, drop_replies
from otel_evidence._dialects.history import History, add_history, read_history
from otel_evidence._dialects.prompts import arguments_of, question_of, read_prompt
from otel_evidence._dialects.steps import Loss, Step
from otel_evidence._model import Event, Kind, Run, Span, names

_RANK = {kind: rank for rank, kind in enumerate(Kind)}


@dataclass(slots=True)
class _Reading:
    """A group as a run, which gets a verdict only if it is `judged`."""

    group: Group
    run: Run
    judged: bool
    #: The last thing that it said: "" for nothing, None if that is hidden.
    answer: str | None


def read_runs(spans: Iterable[Span], *, prompt_evidence: bool = True) -> list[Run]:
    """The runs in the spans of one trace, ordered by their ends. Spans may come in any order, twice, or not at all."""
    readings = []
    below: dict[Group | None, list[_Reading]] = defaultdict(list)
    for group in group_spans(spans):
        if group.steps or group in below:
            readings.append(reading := _read(group, below.pop(group, []), prompt_evidence))
            below[group.outer].append(reading)
    return sorted((reading.run for reading in readings if reading.judged), key=lambda run: run.end_ns or 0)


def judged_run_ids(spans: Iterable[Span]) -> set[str]:
    """The ids of the runs that have a verdict span already."""
    verdicts = (span for span in spans if span.attributes.get(names.KIND) == names.VERDICT_KIND)
    return set(filter(None, map(own.run_id_of, verdicts)))


def _read(group: Group, inner: list[_Reading], prompt_evidence: bool) -> _Reading:
    steps = sorted(group.steps, key=lambda step: step.span.start_ns)
    bounds = [step for step in group.steps if step.role in (Role.AGENT, Role.CHAIN)]
    by_end = sorted(steps, key=lambda step: step.span.end_ns)
    models = [step for step in by_end if step.role is Role.MODEL]
    gaps: list[str] = []
    stated: dict[Step, list[Event]] = {}
    for step in steps:
        if step.own:
            stated[step], lost = own.events_of(step.span)
            gaps += lost
    calls = [call for call in read_calls(steps, stated) if call.action or not is_answer_tool(call.name)]
    events = [event for found in stated.values() for event in found]
    history = read_history(models)
    calls = add_history(calls, history.calls)

    # Of a framework's nested agents and chains, the outermost that ended last speaks to the user.
    head = max((step for step in bounds if not step.own), key=lambda step: step.span.end_ns, default=None)
    tools = [step for step in by_end if step.role is Role.TOOL and not step.own]
    events = _with_answers(events, group, head, models, tools, history)
    replies = [(model.span.end_ns, text_of(model.outputs.parts)) for model in models]
    replies += [(tool.span.end_ns, tool.label("result") or "") for tool in tools if is_answer_tool(tool.label("tool"))]
    drop_replies(calls, replies)
    _drop_inner_answers(calls, inner)

    asked = [event.text for event in events if event.kind is Kind.GOAL and event.text]
    asked = asked or list(filter(None, [question_of(head)] if head else []))
    known = [result.text for call in calls for result in call.results if result.text]
    known += [*asked, *(text for _, text in replies[:-1]), *(reading.answer or "" for reading in inner)]
    events += _prompt_events(group, history, calls, asked, known, events, prompt_evidence)
    gaps += history.gaps
    if history.hidden and not (asked and any(call.text or call.failed for call in calls)):
        # With the question and the tool results in view, a model's unrecorded input has little more to show.
        gaps.append(history.hidden.gap(history.hidden.inputs.loss or Loss.HIDDEN))
    events += events_of(calls)
    for reading in inner:
        events += [replace(e, inherited=True) for e in reading.run.events if e.kind in (Kind.ACTION, Kind.OBSERVATION)]
        gaps += reading.run.gaps
    if group.bounded and group.head.error is not None and not any(event.kind is Kind.STOP for event in events):
        events.append(Event(Kind.STOP, time_ns=group.head.end_ns, reason="error"))

    finals = [event for event in events if event.kind is Kind.FINAL]
    is_agent = any(step.role is Role.AGENT for step in bounds)
    judged = is_agent or (group.tool is None and bool(finals or (bounds and models)))
    run = _run(group, bounds, events, gaps, inner)
    return _Reading(group, run, judged, max(finals, key=lambda final: final.time_ns or 0).text if finals else "")


def _with_answers(
    events: list[Event], group: Group, head: Step | None, models: list[Step], tools: list[Step], history: History
) -> list[Event]:
    """Our own finals stand. A framework's answer counts where there is none that can be read."""
    finals = [event for event in events if event.kind is Kind.FINAL]
    failed = group.bounded and group.head.error is not None and (head is None or head.span is not group.head)
    if failed or any(final.text is not None for final in finals):
        return events
    answer = find_answer(head, models, tools)
    if answer is None or (finals and answer.text is None):
        return events
    # Under a mere root, such as a socket, one trace may hold a whole conversation.
    turns = (
        [] if group.bounded or group.tool else [find_answer(None, [turn], []) for turn in dict.fromkeys(history.turns)]
    )
    earlier = [turn for turn in turns if turn and turn.span_id != answer.span_id]
    return [*(event for event in events if event.kind is not Kind.FINAL), *earlier, answer]


def _drop_inner_answers(calls: list[ToolCall], inner: list[_Reading]) -> None:
    call_of = {step: call for call in calls for step in call.steps} if inner else {}
    for reading in inner:
        group = reading.group
        call = call_of.get(group.tool) if group.tool else None
        if call is not None and drop_answer(call, reading.answer) and group.bounded and reading.answer != "":
            reading.judged = True  # a chain whose answer a tool returns is a sub-agent


def _prompt_events(
    group: Group,
    history: History,
    calls: list[ToolCall],
    asked: list[str],
    known: list[str],
    events: list[Event],
    prompt_evidence: bool,
) -> list[Event]:
    # A retriever that lists no text, or a tool that has a model read for it, puts its documents in the prompt.
    unread = [call for call in calls if call.steps and call.steps[0].role is Role.RETRIEVAL and not call.text]
    pasted = bool(unread) or (group.tool is not None and not group.bounded)
    if group.tool is not None:
        known = [*known, *arguments_of(group.tool)]
    goals, prompt = read_prompt(history.systems, history.users, known, pasted=pasted)
    if unread and not history.users:
        history.gaps += [call.steps[0].gap(Loss.HIDDEN) for call in unread if not call.failed]
    found = []
    if any(event.kind is Kind.GOAL for event in events):
        earlier = [goal for goal in goals if not any(text in goal or goal in text for text in asked)]
    else:
        *earlier, goal = goals or asked or [""]
        found = [Event(Kind.GOAL, goal, time_ns=group.head.start_ns)] if goal else []
    found += [Event(Kind.GOAL, text, inherited=True) for text in earlier]
    return found + prompt if prompt_evidence else found


def _run(group: Group, bounds: list[Step], events: list[Event], gaps: list[str], inner: list[_Reading]) -> Run:
    head = group.head
    # What comes from earlier turns or the prompt has no time, and keeps its order ahead of the rest.
    timed = sorted((e for e in events if e.time_ns is not None), key=lambda e: (e.time_ns, _RANK[e.kind]))
    agents = [step for step in bounds if step.role is Role.AGENT]
    spans = [head] if group.bounded else [step.span for step in group.steps] or [head]
    return assemble(
        group.run_id or head.span_id,
        [*dict.fromkeys(event for event in events if event.time_ns is None), *timed],
        trace_id=head.trace_id,
        span_id=head.span_id,
        service=head.service,
        agent=next(filter(None, (step.label("agent") for step in agents)), head.name if group.bounded else None),
        start_ns=min(span.start_ns for span in spans),
        end_ns=max(*(span.end_ns for span in spans), *(e.time_ns or 0 for e in timed if e.kind is Kind.FINAL), 0),
        gaps=tuple(dict.fromkeys(gaps)),
        sub_runs=tuple(id_ for r in inner for id_ in (*r.run.sub_runs, *[r.run.run_id] * r.judged)),
    )
