"""Alerts that stay on this machine: the log and standard output."""

import sys

from otel_evidence._health import log
from otel_evidence._model import Verdict
from otel_evidence.alerts._message import Message


def to_log(verdict: Verdict) -> None:
    message = Message.of(verdict)
    log.warning("%s | %s", message.title, message.body(" | "))


def to_stdout(verdict: Verdict) -> None:
    """Stands in for `print`, which raises on a character that the console's code page lacks."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    # One write, so that the host's output cannot land between the line and its end.
    print(f"{verdict}\n".encode(encoding, "backslashreplace").decode(encoding), end="", flush=True)
