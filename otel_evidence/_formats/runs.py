"""Files and lists become runs."""

import heapq
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from otel_evidence._dialects import RunMemory, is_blank, read_runs
from otel_evidence._dialects.copies import COPY_NS
from otel_evidence._formats.chats.runs import chat_runs
from otel_evidence._formats.documents import DocumentReader
from otel_evidence._formats.files import read_file
from otel_evidence._formats.grouping import MAX_HELD_BYTES, End, Groups
from otel_evidence._formats.records import ListedEvent, Message, Record, join_logs
from otel_evidence._model import Run, Span, TraceFormatError
from otel_evidence._model.assembly import assemble

StrPath = str | os.PathLike[str]
Source = StrPath | Mapping[str, Any] | Iterable[Any]
Progress = Callable[[int], object]

#: How many runs may lie between a blank run and its copy.
_MAX_WAITING = 256


def read(
    path_or_events: Source, *, encoding: str | None = None, prompt_evidence: bool = True, ignore: Sequence[str] = ()
) -> list[Run]:
    """The runs in a file, a list of files, or a list of events, chat messages or spans, ordered by their ends.

    A file is UTF-8 unless its byte order mark or `encoding` says otherwise, and may be gzipped. `ignore` names
    the spans and agents whose model calls are neither answers nor evidence. Bad input raises `TraceFormatError`.

    >>> [run] = read([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello!"}])
    >>> run.run_id, run.stop_reason
    ('chat-1#1', 'answered')
    """
    with closing(_gather(path_or_events, encoding, None, MAX_HELD_BYTES)) as groups:
        return list(_Reading(prompt_evidence, ignore).in_order(groups))


def iter_runs(
    paths: Source,
    *,
    encoding: str | None = None,
    prompt_evidence: bool = True,
    ignore: Sequence[str] = (),
    on_progress: Progress | None = None,
    max_held_bytes: int = MAX_HELD_BYTES,
) -> Iterator[Run]:
    """Like `read`, in bounded memory. All input is read, and so any fault in it raised, before the first run.

    `on_progress` gets the size in bytes of each read. Input too large for memory is ordered trace by trace.
    """
    with closing(_gather(paths, encoding, on_progress, max_held_bytes)) as groups:
        reading = _Reading(prompt_evidence, ignore)
        yield from reading.group_by_group(groups) if groups.spilled else reading.in_order(groups)


def iter_traces(
    paths: Source, *, encoding: str | None = None, on_listed: Callable[[Run], object] | None = None
) -> Iterator[list[Span]]:
    """The spans of each trace, with their log records as events. Runs of events or messages go to `on_listed`."""
    with closing(_gather(paths, encoding, None, MAX_HELD_BYTES)) as groups:
        for _, records in groups:
            if spans := join_logs(records):
                yield spans
            elif on_listed:
                for run in _listed_runs(records, prompt_evidence=True):
                    on_listed(run)


def _gather(source: Source, encoding: str | None, on_progress: Progress | None, max_held_bytes: int) -> Groups:
    items = [source] if isinstance(source, str | os.PathLike | Mapping) else source
    if isinstance(items, bytes | bytearray) or hasattr(items, "read") or not isinstance(items, Iterable):
        raise TraceFormatError(f"expected a path or a list of events, not {type(source).__name__}")
    groups = Groups(max_held_bytes=max_held_bytes)
    paths: set[str] = set()
    reader = None
    try:
        for number, item in enumerate(items, 1):
            if reader is None and isinstance(item, str | os.PathLike):
                path = os.fsdecode(item)
                groups.extend(() if path in paths else read_file(path, encoding, on_progress), path)
                paths.add(path)
            else:
                reader = reader or DocumentReader()
                groups.extend(reader.read(item, number), "the list")
        groups.extend(reader.finish() if reader else (), "the list")
    except BaseException:
        groups.close()
        raise
    return groups


@dataclass(frozen=True, slots=True)
class _Ended:
    end: End
    run: Run
    #: A chat's runs hold their earlier turns already.
    needs_memory: bool


class _Reading:
    """Reads the groups of one input, and remembers its sessions from trace to trace."""

    def __init__(self, prompt_evidence: bool, ignore: Sequence[str]) -> None:
        self._prompt_evidence = prompt_evidence
        self._ignore = (ignore,) if isinstance(ignore, str) else ignore
        self._memory = RunMemory()

    def in_order(self, groups: Groups) -> Iterator[Run]:
        return self._remembered(heapq.merge(*(self._runs(*group) for group in groups), key=lambda ended: ended.end))

    def group_by_group(self, groups: Groups) -> Iterator[Run]:
        return self._remembered(ended for group in groups for ended in self._runs(*group))

    def _runs(self, end: End, records: list[Record]) -> Iterator[_Ended]:
        spans = join_logs(records)
        if spans:
            runs: Iterable[Run] = read_runs(spans, prompt_evidence=self._prompt_evidence, ignore=self._ignore)
        else:
            runs = _listed_runs(records, prompt_evidence=self._prompt_evidence)
        for run in runs:
            is_timed = run.end_ns is not None and not isinstance(records[0], ListedEvent)
            is_turn = run.session is not None and isinstance(records[0], ListedEvent)
            yield _Ended((run.end_ns or 0, end[1]) if is_timed else end, run, bool(spans) or is_turn)

    def _remembered(self, runs: Iterable[_Ended]) -> Iterator[Run]:
        """A blank run is admitted after those that end soon after it, and keeps its place among them."""
        waiting: deque[_Ended] = deque()
        for ended in runs:
            while waiting and (waiting[0].end[0] < ended.end[0] - COPY_NS or len(waiting) > _MAX_WAITING):
                yield from self._admitted(waiting.popleft())
            if is_blank(ended.run):
                waiting.append(ended)
            elif waiting:
                waiting += (_Ended(ended.end, run, needs_memory=False) for run in self._admitted(ended))
            else:
                yield from self._admitted(ended)
        for ended in waiting:
            yield from self._admitted(ended)

    def _admitted(self, ended: _Ended) -> Iterator[Run]:
        if run := self._memory.admit(ended.run, ended.end[0] / 1e9) if ended.needs_memory else ended.run:
            yield run


def _listed_runs(records: list[Record], *, prompt_evidence: bool) -> Iterator[Run]:
    if listed := [record for record in records if isinstance(record, ListedEvent)]:
        about = {key: value for record in listed for key, value in record.about}
        yield assemble(listed[0].run_id, [record.event for record in listed], **about)
    elif messages := [record for record in records if isinstance(record, Message)]:
        yield from chat_runs(messages, prompt_evidence=prompt_evidence)
