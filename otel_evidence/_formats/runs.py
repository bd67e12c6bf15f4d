"""Files and event lists become runs."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any

from otel_evidence._formats import ListedEvent, Record, join_logs, read_document, read_file
from otel_evidence._formats.grouping import End, Groups
from otel_evidence._model import Run, Span, TraceFormatError
from otel_evidence._model.assembly import assemble

StrPath = str | os.PathLike[str]
Source = StrPath | Mapping[str, Any] | Iterable[StrPath | Mapping[str, Any]]
Progress = Callable[[int], object]


def read(path_or_events: Source, *, encoding: str | None = None, prompt_evidence: bool = True) -> list[Run]:
    """The runs in a file, a list of files or a list of events, ordered by their ends.

    A file holds events (JSON or JSON Lines), OTLP (JSON or protobuf) or Jaeger JSON, gzipped or not.
    Bad input raises `TraceFormatError`.

    >>> [run] = read([{"run_id": "r1", "kind": "final", "text": "Hello!"}])
    >>> run.run_id, run.stop_reason
    ('r1', 'answered')
    """
    with closing(_gather(path_or_events, encoding, None)) as groups:
        return _in_order(_runs(groups, prompt_evidence))


def iter_runs(
    paths: Source, *, encoding: str | None = None, prompt_evidence: bool = True, on_progress: Progress | None = None
) -> Iterator[Run]:
    """Like `read`, in bounded memory. All input is read, and so any fault in it raised, before the first run.

    `on_progress` gets the size in bytes of each read. Input too large for memory is ordered trace by trace.
    """
    with closing(_gather(paths, encoding, on_progress)) as groups:
        runs = _runs(groups, prompt_evidence)
        yield from (run for _, run in runs) if groups.spilled else _in_order(runs)


def iter_traces(
    paths: Source, *, encoding: str | None = None, on_listed: Callable[[Run], object] | None = None
) -> Iterator[list[Span]]:
    """The spans of each trace, with their log records as events. A run in an event list goes to `on_listed`."""
    with closing(_gather(paths, encoding, None)) as groups:
        for _, records in groups:
            if spans := join_logs(records):
                yield spans
            elif on_listed and (run := _listed_run(records)):
                on_listed(run)


def _gather(source: Source, encoding: str | None, on_progress: Progress | None) -> Groups:
    items = [source] if isinstance(source, str | os.PathLike | Mapping) else source
    if isinstance(items, bytes | bytearray) or hasattr(items, "read") or not isinstance(items, Iterable):
        raise TraceFormatError(f"expected a path or a list of events, not {type(source).__name__}")
    groups = Groups()
    paths: set[str] = set()
    listed = False
    try:
        for number, item in enumerate(items, 1):
            if not listed and isinstance(item, str | os.PathLike):
                path = os.fsdecode(item)
                for record in () if path in paths else read_file(path, encoding, on_progress):
                    groups.add(record, path)
                paths.add(path)
            else:
                listed = True
                for record in read_document(item, number):
                    groups.add(record, "the list")
    except BaseException:
        groups.close()
        raise
    return groups


def _runs(groups: Iterable[tuple[End, list[Record]]], prompt_evidence: bool) -> Iterator[tuple[End, Run]]:
    for end, records in groups:
        if listed := _listed_run(records):
            yield end, listed
        elif spans := join_logs(records):
            from otel_evidence._dialects import read_runs

            for run in read_runs(spans, prompt_evidence=prompt_evidence):
                yield (end[0] if run.end_ns is None else run.end_ns, end[1]), run


def _listed_run(records: list[Record]) -> Run | None:
    if not isinstance(records[0], ListedEvent):
        return None
    return assemble(records[0].run_id, [record.event for record in records if isinstance(record, ListedEvent)])


def _in_order(runs: Iterable[tuple[End, Run]]) -> list[Run]:
    return [run for _, run in sorted(runs, key=lambda pair: pair[0])]
