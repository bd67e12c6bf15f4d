"""Span records for the service's tests, and what the checker makes of closed runs."""

from otel_evidence._formats.otlp_json import read_otlp_document
from otel_evidence._judging.settings import Settings
from otel_evidence._judging.verdicts import verdict_on
from tests.formats.samples import otlp, run_spans, span

RIGHT, WRONG = "退款7天", "退款14天"

#: A run whose first result says 7 days, and whose later result and answer say 14.
OLDER, ANSWER = run_spans(answer=WRONG)[:2], run_spans(answer=WRONG)[2:]
NEWER = [span(1, 9, 1, 4, 5, {"evidence.kind": "observation", "evidence.source": "policy", "evidence.text": WRONG})]


def records(*spans):
    return list(read_otlp_document(otlp(list(spans))))


def run_records(*args, **kwargs):
    """Observation, action, final and run."""
    return records(*run_spans(*args, **kwargs))


def statuses(closed):
    return [verdict_on(one.run, Settings(), lost=one.lost).status for one in closed]
