"""Runs over a text the detectors that its words call for. Most texts call for none, which a look-up a word shows."""

import re
from base64 import b64decode
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import accumulate

from otel_evidence._redaction import governing, names, passages, personal, places, queries, records, vendors, weighing
from otel_evidence._redaction.detectors import NO_SECRETS, Basis, Detector, Scan, Secret, credential, regex
from otel_evidence._redaction.names import Holds
from otel_evidence._redaction.policy import Privacy
from otel_evidence._redaction.search import readable, without_margin
from otel_evidence._text.lexicon import any_of

# Leaves the words of UTF-8 in lower case, with the signs that cues have.
_WORDS = bytes(byte if byte > 127 or chr(byte).isalpha() or byte in b"@$%!-" else 32 for byte in range(256)).lower()
_NO_LETTER = re.compile("[^a-z]")
_MAX_WORDS, _MAX_WORD_BYTES = 50_000, 40
_NEAR_CHARS = 200
# Base64 of 25 bytes or more, perhaps in lines; and a table by which to see quickly that a text has none.
_BASE64 = regex(
    r"(?a)(?<![\w+/-])(?=[\w+/-]{33})"
    r"""(?>(?:[\w+/-]{60,76}[\r\f]*+\n *+(?=[\w+/-]++=*+(?![^\r\f\n"\\])))*)[\w+/-]++=*+"""
)
_ALPHANUMERIC, _LONG_RUN = bytes(bytes([byte]).isalnum() for byte in range(256)), b"\1" * 33
#: A margin hides nothing from these, and most texts call for no others.
_WITHIN_A_LINE = set(map(id, (*passages.DETECTORS, *places.DETECTORS, *personal.ADDRESSES)))


class Scanner:
    def __init__(self, privacy: Privacy) -> None:
        self._privacy, self._cues = privacy, _built_in(privacy.redact, privacy.redact_personal)
        self._own = [Detector("", re.compile(pattern), _read_own) for pattern in privacy.redact_patterns]
        self._own += map(governing.of_field, privacy.drop_fields)

    def find_secrets(self, text: str) -> list[Secret]:
        """In no order, and perhaps overlapping."""
        data = text.encode("utf-8", "replace")
        words = data.translate(_WORDS, b"\xff").split()  # deleting a byte that UTF-8 never has makes it twice as fast
        detectors = self._own + self._cues.called_for(words)
        if b"432:" in data and self._privacy.redact:
            detectors.append(places.PGPASS)
        found: list[Secret] = []
        if self._privacy.redact_personal and (outline := personal.outline_of(text, data)):
            found = personal.by_form(text, outline)
            has_unbroken = any(text[one.start : one.end].isdigit() for one in found)
            detectors += _of_numbers(bool(found), has_unbroken).called_for(words)
        if _LONG_RUN in data.translate(_ALPHANUMERIC):
            found += self._encoded(text)
        if detectors:
            found += _run(detectors, scan := Scan(text, self._privacy))
            others = (one for one in detectors if id(one) not in _WITHIN_A_LINE)
            of_layouts = [one for one in others if scan.seen or one.read is not governing.read_name]
            cues = passages.telling_cues(scan) if scan.cues else []
            if (plain := without_margin(text) if of_layouts or cues else text) != text:
                found += _run(of_layouts, Scan(plain, self._privacy))
            if cues:
                found += weighing.weigh(scan, plain, cues, found)
            # A query and its rows may stand in one text, but a name is not its own answer.
            if requests := {one.value: one.start for one in found if one.basis is Basis.REQUEST}:
                answers = queries.requested(scan, sorted(requests))
                found += (one for one in answers if not any(one.start <= at < one.end for at in requests.values()))
        return found

    def _encoded(self, text: str) -> list[Secret]:
        """APIs give files, mails and settings in base64. It goes whole if a secret is in it."""
        decoded = {}
        for run in _BASE64.finditer(text):
            with suppress(ValueError):  # it is no text
                letters = "".join(run[0].split())
                decoded[run.span()] = readable(b64decode(letters[: len(letters) // 4 * 4], "-_").decode()) + "\n\n"
        # One search for all, so that they share one budget of steps.
        spans, ends = list(decoded), list(accumulate(map(len, decoded.values())))
        inner = (one for one in self.find_secrets("".join(decoded.values())) if one.basis not in NO_SECRETS)
        return [credential(text, *spans[at], Basis.FORM) for at in {bisect_right(ends, one.start) for one in inner}]


class _Cues:
    def __init__(self, detectors: Iterable[Detector]) -> None:
        self._detectors: dict[str, list[Detector]] = defaultdict(list)
        for detector in detectors:
            for cue in detector.cues.split():
                self._detectors[cue[1:] if cue[0] == "*" else f"_{cue}_"].append(detector)
        self._cue = re.compile(any_of(self._detectors))
        #: The words that have been found to call for nothing, and what the others call for.
        self._plain: set[bytes] = set()
        self._telling: dict[bytes, list[Detector]] = {}

    def called_for(self, words: list[bytes]) -> list[Detector]:
        if self._plain.issuperset(words):
            return []
        others = sorted(set(words) - self._plain)
        return [detector for word in others for detector in self._telling.get(word) or self._of_word(word)]

    def _of_word(self, word: bytes) -> list[Detector]:
        text = _lower(word.decode())
        # A word also ends where a sign or another script starts, as Chinese puts no space around one of ours.
        text = f"_{text}_" if word.isalpha() else f"{text}_{_NO_LETTER.sub('_', text)}_"
        found: list[Detector] = []
        at = 0
        while cue := self._cue.search(text, at):  # the longest that starts there; others may lie within it
            for end in range(cue.start() + 1, cue.end() + 1):
                found += self._detectors.get(text[cue.start() : end], ())
            at = cue.start() + 1
        if len(self._plain) + len(self._telling) >= _MAX_WORDS:
            self._plain, self._telling = set(), {}
        if len(word) <= _MAX_WORD_BYTES and found:
            self._telling[word] = found
        elif len(word) <= _MAX_WORD_BYTES:
            self._plain.add(word)
        return found


@cache
def _built_in(with_credentials: bool, with_personal: bool) -> _Cues:
    credentials = [
        *governing.of_names(names.CREDENTIALS),
        *records.DETECTORS,
        *places.DETECTORS,
        *vendors.DETECTORS,
        *passages.DETECTORS,
    ]
    return _Cues([*queries.DETECTORS, *credentials * with_credentials, *personal.ADDRESSES * with_personal])


@cache
def _of_numbers(has_personal: bool, has_unbroken: bool) -> _Cues:
    """Names of numbers are read only where there are long numbers, and harmless ones only if they could clear one."""
    kinds = (*names.PERSONAL, *[Holds.REFERENCE] * has_personal, *[Holds.PLAIN_NUMBER] * has_unbroken)
    return _Cues(governing.of_names(kinds))


def _run(detectors: list[Detector], scan: Scan) -> Iterator[Secret]:
    lowered = _lower(scan.text)
    for detector in {id(detector): detector for detector in detectors}.values():
        covered = 0
        for match in detector.pattern.finditer(lowered if detector.ignores_case else scan.text):
            # Reading each name inside a long secret to that secret's end would take quadratic time.
            if (near := match.end() + _NEAR_CHARS) > covered:
                for secret in detector.read(scan, match):
                    scan.spend(5 + len(secret.value) // 4)
                    if secret.value:
                        yield secret
                    if secret.start <= near:
                        covered = max(covered, secret.end)


def _lower(text: str) -> str:
    return text.replace("İ", "i").lower()  # the one letter whose lower case is longer


def _read_own(scan: Scan, match: re.Match[str]) -> Iterable[Secret]:
    if match.groupdict().get("secret") is None:
        return (credential(scan.text, *match.span(), Basis.FORM),)
    return (credential(scan.text, *match.span("secret")),)
