"""Spans become runs, runs become verdicts, and verdicts go to sinks."""
