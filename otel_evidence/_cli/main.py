"""The command group. Each command is the function of that name in its module, imported when it is called."""

import io
import sys
from importlib import import_module

import click

from otel_evidence._health import guard
from otel_evidence._model import TraceFormatError
from otel_evidence._model.verdicts import one_line
from otel_evidence._store import StoreError

_MODULES = {
    "demo": "demo",
    "check": "check",
    "report": "report",
    "stats": "stats",
    "label": "label",
    "tune": "tune",
    "compare": "compare",
    "doctor": "doctor",
    "show": "store",
    "prune": "store",
    "serve": "serve",
}


class BadInput(click.ClickException):
    """One line on standard error and exit code 2."""

    exit_code = 2

    def format_message(self) -> str:
        return one_line(self.message)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(import_module(f"otel_evidence._cli.{_MODULES[cmd_name]}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (TraceFormatError, StoreError) as error:
            raise BadInput(str(error)) from None
        except KeyboardInterrupt:
            ctx.exit(130)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception as error:  # Python's own exit code, 1, would read as "an answer is unsupported"
            if guard.raise_bugs:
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
