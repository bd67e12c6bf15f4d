"""Runs an agent in a process of its own, set up only through its environment."""

import os
import subprocess
import sys

from tests.e2e.servers import ROOT


def environment(**variables):
    return os.environ | {"PYTHONIOENCODING": "utf-8", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"} | variables


def run_refund_example(collector, **variables):
    """One right answer and one wrong. Returns the finished process."""
    done = subprocess.run(
        [sys.executable, ROOT / "examples" / "refund_agent.py"],
        env=environment(OTEL_EXPORTER_OTLP_ENDPOINT=collector.otlp_url, **variables),
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=False,
    )
    assert (done.returncode, done.stdout.split()) == (0, ["退款7天", "退款14天"]), done.stderr
    return done
