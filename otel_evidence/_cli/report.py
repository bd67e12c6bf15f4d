"""`otel-evidence report`: writes the runs in some files and stores as one HTML page."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import click

from otel_evidence._cli.inputs import Inputs
from otel_evidence._cli.main import BadInput
from otel_evidence._cli.options import encoding_option, settings_options
from otel_evidence._judging.settings import Settings
from otel_evidence._model import Verdict
from otel_evidence._model.verdicts import one_line
from otel_evidence._report import Tally, render_page


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="OUT.html", required=True, help="The page to write; - is standard output.")
@encoding_option
@settings_options
def report(files: tuple[str, ...], output: str, encoding: str | None, settings: Settings) -> None:
    """Writes one self-contained HTML page.

    FILE is a store, or holds spans, chat messages or events; - is standard input.
    """
    tally = Tally()

    def tallied() -> Iterator[Verdict]:
        for verdict in Inputs(files, settings, encoding).verdicts():
            tally.add(verdict)
            yield verdict

    try:
        if output == "-":
            click.echo(render_page(tallied()).encode(), nl=False)
        else:
            _refuse_bad_target(Path(output), files)
            _write(Path(output), render_page(tallied()).encode())
    except BrokenPipeError:
        return
    except OSError as error:
        raise BadInput(f"cannot write {output}: {error.strerror or error}") from None
    if output != "-":
        with suppress(BrokenPipeError):
            click.echo(f"{tally}\nWrote {one_line(output)}")


def _refuse_bad_target(target: Path, files: Sequence[str]) -> None:
    """Before the work, not after it. A slip such as `-o *.json` must not cost anyone a trace."""
    if target.is_dir():
        raise BadInput(f"cannot write {target}: it is a folder; name a file, such as report.html")
    if not target.is_file() or not target.stat().st_size:
        return
    if any(Path(file).exists() and target.samefile(file) for file in files):
        raise BadInput(f"cannot write {target}: it is also an input")
    if target.suffix.lower() not in (".html", ".htm"):
        with target.open("rb") as file:
            if not file.read(15).lower().startswith(b"<!doctype html"):
                raise BadInput(f"cannot write {target}: it exists and is not a page; name another file")


def _write(target: Path, page: bytes) -> None:
    """An earlier report stays whole if the disk fills up."""
    if target.exists() and not target.is_file():  # a pipe or a device
        target.write_bytes(page)
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".report-{os.getpid()}.tmp")
    try:
        draft.touch(target.stat().st_mode if target.exists() else 0o666)
        draft.write_bytes(page)
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()
