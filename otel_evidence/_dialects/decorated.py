"""The short way from our decorators' spans to their run, for when no framework has a part in it."""

from collections.abc import Sequence

from otel_evidence._dialects.conventions import own
from otel_evidence._dialects.roles import is_ignored, is_marked, session_of
from otel_evidence._model import Event, Kind, Run, Span, names
from otel_evidence._model.assembly import assemble, in_run_order


def read_decorated(
    spans: list[Span], prompt_evidence: bool, ignore: Sequence[str], above: Sequence[Span]
) -> Run | None:
    """What `read_trace` would find, if these are the spans of one plain decorated run. Otherwise None."""
    ours = [*filter(is_marked, spans)]
    if (head := _only_run(ours)) is None or any(is_ignored(span, ignore) for span in (spans if ignore else ours)):
        return None
    events: list[Event] = []
    gaps: list[str] = []
    for span in sorted(ours, key=lambda span: span.start_ns):
        found, lost = own.events_of(span)
        events += found
        gaps += lost
    answered = {span.parent_id for span in ours if span.attributes[names.KIND] == Kind.OBSERVATION}
    if any(span.error is not None and span is not head and _is_bare_action(span, answered) for span in ours):
        return None
    gaps += own.missing_spans(head, sum(event.kind is Kind.OBSERVATION for event in events))
    events, unseen = with_history_apart(events, prompt_evidence)
    finals_ns = [event.time_ns or 0 for event in events if event.kind is Kind.FINAL]
    if not finals_ns and not any(event.kind is Kind.STOP for event in events):
        events.append(Event(Kind.STOP, time_ns=head.end_ns, reason="no_answer"))
    return assemble(
        head.attributes[names.RUN_ID],
        in_run_order(events),
        trace_id=head.trace_id,
        span_id=head.span_id,
        service=head.service,
        release=head.release,
        agent=head.attributes.get(names.AGENT_NAME) or head.name,
        session=session_of((head, *_ancestors(head, spans), *above)),
        start_ns=head.start_ns,
        end_ns=max([head.end_ns, *finals_ns]),
        gaps=tuple(dict.fromkeys(gaps)),
        unseen_replies=tuple(unseen),
    )


def with_history_apart(events: list[Event], prompt_evidence: bool) -> tuple[list[Event], list[str]]:
    """An agent's arguments may hold the conversation, of which only the user's words are a goal.

    Also returns the earlier replies whose tool results the arguments lack.
    """
    apart: list[Event] = []
    unseen: list[str] = []
    for event in events:
        if event.kind is Kind.GOAL and event.text and (event.text[0] in "[{" or "\n" in event.text):
            from otel_evidence._dialects.chats import split_goal

            found, replies = split_goal(event, prompt_evidence)
            apart += found
            unseen += replies
        else:
            apart.append(event)
    return apart, unseen


def _only_run(ours: list[Span]) -> Span | None:
    """The run's span, if the decorators made all these spans for that one run, and each is here once."""
    heads = [span for span in ours if span.attributes.get(names.KIND) == names.RUN_KIND]
    if len(heads) != 1 or not isinstance(run_id := heads[0].attributes.get(names.RUN_ID), str) or not run_id:
        return None
    for span in ours:
        if (
            span.scope != names.SCOPE
            or span.attributes.get(names.RUN_ID) != run_id
            or names.KIND not in span.attributes
        ):
            return None
    return heads[0] if len({span.span_id for span in ours}) == len(ours) else None


def _is_bare_action(span: Span, answered: set[str | None]) -> bool:
    return span.attributes[names.KIND] == Kind.ACTION and span.span_id not in answered


def _ancestors(span: Span, spans: list[Span]) -> list[Span]:
    by_id: dict[str | None, Span] = {other.span_id: other for other in spans}
    line = [span]
    while parent := by_id.pop(line[-1].parent_id, None):
        line.append(parent)
    return line[1:]
