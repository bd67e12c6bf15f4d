"""What a field's name says of its value. The names themselves are in names.txt, and other words in words.txt."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache, lru_cache
from importlib.resources import files
from itertools import accumulate, product

from otel_evidence._redaction.detectors import regex
from otel_evidence._redaction.policy import Privacy


class Holds(Enum):
    #: Something a person chose, which may be ordinary words.
    PASSWORD = auto()
    TOKEN = auto()
    #: An HTTP header's value, which may start with a scheme and hold spaces.
    HEADER = auto()
    #: A secret only if the value looks like a password, as with `password_replica`.
    LIKELY = auto()
    #: A secret only if the value looks random, as with `key` or `session`.
    MAYBE = auto()
    #: Anything at all: the user named the field.
    DROPPED = auto()
    PHONE = auto()
    CARD = auto()
    IBAN = auto()
    #: The number by which a state knows a person.
    IDENTITY = auto()
    #: An order's or a parcel's number, however it is grouped.
    REFERENCE = auto()
    #: An id or an amount, if its digits are unbroken.
    PLAIN_NUMBER = auto()
    #: An attribute by which spans are put together, such as the id of a run.
    LINK = auto()


CERTAIN = (Holds.PASSWORD, Holds.TOKEN)
CREDENTIALS = (*CERTAIN, Holds.HEADER, Holds.LIKELY, Holds.MAYBE)
PERSONAL = (Holds.PHONE, Holds.CARD, Holds.IBAN, Holds.IDENTITY)
HARMLESS = (Holds.REFERENCE, Holds.PLAIN_NUMBER)
NUMBERS = PERSONAL + HARMLESS

_WORD = regex(r"(?i:base64|b64|s3)(?![a-z0-9])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\x00-\x7f]+")
_ACCENTS = {**dict.fromkeys(range(0x300, 0x370)), **str.maketrans("łŁıđĐ", "lLidD")}


def holds_of(name: str, privacy: Privacy) -> Holds | None:
    """What a name holds, if these settings are after it."""
    if privacy.drop_fields and any(re.fullmatch(field_pattern(field), name.lower()) for field in privacy.drop_fields):
        return Holds.DROPPED
    holds = _what_it_holds(name[-100:])
    return holds if holds and (privacy.redact_personal if holds in NUMBERS else privacy.redact) else None


@lru_cache(maxsize=4096)
def _what_it_holds(name: str) -> Holds | None:
    """`dbPassword`, `X-API-Key` and `SECRET_KEY_BASE` hold credentials; `max_tokens` and `token_count` do not."""
    words = words_in(name)
    if words == ["pass"]:
        return Holds.TOKEN
    for end in range(len(words), 0, -1):
        if entry := _longest_entry(words[:end]):
            holds = _entries()[entry]
            if listed("same").issuperset(words[end:]):
                return Holds.PASSWORD if entry == "pass" and name.endswith("_PASS") else holds  # GRAFANA_PASS
            # API_KEY_OPENAI
            return Holds.LIKELY if holds in CERTAIN and words[-1] not in listed("about") else None
    return None


def stems(kinds: Sequence[Holds]) -> list[str]:
    """Every name of these kinds has one of these, which are written as in names.txt."""
    found = []
    for holds, firsts, lasts in _lines():
        found += (firsts if "-" in lasts else lasts) * (holds in kinds)
    return sorted({form for stem in found if stem != "tokens" for form in (stem, _unaccented(stem))})


def cues_of(stem: str) -> str:
    """The words of a text that call for a search for this stem, as a `Detector` takes them."""
    if stem[-1].isdigit():  # words end at a digit
        return stem.rstrip("0123456789")
    words = stem.lstrip("*").split("_")
    longest = max(words, key=lambda word: len(word.encode()))
    if words[1:] and stem.isascii():  # "mot de passe" and "motDePasse", but not "passed"
        return f"{longest} *{''.join(words)}"
    # A short stem counts only at the end of a word.
    return f"*{longest}" if stem[0] == "*" or len(stem) > 4 or not stem.isascii() else f"*{stem}_ *{stem}s_"


def is_spaced(letter: str) -> bool:
    """Scripts beyond Cyrillic put no space, or a particle, beside a word."""
    return letter < "\u0530"


def is_a(kind: str, key: str) -> bool:
    """Whether a key ends with a word of this kind in words.txt."""
    return not listed(kind).isdisjoint(words_in(key)[-1:])


@lru_cache(maxsize=4096)
def program_of(word: str) -> str | None:
    """The line of words.txt that has this program."""
    return next((head for head, _ in _read("words.txt") if head.startswith("program") and word in listed(head)), None)


def is_description(key: str) -> bool:
    """Inside `"credentials": {...}`, these describe the secret."""
    return is_a("about", key) or key.lower().startswith(("expir", "creat", "updat", "color"))


@cache
def listed(kind: str) -> frozenset[str]:
    return frozenset(word for head, rest in _read("words.txt") if head == kind for word in rest.split())


@lru_cache(maxsize=4096)
def words_in(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(_unaccented(name[-100:]))]


@lru_cache(maxsize=1024)
def field_pattern(name: str) -> str:
    """Matches a name in any style: `home_address` also as `homeAddress` and `Home-Address`."""
    words = re.findall(r"(?:[^\W_]|[^\x00-\x7f])+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return r"[ _.'\-]?".join(re.escape(word.lower()) for word in words)


def _longest_entry(words: list[str]) -> str | None:
    entries, starts, joined = _entries(), {0, *accumulate(map(len, words))}, "".join(words)
    for name in (joined, joined.removesuffix("s")):
        for at in range(max(0, len(name) - 40), len(name)):
            if (entry := name[at:]) in entries and at in starts:
                return entry
            if f"*{entry}" in entries:
                return f"*{entry}"
    return None


@cache
def _entries() -> dict[str, Holds | None]:
    entries = {}
    for holds, firsts, lasts in _lines():
        for first, last in product(firsts, lasts):
            is_ending = first[0] == "*" or not is_spaced(first[0])
            entries["*" * is_ending + re.sub("[*_-]", "", _unaccented(first + last).lower())] = holds
    return entries


def _lines() -> Iterator[tuple[Holds | None, list[str], list[str]]]:
    for head, rest in _read("names.txt"):
        firsts, _, lasts = rest.partition("+")
        yield None if head == "NONE" else Holds[head], firsts.split(), lasts.split() or ["-"]


@cache
def _read(table: str) -> list[list[str]]:
    lines = (files(__package__) / table).read_text(encoding="utf-8").splitlines()
    return [line.split(":", 1) for line in lines if line and line[0] != "#"]


def _unaccented(text: str) -> str:
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).translate(_ACCENTS))
