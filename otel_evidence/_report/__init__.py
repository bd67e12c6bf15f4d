"""Tells a verdict's story, in a terminal or on a page."""

from otel_evidence._report.page import page_policy, render_live_page, render_page
from otel_evidence._report.terminal import Tally, describe, print_verdict

__all__ = ["Tally", "describe", "page_policy", "print_verdict", "render_live_page", "render_page"]
