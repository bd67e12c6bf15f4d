"""Spans become runs, whichever convention they follow."""

from otel_evidence._dialects.boundaries import closes_run, is_tool
from otel_evidence._dialects.runs import judged_run_ids, read_runs
from otel_evidence._dialects.steps import DIALECTS, MARKS
from otel_evidence._dialects.survey import survey

__all__ = ["DIALECTS", "MARKS", "closes_run", "is_tool", "judged_run_ids", "read_runs", "survey"]
