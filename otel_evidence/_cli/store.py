"""`otel-evidence show` and `prune`: look up stored evidence, and erase it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from otel_evidence._cli.main import BadInput
from otel_evidence._cli.output import json_line, print_line
from otel_evidence._health.wording import counted
from otel_evidence._model import Event
from otel_evidence._model.verdicts import one_line
from otel_evidence._report import describe
from otel_evidence._store import Store, is_store

store_option = click.option(
    "--store", "path", metavar="FILE", required=True, envvar="OTEL_EVIDENCE_STORE", show_envvar=True, help="The store."
)
_FIELDS = ("ref", "source", "call_id", "document", "position", "version", "error", "gap")
# Everything but the white space that lays a text out: "a\x1b[0m" and "\r", but not a tab or a line feed.
_BETWEEN_BLANKS = re.compile("[^ \t\n\xa0\u3000]{1,10000}")


@click.command()
@click.argument("ref")
@store_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with the text exactly as it was stored.")
def show(ref: str, path: str, as_json: bool) -> None:
    """Prints a stored observation in full.

    REF is the evidence.ref of a span or a quote. A trace id prints that trace's verdicts instead.
    Exits with 1 if the store has neither.
    """
    with opened(path) as store:
        if event := store.lookup(ref):
            print_line(json_line(_about(event) | {"text": event.text}) if as_json else _page(event))
        elif verdicts := list(store.verdicts(ref)):
            for verdict in verdicts:
                print_line(json_line(verdict.to_dict()) if as_json else describe(verdict) + "\n")
        elif store.is_damaged:
            raise BadInput(f"{path} is damaged, and what is left has no ref or trace {ref}")
        else:
            raise click.ClickException(one_line(f"{path} has no ref or trace {ref}; it may have been pruned"))


@click.command()
@store_option
@click.option("--max-age-days", type=click.FloatRange(0), metavar="DAYS", help="Erase what is older; 0 erases all.")
@click.option("--max-bytes", type=click.IntRange(0), metavar="N", help="Erase the oldest until the file is smaller.")
def prune(path: str, max_age_days: float | None, max_bytes: int | None) -> None:
    """Erases the verdicts and evidence that are past the store's limits.

    A limit given here holds for this call only.
    """
    with opened(path) as store:
        erased = store.prune(max_age_days=max_age_days, max_bytes=max_bytes)
    click.echo(f"Erased {counted(erased, 'verdict')}.")


@contextmanager
def opened(path: str) -> Iterator[Store]:
    """A mistyped name must not create a store."""
    file = Path(path).expanduser()
    if not is_store(file):
        raise BadInput(f"{path}: {'not a readable evidence store' if file.exists() else 'no such file'}")
    with Store(file) as store:
        yield store


def _about(event: Event) -> dict[str, object]:
    return {name: value for name in _FIELDS if (value := getattr(event, name)) is not None}


def _page(event: Event) -> str:
    head = "\n".join(f"{name:<10}{one_line(str(value))}" for name, value in _about(event).items())
    if event.text is None:
        return head
    return f"{head}\n\n" + _BETWEEN_BLANKS.sub(lambda word: one_line(word[0]), event.text)
