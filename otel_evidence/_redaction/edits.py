"""Puts placeholders where the secrets were, keeps JSON valid, and moves offsets along."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator

from otel_evidence._model.names import PLACEHOLDER
from otel_evidence._redaction.hits import Hit
from otel_evidence._redaction.search import Search
from otel_evidence._redaction.values import JSON_START

#: Ends a text that was too long, or too full of secrets, to search in full.
CUT = "[CUT]"

_STRING_PART = re.compile(r'(?:[^"\\]++|\\.?)*+', re.DOTALL)
_SCALAR = re.compile(r"[^\s,:{}\[\]]++")
_NUMBER_CHARS = "0123456789.eE+-"
_ESCAPE_BEFORE = re.compile(r"(\\++)(?:u[0-9a-fA-F]{0,3})?\Z")
_MAX_QUOTES = 200


class Redacted:
    """`text` is the searched text with `replace(secret)` in place of each secret."""

    __slots__ = ("_ends", "_new", "_starts", "cut_chars", "text")

    def __init__(self, search: Search, replace: Callable[[str], str]) -> None:
        text = search.text
        found, end = search.result()
        secrets = {hit[:2]: secret for hit, secret in found}
        hits: Iterable[Hit] = (hit for hit, _ in found)
        if is_json := bool(JSON_START.match(text)):
            hits = (_whole_escapes(text, hit) for hit in hits)
        hits = _outside_placeholders(text, _merged(hits))
        if is_json:
            hits = _merged(_within_json_values(text, hits))

        self._starts: list[int] = []
        self._ends: list[int] = []
        self._new: list[tuple[int, int]] = []
        parts: list[str] = []
        done = length = 0
        edits = [(a, b, quote + replace(secrets.get((a, b)) or text[a:b]) + quote) for a, b, quote, _ in hits]
        end = max(end, edits[-1][1]) if edits else end
        #: How much of the original's end is left out.
        self.cut_chars = len(text) - end
        if self.cut_chars:
            edits.append((end, len(text), CUT))
        for start, end, new in edits:
            parts += text[done:start], new
            length += start - done + len(new)
            self._starts.append(start)
            self._ends.append(end)
            self._new.append((length - len(new), length))
            done = end
        self.text = "".join(parts) + text[done:]

    def slice(self, start: int, end: int) -> tuple[int, int]:
        """Where a slice of the original now lies. One that held part of a secret holds the whole placeholder."""
        first = bisect_right(self._starts, start) - 1
        last = bisect_left(self._starts, end) - 1
        if first >= 0:
            start = self._new[first][0] if start < self._ends[first] else self._moved(first, start)
        if last >= 0:
            end = self._moved(last, max(end, self._ends[last]))
        return start, max(start, end)

    def _moved(self, edit: int, offset: int) -> int:
        return offset - self._ends[edit] + self._new[edit][1]


def _merged(hits: Iterable[Hit]) -> list[Hit]:
    merged: list[Hit] = []
    for hit in sorted(hits, key=lambda hit: (hit.start, -hit.end, not hit.quote)):
        if not merged or hit.start >= merged[-1].end:
            merged.append(hit)
        elif hit.end > merged[-1].end:
            merged[-1] = Hit(merged[-1].start, hit.end)
    return merged


def _outside_placeholders(text: str, hits: list[Hit]) -> Iterator[Hit]:
    """Redacting twice changes nothing."""
    for hit in hits:
        start = hit.start
        if not hit.quote:
            for old in PLACEHOLDER.finditer(text, max(0, start - 44), hit.end + 44):
                if start < old.start() < hit.end:
                    yield Hit(start, old.start())
                if old.start() < hit.end:
                    start = max(start, old.end())
        if start < hit.end:
            yield hit if start == hit.start else Hit(start, hit.end)


def _whole_escapes(text: str, hit: Hit) -> Hit:
    """Half of an escape would leave the other half invalid."""
    start, end = _escape_start(text, hit.start), _escape_start(text, hit.end)
    if end < hit.end:
        end += 6 if text.startswith("u", end + 1) else 2
    return hit if (start, end) == hit[:2] else Hit(start, min(end, len(text)))


def _escape_start(text: str, at: int) -> int:
    if "\\" in text[max(0, at - 5) : at]:
        escape = _ESCAPE_BEFORE.search(text, max(0, at - 64), at)
        if escape and len(escape[1]) % 2:
            return escape.end(1) - 1
    return at


def _within_json_values(text: str, hits: Iterable[Hit]) -> Iterator[Hit]:
    """Leaves the quotes, commas and brackets of JSON in place, and turns a secret number into a string."""
    in_string, done = False, 0
    for hit in hits:
        in_string ^= _quotes(text[done : hit.start]) % 2 == 1
        done = at = hit.start
        quotes = _quotes(text[at : hit.end])
        if (in_string and not quotes and hit.quote != '"') or (hit.quote and not in_string) or quotes > _MAX_QUOTES:
            yield hit
            continue
        inside = in_string
        while at < hit.end:
            part = _STRING_PART.match(text, at, hit.end)
            assert part  # it matches empty text too
            if not inside:
                yield from (_whole_number(text, *scalar.span()) for scalar in _SCALAR.finditer(text, at, part.end()))
            elif part[0]:
                yield Hit(*part.span())
            at, inside = part.end() + 1, not inside


def _quotes(json: str) -> int:
    return (json.replace("\\\\", "").replace('\\"', "") if "\\" in json else json).count('"')


def _whole_number(text: str, start: int, end: int) -> Hit:
    before, after = text[max(0, start - 400) : start], text[end : end + 400]
    start -= len(before) - len(before.rstrip(_NUMBER_CHARS + "trufalsn"))
    return Hit(start, end + len(after) - len(after.lstrip(_NUMBER_CHARS + "trufalsn")), '"')
