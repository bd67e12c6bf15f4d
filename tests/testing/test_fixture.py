"""Each case is a user's own test suite, run by pytest in a fresh process."""

import os
import subprocess
import sys
from importlib.metadata import entry_points
from textwrap import dedent

import pytest

from otel_evidence.testing import Evidence

AGENT = """
import threading
import pytest
import otel_evidence as ev
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

exporter = InMemorySpanExporter()
RIGHT, WRONG = "Refunds take 7 days.", "Refunds take 14 days."

@ev.tool
def policy():
    return RIGHT

@ev.agent
def support(answer, pause=lambda: None):
    policy()
    pause()
    return answer
"""
CASES = """
def test_right(evidence):
    support(RIGHT)
    evidence.assert_supported()

def test_wrong(evidence):
    support(RIGHT)
    support(WRONG)
    evidence.assert_supported()

def test_nothing_is_carried_over(evidence):
    assert evidence.verdicts == []
    with pytest.raises(AssertionError, match="no answer was checked"):
        evidence.assert_supported()
"""
HOSTS = {
    "no provider": "",
    "setup at import": "ev.setup(exporter=exporter)",
    "setup in each test": "@pytest.fixture(autouse=True)\ndef app(evidence):\n    ev.setup(exporter=exporter)",
    "own provider": "trace.set_tracer_provider(TracerProvider())",
}


def run_suite(folder, source):
    (folder / "test_user.py").write_text(dedent(source), encoding="utf-8")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "otel_evidence._pytest", "-p", "no:cacheprovider"]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONUTF8": "1"}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8", timeout=120).stdout


@pytest.mark.parametrize("host", HOSTS)
def test_a_wrong_answer_fails_with_the_claim_beside_the_quote(host, tmp_path):
    output = run_suite(tmp_path, AGENT + HOSTS[host] + CASES)
    assert "1 failed, 2 passed" in output
    assert "not supported: 1 of 2 runs" in output
    assert '"Refunds take 14 days."' in output
    assert "nearest: policy (c1): Refunds take 7 days" in output


def test_statuses_settings_and_isolation(tmp_path):
    cases = """
    def test_only_abstaining_is_allowed_by_default(evidence):
        support("Hello!")
        evidence.assert_supported()
        with pytest.raises(AssertionError, match="ABSTAINED"):
            evidence.assert_supported(allow=())
        support(None)
        with pytest.raises(AssertionError, match="NO_ANSWER"):
            evidence.assert_supported()

    def test_allowing_runs_without_an_answer_is_not_enough(evidence):
        support(None)
        with pytest.raises(AssertionError, match="no answer was checked"):
            evidence.assert_supported(allow="no_answer")

    started, go_on = threading.Event(), threading.Event()
    thread = threading.Thread(target=support, args=(WRONG, lambda: started.set() or go_on.wait(60)))

    def test_a_run_is_left_open(evidence):
        thread.start()
        assert started.wait(60)

    def test_it_does_not_count_in_the_next_test(evidence):
        go_on.set()
        thread.join()
        assert evidence.verdicts == []

    def test_the_application_keeps_its_settings_and_its_one_verdict_span(evidence):
        ev.setup(redact_patterns=["Refunds"])
        trace.get_tracer_provider().add_span_processor(SimpleSpanProcessor(exporter))
        support(RIGHT)
        [verdict] = evidence.verdicts
        assert verdict.answer.startswith("[REDACTED")
        assert [span.attributes["evidence.kind"] for span in exporter.get_finished_spans()].count("verdict") == 1
    """
    output = run_suite(tmp_path, AGENT + dedent(cases))
    assert "5 passed" in output, output


def test_a_suite_that_does_not_use_the_fixture_loads_nothing_else(tmp_path):
    source = """
    import sys

    def test_modules():
        loaded = {name for name in sys.modules if name.startswith(("otel_evidence", "opentelemetry"))}
        assert loaded == {"otel_evidence", "otel_evidence._pytest"}
    """
    assert "1 passed" in run_suite(tmp_path, source)


def test_installing_the_package_registers_the_plugin():
    assert "otel_evidence._pytest" in {entry.value for entry in entry_points(group="pytest11")}


def test_the_applications_store_is_not_opened(no_provider, monkeypatch, tmp_path):
    monkeypatch.setenv("OTEL_EVIDENCE_STORE", str(tmp_path / "evidence.db"))
    with Evidence():
        assert list(tmp_path.iterdir()) == []
