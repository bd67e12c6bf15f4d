"""Counters for the whole process, published through the global meter provider."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial

from opentelemetry.metrics import CallbackOptions, Observation, get_meter

from otel_evidence._health.process import PerProcess
from otel_evidence._health.wording import short_line
from otel_evidence._model import Code, Status, Verdict, names

#: Name: (labels, description). Apart from `agent`, labels take only values that our code spells out.
COUNTERS = {
    "evidence.verdicts": (("status", "agent", "muted"), "Runs judged, by status."),
    "evidence.findings": (("code", "agent"), "Runs with a finding, by its code."),
    "evidence.runs.closed": (("reason",), "Runs closed, by reason."),
    "evidence.dropped": (("reason",), "Spans, text, verdicts and alerts that were lost, by reason."),
    "evidence.judge.reviews": (("outcome",), "Answers that were due for the judge, by what came of it."),
    "evidence.judge.tokens": (("type",), "Tokens that the judge used, input and output."),
    "evidence.guard.drafts": (("outcome",), "Drafts that the guard passed or blocked, and fallbacks that it sent."),
}
OPEN_RUNS = "evidence.runs.open"
CHECK_DURATION = "evidence.check.duration"
CHECK_BUCKETS_S = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.5)
#: The histograms that are given the seconds of each check: OpenTelemetry's, or in the service Prometheus's.
check_timers: list[Callable[[float], object]] = []
#: Agents after these are counted together as "other", so that names made of ids cannot flood a back end.
MAX_AGENTS = 50


class _Totals(PerProcess):
    """It takes no lock: a finaliser may end a span while we count, and then wait for a thread that wants to count."""

    def _reset(self) -> None:
        self.series = {name: defaultdict[tuple[str, ...], int](int) for name in COUNTERS}
        self._agents: set[str] = set()
        self.agent_label("")

    def agent_label(self, agent: str) -> str:
        if agent not in self._agents and len(self._agents) > MAX_AGENTS:
            agent = "other"
        if agent not in self._agents:
            self._agents.add(agent)
            # A series that starts at zero lets rate() see its first step.
            for status in Status:
                self.series["evidence.verdicts"][status.value, agent, "false"] += 0
            for code in Code:
                self.series["evidence.findings"][code.value, agent] += 0
        return agent


_totals = _Totals()


def count_verdict(verdict: Verdict) -> None:
    agent = _totals.agent_label(short_line(verdict.agent or "", 80))
    _totals.series["evidence.verdicts"][verdict.status.value, agent, "true" if verdict.muted else "false"] += 1
    for code in {finding.code.value for finding in verdict.findings}:
        _totals.series["evidence.findings"][code, agent] += 1


def count_check(check_s: float) -> None:
    for record in check_timers:
        record(check_s)


def count(name: str, label: str, amount: int = 1) -> None:
    """Adds to a counter that has one label."""
    _totals.series[name][label,] += amount


count_closed = partial(count, "evidence.runs.closed")
count_loss = partial(count, "evidence.dropped")
count_review = partial(count, "evidence.judge.reviews")
count_tokens = partial(count, "evidence.judge.tokens")
count_draft = partial(count, "evidence.guard.drafts")


def series(name: str) -> Counter[tuple[str, ...]]:
    """A copy of one counter, by the values of its labels."""
    return Counter(_totals.series[name].copy())


def counts(name: str = "evidence.dropped") -> Counter[str]:
    """One counter, by the value of its first label."""
    totals: Counter[str] = Counter()
    for values, total in series(name).items():
        totals[values[0]] += total
    return totals


def publish_metrics(count_open_runs: Callable[[], int]) -> None:
    meter = get_meter(names.SCOPE)
    for name, (_, description) in COUNTERS.items():
        meter.create_observable_counter(name, [partial(_observe, name)], description=description)
    meter.create_observable_gauge(OPEN_RUNS, [lambda _: [Observation(count_open_runs())]], "", "Runs being assembled.")
    about = (CHECK_DURATION, "s", "Time taken to check one run.")
    try:
        check_timers.append(meter.create_histogram(*about, explicit_bucket_boundaries_advisory=CHECK_BUCKETS_S).record)
    except TypeError:  # the advice is new in API 1.30
        check_timers.append(meter.create_histogram(*about).record)


def _observe(name: str, _: CallbackOptions) -> Iterable[Observation]:
    labels = COUNTERS[name][0]
    return [Observation(total, dict(zip(labels, values, strict=True))) for values, total in series(name).items()]
