"""What the weights of redaction are fitted on: the rows of the tests, with other values, and harmless text."""

import gzip
import json
import random
import re
import string
import sysconfig
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

ROOT = Path(__file__).parents[2]
#: A mark in a row that is not around personal data.
CREDENTIAL = re.compile("«([^«»¦]+)»(?!@shop|@git|%40)")
_SECRET = re.compile(r"«([^«»¦\s\"\\]+|[a-z]+(?: [a-z]+)+)»(?!@shop|@git|%40)")
_ODD = re.compile(r"(?<![\w«.-])(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]{6,}(?![\w»])", re.ASCII)
_SYLLABLES = [*map("".join, product("bdfghklmnprstw", "aeiou", ("", "", "n", "r", "st")))]
_NOUN = re.compile(r"\b(?:[Tt]he|[Yy]our|an?|this) ([a-z]{4,})\b(?! is| was|:)")
_CUES = "password password password PIN token secret key login account credentials client"
_FAVOURITES = "admin changeme example guest letmein master postgres qwerty root test testing welcome"
_PACKAGES = "apprise confluent_kafka httpx oauthlib openai opentelemetry pip playwright pygments requests urllib3"


def as_tested(row: str) -> Iterator[str]:
    """At each depth of JSON, and once more after redaction, which must change nothing then."""
    for _ in range(3):
        yield from (row, re.sub("«[^«»¦]*»", "[REDACTED:hqzbmtkdrfvn]", row))
        row = re.sub(r"\\u00(ab|bb|a6)", lambda mark: chr(int(mark[1], 16)), json.dumps({"content": row}))


def variants(row: str, neighbours: list[str], others: list[str], chance: random.Random) -> Iterator[tuple[str, float]]:
    """The row among other lines, and how much it counts. A place that holds one password may hold any."""
    for _ in range(28 if _SECRET.search(row) else 6):
        kind, weight = chance.choice(_KINDS)
        made = {value: _like(value, kind, chance) for value in _SECRET.findall(row)}
        text = _SECRET.sub(lambda secret, made=made: f"«{made[secret[1]]}»", row)
        if "«" not in row:
            text, weight = _ODD.sub(lambda word: chance.choice([word[0], chance.choice(others)]), row), 1
        before, after = (chance.choice(neighbours) * (chance.random() < 0.35) for _ in range(2))
        text = f"{before}\n{text}\n{after}".strip("\n")
        if chance.random() < 0.3:
            text = json.dumps({chance.choice(["text", "output", "command"]): text, "id": 7}, ensure_ascii=False)
        yield text, weight


def look_alikes(rows: list[str]) -> list[str]:
    return sorted({word for row in rows for word in _ODD.findall(row) if len(word) < 16})


def harmless() -> Iterator[str]:
    """Agents' runs, and code that deals with logins. The few passwords in its examples do no harm."""
    chance, texts = random.Random(0), {}
    for path in sorted((ROOT / "benchmarks" / "data").glob("*.jsonl.gz")):
        runs = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
        events = (event for run in runs for event in run.get("events", ()))
        parts = (part for event in events for part in (event.get("text"), event.get("arguments")) if part)
        texts |= dict.fromkeys(part if isinstance(part, str) else json.dumps(part) for part in parts)
    for text in texts:
        yield text
        # They seldom speak of logins, so one of their nouns becomes a cue.
        if nouns := list(_NOUN.finditer(text)):
            start, end = chance.choice(nouns).span(1)
            yield text[max(0, start - 150) : start] + chance.choice(_CUES.split()) + text[end : end + 200]
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    for package in _PACKAGES.split():
        paths += sorted(Path(sysconfig.get_path("purelib"), package).rglob("*.py"))
    yield from (path.read_text(encoding="utf-8", errors="replace") for path in paths)


def _like(value: str, kind: Callable[[random.Random], str], chance: random.Random) -> str:
    if re.fullmatch(r"[\d-]+", value):
        return re.sub(r"\d", lambda _: chance.choice(string.digits), value)
    if " " in value:
        return " ".join(_word(chance).lower() for _ in value.split())
    return _key(chance) if len(value) >= 20 else kind(chance)


def _word(chance: random.Random) -> str:
    word = "".join(chance.choices(_SYLLABLES, k=chance.randint(2, 3)))
    word = chance.choice(_FAVOURITES.split()) if chance.random() < 0.15 else word
    return word.title() if chance.random() < 0.3 else word


def _digits(chance: random.Random) -> str:
    return str(chance.choice([chance.randrange(100), chance.randint(1970, 2030), 123, chance.randrange(10**6)]))


def _chosen(chance: random.Random) -> str:
    """As people make them: words, digits and a sign, and perhaps a digit for a letter."""
    words = [_word(chance) for _ in range(chance.choice([1, 1, 2]))]
    words[-1] = chance.choice(["pass", "password", "secret"]) if chance.random() < 0.1 else words[-1]
    word = chance.choice(["", "", "", "-", "_"]).join(words)
    word = word[: chance.choice([2, 4, 30, 30, 30])]
    word = word.title() if chance.random() < 0.4 else word
    sign = chance.choice(["", "", "", *"!!!@@#$*-_."])
    if chance.random() < 0.25 and len(word) > 5:
        word = re.sub("[aeio]", lambda vowel: "4310"["aeio".index(vowel[0])], word, count=chance.randint(1, 2))
        return word + sign.strip("-_.*")
    digits = _digits(chance).ljust(7 - len(word), "8")
    return word + sign + digits if sign in "@-_.*" or chance.random() < 0.3 else word + digits + sign


def _generated(chance: random.Random) -> str:
    signs = chance.choice(["", "!@#$%^*", "-_", "!#%+-_=?@~.:/", "!@#$%^&*()-_=+[]{};:,.<>/?~"])
    middle = chance.choices(string.ascii_letters + string.digits * 2 + signs, k=chance.randint(6, 20))
    return "".join([chance.choice(string.ascii_letters), *middle, chance.choice(string.ascii_letters + string.digits)])


def _key(chance: random.Random) -> str:
    if chance.random() < 0.1:
        return "-".join("".join(chance.choices("0123456789abcdef", k=size)) for size in (8, 4, 4, 4, 12))
    letters = string.ascii_letters + string.digits
    alphabet = chance.choice(["0123456789abcdef", letters, letters + "+/", letters + "-_", letters[26:]])
    key = chance.choice(alphabet[:16]) + "".join(
        chance.choices(alphabet, k=chance.choice([15, 19, 23, 31, 39, 42, 63]))
    )
    return key + "=" * ("+" in alphabet and len(key) == 43)


def _phrase(chance: random.Random) -> str:
    words = [
        *(_word(chance).lower() for _ in range(chance.randint(1, 2))),
        chance.choice(["pass", "secret", "pw", "1"]),
    ]
    return chance.choice("-_").join(words[: chance.randint(2, 3)])


def _number(chance: random.Random) -> str:
    return str(chance.randrange(10**5, 10**8))


# A plain word or a number counts for less, as it so often is no password.
_KINDS = [*[(_word, 0.6)] * 3, (_number, 0.3), *[(_chosen, 1)] * 5, (_phrase, 0.6), *[(_generated, 1)] * 3, (_key, 0.5)]
