"""The examples and the README's code, each run as a user would run it."""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

ROOT = Path(__file__).parent.parent


class StandIn(BaseHTTPRequestHandler):
    """An OTLP receiver, and a model that asks for the policy and then misquotes it, until it is told so."""

    def do_POST(self):
        body, reply = self.rfile.read(int(self.headers["Content-Length"])), b""
        if self.path == "/v1/traces":
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
                self.server.spans += [span for scope in resource.scope_spans for span in scope.spans]
        else:
            last = json.loads(body)["messages"][-1]
            function = {"name": "policy", "arguments": '{"topic": "refund"}'}
            message = {"tool_calls": [{"id": "call_1", "type": "function", "function": function}]}
            if last["role"] == "tool":
                message = {"content": last["content"].replace("7", "14")}
            elif "POLICY:" in body.decode():
                days = 7 if "not sent" in last["content"] else 14
                message = {"content": f"Refunds are accepted within {days} days of delivery."}
            reply = json.dumps({"choices": [{"index": 0, "message": {"role": "assistant", **message}}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json" if reply else "application/x-protobuf")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


@pytest.fixture
def run():
    """Runs Python, and returns what it printed and the statuses that it exported."""
    with HTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.spans = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"

        def run_python(*arguments, encoding="utf-8"):
            settings = {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "PYTHONIOENCODING": encoding, "NO_PROXY": "127.0.0.1"}
            model = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "unused", "OPENAI_MODEL": "stand-in"}
            command, env = [sys.executable, *arguments], os.environ | settings | model
            done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, encoding=encoding, timeout=120)
            assert done.returncode == 0, done.stderr
            statuses = [span.name.split()[1] for span in server.spans if span.name.startswith("verdict ")]
            return done.stdout + done.stderr, statuses

        yield run_python
        server.shutdown()


@pytest.mark.parametrize(
    ("example", "statuses", "printed"),
    [
        ("chat_bot", ["supported", "supported", "unsupported"], "unsupported: Refunds take 14 days."),
        ("refund_agent", ["supported", "unsupported"], "policy (c1) says"),
        ("parallel_tools", ["supported", "unsupported"], "unsupported: "),
        ("openai_loop", ["unsupported"], "policy (call_1) says"),
        ("guard_openai", ["supported"], "within 7 days"),
        ("verify_draft", ["supported"], "held back: "),
    ],
)
def test_an_example_exports_its_verdicts(run, example, statuses, printed):
    output, exported = run(f"examples/{example}.py")
    assert exported == statuses
    assert printed in output


@pytest.mark.parametrize("page", ["README.md", "README.zh.md", "docs/getting-started.md"])
def test_the_first_example_prints_what_its_page_says(run, page, tmp_path):
    text = (ROOT / page).read_text(encoding="utf-8")
    code, expected = re.search(r"```python\n(.*?)```.*?```text\n(.*?)```", text, re.S).groups()
    output, statuses = run("-c", code.replace('"evidence.db"', repr(str(tmp_path / "evidence.db"))))
    assert statuses == ["unsupported"]
    assert re.sub(r"[0-9a-f]{16,32}", "…", output) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "cp1252"])
def test_the_demo_shows_right_and_wrong_on_any_console(run, encoding):
    output, exported = run("-m", "otel_evidence", "demo", encoding=encoding)
    assert re.findall(r"^[A-Z]+", output, re.M) == ["SUPPORTED", "UNSUPPORTED"] * 2
    assert ("退款14天" in output) == (encoding != "cp1252")
    assert exported == []
