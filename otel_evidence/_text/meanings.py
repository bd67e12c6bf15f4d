"""Words that may stand for one another, in either language, and words that are each other's opposites."""

import re
from functools import cache, lru_cache

from otel_evidence._text.lexicon import any_of, lines
from otel_evidence._text.words import terms


@lru_cache(maxsize=8192)
def related(term: str) -> tuple[str, ...]:
    """Looser than sharing a term: a word may have several meanings, each with other relatives."""
    return tuple(sorted({*_meanings().get(term, ())} - {term}))


def sides(lowered: str) -> dict[int, re.Match[str]]:
    """The words of the text that have an opposite, by a number whose last bit flips to give that opposite's."""
    numbers, pattern = _opposites()
    return {side: found for found in pattern.finditer(lowered) for side in numbers[found[1] or found[2]]}


@cache
def _meanings() -> dict[str, tuple[str, ...]]:
    """Tuples of strings, which the host's garbage collector does not have to visit."""
    meanings: dict[str, tuple[str, ...]] = {}
    for line in lines("related"):
        meaning = tuple(terms(line))
        for term in meaning:
            meanings[term] = meanings.get(term, ()) + meaning
    return meanings


@cache
def _opposites() -> tuple[dict[str, list[int]], re.Pattern[str]]:
    numbers: dict[str, list[int]] = {}
    for at, line in enumerate(lines("opposites")):
        for side, words in enumerate(line.split(" | ")):
            for word in words.split(", "):
                numbers.setdefault(word, []).append(2 * at + side)
    english = any_of(word for word in numbers if word.isascii())
    chinese = any_of(word for word in numbers if not word.isascii())
    return numbers, re.compile(rf"(?<![a-z])({english})(?:s|e?d|ing|ly)?(?![a-z])|({chinese})")
