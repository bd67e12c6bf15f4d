"""Tracers that keep only a step's type, input and output get OpenInference's names for them."""

from typing import Any

from otel_evidence._dialects.payloads import as_text
from otel_evidence._formats.fields import first


def step_attributes(
    kind: str, name: str, given: Any, returned: Any, *, session: str | None, model: str | None
) -> dict[str, Any]:
    attributes = {
        "openinference.span.kind": kind,
        "input.value": as_text(given),
        "output.value": as_text(returned),
        "tool.name": name if kind == "TOOL" else None,
        "llm.model_name": model if kind == "LLM" else None,
        "session.id": session,
    }
    if kind == "RETRIEVER" and isinstance(returned, list):
        for number, document in enumerate(returned):
            fields = document.get("kwargs", document) if isinstance(document, dict) else None
            fields = fields if isinstance(fields, dict) else {}
            about = {"id": fields.get("id"), "metadata": fields.get("metadata")}
            for key, item in {"content": first(fields, ("page_content",)) or document, **about}.items():
                attributes[f"retrieval.documents.{number}.document.{key}"] = as_text(item)
    return {key: item for key, item in attributes.items() if item is not None}
