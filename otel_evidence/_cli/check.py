"""`otel-evidence check`: prints the verdict on each run in some files and stores."""

import sys
from contextlib import closing, nullcontext

import click

from otel_evidence._cli.inputs import Inputs
from otel_evidence._cli.options import encoding_option, settings_options
from otel_evidence._cli.output import json_line, print_line
from otel_evidence._cli.progress import terminal
from otel_evidence._judging.settings import Settings
from otel_evidence._model import Status
from otel_evidence._report import Tally, describe, print_verdict
from otel_evidence._store import Store


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each run.")
@click.option("-q", "--quiet", is_flag=True, help="Print only the unsupported claims of runs that are not muted.")
@click.option("--run", "ids", metavar="ID", multiple=True, help="Take only this run, trace or session. Repeatable.")
@click.option("--explain", is_flag=True, help="Show each claim's score and the signals behind it.")
@click.option("--store", "path", metavar="FILE", help="Keep the verdicts in this store, to label them.")
@encoding_option
@settings_options
def check(
    *,
    files: tuple[str, ...],
    as_json: bool,
    quiet: bool,
    ids: tuple[str, ...],
    explain: bool,
    path: str | None,
    encoding: str | None,
    settings: Settings,
) -> None:
    """Judges each run in trace files and stores.

    FILE is a store, or holds spans, chat messages or events; - is standard input. The exit code is 1 if an answer is
    unsupported and not muted, 2 for bad input or input with no run in it, and otherwise 0.
    """
    inputs = Inputs(files, settings, encoding, ids)
    screen = terminal(sys.stdout)
    console = None if as_json else screen
    tally = Tally()
    is_read = True
    # JSON has to reach a screen as it is, with no bar drawn through it.
    verdicts = inputs.verdicts(console, shows_progress=not (screen and as_json))
    with Store(path) if path else nullcontext() as store, closing(verdicts):
        for verdict in verdicts:
            tally.add(verdict)
            if store:
                store.add([verdict], replace=True)
            if quiet and (verdict.status is not Status.UNSUPPORTED or verdict.muted is not None):
                continue
            if console is not None:
                print_verdict(console, verdict, explain=explain, brief=quiet)
            elif as_json:
                is_read &= print_line(json_line(verdict.to_dict()))
            else:
                is_read &= print_line(describe(verdict, explain=explain, brief=quiet) + "\n")
            if not is_read and tally.alerts and not store:
                break  # nobody reads on, and the exit code is settled

    if not as_json:
        print_line(str(tally))
    elif is_read and (summary := str(tally if sys.stderr and sys.stderr.isatty() else tally.judge)):
        click.echo(summary, err=True)
    if tally.alerts:
        sys.exit(1)
    inputs.refuse_damage()
