"""Remembers the secrets that a name gave away, and finds them where no name does."""

import re
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from urllib.parse import quote, quote_plus, unquote

from otel_evidence._redaction import personal
from otel_evidence._redaction.detectors import NO_SECRETS, Basis, Scan, Secret, regex
from otel_evidence._redaction.policy import Privacy
from otel_evidence._redaction.search import BLANK, ESCAPE, Search

_MIN_CHARS, _MIN_ENCODED_CHARS = 3, 6
_MAX_CHARS = 4096
#: Shorter ones count only as whole words: the PIN 1234 is not in the order number 912345.
_DISTINCT_CHARS = 8
#: With more forms than this, it is quicker to go through a text's words than to search it for each.
_FEW = 64
#: As passwords, these would take a word out of every text, or a key out of every message.
_WORDS = ("password", "secret", "token", "role", "content", "type", "text", "name")
_SIMPLE = regex(r"[A-Za-z0-9_-]++")
_ESCAPED = regex(r"""\\(["'/\\])""")
_TOKEN = regex(r"[A-Za-z0-9]++|\S")


class Secrets:
    """The secrets seen so far in one run or trace. When full it forgets the oldest. Threads may share it."""

    __slots__ = ("__weakref__", "_forms", "_harmless", "_lengths", "_max_forms", "_numbers", "_requests")

    def __init__(self, max_forms: int = 20_000) -> None:
        #: By each way of writing it.
        self._forms: dict[str, Secret] = {}
        #: How long the forms are that start with each word.
        self._lengths: dict[str, frozenset[int]] = defaultdict(frozenset)
        #: Personal and harmless numbers by their value, since digits can be grouped in any way.
        self._numbers: dict[str, Secret] = {}
        self._harmless: dict[str, Secret] = {}
        self._requests: dict[str, Secret] = {}
        self._max_forms = max_forms

    def __bool__(self) -> bool:
        return bool(self._forms or self._numbers or self._requests)

    def __len__(self) -> int:
        return len(self._forms) + len(self._numbers)

    def adopt(self, other: "Secrets") -> None:
        """Learns what another trace has named."""
        for form, secret in list(other._forms.items()):
            self.add_form(form, secret)
        self._numbers |= other._numbers
        self._trim()

    def credentials(self) -> tuple[tuple[str, str], ...]:
        """Each form and its value. Personal data, which has a hint, is known again by its form."""
        return tuple((form, secret.value) for form, secret in list(self._forms.items()) if not secret.hint)

    def learn(self, search: Search) -> None:
        self._learn(search.readable, search.secrets)

    def learn_result(self, search: Search, privacy: Privacy) -> None:
        """Of a text that may answer an earlier request for a secret."""
        if not self._requests:
            return
        from otel_evidence._redaction.queries import requested

        scan = Scan(search.readable, privacy)
        for request in reversed(list(self._requests)):
            if found := requested(scan, [request]):
                self._learn(search.readable, found)
                # Later rows of the same width may answer another query, so their values must look the part.
                self._requests[re.sub("PASSWORD|TOKEN", "LIKELY", request)] = self._requests.pop(request, found[0])

    def _learn(self, text: str, secrets: Sequence[Secret]) -> None:
        for secret in secrets:
            if secret.basis is Basis.REQUEST:
                self._requests[secret.value] = secret
            elif secret.basis is Basis.HARMLESS:
                self._harmless[secret.value] = secret
            elif secret.basis is Basis.NAME and secret.hint and secret.value[:1].isdigit():
                self._numbers[secret.value] = secret
            elif secret.basis is Basis.NAME:
                self.add(text[secret.start : secret.end], secret)
        self._trim()

    def _trim(self) -> None:
        for table in (self._forms, self._lengths, self._numbers, self._harmless, self._requests):
            for key in list(table)[: -self._max_forms // 2] if len(table) > self._max_forms else ():
                table.pop(key, None)

    def add(self, written: str, secret: Secret) -> None:
        if written in self._forms or len(written) > _MAX_CHARS or BLANK in written or written.lower() in _WORDS:
            return
        for form in (*_forms(written), secret.value, *_through_base64(written)):
            self.add_form(form, secret)

    def add_form(self, form: str, secret: Secret) -> None:
        if len(form) >= _MIN_CHARS and (first := _TOKEN.match(form)):
            self._forms.setdefault(form, secret)
            self._lengths[first[0]] |= {len(form)}

    def in_text(self, search: Search) -> list[Secret]:
        """All that must go from a text: its own secrets, but for numbers that are harmless, and repeats of these."""
        found = [secret for secret in search.secrets if secret.basis not in NO_SECRETS and not self._clears(secret)]
        if self:
            starts = {secret.start: secret.end for secret in found}
            found += self._numbers_in(search, starts)
            found += (repeat for repeat in self.repeats(search.readable) if starts.get(repeat.start, 0) < repeat.end)
        return found

    def _clears(self, secret: Secret) -> bool:
        return secret.basis is Basis.LIKENESS and secret.value in self._harmless and secret.value not in self._numbers

    def repeats(self, text: str) -> Iterator[Secret]:
        for start, form in self._occurrences(text):
            end = start + len(form)
            if (known := self._forms.get(form)) and (len(form) >= _DISTINCT_CHARS or _stands_alone(text, start, end)):
                yield Secret(start, end, known.value, hint=known.hint)

    def _occurrences(self, text: str) -> Iterator[tuple[int, str]]:
        if len(self._forms) > _FEW:
            for word in _TOKEN.finditer(text):
                for length in self._lengths.get(word[0], ()):
                    yield word.start(), text[word.start() : word.start() + length]
            return
        for form in list(self._forms):
            at = text.find(form)
            while at >= 0:
                yield at, form
                at = text.find(form, at + len(form))

    def _numbers_in(self, search: Search, starts: dict[int, int]) -> Iterator[Secret]:
        text = search.readable
        outline = personal.outline_of(text, text.encode("utf-8", "replace")) if self._numbers else ""
        for start, end in personal.long_numbers(outline):
            start -= text.endswith("+", 0, start) or (text.endswith("(", 0, start) and ")" in text[start:end])
            if start not in starts and (number := personal.number(text, start, end, Basis.FORM)).value in self._numbers:
                yield number


def _forms(secret: str) -> list[str]:
    """The secret as JSON, a URL or a sentence would write it."""
    if _SIMPLE.fullmatch(secret):
        return [secret]
    once = _ESCAPED.sub(r"\1", secret)
    plain = once.replace(ESCAPE, "").replace(" \t", "\t")
    escaped = _escape(plain)
    url = plain.encode("utf-8", "replace")
    forms = [secret, plain, _ESCAPED.sub(r"\1", once), _escape(secret), escaped, _escape(escaped)]
    return [*forms, unquote(plain), quote(url, safe=""), quote_plus(url), plain.strip(" !?.\n")]


def _through_base64(secret: str) -> list[str]:
    """Agents encode a password for a manifest, and decode one that they read from it."""
    data = secret.encode("utf-8", "replace")
    forms = [b64encode(line).decode() for line in (data, data + b"\n") if _MIN_ENCODED_CHARS <= len(data) <= 200]
    with suppress(ValueError):
        decoded = b64decode(data, validate=True).decode("ascii").removesuffix("\n")
        forms += [decoded] * (len(decoded) >= _MIN_ENCODED_CHARS and decoded.isprintable() and decoded not in _WORDS)
    return forms


def _escape(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", ESCAPE + "\n")


def _stands_alone(text: str, start: int, end: int) -> bool:
    is_after_flag = text[max(0, start - 2) : start] == "-p"
    edges = (text[start - 1 : start + 1] if start and not is_after_flag else "", text[end - 1 : end + 1])
    return not any(len(pair) == 2 and pair.isascii() and pair.isalnum() for pair in edges)
