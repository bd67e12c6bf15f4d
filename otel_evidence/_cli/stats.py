"""`otel-evidence stats`: counts verdicts by status, for each agent, release, tool or day."""

from collections import Counter, defaultdict
from contextlib import suppress

import click

from otel_evidence._cli.inputs import Inputs
from otel_evidence._cli.options import encoding_option, settings_options
from otel_evidence._cli.output import json_line, print_line
from otel_evidence._diagnosis.facets import KEYS, Facets, facets
from otel_evidence._judging.settings import Settings
from otel_evidence._model import Status
from otel_evidence._report.tables import table
from otel_evidence._store import Store
from otel_evidence._store.database import DamageError
from otel_evidence._store.index import Index

_Group = tuple[str | None, ...]
_COUNTS = ("runs", *(status.value for status in Status), "muted")


def _keys(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    keys = tuple(dict.fromkeys(",".join(given).lower().replace(",", " ").split()))
    if unknown := [key for key in keys if key not in KEYS]:
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(KEYS)}")
    return keys


@click.command()
@click.argument("files", metavar="INPUT...", nargs=-1, required=True)
@click.option("--by", "keys", metavar="KEY[,KEY]", multiple=True, callback=_keys, help=f"Any of {', '.join(KEYS)}.")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each row.")
@encoding_option
@settings_options
def stats(
    files: tuple[str, ...], keys: tuple[str, ...], as_json: bool, encoding: str | None, settings: Settings
) -> None:
    """Counts runs by status, in trace files and stores.

    A source is the one that a finding blames, not each one that was called. Days are in UTC.
    """
    inputs = Inputs(files, settings, encoding)
    groups: dict[_Group, Counter[str]] = defaultdict(Counter)
    for about, count in _summarised(inputs, keys, settings) or ((facets(each), 1) for each in inputs.verdicts()):
        for group in about.groups(keys):
            groups[group].update({"runs": count, about.status.value: count, "muted": count * about.muted})

    def order(group: _Group) -> tuple[object, ...]:
        names = [(name is None, name or "") for name in group]
        day = names[keys.index("day")] if "day" in keys else None
        return day, None in group, -groups[group][Status.UNSUPPORTED], names

    rows = [(group, groups[group]) for group in sorted(groups, key=order)]
    if as_json:
        for group, counts in rows:
            print_line(json_line(dict(zip(keys, group, strict=True)) | {name: counts[name] for name in _COUNTS}))
    else:
        print_line(_table(keys, rows))


def _summarised(inputs: Inputs, keys: tuple[str, ...], settings: Settings) -> list[tuple[Facets, int]]:
    """One store, taken as it was judged, is counted from its summaries, without reading its runs."""
    is_as_judged = settings.threshold is None and settings.mutes is None and settings.privacy == Settings().privacy
    if len(inputs.stores) == 1 and not inputs.traces and is_as_judged and "session" not in keys:
        with suppress(DamageError), Store(inputs.stores[0]) as store:
            if (index := Index(store.connection)).is_complete():
                return list(index.counts_by_day())
    return []


def _table(keys: tuple[str, ...], rows: list[tuple[_Group, Counter[str]]]) -> str:
    shown = [name for name in _COUNTS[2:] if any(counts[name] for _, counts in rows)]
    # Every run that blames a source has a finding, so its share of unsupported answers would say nothing.
    has_share = not {"source", "finding"} & {*keys}
    lines = []
    for group, counts in rows:
        answers, unsupported = counts["runs"] - counts[Status.NO_ANSWER], counts[Status.UNSUPPORTED]
        share = [f"{unsupported / answers:.1%}" if answers else "-"] * has_share
        names = ("(none)" if name is None else name for name in group)
        lines.append([*names, f"{counts['runs']:,}", f"{unsupported:,}", *share, *(f"{counts[n]:,}" for n in shown)])
    return table([*keys, "runs", "unsupported", *["share"] * has_share, *shown], lines, names=len(keys))
