"""Decides which unsupported verdicts become alerts: a new fault at once, its repeats as a later count."""

from collections import OrderedDict
from dataclasses import dataclass, replace

from otel_evidence._model import Code, Verdict

FOLD_S = 300.0

_Kind = tuple[Code | None, str | None]  # finding, source
_Fault = tuple[str | None, str | None, _Kind]  # service, agent, kind


@dataclass(slots=True)
class _Window:
    ends: float
    repeats: int = 0
    latest: Verdict | None = None


class Repeats:
    """Not thread-safe. Time arrives as an argument, in seconds that never step back."""

    def __init__(self, fold_s: float = FOLD_S, *, max_faults: int = 1000, max_flagged_runs: int = 10_000) -> None:
        self._fold_s, self._max_faults, self._max_flagged_runs = fold_s, max_faults, max_flagged_runs
        self._windows: OrderedDict[_Fault, _Window] = OrderedDict()  # in the order that they end
        self._flagged: OrderedDict[tuple[str | None, str], tuple[_Kind, ...]] = OrderedDict()

    def admit(self, verdict: Verdict, now: float) -> list[Verdict]:
        """The alerts to send now: counts that have come due, and this verdict if it shows a new fault."""
        alerts = self.due(now)
        kinds = self._own_kinds(verdict)
        faults = [(verdict.service, verdict.agent, kind) for kind in kinds]
        if new := [fault for fault in faults if fault not in self._windows]:
            alerts.append(verdict)
            self._windows.update((fault, _Window(now + self._fold_s)) for fault in new)
            while len(self._windows) > self._max_faults:
                alerts += _count(self._windows.popitem(last=False)[1])
        elif faults:
            window = self._windows[faults[0]]
            window.repeats += 1
            window.latest = verdict
        return alerts

    def due(self, now: float) -> list[Verdict]:
        """The counts of windows that have ended. A fault that repeated stays folded for another window."""
        alerts: list[Verdict] = []
        while self._windows and next(iter(self._windows.values())).ends <= now:
            fault, window = self._windows.popitem(last=False)
            if window.repeats:
                alerts += _count(window)
                self._windows[fault] = _Window(now + self._fold_s)
        return alerts

    def has_counts(self) -> bool:
        return any(window.repeats for window in self._windows.values())

    def drain(self) -> list[Verdict]:
        """Every pending count, due or not."""
        windows, self._windows = self._windows, OrderedDict()
        return [alert for window in windows.values() for alert in _count(window)]

    def _own_kinds(self, verdict: Verdict) -> list[_Kind]:
        """The kinds of fault in a verdict, gravest first, less those that a sub-agent's run already showed."""
        found: list[_Kind] = [(f.code, f.source) for f in verdict.findings if f.code.is_fault]
        kinds = tuple(dict.fromkeys(found or [(None, None)]))
        passed_up = {
            kind for run_id in verdict.run.sub_runs for kind in self._flagged.get((verdict.trace_id, run_id), ())
        }
        self._flagged[verdict.trace_id, verdict.run_id] = kinds
        if len(self._flagged) > self._max_flagged_runs:
            self._flagged.popitem(last=False)
        return [kind for kind in kinds if kind not in passed_up]


def _count(window: _Window) -> list[Verdict]:
    return [replace(window.latest, repeats=window.repeats)] if window.latest else []
