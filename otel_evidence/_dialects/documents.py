"""Reads the documents on a retriever's span."""

from typing import Any

from otel_evidence._dialects.conventions.dialect import Gathered, Role
from otel_evidence._dialects.payloads import as_text, decode, error_of, first, is_cut_json, is_placeholder, is_too_large
from otel_evidence._dialects.steps import Loss, Step
from otel_evidence._model import Event

_MAX_DOCUMENTS = 500
_CONTENT_KEYS = ("content", "page_content", "text", "memory")
_SOURCE_KEYS = ("source", "file_name", "url", "title")


def read_documents(step: Step) -> list[Event]:
    """An observation for each document. The list is empty if the span says nothing of what it found."""
    if error := error_of(step.span):
        return [step.observation(error=error)]
    raw = step.value("documents")
    if raw is None:
        # An empty list leaves no numbered attributes, and a retriever traced by hand has only its output.
        raw = decode(step.value("result"))
        raw = raw.get("documents", raw.get("output")) if isinstance(raw, dict) else raw
        # LlamaIndex's inner span lists reprs of what its outer one has whole.
        if not isinstance(raw, list) or (raw and step.parent and step.parent.role is Role.RETRIEVAL):
            return []
    found = decode(raw)
    found = found.get("documents") if isinstance(found, dict) else found
    if not isinstance(found, list | tuple):
        loss = Loss.HIDDEN if is_placeholder(raw) else Loss.CUT if is_cut_json(str(raw)) else Loss.MALFORMED
        return [step.observation(gap=step.gap(Loss.OVERSIZE if is_too_large(str(raw)) else loss))]
    documents = [_document(step, item) for item in map(decode, found[:_MAX_DOCUMENTS])]
    if len(found) > _MAX_DOCUMENTS or (isinstance(raw, Gathered) and step.may_have_dropped):
        documents.append(step.observation(gap=step.gap(Loss.DROPPED if step.may_have_dropped else Loss.OVERSIZE)))
    return documents or [step.observation(text="[]")]


def _document(step: Step, item: Any) -> Event:
    item = {"content": item} if isinstance(item, str) else item
    if not isinstance(item, dict):
        return step.observation(gap=step.gap(Loss.MALFORMED))
    if item.keys().isdisjoint((*_CONTENT_KEYS, "id", "score", "metadata")):
        return step.observation(text=as_text(item))  # a row, rather than a document
    content = first(item, _CONTENT_KEYS)
    about = found if isinstance(found := decode(item.get("metadata")), dict) else {}
    name = item.get("id") if item.get("id") is not None else next(filter(None, map(about.get, _SOURCE_KEYS)), None)
    page = about.get("page", about.get("page_label"))
    hidden = is_placeholder(content)
    return step.observation(
        text=None if hidden else as_text(content),
        gap=step.gap(Loss.HIDDEN) if hidden else step.gap(Loss.CUT) if step.is_cut(content) else None,
        document=as_text(name),
        position=page if isinstance(page, str | int) else None,
    )
