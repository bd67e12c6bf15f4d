"""Weighs each value near a cue: how much it looks like a secret, against the words and signs around it.

It knows no syntax. benchmarks/secrets/fit.py fits the weights on the rows of tests/redaction.
"""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib.resources import files
from itertools import repeat

from otel_evidence._redaction import names
from otel_evidence._redaction.detectors import Basis, Cue, Scan, Secret, credential, regex
from otel_evidence._redaction.looks import Look, shape_of
from otel_evidence._redaction.passages import Passage, passages
from otel_evidence._redaction.search import BLANK

_HIDDEN = "<hidden>"
#: How many words before a value count, and the classes of the distances at which a cue or a program does.
_NEAR, _DISTANCES = 8, "0123445556666677777777"
_ALIKE = str.maketrans("'`\t，：。", '"" ,:.', "\\\f\r")
_SPACES = regex(r"\s*\n\s*|( )\s+")
#: What may part a value from its cue, the strongest first.
_BARRIERS = ("\n", "}", ". ", "; ", '":', ",", "=", "")
# An item of a list that has its line to itself: "2. a7b14-0c256".
_ITEM = regex(r"""[`\r\f ]*+\n\s{0,9}+(?:\d++[.)] |[-*] )?`?([\w-]++(?: \d++)?)(?=[`\r\f\n"\\]|$)""")


def weigh(scan: Scan, plain: str, cues: list[Cue], found: list[Secret]) -> list[Secret]:
    """The secrets beside those found. It reads the text as it will be without them, so a second pass finds none."""
    text = _without(plain, found)
    secrets: list[Secret] = []
    for passage in passages(scan, text, cues):
        context, done = None, 0
        for at, start, end in passage.candidates():
            context = context or _Context(passage)
            if start >= done and context.is_secret(at, start, end):
                secrets += credential(scan.text, start, end), *_rest_of_list(text, start, end)
                context.hide(at, done := secrets[-1].end)
    return secrets


def weight_of(start: int, end: int, look: Look, features: list[str]) -> float:
    """Above 0, the value is a secret. The fit stands in for this, and knows the answer by the offsets."""
    return sum(map(_weights()[look].get, features, repeat(0)))


class _Context:
    """A passage in the terms of the weights: each word as it is and by its kind, and each gap by its signs."""

    def __init__(self, passage: Passage) -> None:
        self._passage, edge = passage, [""] * 2  # which an index before the first word finds too
        words, kinds = zip(*map(_terms, passage.words), strict=True)
        self._words, self._kinds, self._gaps = [*words, *edge], [*kinds, *edge], [*map(_signs, passage.gaps)]
        self._cues = sorted(at for at, kind in passage.cues.items() if kind != "FLAG")
        for at in self._cues:
            self._kinds[at] = passage.cues[at]
        self._passed: set[object] = set()

    def hide(self, at: int, end: int) -> None:
        after = bisect_right(self._passage.ends, end)
        self._words[at:after] = self._kinds[at:after] = [_HIDDEN] * (after - at)

    def is_secret(self, at: int, start: int, end: int) -> bool:
        """The lines of a log are alike in these terms, so one is weighed for all."""
        passage, near = self._passage, slice(max(0, at - len(_DISTANCES)), at + _NEAR)
        look, shape, own = shape_of(passage.text[start:end])
        after = max(at + 1, bisect_right(passage.ends, end))
        left = self._gaps[at] if start == passage.starts[at] else _signs(passage.text[start - 1])
        right = self._gaps[after] if end == passage.ends[after - 1] else _signs(passage.text[end : end + 2])
        key = (own, left, right, at - near.start, *self._words[near], *self._kinds[near], *self._gaps[near])
        if key in self._passed:
            return False
        passage.scan.spend(25)
        features = [*own, *self._of_neighbours(at, after, left, right), *self._of_cues(at, after, left, right, shape)]
        if self._kinds[at - 1] == "flag" or self._kinds[at - 2] == "flag":
            program, flag = self._command(at, left)
            if flag in program.split() and self._kinds[at] != "flag":
                return True
            has_user = not {"-u", "-U", "--user", "U"}.isdisjoint(self._words[max(0, at - _NEAR) : at + 4])
            features += f"run {program} {flag}", f"run {program} {flag} {shape}", f"run {flag} {has_user}"
        if weight_of(start, end, look, features) > 0:
            return True
        self._passed.add(key)
        return False

    def _of_neighbours(self, at: int, after: int, left: str, right: str) -> list[str]:
        words, kinds, gaps = self._words, self._kinds, self._gaps
        return [
            f"self {words[at] if after == at + 1 else kinds[at] + gaps[at + 1]}",
            f"left {left}",
            f"right {right}",
            f"last {words[at - 1]}",
            f"last {words[at - 1]}{left[-2:]}",
            f"last {words[at - 2]} {words[at - 1]}",
            f"kinds {kinds[at - 1]}{left}",
            f"kinds {kinds[at - 2]}{gaps[at - 1]}{kinds[at - 1]}{left}",
            f"next {right}{kinds[after]}",
            f"then {right[:1]}{words[after]}",
            *[f"before {word}" for word in {*words[max(0, at - _NEAR) : at]}],
            *[f"after {word}" for word in {*words[after : after + 4]}],
        ]

    def _of_cues(self, at: int, after: int, left: str, right: str, shape: str) -> Iterator[str]:
        """The last one before the value, and the first after it."""
        words, kinds, index = self._words, self._kinds, bisect_left(self._cues, at)
        if index and at - (cue := self._cues[index - 1]) <= len(_DISTANCES):
            name, between = f"cue {kinds[cue]}", words[cue + 1 : at]
            yield from (f"{name} at {_DISTANCES[len(between)]}", f"{name} is {shape}", f"{name} last {words[at - 1]}")
            yield f"{name} past {self._barrier(cue, at)} {_HIDDEN in between}"
            yield f"{name} within {left} {right[:1]}"
            yield f"{name} then {self._gaps[cue + 1]}{''.join(between[:1])}"
            yield f"named {words[cue]} {kinds[at - 1]}{left}"
            yield from [f"via {word}" for word in {*between[-12:]}]
        for cue in self._cues[(index := bisect_left(self._cues, after)) : index + 1]:
            if cue - after < len(_DISTANCES):
                name, barrier = f"ahead {kinds[cue]}", self._barrier(after - 1, cue)
                yield from (f"{name} past {barrier}", f"{name} is {shape}", f"{name} then {right[:1]}{words[after]}")
                yield f"ahead at {_DISTANCES[cue - after]} {barrier}"

    def _command(self, at: int, left: str) -> tuple[str, str]:
        """The program, as words.txt has it, and the flag. `-p` may give a password, a port or a path."""
        before = (one for one in range(at - 1, max(-1, at - len(_DISTANCES)), -1) if self._gaps[one + 1] != "://")
        words = self._passage.words
        called = (name for one in before for name in (f"{words[one - 1]}_{words[one]}", words[one]))
        program = next(filter(None, map(names.program_of, called)), "")
        if self._kinds[at - 1] != "flag":
            return program, f"{self._words[at - 2]}_{left[:1]}".removesuffix(":")
        return program, self._words[at - 1] + {"": "+", '"': "+", "%": "%"}.get(left, "")

    def _barrier(self, first: int, last: int) -> str:
        between = "_".join(self._gaps[first + 1 : last + 1])
        return next(filter(between.__contains__, _BARRIERS))


@lru_cache(maxsize=8192)
def _terms(word: str) -> tuple[str, str]:
    """A word and its kind. One that may be a secret is known only by its look."""
    if BLANK in word:
        return _HIDDEN, _HIDDEN
    if word[0] == "-" and word.replace("-", "").isalpha():
        return word, "flag"
    if not word.isalpha() and (look := shape_of(word)[0]):
        return f"<{look.name}>", f"<{look.name}>"
    if word[1:]:
        word = word.lower() if word[1:].islower() and word.isalpha() else (names.words_in(word) or [word])[-1]
    return word, _kinds().get(word, "word")


@cache
def _kinds() -> dict[str, str]:
    return {word: kind for kind in ("prose", "elsewhere", "about", "content", "value") for word in names.listed(kind)}


@lru_cache(maxsize=4096)
def _signs(gap: str) -> str:
    signs = _SPACES.sub(lambda space: space[1] or "\n", gap[-100:].translate(_ALIKE))
    return signs if len(signs) < 6 else signs[:2] + signs[-3:]


def _without(text: str, found: Iterable[Secret]) -> str:
    """An IBAN goes too, but what has the form of a phone number or a mail address may still be a password."""
    parts: list[str] = []
    done = 0
    settled = (one[:2] for one in found if (one.value[:1].isalpha() if one.hint else one.basis is Basis.NAME))
    for start, end in sorted(settled):
        if end > done:
            parts += text[done:start], BLANK * (end - max(start, done))
            done = end
    return "".join(parts) + text[done:]


def _rest_of_list(text: str, start: int, end: int) -> Iterator[Secret]:
    """Codes for one use come as lines of one length, and the last may be far from their name."""
    length = end - start
    while (item := _ITEM.match(text, end)) and len(item[1]) == length and not item[1].isalpha():
        end = item.end()
        yield credential(text, *item.span(1))


@cache
def _weights() -> list[dict[str, int]]:
    """For each `Look`."""
    table = json.loads((files(__package__) / "weights.json").read_text(encoding="utf-8"))
    return [dict(zip(table, column, strict=True)) for column in zip(*table.values(), strict=True)]
