"""The examples as a user runs them, and the same programs with no line of ours under `opentelemetry-instrument`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = [Path(__file__).parents[2] / "examples" / f"{name}_agent.py" for name in ("pydantic_ai", "langgraph")]
BIN = Path(sys.executable).parent


def run(*command, **variables):
    quiet = {f"OTEL_{signal}_EXPORTER": "none" for signal in ("TRACES", "METRICS", "LOGS")}
    env = {**os.environ, **quiet, "LANGSMITH_TRACING": "false", "PYTHONUTF8": "1", **variables}
    done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8", timeout=180)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_example_prints_one_alert_with_both_values(example):
    [alert] = [line for line in run(sys.executable, example).stdout.splitlines() if "unsupported:" in line]

    assert "14 days" in alert
    assert "7 days" in alert


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_program_without_our_code_is_checked_even_when_unsampled(example, tmp_path):
    lines = example.read_text(encoding="utf-8").splitlines()
    ours = ("import otel_evidence", "ev.setup", "LangChainInstrumentor()")
    program = tmp_path / "program.py"
    program.write_text("\n".join(line for line in lines if not line.startswith(ours)), encoding="utf-8")
    store = tmp_path / "verdicts.db"

    done = run(
        BIN / "opentelemetry-instrument",
        sys.executable,
        program,
        OTEL_TRACES_SAMPLER="otel_evidence",
        OTEL_TRACES_SAMPLER_ARG="0",
        OTEL_EVIDENCE_STORE=str(store),
    )

    assert done.stderr.count("Unsupported answer") == 1
    assert store.exists()


def test_doctor_sees_the_provider_and_the_instrumentations():
    said = run(
        BIN / "opentelemetry-instrument", BIN / "otel-evidence", "doctor", OPENINFERENCE_HIDE_INPUTS="true"
    ).stdout

    assert "opentelemetry.sdk.trace.TracerProvider" in said
    assert "pydantic-ai-slim" in said
    assert "unset OPENINFERENCE_HIDE_INPUTS" in said
