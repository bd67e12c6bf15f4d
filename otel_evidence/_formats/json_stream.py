"""Reads JSON values one at a time: JSON Lines, values printed one after another, or the items of a list."""

import json
import re
from collections.abc import Iterator
from typing import Any

from otel_evidence._formats.encodings import NAME_THE_ENCODING
from otel_evidence._formats.limits import MAX_DOCUMENT_BYTES, TOO_LARGE, admit_json
from otel_evidence._model import TraceFormatError
from otel_evidence._model.errors import TooLargeError

TOO_DEEP = "the JSON is nested too deeply"
_CUT = "the file is cut short in the middle of a JSON value"

# White space, and the byte order marks and Ctrl-Z that joining files leaves: "\r\n\ufeff" but not "{".
_BLANK = re.compile(r"[\s\ufeff\x1a]*")
# The parser blames the start of a token that it could not finish, and "-Infinity" is the longest.
_LONGEST_TOKEN = 9
_parse = json.JSONDecoder().raw_decode


def iter_values(pieces: Iterator[str], *, max_chars: int = MAX_DOCUMENT_BYTES) -> Iterator[tuple[int, Any, int]]:
    """Each value behind the line that it starts on. A list at the top level gives its items, with its own number."""
    text = _Text(pieces, max_chars)
    if not text.peek():
        raise TraceFormatError("the file is empty")
    lists = 0
    while first := text.peek():
        if first != "[":
            text.read_line()
            yield *text.take_value(), 0
            continue
        text.skip()
        lists += 1
        while text.peek() != "]":
            yield *text.take_value(), lists
            if text.peek() == ",":
                text.skip()
            elif text.peek() != "]":
                raise text.error('not valid JSON: expecting "," or "]"' if text.peek() else _CUT)
        text.skip()


class _Text:
    """A window on the text that holds little more than the value being read."""

    def __init__(self, pieces: Iterator[str], max_chars: int) -> None:
        self._max_chars = max_chars
        self._pieces = pieces
        self._window = ""
        self._at = 0
        self._line = 1
        #: Where the current line starts; negative once that has left the window.
        self._line_start = 0

    def peek(self) -> str:
        """The next character that is not blank, or "" at the end."""
        blank = 0
        while blank <= self._max_chars:
            match = _BLANK.match(self._window, self._at)
            assert match
            blank += match.end() - self._at
            self._move_to(match.end())
            if self._at < len(self._window) or not self._extend(1):
                return self._window[self._at : self._at + 1]
        raise self.error(f"the white space is {TOO_LARGE}")

    def skip(self) -> None:
        self._at += 1

    def read_line(self) -> None:
        """Brings the whole line into the window, so that a long one is parsed once."""
        while self._window.find("\n", self._at) < 0 and self._held < self._max_chars // 8:
            if not self._extend(self._held // 4):
                break

    def take_value(self) -> tuple[int, Any]:
        while True:
            try:
                value, end = _parse(self._window, self._at)
            except json.JSONDecodeError as error:
                unfinished = error.msg.startswith("Unterminated") or error.pos >= len(self._window) - _LONGEST_TOKEN
                if unfinished and self._held > self._max_chars:
                    raise self.error(f"the JSON value is {TOO_LARGE}; write it as JSON Lines") from None
                if not (unfinished and self._extend(min(self._held, self._max_chars - self._held))):
                    raise self._explain(error) from None
            except RecursionError:
                raise self.error(TOO_DEEP) from None
            except ValueError:
                raise self.error("a number has too many digits") from None
            else:
                line = self._line
                self._move_to(end)
                return line, value

    def error(self, cause: str) -> TraceFormatError:
        return TraceFormatError(f"line {self._line}, column {self._at - self._line_start + 1}: {cause}")

    def _explain(self, error: json.JSONDecodeError) -> TraceFormatError:
        self._move_to(error.pos)
        rest = self._window[error.pos : error.pos + 80]
        if error.msg.startswith("Unterminated") or not rest.strip():
            return self.error(_CUT)
        if "\0" in rest[:4]:
            return self.error(f"not valid JSON: found a zero byte; {NAME_THE_ENCODING}")
        if error.msg.startswith("Invalid control") and rest[0] in "\r\n":
            return self.error("not valid JSON: the line ends inside a string")
        cause = error.msg.removesuffix(" at")
        return self.error(f"not valid JSON: {cause[0].lower()}{cause[1:]}, found {rest[0]!r}")

    @property
    def _held(self) -> int:
        return len(self._window) - self._at

    def _move_to(self, at: int) -> None:
        if (last := self._window.rfind("\n", self._at, at)) >= 0:
            self._line += self._window.count("\n", self._at, at)
            self._line_start = last + 1
        self._at = at

    def _extend(self, chars: int) -> bool:
        """Drops what was read and adds at least `chars`, or what is left. False at the end of the text."""
        pieces, added = [self._window[self._at :]], 0
        for piece in self._pieces:
            pieces.append(piece)
            added += len(piece)
            if added > chars:
                break
        if added:
            self._line_start -= self._at
            self._window, self._at = "".join(pieces), 0
            try:
                admit_json(self._window)
            except TooLargeError as error:
                raise self.error(str(error)) from None
        return added > 0
