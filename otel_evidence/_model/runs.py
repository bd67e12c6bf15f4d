"""A run is one task given to an agent: its events in time order, and the calls they form."""

from dataclasses import dataclass, field
from enum import StrEnum


class Kind(StrEnum):
    GOAL = "goal"
    ACTION = "action"
    OBSERVATION = "observation"
    FINAL = "final"
    STOP = "stop"


# These two are values. Frozen, each of the many would be five times as dear to build.
@dataclass(slots=True, unsafe_hash=True)
class Event:
    """One thing that happened in a run. `text` and `arguments` hold JSON text where the value was not a string."""

    kind: Kind
    text: str | None = None
    source: str | None = None
    call_id: str | None = None
    time_ns: int | None = None
    span_id: str | None = None
    #: Why the content is missing or incomplete, when it was hidden, cut or lost on our side.
    gap: str | None = None
    #: From an earlier turn, the prompt or a sub-agent: it counts as evidence, but this run did not do it.
    inherited: bool = False

    # An action
    arguments: str | None = None

    # An observation. A stop has an `error` too, if the run raised.
    error: str | None = None
    document: str | None = None
    position: str | int | None = None
    version: str | int | None = None
    ref: str | None = None

    # A final
    cited_sources: tuple[str, ...] = ()
    cited_calls: tuple[str, ...] = ()

    # A stop
    reason: str | None = None


@dataclass(slots=True, unsafe_hash=True)
class Call:
    """An action and what came back, as indexes into `Run.events`. Either side may be missing."""

    source: str | None
    call_id: str | None
    action: int | None
    observations: tuple[int, ...]
    start_ns: int | None = None
    end_ns: int | None = None

    @property
    def duration_ms(self) -> float | None:
        return None if self.start_ns is None or self.end_ns is None else max(0, self.end_ns - self.start_ns) / 1e6


@dataclass(frozen=True, slots=True)
class ModelCall:
    """When a model was called, and the instrumentation scopes that recorded it."""

    tracers: frozenset[str]
    start_ns: int
    end_ns: int
    #: Whether its input was recorded, which shows any earlier turns.
    has_input: bool = True


@dataclass(frozen=True, slots=True)
class Run:
    """One task given to an agent, as `read` returns it and `check` takes it."""

    run_id: str
    events: tuple[Event, ...]
    calls: tuple[Call, ...]
    trace_id: str | None = None
    #: The span whose end closed the run.
    span_id: str | None = None
    service: str | None = None
    agent: str | None = None
    start_ns: int | None = None
    end_ns: int | None = None
    #: Evidence that was lost without leaving an event, each as a phrase that says what and why.
    gaps: tuple[str, ...] = ()
    #: The ids of the runs that sub-agents made below this one, at any depth.
    sub_runs: tuple[str, ...] = ()
    #: The service's version.
    release: str | None = None
    #: The model that gave the answer.
    model: str | None = None
    session: str | None = None
    #: The assistant's replies in earlier turns whose tool results we did not see. A verdict's run has none.
    unseen_replies: tuple[str, ...] = ()
    #: How each credential that earlier turns named may be written, and its value. A verdict's run has none.
    credentials: tuple[tuple[str, str], ...] = field(default=(), compare=False, repr=False)
    #: The call that gave the answer, by which another tracer's copy of the run is known. It is not stored.
    answer_call: ModelCall | None = field(default=None, compare=False, repr=False)

    @property
    def actions(self) -> int:
        """How many requests this run sent itself."""
        return sum(event.kind is Kind.ACTION and not event.inherited for event in self.events)

    @property
    def stop_reason(self) -> str | None:
        """Why the run ended, if it says so or has an answer."""
        for event in reversed(self.events):
            if event.kind is Kind.STOP and event.reason:
                return event.reason
        return "answered" if any(event.kind is Kind.FINAL for event in self.events) else None
