"""Reads chat messages, in the shape of any convention or provider, as one flat list of parts."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

from otel_evidence._dialects.payloads import as_text, decode, is_placeholder, open_result

MAX_PARTS = 1000
_MAX_DEPTH = 12
_MEDIA = "the prompt holds an image, a sound or a file, which cannot be checked"


class Says(Enum):
    SYSTEM = "system"
    USER = "user"
    ASSISTANT = "assistant"
    CALL = "call"
    RESULT = "result"
    #: Something that the model was shown and we cannot read. The text says what, as the phrase of a gap.
    UNREAD = "unread"


@dataclass(slots=True)
class Part:
    """`text` is the words, a call's arguments or a result. It is None where the tracer hid it."""

    says: Says
    text: str | None
    name: str | None = None
    call_id: str | None = None
    failed: bool = False
    time_ns: int | None = None


_ROLES = {
    **dict.fromkeys(("system", "developer"), Says.SYSTEM),
    **dict.fromkeys(("user", "human"), Says.USER),
    **dict.fromkeys(("assistant", "ai", "model", "chatbot", "aimessagechunk", "tool-call"), Says.ASSISTANT),
    **dict.fromkeys(("tool", "function", "ipython", "tool-response"), Says.RESULT),
}
_CONTENT_KEYS = frozenset({"content", "parts", "contents", "blocks", "text", "tool_calls", "function_call", "refusal"})
_ITEMS = ("reasoning", "compaction", "item_reference")
# Where a request or a response keeps its messages.
_SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")
_MESSAGE_KEYS = (
    "messages",
    "contents",
    "choices",
    "generations",
    "message",
    "input",
    "output",
    "prompt",
    "completion",
    "content",
)
# A part says what it is by its `type`, or is an object under one of these keys.
_TEXT_TYPES = frozenset({"text", "input_text", "output_text", "refusal"})
_CALL_TYPES = frozenset(
    {"tool_call", "tool-call", "tool_use", "function_call", "custom_tool_call", "server_tool_call", "server_tool_use"}
    | {"mcp_tool_use", "toolUse", "functionCall"}
)
_RESULT_ENDINGS = ("tool_result", "tool-result", "_response", "_call_output", "toolResult", "functionResponse")
_MEDIA_TYPES = frozenset(
    {"blob", "uri", "file", "image", "image_url", "image-url", "input_image", "input_file", "input_audio", "audio"}
    | {"document", "document-url", "binary", "video", "inline_data", "inlineData", "file_data", "fileData"}
)
_WRAPPERS = ("toolUse", "toolResult", "function_call", "function_response", "functionCall", "functionResponse")
# Tools that the provider runs within the model call. One item is both the call and its result.
_HOSTED_TYPES = frozenset({"web_search_call", "file_search_call", "code_interpreter_call", "mcp_call"})
_ID_KEYS = ("call_id", "tool_call_id", "toolCallId", "toolUseId", "tool_use_id", "id")
_NAME_KEYS = ("name", "toolName", "tool_name")
_ARGUMENT_KEYS = ("arguments", "input", "args", "server_tool_call")
_RESULT_KEYS = ("response", "result", "output", "content", "server_tool_call_response")
_BLOCK_STARTS = ('[{"text"', '[{"type"', '[{"tool', '[{"reasoningContent"', '[{"citations"', '[{"image"')


def read_messages(value: Any, speaker: Says) -> list[Part]:
    """The parts of a message, a list of messages, a request or a response. `speaker` is for text with no role."""
    parts: list[Part] = []
    _read(value, speaker, parts, 0)
    return parts


def is_message(value: object) -> bool:
    """Whether a value is a chat message, or an item that stands among messages."""
    if isinstance(value, list | tuple):  # LangChain's ("user", "text")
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
    return (kind.lower() in _ROLES and "content" in value) or kind.endswith(("_call", "_call_output")) or kind in _ITEMS


def _read(value: Any, speaker: Says, parts: list[Part], depth: int) -> None:
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, list | tuple) and is_message(value):
        value = {"role": value[0], "content": value[1]}
    if isinstance(value, list | tuple):
        # The newest messages are the ones to keep.
        for item in value[-MAX_PARTS:]:
            if len(parts) < 2 * MAX_PARTS:
                _read(decode(item), speaker, parts, depth + 1)
        return
    if not isinstance(value, dict):
        return
    kind = value.get("type")
    if isinstance(inner := value.get("kwargs" if "lc" in value else "data"), dict) and "role" not in value:
        value, kind = inner, inner.get("type", kind)  # LangChain
    role = value.get("role") or (kind if "content" in value else None)
    if isinstance(role, str) and ("role" in value or role.lower() in _ROLES):
        _message(value, _ROLES.get(role.lower().rpartition(".")[2], speaker), parts)
        return
    is_part = isinstance(kind, str) and _part(value, speaker, parts)
    if not is_part and not _envelope(value, speaker, parts, depth):
        _message(value, speaker, parts)


def _envelope(value: dict[str, Any], speaker: Says, parts: list[Part], depth: int) -> bool:
    key = next((key for key in _MESSAGE_KEYS if value.get(key)), None)
    if key is None or (key == "content" and not isinstance(value[key], dict)):
        return False
    held = value[key]
    if speaker is Says.USER:
        config = value.get("config")
        system = _first(value, _SYSTEM_KEYS) or (isinstance(config, dict) and _first(config, _SYSTEM_KEYS))
        if system:
            _content(system.get("parts") if isinstance(system, dict) else system, Says.SYSTEM, parts)
    if isinstance(held, str):
        _text(held, speaker, parts)
    else:
        _read(held[:1] if key == "choices" and isinstance(held, list) else held, speaker, parts, depth + 1)
    return True


def _message(message: dict[str, Any], speaker: Says, parts: list[Part]) -> None:
    content = message.get("parts") or message.get("content") or message.get("contents") or message.get("blocks")
    if content is None:
        content = message.get("content", message.get("text"))
    before = len(parts)
    if isinstance(content, str) and content.startswith(_BLOCK_STARTS):
        # Strands and OpenLLMetry write content blocks as JSON text, which a tool's own result may resemble.
        _content(blocks if (blocks := decode(content)) is not content else None, speaker, parts)
    elif speaker is not Says.RESULT or isinstance(content, list | tuple):
        _content(content, speaker, parts)

    if speaker is Says.RESULT:
        if not any(part.says in (Says.RESULT, Says.CALL) for part in parts[before:]):
            if isinstance(listed := message.get("function"), list):  # AutoGen under OpenInference
                parts += [_result(item) for item in map(decode, listed) if isinstance(item, dict)]
            else:
                parts.append(_result({**message, "response": content}))
        return
    if len(parts) == before and isinstance(content, str):
        _text(content, speaker, parts)
    calls = decode(message.get("tool_calls"))
    if isinstance(calls, list | tuple) and calls:
        # Some write each call twice: here, and among the contents.
        parts[before:] = [part for part in parts[before:] if part.says is not Says.CALL]
        parts += [_call(call) for call in calls[:MAX_PARTS] if isinstance(call, dict)]
    elif isinstance(call := message.get("function_call"), dict):
        parts.append(_call(call))
    elif name := message.get("function_call_name"):
        parts.append(_call({"name": name, "arguments": message.get("function_call_arguments_json")}))
    elif len(parts) == before and isinstance(refusal := message.get("refusal"), str):
        _text(refusal, speaker, parts)
    elif len(parts) == before and content is None and speaker is not Says.ASSISTANT and "role" in message:
        parts.append(Part(speaker, None))


def _content(content: Any, speaker: Says, parts: list[Part]) -> None:
    if isinstance(content, str):
        _text(content, speaker, parts)
    elif isinstance(content, list | tuple):
        for item in content[-MAX_PARTS:]:
            if isinstance(item, dict):
                _part(item, speaker, parts)
            elif isinstance(item, str):
                _text(item, speaker, parts)
    elif content and not (isinstance(content, dict) and _part(content, speaker, parts)):
        _text(None, speaker, parts)  # there is content, which we cannot read


def _text(text: Any, speaker: Says, parts: list[Part]) -> None:
    if speaker is not Says.RESULT and text != "":
        parts.append(Part(speaker, None if is_placeholder(text) else as_text(text)))


def _part(part: dict[str, Any], speaker: Says, parts: list[Part]) -> bool:
    """Whether the part is of a kind that we know. The model's reasoning is one that we leave out."""
    kind = part.get("type") or part.get("block_type")
    if not isinstance(kind, str):
        kind = next((key for key in _WRAPPERS if isinstance(part.get(key), dict)), None)
        if kind is not None:
            part = part[kind]
        elif part.get("text") is not None:
            kind = "reasoning" if part.get("thought") else "text"
        elif "arguments" in part and "name" in part:
            kind = "tool_call"
        else:
            kind = next((key for key in part if key in _MEDIA_TYPES and part[key]), "")
    if kind in _TEXT_TYPES:
        _text(_first(part, ("content", "text", "refusal")), speaker, parts)
    elif kind in _CALL_TYPES:
        parts.append(_call(part))
    elif kind.endswith(_RESULT_ENDINGS):
        parts.append(_result(part))
    elif kind in _HOSTED_TYPES:
        name, call_id = _label(part, _NAME_KEYS) or kind.removesuffix("_call"), _label(part, _ID_KEYS)
        arguments = as_text(_first(part, ("arguments", "action", "queries", "code"))) or "{}"
        result = as_text(_first(part, ("results", "outputs", "output", "error")))
        parts += [
            Part(Says.CALL, arguments, name, call_id),
            Part(Says.RESULT, result, name, call_id, failed=bool(part.get("error"))),
        ]
    elif kind in _MEDIA_TYPES:
        source = part.get("source")
        if isinstance(source, dict) and source.get("type") == "text":  # Anthropic's plain-text document
            _text(source.get("data"), Says.SYSTEM, parts)
        elif speaker is not Says.ASSISTANT:
            parts.append(Part(Says.UNREAD, _MEDIA))
    else:
        return kind in ("reasoning", "thinking")
    return True


def _call(call: dict[str, Any]) -> Part:
    about = call["function"] if isinstance(call.get("function"), dict) else call
    arguments = _first(about, _ARGUMENT_KEYS)
    text = None if is_placeholder(arguments) else as_text(arguments)
    return Part(Says.CALL, text, _label(about, _NAME_KEYS), _label(call, _ID_KEYS))


def _result(result: dict[str, Any]) -> Part:
    value = _first(result, _RESULT_KEYS)
    text, failed = open_result(value)
    if value is None and ("role" in result or result.keys().isdisjoint(_RESULT_KEYS)):
        text = None
    failed = failed or result.get("status") == "error" or result.get("is_error") is True
    return Part(Says.RESULT, text, _label(result, _NAME_KEYS), _label(result, _ID_KEYS), failed)


def _first(mapping: dict[str, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        if (value := mapping.get(key)) is not None:
            return value
    return None


def _label(mapping: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return as_text(_first(mapping, keys)) or None
