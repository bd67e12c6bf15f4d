"""Spots the second run that comes of one model call when two tracers record it apart from each other."""

from collections import deque
from dataclasses import dataclass
from itertools import islice

from otel_evidence._model import Kind, Run
from otel_evidence._model.runs import ModelCall

#: How much later than a blank run another tracer's copy of it may end.
COPY_NS = 2 * 10**9
_MAX_COMPARED = 128
_ROUNDING_NS = 1_000_000
_CALLBACK_NS = 100_000_000


def is_blank(run: Run) -> bool:
    """Whether a tracer recorded a model's answer and none of the content.

    Another tracer's copy may have it, so such a run waits a little, and is admitted after those that end with it.
    """
    return run.answer_call is not None and not any(event.text for event in run.events)


@dataclass(slots=True)
class _Answer:
    call: ModelCall
    tracers: frozenset[str]
    service: str | None
    trace_id: str | None
    #: Hashes, so that no text is kept. None where it is unknown.
    text: int | None
    goal: int | None
    session: int | None


class RecentAnswers:
    """The answers that were last given a verdict."""

    def __init__(self, max_answers: int = 2048) -> None:
        self._max_answers = max_answers
        self._answers: deque[_Answer] = deque()
        self._by_text: dict[int | None, list[_Answer]] = {}

    def is_copy(self, run: Run) -> bool:
        """Whether another tracer's run had this answer from the same call. If not, the answer is noted."""
        if (call := run.answer_call) is None:
            return False
        text, goal, session = _last(run, Kind.FINAL), _last(run, Kind.GOAL), hash(run.session) if run.session else None
        new = _Answer(call, call.tracers, run.service, run.trace_id, text, goal, session)
        candidates = self._answers if text is None else self._by_text.get(text, ())
        start_ns, end_ns = call.start_ns - _ROUNDING_NS, call.end_ns + _ROUNDING_NS
        for old in islice(reversed(candidates), _MAX_COMPARED):
            is_overlap = old.call.end_ns >= start_ns and old.call.start_ns <= end_ns
            if is_overlap and old.tracers.isdisjoint(new.tracers) and _is_in_step(old.call, call) and _agree(old, new):
                old.tracers |= new.tracers  # each tracer has one copy, so a further one is another call's
                return True
        self._answers.append(new)
        self._by_text.setdefault(text, []).append(new)
        if len(self._answers) > self._max_answers:
            oldest = self._answers.popleft().text
            del self._by_text[oldest][0]
            if not self._by_text[oldest]:
                del self._by_text[oldest]
        return False


def _last(run: Run, kind: Kind) -> int | None:
    text = next((event.text for event in reversed(run.events) if event.kind is kind), None)
    return None if text is None else hash(text.strip())


def _is_in_step(one: ModelCall, other: ModelCall) -> bool:
    """One span lies within the other, or just after it where two tracers' callbacks run in turn."""
    late_ns, early_ns = other.start_ns - one.start_ns, one.end_ns - other.end_ns
    return min(late_ns, early_ns) >= -_CALLBACK_NS or max(late_ns, early_ns) <= _CALLBACK_NS


def _agree(old: _Answer, new: _Answer) -> bool:
    if old.service != new.service and old.trace_id != new.trace_id:
        return False
    if old.trace_id != new.trace_id and any(
        None not in pair and pair[0] != pair[1] for pair in ((old.goal, new.goal), (old.session, new.session))
    ):
        return False
    if new.text is not None:
        return old.text == new.text
    # A tracer that records no content leaves only the times to go by.
    short_ns, long_ns = sorted(answer.call.end_ns - answer.call.start_ns for answer in (old, new))
    return short_ns >= 0.8 * long_ns
