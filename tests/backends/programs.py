"""Runs a user's program to its end in a process of its own, so that what is sent at exit is tested too."""

import os
import subprocess
import sys
import textwrap

AGENT = """
@ev.tool(source="policy")
def lookup(topic):
    return "Refunds take 7 days."

@ev.agent
def support(question, days):
    lookup("refund")
    return f"Refunds take {days} days."

support("How long do refunds take?", 7)
support("How long do refunds take?", 14)
"""


def clean_environment():
    theirs = ("OTEL_", "PHOENIX_", "LANGFUSE_", "OPENAI_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
    return kept | {"NO_PROXY": "127.0.0.1", "PHOENIX_TELEMETRY_ENABLED": "false"}


def run_program(*parts, **variables):
    source = "\n".join(map(textwrap.dedent, ("import otel_evidence as ev", *parts)))
    done = subprocess.run(
        [sys.executable, "-c", source], env=clean_environment() | variables, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0 and "otel_evidence failed" not in done.stderr, done.stderr
