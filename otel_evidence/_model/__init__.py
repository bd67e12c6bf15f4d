"""The values that every other layer passes around."""

from otel_evidence._model.diagnosis import Diagnosis, Wait
from otel_evidence._model.errors import TraceFormatError
from otel_evidence._model.laziness import lazy
from otel_evidence._model.opinions import Opinion, Review
from otel_evidence._model.runs import Call, Event, Kind, Run
from otel_evidence._model.spans import Span, SpanEvent
from otel_evidence._model.verdicts import STATUS_ORDER, Claim, Code, Finding, Quote, Signal, Status, Verdict

__all__ = [
    "STATUS_ORDER",
    "Call",
    "Claim",
    "Code",
    "Diagnosis",
    "Event",
    "Finding",
    "Kind",
    "Opinion",
    "Quote",
    "Review",
    "Run",
    "Signal",
    "Span",
    "SpanEvent",
    "Status",
    "TraceFormatError",
    "Verdict",
    "Wait",
    "lazy",
]
