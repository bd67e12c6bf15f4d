"""Decides which unsupported verdicts become alerts: a new fault at once, its repeats as a later count."""

from collections import OrderedDict
from dataclasses import replace

from otel_evidence._model import Code, Verdict

WINDOW_S = 300.0

_Kind = tuple[Code | None, str | None]  # finding, source
_Fault = tuple[str | None, str | None, _Kind]  # service, agent, kind


class Repeats:
    """Not thread-safe. Time arrives as an argument, in seconds that never step back."""

    def __init__(self, window_s: float = WINDOW_S, *, max_faults: int = 1000, max_flagged_runs: int = 10_000) -> None:
        self._window_s, self._max_faults, self._max_flagged_runs = window_s, max_faults, max_flagged_runs
        self._ends: OrderedDict[_Fault, float] = OrderedDict()  # of each fault's window, the earliest first
        self.counts: dict[_Fault, Verdict] = {}  # the latest repeat in the window, with their number
        self._flagged: OrderedDict[tuple[str | None, str], tuple[_Kind, ...]] = OrderedDict()

    def admit(self, verdict: Verdict, now: float) -> list[Verdict]:
        """The alerts to send now: counts that have come due, and this verdict if it shows a new fault."""
        alerts = self.due(now)
        kinds = self._own_kinds(verdict)
        faults = [(verdict.service, verdict.agent, kind) for kind in kinds]
        if new := [fault for fault in faults if fault not in self._ends]:
            alerts.append(verdict)
            self._ends.update(dict.fromkeys(new, now + self._window_s))
            while len(self._ends) > self._max_faults:
                if count := self.counts.pop(self._ends.popitem(last=False)[0], None):
                    alerts.append(count)
        elif faults:
            earlier = self.counts.get(faults[0])
            self.counts[faults[0]] = replace(verdict, repeats=earlier.repeats + 1 if earlier else 1)
        return alerts

    def due(self, now: float) -> list[Verdict]:
        """The counts of windows that have ended. A fault that repeated stays folded for another window."""
        alerts: list[Verdict] = []
        while self._ends and next(iter(self._ends.values())) <= now:
            fault, _ = self._ends.popitem(last=False)
            if fault in self.counts:
                alerts.append(self.counts.pop(fault))
                self._ends[fault] = now + self._window_s
        return alerts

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
