"""The `otel-evidence` command."""

from otel_evidence._cli.main import main

__all__ = ["main"]
