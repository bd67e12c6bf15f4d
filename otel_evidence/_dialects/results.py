"""Takes a tool's result and arguments out of the envelopes that protocols and tracers wrap them in."""

from typing import Any, NamedTuple

from otel_evidence._dialects.payloads import LISTS, as_text, decode, is_placeholder, media_gap

_MAX_ENVELOPES = 6
_MAX_BLOCKS = 1000
_TEXT_BLOCKS = (None, "text", "input_text", "output_text")
_MCP_KEYS = ("isError", "is_error", "toolUseId", "structuredContent", "structured_content")
_ENCRYPTED = "the provider encrypts the pages that its web search found"


class Result(NamedTuple):
    #: None if it is hidden.
    text: str | None
    #: Whether an envelope says that the call failed.
    failed: bool = False
    #: What the model saw in it that we cannot read.
    gap: str | None = None


def open_result(value: Any) -> Result:
    failed, gap = False, None
    for _ in range(_MAX_ENVELOPES):
        found = decode(value)
        if isinstance(found, LISTS):
            if (joined := _joined(found)) is None:
                break
            value, gap = joined.text, gap or joined.gap
        elif isinstance(found, dict) and (opened := _open(found)):
            value, failed = opened[0], failed or opened[1]
        elif isinstance(found, str) and found is not value:
            value = found
        else:
            break
    text = None if is_placeholder(value) else "null" if value is None else as_text(value)
    return Result(text, failed, gap or media_gap(text))


def _open(value: dict[str, Any]) -> tuple[Any, bool] | None:
    """What an envelope holds, and whether it says that the call failed."""
    keys = value.keys()
    if "lc" in value or (value.get("type") == "tool" and "data" in value):  # LangChain's two serialisations
        inner = value.get("kwargs") or value.get("data")
        return (inner, False) if isinstance(inner, dict) else None
    if "tool_call_id" in value and "content" in value:  # a tool message
        return value["content"], value.get("status") == "error"
    if keys in ({"output", "kwargs"}, {"output"}):  # OpenLLMetry and LangSmith
        return value["output"], False
    if value.get("type") == "text" and "text" in value and keys <= {"type", "text", "annotations", "meta", "_meta"}:
        return value["text"], False  # one of MCP's blocks
    if keys == {"result"}:  # Google ADK
        return value["result"], False
    if "response" in value and "name" in value and keys <= {"id", "name", "response", "will_continue", "scheduling"}:
        return value["response"], False  # Gemini
    if keys == {"type", "value"} and value["type"] in ("text", "json", "content", "error-text", "error-json"):  # Vercel
        return value["value"], value["type"].startswith("error")
    if "tool_name" in value and "raw_output" in value:  # LlamaIndex
        return value.get("blocks") or value.get("content") or value["raw_output"], value.get("is_error") is True
    if isinstance(value.get("content"), LISTS) and not keys.isdisjoint(_MCP_KEYS):
        return _mcp_content(value), True in (
            value.get("isError"),
            value.get("is_error"),
            value.get("status") == "error",
        )
    return None


def _mcp_content(result: dict[str, Any]) -> Any:
    """A server may repeat its structured content as text, sum it up, or leave the text out."""
    blocks, structured = result["content"], result.get("structuredContent") or result.get("structured_content")
    texts = [_block_text(block) for block in blocks]
    if not structured or any(structured in (decode(text), {"result": decode(text)}) for text in texts):
        return blocks
    return [*blocks, {"json": structured}]


def _joined(blocks: list[Any] | tuple[Any, ...]) -> Result | None:
    """The text of content blocks. None for any other list."""
    if not 0 < len(blocks) <= _MAX_BLOCKS:
        return None
    texts, gap = [], None
    for block in blocks:
        if (text := _block_text(block)) is not None:
            texts.append(text)
        elif isinstance(block, dict) and "encrypted_content" in block:
            texts.append(as_text({key: item for key, item in block.items() if key != "encrypted_content"}) or "")
            gap = _ENCRYPTED
        elif isinstance(block, dict) and (unread := media_gap(as_text(block))):
            gap = unread
        else:
            return None
    return Result("\n".join(texts), gap=gap)


def _block_text(block: Any) -> str | None:
    if not isinstance(block, dict):
        return None
    if block.keys() == {"json"}:
        return as_text(block["json"])
    if (document := document_text(block)) is not None:
        return document
    text = block.get("text", block.get("content") if block.get("type") == "text" else None)
    is_block = block.get("type") in _TEXT_BLOCKS and (len(block) == 1 or "type" in block or "block_type" in block)
    return text if is_block and isinstance(text, str) else None


def document_text(block: dict[str, Any]) -> str | None:
    """The title and text of Anthropic's search result or text document, or of MCP's embedded resource."""
    kind, source = str(block.get("type")).rpartition(".")[2], block.get("source") or block.get("resource")
    if kind == "search_result":
        content = block.get("content")
    elif kind in ("document", "resource") and isinstance(source, dict):
        content = source.get("data") if source.get("type") == "text" else source.get("text") or source.get("content")
    else:
        return None
    listed = content if isinstance(content, LISTS) else [content]
    texts = [item.get("text") if isinstance(item, dict) else item for item in listed]
    if not texts or not all(isinstance(text, str) for text in texts):
        return None
    return "\n".join(text for text in (block.get("title"), *texts) if isinstance(text, str))


def open_arguments(value: Any) -> str | None:
    """A call's arguments, without the record of how Python passed them."""
    found = decode(value)
    if isinstance(found, dict):
        if "input_str" in found or ("query" in found and "tags" in found and "kwargs" in found):  # OpenLLMetry
            value = found.get("inputs") or found.get("input_str") or found.get("query")
        elif found.keys() <= {"args", "kwargs", "sanitize_inputs_outputs"}:
            named, unnamed = found.get("kwargs") or {}, found.get("args")
            if isinstance(named, dict):
                value = {"args": unnamed, **named} if unnamed else named
    return None if is_placeholder(value) else as_text(value)
