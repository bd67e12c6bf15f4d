"""A verdict as lines of text. Our own marks are ASCII, so that they survive any console."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from otel_evidence._diagnosis import is_failure
from otel_evidence._health.wording import counted, short_line, unescaped
from otel_evidence._model import STATUS_ORDER, Code, Finding, Kind, Quote, Status, Verdict
from otel_evidence._model.verdicts import MEANINGS, one_line
from otel_evidence._report.tables import width
from otel_evidence._report.timeline import Bar, CallOutcome, run_error, timeline

if TYPE_CHECKING:
    from rich.console import Console

_STYLES = {
    Status.UNSUPPORTED: "red",
    Status.UNVERIFIABLE: "yellow",
    Status.UNCERTAIN: "cyan",
    Status.SUPPORTED: "green",
    Status.ABSTAINED: "blue",
    Status.NO_ANSWER: "magenta",
}
_OUTCOMES = {
    CallOutcome.UNANSWERED: "never answered",
    CallOutcome.LATE: "after the answer",
    CallOutcome.HIDDEN: "result hidden or cut",
}
_NOT_KEPT = "(text not kept)"
_LABEL_WIDTH = 14
_BAR_WIDTH = 20
_MAX_CHARS = 400
_MAX_NAME_CHARS = 40
_MAX_ERROR_CHARS = 120
_MAX_QUOTES = 3
_MAX_ROWS = 20


class _Line(NamedTuple):
    label: str
    text: str
    style: str = "dim"


def describe(verdict: Verdict, *, explain: bool = False, brief: bool = False) -> str:
    """The story of a run as plain text that is safe to print or log.

    `explain` adds what moved each claim's risk, and `brief` leaves out the claims that are not unsupported.
    """
    lines = (f"  {line.label:<{_LABEL_WIDTH}}{line.text}" for line in _story(verdict, explain, brief))
    return "\n".join([f"{verdict.status.upper()}  {_title(verdict)}", *lines])


def print_verdict(console: "Console", verdict: Verdict, *, explain: bool = False, brief: bool = False) -> None:
    """The same story in colour, wrapped to the console's width."""
    from rich.cells import cell_len
    from rich.text import Text

    room = max(20, console.width - _LABEL_WIDTH - 2)
    # Text objects are never parsed, so "[red]" in an answer stays as it is.
    story = Text.assemble((verdict.status.upper(), f"bold {_STYLES[verdict.status]}"), "  ", _title(verdict))
    for label, text, style in _story(verdict, explain, brief):
        # A link that we broke across lines could not be clicked.
        whole = label == "trace" or cell_len(text) <= room
        rows = [text] if whole else [row.plain.rstrip() for row in Text(text).wrap(console, room)]
        for number, row in enumerate(rows):
            story.append(f"\n  {'' if number else label:<{_LABEL_WIDTH}}", style).append(row)
    console.print(story, soft_wrap=True, end="\n\n")


class Tally:
    """Counts verdicts without keeping them. As a string it is the closing summary."""

    def __init__(self) -> None:
        self.statuses: Counter[Status] = Counter()
        self.muted = 0
        self._codes: Counter[Code] = Counter()
        self._reviews: Counter[str] = Counter()
        self._failed_reviews: Counter[str] = Counter()

    @property
    def alerts(self) -> int:
        """How many answers are unsupported and not muted."""
        return self.statuses[Status.UNSUPPORTED] - self.muted

    def add(self, verdict: Verdict) -> None:
        self.statuses[verdict.status] += 1
        self.muted += verdict.status is Status.UNSUPPORTED and verdict.muted is not None
        self._codes.update({finding.code for finding in verdict.findings})
        if review := verdict.judge:
            was_wrong, is_wrong = review.rules_status == Status.UNSUPPORTED, verdict.status is Status.UNSUPPORTED
            self._reviews.update(asked=1, raised=is_wrong > was_wrong, called_off=was_wrong > is_wrong)
            self._reviews.update(input=review.input_tokens, output=review.output_tokens)
            self._failed_reviews.update([review.outcome] if review.outcome.is_failure else [])

    @property
    def judge(self) -> str:
        """What the judge was asked, changed and used, on one line. It is empty if the judge was never due."""
        if not (reviews := self._reviews):
            return ""
        failures = ", ".join(f"{count:,} {outcome}" for outcome, count in self._failed_reviews.most_common())
        return (
            f"Judge: {counted(reviews['asked'], 'answer')}, {counted(reviews['raised'], 'alert')} raised and"
            f" {reviews['called_off']:,} called off; {reviews['input']:,} tokens in and {reviews['output']:,} out"
        ) + (f"; no opinion on {failures}" if failures else "")

    def __str__(self) -> str:
        summary = counted(self.statuses.total(), "run")
        if self.statuses:
            notes = {Status.UNSUPPORTED: f" ({self.muted:,} muted)" if self.muted else ""}
            summary += ": " + ", ".join(
                f"{self.statuses[s]:,} {s}{notes.get(s, '')}" for s in Status if self.statuses[s]
            )
        if self._codes:
            summary += "\nRuns by finding: " + ", ".join(f"{self._codes[c]:,} {c}" for c in Code if self._codes[c])
        return f"{summary}\n{self.judge}".rstrip()


def _title(verdict: Verdict) -> str:
    who = " / ".join(printable(name) for name in (verdict.service, verdict.agent) if name)
    return f"run {printable(verdict.run_id)}" + (f" ({who})" if who else "")


def _story(verdict: Verdict, explain: bool, brief: bool) -> Iterator[_Line]:
    if verdict.muted is not None:
        yield _Line("muted", printable(verdict.muted), "yellow")
    goals = [event.text for event in verdict.run.events[: verdict.final] if event.kind is Kind.GOAL and event.text]
    if goals:
        yield _Line("asked", printable(goals[-1]))
    if verdict.answer:
        yield _Line("answer", printable(verdict.answer))
    if verdict.status in (Status.ABSTAINED, Status.NO_ANSWER):
        yield _Line("because", MEANINGS[verdict.status])
    yield from _claims(verdict, explain, brief)
    if verdict.judge is not None:
        yield _Line("judge", printable(str(verdict.judge)), "yellow" if verdict.judge.outcome.is_failure else "dim")
    yield from _calls(verdict)
    for number, wait in enumerate(verdict.diagnosis.waits[:_MAX_ROWS] if verdict.actions > 1 else ()):
        spent = f"{_duration(wait.total_ms)} in {counted(wait.calls, 'call')}"
        critical = f", {_duration(wait.critical_ms)} on the critical path" if wait.critical_ms else ""
        yield _Line("" if number else "waiting", f"{_name(wait.source, None)}: {spent}{critical}")
    yield _Line("stopped", printable(verdict.stop_reason or "no reason recorded"))
    if error := run_error(verdict):
        yield _Line("error", printable(error), "red")
    if verdict.link or verdict.trace_id:
        yield _Line("trace", one_line(verdict.link or verdict.trace_id or ""))


def _claims(verdict: Verdict, explain: bool, brief: bool) -> Iterator[_Line]:
    findings: dict[int | None, list[Finding]] = defaultdict(list)
    for finding in verdict.findings:
        findings[finding.claim].append(finding)
    # In a long answer the sound claims are the ones to leave out.
    claims = [
        (n, c)
        for n, c in enumerate(verdict.claims)
        if explain or c.status is not Status.ABSTAINED or n in findings or c.decided_by == "judge"
    ]
    max_claims = len(claims) if explain else _MAX_ROWS
    if brief:
        max_claims = min(max_claims, sum(claim.status is Status.UNSUPPORTED for _, claim in claims))
    worst_first = sorted(claims, key=lambda pair: STATUS_ORDER[pair[1].status])
    for index, claim in sorted(worst_first[:max_claims], key=lambda pair: pair[0]):
        yield _Line(
            claim.status.value, f'"{printable(claim.text)}"' if claim.text else _NOT_KEPT, _STYLES[claim.status]
        )
        for finding in findings[index]:
            rule = f" [rule {printable(finding.rule)}]" if explain and finding.rule else ""
            yield _Line("", f"{finding.code}: {printable(finding.message)}{rule}")
        if claim.decided_by == "judge" and not any((claim.reason or "") in each.message for each in findings[index]):
            yield _Line("", f"the judge: {printable(claim.reason or 'no reason given')}")
        for quote in claim.quotes[:_MAX_QUOTES]:
            nearest = "" if claim.status is Status.SUPPORTED else "nearest: "
            yield _Line("", f"{nearest}{_origin(quote)}: {printable(quote.text) or _NOT_KEPT}")
        if explain:
            yield _Line("", f"score {claim.score:.2f}" + (", from these signals:" if claim.signals else ", no signals"))
            for signal in sorted(claim.signals, key=lambda signal: -abs(signal.weight)):
                yield _Line("", f"  {signal.weight:+.2f}  {printable(signal.rule)}")
    if len(claims) > max_claims:
        yield _Line("", f"... and {counted(len(claims) - max_claims, 'more claim')}")
    for finding in findings[None]:
        yield _Line("finding", f"{finding.code}: {printable(finding.message)}", "yellow")


def _origin(quote: Quote) -> str:
    where = {"document": quote.document, "position": quote.position, "version": quote.version}
    if not quote.text:
        where["ref"] = quote.ref
    known = ", ".join(f"{key} {printable(str(value))}" for key, value in where.items() if value is not None)
    return _name(quote.source, quote.call_id) + (f" [{known}]" if known else "")


def _calls(verdict: Verdict) -> Iterator[_Line]:
    bars = [bar for bar in timeline(verdict).bars if not bar.inherited]
    names = [_name(bar.call.source, _tail(bar.call.call_id)) for bar in bars[:_MAX_ROWS]]
    widest = max(map(width, names), default=0)
    last_error = None
    for number, (bar, name) in enumerate(zip(bars, names, strict=False)):
        yield _Line("" if number else "calls", f"{_drawn(bar)} {name}{' ' * (widest - width(name))}  {_notes(bar)}")
        results = (verdict.run.events[index] for index in bar.call.observations)
        errors = (result.error or result.text for result in results if is_failure(result))
        if (error := next(filter(None, errors), None)) and error != last_error:
            yield _Line("", f"{'':{_BAR_WIDTH + 3}}{printable(error, _MAX_ERROR_CHARS)}")
        last_error = error
    if len(bars) > _MAX_ROWS:
        yield _Line("", f"... and {counted(len(bars) - _MAX_ROWS, 'more call')}")


def _drawn(bar: Bar) -> str:
    start = min(round(bar.start * _BAR_WIDTH), _BAR_WIDTH - 1)
    length = max(1, round(bar.end * _BAR_WIDTH) - start)
    stroke = "#" if bar.critical else "=" if bar.call.observations else "."
    return f"|{' ' * start + stroke * length:<{_BAR_WIDTH}}|"


def _notes(bar: Bar) -> str:
    notes = [] if bar.call.duration_ms is None else [_duration(bar.call.duration_ms)]
    notes.append(_OUTCOMES.get(bar.outcome, bar.outcome.value))
    if bar.parallel:
        notes.append("parallel")
    if bar.call.action is None:
        notes.append("no action")
    return ", ".join(notes)


def _name(source: str | None, call_id: str | None) -> str:
    name = printable(source or "an unnamed source", _MAX_NAME_CHARS)
    return f"{name} ({printable(call_id, _MAX_NAME_CHARS)})" if call_id else name


def _tail(call_id: str | None) -> str | None:
    """Generated ids are long and begin alike; whole, they would push each row of the timeline onto two lines."""
    return f"...{call_id[-8:]}" if call_id and len(call_id) > 12 else call_id


def printable(text: str, max_chars: int = _MAX_CHARS) -> str:
    """Users' text on one short line, with its escaped characters written out."""
    return short_line(unescaped(text[: 32 * max_chars]), max_chars, "...")


def _duration(ms: float) -> str:
    if ms >= 59_950:
        minutes, seconds = divmod(round(ms / 1000), 60)
        return f"{minutes // 60:,} h {minutes % 60} min" if minutes >= 60 else f"{minutes} min {seconds} s"
    if ms >= 1000:
        return f"{ms / 1000:,.1f} s"
    return f"{ms:.0f} ms" if ms >= 10 else f"{round(ms, 2):g} ms"
