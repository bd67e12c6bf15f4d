"""The one rule for where a run ends: with its outermost agent or chain, or else with the local root.

A processor sees the spans above while they are open, and asks `closes_run`. A receiver sees a span only once it has
ended, so it asks `progress_of` whether a missing parent may be the agent, still at work.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum

from otel_evidence._dialects.conventions.dialect import Role
from otel_evidence._dialects.conventions.own import kind_of
from otel_evidence._dialects.roles import (
    BOUNDS,
    DIALECTS,
    has_steps_beside,
    is_hand_off,
    is_ignored,
    is_marked,
    role_of,
)
from otel_evidence._model import Kind, Run, Span, names


class Progress(Enum):
    #: The span that ends the run has come, or none is to be expected.
    ENDED = "ended"
    #: A reply followed tool results, and the span above it may never come.
    ANSWERED = "answered"
    OPEN = "open"


def closes_run(span: Span, ancestors: Iterable[Span], ignore: Sequence[str] = ()) -> bool:
    """Whether a run ends with this span. `ancestors` are the open spans above it, the nearest first."""
    role = role_of(span) if is_marked(span) else None
    if role not in BOUNDS or is_ignored(span, ignore):
        return False
    ancestors = list(ancestors)
    if any(is_ignored(above, ignore) for above in ancestors):
        return False
    for above in ancestors:
        outer = role_of(above)
        if outer is Role.TOOL and not is_hand_off(above):
            # Whether a chain answered the call or only helped with it shows in the tool's result.
            return role is Role.AGENT and not has_steps_beside(span)
        if outer in BOUNDS or outer is Role.GUARDRAIL:
            return False
    return True


def may_end_run(span: Span) -> bool:
    """Whether a run may be complete now that this span has come."""
    return is_local_root(span) or closes_run(span, ()) or _is_hand_made_answer(span)


def progress_of(run: Run, spans: Mapping[str, Span]) -> Progress:
    """How far a run has come, going by the spans of its trace that have ended, by id."""
    if any(map(is_local_root, _upward(run.span_id, spans))):
        return Progress.ENDED
    if closing := closing_span_of(run, spans):
        is_inner = closing.parent_id not in spans and any(dialect.is_inner_step(closing) for dialect in DIALECTS)
        # With neither a final nor a stop, it has probably handed over to another agent under an open parent.
        if not is_inner and any(event.kind in (Kind.FINAL, Kind.STOP) for event in run.events):
            return Progress.ENDED
    elif any(map(_is_hand_made_answer, _answer_spans(run, spans))):
        return Progress.ENDED  # it may be all there is, while the decorators always send a run span after theirs
    # A reply that follows no tool call may only pass the question to a slow next step.
    called = any(event.kind is Kind.ACTION and not event.inherited for event in run.events)
    return Progress.ANSWERED if called and run.events[-1].kind is Kind.FINAL else Progress.OPEN


def closing_span_of(run: Run, spans: Mapping[str, Span]) -> Span | None:
    """The run's own agent or chain span. A run without one may name any span as its end, even another run's agent."""
    closing = spans.get(run.span_id or "")
    if closing is None or not closes_run(closing, ()):
        return None
    run_id = closing.attributes.get(names.RUN_ID)
    for answer in _answer_spans(run, spans):
        is_below = any(above is closing for above in _upward(answer.span_id, spans))
        if not is_below and not (run_id and answer.attributes.get(names.RUN_ID) == run_id):
            return None
    return closing


def is_local_root(span: Span) -> bool:
    return span.parent_id is None or span.remote_parent


def _is_hand_made_answer(span: Span) -> bool:
    return span.scope != names.SCOPE and kind_of(span) == Kind.FINAL


def _answer_spans(run: Run, spans: Mapping[str, Span]) -> list[Span]:
    return [span for event in run.events if event.kind is Kind.FINAL and (span := spans.get(event.span_id or ""))]


def _upward(span_id: str | None, spans: Mapping[str, Span]) -> Iterator[Span]:
    """The span and its ancestors, as far as they have come. Senders can make loops of them."""
    seen = set()
    while span_id is not None and span_id in spans and span_id not in seen:
        seen.add(span_id)
        yield spans[span_id]
        span_id = spans[span_id].parent_id
