"""The options that the processor, the file commands and the service share."""

from dataclasses import dataclass, field

from otel_evidence._privacy import Privacy


@dataclass(frozen=True, slots=True)
class Settings:
    #: None is the checker's own default.
    threshold: float | None = None
    prompt_evidence: bool = True
    trace_url: str = "http://localhost:16686/trace/{trace_id}?uiFind={span_id}"
    privacy: Privacy = field(default_factory=Privacy)
