"""`otel-evidence serve` as a process, with a stand-in for the backend that it forwards to."""

import re
import signal
import socket
import subprocess
import sys
import time

import httpx
import pytest
from click.testing import CliRunner

import otel_evidence as ev
from otel_evidence._cli import main
from otel_evidence._health import counts
from otel_evidence._service import forward
from tests.formats.samples import otlp, run_spans
from tests.service.backend import backend_server
from tests.service.records import WRONG, run_records


@pytest.fixture
def backend():
    with backend_server() as server:
        yield server


@pytest.fixture
def serve():
    processes = []

    def start(*options):
        command = [sys.executable, "-m", "otel_evidence", "serve", "--port", "0", *map(str, options)]
        processes.append(process := subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8"))
        url = re.search(r"Listening on (http://127\.0\.0\.1:\d+)", process.stderr.readline())[1]
        return process, httpx.Client(base_url=url, trust_env=False, timeout=60)

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def test_a_settled_run_is_served_and_forwarded(serve, backend):
    _, client = serve("--settle", 0.05, "--forward", backend.url)
    client.post("/v1/traces", json=otlp(run_spans(answer=WRONG))).raise_for_status()
    deadline = time.monotonic() + 60
    while not backend.spans and time.monotonic() < deadline:
        time.sleep(0.02)
    [verdict] = backend.spans
    assert (verdict.service, verdict.parent_id) == ("support", f"{4:016x}")
    assert verdict.attributes["evidence.status"] == "unsupported"
    assert (verdict.links, verdict.events[0].name) == ((f"{3:016x}",), "gen_ai.evaluation.result")
    assert "14" in verdict.error
    assert [v["answer"] for v in client.get("/api/verdicts").json()] == [WRONG]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_sigterm_finishes_what_is_held_and_a_replay_adds_nothing(serve, backend, tmp_path):
    for _ in range(2):
        process, client = serve("--settle", 600, "--store", tmp_path / "evidence.db", "--forward", backend.url)
        client.post("/v1/traces", json=otlp(run_spans(answer=WRONG))).raise_for_status()
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
        assert "unsupported" in process.stderr.read().lower()
    with ev.Store(tmp_path / "evidence.db") as store:
        assert [verdict.status for verdict in store.verdicts()] == ["unsupported"]
    first, again = backend.spans
    assert first == again


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--host", "0.0.0.0"], "needs --token"),
        (["--host", "", "--token", " "], "needs --token"),
        (["--forward", "localhost:1"], "--forward needs an OTLP/HTTP address"),
        (["--alert", "nonsense"], "URL"),
        (["--store", __file__], "not an evidence store"),
        (["--settle", "nan"], "above 0"),
        (["--kafka", "127.0.0.1:1", "--kafka-option", "oops"], "KEY=VALUE"),
        (["--kafka", "127.0.0.1:1", "--kafka-option", "no.such=1"], "no.such"),
    ],
)
def test_a_wrong_option_stops_it_with_the_cause(options, cause):
    result = CliRunner().invoke(main, ["serve", "--port", "0", *options])
    assert result.exit_code == 2
    assert cause in result.output


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        result = CliRunner().invoke(main, ["serve", "--port", port])
    assert (result.exit_code, f"cannot listen on 127.0.0.1 port {port}" in result.output) == (2, True)


@pytest.mark.parametrize(
    ("statuses", "arrived", "lost"), [([503, 429] * 3, 1, 0), ([500], 1, 0), ([500] * 100, 0, 1), ([400], 0, 1)]
)
def test_forwarding_retries_what_may_pass_and_counts_the_rest(backend, monkeypatch, statuses, arrived, lost):
    monkeypatch.setattr(forward, "_FIRST_WAIT_S", 0.01)
    backend.statuses, before = statuses, counts()["forward_failed"]
    forwarder = forward.Forwarder(f"{backend.url}/v1/traces")
    forwarder.put(run_records()[0])
    forwarder.close(60)
    assert (len(backend.spans), counts()["forward_failed"] - before, forwarder.finished) == (arrived, lost, 1)


def test_the_forwarding_queue_is_bounded_and_every_loss_counted(backend, monkeypatch):
    monkeypatch.setattr(forward, "MAX_QUEUE_BYTES", 2000)
    backend.statuses, before = [503] * 1000, counts()
    forwarder = forward.Forwarder(backend.url)
    for _ in range(50):
        forwarder.put(run_records()[0])
    assert forwarder.behind
    forwarder.close(0)
    assert counts() - before == {"forward_queue_full": 50 - forwarder.queued, "forward_shutdown": forwarder.queued}
