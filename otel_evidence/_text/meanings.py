"""Words that may stand for one another, in either language."""

from functools import cache, lru_cache

from otel_evidence._text.lexicon import lines
from otel_evidence._text.words import terms


@lru_cache(maxsize=8192)
def related(term: str) -> tuple[str, ...]:
    """Looser than sharing a term: a word may have several meanings, each with other relatives."""
    return tuple(sorted({*_meanings().get(term, ())} - {term}))


@cache
def _meanings() -> dict[str, tuple[str, ...]]:
    """Tuples of strings, which the host's garbage collector does not have to visit."""
    meanings: dict[str, tuple[str, ...]] = {}
    for line in lines("related"):
        meaning = tuple(terms(line))
        for term in meaning:
            meanings[term] = meanings.get(term, ()) + meaning
    return meanings
