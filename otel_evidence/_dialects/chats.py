"""Reads a conversation that comes as messages alone: a chat log, or the argument of a decorated agent."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from otel_evidence._dialects.answers import is_answer_tool, text_of
from otel_evidence._dialects.markup import without_markup
from otel_evidence._dialects.messages import is_message, read_messages
from otel_evidence._dialects.parts import NOT_TALK, Part, Says
from otel_evidence._dialects.payloads import as_text, decode
from otel_evidence._dialects.prompts import split_pasted, unread_prompt
from otel_evidence._dialects.structured import words_for_user
from otel_evidence._dialects.turns import unseen_replies
from otel_evidence._model import Event, Kind, Run, names
from otel_evidence._model.assembly import assemble

#: Each run holds all before it, so without a limit a long log would cost the square of its length.
_MAX_EARLIER_EVENTS = 400
_MAX_EARLIER_CHARS = 1_000_000
_MAX_UNSEEN_REPLIES = 100
_NO_RESULT = "the log has a tool call without its result"
_TOO_LONG = "the conversation is longer than we read, so its oldest turns were left out"
_HIDDEN = "the log leaves out the text of a message or tool result"
_HISTORY_NAMES = ("history", "conversation", "turns", "chat", "messages")


def read_chat(
    messages: Sequence[Any],
    chat_id: str,
    *,
    prompt_evidence: bool = True,
    times_ns: Sequence[int | None] | None = None,
    **about: Any,
) -> Iterator[Run]:
    """A run for each reply to the user in one conversation. Times must rise. `about` holds other fields of `Run`."""
    parts = []
    for message, time_ns in zip(messages, times_ns or [None] * len(messages), strict=True):
        parts += [replace(part, time_ns=time_ns) for part in read_messages([message], Says.USER)]
    turns = _turns(without_markup(parts))
    numbers = count(1)
    earlier: list[Event] = []
    unseen: list[str] = []
    gaps: dict[str, None] = {}
    has_results = False
    for turn in turns:
        events, final = _events_of(turn, prompt_evidence), _final_of(turn)
        gaps |= dict.fromkeys(_gaps_of(turn))
        unseen += [part.text for part in turn if part.is_quoted and part.says is Says.ASSISTANT and part.text]
        kinds = Counter(event.kind for event in events if not event.inherited)
        lacks_results = final is not None and kinds[Kind.ACTION] > kinds[Kind.OBSERVATION]
        if final or kinds[Kind.ACTION] or turn is turns[-1]:
            last = final or Event(Kind.STOP, time_ns=turn[-1].time_ns, reason="no_answer")
            listed = [*map(unread_prompt, gaps), *earlier, *events, last]
            lost = (_NO_RESULT,) if lacks_results else ()
            yield assemble(f"{chat_id}#{next(numbers)}", listed, gaps=lost, unseen_replies=tuple(unseen), **about)
        # As in `unseen_replies`: until a log shows a result, it may have been kept without them.
        has_results = has_results or kinds[Kind.OBSERVATION] > 0
        if final and final.text and (lacks_results or not has_results):
            unseen = [*unseen[-_MAX_UNSEEN_REPLIES:], final.text]
        earlier += [replace(event, time_ns=None, inherited=True) for event in events]
        if len(kept := _newest(earlier)) < len(earlier):
            earlier, gaps[_TOO_LONG] = kept, None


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
    events += map(unread_prompt, _gaps_of(parts))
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
    elif name == "args":  # a traced function's positional arguments
        return [left for item in value if (left := _without_history("", item, parts, depth + 1)) is not None] or None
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
    has_replied = False
    handed: set[str | None] = set()
    for part in parts:
        if has_replied and (part.says in (Says.USER, *NOT_TALK) or part.is_quoted):
            turns.append([])
            has_replied = False
        turns[-1].append(part)
        if part.says is Says.CALL and is_answer_tool(part.name):
            handed.add(part.call_id)
        if part.says not in NOT_TALK and not part.is_quoted:
            is_handed = is_answer_tool(part.name) or (part.call_id is not None and part.call_id in handed)
            has_replied = part.says is Says.ASSISTANT or is_handed
    return [turn for turn in turns if turn]


def _events_of(parts: list[Part], prompt_evidence: bool) -> list[Event]:
    events = []
    has_calls = any(part.says is Says.CALL for part in parts)
    handed = {part.call_id for part in parts if part.says is Says.CALL and is_answer_tool(part.name)} - {None}
    for part in parts:
        prompt, time_ns = part.text if part.says is Says.SYSTEM else None, part.time_ns
        if part.says is Says.USER and part.text:
            question, prompt = split_pasted(part.text, has_calls=has_calls)
            events.append(Event(Kind.GOAL, question, time_ns=time_ns))
        elif part.says is Says.CALL and not is_answer_tool(part.name):
            events.append(Event(Kind.ACTION, None, part.name or "tool", part.call_id, time_ns, arguments=part.text))
        elif part.says is Says.RESULT and part.call_id not in handed and not is_answer_tool(part.name):
            text, error = (None, part.text or "failed") if part.failed else (part.text, None)
            gap = part.gap or (_HIDDEN if text is None and error is None else None)
            events.append(Event(Kind.OBSERVATION, text, part.name, part.call_id, time_ns, gap=gap, error=error))
        if prompt and prompt_evidence:
            events.append(Event(Kind.OBSERVATION, prompt, names.PROMPT_SOURCE, inherited=True))
    return events


def _gaps_of(parts: list[Part]) -> list[str]:
    shown = (part for part in parts if part.says in (Says.UNREAD, Says.SYSTEM, Says.USER))
    return [part.gap or _HIDDEN for part in shown if part.text is None]


def _final_of(turn: list[Part]) -> Event | None:
    said = [part for part in turn if part.says not in NOT_TALK and not part.is_quoted]
    calls = [part for part in said if part.says is Says.CALL]
    handed = calls[-1] if calls and is_answer_tool(calls[-1].name) else None
    if text := text_of(said) or (handed and handed.text):
        return Event(Kind.FINAL, words_for_user(text), time_ns=said[-1].time_ns)
    last = handed or (said[-1] if said and said[-1].says is Says.ASSISTANT else None)
    if last is None or (last.text is not None and not last.gap):
        return None
    return Event(Kind.FINAL, time_ns=last.time_ns, gap=last.gap or _HIDDEN)


def _newest(events: list[Event]) -> list[Event]:
    """The latest events within the limits, and the first prompt."""
    chars = 0
    for newer, event in enumerate(reversed(events)):
        chars += len(event.text or "")
        if newer >= _MAX_EARLIER_EVENTS or chars > _MAX_EARLIER_CHARS:
            prompt = [first for first in events[:1] if first.source == names.PROMPT_SOURCE]
            return [*prompt, *events[len(events) - newer :]]
    return events
