"""What people's labels say about the alerts: how many were deserved, by rule and by threshold."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import floor

from otel_evidence._diagnosis.rates import interval

#: With fewer labelled alerts, the interval of any share is too wide to choose a setting by.
MIN_LABELS = 20


class Label(StrEnum):
    FALSE_ALARM = "false-alarm"
    CONFIRMED = "confirmed"
    MISSED = "missed"


@dataclass(frozen=True, slots=True)
class Labelled:
    label: Label
    score: float
    #: The rule behind the alert's first fault. None for a miss.
    rule: str | None = None


@dataclass(frozen=True, slots=True)
class Precision:
    confirmed: int
    false_alarms: int

    @classmethod
    def of(cls, alerts: Iterable[Labelled]) -> "Precision":
        labels = [alert.label for alert in alerts]
        return cls(labels.count(Label.CONFIRMED), labels.count(Label.FALSE_ALARM))

    @property
    def total(self) -> int:
        return self.confirmed + self.false_alarms

    @property
    def share(self) -> float:
        return self.confirmed / self.total

    @property
    def interval(self) -> tuple[float, float]:
        return interval(self.confirmed, self.total)


@dataclass(frozen=True, slots=True)
class Tuning:
    overall: Precision
    missed: int
    by_rule: dict[str, Precision]
    #: From the lowest threshold up, each with the alerts that it would keep.
    by_threshold: dict[float, Precision]
    #: The lowest threshold that gives the wanted rate, if the labels are enough and one does.
    threshold: float | None
    #: The lowest at which even the low end of the interval gives that rate.
    sure_threshold: float | None
    #: The rules that are surely wrong more often than right, in the alerts that `threshold` keeps.
    poor_rules: dict[str, Precision]


def tuning(labels: Sequence[Labelled], false_alarms: float) -> Tuning:
    """`false_alarms` is the share of alerts that may be false."""
    alerts = [each for each in labels if each.label is not Label.MISSED]
    # Below the lowest alert nobody labelled the sound answers, so nothing can be said of a threshold there.
    steps = sorted({floor(round(alert.score * 100, 6)) / 100 for alert in alerts})
    by_threshold = {step: Precision.of(alert for alert in alerts if alert.score >= step) for step in steps}
    # A threshold that keeps a handful of alerts can look perfect by luck.
    usable = {step: kept for step, kept in by_threshold.items() if kept.total >= MIN_LABELS}
    sure = min((step for step, kept in usable.items() if kept.interval[0] >= 1 - false_alarms), default=None)
    likely = (step for step, kept in usable.items() if kept.false_alarms <= round(false_alarms * kept.total, 6))
    threshold = min(likely, default=None)
    # A mute also costs a rule's true alerts, which is needless where the threshold has removed its false ones.
    left = _by_rule([alert for alert in alerts if alert.score >= (threshold or 0)])
    poor = {rule: each for rule, each in left.items() if each.interval[1] < 0.5}
    missed = len(labels) - len(alerts)
    return Tuning(Precision.of(alerts), missed, _by_rule(alerts), by_threshold, threshold, sure, poor)


def _by_rule(alerts: Sequence[Labelled]) -> dict[str, Precision]:
    rules = defaultdict(list)
    for alert in alerts:
        rules[alert.rule or ""].append(alert)
    return {rule: Precision.of(rules[rule]) for rule in sorted(rules, key=lambda rule: (-len(rules[rule]), rule))}
