"""Spans and chat messages become runs, whichever convention they follow."""

from otel_evidence._dialects.copies import is_blank
from otel_evidence._dialects.endings import (
    Progress,
    closes_run,
    closing_span_of,
    is_local_root,
    may_end_run,
    progress_of,
)
from otel_evidence._dialects.memory import RunMemory, with_results_of
from otel_evidence._dialects.reading import judged_run_ids, read_runs
from otel_evidence._dialects.roles import DIALECTS, MARKS, is_marked, is_tool, session_of, sessions_in, without_unread

__all__ = [
    "DIALECTS",
    "MARKS",
    "Progress",
    "RunMemory",
    "closes_run",
    "closing_span_of",
    "is_blank",
    "is_local_root",
    "is_marked",
    "is_tool",
    "judged_run_ids",
    "may_end_run",
    "progress_of",
    "read_runs",
    "session_of",
    "sessions_in",
    "with_results_of",
    "without_unread",
]
