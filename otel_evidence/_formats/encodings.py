"""Bytes become text: in the encoding that the user names, that a byte order mark names, or UTF-8."""

import codecs
from collections.abc import Iterator
from itertools import chain

from otel_evidence._model import TraceFormatError

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
NAME_THE_ENCODING = "name the file's encoding with --encoding (in Python, encoding=), such as gb18030 or utf-16-le"


def decode(chunks: Iterator[bytes], encoding: str | None) -> Iterator[str]:
    """The text, piece by piece. A byte order mark outranks `encoding`, and stays in the text as U+FEFF."""
    head = next(chunks, b"")
    encoding = next((name for mark, name in _MARKS.items() if head.startswith(mark)), encoding or "utf-8")
    line = 1
    try:
        "".encode(encoding)  # refuses codecs such as "hex", which make no text
        for text in codecs.iterdecode(chain([head], chunks), encoding):
            line += text.count("\n")
            yield text
    except LookupError:
        raise TraceFormatError(f"the encoding {encoding!r} is unknown; {NAME_THE_ENCODING}") from None
    except UnicodeDecodeError as error:
        line += error.object[: error.start].decode(encoding, "replace").count("\n")
        if error.reason.startswith(("unexpected end", "truncated", "incomplete")):
            raise TraceFormatError(f"line {line}: the file is cut short in the middle of a character") from None
        cause = f"byte 0x{error.object[error.start]:02x} is not valid {encoding.upper()}"
        raise TraceFormatError(f"line {line}: {cause}; {NAME_THE_ENCODING}") from None
    except UnicodeError as error:
        raise TraceFormatError(f"{error}; {NAME_THE_ENCODING}") from None
