"""Whole files of other producers get the right verdicts.

Those in fixtures/field are model-written after the shapes of published logs. Those in fixtures/recorded were written
by LangSmith 0.18, MLflow 3.19 and Phoenix 20.26 for a scripted model, less what they said of the machine.
"""

import json
from pathlib import Path

import pytest

import otel_evidence as ev

FIXTURES = Path(__file__).parent / "fixtures"
EXPECTED = json.loads((FIXTURES / "field" / "expected.json").read_bytes())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_from_the_field_gets_its_verdicts(name):
    assert [ev.check(run).status for run in ev.read(FIXTURES / "field" / name)] == EXPECTED[name]


@pytest.mark.parametrize("path", sorted((FIXTURES / "recorded").iterdir()), ids=lambda path: path.name)
def test_a_recorded_export_gives_one_call_and_one_answer_a_run(path):
    verdicts = [ev.check(run) for run in ev.read(path)]

    assert [(verdict.status, verdict.answer, verdict.run.actions) for verdict in verdicts] == [
        ("supported", "Refunds take 7 days.", 1),
        ("unsupported", "Refunds take 14 days.", 1),
    ]


@pytest.mark.parametrize(
    ("name", "sessions"), [("langsmith-langchain.jsonl", ["t7", "t14"]), ("mlflow-decorators.jsonl", ["s7", "s14"])]
)
def test_an_export_names_the_session(name, sessions):
    assert [run.session for run in ev.read(FIXTURES / "recorded" / name)] == sessions
