"""The command group. Each command is the function of that name in its module, imported when it is called."""

import io
import sys
from importlib import import_module

import click

from otel_evidence._health import reporting
from otel_evidence._model.verdicts import one_line

_COMMANDS = ("demo", "check", "report", "stats", "label", "tune", "compare", "doctor", "show", "prune", "serve")


class BadInput(click.ClickException):
    """One line on standard error and exit code 2."""

    exit_code = 2

    def format_message(self) -> str:
        return one_line(self.message)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = "store" if cmd_name in ("show", "prune") else cmd_name
        command: click.Command = getattr(import_module(f"otel_evidence._cli.{module}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except ValueError as error:  # a wrong setting or file, with a message that says what to change
            raise BadInput(str(error)) from None
        except KeyboardInterrupt:
            ctx.exit(130)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception as error:  # Python's own exit code, 1, would read as "an answer is unsupported"
            if reporting.raise_bugs:
                raise
            raise BadInput(f"{type(error).__name__}: {error}") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="otel-evidence")
def main() -> None:
    """Checks what an AI agent says against what its tools returned."""
    for stream in (sys.stdout, sys.stderr):
        # A GBK or ASCII console cannot show every character; an escape is better than a crash.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
