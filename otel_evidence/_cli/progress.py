"""Judges the runs in files, with a progress bar if that takes a while and someone is watching."""

import time
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from otel_evidence._formats.runs import iter_runs
from otel_evidence._judging.judge import judge
from otel_evidence._judging.settings import Settings
from otel_evidence._model import Verdict

if TYPE_CHECKING:
    from rich.console import Console

#: Work that ends sooner shows no bar.
DELAY_S = 0.5
NO_RUNS = "No agent runs found. `otel-evidence doctor FILE` says what is missing."


def judged(files: Sequence[str], settings: Settings, console: "Console | None") -> Generator[Verdict, None, None]:
    """The verdicts, one at a time. The bar is drawn on `console`, below whatever else is printed through it."""
    bar = _Bar(console, _size_bytes(files))
    try:
        runs = iter_runs(files, prompt_evidence=settings.prompt_evidence, on_progress=bar.read)
        for count, run in enumerate(runs, 1):
            yield judge(run, settings)
            bar.checked(count)
    finally:
        bar.stop()


def terminal(stream: TextIO | None) -> "Console | None":
    """A console on the stream if it is a terminal. Anything else gets plain text, which is far quicker to make."""
    if stream is None or not stream.isatty():
        return None
    from rich.console import Console

    return Console(file=stream)


class _Bar:
    """Files are read to their end first. How many runs they hold is not known, so checking shows a count."""

    def __init__(self, console: "Console | None", total_bytes: int | None) -> None:
        self._show_at_s = time.monotonic() + DELAY_S
        self._total_bytes = total_bytes
        self._read_bytes = 0
        self._progress = None
        if console is not None:
            from rich.progress import BarColumn, Progress, TimeElapsedColumn

            columns = ("{task.description}", BarColumn(), TimeElapsedColumn())
            self._progress = Progress(*columns, console=console, transient=True, redirect_stdout=False)
            self._task = self._progress.add_task("", total=None)

    def read(self, size_bytes: int) -> None:
        self._read_bytes += size_bytes
        # One byte short of the total: rich stops the clock of a finished task.
        done = min(self._read_bytes, (self._total_bytes or 1) - 1)
        self._show(f"Reading: {self._read_bytes / 1e6:,.1f} MB", done, self._total_bytes)

    def checked(self, runs: int) -> None:
        if runs == 1 and self._progress is not None:
            self._progress.remove_task(self._task)
            self._task = self._progress.add_task("", total=None)
        self._show(f"Checked: {runs:,} runs", runs, None)

    def stop(self) -> None:
        if self._progress is not None and self._progress.live.is_started:
            self._progress.stop()

    def _show(self, description: str, done: int, total: int | None) -> None:
        if self._progress is not None and time.monotonic() >= self._show_at_s:
            self._progress.update(self._task, description=description, completed=done, total=total)
            self._progress.start()


def _size_bytes(files: Sequence[str]) -> int | None:
    """None for a pipe. A file that cannot be opened is the reader's to report."""
    try:
        sizes = [0 if file == "-" else Path(file).stat().st_size for file in files]
    except (OSError, ValueError):
        return None
    return sum(sizes) if all(sizes) else None
