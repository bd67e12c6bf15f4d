"""`otel-evidence demo`: a small agent on the real SDK, right and wrong."""

import click
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from otel_evidence._instrument.decorators import agent, tool
from otel_evidence._model import Verdict
from otel_evidence._processor.processor import EvidenceProcessor
from otel_evidence._report import describe

_POLICIES = {"zh": "退款7天", "en": "Refunds are accepted within 7 days of delivery."}
# What a model might make of each: (language, question, reply).
_REPLIES = (
    ("zh", "几天内可以退款？", "退款7天"),
    ("zh", "几天内可以退款？", "退款14天"),
    ("en", "How long do I have?", "You can get a refund within a week of delivery."),
    ("en", "How long do I have?", "Refunds are accepted within thirty days of delivery."),
)


@click.command()
def demo() -> None:
    """Runs a small agent and shows its verdicts. Needs no server or key."""
    verdicts: list[Verdict] = []
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        trace.set_tracer_provider(TracerProvider(ALWAYS_ON))
    processor = EvidenceProcessor(alerts=(), sinks=[verdicts.append], trace_url="")
    trace.get_tracer_provider().add_span_processor(processor)  # type: ignore[attr-defined]

    for language, question, reply in _REPLIES:
        _ask(language, question, reply)
    processor.shutdown()
    click.echo("\n\n".join(describe(verdict).rstrip() for verdict in verdicts))


@tool(source="policy")
def _lookup(language: str) -> str:
    return _POLICIES[language]


def _ask(language: str, question: str, reply: str) -> None:
    @agent
    def support(question: str) -> str:
        _lookup(language)
        return reply

    support(question)
