"""Where a run's time went, and what its answer used."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Wait:
    """Time spent on one source: in all, and the part that the run could not overlap with another call."""

    source: str | None
    calls: int
    total_ms: float
    critical_ms: float


@dataclass(frozen=True, slots=True)
class Diagnosis:
    waits: tuple[Wait, ...] = ()
    #: Indexes into `Run.calls`, in time order.
    critical_path: tuple[int, ...] = ()
    #: Observations that the answer quoted and that it ignored, as indexes into `Run.events`.
    used: tuple[int, ...] = ()
    ignored: tuple[int, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "waits": [
                {"source": w.source, "calls": w.calls, "total_ms": w.total_ms, "critical_ms": w.critical_ms}
                for w in self.waits
            ],
            "critical_path": list(self.critical_path),
            "used": list(self.used),
            "ignored": list(self.ignored),
        }
