"""Phoenix's spans: from its REST API, or as the rows of `get_spans_dataframe()`."""

from collections.abc import Iterator
from typing import Any

from otel_evidence._dialects.payloads import decode
from otel_evidence._formats.exports.span_objects import is_span_object, read_span_object
from otel_evidence._formats.fields import Json, label, member
from otel_evidence._model import Span

_KIND = "openinference.span.kind"
# As opposed to OpenTelemetry's own kinds, which other tables of spans have under the same name.
_KINDS = ("AGENT", "CHAIN", "LLM", "TOOL", "RETRIEVER", "RERANKER", "EMBEDDING", "GUARDRAIL", "EVALUATOR", "UNKNOWN")
_COLUMN = "attributes."
# Attributes that hold a user's own value, whose keys are no part of the name.
_WHOLE = (".value", ".arguments", ".result", ".messages", "metadata")


def is_phoenix_span(value: Json) -> bool:
    is_nested = isinstance(member(value, "attributes").get("openinference"), dict)
    is_marked = is_nested or (label(value, "span_kind") in _KINDS and "attributes" in value)
    return "context.span_id" in value or (is_marked and is_span_object(value))


def read_phoenix_span(value: Json) -> list[Span]:
    columns = {key.removeprefix(_COLUMN): item for key, item in value.items() if str(key).startswith(_COLUMN)}
    nested = decode(value.get("attributes"))
    attributes = dict(_flatten("", {**(nested if isinstance(nested, dict) else {}), **columns}))
    # Phoenix takes the kind out of the attributes.
    if (kind := label(value, "span_kind")) in _KINDS and kind != "UNKNOWN":
        attributes.setdefault(_KIND, kind)
    return [read_span_object({**value, "attributes": attributes})]


def _flatten(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Phoenix nests what was sent as `llm.input_messages.0.message.role`."""
    is_table = isinstance(value, list) and any(isinstance(item, dict) for item in value)
    if (is_table or isinstance(value, dict)) and not name.endswith(_WHOLE):
        for key, item in enumerate(value) if is_table else value.items():
            yield from _flatten(f"{name}.{key}" if name else str(key), item)
    elif value is not None and not (isinstance(value, float) and value != value):
        yield name, value
