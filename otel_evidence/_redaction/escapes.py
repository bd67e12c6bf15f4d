"""Shows detectors the characters that JSON escapes stand for, and maps their offsets back."""

import codecs
import re
from bisect import bisect_right

from otel_evidence._redaction.hits import Work

# \u5bc6\u7801, or \\u5bc6\\u7801 inside another JSON string.
_UNICODE = re.compile(r"\\(\\{0,3})u[0-9a-fA-F]{4}(?:\\\1u[0-9a-fA-F]{4})*+")
_RUN_WORK = 250
_unescape = codecs.getdecoder("unicode_escape")  # `bytes.decode` would look it up for each run


class View:
    """`text` is the original with `\\uXXXX` decoded. It stops short of the original's end if the work runs out."""

    __slots__ = ("_runs", "_starts", "complete", "text")

    def __init__(self, original: str, work: Work) -> None:
        self._starts: list[int] = []
        #: For each run of escapes: where it starts in the original, its characters, and the length of each.
        self._runs: list[tuple[int, int, int]] = []
        self.complete = True
        self.text = blank_escapes(self._decode(original, work)) if "\\" in original else original

    def original_offset(self, offset: int) -> int:
        index = bisect_right(self._starts, offset) - 1
        if index < 0:
            return offset
        start, chars, width = self._runs[index]
        past = offset - self._starts[index]
        return start + past + min(past, chars) * (width - 1)

    def _decode(self, original: str, work: Work) -> str:
        parts: list[str] = []
        done = length = 0
        reserve = work.left / 2
        for run in _UNICODE.finditer(original):
            start, end = run.span()
            work.left -= _RUN_WORK
            if work.left < reserve:
                original, self.complete = original[:start], False
                break
            chars = _unescape(run[0].replace(run[1] + "\\", "\\").encode())[0]
            length += start - done
            self._starts.append(length)
            self._runs.append((start, len(chars), len(run[1]) + 6))
            # An escaped quote or backslash must not pass for one that ends a string.
            parts += original[done:start], chars.replace('"', "'").replace("\\", "/")
            length += len(chars)
            done = end
        return "".join(parts) + original[done:]


def blank_escapes(text: str) -> str:
    """Makes `\\n` white space of the same length, so that its `n` joins no word."""
    if '"' not in text and "'" not in text:
        return text
    return text.replace("\\n", "\n\n").replace("\\r", "\r\r").replace("\\t", "\t\t")
