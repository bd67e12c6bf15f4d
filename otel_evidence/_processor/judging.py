"""Closed spans become verdicts, each sent as a span and delivered."""

import time

from opentelemetry.sdk.resources import Resource
from opentelemetry.trace import TracerProvider

from otel_evidence._delivery.delivery import Delivery
from otel_evidence._dialects import read_runs
from otel_evidence._health import count_closed, count_loss, count_verdict, warn_once
from otel_evidence._judging.judge import judge, linked
from otel_evidence._judging.settings import Settings
from otel_evidence._judging.verdict_span import verdict_span
from otel_evidence._live.buffer import Closed
from otel_evidence._live.nodes import Node, records
from otel_evidence._model import Span, Status, Verdict
from otel_evidence._processor.backlog import TooSlow
from otel_evidence._processor.export import Export
from otel_evidence._processor.sdk_spans import build_verdict, emit_verdict, verdict_tracer


def judge_closed(
    closed: Closed,
    settings: Settings,
    delivery: Delivery,
    outlet: Export | TracerProvider,
    resource: Resource,
    pace: object,
) -> None:
    """Verdict spans go out through `outlet`. `resource` is theirs if none of the run's spans has ended."""
    started = time.perf_counter()
    spans = records(closed.nodes)
    nodes = {span.span_id: node for node, span in spans.items()}
    top = closed.nodes[-1]
    resource = next((node.span.resource for node in closed.nodes if node.span), resource)
    runs = read_runs(list(spans.values()), prompt_evidence=settings.prompt_evidence)
    # A sub-agent's run is judged when its own span ends, before or after this one.
    due = [(run, node) for run in runs if (node := nodes.get(run.span_id or "", top)).closed]
    if closed.lost and not runs:
        count_loss("run_lost")
    claimed: set[Node] = set()  # runs that have no span of their own share one node
    for run, node in due:
        if node.judged and node not in claimed:  # perhaps just now, by another thread
            continue
        # A node is judged again as a whole, so once one of its runs has a verdict the rest cannot be put off.
        node.judged = True
        claimed.add(node)
        try:
            verdict = judge(run, settings, lost=closed.lost)
        except TooSlow:
            node.judged = False
            raise
        count_closed(closed.reason)
        count_verdict(verdict, time.perf_counter() - started)
        parent = nodes.get(verdict.span_id or "", node)
        try:
            record = verdict_span(verdict, spans[parent], settings.privacy.content)
            verdict = linked(verdict, _send(record, parent, nodes, outlet, resource), settings)
        finally:
            delivery.submit(verdict)
        if verdict.status is Status.UNVERIFIABLE:
            _explain_gap(verdict)
        started = time.perf_counter()


def _send(
    record: Span, parent: Node, nodes: dict[str, Node], outlet: Export | TracerProvider, resource: Resource
) -> str:
    """Sends a verdict span and returns its id."""
    quoted = [nodes[span_id].context for span_id in record.links if span_id in nodes]
    if not isinstance(outlet, Export):
        return emit_verdict(record, parent.context, quoted, verdict_tracer(outlet))
    if record.error is not None:
        outlet.flag(parent.context.trace_id)
    outlet.add(build_verdict(record, parent.context, quoted, resource))
    return record.span_id


def _explain_gap(verdict: Verdict) -> None:
    gaps = (*verdict.run.gaps, *(event.gap for event in reversed(verdict.run.events) if event.gap))
    if gaps:
        warn_once(f"an answer could not be checked: {gaps[0]}")
