"""Where a run's time went, and what its answer used."""

from dataclasses import dataclass
from typing import Any

from otel_evidence._model.json_values import as_json
from otel_evidence._model.runs import Run


@dataclass(frozen=True, slots=True)
class Wait:
    """Time spent on one source's timed calls: in all, and on the critical path."""

    source: str | None
    calls: int
    total_ms: float
    critical_ms: float


@dataclass(frozen=True, slots=True)
class Diagnosis:
    #: The source that held the run up most comes first.
    waits: tuple[Wait, ...] = ()
    #: The longest chain of calls that did not overlap, as indexes into `Run.calls`, in time order.
    critical_path: tuple[int, ...] = ()
    #: Observations that the answer drew on and that it ignored, as indexes into `Run.events`.
    used: tuple[int, ...] = ()
    ignored: tuple[int, ...] = ()

    def to_dict(self, run: Run) -> dict[str, Any]:
        """A verdict's JSON has no events to index, so observations are named."""

        def name(index: int) -> dict[str, Any]:
            return as_json(run.events[index], "source call_id", optional="document position ref")

        return {
            "waits": [as_json(wait, "source calls total_ms critical_ms") for wait in self.waits],
            "critical_path": list(self.critical_path),
            "used": [name(index) for index in self.used],
            "ignored": [name(index) for index in self.ignored],
        }
