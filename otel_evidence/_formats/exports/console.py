"""What Python's ConsoleSpanExporter prints, among whatever else the program printed."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from otel_evidence._dialects.payloads import first
from otel_evidence._formats.exports.span_objects import as_hex_id
from otel_evidence._formats.fields import Json, label, member
from otel_evidence._formats.limits import MAX_DOCUMENT_BYTES, TOO_LARGE
from otel_evidence._formats.otlp import log_record
from otel_evidence._formats.records import LogRecord
from otel_evidence._formats.times import parse_time_ns
from otel_evidence._model import TraceFormatError

# The first lines of a span as the exporter indents them, and not those of a span in a list.
_SPAN_START = re.compile(r'\{\r?\n    "name": [^\n]{0,2000}\n    "context": \{\r?\n        "trace_id": "0x')
_FIRST_KEYS = ('    "name": ', '    "body": ')


def is_console_output(head: str) -> bool:
    return _SPAN_START.search(head) is not None


def is_console_log(value: Json) -> bool:
    return "body" in value and "severity_number" in value


def read_console_log(value: Json) -> list[LogRecord]:
    record = log_record(
        as_hex_id(value.get("trace_id"), 32),
        as_hex_id(value.get("span_id"), 16),
        label(value, "event_name") or "",
        parse_time_ns(first(value, ("timestamp", "observed_timestamp"))) or 0,
        dict(member(value, "attributes")),
        value["body"],
    )
    return [record] if record else []


def without_prints(pieces: Iterator[str]) -> Iterator[str]:
    """Blanks each line that is no part of a span or a log record, so that errors still name the right line."""
    is_inside = False
    for line, following in pairwise(chain(_lines(pieces), [""])):
        if is_inside and not line.startswith("}"):
            yield line
            continue
        # A print without a line end leaves its text before the brace.
        opens = following.startswith(_FIRST_KEYS) and line.rstrip().endswith("{")
        yield "}" * is_inside + "{" * opens + "\n"
        is_inside = opens


def _lines(pieces: Iterator[str]) -> Iterator[str]:
    rest = ""
    for piece in pieces:
        *lines, last = piece.split("\n")
        for line in lines:
            yield f"{rest}{line}\n"
            rest = ""
        rest += last
        if len(rest) > MAX_DOCUMENT_BYTES:
            raise TraceFormatError(f"a line is {TOO_LARGE}")
    if rest:
        yield rest
