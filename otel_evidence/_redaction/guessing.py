"""Puts back, for the check of a redacted run, the mail addresses that its answer spells out as names.

An agent reads "Sarah Connor" from sarah.connor@shop.test. Only the key can tell if that is what a placeholder hides.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product

from otel_evidence._model import Event, Kind, Run
from otel_evidence._redaction.placeholders import placeholder
from otel_evidence._redaction.policy import Privacy

_MAX_GUESSES = 20_000
_HIDDEN_ADDRESS = r"(\[REDACTED:[a-z]{12}\])(@[A-Za-z0-9.-]{1,253}(?<=[A-Za-z]))"
# A word with a capital, and the next one if that has one too.
_NAME = r"([A-Z][a-zß-ÿ]{1,20})(?= ([A-Z][a-zß-ÿ]{1,20})|)"


def with_named_addresses(run: Run, privacy: Privacy) -> Run:
    """Redacting the verdict hides them again, behind the same placeholders."""
    texts = [event.text for event in run.events if event.text and "@" in event.text and "]@" in event.text]
    if not texts or not privacy.redact_personal:
        return run
    hidden = dict(pair for text in texts for pair in re.findall(_HIDDEN_ADDRESS, text))
    answers = " ".join(event.text or "" for event in run.events if event.kind is Kind.FINAL)
    guesses = product(dict.fromkeys(_local_parts(answers)), sorted({domain.lower() for domain in hidden.values()}))
    found = {placeholder(local + domain, privacy.redact_key): local for local, domain in islice(guesses, _MAX_GUESSES)}

    def restored(text: str | None) -> str | None:
        return text and re.sub(_HIDDEN_ADDRESS, lambda one: f"{found.get(one[1], one[1])}{one[2]}", text)

    def event(one: Event) -> Event:
        return replace(one, text=restored(one.text), arguments=restored(one.arguments))

    return run if found.keys().isdisjoint(hidden) else replace(run, events=tuple(map(event, run.events)))


def _local_parts(text: str) -> Iterator[str]:
    for name in re.finditer(_NAME, text):
        first, last = name[1].lower(), (name[2] or "").lower()
        yield first
        for mark in (".", "_", "-", "") if last else ():
            yield from (first + mark + last, last + mark + first, first[0] + mark + last, first + mark + last[0])
