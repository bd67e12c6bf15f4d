"""`otel-evidence check`: prints the verdict on each run in some files."""

import codecs
import errno
import json
import os
import sys
from contextlib import closing
from typing import TYPE_CHECKING

import click

from otel_evidence._cli.main import BadInput
from otel_evidence._cli.options import settings_options
from otel_evidence._cli.progress import NO_RUNS, judged, terminal
from otel_evidence._model import Status, Verdict
from otel_evidence._pipeline.settings import Settings
from otel_evidence._report import Tally, describe, print_verdict

if TYPE_CHECKING:
    from rich.console import Console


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
    output = _Output(None if as_json else screen, as_json)
    tally = Tally()
    # JSON has to reach a screen as it is, with no bar drawn through it.
    bar_console = output.console if screen else terminal(sys.stderr)
    with closing(judged(files, settings, bar_console)) as verdicts:
        for verdict in verdicts:
            tally.add(verdict)
            if verdict.status is Status.UNSUPPORTED or not quiet:
                output.verdict(verdict)
            if output.closed and tally.statuses[Status.UNSUPPORTED]:
                break  # nobody reads on, and the exit code is settled

    if not tally.statuses:
        click.echo(NO_RUNS, err=True)
    elif not as_json:
        output.line(str(tally))
    elif sys.stderr and sys.stderr.isatty() and not output.closed:
        click.echo(str(tally), err=True)
    sys.exit(1 if tally.statuses[Status.UNSUPPORTED] else 0)


class _Output:
    """Standard output, whose reader may go away, as `head` does."""

    def __init__(self, console: "Console | None", as_json: bool) -> None:
        self.console = console
        self.closed = False
        self._as_json = as_json
        self._is_utf8 = codecs.lookup(getattr(sys.stdout, "encoding", None) or "ascii").name == "utf-8"

    def verdict(self, verdict: Verdict) -> None:
        if self.console is not None:
            print_verdict(self.console, verdict)
        else:
            self.line(self._json(verdict) if self._as_json else describe(verdict) + "\n")

    def line(self, text: str) -> None:
        try:
            print(text, flush=True)
        except OSError as error:
            self.closed = True
            # Or Python would fail once more when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports a closed pipe as EINVAL
                raise BadInput(f"standard output: {error.strerror}") from None

    def _json(self, verdict: Verdict) -> str:
        """Readable where the stream is UTF-8, and otherwise ASCII, which every encoding and JSON parser agree on."""
        text = json.dumps(verdict.to_dict(), ensure_ascii=not self._is_utf8)
        if text.isprintable():
            return text
        # JSON allows these raw, but they steer terminals (U+009B), end lines (U+2028) or cannot be encoded.
        return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
