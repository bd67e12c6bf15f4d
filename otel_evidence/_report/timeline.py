"""A run's calls laid along one axis, with what became of each. The terminal and the page both draw this."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from otel_evidence._diagnosis import is_failure, is_inherited, is_lost
from otel_evidence._model import Call, Kind, Verdict


class CallOutcome(StrEnum):
    USED = "used"
    IGNORED = "ignored"
    FAILED = "failed"
    UNANSWERED = "unanswered"
    LATE = "late"
    HIDDEN = "hidden"
    RETURNED = "returned"


@dataclass(frozen=True, slots=True)
class Bar:
    call: Call
    outcome: CallOutcome
    inherited: bool
    critical: bool
    #: Whether it was under way at the same time as another of the run's own calls.
    parallel: bool
    #: As shares of the whole run.
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Timeline:
    bars: tuple[Bar, ...]
    #: Where the answer falls, as a share of the whole run.
    answer: float | None
    #: None if the events have no times; the axis is then their order.
    duration_ms: float | None


def timeline(verdict: Verdict) -> Timeline:
    run = verdict.run
    own = [call for call in run.calls if not is_inherited(run, call)]
    placed = [index for call in own for index in _events(call)] + ([] if verdict.final is None else [verdict.final])
    times = {index: time_ns for index in placed if (time_ns := run.events[index].time_ns) is not None}
    moments = [time_ns for time_ns in (*times.values(), run.start_ns, run.end_ns) if time_ns is not None]
    timed = len(times) == len(placed) and bool(moments) and max(moments) > min(moments)
    if not timed:
        times = {index: step for step, index in enumerate(sorted(placed))}
        moments = [0, max(1, len(placed) - 1)]
    first, length = min(moments), max(moments) - min(moments)

    extents = {}
    for call in own:
        shares = [(times[index] - first) / length for index in _events(call)]
        extents[call] = (min(shares), max(shares) if call.observations else 1.0)
    parallel = _overlapping({call: extent for call, extent in extents.items() if call.observations})

    diagnosis = verdict.diagnosis
    used, ignored, critical = set(diagnosis.used), set(diagnosis.ignored), set(diagnosis.critical_path)
    bars = tuple(
        Bar(
            call,
            _outcome(verdict, call, used, ignored),
            call not in extents,
            index in critical,
            call in parallel,
            *extents.get(call, (0.0, 0.0)),
        )
        for index, call in enumerate(run.calls)
    )
    answer = None if verdict.final is None else (times[verdict.final] - first) / length
    return Timeline(bars, answer, length / 1e6 if timed else None)


def open_share(bars: Iterable[Bar]) -> float:
    """The share of the run in which at least one of these calls was open."""
    share = reached = 0.0
    known = (bar for bar in bars if bar.call.observations or bar.outcome is CallOutcome.UNANSWERED)
    for start, end in sorted((bar.start, bar.end) for bar in known):
        share += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return share


def run_error(verdict: Verdict) -> str | None:
    """What the run raised."""
    return next((e.error for e in reversed(verdict.run.events) if e.kind is Kind.STOP and e.error), None)


def _events(call: Call) -> tuple[int, ...]:
    return call.observations if call.action is None else (call.action, *call.observations)


def _overlapping(extents: dict[Call, tuple[float, float]]) -> set[Call]:
    found: set[Call] = set()
    longest: Call | None = None  # of the calls so far, the one that ends last
    for call, (start, end) in sorted(extents.items(), key=lambda item: item[1]):
        if longest is not None and start < extents[longest][1]:
            found |= {call, longest}
        if longest is None or end > extents[longest][1]:
            longest = call
    return found


def _outcome(verdict: Verdict, call: Call, used: set[int], ignored: set[int]) -> CallOutcome:
    run = verdict.run
    if not call.observations:
        return CallOutcome.HIDDEN if is_lost(run, call) else CallOutcome.UNANSWERED
    if any(is_failure(run.events[index]) for index in call.observations):
        return CallOutcome.FAILED
    if used.intersection(call.observations):
        return CallOutcome.USED
    if verdict.final is not None and call.observations[0] > verdict.final:
        return CallOutcome.LATE
    if ignored.intersection(call.observations):
        return CallOutcome.IGNORED
    return CallOutcome.HIDDEN if any(run.events[index].gap for index in call.observations) else CallOutcome.RETURNED
