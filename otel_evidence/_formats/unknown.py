"""The errors for input in no format that we read. Each says what the input looks like, and what we read."""

import re
from collections.abc import Mapping
from typing import Any

from otel_evidence._health.wording import clip
from otel_evidence._model import TraceFormatError

WHAT_WE_READ = (
    "we read event lists, chat messages (OpenAI, Anthropic), Claude Code and Codex logs, OTLP, Jaeger JSON,"
    " span objects, ConsoleSpanExporter output, and JSON exports of Langfuse, LangSmith, Phoenix and MLflow"
)

_MAX_KEYS = 8
_BY_FIRST_BYTES = {
    b"PK\x03\x04": "a zip archive; unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it first",
    b"\xfd7zXZ": "compressed with xz; unpack it first",
    b"BZh": "compressed with bzip2; unpack it first",
    b"PAR1": 'a Parquet table; save it as JSON Lines, as pandas\' to_json(orient="records", lines=True) does',
    b"SQLite format 3": "an SQLite database, not a trace file; `otel-evidence report` reads a store",
}
# What is not JSON, by how it starts.
_BY_FIRST_TEXT = (
    (re.compile(r"```"), "a Markdown code block; remove the fences"),
    (re.compile(r"//|/\*|#"), "text with a comment, which JSON does not allow"),
    (re.compile(r"<[!?a-zA-Z]"), "HTML or XML"),  # "<!DOCTYPE", not "<3"
    (re.compile(r"\{\s{1,20}(?:resource|traceId): "), "JavaScript objects, not JSON; print them with JSON.stringify"),
    (re.compile(r"[\[\s]{0,20}\{\s{0,20}'"), "Python's repr, not JSON; write it with json.dump"),  # "[{'role'"
    (
        re.compile(r'(?:"?[\w .]{0,80}"?[,;\t]){2,500}"?[\w .]{1,80}"?[\r\n]'),
        "CSV; export JSON or JSON Lines",
    ),  # "a,b,c"
    (re.compile(r"[^\[{]"), "plain text"),
)
_BY_KEYS = (
    ({"choices"}, "a model's response without its request, which holds the evidence"),
    ({"run_id", "status", "claims"}, "a verdict, which is our own output"),
    ({"name", "span_kind"}, "a table of Phoenix spans without their ids; call reset_index() before to_json()"),
)


def refuse_known_binary(head: bytes) -> None:
    for magic, cause in _BY_FIRST_BYTES.items():
        if head.startswith(magic):
            raise TraceFormatError(f"is {cause}")


def refuse_known_text(head: str) -> None:
    head = head.lstrip("\ufeff \t\r\n\x1a")
    for pattern, likeness in _BY_FIRST_TEXT if "\0" not in head[:4] else ():
        if pattern.match(head):
            raise TraceFormatError(f"looks like {likeness} (it starts with {head[:20]!r}); {WHAT_WE_READ}")


def likeness_of(value: Mapping[Any, Any]) -> str | None:
    return next((likeness for keys, likeness in _BY_KEYS if keys <= value.keys()), None)


def unknown_value(value: Any, number: int) -> TraceFormatError:
    if not isinstance(value, Mapping):
        return TraceFormatError(f"event {number} must be an object, not {type(value).__name__}; {WHAT_WE_READ}")
    keys = ", ".join(clip(repr(str(key)), 30) for key, _ in zip(value, range(_MAX_KEYS), strict=False))
    keys += ", ..." if len(value) > _MAX_KEYS else ""
    likeness = likeness_of(value) or (f"an object with the keys {keys}" if keys else "an empty object")
    return TraceFormatError(f"item {number} looks like {likeness}; {WHAT_WE_READ}")
