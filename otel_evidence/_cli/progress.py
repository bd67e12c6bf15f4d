"""A progress bar, for work that takes a while when someone is watching."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from otel_evidence._health.metrics import series

if TYPE_CHECKING:
    from rich.console import Console


def terminal(stream: TextIO | None) -> "Console | None":
    """A console on the stream if it is a terminal. Anything else gets plain text, which is far quicker to make."""
    if stream is None or not stream.isatty():
        return None
    from rich.console import Console

    return Console(file=stream)


class ProgressBar:
    """Files are read to their end first. How many runs they hold is not known, so checking shows a count."""

    def __init__(self, console: "Console | None", files: Sequence[str], delay_s: float = 0.5) -> None:
        self._show_at_s = time.monotonic() + delay_s  # work that ends sooner shows no bar
        self._total_bytes = _size_bytes(files)
        self._read_bytes = 0
        self._progress = None
        if console is not None:
            from rich import progress

            columns = ("{task.description}", progress.BarColumn(), progress.TimeElapsedColumn())
            self._progress = progress.Progress(*columns, console=console, transient=True, redirect_stdout=False)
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
        used = series("evidence.judge.tokens").total() if self._progress is not None else 0
        self._show(f"Checked: {runs:,} runs" + (f"; the judge has used {used:,} tokens" if used else ""), runs, None)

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
