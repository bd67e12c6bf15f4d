"""`otel-evidence label`: records what a person makes of a verdict, and can mute a false alarm."""

from datetime import datetime
from pathlib import Path

import click

from otel_evidence._cli.inputs import advice_on, forms_of
from otel_evidence._cli.main import BadInput
from otel_evidence._cli.output import print_line
from otel_evidence._cli.store import opened, store_option
from otel_evidence._diagnosis.tuning import Label
from otel_evidence._judging.mutes import add_mutes, mutes_for
from otel_evidence._judging.settings import Settings, with_environment
from otel_evidence._model import Verdict
from otel_evidence._model.verdicts import one_line
from otel_evidence._store.index import Index
from otel_evidence._store.labels import check_label, set_label

_MAX_NAMED = 5


@click.command()
@click.argument("run_id")
@click.argument("word", metavar="{false-alarm,confirmed,missed}", type=click.Choice([each.value for each in Label]))
@store_option
@click.option("--mute", "mutes", metavar="FILE", help="Also add a rule for this false alarm to a TOML file.")
@click.option("--reason", metavar="TEXT", help="Why it is muted, for whoever reads that file.")
@click.option("--until", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="The mute's last day: 2027-01-31.")
def label(run_id: str, word: str, path: str, mutes: str | None, reason: str | None, until: datetime | None) -> None:
    """Records a false alarm, a confirmed fault or a miss.

    RUN_ID may also be the id of a trace that has one run. A second label replaces the first.
    """
    chosen = Label(word)
    if mutes is None and (reason or until):
        raise BadInput("--reason and --until describe a mute, so they need --mute FILE")
    if mutes is not None and chosen is not Label.FALSE_ALARM:
        raise BadInput("only a false alarm can be muted")
    with opened(path) as store:
        row, verdict = _find(Index(store.connection), run_id, path)
        check_label(verdict, chosen)
        note = "" if mutes is None else _mute(verdict, mutes, reason, until)
        set_label(store.connection, row, verdict, chosen)
    print_line(f"Labelled run {one_line(verdict.run_id)} as {chosen}.{note}")


def _find(index: Index, name: str, path: str) -> tuple[int, Verdict]:
    while index.catch_up() < 1:
        pass
    settings = Settings.of(with_environment({}, ["redact_key"]))
    given, redacted = forms_of(name, settings)
    rows = index.find(given) or index.find(redacted)
    found = [(row, verdict) for row, _, _, verdict in index.entries(rows[:_MAX_NAMED]) if verdict]
    if not found:
        raise BadInput(f"{path} has no readable run {name}; it may have been pruned{advice_on(name, settings)}")
    if len(rows) > 1:
        keys = ", ".join(f"{verdict.run_id}~{row} ({verdict.status})" for row, verdict in found)
        raise BadInput(f"{name} names {len(rows)} runs; give one of {keys}{', ...' if len(rows) > len(found) else ''}")
    return found[0]


def _mute(verdict: Verdict, file: str, reason: str | None, until: datetime | None) -> str:
    reason = (reason or "").strip() or f"labelled a false alarm in run {verdict.run_id}"
    try:
        added = add_mutes(Path(file).expanduser(), mutes_for(verdict, reason, until and until.date()))
    except OSError as error:
        raise BadInput(f"cannot write {file}: {error.strerror}") from None
    if not added:
        return f" {one_line(file)} mutes it already."
    lines = "\n".join(rule.to_toml() for rule in added).split("\n")
    return f" Added to {one_line(file)}:\n\n" + "\n".join(map(one_line, lines)).rstrip()
