"""What people said of verdicts. A label holds no text, and outlives its run, so that `tune` can still count it."""

import time

from otel_evidence._diagnosis.tuning import Label, Labelled
from otel_evidence._model import Status, Verdict
from otel_evidence._store.connections import Connection
from otel_evidence._store.database import is_current, transaction


class LabelError(ValueError):
    """The label does not fit the verdict."""


def check_label(verdict: Verdict, label: Label | None) -> None:
    if label is not None and (label is Label.MISSED) == (verdict.status is Status.UNSUPPORTED):
        fitting = "false-alarm or confirmed" if label is Label.MISSED else "missed"
        raise LabelError(f"run {verdict.run_id} is {verdict.status}, so its label can only be {fitting}")


def set_label(connection: Connection, row: int, verdict: Verdict, label: Label | None) -> None:
    """Replaces any earlier label on the run. None only removes it."""
    check_label(verdict, label)
    # An alert tells of the first fault, so that is what the person judged.
    rule = next((finding.rule or finding.code.value for finding in verdict.findings if finding.code.is_fault), None)
    with connection.open(write=True) as database, transaction(database):
        database.execute("UPDATE summaries SET label = ? WHERE id = ?", (label and label.value, row))
        database.execute("DELETE FROM labels WHERE identity = (SELECT identity FROM verdicts WHERE id = ?)", (row,))
        if label is not None:
            database.execute(
                "INSERT INTO labels (identity, label, score, rule, written_s)"
                " SELECT identity, ?, ?, ?, ? FROM verdicts WHERE id = ?",
                (label.value, verdict.score, rule, time.time(), row),
            )


def labels(connection: Connection) -> list[Labelled]:
    with connection.open() as database:
        found = database.execute("SELECT label, score, rule FROM labels") if is_current(database) else ()
        return [Labelled(Label(label), score, rule) for label, score, rule in found]
