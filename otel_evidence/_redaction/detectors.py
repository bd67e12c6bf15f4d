"""What a detector is, what it reads and what it finds."""

import re
from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar, cast

from otel_evidence._redaction.policy import Privacy

_Read = TypeVar("_Read")


class _LazyPattern:
    def __init__(self, source: str, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        method = self.__dict__[name] = getattr(re.compile(self._source, self._flags), name)
        return method


def regex(source: str, flags: int = 0) -> re.Pattern[str]:
    """Compiled when it is first used. Most of ours never are, and together they would hold up the host's start."""
    return cast("re.Pattern[str]", _LazyPattern(source, flags))


UUID = regex(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# `{"a"`, `["a"`, `[1, 2` and one string; not "[INFO] started", a Python repr or CSV.
_JSON = regex(
    r"""\s{0,40}(?:[\[{][\s\[\]{},]{0,200}(?:"|(?:-?[\d.]{1,30}|true|false|null)\s{0,40}[,\]])"""
    r"""|"(?>(?:[^"\\\n]++|\\.)*)"?\s*\Z)"""
)


def is_json(text: str) -> bool:
    return bool(_JSON.match(text))


class Basis(Enum):
    """Why a stretch of text was picked."""

    #: It would be recognised anywhere.
    FORM = auto()
    #: Its name or place gave it away, so it must be remembered to be found again.
    NAME = auto()
    #: It has the form of a personal number, unless the run calls it something else.
    LIKENESS = auto()
    #: It is no secret: its name calls it an order number or the like.
    HARMLESS = auto()
    #: It is no secret, but a request for one, whose result will come without a name.
    REQUEST = auto()


NO_SECRETS = (Basis.HARMLESS, Basis.REQUEST)


class Secret(NamedTuple):
    """`text[start:end]` is secret."""

    start: int
    end: int
    #: What the tag is made of: the same for every way of writing it.
    value: str
    basis: Basis = Basis.FORM
    #: Follows the placeholder, for the reader.
    hint: str = ""
    #: Goes around the placeholder when the value had no quotes of its own, so that JSON stays valid.
    quote: str = ""


def credential(text: str, start: int, end: int, basis: Basis = Basis.NAME) -> Secret:
    # Escaping adds backslashes, and changes how white space is written.
    return Secret(start, end, "".join(text[start:end].replace("\\", "").split()), basis)


class Cue(NamedTuple):
    """`text[start:end]` is a name, a login or a flag, near which a secret may stand."""

    start: int
    end: int
    kind: str


class TooTangled(Exception):
    """Searching this text would take more steps than its length warrants."""


class Scan:
    """One text while it is searched. Steps are counted in place of time, so that a search repeats exactly."""

    def __init__(self, text: str, privacy: Privacy) -> None:
        self.text = text
        self.privacy = privacy
        self.is_json = is_json(text)
        #: The names and rows that have been read, so that a long table is not read again for each name in it.
        self.seen: set[object] = set()
        #: 1 for each character of the tables of lines that have been read.
        self.in_tables = bytearray(len(text))
        self.cues: list[Cue] = []
        self._read: dict[object, Any] = {}
        self._steps_left = 200_000 + 6 * len(text)

    def once(self, read: Callable[..., _Read], *arguments: object) -> _Read:
        if (read, arguments) not in self._read:
            self._read[read, arguments] = read(self, *arguments)
        return cast("_Read", self._read[read, arguments])

    def spend(self, steps: int) -> None:
        """A step takes about a microsecond."""
        self._steps_left -= steps
        if self._steps_left < 0:
            raise TooTangled


class Detector(NamedTuple):
    #: It runs only on a text that has one of these: "mysql" as a word, "*pass" inside a word, or "*pin_" at its end.
    cues: str
    pattern: re.Pattern[str]
    #: Takes a closer look at each match.
    read: Callable[[Scan, re.Match[str]], Iterable[Secret]]
    #: Whether the pattern is matched against the text in lower case.
    ignores_case: bool = False
