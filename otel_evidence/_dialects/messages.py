"""Reads chat messages, in the form of any convention or provider, as one flat list of parts."""

from dataclasses import replace
from typing import Any

from otel_evidence._dialects.parts import (
    KEPT_BY_PROVIDER,
    NO_EVIDENCE_TYPES,
    NOT_RETURNED,
    REFERENCE_TYPES,
    Part,
    Says,
    call_part,
    read_part,
    result_part,
    text_part,
    unknown_part,
)
from otel_evidence._dialects.payloads import LISTS, decode, first

MAX_PARTS = 1000
_MAX_DEPTH = 12

_ROLES = {
    **dict.fromkeys(("system", "developer"), Says.SYSTEM),
    **dict.fromkeys(("user", "human"), Says.USER),
    **dict.fromkeys(("assistant", "ai", "model", "chatbot", "bot", "aimessagechunk", "tool-call"), Says.ASSISTANT),
    **dict.fromkeys(("tool", "function", "ipython", "tool-response"), Says.RESULT),
}
_CONTENT_KEYS = frozenset({"content", "parts", "contents", "blocks", "text", "tool_calls", "function_call", "refusal"})
_CALL_KEYS = frozenset({"tool_calls", "function_call", "function_call_name"})
# Where a request or a response keeps its messages.
_SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")
_MESSAGE_KEYS = (
    *("messages", "contents", "choices", "generations", "message"),
    *("input", "output", "prompt", "prompts", "completion", "content"),
)
# How a request points at content that the provider holds.
_REFERENCE_KEYS = ("previous_response_id", "previous_interaction_id", "conversation", "cached_content", "cachedContent")
_BLOCK_STARTS = ('[{"text"', '[{"type"', '[{"tool', '[{"reasoningContent"', '[{"citations"', '[{"image"')


def read_messages(value: Any, speaker: Says) -> list[Part]:
    """The parts of a message, a list of messages, a request or a response. `speaker` is for text with no role."""
    parts: list[Part] = []
    _read(value, speaker, parts, 0)
    for part in parts:
        if part.gap is NOT_RETURNED:
            return _with_missing_results(parts)
    return parts


def is_message(value: object) -> bool:
    """Whether a value is a chat message, or an item that stands among messages."""
    if isinstance(value, LISTS):  # LangChain's ("user", "text")
        return len(value) == 2 and isinstance(value[0], str) and value[0] in _ROLES
    if not isinstance(value, dict):
        return False
    if isinstance(inner := value.get("kwargs" if "lc" in value else "data"), dict) and "content" in inner:
        value = {"type": value.get("type"), **inner}
    role, kind = value.get("role"), value.get("type")
    if isinstance(role, str):
        return role.lower() in _ROLES and not _CONTENT_KEYS.isdisjoint(value)
    if not isinstance(kind, str):
        return False
    is_item = kind.endswith(("_call", "_call_output")) or kind in REFERENCE_TYPES or kind in NO_EVIDENCE_TYPES
    return is_item or (kind.lower() in _ROLES and "content" in value)


def refers_to_provider(request: Any) -> bool:
    """Whether a request's parameters name earlier turns or a prompt that the provider holds."""
    if not isinstance(request, dict):
        return False
    prompt = request.get("prompt")
    named = (request.get(key) for key in _REFERENCE_KEYS)
    is_id = any(isinstance(value, str | dict) and value and "NOT_GIVEN" not in value for value in named)
    return is_id or (isinstance(prompt, dict) and isinstance(prompt.get("id"), str))


def _read(value: Any, speaker: Says, parts: list[Part], depth: int) -> None:
    if depth > _MAX_DEPTH:
        return
    if not isinstance(value, dict):
        if not isinstance(value, LISTS):
            return
        if len(value) != 2 or not is_message(value):
            # The newest messages are the ones to keep.
            for item in value[-MAX_PARTS:]:
                if len(parts) < 2 * MAX_PARTS:
                    _read(item if type(item) is dict else decode(item), speaker, parts, depth + 1)
            return
        value = {"role": value[0], "content": value[1]}
    kind = value.get("type")
    if "role" not in value and isinstance(inner := value.get("kwargs" if "lc" in value else "data"), dict):
        value, kind = inner, inner.get("type", kind)  # LangChain
    role = value.get("role") or (kind if "content" in value else None)
    if isinstance(role, str) and ("role" in value or role.lower() in _ROLES):
        _message(value, _ROLES.get(role) or _ROLES.get(role.lower().rpartition(".")[2], speaker), parts)
    elif isinstance(kind, str) and (found := read_part(value, speaker)) is not None:
        parts += found
    elif not _envelope(value, speaker, parts, depth):
        before = len(parts)
        _message(value, speaker, parts)
        if len(parts) == before and depth:
            parts += unknown_part(value, speaker)


def _envelope(value: dict[str, Any], speaker: Says, parts: list[Part], depth: int) -> bool:
    if value.keys() == {"args", "kwargs"} and isinstance(value["args"], list):  # a traced function that calls a model
        _read([*({"content": a} if isinstance(a, str) else a for a in value["args"])], speaker, parts, depth + 1)
        _read(value["kwargs"], speaker, parts, depth + 1)
        return True
    key = next((key for key in _MESSAGE_KEYS if value.get(key)), None)
    if key is None or (key == "content" and not isinstance(value[key], dict)):
        return False
    held = value[key]
    if speaker is Says.USER:
        config = value.get("config")
        system = first(value, _SYSTEM_KEYS) or (isinstance(config, dict) and first(config, _SYSTEM_KEYS))
        if system:
            _content(system.get("parts") if isinstance(system, dict) else system, Says.SYSTEM, parts)
        if refers_to_provider(value) or refers_to_provider(config):
            parts.append(Part(Says.UNREAD, None, gap=KEPT_BY_PROVIDER))
    if isinstance(held, str) or key == "prompts":
        _content(held, speaker, parts)
    else:
        _read(held[:1] if key == "choices" and isinstance(held, list) else held, speaker, parts, depth + 1)
    return True


def _message(message: dict[str, Any], speaker: Says, parts: list[Part]) -> None:
    content = message.get("parts") or message.get("content") or message.get("contents") or message.get("blocks")
    if content is None:
        content = message.get("content", message.get("text"))
    is_result = speaker is Says.RESULT
    if is_result and _is_tool_schema(content) and message.keys() == {"role", "content"}:
        return  # Langfuse lists the tools on offer among the messages
    before = len(parts)
    if isinstance(content, str) and content.startswith(_BLOCK_STARTS):
        # Strands and OpenLLMetry write content blocks as JSON text, which a user's own JSON may resemble.
        _content(blocks if (blocks := decode(content)) is not content else None, speaker, parts)
        if all(part.says is Says.UNREAD for part in parts[before:]) and "base64" not in content:
            del parts[before:]
    elif not is_result or isinstance(content, LISTS):
        _content(content, speaker, parts)

    if is_result:
        if not any(part.says in (Says.RESULT, Says.CALL) for part in parts[before:]):
            if isinstance(listed := message.get("function"), list):  # AutoGen under OpenInference
                parts += [result_part(item) for item in map(decode, listed) if isinstance(item, dict)]
            else:
                parts.append(result_part({**message, "response": content}))
        return
    if len(parts) > before and _CALL_KEYS.isdisjoint(message):
        return
    if len(parts) == before and isinstance(content, str):
        parts += text_part(content, speaker)
    calls = decode(message.get("tool_calls"))
    if isinstance(calls, LISTS) and calls:
        # Some write each call twice: here, and among the contents.
        parts[before:] = [part for part in parts[before:] if part.says is not Says.CALL]
        parts += [call_part(call) for call in calls[:MAX_PARTS] if isinstance(call, dict)]
    elif isinstance(call := message.get("function_call"), dict):
        parts.append(call_part(call))
    elif name := message.get("function_call_name"):
        parts.append(call_part({"name": name, "arguments": message.get("function_call_arguments_json")}))
    elif len(parts) == before and isinstance(refusal := message.get("refusal"), str):
        parts += text_part(refusal, speaker)
    elif len(parts) == before and isinstance(audio := message.get("audio"), dict):
        parts += read_part({**audio, "type": "audio"}, speaker) or []
    elif len(parts) == before and content is None and speaker is not Says.ASSISTANT and "role" in message:
        parts.append(Part(speaker, None))


def _is_tool_schema(content: Any) -> bool:
    about = content.get("function", content) if isinstance(content, dict) else None
    return isinstance(about, dict) and "name" in about and ("parameters" in about or "input_schema" in about)


def _content(content: Any, speaker: Says, parts: list[Part]) -> None:
    if isinstance(content, str):
        parts += text_part(content, speaker)
    elif isinstance(content, LISTS):
        for item in content[-MAX_PARTS:]:
            if isinstance(item, dict):
                parts += unknown_part(item, speaker) if (found := read_part(item, speaker)) is None else found
            elif isinstance(item, str):
                parts += text_part(item, speaker)
    elif content:
        found = read_part(content, speaker) if isinstance(content, dict) else None
        parts += text_part(None, speaker) if found is None else found  # there is content, which we cannot read


def _with_missing_results(parts: list[Part]) -> list[Part]:
    """Nobody else answers a call that the provider runs, so without its result there it gets an empty one."""
    answered = {part.call_id for part in parts if part.says is Says.RESULT}
    whole = []
    for part in parts:
        whole.append(replace(part, gap=None) if part.says is Says.CALL else part)
        if part.says is Says.CALL and part.gap and part.call_id not in answered:
            whole.append(replace(part, says=Says.RESULT, text=None))
    return whole
