"""Reads the JSON and the text in attributes, with the marks that tracers leave where they hid or cut it."""

import json
import re
from collections.abc import Mapping
from typing import Any

from otel_evidence._model import Span

#: JSON with more characters or fields is not parsed: either takes about 5 ms.
MAX_JSON_CHARS = 1_000_000
MAX_JSON_FIELDS = 10_000
#: For `isinstance`: `list | tuple` would be built anew at each call.
LISTS = (list, tuple)
_SMALL_JSON_CHARS = 50_000
_JSON_STARTS = frozenset('{["')
_parse = json.JSONDecoder(strict=False).raw_decode
_write = json.JSONEncoder(ensure_ascii=False, default=str, skipkeys=True).encode
_MAX_DEPTH = 16
_MAX_COMPARED_CHARS = 4000
_MAX_SEARCHED_CHARS = 10_000
# All of "__REDACTED__", "[content omitted]", "<masked>" or "***". Not "hidden", which a tool may well return.
_PLACEHOLDER = re.compile(
    r"(?:[\[<]|__|\*\*\*)[\w ]{0,30}?(?:cleared|redacted|scrubbed|masked|hidden|omitted|elided|filtered|not specified)"
    r"[^\]>\n]{0,60}(?:[\]>]|__|\*\*\*)|redacted|\*{3,40}",
    re.IGNORECASE,
)
# The end of "may be ret...[truncated]" or "may be... (truncated 240 chars)". Not "The log was truncated."
_CUT_MARK = re.compile(r"(?:[\[(<][\w .]{0,24}truncated[\w .:,]{0,40}[\])>]|(?:\.\.\.|…) ?truncated)\.{0,3}$", re.I)
_MEDIA_RESULT = "a tool returned an image, a sound or a file, which cannot be checked"
# A content block such as {"type": "image", "data": "...". Not a record such as {"type": "image", "price": 5}.
_MEDIA_BLOCK = re.compile(
    r'"(?:type": ?"(?:image|audio|blob|media|file|document|computer_screenshot|(?:input_)?image_url|input_\w{4,5})", ?"'
    r'(?:data|source|image|image_url|file_data|file_id|modality|mime_?[tT]ype|mediaType|detail)"'
    r'|mime_?[tT]ype": ?"(?:image/|audio/|application/pdf)[\w.+-]{0,30}", ?"(?:data|blob|type)"|image": ?\{"format")'
)
# A run of escapes beyond ASCII, such as \u9000\u6b3e, at any depth of quoting. Leaves \u0022 alone.
_ESCAPES = re.compile(r"(?:\\{1,8}u(?!00[0-7])[0-9a-fA-F]{4}){1,1000}")
# The escape of a quote, backslash or control character, which JSON cannot hold bare. Not \u00e9.
_SYNTAX_ESCAPE = re.compile(r"\\u00(?:[01]|22|5[cC])")
# "temp_c": 4.5 has the words temp, c, 4 and 5; each Chinese character is a word.
_WORD = re.compile(r"[a-z]{1,40}|[0-9]{1,40}|[^\W\x00-\x7f]")
_DIGITS = re.compile(r"[0-9]{1,40}")
# What differs between JSON and a repr: an escaped line break, and null for None.
_NOT_WORDS = re.compile(r"\\+[nrt]|\b(?:none|null)\b")


def decode(value: Any) -> Any:
    """The value that JSON text stands for. Anything else comes back as it is."""
    if isinstance(value, str) and value[:1] in _JSON_STARTS and not is_too_large(value):
        try:
            found, end = _parse(value)
        except (ValueError, RecursionError):
            return value
        if end == len(value) or value[end:].isspace():
            return found
    return value


def first(owner: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    """The value under the first of the keys that has one."""
    for key in keys:
        if (value := owner.get(key)) is not None:
            return value
    return None


def is_too_large(text: str) -> bool:
    if len(text) <= _SMALL_JSON_CHARS:
        return False
    # The fields of JSON that is quoted within a string cost nothing.
    return len(text) > MAX_JSON_CHARS or text.count('":') - text.count('\\":') > MAX_JSON_FIELDS


def is_cut_json(text: str) -> bool:
    if not text.startswith(('{"', '[{"', '["', "{\n", "[\n")) or is_too_large(text):
        return False
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return error.msg.startswith("Unterminated") or (error.msg != "Extra data" and error.pos >= len(text) - 6)
    except (ValueError, RecursionError):
        pass
    return False


def is_placeholder(value: Any) -> bool:
    """Whether a tracer wrote this in place of content that it hid."""
    return isinstance(value, str) and value[:1] in "[<_*rR" and len(value) < 80 and bool(_PLACEHOLDER.fullmatch(value))


def says_it_is_cut(text: str) -> bool:
    end = text[-80:].lower()
    return "truncated" in end and _CUT_MARK.search(end) is not None


def as_text(value: Any) -> str | None:
    """A string as it is, and anything else as JSON. Escaped Chinese in JSON becomes readable."""
    if value is None:
        return None
    try:
        text = value if isinstance(value, str) else _write(value)
    except (ValueError, RecursionError):
        return None
    if text[:1] not in _JSON_STARTS or "\\u" not in text:
        return text
    if len(text) <= _MAX_SEARCHED_CHARS:
        return _ESCAPES.sub(_unescape, text)
    if len(text) > MAX_JSON_CHARS or _SYNTAX_ESCAPE.search(text):
        return text  # the checker reads escapes too, so only the quotes are less pleasant
    # Ten times as fast as the pattern, but blind to JSON within JSON.
    plain = text.encode("raw_unicode_escape").decode("raw_unicode_escape", "replace")
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescape(match: re.Match[str]) -> str:
    return bytes.fromhex(match[0].replace("\\", "").replace("u", "")).decode("utf-16-be", "replace")


def media_gap(result: str | None) -> str | None:
    """The gap that an image or a sound in a tool's result leaves."""
    return _MEDIA_RESULT if result and result[0] in "[{" and _MEDIA_BLOCK.search(result) else None


def strings_in(value: Any) -> list[str]:
    """A string, or those within a structured attribute."""
    strings, level = [], [value]
    for _ in range(_MAX_DEPTH):
        strings += [item for item in level if type(item) is str]
        holders = [item for item in level if type(item) in (dict, list, tuple)]
        if not holders:
            break
        level = [inner for item in holders for inner in (item.values() if type(item) is dict else item)]
    return strings


def error_of(span: Span) -> str | None:
    """Why a span failed, without the stack trace; None if it did not."""
    if span.error is None:
        return None
    raised = next((event.attributes for event in span.events if event.name == "exception"), {})
    message = as_text(raised.get("exception.message")) or span.error or as_text(raised.get("exception.type"))
    return (message or "").partition("Traceback (most recent call last)")[0].strip() or "failed"


def numbers(text: str) -> set[str]:
    """The runs of digits in the start of a text."""
    return set(_DIGITS.findall(text, 0, _MAX_COMPARED_CHARS))


def words(text: str | None) -> list[str]:
    """The start of a text as words, the same for a value's JSON and its Python repr."""
    start = (text or "")[:_MAX_COMPARED_CHARS].lower()
    if "\\" in start or "none" in start or "null" in start:
        start = _NOT_WORDS.sub(" ", start)
    return _WORD.findall(start)
