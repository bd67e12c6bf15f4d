"""Spans become runs, whichever convention they follow."""

from otel_evidence._dialects.runs import MARKS, closes_run, is_tool, judged_run_ids, read_runs

__all__ = ["MARKS", "closes_run", "is_tool", "judged_run_ids", "read_runs"]
