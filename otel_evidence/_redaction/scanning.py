"""Runs over a text the detectors that its words call for."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from otel_evidence._redaction import commands, governing, names, personal, queries, records, vendors
from otel_evidence._redaction.cues import Cues, words_of
from otel_evidence._redaction.detectors import Basis, Detector, Scan, Secret, credential
from otel_evidence._redaction.policy import Privacy

_NEAR_CHARS = 200


class Scanner:
    def __init__(self, privacy: Privacy) -> None:
        self._privacy = privacy
        own = (Detector("", re.compile(pattern), _read_own) for pattern in privacy.redact_patterns)
        detectors = [*map(governing.of_field, privacy.drop_fields), *own, *queries.DETECTORS]
        if privacy.redact_personal:
            detectors += personal.ADDRESSES
        if privacy.redact:
            detectors += governing.of_names(names.CREDENTIALS)
            detectors += *records.DETECTORS, *commands.DETECTORS, *vendors.DETECTORS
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
                    yield from (secret,) if secret.value else ()
                    if secret.start <= near:
                        covered = max(covered, secret.end)


@lru_cache(maxsize=2)
def _of_numbers(with_harmless: bool) -> Cues:
    """Names of numbers are read only where there are long numbers, and harmless ones only where one looks personal."""
    return Cues(governing.of_names(names.NUMBERS if with_harmless else names.PERSONAL))


def _read_own(scan: Scan, match: re.Match[str]) -> Iterable[Secret]:
    if match.groupdict().get("secret") is None:
        return (credential(scan.text, *match.span(), Basis.FORM),)
    return (credential(scan.text, *match.span("secret")),)
