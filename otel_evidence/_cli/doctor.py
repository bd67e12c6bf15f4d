"""`otel-evidence doctor`: what was recognised, what is missing, and the switch that mends it."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import click

from otel_evidence._cli.environment import Note, examine_environment
from otel_evidence._dialects import DIALECTS, read_runs
from otel_evidence._dialects.survey import survey
from otel_evidence._formats.runs import iter_traces
from otel_evidence._health.wording import counted
from otel_evidence._model import Kind, Run
from otel_evidence._model.verdicts import one_line

_MAX_GAPS = 20


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1)
def doctor(files: tuple[str, ...]) -> None:
    """Says what is recognised, what is missing and which switch mends it.

    With no FILE, it looks at this environment: provider, sampler, limits and instrumentations.
    """
    notes = list(_examine_files(files) if files else examine_environment())
    for note in notes:
        click.echo(f"{'ok ' if note.is_fine else 'fix'}  {note.subject:<16} {one_line(note.text)}")
    count = sum(not note.is_fine for note in notes)
    click.echo(f"\n{counted(count, 'thing')} to fix." if count else "\nNothing to fix.")


def _examine_files(files: tuple[str, ...]) -> Iterator[Note]:
    roles: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    totals: Counter[str] = Counter()
    gaps: Counter[str] = Counter()

    def count_listed(run: Run) -> None:
        totals["listed"] += 1
        _count(run, totals, gaps)

    for spans in iter_traces(files, on_listed=count_listed):
        totals.update(trace=1, span=len(spans))
        for dialect, scope, role in survey(spans):
            roles[dialect, scope][role] += 1
        for run in read_runs(spans):
            _count(run, totals, gaps)
    if totals["span"] or not totals["listed"]:
        yield Note("input", f"{counted(totals['span'], 'span')} in {counted(totals['trace'], 'trace')}")
    if totals["listed"]:
        yield Note("input", f"{counted(totals['listed'], 'run')} as a list of events")

    for (dialect, scope), counts in roles.items():
        seen = ", ".join(f"{count} {role}" for role, count in counts.items())
        yield Note("recognised", f"{dialect}{f' from {scope}' if scope else ''}: {seen}")
    if totals["span"] and not roles:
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
    for gap, count in gaps.most_common(_MAX_GAPS):
        yield Note("missing", f"in {counted(count, 'run')}, {gap}", is_fine=False)


def _count(run: Run, totals: Counter[str], gaps: Counter[str]) -> None:
    finals = [event for event in run.events if event.kind is Kind.FINAL]
    totals.update(run=1, call=run.actions, silent=not finals, answer=any(final.text for final in finals))
    gaps.update(dict.fromkeys([*run.gaps, *(event.gap for event in run.events if event.gap)], 1))
