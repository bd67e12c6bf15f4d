"""Runs an agent in a process of its own, set up only through its environment."""

import os
import subprocess
import sys
from contextlib import contextmanager

from tests.e2e.servers import ROOT

# Half of its answers are wrong, and its only alert target always fails.
BUSY_AGENT = """
import sys, threading, time
import otel_evidence as ev

ev.setup(service_name="busy", alerts=[lambda verdict: 1 / 0])
lookup = ev.tool(source="policy")(lambda: "退款7天")

@ev.agent
def support(reply):
    lookup()
    return reply

def serve():
    while True:
        support("退款7天"), support("退款14天"), time.sleep(0.1)

threading.Thread(target=serve, daemon=True).start()
sys.stdin.read()
"""


def environment(**variables):
    return os.environ | {"PYTHONIOENCODING": "utf-8", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"} | variables


@contextmanager
def busy_agent(collector):
    env = environment(
        OTEL_EXPORTER_OTLP_ENDPOINT=collector.otlp_url, OTEL_METRICS_EXPORTER="otlp", OTEL_METRIC_EXPORT_INTERVAL="500"
    )
    with subprocess.Popen([sys.executable, "-c", BUSY_AGENT], env=env, stdin=subprocess.PIPE):
        yield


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
