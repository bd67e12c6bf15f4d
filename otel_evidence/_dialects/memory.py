"""What one run needs to know of the runs before it: its session's tool results, and which answers have a verdict."""

import math
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from operator import attrgetter
from sys import getsizeof
from typing import Any, NamedTuple

from otel_evidence._dialects.copies import RecentAnswers
from otel_evidence._model import Event, Kind, Run, names
from otel_evidence._model.assembly import with_events
from otel_evidence._redaction import Privacy, SessionSecrets, secrets_in

_EVENT_BYTES = 300
_MAX_TURNS = 100
_MAX_UNSEEN_REPLIES = 16
_MAX_REPLY_CHARS = 4000
_TURN_LOST = "a part of the session's previous turn was lost"
_FORGOTTEN = "we lack results of the session's earlier turns; pass its history to the agent, or trace the model client"
UNMATCHED = "the session's id is redacted with several keys, so its earlier turns cannot be found"
_MAX_IDS = 50_000
_CONTENT = attrgetter("source", "text", "arguments", "error")
_DEFAULT_PRIVACY = Privacy()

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
    #: Whether its turns had evidence that is not among these.
    is_partial: bool = False
    turns: tuple[_Turn, ...] = ()
    #: Replies whose evidence we never had, or no longer have.
    unseen: tuple[str, ...] = ()
    size: int = 0


class RunMemory:
    """Has no clock. One thread at a time may `admit`, while any may `recall` and `miss`."""

    def __init__(
        self,
        secrets: SessionSecrets | None = None,
        *,
        max_bytes: int = 32 * 2**20,
        max_session_bytes: int = 256 * 2**10,
        max_age_s: float = 6 * 3600,
    ) -> None:
        #: They outlast the turns that named them.
        self._secrets = SessionSecrets() if secrets is None else secrets
        self._max_bytes = max_bytes
        self._max_session_bytes = min(max_session_bytes, max_bytes)
        self.max_age_s = max_age_s
        self._sessions: OrderedDict[tuple[str | None, str], _Session] = OrderedDict()  # the least recent first
        #: By the hash of its id, each session that was let go, or the end of its last turn that never came here.
        self._missed_ns: OrderedDict[int, int] = OrderedDict()
        #: For the ids that look alike, when each key that redacted one was last used.
        self._keys: OrderedDict[int, dict[str, float]] = OrderedDict()
        self._answers = RecentAnswers()
        self.size_bytes = 0

    def admit(
        self,
        run: Run,
        now_s: float,
        privacy: Privacy = _DEFAULT_PRIVACY,
        *,
        lost: bool = False,
        lacks_start: bool = False,
    ) -> Run | None:
        """Remembers a closed run and returns it as `recall` does, or None if it is a second tracer's copy.

        `lost` says that the caller dropped a part of the run, and `lacks_start` that its first spans may be missing.
        """
        whole = self.recall(run, now_s)
        if run.session is not None:
            self._remember((run.service, run.session), run, whole.unseen_replies, now_s, lost, lacks_start)
            self._secrets.share(run.session, secrets_in(run, privacy))
        while self._sessions:
            key, oldest = next(iter(self._sessions.items()))
            if self.size_bytes <= self._max_bytes and now_s - oldest.at_s <= self.max_age_s:
                break
            self.size_bytes -= self._sessions.pop(key).size
            self.miss(key[1])
        return None if self._answers.is_copy(run) else whole

    def recall(self, run: Run, now_s: float, *, since_ns: float = -math.inf) -> Run:
        """The run with the user's words and the tool results of its session's earlier turns, as inherited events.

        Turns that ended before `since_ns` are left out.
        """
        if run.session is None:
            return run
        session = self._sessions.get((run.service, run.session)) or _Session(now_s)
        until_ns = math.inf if run.end_ns is None else run.end_ns
        missed_ns = self._missed_ns.get(hash(run.session))
        if missed_ns and missed_ns <= until_ns:  # that turn may have overruled those before it
            since_ns = max(since_ns, missed_ns)
        earlier = [turn for turn in session.turns if since_ns <= turn.end_ns <= until_ns]
        turns = [turn for turn in earlier if now_s - turn.at_s <= self.max_age_s]
        expired = [turn for turn in earlier if now_s - turn.at_s > self.max_age_s]
        turns, unseen = _since_last_missed(turns, run.unseen_replies)
        records = [record for turn in turns for record in turn.records]
        is_split = self.has_other_ids(run.session, now_s)
        if is_split or session.is_partial or expired or missed_ns is not None:
            records[:0] = _gaps(run, UNMATCHED if is_split else _FORGOTTEN, records, are_stale=is_split)
        if credentials := self._secrets.of(run.session).credentials():
            run = replace(run, credentials=credentials)
        run = _with_records(records, run)
        unseen = tuple(dict.fromkeys(chain(session.unseen, *(turn.replies for turn in expired), unseen)))
        gaps = (*run.gaps, _TURN_LOST) if turns and turns[-1].is_lost else run.gaps
        return (
            run if (unseen, gaps) == (run.unseen_replies, run.gaps) else replace(run, unseen_replies=unseen, gaps=gaps)
        )

    def miss(self, session: str, end_ns: int = 0) -> None:
        """Notes that the session had a turn which we do not hold."""
        _add(self._missed_ns, hash(session), end_ns)

    def has_other_ids(self, session: str, now_s: float) -> bool:
        """Notes an id, and says if one like it was redacted with another key. Each process may have its own."""
        if not (found := names.PLACEHOLDER.search(session)) or not found[1]:
            return False
        alike, key = hash(names.PLACEHOLDER.sub("", session)), found[1][: names.KEY_LETTERS]
        others = {other: at_s for other, at_s in self._keys.pop(alike, {}).items() if now_s - at_s <= self.max_age_s}
        _add(self._keys, alike, others | {key: now_s})
        return bool(others.keys() - {key})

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
        records = list(_records(run))
        if any(record[0].inherited for record in records):
            held = {_identity(record) for turn in turns for record in turn.records}
            records = [record for record in records if not (record[0].inherited and _identity(record) in held)]
        readable = tuple(_detached(record) for record in records if not any(event.gap for event in record))
        replies = tuple(e.text[:_MAX_REPLY_CHARS] for e in run.events if e.kind is Kind.FINAL and e.text)
        size = _size_of(replies) + sum(_size_of((e.text, e.arguments, e.error)) for record in readable for e in record)
        if has_gap := bool(lost or lacks_start or run.gaps or len(readable) < len(records)):
            unseen += replies
            turns.append(_Turn(now_s, run.end_ns or 0, readable, (), size, lost))
        else:
            turns.append(_Turn(now_s, run.end_ns or 0, readable, replies, size))
        turns.sort(key=lambda turn: turn.end_ns)
        size = sum(turn.size for turn in turns)
        # A turn that is too large takes the older ones with it, since it may have overruled them.
        while size > self._max_session_bytes or len(turns) > _MAX_TURNS:
            size -= turns[0].size
            unseen += turns.pop(0).replies
        unseen = tuple(dict.fromkeys(reply[:_MAX_REPLY_CHARS] for reply in unseen))[-_MAX_UNSEEN_REPLIES:]
        size += _size_of((*key, *unseen))
        is_partial = old.is_partial or has_gap or len(turns) <= len(old.turns)
        self._sessions[key] = new = _Session(now_s, is_partial, tuple(turns), unseen, size)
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


def _gaps(run: Run, why: str, records: list[_Record], *, are_stale: bool) -> list[_Record]:
    """One in the prompt, which excuses all but a conflict, and one in each source whose latest result we may lack.

    A run that shows its history needs none, since its model can only repeat what that has.
    """
    has_history = any(event.kind is Kind.GOAL and event.inherited for event in run.events)
    if has_history or run.unseen_replies or (run.answer_call and run.answer_call.has_input):
        return []
    cited = {source for event in run.events for source in event.cited_sources}
    earlier = {source for *_, event in records if (source := event.source)}
    lacking = (cited | earlier if are_stale else cited - earlier) - {call.source for call in run.calls}
    sources = (names.PROMPT_SOURCE, *sorted(lacking))
    return [(Event(Kind.OBSERVATION, source=source, gap=why, inherited=True),) for source in sources]


def _add(table: OrderedDict[int, Any], key: int, value: object) -> None:
    table[key] = value
    if len(table) > _MAX_IDS:
        table.popitem(last=False)


def _detached(record: _Record) -> _Record:
    """Its spans are in another trace, and what has no time comes before all that has."""
    return tuple(replace(event, time_ns=None, span_id=None, inherited=True) for event in record)


def _identity(record: _Record) -> Hashable:
    return tuple(map(_CONTENT, record))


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
    ours = [[_squeezed(reply) for reply in turn.replies] for turn in turns] if replies else []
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
