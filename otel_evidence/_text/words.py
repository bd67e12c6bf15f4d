"""Turns text into terms: one name for all the forms and synonyms of a word, in English and Chinese."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import Stemmer

from otel_evidence._text.lexicon import any_of, lines, rows
from otel_evidence._text.spelling import HAN, letter_runs, lower


@dataclass(slots=True)
class Word:
    term: str
    start: int
    end: int
    #: How many words lie between it and the negation that governs it, or None if there is none.
    negation: int | None
    #: The word holds its own negation, as "unavailable" does.
    opposite: bool
    #: Just one of those two holds.
    negated: bool


_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ENDS_NEGATION = frozenset(
    [*",;:.()，。", "but", "because", "since", "so", "however", "unless", "if", "which", "while"]
)
# "BPA-free", "gluten free"; not "delivery free"
_FREE_OF = re.compile(
    r"(?:[a-z]-|\b(?:gluten|sugar|dairy|lactose|nut|egg|soy|fat|alcohol|caffeine|smoke|interest|tax) )(free)\b"
)
_VOWEL = re.compile("[aeiouy]")
_NEGATION, _BREAK = "<not>", "<break>"
_NO_TERMS = frozenset(["", _NEGATION, _BREAK])
_MAX_WORD_CHARS = 40

_stemmer = Stemmer.Stemmer("english", 0)


def words(text: str) -> list[Word]:
    """The words of folded text that mean something, each with its place and whether it is negated."""
    found = []
    negation = None
    text = lower(text)
    suffixes = {suffix.start(1) for suffix in _FREE_OF.finditer(text)} if "free" in text else ()
    for term, start, end in _tokens(text):
        if term is _NEGATION:
            negation = 0
        elif term is _BREAK:
            negation = None
        elif start not in suffixes:
            opposite = (term[0] == "!") != (end + 1 in suffixes)
            found.append(Word(term.lstrip("!"), start, end, negation, opposite, (negation is not None) != opposite))
            negation = None if negation is None else negation + 1
    return found


def terms(text: str) -> frozenset[str]:
    if text.isascii():  # most evidence, so it is spared the places
        return frozenset(map(_plain_term, _ascii_tokens(text))) - _NO_TERMS
    return frozenset([term.lstrip("!") for term, _, _ in _tokens(lower(text))]) - _NO_TERMS


def term_at(lowered: str, at: int) -> str | None:
    """The term of the word that starts just there."""
    token = _TOKEN.match(lowered, at)
    first = words(token[0])[:1] if token else []
    return first[0].term if first and first[0].start == 0 else None


@lru_cache(maxsize=4096)
def name_words(name: str) -> tuple[Word, ...]:
    """The words of a key or a tool's name, such as `in_stock` or `OutdoorSeating`."""
    return tuple(words(spell_out(name)))


def spell_out(name: str) -> str:
    return lower(_CAMEL_HUMP.sub(" ", name)).replace("_", " ")


@lru_cache(maxsize=30_000)
def word_terms(word: bytes) -> tuple[str, ...]:
    """The terms of a run of ASCII letters, which may be several words, as `OutdoorSeating` is."""
    text = word[:_MAX_WORD_CHARS].decode()
    parts = [text.lower()] if text[1:].islower() else dict.fromkeys([text.lower(), *spell_out(text).split()])
    return tuple(term for part in parts if (term := _plain_term(part)) not in _NO_TERMS)


def spellings(term: str, only_ascii: bool) -> Sequence[str]:
    """The ways to write a term that are not one run of ASCII letters: phrases and Chinese words."""
    if only_ascii:
        return _PHRASES_OF.get(term, ())
    return _SPELLINGS.get(term) or (() if term.isascii() else (term,))


@lru_cache(maxsize=2048)
def negates(text: str) -> bool:
    """Whether any word is negated, by another or by its own form."""
    found = map(_term, _ascii_tokens(text)) if text.isascii() else (term for term, _, _ in _tokens(text))
    return any(term is _NEGATION or term.startswith("!") for term in found)


def has_negation(text: str) -> bool:
    found = map(_term, _ascii_tokens(text)) if text.isascii() else (term for term, _, _ in _tokens(lower(text)))
    return _NEGATION in found or ("free" in text and _FREE_OF.search(text) is not None)


def _tokens(text: str) -> list[tuple[str, int, int]]:
    found: list[tuple[str, int, int]] = []
    for match in _TOKEN.finditer(text):
        token = match[0]
        if "\u3400" <= token[0] <= "\u9fff":
            found += _chinese_tokens(token, match.start())
        elif term := _term(token):
            found.append((term, *match.span()))
    return found


def _ascii_tokens(text: str) -> list[str]:
    """Text with no phrase and no "can't" in it needs only to be split."""
    runs = letter_runs(text)
    is_plain = "'" not in text and _PHRASE_STARTS.isdisjoint(pairwise(runs))
    if is_plain and (len(text) <= _MAX_WORD_CHARS or max(map(len, runs), default=0) <= _MAX_WORD_CHARS):
        return runs
    return _TOKEN.findall(text.lower())


@lru_cache(maxsize=20_000)
def _term(token: str) -> str:
    """The term of a word or phrase; empty for a stop word."""
    if token in _ENDS_NEGATION:
        return _BREAK
    if token in _NEGATIONS or token.endswith("'t"):
        return _NEGATION
    if token in _STOP or token in _IDIOMS or len(token) == 1:
        return ""
    if len(token) < 6 and token[-1] == "s" and not _VOWEL.search(token):
        return token[:-1] if len(token) > 3 else token  # "VPNs", which the stemmer leaves
    stem = " ".join(_stemmer.stemWords(token.replace("-", " ").split()))
    return _CONCEPTS.get(f"={token}") or _CONCEPTS.get(stem, stem)


@lru_cache(maxsize=20_000)
def _plain_term(token: str) -> str:
    return _term(token).lstrip("!")


def _chinese_tokens(run: str, offset: int) -> Iterator[tuple[str, int, int]]:
    """Known words by longest match; what lies between them as pairs of characters."""
    at = unknown = 0
    while at < len(run):
        for size in _CHINESE_SIZES.get(run[at], ()):
            word = run[at : at + size]
            if len(word) == size and word in _CHINESE:
                yield from _pairs(run[unknown:at], offset + unknown)
                if _CHINESE[word]:
                    yield _CHINESE[word], offset + at, offset + at + size
                at = unknown = at + size
                break
        else:
            at += 1
    yield from _pairs(run[unknown:], offset + unknown)


def _pairs(run: str, offset: int) -> list[tuple[str, int, int]]:
    if len(run) == 1:
        return [(run, offset, offset + 1)]
    return [(run[at : at + 2], offset + at, offset + at + 2) for at in range(len(run) - 1)]


def _listed(table: str, head: str | None = None) -> frozenset[str]:
    return frozenset(word for name, row in rows(table) if head in (None, name) for word in row.split())


def _phrases(head: str) -> frozenset[str]:
    return frozenset(phrase for name, row in rows("grammar") if name == head for phrase in row.split(", "))


def _read_concepts() -> dict[str, str]:
    """From stemmed phrase to term; a term that starts with "!" is negated."""
    concepts: dict[str, str] = {}
    for head, row in rows("concepts"):
        term = _stemmer.stemWord(head)
        for phrase in (head, *row.split(", ")):
            stems = " ".join(_stemmer.stemWords(phrase.lstrip("!").split()))
            concepts.setdefault(
                phrase.lstrip("!") if "=" in phrase else stems, f"!{term}" if phrase[0] == "!" else term
            )
    return concepts


_STOP = _listed("grammar", "stop")
_CONTRASTS = _phrases("contrast")
_NEGATIONS = _listed("grammar", "negation") | _CONTRASTS
_CONCEPTS = _read_concepts()
_IDIOMS = _phrases("idiom") | _CONTRASTS
_PHRASES = _IDIOMS | {phrase.lstrip("!") for _, row in rows("concepts") for phrase in row.split(", ") if " " in phrase}
_PHRASE_STARTS = frozenset(tuple(letter_runs(phrase)[:2]) for phrase in _PHRASES)
# "out of stock", "refund", "can't", "退款政策" and the marks that end a negation's reach; not digits.
_TOKEN = re.compile(
    any_of(_PHRASES | {phrase.replace(" ", "-") for phrase in _PHRASES - _IDIOMS})
    + rf"\b|[a-zß-öø-ɏͰ-ӿ]{{1,{_MAX_WORD_CHARS}}}(?:'t)?|[{HAN}]+|[,;:.()，。]"
)
_CHINESE = {
    **{word: word for line in lines("related") for word in line.split(", ") if not word.isascii()},
    **{word: word for word in re.findall(f"[{HAN}]{{2}}", " ".join(lines("deeds")))},
    **{word: word for word in _listed("general", "chinese")},
    **{word: "" for word in _STOP if not word.isascii()},
    **{word: _NEGATION for word in _NEGATIONS if not word.isascii()},
    **{word: term for word, term in _CONCEPTS.items() if not word.isascii()},
}
_CHINESE_SIZES: dict[str, list[int]] = {}
for _word in sorted(_CHINESE, key=len, reverse=True):
    if len(_word) not in _CHINESE_SIZES.setdefault(_word[0], []):
        _CHINESE_SIZES[_word[0]].append(len(_word))

_SPELLINGS: dict[str, tuple[str, ...]] = {}
for _word, _named in (*_CHINESE.items(), *((phrase, _term(phrase)) for phrase in sorted(_PHRASES))):
    _SPELLINGS[_named.lstrip("!")] = (*_SPELLINGS.get(_named.lstrip("!"), ()), _word)

_PHRASES_OF = {term: found for term, every in _SPELLINGS.items() if (found := tuple(filter(str.isascii, every)))}

#: Terms that any answer may use whatever its subject.
GENERAL = terms(" , ".join(sorted(_listed("general"))))
