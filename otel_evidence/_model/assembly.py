"""Orders a run's events and pairs each observation with its action."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from otel_evidence._model import Call, Event, Kind, Run

# Coarse clocks give equal times; at one instant, causes come before their effects.
KIND_ORDER = {kind: rank for rank, kind in enumerate(Kind)}


def assemble(run_id: str, events: Iterable[Event], **about: Any) -> Run:
    """The run that these events form. `about` holds the other fields of `Run`."""
    ordered = _in_time_order(list(events))
    calls = _pair(ordered)
    for call in calls:
        for index in call.observations:
            seen = ordered[index]
            if (seen.source, seen.call_id) != (call.source, call.call_id):
                ordered[index] = replace(seen, source=seen.source or call.source, call_id=call.call_id)
    if times := [event.time_ns for event in ordered if event.time_ns is not None]:
        about = {"start_ns": times[0], "end_ns": times[-1], **about}
    return Run(run_id, tuple(ordered), calls, **about)


def with_events(run: Run, events: Iterable[Event], **changes: Any) -> Run:
    """The run with other events, and the calls that those form."""
    assembled = assemble(run.run_id, events)
    return replace(run, events=assembled.events, calls=assembled.calls, **changes)


def in_run_order(events: Sequence[Event]) -> list[Event]:
    """What comes from earlier turns or the prompt has no time, and keeps its order ahead of the rest."""
    timed = sorted((e for e in events if e.time_ns is not None), key=lambda e: (e.time_ns, KIND_ORDER[e.kind]))
    return [*dict.fromkeys(event for event in events if event.time_ns is None), *timed]


def _in_time_order(events: list[Event]) -> list[Event]:
    """An event without a time stays behind the one listed before it."""
    if all(event.time_ns is not None for event in events):
        return sorted(events, key=lambda e: (e.time_ns, KIND_ORDER[e.kind], e.call_id or "", e.source or ""))
    keyed = []
    time_ns = float("-inf")
    for event in events:
        time_ns = time_ns if event.time_ns is None else event.time_ns
        keyed.append((time_ns, event))
    return [event for _, event in sorted(keyed, key=lambda pair: pair[0])]


def _pair(events: Sequence[Event]) -> tuple[Call, ...]:
    """Pairs by `call_id`. Only where one side has none does a source's oldest unanswered action take the result."""
    results: dict[int, list[int]] = {}  # by the index of the action, or of the first observation that has none
    by_id: dict[str, int] = {}
    for index, event in enumerate(events):
        if event.kind is Kind.ACTION:
            results[index] = []
            if event.call_id is not None:
                by_id.setdefault(event.call_id, index)
    answered = {event.call_id for event in events if event.kind is Kind.OBSERVATION} - {None}
    by_source_and_id: dict[tuple[str | None, str | None], int] = {}
    waiting: dict[str | None, deque[int]] = defaultdict(deque)

    for index, event in enumerate(events):
        if event.kind is Kind.ACTION:
            # Models reuse ids from turn to turn, so an id means the latest action that bore it.
            by_source_and_id[event.source, event.call_id] = index
            if event.call_id is not None:
                by_id[event.call_id] = index
            if event.call_id not in answered:
                waiting[event.source].append(index)
        elif event.kind is Kind.OBSERVATION:
            queue = waiting[event.source]
            if event.call_id is None:
                if event.source is None:
                    queue = min(filter(None, waiting.values()), key=lambda q: q[0], default=queue)
                owner = queue.popleft() if queue else by_source_and_id.get((event.source, None), index)
            elif event.call_id in by_id:
                owner = by_source_and_id.get((event.source, event.call_id), by_id[event.call_id])
            else:
                owner = queue.popleft() if queue and events[queue[0]].call_id is None else index
                by_id[event.call_id] = owner
            results.setdefault(owner, []).append(index)
    return tuple(_call(events, owner, seen) for owner, seen in sorted(results.items()))


def _call(events: Sequence[Event], owner: int, seen: list[int]) -> Call:
    first = events[owner]
    last = events[seen[-1]] if seen else first
    is_action = first.kind is Kind.ACTION
    return Call(
        source=first.source or last.source,
        call_id=first.call_id or last.call_id,
        action=owner if is_action else None,
        observations=tuple(seen),
        start_ns=first.time_ns if is_action else None,
        end_ns=last.time_ns if seen else None,
    )
