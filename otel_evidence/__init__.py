"""Flags what an AI agent says and its tools never did.

>>> import otel_evidence as ev
>>> [run] = ev.read([
...     {"run_id": "r1", "kind": "observation", "source": "policy", "text": "退款7天"},
...     {"run_id": "r1", "kind": "final", "text": "退款14天"},
... ])
>>> print(ev.check(run).status)
unsupported
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from otel_evidence._formats.runs import read
    from otel_evidence._instrument.api import action, final, observe, run
    from otel_evidence._instrument.decorators import agent, bind, ignore, tool
    from otel_evidence._instrument.drafts import averify, verify
    from otel_evidence._instrument.guard import aguard, guard
    from otel_evidence._judging.summary import summarize
    from otel_evidence._judging.verdicts import check
    from otel_evidence._model import Opinion, Run, TraceFormatError, Verdict
    from otel_evidence._processor.install import setup
    from otel_evidence._processor.processor import EvidenceProcessor
    from otel_evidence._processor.sampler import EvidenceSampler
    from otel_evidence._store import Store

__all__ = [
    "EvidenceProcessor",
    "EvidenceSampler",
    "Opinion",
    "Run",
    "Store",
    "TraceFormatError",
    "Verdict",
    "action",
    "agent",
    "aguard",
    "averify",
    "bind",
    "check",
    "final",
    "guard",
    "ignore",
    "observe",
    "read",
    "run",
    "setup",
    "summarize",
    "tool",
    "verify",
]

# Loaded on first use: pytest and opentelemetry-instrument import this package in processes that never call it.
_EXPORTS = {
    "_instrument.api": ("action", "final", "observe", "run"),
    "_instrument.decorators": ("agent", "bind", "ignore", "tool"),
    "_instrument.drafts": ("averify", "verify"),
    "_instrument.guard": ("aguard", "guard"),
    "_model": ("Opinion", "Run", "TraceFormatError", "Verdict"),
    "_formats.runs": ("read",),
    "_judging.summary": ("summarize",),
    "_judging.verdicts": ("check",),
    "_processor.install": ("setup",),
    "_processor.processor": ("EvidenceProcessor",),
    "_processor.sampler": ("EvidenceSampler",),
    "_store": ("Store",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in ("alerts", "backends", "judges", "testing"):
            return import_module(f"{__name__}.{name}")
        for module, names in _EXPORTS.items():
            if name in names:
                value = globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
