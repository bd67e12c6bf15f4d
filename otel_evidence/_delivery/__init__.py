"""Verdicts go to sinks and alerts, off the caller's thread."""
