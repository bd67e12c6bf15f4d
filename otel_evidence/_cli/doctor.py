"""`otel-evidence doctor`: what was recognised, what is missing, and the switch that mends it."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import click

from otel_evidence._cli.environment import Note, examine_environment
from otel_evidence._cli.options import encoding_option, ignore_option
from otel_evidence._dialects import DIALECTS
from otel_evidence._dialects.survey import IGNORED, SIDE_CALL, survey
from otel_evidence._formats.runs import iter_runs
from otel_evidence._health.wording import counted
from otel_evidence._judging.settings import settings_from
from otel_evidence._model import Kind, Run, Span
from otel_evidence._model.verdicts import one_line

_MAX_GAPS = 20
_MAX_NAMES = 5


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1)
@encoding_option
@ignore_option
def doctor(files: tuple[str, ...], encoding: str | None, ignore: tuple[str, ...]) -> None:
    """Says what is recognised, what is missing and which switch mends it.

    With no FILE, it looks at this environment: provider, sampler, limits and instrumentations.
    """
    notes = list(_examine_files(files, encoding, ignore) if files else examine_environment())
    for note in notes:
        click.echo(f"{'ok ' if note.is_fine else 'fix'}  {note.subject:<16} {one_line(note.text)}")
    count = sum(not note.is_fine for note in notes)
    click.echo(f"\n{counted(count, 'thing')} to fix." if count else "\nNothing to fix.")


def _examine_files(files: tuple[str, ...], encoding: str | None, ignore: tuple[str, ...]) -> Iterator[Note]:
    tally = _Tally(ignore or settings_from().ignore)
    for run in iter_runs(files, encoding=encoding, ignore=tally.ignore, on_trace=tally.add_trace):
        tally.add_run(run)
    yield from _on_input(tally)
    yield from _on_answers(tally)
    yield from _on_evidence(tally)


class _Tally:
    """Counts only, so that no content is kept or shown."""

    def __init__(self, ignore: tuple[str, ...]) -> None:
        self.ignore = ignore
        self.totals: Counter[str] = Counter()
        self.roles: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        #: The names of the spans that were set aside.
        self.names: dict[str, Counter[str]] = {SIDE_CALL: Counter(), IGNORED: Counter()}
        self.gaps: Counter[str] = Counter()
        #: For each run in the spans that has not come out yet, its calls without those of earlier turns.
        self._calls: dict[tuple[str | None, str], int] = {}

    def add_trace(self, spans: list[Span], runs: list[Run]) -> None:
        self.totals.update(trace=1, span=len(spans), copy=len(runs))
        self._calls |= {(run.trace_id, run.run_id): len(run.calls) for run in runs}
        for dialect, span, role in survey(spans, self.ignore):
            self.roles[dialect, span.scope][role] += 1
            if role in self.names:
                self.names[role][span.name] += 1

    def add_run(self, run: Run) -> None:
        if run.trace_id is None:
            self.totals["listed"] += 1
        else:  # the runs of a trace that never come here are copies
            is_longer = len(run.calls) > self._calls.pop((run.trace_id, run.run_id), len(run.calls))
            self.totals.update(copy=-1, session=run.session is not None, remembered=is_longer)
            self.totals["sessionless"] += bool(run.unseen_replies) and run.session is None
        finals = [event for event in run.events if event.kind is Kind.FINAL]
        self.totals.update(run=1, call=run.actions, silent=not finals, answer=any(final.text for final in finals))
        self.totals["unseen"] += bool(run.unseen_replies)
        self.gaps.update(dict.fromkeys([*run.gaps, *(event.gap for event in run.events if event.gap)], 1))


def _on_input(tally: _Tally) -> Iterator[Note]:
    totals = tally.totals
    if totals["span"] or not totals["listed"]:
        yield Note("input", f"{counted(totals['span'], 'span')} in {counted(totals['trace'], 'trace')}")
    if totals["listed"]:
        yield Note("input", f"{counted(totals['listed'], 'run')} as events or chat messages")
    for (dialect, scope), counts in tally.roles.items():
        seen = ", ".join(f"{count} {role}" for role, count in counts.items())
        yield Note("recognised", f"{dialect}{f' from {scope}' if scope else ''}: {seen}")


def _on_answers(tally: _Tally) -> Iterator[Note]:
    totals = tally.totals
    if totals["span"] and not tally.roles:
        known = ", ".join(dialect.name for dialect in DIALECTS)
        text = f"no span follows a known convention ({known}); instrument the framework, or use @ev.agent and @ev.tool"
        yield Note("recognised", text, is_fine=False)
    elif not totals["run"]:
        yield Note("runs", "none, as there is neither an agent span nor an answer; add @ev.agent", is_fine=False)
    else:
        answers, calls = counted(totals["answer"], "readable answer"), counted(totals["call"], "call")
        yield Note("runs", f"{totals['run']:,}, with {answers} and {calls}")
    if totals["silent"] == totals["run"] > 0:
        yield Note("answers", "no run has one; return it from @ev.agent, or pass it to ev.final", is_fine=False)
    if names := tally.names[SIDE_CALL]:
        calls = counted(names.total(), "model call")
        yield Note("side calls", f"{calls} gave a title, label, route or query and not an answer: {_some(names)}")
    if names := tally.names[IGNORED]:
        yield Note("ignored", f"{counted(names.total(), 'span')}, as asked: {_some(names)}")
    elif tally.ignore:
        yield Note("ignored", f"no model call is at or below a span named {', '.join(tally.ignore)}", is_fine=False)
    if totals["copy"]:
        yield Note("copies", f"a second tracer recorded {counted(totals['copy'], 'answer')} again; each counts once")


def _on_evidence(tally: _Tally) -> Iterator[Note]:
    totals = tally.totals
    if totals["session"]:
        text = f"named in {counted(totals['session'], 'run')}; earlier turns add evidence to {totals['remembered']:,}"
        yield Note("sessions", text)
    if totals["unseen"]:
        remedy = "set session.id, or session= on @ev.agent" if totals["sessionless"] else "add those turns in full"
        text = f"in {counted(totals['unseen'], 'run')}, earlier replies come without their tool results; {remedy}"
        yield Note("follow-ups", text, is_fine=False)
    for gap, count in tally.gaps.most_common(_MAX_GAPS):
        yield Note("missing", f"in {counted(count, 'run')}, {gap}", is_fine=False)


def _some(names: Counter[str]) -> str:
    return ", ".join(name or "unnamed" for name, _ in names.most_common(_MAX_NAMES))
