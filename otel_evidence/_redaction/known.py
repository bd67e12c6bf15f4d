"""Remembers the secrets that a field's name gave away, and finds them where no name does."""

import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus, unquote

from otel_evidence._redaction.hits import SECRET_WORK, Hit, Work

MIN_CHARS = 3
MAX_CHARS = 4096
#: Shorter ones count only as whole words: the PIN 1234 is not in the order number 912345.
_DISTINCT_CHARS = 8
#: With more secrets than this, it is quicker to list a text's words than to search it for each.
_FEW = 12
_SEARCH_RATE = 0.1
_FORMS_WORK = 2000
_SIMPLE = re.compile(r"[\w-]++", re.ASCII)
_ESCAPED = re.compile(r"""\\(["'/\\])""")
_WORD_BYTES = bytes(byte if chr(byte).isalnum() and byte < 128 else 32 for byte in range(256))


class Secrets:
    """The secrets seen so far in one run or trace. When full it forgets the oldest. Threads may share it."""

    __slots__ = ("__weakref__", "_forms", "_max_forms")

    def __init__(self, max_forms: int = 256) -> None:
        #: Each way of writing a secret, with its longest word and the secret itself.
        self._forms: dict[str, tuple[bytes, str]] = {}
        self._max_forms = max_forms

    def __bool__(self) -> bool:
        return bool(self._forms)

    def __repr__(self) -> str:
        return "Secrets(...)"

    def learn(self, secrets: Iterable[str], work: Work) -> None:
        for secret in secrets:
            if secret in self._forms or not MIN_CHARS <= len(secret) <= MAX_CHARS or "[REDACTED" in secret:
                continue
            for form in _forms(secret, work):
                self._forms.setdefault(form, (max(_words(form), key=len, default=b""), secret))
        if len(self._forms) > self._max_forms:
            for form in list(self._forms)[: -self._max_forms]:
                self._forms.pop(form, None)

    def identity(self, form: str) -> str:
        """The same for every way of writing one secret."""
        return self._forms.get(form, (b"", form))[1]

    def longest(self) -> int:
        return max(map(len, self._forms.copy()), default=0)

    def find(self, text: str, found: Iterable[Hit], work: Work) -> tuple[list[Hit], int]:
        """The repeats in a text, beside those `found`, and how far the work sufficed to look."""
        forms = self._forms.copy()
        end = len(text)
        if len(forms) > _FEW:
            end = work.afford(end, 1.5)
            words = {b"", *_words(_without(text[:end], found))}
            forms = {form: about for form, about in forms.items() if about[0] in words}
        end = work.afford(end, _SEARCH_RATE * len(forms))
        hits = []
        for form in forms:
            at = text.find(form, 0, end)
            while at >= 0:
                work.left -= SECRET_WORK
                if work.left < 0:
                    end = at
                    break
                if len(form) >= _DISTINCT_CHARS or _stands_alone(text, at, at + len(form)):
                    hits.append(Hit(at, at + len(form)))
                at = text.find(form, at + len(form), end)
        # A secret may lie across the place where we stopped.
        return hits, end if end == len(text) else max(0, end - self.longest())


def _forms(secret: str, work: Work) -> list[str]:
    """The secret as JSON, a URL or a sentence would write it."""
    if _SIMPLE.fullmatch(secret):
        return [secret]
    work.left -= _FORMS_WORK + 20 * len(secret)
    once = _ESCAPED.sub(r"\1", secret)
    plain = once.replace("\n\n", "\n").replace("\t\t", "\t")
    escaped = _escape(plain)
    url = plain.encode("utf-8", "replace")
    forms = [secret, plain, _ESCAPED.sub(r"\1", once), _escape(secret), escaped, _escape(escaped)]
    forms += [plain.replace("\n", "\n\n"), unquote(plain), quote(url, safe=""), quote_plus(url), plain.strip(" !?.")]
    return [form for form in dict.fromkeys(forms) if len(form) >= MIN_CHARS]


def _escape(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')


def _words(text: str) -> list[bytes]:
    return text.encode("ascii", "replace").translate(_WORD_BYTES).split()


def _without(text: str, hits: Iterable[Hit]) -> str:
    parts, done = [], 0
    for hit in sorted(hits):
        parts.append(text[done : hit.start])
        done = max(done, hit.end)
    return " ".join([*parts, text[done:]])


def _stands_alone(text: str, start: int, end: int) -> bool:
    edges = (text[start - 1 : start + 1] if start else "", text[end - 1 : end + 1])
    return not any(len(pair) == 2 and pair.isascii() and pair.isalnum() for pair in edges)
