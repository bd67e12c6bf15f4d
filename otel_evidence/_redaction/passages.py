"""Reads the text around cues as words and gaps, whatever its syntax, and proposes the values that may be secrets."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import accumulate, pairwise, product

from otel_evidence._redaction import names
from otel_evidence._redaction.detectors import Cue, Detector, Scan, Secret, regex
from otel_evidence._redaction.looks import Look, shape_of
from otel_evidence._redaction.search import BLANK
from otel_evidence._redaction.values import QUOTE, end_of, string_end

# For each kind of cue and each `Look`, how many words after it a value may stand. Before it, half as many.
# A word in quotes, or after "to" or a sign such as "=", reaches as far as a number.
_REACH = {
    **dict.fromkeys(("PASSWORD", "TOKEN"), (4, 10, 16, 28, 28)),
    **dict.fromkeys(("VAGUE", "LIKELY", "HEADER"), (0, 0, 6, 16, 24)),
    **dict.fromkeys(("LOGIN", "MAYBE"), (0, 0, 0, 16, 16)),
    "COMMAND": (8, 14, 16, 28, 28),
    "CALL": (0, 8, 12, 16, 16),
    "CLIENT": (0, 0, 0, 6, 10),
    "CODE": (0, 6, 0, 0, 0),
    "FLAG": (2, 2, 3, 3, 3),
}
_LEADS = ('"', "'", "`", ":", "=", "\n")
_CHARS_BEFORE, _CHARS_AFTER, _TOO_FAR = 160, 240, len(Look)
_CHAR = r"""[^\s"'\\`,;|(){}\[\]<>=:/&*?.\x7f-\xbf\u0530-\U0010ffff]"""
# The "-p" of "-px", a word with the signs inside it, "583 204", or one letter of a script without spaces.
_WORD = regex(
    rf"""(-(?<![^\s"']-)[pP](?!assw)"""
    rf"""|(?>{_CHAR}++(?:(?:[*?.]++|&(?![\w.-]++=)|(?<=\d) (?=\d{{3,4}}\b)){_CHAR}++)*)|\w)"""
)
_UNBROKEN = regex(r"""[^\s"'\\`\u0530-\U0010ffff]{0,4096}+""")
# A digit or a sign beside a letter, but not in a time.
_ODD = regex(r"[0-9!@#$%^&*](?:(?<=[A-Za-z].)(?<!\dT\d)|(?<=[A-Za-z][_.-].)|[A-Za-z](?<!\d[TZ]))")
_OPENING = regex(rf"""({QUOTE}|`)[^\s"'`]*+\Z""")
# What may stand before a password: "bob%x" and "G-482913".
_PREFIX = regex(r"[a-z][\w.]*+%|[A-Z]-(?=\d)")
# A picture or a certificate in base64, where a short cue turns up by chance.
_BLOB = regex(r"[A-Za-z0-9+/]{60}")
# A cue's ending, or the rest of a function's name. Not the key in `"login": "bob42"`, whose value is the user.
_CUE_END = r"""(?:\w{0,30}+(?=\()|(?:e|s|ed|ing|ion)?(?![a-z]|\w{0,30}+(?:\\*+["']:|=|://)))"""


class Passage:
    """Word `n` is `text[starts[n]:ends[n]]`, and gap `n` stands before it."""

    def __init__(self, scan: Scan, text: str, cues: list[Cue]) -> None:
        self.scan, self.text, self._start = scan, text, max(0, cues[0].start - _CHARS_BEFORE)
        parts = _WORD.split(text[self._start : end_of(_UNBROKEN, text, min(len(text), cues[-1].end + _CHARS_AFTER))])
        edges = list(accumulate(map(len, parts), initial=self._start))
        self.starts, self.ends, self.words, self.gaps = edges[1:-1:2], edges[2::2], parts[1::2], parts[::2]
        by_reach = sorted(cues, key=lambda cue: _REACH[cue.kind])
        #: The kind of cue by the number of its last word. Of two, the one that reaches further counts.
        self.cues = {bisect_left(self.starts, cue.end) - 1: cue.kind for cue in by_reach}

    def candidates(self) -> Iterator[tuple[int, int, int]]:
        """The number of its first word, the start and the end of each value that is near enough for its look."""
        least = [_TOO_FAR] * len(self.words)
        for at, kind in self.cues.items():
            first, needed = _needed(kind)
            near = slice(max(0, at + first), at + first + len(needed))
            least[near] = map(min, least[near], needed[near.start - at - first :])
        for at in range(self._start > 0, len(self.words)):  # the first word may have lost its start
            needed_look, before = least[at], self.gaps[at]
            if needed_look == Look.NUMBER and (before.rstrip(" ").endswith(_LEADS) or self.words[at - 1] == "to"):
                needed_look = Look.WORD
            if needed_look == _TOO_FAR or (needed_look and self.gaps[at + 1] == " " and self.words[at].isalpha()):
                continue
            if self._may_start(at, needed_look):
                for start, end in sorted(self._spans(at), key=lambda span: (span[0] - span[1], span)):
                    self.scan.spend(5 + min(end - start, 200) // 8)
                    look, shape, _ = shape_of(self.text[start:end])
                    if end - start > 2 and look >= needed_look and shape != "empty":
                        yield at, start, end

    def _may_start(self, at: int, least: int) -> bool:
        word, before, after = self.words[at], self.gaps[at], self.gaps[at + 1]
        is_key = after.lstrip("\\").startswith(('":', ": ", '("', "()", " = ") if word.isalpha() else "()")
        if is_key or word in ("-p", "-P") or BLANK in word:
            return False
        if not _ends_value(after) or (not least and before.endswith(('"', "'", "`", ":"))):
            return True
        is_prose = before == " " and word in names.listed("prose") and self.words[at - 1][0] != "-"
        return len(word) > 2 and not is_prose and (not least or (not word.isalpha() and shape_of(word)[0] >= least))

    def _spans(self, at: int) -> set[tuple[int, int]]:
        """A value ends with its word, at the next white space, or with its string."""
        text, start, end = self.text, self.starts[at], self.ends[at]
        starts, ends = {start, end_of(_PREFIX, text, start)}, {end}
        if not _ends_value(self.gaps[at + 1]):
            ends.add(start + len(text[start : end_of(_UNBROKEN, text, start)].rstrip(",;.:?*)]}>|")))
        spans = set(product(starts, ends))
        first = at - (at > 0 and self.gaps[at] == ":")  # 'bob:two words'
        if opening := _OPENING.search(self.gaps[first][-20:]):
            start -= (len(opening[0]) - len(opening[1])) * (first == at)
            end = string_end(self.scan, start, opening[1], min(self.ends[-1] + 9, start + 100))
            if text.startswith(opening[1], end) and "\n" not in text[start:end]:
                spans.add((start, end))
        return spans


def passages(scan: Scan, text: str, cues: list[Cue]) -> Iterator[Passage]:
    """The stretches of a text around these cues."""
    far = (at for at in range(1, len(cues)) if cues[at].start - cues[at - 1].end > _CHARS_BEFORE + _CHARS_AFTER)
    return (Passage(scan, text, cues[first:last]) for first, last in pairwise([0, *far, len(cues)]))


def telling_cues(scan: Scan) -> list[Cue]:
    """Those that may have a value near them, in order."""
    cues = (cue for cue in sorted(set(scan.cues)) if _may_reach(scan.text, cue))
    return [cue for cue in cues if not _BLOB.search(scan.text, max(0, cue.end - 60), cue.end + 59)]


def _may_reach(text: str, cue: Cue) -> bool:
    """Most cues are words such as "account" with only other words around them, and are done with here."""
    reach = _REACH[cue.kind]
    if reach[Look.NUMBER]:
        return True
    at, end = max(0, cue.start - 4 * max(reach)), cue.end + 8 * max(reach)
    while odd := _ODD.search(text, at, end):
        start = max(at, text.rfind(" ", at, odd.start()), text.rfind('"', at, odd.start()))
        at = end_of(_UNBROKEN, text, odd.end())
        if reach[_best_look(text[start : min(at, start + 200)])]:
            return True
    return False


@lru_cache(maxsize=8192)
def _best_look(piece: str) -> Look:
    words = (word for word in (piece.strip(' ".,:?)]'), *_WORD.findall(piece)) if len(word) > 5 and _ODD.search(word))
    return max((shape_of(word)[0] for word in words), default=Look.WORD)


def _ends_value(gap: str) -> bool:
    return gap[:1] in " \f\r\n\"'\\" or gap[1:2] in (" ", "\n")


@cache
def _needed(kind: str) -> tuple[int, list[int]]:
    """The offset of the first word that a cue reaches, and the least `Look` of each word from there on."""
    after = _REACH[kind]
    before = (0, *(reach // 2 for reach in after[1:]))
    return -max(before), [
        next((look for look in Look if 0 < abs(offset) <= (after if offset > 0 else before)[look]), _TOO_FAR)
        for offset in range(-max(before), max(after) + 1)
    ]


def _of_cue(words: str, pattern: str, kind: str) -> Detector:
    def read(scan: Scan, cue: re.Match[str]) -> Iterable[Secret]:
        scan.cues.append(Cue(*cue.span(), "CALL" if kind == "LOGIN" and scan.text.startswith("(", cue.end()) else kind))
        return ()

    return Detector(words, regex(pattern), read, ignores_case=True)


DETECTORS = (
    *(
        _of_cue(names.cues_of(word), names.field_pattern(word) + (r"\b" if kind == "COMMAND" else _CUE_END), kind)
        for kind in ("LOGIN", "CLIENT", "COMMAND")
        for word in sorted(names.listed(kind))
    ),
    _of_cue("code", r"""code(?=[^\n\d",]{1,30}\d{3} ?\d{3}\b)""", "CODE"),
    _of_cue("ak", r"ak(?<![a-z]ak)[^a-z].{0,60}?[^a-z]sk(?![a-z])", "TOKEN"),  # how Chinese clouds name a pair of keys
    _of_cue("verify", r"to verify(?<=\d{3} to verify)", "CODE"),
    _of_cue("secret", r"secret(?= [05789] )", "COMMAND"),  # a router's settings give the kind of cipher first
    _of_cue("sudo *passw", r"(?:echo|printf)(?= [^\n|]{1,200}\|[^\n|]{0,200}(?:passw|sudo -s))", "COMMAND"),
    _of_cue(
        "*-p *-u *-a_ *-c_ *-k_ *-n_ *-t_ *-w_ *-x_ *-su_ *-login u p",
        r"""[-/](?<![^\s"'].)(?:p|[a-z]{0,4}u\b|u|[acknwtx]\b|-(?:proxy-)?user\b|-login\b)""",
        "FLAG",
    ),
)
