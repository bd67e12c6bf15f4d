"""Picks detectors by a text's words. Most texts call for none, which one look-up a word shows."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import filterfalse

from otel_evidence._redaction.detectors import Detector
from otel_evidence._text.lexicon import any_of

_LETTERS = bytes(
    byte if byte > 127 or byte in b"@$%-" else byte | 32 if chr(byte).isalpha() else 32 for byte in range(256)
)
_ASCII_WORD = re.compile("[a-z]+")
_SIGN = re.compile("[^a-z]")
_MAX_PLAIN_WORDS, _MAX_WORD_BYTES = 50_000, 40


def words_of(utf8: bytes) -> list[bytes]:
    """In lower case, with the signs that cues have."""
    return utf8.translate(_LETTERS, b"\xff").split()  # deleting a byte that UTF-8 never has makes it twice as fast


class Cues:
    def __init__(self, detectors: Iterable[Detector]) -> None:
        self._by_word: dict[str, list[Detector]] = defaultdict(list)
        self._by_part: dict[str, list[Detector]] = defaultdict(list)
        self._by_mark: dict[str, list[Detector]] = defaultdict(list)
        for detector in detectors:
            for cue in detector.cues.split() or [""]:
                table = self._by_part if cue[:1] == "*" else self._by_word if cue.isalpha() else self._by_mark
                table[cue.lstrip("*")].append(detector)
        # The pattern finds only the longest part that starts at a place.
        parts = self._by_part.items()
        self._by_part = {long: [d for part, ds in parts if long.startswith(part) for d in ds] for long in self._by_part}
        self._part = re.compile(any_of(self._by_part) or "(?!)")
        #: Words that have been found to call for nothing.
        self._plain: set[bytes] = set()

    def called_for(self, text: str, words: list[bytes]) -> list[Detector]:
        detectors: list[Detector] = []
        for mark in self._by_mark:
            if mark[:1] in text and mark in text:  # one character is found ten times as fast as two
                detectors += self._by_mark[mark]
        if not self._plain.issuperset(words):
            for word in dict.fromkeys(filterfalse(self._plain.__contains__, words)):
                detectors += self._of_word(word)
        return detectors

    def _of_word(self, word: bytes) -> list[Detector]:
        text = word.decode().replace("İ", "i").lower() + "_"
        text += " " + _SIGN.sub("_", text)  # a word also ends where a sign or another script starts
        found, at = [], 0
        while part := self._part.search(text, at):  # they may overlap
            found += self._by_part[part[0]]
            at = part.start() + 1
        for run in _ASCII_WORD.findall(text):  # Chinese puts no space around a word of ours
            found += self._by_word.get(run, ())
        if not found and len(word) <= _MAX_WORD_BYTES:
            if len(self._plain) >= _MAX_PLAIN_WORDS:
                self._plain.clear()
            self._plain.add(word)
        return found
