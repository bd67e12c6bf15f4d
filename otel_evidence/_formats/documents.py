"""Tells the format of each JSON value from its keys."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from otel_evidence._formats.chats import messages
from otel_evidence._formats.chats.claude_code import ClaudeCodeLog
from otel_evidence._formats.chats.codex import CodexLog
from otel_evidence._formats.events import RUN_FIELDS, is_event, read_event, resembles_event
from otel_evidence._formats.exports import console, langfuse, langsmith, mlflow, phoenix, span_objects
from otel_evidence._formats.fields import Json, plain
from otel_evidence._formats.jaeger import is_jaeger, read_jaeger
from otel_evidence._formats.json_stream import TOO_DEEP
from otel_evidence._formats.otlp_json import is_otlp, read_otlp_document
from otel_evidence._formats.records import Chat, Record
from otel_evidence._formats.unknown import likeness_of, unknown_value
from otel_evidence._model import Span, TraceFormatError

Reader = Callable[[Json], Iterable[Record]]

#: How far down in an object of no known format its lists are looked for.
_MAX_DEPTH = 4
#: An empty list under one of these is an export of nothing, not an unknown format.
_LIST_KEYS = ("data", "spans", "runs", "traces", "observations", "messages", "traj", "items")


class DocumentReader:
    """Reads the values of one file or list, in their order."""

    def __init__(self) -> None:
        claude_code, codex = ClaudeCodeLog(), CodexLog()
        #: The first that recognises a value reads it.
        self._formats: tuple[tuple[Callable[[Json], bool], Reader], ...] = (
            (is_otlp, read_otlp_document),
            (is_jaeger, read_jaeger),
            (mlflow.is_mlflow_trace, mlflow.read_mlflow_trace),
            (langfuse.is_langfuse_trace, langfuse.read_langfuse_trace),
            (langfuse.is_langfuse_observation, langfuse.read_langfuse_observation),
            (langsmith.is_langsmith_run, langsmith.read_langsmith_run),
            (phoenix.is_phoenix_span, phoenix.read_phoenix_span),
            (console.is_console_log, console.read_console_log),
            (span_objects.is_span_object, span_objects.read_span_objects),
            (codex.recognises, codex.read),
            (claude_code.recognises, claude_code.read),
        )
        self._chats = 0
        #: The list that the latest bare messages stood in, and their chat's id.
        self._bare: tuple[int, str] | None = None
        self._traceless: dict[str, Span] = {}

    def read(self, value: Any, number: int, list_number: int = 0) -> Iterator[Record]:
        """The records in the `number`th value. `list_number` tells apart the lists of a file that has several."""
        value = plain(value)
        try:
            for record in self._records(value, number, list_number):
                if isinstance(record, Span) and not record.trace_id:
                    self._traceless[record.span_id] = record
                else:
                    yield record
        except RecursionError:
            raise TraceFormatError(TOO_DEEP) from None

    def finish(self) -> Iterator[Span]:
        """The spans that did not name their trace, each in that of its topmost ancestor."""
        tops: dict[str, str] = {}
        for span in self._traceless.values():
            path: dict[str, None] = {}
            at = span.span_id
            while at not in tops and at not in path:
                path[at] = None
                at = (self._traceless[at].parent_id if at in self._traceless else None) or at
            tops |= dict.fromkeys(path, tops.get(at, at))
            yield replace(span, trace_id=tops[span.span_id].zfill(32))

    def _records(self, value: Any, number: int, list_number: int) -> Iterable[Record]:
        if isinstance(value, Mapping) and is_event(value):
            return [read_event(value, number)]
        if isinstance(value, Mapping) and (read := self._reader_of(value)):
            return read(value)
        if self._is_bare_message(value, list_number):
            if self._bare is None or self._bare[0] != list_number:
                self._bare = (list_number, self._next_chat())
            return [messages.read_message(value, self._bare[1])]
        if records := [*self._search(value, 0)]:
            return [record for record in records if record is not None]
        if isinstance(value, Mapping) and resembles_event(value) and not likeness_of(value):
            return [read_event(value, number)]
        raise unknown_value(value, number)

    def _is_bare_message(self, value: Any, list_number: int) -> bool:
        follows_one = self._bare is not None and self._bare[0] == list_number
        is_item = follows_one and isinstance(value, Mapping) and ("type" in value or "role" in value)
        return messages.is_message(value) or (is_item and not messages.has_conversation(value))

    def _reader_of(self, value: Json) -> Reader | None:
        return next((read for recognises, read in self._formats if recognises(value)), None)

    def _search(self, value: Any, depth: int) -> Iterator[Record | None]:
        """The records under any key, such as "spans", "runs" or "data". None marks a value that is known but empty."""
        if depth > _MAX_DEPTH:
            return
        if messages.is_conversation(value):
            yield from messages.read_conversation(value, Chat(self._next_chat()))
        elif isinstance(value, list | tuple):
            yield from self._search_list([*map(plain, value)], depth)
        elif not isinstance(value, Mapping):
            return
        elif depth and (read := self._reader_of(value)):
            yield from read(value)
            yield None
        elif _lists_events(value):
            yield from _listed_events(value)
            yield None
        elif messages.has_conversation(value):
            yield from messages.read_logged_chat(value, self._next_chat())
        else:
            yield from (record for item in value.values() for record in self._search(plain(item), depth + 1))
            if not depth and any(value.get(key) == [] for key in _LIST_KEYS):
                yield None

    def _search_list(self, items: list[Any], depth: int) -> Iterator[Record | None]:
        """Where one item is a span or the like, all must be, so that none is passed over in silence."""
        readers = [self._reader_of(item) if isinstance(item, Mapping) else None for item in items]
        is_known = any(readers) or any(isinstance(item, Mapping) and is_event(item) for item in items)
        for number, (item, read) in enumerate(zip(items, readers, strict=True), 1):
            if is_known and isinstance(item, Mapping) and (is_event(item) or (not read and resembles_event(item))):
                yield read_event(item, number)
            elif is_known and read is None:
                raise unknown_value(item, number)
            else:
                try:
                    yield from [*read(item), None] if read else self._search(item, depth + 1)
                except TraceFormatError as error:
                    raise TraceFormatError(f"item {number}: {error}") from None

    def _next_chat(self) -> str:
        self._chats += 1
        return f"chat-{self._chats}"


def _lists_events(value: Json) -> bool:
    events = value.get("events")
    if not isinstance(events, list):
        return False
    return "run_id" in value or len(value) == 1 or any(isinstance(one, Mapping) and is_event(one) for one in events[:1])


def _listed_events(value: Json) -> Iterator[Record]:
    shared = {key: item for key, item in value.items() if key == "run_id" or key in RUN_FIELDS}
    for number, event in enumerate(value["events"], 1):
        if not isinstance(event, Mapping):
            raise TraceFormatError(f"event {number} must be an object")
        yield read_event({**shared, **event}, number)
