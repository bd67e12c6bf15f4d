"""A result's text, made ready for searching. It is parsed only where a search leads."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from threading import get_ident

from otel_evidence._model import lazy
from otel_evidence._text.escapes import APOSTROPHE, QUOTE, decode, shifts
from otel_evidence._text.records import read_records
from otel_evidence._text.spelling import fold, lower
from otel_evidence._text.words import spellings, word_terms

#: A word that comes more often than this tells nothing about where to look.
MAX_PLACES = 200
_SHORT_CHARS, _MAX_REMEMBERED_CHARS = 1000, 50_000
_LETTERS = bytes(byte if byte < 128 and chr(byte).isalpha() else 32 for byte in range(256))
_DIGITS = bytes(byte if chr(byte) in "0123456789." else 32 for byte in range(256))
_GROUPED = re.compile(r"[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?|[0-9]{1,3}(?:\.[0-9]{3})*,[0-9]{2}(?![0-9])")
_HAS_GROUPS = re.compile(",[0-9][0-9](?<=[0-9]...)")
# In a JSON string these are text, which plain quotes would end.
_CURLY = {"“": QUOTE, "”": QUOTE, "＂": QUOTE, "‘": APOSTROPHE, "’": APOSTROPHE}


class Document:
    def __init__(self, raw: str, columns: tuple[str, ...] = ()) -> None:
        self.raw = raw
        text = decode(raw)
        if not text.isascii():
            for mark, stand_in in _CURLY.items():
                text = text.replace(mark, stand_in)
        self.text = fold(text)
        self.lowered = lower(self.text)
        self._is_ascii = self.text.isascii()
        self._places: dict[str, list[int]] = {}
        self.root = read_records(self.text, columns)

    def has(self, term: str) -> bool:
        if term in self.words:
            return True
        phrases = spellings(term, self._is_ascii)
        return bool(phrases) and any(map(self.lowered.__contains__, phrases))

    def count(self, term: str) -> int:
        """Roughly: a word counts within a longer one too."""
        found = sum(self.text.count(word.decode()) for word in self.words.get(term, ()))
        return found + sum(map(self.lowered.count, spellings(term, self._is_ascii)))

    def places_of_term(self, term: str) -> Sequence[int]:
        if not self.has(term):
            return ()
        if term not in self._places:
            found = [at for word in self.words.get(term, ()) for at in _find(self.text, word.decode(), _is_word)]
            phrases = spellings(term, self._is_ascii)
            self._places[term] = found + [at for phrase in phrases for at in _find(self.lowered, phrase, None)]
        return self._places[term]

    def places_of(self, needle: str) -> list[int]:
        """Where this lower-case text stands, but not within a longer number."""
        return _find(self.lowered, needle, _is_number if needle[0].isdigit() or needle[-1].isdigit() else None)

    def ends_token(self, offset: int) -> bool:
        return not "a" <= self.lowered[offset : offset + 1] <= "z"

    def numbers_between(self, low: float, high: float) -> Sequence[str]:
        """As they are written here."""
        sizes, written = self._numbers
        return written[bisect_left(sizes, low) : bisect_right(sizes, high)]

    def raw_offset(self, offset: int) -> int:
        if len(self.raw) == len(self.text):
            return offset
        places, ahead = self._shifts
        return offset + ahead[bisect_right(places, offset) - 1]

    @lazy
    def words(self) -> dict[str, list[bytes]]:
        """How each term is spelled here."""
        words: dict[str, list[bytes]] = {}
        for word in dict.fromkeys(self.text.encode("ascii", "replace").translate(_LETTERS).split()):
            for term in word_terms(word):
                words.setdefault(term, []).append(word)
        return words

    @lazy
    def _numbers(self) -> tuple[list[float], list[str]]:
        runs = set(self.text.encode("ascii", "replace").translate(_DIGITS).decode().split())
        pairs = sorted(_sized(runs, self.text))
        return [size for size, _ in pairs], [written for _, written in pairs]

    @lazy
    def _shifts(self) -> tuple[list[int], list[int]]:
        return shifts(self.raw)


def document(raw: str, columns: tuple[str, ...] = ()) -> Document:
    """A prompt and earlier results come again with each turn, so the latest are kept."""
    if len(raw) > _MAX_REMEMBERED_CHARS:
        return Document(raw, columns)
    return (_short if len(raw) <= _SHORT_CHARS else _long)(raw, columns, get_ident())


def _for_thread(raw: str, columns: tuple[str, ...], _thread: int) -> Document:
    """Records are read on demand and without a lock, so no two threads share one."""
    return Document(raw, columns)


_short, _long = lru_cache(maxsize=128)(_for_thread), lru_cache(maxsize=32)(_for_thread)


def _sized(runs: set[str], text: str) -> Iterator[tuple[float, str]]:
    for run in runs:
        if (written := run.strip(".")) and written.count(".") < 2:
            yield float(written), written
    for written in set(_GROUPED.findall(text)) if _HAS_GROUPS.search(text) else ():
        is_european = written[-3] == ","
        yield float(written.replace(".", "").replace(",", ".") if is_european else written.replace(",", "")), written


def _find(text: str, needle: str, is_whole: Callable[[str, int, int], bool] | None) -> list[int]:
    found: list[int] = []
    at = text.find(needle)
    for _ in range(20 * MAX_PLACES):
        if at < 0 or len(found) == MAX_PLACES:
            break
        end = at + len(needle)
        if is_whole is None or is_whole(text, at, end):
            found.append(at)
        at = text.find(needle, end)
    return found


def _is_word(text: str, start: int, end: int) -> bool:
    return not ("a" <= text[end : end + 1] <= "z" or "a" <= text[start - 1 : start] <= "z")


def _is_number(text: str, start: int, end: int) -> bool:
    return not (
        (text[end : end + 1].isdigit() and text[end - 1].isdigit())
        or (text[start - 1 : start].isdigit() and text[start].isdigit())
    )
