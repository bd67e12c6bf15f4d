"""Chat messages as OpenAI, Anthropic and LangChain have them: one by one, in a list, or in a logged request."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from otel_evidence._dialects.messages import is_message as is_chat_message
from otel_evidence._dialects.payloads import decode, first
from otel_evidence._formats.fields import Json, label, member, plain
from otel_evidence._formats.records import Chat, Message
from otel_evidence._formats.times import parse_time_ns
from otel_evidence._model import TraceFormatError

_SESSION_KEYS = ("conversation_id", "conversationId", "session_id", "sessionId", "thread_id", "threadId", "chat_id")
#: Where a record that has several lists of messages keeps the whole conversation.
_LIST_KEYS = ("messages", "traj", "items", "conversation", "history", "input", "prompt")
_REPLY_KEYS = ("response", "output", "completion", "choices")
_TIME_KEYS = ("timestamp", "created_at", "createdAt", "time")
_KEPT_BY_PROVIDER = "the provider keeps the earlier turns or the prompt, so the log does not have them"


def is_message(value: Any) -> bool:
    value = plain(value)
    return is_chat_message(value) or (isinstance(value, dict) and label(value, "role") in ("assistant", "tool"))


def is_conversation(value: Any) -> bool:
    return isinstance(value, list | tuple) and any(map(is_message, value[:3]))


def has_conversation(value: Json) -> bool:
    return _request_of(value) is not None


def read_message(value: Any, chat_id: str) -> Message:
    """A message on its own, as in a table that holds the messages of many conversations."""
    value = plain(value)
    session = label(value, *_SESSION_KEYS, "run_id") if isinstance(value, dict) else None
    return _message(value, Chat(session or chat_id, session))


def read_conversation(messages: Sequence[Any], chat: Chat) -> Iterator[Message]:
    for number, item in enumerate(map(plain, messages), 1):
        if not (is_message(item) or (isinstance(item, dict) and ("type" in item or "role" in item))):
            raise TraceFormatError(f'message {number} must be an object with a "role"')
        yield _message(item, chat)


def read_logged_chat(value: Json, chat_id: str) -> Iterator[Message]:
    """A record with a list of messages. If it has the model's response beside them, only that is a run."""
    request, messages = _request_of(value) or ({}, [])
    last = plain(messages[-1])
    is_answered = isinstance(last, dict) and last.get("role") == "assistant" and not last.get("tool_calls")
    reply = [] if is_answered else _reply_of(value)
    session = label(value, *_SESSION_KEYS) or label(member(value, "metadata"), *_SESSION_KEYS)
    chat = Chat(chat_id, session, label(request, "model"), is_one_request=bool(reply))
    if system := first(request, ("system", "instructions", "system_prompt")):
        yield Message(chat, {"role": "system", "content": system})
    is_stored = "id" in member(request, "prompt") or ("input" in request and request.get("conversation"))
    if is_stored or request.get("previous_response_id"):
        yield Message(chat, unread(_KEPT_BY_PROVIDER))
    yield from read_conversation([*messages, *reply], chat)


def unread(what: str) -> dict[str, str]:
    """Stands among messages for something that the model was shown and the log lacks."""
    return {"type": "unread", "text": what}


def as_prompt(message: Json, starts: tuple[str, ...]) -> list[Json]:
    """Splits off, as system messages, the texts that a program showed the model in the user's name."""
    content = message.get("content")
    if message.get("role") != "user" or not isinstance(content, str | list):
        return [message]
    shown, said = [], []
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        is_shown = isinstance(block, dict) and (label(block, "text") or "").startswith(starts)
        shown += [block] if is_shown else []
        said += [] if is_shown else [block]
    return [{"role": role, "content": blocks} for role, blocks in (("system", shown), ("user", said)) if blocks]


def _message(value: Any, chat: Chat) -> Message:
    if not isinstance(value, dict):
        return Message(chat, value)
    if (role := label(value, "role")) and not is_chat_message({"role": role, "content": ""}):
        return Message(chat, unread(f"the log has a message with the unknown role {role[:40]!r}"))
    lists = {key: held for key in ("content", "tool_calls") if isinstance(held := value.get(key), list)}
    value = {**value, **{key: [*map(plain, held)] for key, held in lists.items()}}
    model = label(value, "model")
    return Message(replace(chat, model=model) if model else chat, value, parse_time_ns(first(value, _TIME_KEYS)))


def _request_of(value: Json) -> tuple[Json, Sequence[Any]] | None:
    for request in (value, member(value, "request", "body", "kwargs")):
        for key in _LIST_KEYS:
            if is_conversation(held := decode(request.get(key))):
                return request, held
        if isinstance(asked := request.get("input"), str) and "model" in request and _reply_of(value):
            return request, [{"role": "user", "content": asked}]
    return None


def _reply_of(value: Json) -> list[Any]:
    reply = plain(first(value, _REPLY_KEYS))
    if isinstance(reply, dict) and not is_message(reply):
        reply = first(reply, ("choices", "output", "message"))
    if isinstance(reply, list) and reply and isinstance(reply[0], dict) and "message" in reply[0]:
        reply = reply[0]["message"]  # the first choice
    if isinstance(reply, str):
        return [{"role": "assistant", "content": reply}]
    return list(reply) if is_conversation(reply) else [reply] if is_message(reply) else []
