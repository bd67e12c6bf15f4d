"""`otel-evidence serve` as a process, with a stand-in for the backend that it forwards to."""

import os
import re
import signal
import socket
import subprocess
import sys
import time

import httpx
import pytest
from click.testing import CliRunner
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

import otel_evidence as ev
from otel_evidence._cli import main
from tests.formats.samples import START_NS, otlp, run_spans
from tests.service.backend import backend_server
from tests.service.processes import children_of, is_alive, stopped
from tests.service.records import WRONG


@pytest.fixture
def backend():
    with backend_server() as server:
        yield server


@pytest.fixture
def serve():
    processes = []

    def start(*options):
        command = [sys.executable, "-m", "otel_evidence", "serve", "--port", "0", *map(str, options)]
        processes.append(
            process := subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8", start_new_session=True)
        )
        url = re.search(r"Listening on (http://127\.0\.0\.1:\d+)", process.stderr.readline())[1]
        return process, httpx.Client(base_url=url, trust_env=False, timeout=60)

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def wait_for(find):
    deadline = time.monotonic() + 60
    while not (found := find()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return found


def test_a_settled_run_is_served_and_forwarded(serve, backend):
    _, client = serve("--settle", 0.05, "--forward", backend.url)
    client.post("/v1/traces", json=otlp(run_spans(answer=WRONG))).raise_for_status()
    [verdict] = wait_for(lambda: backend.spans)
    assert (verdict.service, verdict.parent_id) == ("support", f"{4:016x}")
    assert verdict.attributes["evidence.status"] == "unsupported"
    [link] = TracesData.FromString(backend.bodies[0]).resource_spans[0].scope_spans[0].spans[0].links
    assert (link.span_id.hex(), verdict.events[0].name) == (f"{3:016x}", "gen_ai.evaluation.result")
    assert "14" in verdict.error
    assert [v["answer"] for v in client.get("/api/verdicts").json()] == [WRONG]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_sigterm_finishes_what_is_held_and_a_replay_adds_nothing(serve, backend, tmp_path):
    for is_first in (True, False):
        process, client = serve("--settle", 600, "--store", tmp_path / "evidence.db", "--forward", backend.url)
        client.post("/v1/traces", json=otlp(run_spans(answer=WRONG))).raise_for_status()
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
        assert ("Unsupported answer" in process.stderr.read()) == is_first
    with ev.Store(tmp_path / "evidence.db") as store:
        assert [verdict.status for verdict in store.verdicts()] == ["unsupported"]
    assert len(backend.spans) == 1


def test_spans_that_got_a_200_survive_a_kill(serve, tmp_path):
    process, client = serve("--settle", 600, "--store", tmp_path / "evidence.db")
    client.post("/v1/traces", json=otlp(run_spans(answer=WRONG))).raise_for_status()
    process.kill()
    process.wait()
    _, client = serve("--settle", 0.05, "--store", tmp_path / "evidence.db")
    assert [verdict["status"] for verdict in wait_for(lambda: client.get("/api/verdicts").json())] == ["unsupported"]


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")


def send_runs(client, traces):
    """Each has the same mail address in its evidence."""
    now_ms = (time.time_ns() - START_NS) // 10**6
    spans = [one for n in traces for one in run_spans(n, evidence="退款7天 ann.lee@example.com", at_ms=now_ms)]
    client.post("/v1/traces", json=otlp(spans)).raise_for_status()


def has_judged(client, count):
    return wait_for(lambda: len(client.get("/api/verdicts").json()) == count)


def stored_statuses(path):
    with ev.Store(path) as store:
        return [verdict.status for verdict in store.verdicts()]


@on_linux
@pytest.mark.parametrize("processes", [0, 2])
def test_children_start_under_load_and_redact_as_the_service_does(serve, tmp_path, processes):
    process, client = serve("--settle", 0.05, "--processes", processes, "--store", tmp_path / "evidence.db")
    send_runs(client, [1])
    assert has_judged(client, 1)
    assert children_of(process.pid) == []
    send_runs(client, range(2, 501))
    assert has_judged(client, 500)
    assert len(children_of(process.pid)) == processes
    with ev.Store(tmp_path / "evidence.db") as store:
        [shown] = {e.text for v in store.verdicts() for e in v.run.events if e.kind == "observation"}
    assert re.fullmatch(r"退款7天 \[REDACTED:\w+\]@example.com", shown)


@on_linux
def test_runs_that_are_with_a_child_survive_a_kill(serve, tmp_path):
    options = "--settle", 0.05, "--processes", 1, "--store", tmp_path / "evidence.db"
    process, client = serve(*options)
    send_runs(client, range(1, 101))
    assert has_judged(client, 100)
    with stopped(children := children_of(process.pid)):
        send_runs(client, range(101, 131))
        time.sleep(2.5)  # the spool is tidied each second
        process.kill()
        process.wait()
    assert wait_for(lambda: not any(map(is_alive, children)))
    assert has_judged(serve(*options)[1], 130)
    assert stored_statuses(tmp_path / "evidence.db") == ["supported"] * 130


@on_linux
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_every_process_finishes_what_is_held_and_leaves_none(serve, tmp_path, number):
    process, client = serve("--settle", 1, "--processes", 1, "--store", tmp_path / "evidence.db")
    send_runs(client, range(1, 101))
    assert has_judged(client, 100)
    [child] = children_of(process.pid)
    send_runs(client, range(101, 201))
    os.killpg(process.pid, number)
    assert (process.wait(60), process.stderr.read(), is_alive(child)) == (0, "", False)
    assert stored_statuses(tmp_path / "evidence.db") == ["supported"] * 200


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--host", "0.0.0.0"], "needs --token"),
        (["--host", ""], "needs --token"),
        (["--token", ""], "--token is empty"),
        (["--forward", "localhost:1"], "--forward needs an OTLP/HTTP address"),
        (["--alert", "nonsense"], "URL"),
        (["--store", __file__], "not an evidence store"),
        (["--score-in", "langfuse"], "LANGFUSE_"),
        (["--mutes", "missing.toml"], "missing.toml"),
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


@pytest.mark.parametrize("token", ["", " "])
def test_an_empty_token_variable_stops_it(token):
    result = CliRunner().invoke(main, ["serve", "--port", "0"], env={"OTEL_EVIDENCE_TOKEN": token})
    assert (result.exit_code, "OTEL_EVIDENCE_TOKEN is empty" in result.output) == (2, True)


def test_the_token_can_come_from_the_environment(serve, monkeypatch):
    monkeypatch.setenv("OTEL_EVIDENCE_TOKEN", "s3cret\n")
    _, client = serve()
    assert [client.get("/metrics", auth=("", given)).status_code for given in ("", "s3cret")] == [401, 200]
