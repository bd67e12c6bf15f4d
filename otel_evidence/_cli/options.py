"""The flags that several commands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

from otel_evidence._judging.settings import SharedOptions, settings_from

ignore_option = click.option(
    "--ignore", metavar="NAME", multiple=True, help="A span or agent that gives no answers. Repeatable."
)
_FLAGS = (
    click.option("--threshold", type=float, help="Risk from which a claim is flagged, 0 to 1. Higher is quieter."),
    click.option("--prompt-evidence/--no-prompt-evidence", default=None, help="Count the prompt as evidence (on)."),
    click.option("--mutes", metavar="FILE", help="TOML rules for known false alarms, which then raise no alert."),
    click.option("--judge", metavar="openai:MODEL", help="Get this model's second opinion on answers in doubt."),
    click.option("--judge-when", type=click.Choice(["doubt", "always"]), help="Which answers it gets (doubt)."),
    ignore_option,
    click.option("--trace-url", metavar="URL", help="Link to a trace, with {trace_id} and {span_id}."),
    click.option("--redact/--no-redact", default=None, help="Redact credentials (on)."),
    click.option("--redact-personal/--no-redact-personal", default=None, help="Redact personal data (on)."),
    click.option("--redact-pattern", "redact_patterns", metavar="REGEX", multiple=True, help="Redact this too."),
    click.option("--drop-field", "drop_fields", metavar="NAME", multiple=True, help="Redact this field too."),
)
encoding_option = click.option("--encoding", metavar="NAME", help="The files' encoding, such as gbk, if not UTF-8.")


def settings_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags to a command, which gets them, over the environment's, as `settings`."""

    @functools.wraps(command)
    def with_settings(*args: Any, **kwargs: Any) -> None:
        flags = {name: kwargs.pop(name) for name in SharedOptions.__annotations__ if name in kwargs}
        settings = settings_from(**{name: value for name, value in flags.items() if value != ()})
        command(*args, settings=settings, **kwargs)

    return functools.reduce(lambda decorated, flag: flag(decorated), reversed(_FLAGS), with_settings)
