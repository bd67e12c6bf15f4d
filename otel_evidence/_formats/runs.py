"""Files and lists become runs."""

import heapq
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, starmap
from typing import Any, NamedTuple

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
    in_memory = partial(iter_runs, max_held_bytes=sys.maxsize)  # every run is held anyway
    return list(in_memory(path_or_events, encoding=encoding, prompt_evidence=prompt_evidence, ignore=ignore))


def iter_runs(
    paths: Source,
    *,
    encoding: str | None = None,
    prompt_evidence: bool = True,
    ignore: Sequence[str] = (),
    on_progress: Progress | None = None,
    on_trace: Callable[[list[Span], list[Run]], object] = lambda *_: None,
    max_held_bytes: int = MAX_HELD_BYTES,
) -> Iterator[Run]:
    """Like `read`, in bounded memory. All input is read, and so any fault in it raised, before the first run.

    `on_progress` gets the size in bytes of each read, and `on_trace` the spans of each trace and the runs in them.
    Input too large for memory is ordered trace by trace.
    """
    ignore = (ignore,) if isinstance(ignore, str) else ignore

    def runs_in(end: End, records: list[Record]) -> Iterator[_Ended]:
        if listed := [record for record in records if isinstance(record, ListedEvent)]:
            about = {key: value for record in listed for key, value in record.about}
            run = assemble(listed[0].run_id, [record.event for record in listed], **about)
            yield _Ended(end, run, needs_memory=run.session is not None)
            return
        if spans := join_logs(records):
            runs: Iterable[Run] = read_runs(spans, prompt_evidence=prompt_evidence, ignore=ignore)
            on_trace(spans, list(runs))
        else:  # a chat, or log records without their spans
            messages = [record for record in records if isinstance(record, Message)]
            runs = chat_runs(messages, prompt_evidence=prompt_evidence) if messages else ()
        for run in runs:
            yield _Ended(end if run.end_ns is None else (run.end_ns, end[1]), run, needs_memory=bool(spans))

    with Groups(max_held_bytes=max_held_bytes) as groups:
        _gather(groups, paths, encoding, on_progress)
        each = starmap(runs_in, groups)
        yield from _remembered(chain.from_iterable(each) if groups.disk else heapq.merge(*each, key=lambda r: r.end))


def _gather(groups: Groups, source: Source, encoding: str | None, on_progress: Progress | None) -> None:
    items = [source] if isinstance(source, str | os.PathLike | Mapping) else source
    if isinstance(items, bytes | bytearray) or hasattr(items, "read") or not isinstance(items, Iterable):
        raise TraceFormatError(f"expected a path or a list of events, not {type(source).__name__}")
    paths: set[str] = set()
    reader = None
    for number, item in enumerate(items, 1):
        if reader is None and isinstance(item, str | os.PathLike):
            path = os.fsdecode(item)
            groups.extend(() if path in paths else read_file(path, encoding, on_progress), path)
            paths.add(path)
        else:
            reader = reader or DocumentReader()
            groups.extend(reader.read(item, number), "the list")
    groups.extend(reader.finish() if reader else (), "the list")


class _Ended(NamedTuple):
    end: End
    run: Run
    #: A chat's runs hold their earlier turns already.
    needs_memory: bool


def _remembered(runs: Iterable[_Ended]) -> Iterator[Run]:
    """Each with its session's earlier turns. A blank run is admitted after those that end soon after it."""
    memory, waiting = RunMemory(), deque[_Ended]()

    def admitted(ended: _Ended) -> list[Run]:
        run = memory.admit(ended.run, ended.end[0] / 1e9) if ended.needs_memory else ended.run
        return [run] if run else []

    for ended in runs:
        while waiting and (waiting[0].end[0] < ended.end[0] - COPY_NS or len(waiting) > _MAX_WAITING):
            yield from admitted(waiting.popleft())
        if is_blank(ended.run):
            waiting.append(ended)
        elif waiting:  # it keeps its place
            waiting += (_Ended(ended.end, run, needs_memory=False) for run in admitted(ended))
        else:
            yield from admitted(ended)
    yield from chain.from_iterable(map(admitted, waiting))
