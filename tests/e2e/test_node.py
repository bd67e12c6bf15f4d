"""A Node agent and a Python tool, in two processes, get one verdict in Jaeger."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import otel_evidence as ev
from tests.e2e import servers, workers

SOURCES = Path(__file__).parent / "node"
SERVICE = "node-agent"


@pytest.fixture
def agent(tmp_path):
    assert shutil.which("npm"), "this test needs Node 20 or newer, with npm"
    folder = shutil.copytree(SOURCES, tmp_path / "agent")
    install = ["npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run([*install, "--no-update-notifier"], cwd=folder, check=True)
    return folder / "agent.mjs"


def test_a_node_agent_is_checked_against_a_python_tool(agent, jaeger, tmp_path):
    port = servers.free_port()
    with (
        workers.serve(tmp_path / "serve", "--forward", jaeger.otlp_url) as service,
        servers.collector(
            workers.collector_config(tmp_path, service.url), env={"JAEGER_OTLP_URL": jaeger.otlp_url}
        ) as hub,
    ):
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": hub.otlp_url, "no_proxy": servers.HOST}

        def ask(answer):
            command = ["node", agent, f"http://{servers.HOST}:{port}/policy", answer]
            return subprocess.check_output(command, env=os.environ | env, text=True).strip()

        def found(status):
            return [trace["traceID"].zfill(32) for trace in jaeger.search(SERVICE, **{"evidence.status": status})]

        # The tool keeps the SDK's export interval, so its spans come seconds after the agent's.
        with servers.running([sys.executable, SOURCES / "tool.py", str(port)], tmp_path, ports=[port], env=env):
            right, wrong = ask("退款7天"), ask("退款14天")
            servers.wait_for(lambda: found("supported") and found("unsupported"), "both verdicts in Jaeger")

        assert (found("supported"), found("unsupported")) == ([right], [wrong])
        [verdict] = servers.get(f"{service.url}/api/verdicts", trace_id=wrong).json()

    quote = verdict["claims"][0]["quotes"][0]
    assert (verdict["service"], quote["source"], quote["text"]) == (SERVICE, "policy", "退款7天")
    download = jaeger.trace(wrong)
    assert {process["serviceName"] for process in download["processes"].values()} == {SERVICE, "policy-tool"}
    [run] = ev.read({"data": [download]})
    assert ev.check(run).to_dict()["findings"] == verdict["findings"]
