"""Finds the secrets in one text, as far as the work allows."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice
from operator import itemgetter

from otel_evidence._redaction import fields, personal, shapes
from otel_evidence._redaction.escapes import View
from otel_evidence._redaction.hits import CANDIDATE_WORK, SECRET_WORK, Detector, Hit, Work
from otel_evidence._redaction.known import Secrets
from otel_evidence._redaction.policy import Privacy

#: How much is given up before the place where a search stopped: a secret there may have been recognisable only later.
_MARGIN_CHARS = 512
_ALWAYS = fields.CREDENTIALS + shapes.ANYWHERE
_QUICK_CHARS = 20_000
#: The work that triggers spend on each of these before they give up, which matters in a text that holds little else.
_DEAR_MARKS = {"-": 12, "_": 12, "\\": 10, "://": 60}


def is_plainly_clean(text: str, privacy: Privacy) -> bool:
    """The usual case: a short text in which nothing triggers."""
    if len(text) > _QUICK_CHARS or "\\" in text:
        return False
    folded, detectors = _prepare(text, privacy)
    for detector in detectors:
        subject = folded if detector.folded else text
        if detector.needs in subject and detector.trigger.search(subject):
            return False
    return True


class Search:
    """Searches by name and shape when it is made. `add_repeats` follows once the run's other texts have had a turn."""

    __slots__ = ("_end", "_hits", "_view", "_whole", "text")

    def __init__(self, text: str, privacy: Privacy, secrets: Secrets, work: Work) -> None:
        self.text = text
        rate = 1 + len(privacy.redact_patterns) / 2 + len(privacy.drop_fields) / 10
        if len(text) > _QUICK_CHARS and (head := text[: max(0, int(work.left))]):
            rate += shapes.may_hold_key(head.encode("ascii", "replace")) / 2
            rate = max(rate, sum(head.count(mark) * cost for mark, cost in _DEAR_MARKS.items()) / len(head))
        chars = work.afford(len(text), rate if text.isascii() else rate + 1)
        self._view = View(text[:chars], work)
        self._hits: list[Hit] = []
        self._end = len(self._view.text)
        self._whole = chars == len(text) and self._view.complete
        if not self._whole:
            self._stop_at(self._end - _MARGIN_CHARS)
        if candidates := self._candidates(privacy, work):
            self._read(candidates, secrets, work)

    def add_repeats(self, secrets: Secrets, work: Work) -> None:
        if secrets:
            text = self._view.text
            repeats, end = secrets.find(text, self._hits, work)
            self._hits += repeats
            if end < len(text):
                self._stop_at(end)
            elif not self._whole:
                self._stop_at(end - secrets.longest())

    @property
    def searched(self) -> str:
        return self._view.text

    @property
    def is_clean(self) -> bool:
        return self._whole and not self._hits

    def result(self) -> tuple[list[tuple[Hit, str]], int]:
        """Each hit with its secret, and where the text must be cut; both as offsets into the original text."""
        offset, seen = self._view.original_offset, self._view.text
        hits = [
            (Hit(offset(start), offset(end), quote), seen[start:end])
            for start, end, quote, _ in self._hits
            if start < min(end, self._end)
        ]
        return hits, len(self.text) if self._whole else offset(self._end)

    def _candidates(self, privacy: Privacy, work: Work) -> list[tuple[int, re.Match[str], Detector]]:
        text = self._view.text
        folded, detectors = _prepare(text, privacy)
        candidates = []
        end = len(text)
        for detector in detectors:
            subject = folded if detector.folded else text
            if detector.needs in subject and (first := detector.trigger.search(subject, 0, end)):
                most = max(0, int(work.left // CANDIDATE_WORK)) + 1
                matches = list(islice(detector.trigger.finditer(subject, first.start(), end), most))
                if len(matches) == most:
                    end = matches.pop().start()
                    self._stop_at(end - _MARGIN_CHARS)
                candidates += [(match.start(), match, detector) for match in matches]
        return candidates

    def _read(self, candidates: list[tuple[int, re.Match[str], Detector]], secrets: Secrets, work: Work) -> None:
        # From left to right, so that running out of work leaves a start of the text that is wholly searched.
        covered = (0, 0)
        for at, match, detector in sorted(candidates, key=itemgetter(0)):
            work.left -= CANDIDATE_WORK
            if work.left < 0:
                self._stop_at(at - _MARGIN_CHARS)
                return
            # Reading each name inside a long secret to that secret's end would take quadratic time.
            if covered[0] <= at and match.end() + _MARGIN_CHARS < covered[1]:
                continue
            for hit in detector.read(self._view.text, match, work):
                work.left -= SECRET_WORK + hit.end - hit.start
                self._hits.append(hit)
                secrets.learn(hit.named, work)
                if hit.end > covered[1]:
                    covered = hit[:2]

    def _stop_at(self, offset: int) -> None:
        self._whole = False
        self._end = max(0, min(self._end, offset))


def _prepare(text: str, privacy: Privacy) -> tuple[str, tuple[Detector, ...]]:
    """The text in lower case, and the detectors that such a text needs."""
    ascii_text = text.encode("ascii", "replace")  # `str.lower` can change the length of other text
    detectors = _ALWAYS if privacy.redact else ()
    if privacy.redact_personal or privacy.drop_fields or privacy.redact_patterns:
        detectors += _asked_for(privacy)
    if privacy.redact and shapes.may_hold_key(ascii_text):
        detectors += shapes.KEYS
    if privacy.redact and not text.isascii():
        detectors += fields.CHINESE_CREDENTIALS
    return ascii_text.lower().decode(), detectors


@lru_cache(maxsize=64)
def _asked_for(privacy: Privacy) -> tuple[Detector, ...]:
    return (
        *(personal.DETECTORS if privacy.redact_personal else ()),
        *map(fields.dropped, privacy.drop_fields),
        *(Detector(re.compile(pattern), _read_own_pattern) for pattern in privacy.redact_patterns),
    )


def _read_own_pattern(text: str, match: re.Match[str], work: Work) -> Iterable[Hit]:
    if match.groupdict().get("secret") is None:
        return (Hit(*match.span()),)
    return (Hit(*match.span("secret"), named=(match["secret"],)),)
