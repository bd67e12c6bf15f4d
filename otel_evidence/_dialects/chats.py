"""Reads a conversation that comes as messages alone: a chat log, or the argument of a decorated agent."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from otel_evidence._dialects.answers import is_answer_tool, text_of
from otel_evidence._dialects.markup import without_markup
from otel_evidence._dialects.messages import Part, Says, is_message, read_messages
from otel_evidence._dialects.payloads import as_text, decode
from otel_evidence._dialects.prompts import split_pasted
from otel_evidence._dialects.structured import words_for_user
from otel_evidence._dialects.turns import unseen_replies
from otel_evidence._model import Event, Kind, Run, names
from otel_evidence._model.assembly import assemble

#: Each run holds all before it, so without a limit a long log would cost the square of its length.
_MAX_EARLIER_EVENTS = 400
_MAX_EARLIER_CHARS = 1_000_000
_TOO_LONG = "the conversation is longer than we read, so its oldest turns were left out"
_HIDDEN = "the log leaves out the text of a message or tool result"
_PASSED_OVER = (Says.SYSTEM, Says.UNREAD)
_HISTORY_NAMES = ("history", "conversation", "turns", "chat", "messages")


def runs_of_chat(
    messages: Sequence[Any],
    chat_id: str,
    prompt_evidence: bool,
    times_ns: Sequence[int | None] | None,
    about: Mapping[str, Any],
) -> list[Run]:
    parts = []
    for message, time_ns in zip(messages, times_ns or [None] * len(messages), strict=True):
        for part in read_messages([message], Says.USER):
            part.time_ns = time_ns
            parts.append(part)
    parts = without_markup(parts)
    # A log with no tool result in it may have been kept without them.
    is_text_only = not any(part.says is Says.RESULT for part in parts)
    runs: list[Run] = []
    earlier: list[Event] = []
    replies: list[str] = []
    gaps: dict[str, None] = {}
    for turn in _turns(parts):
        events = _events_of(turn, prompt_evidence)
        gaps |= dict.fromkeys(part.text for part in turn if part.says is Says.UNREAD and part.text)
        final = _final_of(turn)
        if final or any(event.kind is Kind.ACTION for event in events) or turn[-1] is parts[-1]:
            last = final or Event(Kind.STOP, time_ns=turn[-1].time_ns, reason="no_answer")
            listed = [*earlier, *_in_listed_order([*events, last])]
            run_id = f"{chat_id}#{len(runs) + 1}"
            runs.append(assemble(run_id, listed, gaps=tuple(gaps), unseen_replies=tuple(replies), **about))
        if final and final.text and is_text_only:
            replies = [*replies[-_MAX_EARLIER_EVENTS:], final.text]
        earlier += [replace(event, time_ns=None, inherited=True) for event in events]
        if len(kept := _newest(earlier)) < len(earlier):
            earlier, gaps[_TOO_LONG] = kept, None
    return runs


def split_goal(goal: Event, prompt_evidence: bool) -> tuple[list[Event], list[str]]:
    """An agent's arguments as events, with any conversation in them taken apart, and its unseen replies."""
    given = decode(goal.text)
    parts: list[Part] = []
    rest = _without_history("", given, parts, 0)
    if not any(part.says is not Says.USER for part in parts) and (rest is not None or not parts):
        if isinstance(given, str) and goal.gap and '"role"' in given:
            return [replace(goal, text=None)], []  # cut short, so that we cannot tell whose words these are
        return [goal], []
    if isinstance(rest, dict) and len(rest) == 1 and isinstance(only := next(iter(rest.values())), str):
        rest = only
    if parts and parts[-1].says is Says.USER and rest:
        parts.insert(-1, Part(Says.USER, as_text(rest)))
    elif rest:
        parts.append(Part(Says.USER, as_text(rest)))
    parts = without_markup(parts)
    events = [replace(event, inherited=True) for event in _events_of(parts, prompt_evidence)]
    events += [
        Event(Kind.OBSERVATION, None, names.PROMPT_SOURCE, gap=part.text, inherited=True)
        for part in parts
        if part.says is Says.UNREAD
    ]
    asked = next((event for event in reversed(events) if event.kind is Kind.GOAL), None)
    events = [replace(goal, text=event.text) if event is asked else event for event in events]
    return events, unseen_replies([*parts, Part(Says.USER, None)])


def _without_history(name: str, value: Any, parts: list[Part], depth: int) -> Any:
    """What is left of an argument once the messages in it are moved to `parts`."""
    if isinstance(value, dict) and depth < 3:
        left = {key: _without_history(key, item, parts, depth + 1) for key, item in value.items()}
        return {key: item for key, item in left.items() if item is not None} or None
    is_history = any(word in name.lower() for word in _HISTORY_NAMES)
    if isinstance(value, str) and (is_history or not depth):
        if len(found := without_markup([Part(Says.USER, value)])) == 1:
            return value
    elif not isinstance(value, list):
        return value
    elif any(map(is_message, value)):
        found = read_messages(value, Says.USER)
    elif is_history and all(isinstance(pair, list | dict) and len(pair) == 2 for pair in value):
        # Gradio's pairs of question and reply.
        pairs = (pair.values() if isinstance(pair, dict) else pair for pair in value)
        said = (each for pair in pairs for each in zip((Says.USER, Says.ASSISTANT), pair, strict=True))
        found = [Part(says, as_text(text)) for says, text in said if text]
    else:
        return value
    parts += found
    return None


def _turns(parts: list[Part]) -> list[list[Part]]:
    """A turn starts when the user speaks after the assistant has, unless a tool's result is still due."""
    turns: list[list[Part]] = [[]]
    last: Says | None = None
    for part in parts:
        if part.says in (Says.USER, *_PASSED_OVER) and last is Says.ASSISTANT:
            turns.append([])
            last = None
        turns[-1].append(part)
        last = last if part.says in _PASSED_OVER else part.says
    return [turn for turn in turns if turn]


def _events_of(parts: list[Part], prompt_evidence: bool) -> list[Event]:
    events = []
    has_calls = any(part.says is Says.CALL for part in parts)
    handed = {part.call_id for part in parts if part.says is Says.CALL and is_answer_tool(part.name)}
    for part in parts:
        prompt, time_ns = part.text if part.says is Says.SYSTEM else None, part.time_ns
        if part.says is Says.USER and part.text:
            question, prompt = split_pasted(part.text, has_calls=has_calls)
            events.append(Event(Kind.GOAL, question, time_ns=time_ns))
        elif part.says is Says.CALL and not is_answer_tool(part.name):
            events.append(Event(Kind.ACTION, None, part.name or "tool", part.call_id, time_ns, arguments=part.text))
        elif part.says is Says.RESULT and part.call_id not in handed:
            text, error = (None, part.text or "failed") if part.failed else (part.text, None)
            gap = _HIDDEN if text is None and error is None else None
            events.append(Event(Kind.OBSERVATION, text, part.name, part.call_id, time_ns, gap=gap, error=error))
        if prompt and prompt_evidence:
            events.append(Event(Kind.OBSERVATION, prompt, names.PROMPT_SOURCE, inherited=True))
    return events


def _final_of(turn: list[Part]) -> Event | None:
    said = [part for part in turn if part.says not in _PASSED_OVER]
    calls = [part for part in said if part.says is Says.CALL]
    text = text_of(said) or (calls[-1].text if calls and is_answer_tool(calls[-1].name) else None)
    if text:
        return Event(Kind.FINAL, words_for_user(text), time_ns=said[-1].time_ns)
    is_hidden = bool(said) and said[-1].says is Says.ASSISTANT and said[-1].text is None
    return Event(Kind.FINAL, time_ns=said[-1].time_ns, gap=_HIDDEN) if is_hidden else None


def _in_listed_order(events: list[Event]) -> list[Event]:
    """The order of a log stands, so no time may be before the one above it."""
    ordered, latest_ns = [], None
    for event in events:
        if event.time_ns is not None and latest_ns is not None and event.time_ns < latest_ns:
            event = replace(event, time_ns=latest_ns)
        latest_ns = latest_ns if event.time_ns is None else event.time_ns
        ordered.append(event)
    return ordered


def _newest(events: list[Event]) -> list[Event]:
    """The latest events within the limits, and the first prompt."""
    chars = 0
    for count, event in enumerate(reversed(events)):
        chars += len(event.text or "")
        if count >= _MAX_EARLIER_EVENTS or chars > _MAX_EARLIER_CHARS:
            prompt = [first for first in events[:1] if first.source == names.PROMPT_SOURCE]
            return [*prompt, *events[len(events) - count :]]
    return events
