"""What stands in a secret's place: `[REDACTED:kkkktttttttt]`, four letters for the key and eight for the value."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from hashlib import blake2b
from itertools import islice, product

from otel_evidence._model import Kind, Run
from otel_evidence._redaction.detectors import regex
from otel_evidence._redaction.policy import Privacy

# Without a secret key, anyone could try every card number against a tag.
_PROCESS_KEY = os.urandom(32)
# No digits and no vowels, so that a tag is never read as a number or a word.
_LETTERS = bytes.maketrans(b"0123456789abcdef", b"bdfghjklmnqrtvxz")
_HIDDEN_ADDRESS = regex(r"(\[REDACTED:[a-z]{12}\])(@[A-Za-z0-9.-]{1,253}(?<=[A-Za-z]))")
# A word with a capital, and the next one if that has one too.
_NAME = regex(r"([A-Z][a-zß-ÿ]{1,20})(?= ([A-Z][a-zß-ÿ]{1,20})|)")
_MAX_GUESSES = 20_000


def placeholder(value: str, key: str | bytes | None) -> str:
    key_id, keyed = _prepared(key)
    tag = keyed.copy()
    tag.update(value.encode("utf-8", "surrogatepass"))
    return f"[REDACTED:{(key_id + tag.hexdigest()).encode().translate(_LETTERS).decode()}]"


def with_named_addresses(run: Run, privacy: Privacy) -> Run:
    """Puts back, for the check of a redacted run, the mail addresses of the people whom its answer names.

    An agent reads "Sarah Connor" from sarah.connor@shop.test, and only the key can tell if a placeholder hides that.
    Redacting the verdict hides the addresses again.
    """
    texts = [event.text for event in run.events if event.text and "@" in event.text and "]@" in event.text]
    if not texts or not privacy.redact_personal:
        return run
    domains = sorted({domain.lower() for text in texts for _, domain in _HIDDEN_ADDRESS.findall(text)})
    answers = " ".join(event.text or "" for event in run.events if event.kind is Kind.FINAL)
    named = _NAME.findall(answers)
    # "Emma" in the answer is the "Emma Johnson" of the prompt, and so ranks the records that have her address.
    said = {word for name in named for word in name if word}
    others = (name for event in run.events for name in _NAME.findall(event.text or ""))
    named += (name for name in others if not said.isdisjoint(name))
    local_parts = dict.fromkeys(part for name in dict.fromkeys(named) for part in _local_parts(*name))
    guesses = islice(product(local_parts, domains), _MAX_GUESSES)
    found = {placeholder(local + domain, privacy.redact_key): local for local, domain in guesses}

    def restored(text: str | None) -> str | None:
        return text and _HIDDEN_ADDRESS.sub(lambda one: f"{found.get(one[1], one[1])}{one[2]}", text)

    events = (replace(event, text=restored(event.text), arguments=restored(event.arguments)) for event in run.events)
    return replace(run, events=tuple(events))


def _local_parts(first: str, last: str) -> Iterator[str]:
    first, last = first.lower(), last.lower()
    yield first
    for mark in (".", "_", "-", "") if last else ():
        yield from (first + mark + last, last + mark + first, first[0] + mark + last, first + mark + last[0])


@lru_cache(maxsize=16)
def _prepared(key: str | bytes | None) -> tuple[str, blake2b]:
    given = key.encode("utf-8", "surrogatepass") if isinstance(key, str) else key or _PROCESS_KEY
    digest = blake2b(given).digest()
    return digest[:2].hex(), blake2b(key=digest[32:], digest_size=4)
