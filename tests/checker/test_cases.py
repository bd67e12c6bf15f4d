"""Whole runs and their statuses. The rows are model-written and model-labelled."""

import gzip
import json
from pathlib import Path

import pytest

import otel_evidence as ev

DATA = Path(__file__).parent / "data"
#: Rows that the checker gets wrong, for the reasons in docs/accuracy.md. Mending one fails its test.
KNOWN_MISSES = {
    "bd008", "bd059", "bd083", "bd097", "bd155", "bd229", "bd243", "bd248", "bh009", "bh066", "bh080", "bh088",
    "bh101", "bh105", "bh117", "bh132", "bh178", "bh184", "bh187", "v070", "v113", "v138", "v176", "v184", "v198",
    "v199", "h020", "h044", "h074", "h080", "h131", "h136", "h170", "h179", "h182",
}  # fmt: skip


def rows(name):
    with (gzip.open if name.endswith(".gz") else open)(DATA / name, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def status(events):
    [run] = ev.read([{**event, "run_id": "r"} for event in events])
    return ev.check(run).status


def marked(row):
    marks = [pytest.mark.xfail(strict=True)] if row["id"] in KNOWN_MISSES else []
    return pytest.param(row, id=f"{row['fault']}-{row['id']}", marks=marks)


@pytest.mark.parametrize("row", [marked(row) for row in rows("cases.jsonl") + rows("more_cases.jsonl")])
def test_a_run_gets_its_status(row):
    assert status(row["events"]) == row["status"]


def test_few_replies_are_flagged_and_most_planted_errors_are():
    flagged, caught = [], []
    for row in rows("replies.jsonl.gz"):
        answers = [row["answer"], *(wrong["answer"] for wrong in row["planted"])]
        alarms = [status([*row["events"], {"kind": "final", "text": text}]) == "unsupported" for text in answers]
        flagged.append(alarms[0])
        caught += [] if alarms[0] else alarms[1:]
    assert sum(flagged) <= 0.08 * len(flagged)
    assert sum(caught) >= 0.9 * len(caught)
