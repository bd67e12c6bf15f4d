"""Keeps a model's words from passing for a tool's result, as they would when an agent is used as a tool."""

from bisect import bisect_right
from dataclasses import replace

from otel_evidence._dialects.calls import ToolCall
from otel_evidence._dialects.payloads import words
from otel_evidence._model import Event

_MIN_CHARS = 20
_MAX_REPLIES = 4
_SHARED = 0.8
_MIN_OTHER_WORDS = 8


def drop_answer(call: ToolCall, answer: str | None) -> bool:
    """Takes the answer of an agent or model below a call out of its results. True if it was there.

    A tool may use a model and still return something else, such as the rows for a query that the model wrote.
    """
    results = [_without(result, answer, loosely=True) for result in call.results]
    changed = results != call.results
    call.results = results
    return changed


def drop_replies(calls: list[ToolCall], replies: list[tuple[int, str]]) -> None:
    """The same for a sub-agent that the trace does not show below its call: it replied while the call was open."""
    replies = sorted(reply for reply in replies if len(reply[1]) >= _MIN_CHARS)
    times = [time_ns for time_ns, _ in replies]
    for call in calls:
        if call.start_ns is not None and call.end_ns is not None:
            end = bisect_right(times, call.end_ns)
            for _, text in replies[max(bisect_right(times, call.start_ns), end - _MAX_REPLIES) : end]:
                call.results = [_without(result, text, loosely=False) for result in call.results]


def _without(result: Event, answer: str | None, *, loosely: bool) -> Event:
    if not result.text or result.document is not None:
        return result
    if answer is None:
        return replace(result, text=None)
    if answer and answer in result.text:
        rest = result.text.replace(answer, "")
        if len(words(rest)) < _MIN_OTHER_WORDS or result.text.count(answer) > 1:
            return result if len(answer) < _MIN_CHARS < len(rest) else replace(result, text=None)
        return replace(result, text=rest) if len(answer) >= _MIN_CHARS else result
    said, returned = words(answer), words(result.text)
    if not loosely:
        return replace(result, text=None) if said and " ".join(said) in " ".join(returned) else result
    shared = len(set(said) & set(returned))
    # The tool may have wrapped, escaped or shortened the answer.
    is_echo = shared >= _SHARED * len(set(returned)) or (
        len(answer) >= _MIN_CHARS and shared >= _SHARED * len(set(said))
    )
    return replace(result, text=None) if shared and is_echo else result
