"""Puts placeholders where the secrets were, keeps JSON valid, and moves offsets along."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

from otel_evidence._redaction.detectors import Secret, is_json, regex
from otel_evidence._redaction.placeholders import placeholder
from otel_evidence._redaction.search import BLANK, Search

#: Stands for text that could not be searched.
CUT = "[CUT]"

_NOT_BLANK = regex(f"[^{BLANK}]+")
_STRING_PART = regex(r'(?>(?:[^"\\]++|\\.?)*)', re.DOTALL)
_SCALAR = regex(r"[^\s,:{}\[\]]++")
_SCALAR_CHARS = "0123456789.eE+-trufalsn"
_ESCAPE_BEFORE = regex(r"(\\++)(?:u[0-9a-fA-F]{0,3})?\Z")


class Redacted:
    """`text` is the searched text with a placeholder for each of `secrets`."""

    def __init__(self, search: Search, secrets: list[Secret], key: str | bytes | None) -> None:
        text = search.text
        #: The secrets' offsets are into `searched`.
        self.searched, self.secrets = search.readable, secrets
        edits = [
            (start, end, f"{quote}{placeholder(value, key)}{hint}{quote}")
            for start, end, value, _, hint, quote in _places(search, secrets)
        ]
        end = len(text) if search.is_whole else search.original_offset(search.end)
        end = max(end, edits[-1][1]) if edits else end
        #: How much of the original's end is left out.
        self.cut_chars = len(text) - end
        if self.cut_chars:
            edits.append((end, len(text), CUT))

        self._starts = [start for start, _, _ in edits]
        self._ends = [end for _, end, _ in edits]
        self._new: list[tuple[int, int]] = []
        parts: list[str] = []
        done = length = 0
        for start, end, new in edits:
            parts += text[done:start], new
            length += start - done + len(new)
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


def _places(search: Search, secrets: list[Secret]) -> list[Secret]:
    """In order, apart from each other, and as offsets into the original text."""
    text, moved = search.text, search.original_offset
    places: Iterable[Secret] = _merged(secret for secret in secrets if secret.start < min(secret.end, search.end))
    if BLANK in search.readable:
        places = (part for secret in places for part in _around_placeholders(search.readable, secret))
    if len(search.readable) != len(text):
        places = (_at(secret, moved(secret.start), moved(secret.end)) for secret in places)
    if not is_json(text):
        return list(places)
    if "\\" in text:
        places = _merged(_whole_escapes(text, secret) for secret in places)
    return _merged(_within_json_values(text, places))


def _at(secret: Secret, start: int, end: int, quote: str | None = None) -> Secret:
    return Secret(start, end, secret.value, secret.basis, secret.hint, secret.quote if quote is None else quote)


def _merged(secrets: Iterable[Secret]) -> list[Secret]:
    """Of two in one place, the one without a hint stands: a password may look like a phone number."""
    merged: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: (secret.start, -secret.end, secret.hint, not secret.quote)):
        if not merged or secret.start >= merged[-1].end:
            merged.append(secret)
        elif secret.end > merged[-1].end:
            merged[-1] = Secret(merged[-1].start, secret.end, merged[-1].value[:100] + secret.value)
    return merged


def _around_placeholders(text: str, secret: Secret) -> Iterator[Secret]:
    if secret.quote:
        yield secret
    else:
        yield from (_at(secret, *part.span()) for part in _NOT_BLANK.finditer(text, secret.start, secret.end))


def _whole_escapes(text: str, secret: Secret) -> Secret:
    """Half of an escape would leave the other half invalid."""
    start, end = _escape_start(text, secret.start), _escape_start(text, secret.end)
    if end < secret.end:
        end += 6 if text.startswith("u", end + 1) else 2
    return secret if (start, end) == secret[:2] else _at(secret, start, min(end, len(text)), "")


def _escape_start(text: str, at: int) -> int:
    if "\\" in text[max(0, at - 5) : at]:
        escape = _ESCAPE_BEFORE.search(text, max(0, at - 64), at)
        if escape and len(escape[1]) % 2:
            return escape.end(1) - 1
    return at


def _within_json_values(text: str, secrets: Iterable[Secret]) -> Iterator[Secret]:
    """Leaves the quotes, commas and brackets of JSON in place, and turns a secret number into a string."""
    in_string, done = False, 0
    for secret in secrets:
        in_string ^= _quotes(text[done : secret.start]) % 2 == 1
        done = at = secret.start
        if (secret.quote != '"' and not _quotes(text[at : secret.end])) if in_string else secret.quote:
            yield secret
            continue
        inside = in_string
        while at < secret.end:
            part = _STRING_PART.match(text, at, secret.end)
            assert part  # it matches empty text too
            if not inside:
                for scalar in _SCALAR.finditer(text, at, part.end()):
                    yield _at(secret, *_whole_scalar(text, *scalar.span()), '"')
            elif part[0]:
                yield _at(secret, *part.span(), "")
            at, inside = part.end() + 1, not inside


def _quotes(json: str) -> int:
    return (json.replace("\\\\", "").replace('\\"', "") if "\\" in json else json).count('"')


def _whole_scalar(text: str, start: int, end: int) -> tuple[int, int]:
    before, after = text[max(0, start - 400) : start], text[end : end + 400]
    return start - len(before) + len(before.rstrip(_SCALAR_CHARS)), end + len(after) - len(after.lstrip(_SCALAR_CHARS))
