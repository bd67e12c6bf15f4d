"""Shows detectors the characters that JSON escapes stand for, and maps their offsets back."""

import re
from bisect import bisect_right

from otel_evidence._model.names import PLACEHOLDER
from otel_evidence._redaction.detectors import regex

#: Fills the place of a placeholder, so that redacting twice changes nothing.
BLANK = "\0"
#: Stands for each backslash of an escaped line break, and so tells how many strings deep the line is.
ESCAPE = "\f"

# \u5bc6\u7801, or \\u5bc6\\u7801 inside another JSON string.
_UNICODE = regex(r"\\(\\{0,3})u[0-9a-fA-F]{4}(?:\\\1u[0-9a-fA-F]{4})*+")
# What `cat -n` and the file readers of coding agents put before each line.
_LINE_NUMBER = regex(r"""(?<![^\n"])(?: {2,6}[0-9]{1,6} {0,4}\t| {0,6}[0-9]{1,6}→)""")
_COLOUR = regex(r"\x1b\[[0-9;]{0,20}[mK]")
# What may stand before each line.
_MARGINS = r"""
      \+(?=\ ) | -(?=\ {4}) | >(?:\ ?>)*+(?=\ )                     # a diff, and a quoted mail
    | [\w./-]{1,200}?\.\w{1,5}[:-](?![56]432:)\d{1,6}[:-]           # grep's "app.yaml:12:", but no host and port
    | \d{1,6}(?::(?!\d\d:)|-(?=\ ))                                 # "12:", but no time
    | [\w.-]{1,60}?-\d\ ++\|                                        # Compose's "db-1 |"
"""
_MARGIN, _MARGIN_OF_DIFF = (regex(rf"""[\n"']({_MARGINS}{more})""", re.VERBOSE) for more in ("", r"|(?<=\n)[+-]"))
_REPLACED = regex(PLACEHOLDER.pattern + r"(?:(?<!REDACTED\])[0-9A-Z]{4}(?![0-9A-Za-z]))?")


def readable(text: str) -> str:
    """The text with `\\uXXXX` decoded, `\\n` made white space, and line numbers, colours and placeholders blanked."""
    if "\\" in text:
        text = _blank_escapes(_UNICODE.sub(_decoded, text))
    if not text.isascii():  # how typesetters and models group digits
        text = text.replace("\xa0", " ").replace("\u202f", " ").replace("\u2011", "-")
    if "\t" in text or "→" in text:
        text = _LINE_NUMBER.sub(_spaces, text)
    if "\x1b" in text:
        text = _COLOUR.sub(_spaces, text)
    return _REPLACED.sub(lambda old: BLANK * len(old[0]), text) if "[REDACTED" in text else text


def without_margin(text: str) -> str:
    """A second reading of a text, in which its lines form their table or tree again. The margin may as well be data."""
    if "\n" not in text:
        return text
    margin = _MARGIN_OF_DIFF if "@@" in text else _MARGIN
    return margin.sub(lambda found: found[0][0] + " " * len(found[1]), f"\n{text}")[1:]


class View:
    """A readable text, and the way back to its original."""

    __slots__ = ("_runs", "_starts", "text")

    def __init__(self, original: str) -> None:
        self.text = readable(original)
        self._starts: list[int] = []
        #: For each run of escapes: where it starts in the original, its characters, and the length of each.
        self._runs: list[tuple[int, int, int]] = []
        saved = 0
        for run in _UNICODE.finditer(original) if len(self.text) < len(original) else ():
            width = len(run[1]) + 6
            self._starts.append(run.start() - saved)
            self._runs.append((run.start(), len(run[0]) // width, width))
            saved += len(run[0]) - len(run[0]) // width

    def original_offset(self, offset: int) -> int:
        index = bisect_right(self._starts, offset) - 1
        if index < 0:
            return offset
        start, chars, width = self._runs[index]
        past = offset - self._starts[index]
        return start + past + min(past, chars) * (width - 1)


def _spaces(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _decoded(run: re.Match[str]) -> str:
    """An escaped quote or backslash must not pass for one that ends a string."""
    return run[0].replace(run[1] + "\\", "\\").encode().decode("unicode_escape").replace('"', "'").replace("\\", "/")


def _blank_escapes(text: str) -> str:
    """Makes `\\n` white space of the same length, so that its `n` joins no word. A bare Windows path stays."""
    if '"' in text or "'" in text:
        for depth in (4, 2, 1) if "\\\\" in text else (1,):
            for letter, space in (("n", ESCAPE * depth + "\n"), ("r", "\r" * depth + "\r"), ("t", " " * depth + "\t")):
                text = text.replace("\\" * depth + letter, space)
    return text
