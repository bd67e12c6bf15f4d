"""Targets that carry a verdict to people. Pass them, or just their URLs, as `alerts`."""

from otel_evidence.alerts._alertmanager import Alertmanager
from otel_evidence.alerts._webhook import Webhook

__all__ = ["Alertmanager", "Webhook"]
