"""Keeps a model's words from passing for a tool's result, as they would when an agent is used as a tool."""

import re
from bisect import bisect_right
from dataclasses import replace

from otel_evidence._dialects.calls import ToolCall
from otel_evidence._dialects.payloads import words
from otel_evidence._model import Event, Span

_MIN_CHARS = 20
_MAX_REPLIES = 4
_SHARED = 0.8
_MIN_OTHER_WORDS = 8
# "ask_billing_agent", "research_agent", "delegate_work". Not "find_agent" or "transfer_to_billing_agent".
_AGENT_TOOL = re.compile(
    r"(?!transfer|hand_?off|escalate|get|find|list|lookup|search|assign|create|update)\w{0,60}agent|delegate\w{0,60}",
    re.IGNORECASE,
)
_EARLIER_AGENT = "a sub-agent answered in an earlier turn, and what it saw is not in this run"


def drop_answer(call: ToolCall, answer: str | None, *, is_agent: bool) -> bool:
    """Takes the answer of an agent or model below a call out of its results. True if it was the whole of one.

    A tool may use a model and still return something else, such as the rows for a query that the model wrote.
    """
    before, call.results = call.results, [_without(result, answer, is_agent) for result in call.results]
    return any(old.text and not new.text for old, new in zip(before, call.results, strict=True))


def drop_replies(calls: list[ToolCall], replies: list[tuple[Span, str]]) -> None:
    """The same for a sub-agent that the trace does not show below its call: it replied while the call was open."""
    replies = sorted((reply for reply in replies if len(reply[1]) >= _MIN_CHARS), key=lambda reply: reply[0].end_ns)
    times = [span.end_ns for span, _ in replies]
    for call in calls:
        if call.start_ns is not None and call.end_ns is not None:
            end = bisect_right(times, call.end_ns)
            for span, text in replies[max(bisect_right(times, call.start_ns), end - _MAX_REPLIES) : end]:
                # With a coarse clock, the model call that follows a tool seems to end with it.
                said = " ".join(words(text)) if span.start_ns < call.end_ns else ""
                call.results = [
                    _without(result, text, False) if said and said in " ".join(words(result.text)) else result
                    for result in call.results
                ]


def drop_earlier_answers(calls: list[ToolCall], agent_tools: set[str | None]) -> None:
    """The same for an earlier turn, whose spans we lack. `agent_tools` ran a sub-agent in this one."""
    for call in calls:
        if call.inherited and not call.failed and (call.name in agent_tools or _AGENT_TOOL.fullmatch(call.name or "")):
            call.results = [replace(result, text=None, gap=_EARLIER_AGENT) for result in call.results]


def _without(result: Event, answer: str | None, is_agent: bool) -> Event:
    if not result.text or answer == "" or result.document is not None:
        return result
    if answer is None or answer == result.text.strip():
        return replace(result, text=None)
    said, returned = set(words(answer)), set(words(result.text))
    shared, others = len(said & returned), returned - said
    is_long = len(answer) >= _MIN_CHARS
    # The tool may have wrapped, escaped or shortened the answer.
    is_within = (is_long or is_agent) and shared >= _SHARED * len(said)
    if not shared or not (is_within or shared >= _SHARED * len(returned)):
        return result
    has_more = len(others) >= _MIN_OTHER_WORDS or any(map(str.isdigit, others))
    if not has_more or (is_agent and result.text.count(answer) != 1):
        return replace(result, text=None)
    return replace(result, text=result.text.replace(answer, "")) if is_long else result
