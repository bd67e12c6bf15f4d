"""Whole runs and their statuses. The rows are model-written and model-labelled.

The contract rows must each be right. The rest are held to rates, so that a better model does not fail here.
"""

import gzip
import json
from pathlib import Path
from statistics import fmean

import pytest

import otel_evidence as ev

DATA = Path(__file__).parent / "data"
#: Rows that turn on wording alone, where the model comes near but may not be sure enough to alert.
BY_WORDING = {"d052", "d067", "d068", "f007"}


def rows(name):
    with (gzip.open if name.endswith(".gz") else open)(DATA / name, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def check(events, **options):
    [run] = ev.read([{**event, "run_id": "r"} for event in events])
    return ev.check(run, **options)


def is_right(row):
    status = check(row["events"]).status
    return status == row["status"] or (status, row["status"]) == ("uncertain", "supported")


CONTRACT = rows("cases.jsonl") + rows("field_cases.jsonl")
MORE = rows("more_cases.jsonl") + [row for row in CONTRACT if row["id"] in BY_WORDING]


@pytest.mark.parametrize("row", [row for row in CONTRACT if row["id"] not in BY_WORDING], ids=lambda row: row["id"])
def test_a_contract_row_gets_its_status(row):
    assert is_right(row), check(row["events"])


def test_most_small_runs_get_their_status():
    assert fmean(map(is_right, MORE)) >= 0.85


def test_few_sound_small_runs_are_flagged_or_doubted():
    statuses = [check(row["events"]).status for row in MORE if row["status"] == "supported"]
    assert statuses.count("unsupported") <= 0.1 * len(statuses)
    assert statuses.count("supported") >= 0.6 * len(statuses)


def test_few_replies_are_flagged_and_most_planted_errors_are():
    flagged, caught = [], []
    for row in rows("replies.jsonl.gz")[::2]:
        answers = [row["answer"], *(wrong["answer"] for wrong in row["planted"])]
        alarms = [check([*row["events"], {"kind": "final", "text": text}]).status == "unsupported" for text in answers]
        flagged.append(alarms[0])
        caught += [] if alarms[0] else alarms[1:]
    assert fmean(flagged) <= 0.12
    assert fmean(caught) >= 0.7


def test_the_threshold_trades_recall_for_quiet_from_one_end_to_the_other():
    claiming = [
        row for row in MORE[::6] if row["status"] in ("supported", "unsupported") and row["fault"] != "citation"
    ]
    counts = []
    for threshold in (0.05, 0.3, 0.5, 0.7, 0.85, 0.95, 1.0):
        verdicts = [check(row["events"], threshold=threshold) for row in claiming]
        assert all((v.status == "unsupported") == (v.score >= threshold) for v in verdicts)
        counts.append(sum(verdict.status == "unsupported" for verdict in verdicts))
    assert counts == sorted(set(counts), reverse=True)
    assert counts[0] > 0.85 * len(claiming)  # a plain copy has no risk at all
    assert counts[-1] == 0
