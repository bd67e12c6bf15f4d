"""User code becomes spans."""

from otel_evidence._instrument.api import action, bind, final, observe, run
from otel_evidence._instrument.decorators import agent, ignore, tool

__all__ = ["action", "agent", "bind", "final", "ignore", "observe", "run", "tool"]
