"""Text becomes sentences, words, values and fields. Nothing here knows about runs."""

from otel_evidence._text.outcomes import is_error

__all__ = ["is_error"]
