"""What one run needs to know of the runs before it: its session's tool results, and which answers have a verdict."""

import math
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from sys import getsizeof
from typing import NamedTuple

from otel_evidence._dialects.copies import RecentAnswers
from otel_evidence._model import Event, Kind, Run
from otel_evidence._model.assembly import with_events

_EVENT_BYTES = 300
_MAX_TURNS = 100
_MAX_UNSEEN_REPLIES = 16
_MAX_REPLY_CHARS = 4000
_TURN_LOST = "a part of the session's previous turn was lost"

#: A goal alone, or a call's action and observations.
_Record = tuple[Event, ...]


class _Turn(NamedTuple):
    at_s: float
    end_ns: int
    records: tuple[_Record, ...]
    replies: tuple[str, ...]
    size: int
    #: Whether a part of it was dropped, which may have overruled its results and those before.
    is_lost: bool = False


class _Session(NamedTuple):
    at_s: float
    turns: tuple[_Turn, ...] = ()
    #: Replies whose evidence we never had, or no longer have.
    unseen: tuple[str, ...] = ()
    size: int = 0


class RunMemory:
    """Has no clock. One thread at a time may `admit`, while any may `recall`."""

    def __init__(
        self, *, max_bytes: int = 32 * 2**20, max_session_bytes: int = 256 * 2**10, max_age_s: float = 6 * 3600
    ) -> None:
        self._max_bytes = max_bytes
        self._max_session_bytes = min(max_session_bytes, max_bytes)
        self.max_age_s = max_age_s
        self._sessions: OrderedDict[tuple[str | None, str], _Session] = OrderedDict()  # the least recent first
        self._answers = RecentAnswers()
        self.size_bytes = 0

    def admit(self, run: Run, now_s: float, *, lost: bool = False, lacks_start: bool = False) -> Run | None:
        """Remembers a closed run and returns it as `recall` does, or None if it is a second tracer's copy.

        `lost` says that the caller dropped a part of the run, and `lacks_start` that its first spans may be missing.
        """
        whole = self.recall(run, now_s)
        if run.session is not None:
            self._remember((run.service, run.session), run, whole.unseen_replies, now_s, lost, lacks_start)
        while self._sessions:
            key, oldest = next(iter(self._sessions.items()))
            if self.size_bytes <= self._max_bytes and now_s - oldest.at_s <= self.max_age_s:
                break
            self.size_bytes -= self._sessions.pop(key).size
        return None if self._answers.is_copy(run) else whole

    def recall(self, run: Run, now_s: float, *, since_ns: float = -math.inf) -> Run:
        """The run with the user's words and the tool results of its session's earlier turns, as inherited events.

        Turns that ended before `since_ns` are left out.
        """
        session = None if run.session is None else self._sessions.get((run.service, run.session))
        if session is None or now_s - session.at_s > self.max_age_s:
            return run
        until_ns = math.inf if run.end_ns is None else run.end_ns
        earlier = [turn for turn in session.turns if since_ns <= turn.end_ns <= until_ns]
        turns = [turn for turn in earlier if now_s - turn.at_s <= self.max_age_s]
        expired = [reply for turn in earlier if now_s - turn.at_s > self.max_age_s for reply in turn.replies]
        turns, unseen = _since_last_missed(turns, run.unseen_replies)
        run = _with_records([record for turn in turns for record in turn.records], run)
        unseen = tuple(dict.fromkeys((*session.unseen, *expired, *unseen)))
        gaps = (*run.gaps, _TURN_LOST) if turns and turns[-1].is_lost else run.gaps
        return (
            run if (unseen, gaps) == (run.unseen_replies, run.gaps) else replace(run, unseen_replies=unseen, gaps=gaps)
        )

    def _remember(
        self,
        key: tuple[str | None, str],
        run: Run,
        unseen: tuple[str, ...],
        now_s: float,
        lost: bool,
        lacks_start: bool,
    ) -> None:
        old = self._sessions.get(key) or _Session(now_s)
        turns = [turn for turn in old.turns if now_s - turn.at_s <= self.max_age_s]
        held = {_identity(record) for turn in turns for record in turn.records}
        records = [record for record in _records(run) if not (record[0].inherited and _identity(record) in held)]
        readable = tuple(_detached(record) for record in records if not any(event.gap for event in record))
        replies = tuple(e.text[:_MAX_REPLY_CHARS] for e in run.events if e.kind is Kind.FINAL and e.text)
        size = _size_of(replies) + sum(_size_of((e.text, e.arguments, e.error)) for record in readable for e in record)
        if size > self._max_session_bytes:
            unseen += replies
        elif lost or lacks_start or run.gaps or len(readable) < len(records):
            unseen += replies
            turns.append(_Turn(now_s, run.end_ns or 0, readable, (), size, lost))
        else:
            turns.append(_Turn(now_s, run.end_ns or 0, readable, replies, size))
        turns.sort(key=lambda turn: turn.end_ns)
        size = sum(turn.size for turn in turns)
        while size > self._max_session_bytes or len(turns) > _MAX_TURNS:
            size -= turns[0].size
            unseen += turns.pop(0).replies
        unseen = tuple(dict.fromkeys(reply[:_MAX_REPLY_CHARS] for reply in unseen))[-_MAX_UNSEEN_REPLIES:]
        self._sessions[key] = new = _Session(now_s, tuple(turns), unseen, size + _size_of((*key, *unseen)))
        self._sessions.move_to_end(key)
        self.size_bytes += new.size - old.size


def with_results_of(earlier: Iterable[Run], run: Run) -> Run:
    """The run with the user's words and the tool results of earlier runs, as inherited events."""
    return _with_records([_detached(record) for other in earlier for record in _records(other)], run)


def _records(run: Run) -> Iterator[_Record]:
    yield from ((event,) for event in run.events if event.kind is Kind.GOAL and event.text and not event.gap)
    for call in run.calls:
        if call.observations:
            yield tuple(run.events[index] for index in (call.action, *call.observations) if index is not None)


def _detached(record: _Record) -> _Record:
    """Its spans are in another trace, and what has no time comes before all that has."""
    return tuple(replace(event, time_ns=None, span_id=None, inherited=True) for event in record)


def _identity(record: _Record) -> Hashable:
    return tuple((event.source, event.text, event.arguments, event.error) for event in record)


def _with_records(records: list[_Record], run: Run) -> Run:
    """The run behind those of the records that it does not hold already."""
    known = {_identity(record) for record in _records(run)}
    taken = {event.call_id for event in run.events}
    missing: list[_Record] = []
    for record in reversed(records):
        if (identity := _identity(record)) in known:
            continue
        known.add(identity)
        if (call_id := record[-1].call_id) is not None and call_id in taken:
            # Each turn numbers its calls from the start, and an answer that cites an id means this turn's.
            call_id = f"{call_id}#{len(taken)}"
            record = tuple(replace(event, call_id=call_id) for event in record)
        taken.add(call_id)
        missing.append(record)
    return with_events(run, chain(*reversed(missing), run.events)) if missing else run


def _since_last_missed(turns: list[_Turn], replies: tuple[str, ...]) -> tuple[list[_Turn], tuple[str, ...]]:
    """The turns after the last of the `replies` that we missed, and the replies up to that one.

    A turn that went to another process may have had newer results, so ours from before it must refute nothing.
    """
    ours = [[_squeezed(reply) for reply in turn.replies] for turn in turns]
    places = [[at for at, said in enumerate(ours) if _is_among(reply, said)] for reply in map(_squeezed, replies)]
    missed = max((number + 1 for number, found in enumerate(places) if not found), default=0)
    start = max((found[0] + 1 for found in places[:missed] if found), default=0)
    return turns[start:], replies[:missed]


def _squeezed(reply: str) -> str:
    return "".join(reply[:_MAX_REPLY_CHARS].split())


def _is_among(reply: str, seen: list[str]) -> bool:
    """An application may shorten or sign a reply before it keeps it."""
    return any(reply in other or (other in reply and 2 * len(other) > len(reply)) for other in seen)


def _size_of(texts: tuple[str | None, ...]) -> int:
    return _EVENT_BYTES + sum(map(getsizeof, texts))
