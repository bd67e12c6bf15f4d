"""A verdict goes to a model, and opinions come back."""

from otel_evidence.judges._requests import messages

__all__ = ["messages"]
