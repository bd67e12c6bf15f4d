"""Runs over a text the detectors that its words call for."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from otel_evidence._redaction import commands, fields, names, personal, records, tables, unquoted, values, vendors
from otel_evidence._redaction.cues import Cues, words_of
from otel_evidence._redaction.detectors import Basis, Detector, Scan, Secret, credential, regex
from otel_evidence._redaction.policy import Privacy

_NAME_CHARS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_MAX_NAME_CHARS = 64
# These take their meaning from the word before them: "API key", "next page token", "recovery code".
_NOUNS = ("key", "keys", "token", "pass", "code", "codes", "phrase", "id")
_WORD_BEFORE = regex(r"[A-Za-z]{1,16} \Z")
_NAME_END = r"[a-z0-9_-]{0,40}+(?: (?:security|insurance))?(?: (?:numbers?|no\b\.?|id\b|code\b|hash\b|#))?"
# A name with this after it is a key, and so neither a heading nor a value.
_KEY_END = regex(r"""\\{0,7}["']?(?: *+=|:(?![ *]*[|<]))""")
_NEAR_CHARS = 200


class Scanner:
    def __init__(self, privacy: Privacy) -> None:
        self._privacy = privacy
        own = (Detector("", re.compile(pattern), _read_own) for pattern in privacy.redact_patterns)
        detectors = [*map(_dropped, privacy.drop_fields), *own, *personal.ADDRESSES * privacy.redact_personal]
        if privacy.redact:
            detectors += *_names(names.CREDENTIAL_CUES), *records.DETECTORS, *commands.DETECTORS, *vendors.DETECTORS
        self._cues = Cues(detectors)

    def find_secrets(self, text: str) -> list[Secret]:
        """In no order, and perhaps overlapping."""
        data = text.encode("utf-8", "replace")
        words = words_of(data)
        detectors = self._cues.called_for(text, words)
        found: list[Secret] = []
        if self._privacy.redact_personal and (outline := personal.outline_of(text, data)):
            found = personal.by_form(text, outline)
            detectors += _of_numbers(with_harmless=bool(found)).called_for(text, words)
        return [*found, *_run(detectors, Scan(text, self._privacy))] if detectors else found


def _run(detectors: list[Detector], scan: Scan) -> Iterator[Secret]:
    lowered = scan.text.replace("İ", "i").lower()  # the one letter whose lower case is longer
    for detector in {id(detector): detector for detector in detectors}.values():
        covered = 0
        for match in detector.pattern.finditer(lowered if detector.ignores_case else scan.text):
            # Reading each name inside a long secret to that secret's end would take quadratic time.
            if (near := match.end() + _NEAR_CHARS) > covered:
                for secret in detector.read(scan, match):
                    scan.spend(5 + len(secret.value) // 4)
                    yield secret
                    if secret.start <= near:
                        covered = max(covered, secret.end)


@lru_cache(maxsize=2)
def _of_numbers(with_harmless: bool) -> Cues:
    """Names of numbers are read only where there are long numbers, and harmless ones only where one looks personal."""
    return Cues(_names(f"{names.PERSONAL_CUES} {names.HARMLESS_CUES * with_harmless}"))


def _names(cues: str) -> Iterator[Detector]:
    for cue in cues.split():
        stem = cue.strip("*_")
        if not cue.isascii():
            yield Detector(f"*{cue}", regex(f"{cue}(?:{names.CHINESE_NUMBER})?"), _read_name)
        else:
            is_word = "" if cue[0] == "*" else f"(?<![a-z]{stem})"
            yield Detector(cue, regex(stem + is_word + _NAME_END), _read_name, ignores_case=True)


def _read_name(scan: Scan, stem: re.Match[str]) -> Iterable[Secret]:
    text, (start, end) = scan.text, stem.span()
    before = text[max(0, start - _MAX_NAME_CHARS) : start]
    start -= len(before) - len(before.rstrip(_NAME_CHARS))
    name = text[start:end]
    if name.lower() in _NOUNS and (owner := _WORD_BEFORE.search(before)):
        name = owner[0] + name
    holds = values.holds_of(scan, name)
    return _governed(scan, start, end, holds) if holds else ()


def _dropped(field: str) -> Detector:
    def read(scan: Scan, name: re.Match[str]) -> Iterable[Secret]:
        return _governed(scan, *name.span(), names.Holds.DROPPED)

    edge = "(?<![A-Za-z0-9_-])" if field[0].isascii() else ""
    return Detector("", regex(f"{edge}{names.field_pattern(field)}(?![A-Za-z0-9_-])", re.IGNORECASE), read)


def _governed(scan: Scan, start: int, end: int, holds: names.Holds) -> list[Secret]:
    """What a name governs: the value after it, the value beside it in a record, or the column below it."""
    scan.spend(20)
    found = fields.value_after(scan, start, end, holds)
    if holds in (names.Holds.PASSWORD, names.Holds.TOKEN):
        found += unquoted.jumble_after(scan, found[-1].end if found else end)
    if _KEY_END.match(scan.text, end):
        return found
    return found + records.value_beside(scan, start, end, holds) + tables.values_under(scan, start, end)


def _read_own(scan: Scan, match: re.Match[str]) -> Iterable[Secret]:
    if match.groupdict().get("secret") is None:
        return (credential(scan.text, *match.span(), Basis.FORM),)
    return (credential(scan.text, *match.span("secret")),)
