"""The smallest pieces of a conversation, and how each provider writes one within a message."""

from dataclasses import dataclass
from typing import Any

from otel_evidence._dialects.payloads import as_text, first, is_placeholder
from otel_evidence._dialects.results import document_text, open_result
from otel_evidence._model.choices import Choice


class Says(Choice):
    SYSTEM = "system"
    USER = "user"
    ASSISTANT = "assistant"
    CALL = "call"
    RESULT = "result"
    #: Something that the model was shown and we cannot read.
    UNREAD = "unread"


NOT_TALK = (Says.SYSTEM, Says.UNREAD)


@dataclass(slots=True)
class Part:
    """`text` is the words, a call's arguments or a result. Without it or a `gap`, the tracer hid it."""

    says: Says
    text: str | None
    name: str | None = None
    call_id: str | None = None
    failed: bool = False
    #: Why the text is missing or is not all.
    gap: str | None = None
    time_ns: int | None = None
    #: From a conversation that is written out within one message.
    is_quoted: bool = False


KEPT_BY_PROVIDER = "the provider keeps earlier turns or a stored prompt, so the trace does not have them"
NOT_RETURNED = "the provider ran a tool and did not return its result"
_MEDIA = "the prompt holds an image, a sound or a file, which cannot be checked"
_SPOKEN = "the answer is a sound without a transcript"
_UNKNOWN = "the prompt holds a part of a kind that we do not read ({:.40})"

# A part says what it is by its `type`, or is an object under one of the `_WRAPPERS`.
_WRAPPERS = ("toolUse", "toolResult", "function_call", "function_response", "functionCall", "functionResponse")
_TEXT_TYPES = frozenset({"text", "input_text", "output_text", "refusal", "transcription", "transcript"})
_CALL_TYPES = frozenset({"tool-call", "tool_use", "toolUse", "functionCall", "server_tool_use", "mcp_tool_use"})
_SERVER_CALL_TYPES = ("server_tool_call", "server_tool_use", "mcp_tool_use")
_RESULT_ENDINGS = ("tool_result", "tool-result", "_response", "_call_output", "toolResult", "functionResponse")
_MEDIA_TYPES = frozenset(
    {"blob", "uri", "file", "image", "image_url", "image-url", "input_image", "input_file", "input_audio", "audio"}
    | {"document", "document-url", "binary", "video", "inline_data", "inlineData", "file_data", "fileData"}
    | {"output_audio"}
)
# Tools that the provider runs within the model call. One item is both the call and its result.
_HOSTED_TYPES = frozenset(
    {"web_search_call", "file_search_call", "code_interpreter_call", "mcp_call", "image_generation_call"}
)
#: What stands in for content that the provider holds.
REFERENCE_TYPES = ("compaction", "item_reference")
#: The model's reasoning and the client's bookkeeping, which are never evidence.
NO_EVIDENCE_TYPES = frozenset(
    {"reasoning", "thinking", "redacted_thinking", "redacted-reasoning", "step-start", "cache", "cache-point"}
    | {"mcp_list_tools", "mcp_approval_request", "mcp_approval_response", "tool_reference"}
)
_ID_KEYS = ("call_id", "tool_call_id", "toolCallId", "toolUseId", "tool_use_id", "id")
_NAME_KEYS = ("name", "toolName", "tool_name")
_ARGUMENT_KEYS = ("arguments", "input", "args", "server_tool_call", "action", "operation")
_RESULT_KEYS = ("response", "result", "output", "content", "server_tool_call_response")


def read_part(part: dict[str, Any], speaker: Says) -> list[Part] | None:
    """None for a part of a kind that we do not know."""
    kind = part.get("type") or part.get("block_type")
    if not isinstance(kind, str):
        kind, part = _kind_by_keys(part)
    if kind in _TEXT_TYPES:
        return text_part(first(part, ("content", "text", "refusal", "transcript")), speaker)
    if kind in NO_EVIDENCE_TYPES:
        return []
    if kind in _HOSTED_TYPES:
        return _hosted(part, kind)
    if kind in _CALL_TYPES or kind.endswith("_call"):
        call = call_part(part)
        call.name = call.name or (kind.removesuffix("_call") if "action" in part or "operation" in part else None)
        call.gap = NOT_RETURNED if kind in _SERVER_CALL_TYPES else None
        return [call]
    if kind.endswith(_RESULT_ENDINGS):
        return [result_part(part)]
    if kind == Says.UNREAD.value:  # how a reader of logs states a gap
        return [Part(Says.UNREAD, None, gap=str(part.get("text")))]
    if kind in REFERENCE_TYPES:
        # A summary that can be read is the model's own, so it is no evidence either.
        return [Part(Says.UNREAD, None, gap=KEPT_BY_PROVIDER)]
    if (document := document_text(part)) is not None:
        return text_part(document, speaker if speaker is Says.RESULT else Says.SYSTEM)
    return _media(part, kind, speaker) if kind in _MEDIA_TYPES else None


def unknown_part(part: dict[str, Any], speaker: Says) -> list[Part]:
    """The gap that it leaves, unless the model made it or it is in a result, which is then read as JSON."""
    kind = part.get("type") or part.get("block_type")
    is_shown = isinstance(kind, str) and speaker in (Says.USER, Says.SYSTEM)
    return [Part(Says.UNREAD, None, gap=_UNKNOWN.format(kind))] if is_shown else []


def text_part(text: Any, speaker: Says) -> list[Part]:
    if speaker is Says.RESULT or text == "":
        return []
    return [Part(speaker, None if is_placeholder(text) else as_text(text))]


def call_part(call: dict[str, Any]) -> Part:
    about = call["function"] if isinstance(call.get("function"), dict) else call
    arguments = first(about, _ARGUMENT_KEYS)
    text = None if is_placeholder(arguments) else as_text(arguments)
    return Part(Says.CALL, text, _label(about, _NAME_KEYS), _label(call, _ID_KEYS))


def result_part(result: dict[str, Any]) -> Part:
    value = first(result, _RESULT_KEYS)
    text, failed, gap = open_result(value)
    if value is None and ("role" in result or result.keys().isdisjoint(_RESULT_KEYS)):
        text = None
    failed = failed or result.get("status") == "error" or result.get("is_error") is True or result.get("error") is True
    return Part(Says.RESULT, text, _label(result, _NAME_KEYS), _label(result, _ID_KEYS), failed, gap)


def _kind_by_keys(part: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    if wrapper := next((key for key in _WRAPPERS if isinstance(part.get(key), dict)), None):
        return wrapper, part[wrapper]
    if part.get("text") is not None:
        return "reasoning" if part.get("thought") else "text", part
    if "arguments" in part and "name" in part:
        return "tool_call", part
    return next((key for key in part if key in _MEDIA_TYPES and part[key]), ""), part


def _hosted(part: dict[str, Any], kind: str) -> list[Part]:
    name, call_id = _label(part, _NAME_KEYS) or kind.removesuffix("_call"), _label(part, _ID_KEYS)
    arguments = as_text(first(part, ("arguments", "action", "queries", "code"))) or "{}"
    result = as_text(first(part, ("results", "outputs", "output", "error")))
    failed, gap = bool(part.get("error")), NOT_RETURNED if result is None else None
    return [Part(Says.CALL, arguments, name, call_id), Part(Says.RESULT, result, name, call_id, failed, gap)]


def _media(part: dict[str, Any], kind: str, speaker: Says) -> list[Part]:
    if isinstance(transcript := part.get("transcript"), str):
        return text_part(transcript, speaker)
    if speaker is Says.ASSISTANT:
        is_sound = "audio" in kind or part.get("modality") == "audio"
        return [Part(Says.ASSISTANT, "", gap=_SPOKEN)] if is_sound else []
    return [Part(Says.UNREAD, None, gap=_MEDIA)]


def _label(mapping: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return as_text(first(mapping, keys)) or None
