"""`otel-evidence check`: prints the verdict on each run in some files."""

import sys
from contextlib import closing

import click

from otel_evidence._cli.options import settings_options
from otel_evidence._cli.output import json_line, print_line
from otel_evidence._cli.progress import NO_RUNS, judged, terminal
from otel_evidence._judging.settings import Settings
from otel_evidence._model import Status
from otel_evidence._report import Tally, describe, print_verdict


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each run.")
@click.option("-q", "--quiet", is_flag=True, help="Print unsupported runs only.")
@settings_options
def check(files: tuple[str, ...], as_json: bool, quiet: bool, settings: Settings) -> None:
    """Judges each run in trace files.

    FILE holds events, OTLP or Jaeger JSON; - is standard input. The exit code is 0 if nothing is unsupported,
    1 if something is, and 2 for bad input.
    """
    screen = terminal(sys.stdout)
    console = None if as_json else screen
    tally = Tally()
    is_read = True
    # JSON has to reach a screen as it is, with no bar drawn through it.
    with closing(judged(files, settings, console if screen else terminal(sys.stderr))) as verdicts:
        for verdict in verdicts:
            tally.add(verdict)
            if quiet and verdict.status is not Status.UNSUPPORTED:
                continue
            if console is not None:
                print_verdict(console, verdict)
            else:
                is_read &= print_line(json_line(verdict.to_dict()) if as_json else describe(verdict) + "\n")
            if not is_read and tally.statuses[Status.UNSUPPORTED]:
                break  # nobody reads on, and the exit code is settled

    if not tally.statuses:
        click.echo(NO_RUNS, err=True)
    elif not as_json:
        print_line(str(tally))
    elif is_read and sys.stderr and sys.stderr.isatty():
        click.echo(str(tally), err=True)
    sys.exit(1 if tally.statuses[Status.UNSUPPORTED] else 0)
