"""Bytes become text, in whichever encoding an editor or a shell saved them."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

from otel_evidence._model import TraceFormatError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
    ("\ufeff".encode("gb18030"), "gb18030"),
)
# JSON opens with ASCII, so without a mark the zero bytes of the first two characters give a wide encoding away.
_ZEROS = {(False, True, False, True): "utf-16-le", (True, False, True, False): "utf-16-be"}

# One GB18030 character beyond ASCII. Group 1 is set where the second byte is ASCII: b"\xe9s" but not b"\xcd\xcb".
_GB_CHARACTER = re.compile(rb"[\x81-\xfe](?:([\x40-\x7e])|[\x80-\xfe]|[0-9][\x81-\xfe][0-9])")
# One of the 3,755 everyday Chinese characters, or a punctuation mark, in GBK: b"\xcd\xcb" but not b"\xe9\x80".
_EVERYDAY_GBK = re.compile(rb"[\xa1-\xd7][\xa1-\xfe]")
_DISUSED = "[\u02b1\u02b5\u0460-\u0489\u0528-\u0530\u05eb-\u05ee\u05f5-\u05ff]"
_RARE = "[\u01b1-\u0385\u03f6-\u03ff\u048a-\u0527\u0591-\u05bd]"
_COMMON = "[A-Za-z\xc0-\u017f\u0400-\u045f\u05d0-\u05f2]"
# What GBK makes when it is read as UTF-8: a letter that no living language writes, or a rare letter or accent outside
# any word. "18Ԫ" (18元) and "7ҳ" (7页), but not "é", "я" or "Hawaiʻi".
_UNLIKELY_UTF8 = re.compile(f"{_DISUSED}|(?<!{_COMMON}){_RARE}(?!{_COMMON})")


def decode(chunks: Iterator[bytes]) -> Iterator[str]:
    """The text, piece by piece. A byte order mark stays in it as U+FEFF."""
    chunk = next(chunks, b"")
    encoding = next((name for mark, name in _MARKS if chunk.startswith(mark)), None)
    encoding = encoding or _ZEROS.get(tuple(byte == 0 for byte in chunk[:4]))  # type: ignore[arg-type]
    line = 1
    if encoding is None:
        while chunk.isascii():
            if not chunk:
                return
            line += chunk.count(b"\n")
            yield chunk.decode("ascii")
            chunk = next(chunks, b"")
        chunk += next(chunks, b"")  # the first character beyond ASCII may be the chunk's last
        encoding = "gb18030" if _is_gb18030(chunk) else "utf-8"

    decoder = codecs.getincrementaldecoder(encoding)()
    for data in chain([chunk], chunks, [b""]):
        try:
            text = decoder.decode(data, final=not data)
        except UnicodeDecodeError as error:
            line += error.object[: error.start].decode(encoding, "replace").count("\n")
            if not data:
                raise TraceFormatError(f"line {line}: the file is cut short in the middle of a character") from None
            raise TraceFormatError(
                f"line {line}: byte 0x{error.object[error.start]:02x} is not valid {encoding.upper()};"
                " the encoding must be UTF-8, UTF-16 or GB18030"
            ) from None
        line += text.count("\n")
        yield text


def _is_gb18030(sample: bytes) -> bool:
    """Damaged UTF-8 and Western code pages often decode as GB18030 too, into nonsense, so decoding is not enough."""
    is_everyday_gbk = _EVERYDAY_GBK.sub(b"", sample).isascii()
    try:
        text = codecs.utf_8_decode(sample)[0]
    except UnicodeDecodeError:
        as_utf8 = sample.decode("utf-8", "replace")
    else:
        # A few Chinese words on their own are valid in both.
        return is_everyday_gbk and bool(_UNLIKELY_UTF8.search(text))
    if is_everyday_gbk:
        return True
    damaged = as_utf8.count("\ufffd")
    if sum(character >= "\u0800" for character in as_utf8) - damaged > damaged / 2:
        return False
    ascii_tails = [bool(tail) for tail in _GB_CHARACTER.findall(sample)]
    return sum(ascii_tails) < 0.75 * len(ascii_tails)
