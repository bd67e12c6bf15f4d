"""`otel-evidence tune`: turns the labels in a store into settings."""

import math
from collections.abc import Iterator, Mapping

import click

from otel_evidence._cli.output import print_line
from otel_evidence._cli.store import opened
from otel_evidence._diagnosis.tuning import MIN_LABELS, Precision, Tuning, tuning
from otel_evidence._health.wording import counted
from otel_evidence._judging.mutes import Mute
from otel_evidence._model import Code
from otel_evidence._report.tables import table
from otel_evidence._store.labels import labels

_MAX_THRESHOLDS = 10


def _share(context: click.Context, parameter: click.Parameter, text: str) -> float:
    try:
        share = float(text.strip().removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        share = -1
    if not 0 < share < 1:
        raise click.BadParameter("give a share above 0 and below 1, such as 0.1 or 10%")
    return share


@click.command()
@click.argument("path", metavar="STORE", envvar="OTEL_EVIDENCE_STORE")
@click.option(
    "--false-alarms", "wanted", default="20%", callback=_share, metavar="SHARE", help="Alerts that may be false (20%)."
)
def tune(path: str, wanted: float) -> None:
    """Turns labels into settings.

    It gives the share of alerts that were deserved, by rule and by threshold, and the threshold to use.
    """
    with opened(path) as store:
        found = tuning(labels(store.connection), wanted)
    print_line("\n\n".join(_paragraphs(found, wanted)))


def _paragraphs(found: Tuning, wanted: float) -> Iterator[str]:
    overall = found.overall
    yield (
        f"{counted(overall.total + found.missed, 'label')}: {overall.confirmed:,} confirmed, "
        f"{counted(overall.false_alarms, 'false alarm')}, {found.missed:,} missed."
    )
    if overall.total:
        yield _table("rule", {**found.by_rule, "all rules": overall})
    if overall.total < MIN_LABELS:
        yield (
            f"Too few labels to choose a setting. Label at least {counted(MIN_LABELS - overall.total, 'more alert')},\n"
            "with `otel-evidence label` or on the live page, taking the alerts as they come.\n"
            "If there are no more, `check FILE --store STORE` with a lower --threshold raises some."
        )
        return
    steps = list(found.by_threshold)
    advised = (step for step in steps if step in (found.threshold, found.sure_threshold))
    shown = sorted({*steps[:: math.ceil(len(steps) / _MAX_THRESHOLDS)], *advised})
    yield _table("threshold", {f"{step:.2f}": found.by_threshold[step] for step in shown})
    yield _advice(found, wanted)
    if found.poor_rules:
        yield "These rules are wrong more often than right. A mute silences one, with the faults that it does catch:"
    for rule, precision in found.poor_rules.items():
        reason = f"{precision.false_alarms} of {precision.total} labelled alerts were false"
        # A verdict of store format 1 names no rule, and is known by its finding alone.
        mute = Mute(finding=rule, reason=reason) if rule in [*Code] else Mute(rule=rule, reason=reason)
        yield mute.to_toml().rstrip()
    if found.missed:
        yield "Misses are not in the tables: nobody labelled the sound answers that a lower threshold would also flag."


def _advice(found: Tuning, wanted: float) -> str:
    goal = f"at most {wanted * 100:g}% false alarms"
    if found.threshold is None:
        usable = {step: kept for step, kept in found.by_threshold.items() if kept.total >= MIN_LABELS}
        best = max(usable, key=lambda step: usable[step].share)
        return (
            f"No threshold that keeps {MIN_LABELS} or more of the labelled alerts gives {goal}. "
            f"The best, {best:.2f}, gives {1 - usable[best].share:.0%}.\n"
            "Mute the false alarms that repeat, label more alerts, or allow more with --false-alarms."
        )
    kept = found.by_threshold[found.threshold]
    doubt = ""
    if found.sure_threshold != found.threshold:
        doubt = f"\nThere are too few labels to be sure: up to {1 - kept.interval[0]:.0%} of its alerts may be false."
        if found.sure_threshold is not None:
            doubt += f" They do suffice for {found.sure_threshold:.2f}."
    return (
        f"For {goal}, use a threshold of {found.threshold:.2f}. It keeps {kept.confirmed:,} of "
        f"{counted(found.overall.confirmed, 'confirmed fault')} and {kept.false_alarms:,} of "
        f"{counted(found.overall.false_alarms, 'false alarm')}.{doubt}\n\n"
        f"  ev.setup(threshold={found.threshold:.2f})\n"
        f"  otel-evidence check --threshold {found.threshold:.2f} FILE\n"
        f"  OTEL_EVIDENCE_THRESHOLD={found.threshold:.2f}"
    )


def _table(name: str, precisions: Mapping[str, Precision]) -> str:
    rows = [
        [
            key,
            f"{each.confirmed:,}",
            f"{each.false_alarms:,}",
            f"{each.share:.0%}",
            "{:.0%} to {:.0%}".format(*each.interval),
        ]
        for key, each in precisions.items()
    ]
    return table([name, "confirmed", "false", "precision", "95% interval"], rows)
