"""One text as the detectors read it, with its escapes decoded, and what they found in it."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from operator import itemgetter
from typing import TYPE_CHECKING

from otel_evidence._model.laziness import lazy
from otel_evidence._model.names import PLACEHOLDER
from otel_evidence._redaction.detectors import Secret, regex

if TYPE_CHECKING:
    from otel_evidence._redaction.edits import Redacted

#: The rest of a longer text is left out.
MAX_CHARS = 4_000_000
#: How much more is left out, since a secret there may have been recognisable only from what follows.
_MARGIN_CHARS = 4096
#: Fills the place of a placeholder, so that redacting twice changes nothing.
BLANK = "\0"
#: Stands for each backslash of an escaped line break, and so tells how many strings deep the line is.
ESCAPE = "\f"

# \u5bc6\u7801, or \\u5bc6\\u7801 inside another JSON string.
_UNICODE = regex(r"\\(\\{0,3})u[0-9a-fA-F]{4}(?>(?:\\\1u[0-9a-fA-F]{4})*)")
# What `cat -n` and the file readers of coding agents put before each line.
_LINE_NUMBER = regex(r"""(?<![^\n"])(?: {2,6}[0-9]{1,6} {0,4}\t| {0,6}[0-9]{1,6}→)""")
_COLOUR = regex(r"\x1b\[[0-9;]{0,20}[mK]")
# What may stand before each line.
_MARGINS = r"""
      \+(?=\ ) | -(?=\ {4}) | >(?>(?:\ ?>)*)(?=\ )                     # a diff, and a quoted mail
    | [\w./-]{1,200}?\.\w{1,5}[:-](?![56]432:)\d{1,6}[:-]           # grep's "app.yaml:12:", but no host and port
    | [\w.-]*+/[\w./-]{1,200}?\.\w{1,5}(?::|-(?=\ ))                # grep's "src/app.yaml:"
    | \d{1,6}(?::(?!\d\d:)|-(?=\ ))                                 # "12:", but no time
    | [\w.-]{1,60}?-\d\ ++\|                                        # Compose's "db-1 |"
    | \d{4}-[\d-]{5}T[\d:]{8}\.\d{7,9}Z(?=\ )                       # the stamp of a CI job's or a container's log
"""
_OF_DIFF = r"|(?<=\n)[+-]|@@[-+,\d\ ]++@@"
# The look ahead passes over most words at a glance.
_START = r"""[\n"'](?=[-+>@\d]|[\w-]{0,200}+(?:[./]|(?<=-\d)\ ))"""
_MARGIN, _MARGIN_OF_DIFF = (regex(f"{_START}({_MARGINS}{more})", re.VERBOSE) for more in ("", _OF_DIFF))
_REPLACED = regex(PLACEHOLDER.pattern + r"(?:(?<!REDACTED\])[0-9A-Z]{4}(?![0-9A-Za-z]))?")


class Search:
    """All offsets are into `readable`, which is searched up to `end`."""

    def __init__(self, text: str, secrets: Sequence[Secret] = ()) -> None:
        self.text, self.readable, self.secrets = text, readable(text), secrets
        self.is_whole = len(text) <= MAX_CHARS
        self.end = len(self.readable) - (0 if self.is_whole else _MARGIN_CHARS)
        #: What was last made of it, for whoever redacts it next.
        self.redacted: Redacted | None = None

    def original_offset(self, offset: int) -> int:
        start, original, chars, width = self._escapes[bisect_right(self._escapes, offset, key=itemgetter(0)) - 1]
        return original + offset - start + min(offset - start, chars) * (width - 1)

    @lazy
    def _escapes(self) -> list[tuple[int, int, int, int]]:
        """For each run of them: its start here and in the original, its characters, and the length of each."""
        runs, saved = [(0, 0, 0, 1)], 0
        for run in _UNICODE.finditer(self.text, 0, MAX_CHARS):
            width = len(run[1]) + 6
            runs.append((run.start() - saved, run.start(), len(run[0]) // width, width))
            saved += len(run[0]) - len(run[0]) // width
        return runs


def readable(text: str) -> str:
    """The text with `\\uXXXX` decoded, `\\n` made white space, and line numbers, colours and placeholders blanked."""
    if "\\" in (text := text[:MAX_CHARS]):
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
    if "\n" not in text and not _MARGIN.match(f"\n{text[:220]}"):
        return text
    margin = _MARGIN_OF_DIFF if "@@" in text else _MARGIN
    return margin.sub(lambda found: found[0][0] + " " * len(found[1]), f"\n{text}")[1:]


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
