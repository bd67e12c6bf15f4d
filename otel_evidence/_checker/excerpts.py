"""Chooses what to read of evidence that is too long to read whole."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from otel_evidence._checker.budget import reading_cost
from otel_evidence._text.sentences import Place
from otel_evidence._text.spelling import HAN, lower

MAX_SEARCHED_CHARS = 400_000
_MAX_NEEDLES = 12
_MAX_HITS = 6
_REACH_CHARS = 400
# The long words, codes, numbers and pairs of Chinese characters of an answer.
_NEEDLE = re.compile(rf"[a-z0-9][a-z0-9_-]{{2,30}}|[{HAN}]{{2}}")


def excerpts(text: str, answer: str, allowance: float) -> list[Place]:
    """The stretches around the answer's rarest words, as many as the allowance pays for."""
    searched = lower(text[:MAX_SEARCHED_CHARS])
    places: list[Place] = []
    for hits in sorted((_hits(searched, needle) for needle in _needles(answer)), key=len):
        for hit in hits:
            if not any(start <= hit < end for start, end in places):
                start, end = _around(searched, hit)
                start = max([start, *(last for _, last in places if last <= hit)])
                end = min([end, *(first for first, _ in places if first > hit)])
                allowance -= reading_cost(searched[start:end])
                if allowance < 0:
                    return sorted(places)
                places.append((start, end))
    return sorted(places)


def relevance(texts: Sequence[str], answer: str, max_chars: int) -> list[float]:
    """How much each text has of the answer's words that few of them have. Those past `max_chars` get 0."""
    searched = list(map(lower, texts[: bisect_right(list(accumulate(map(len, texts))), max_chars)]))
    scores = [0.0] * len(texts)
    for needle in _needles(answer):
        holders = [at for at, text in enumerate(searched) if needle in text]
        for at in holders if len(holders) * 2 <= len(searched) else ():
            scores[at] += 1 / len(holders)
    return scores


def _needles(answer: str) -> list[str]:
    needles = dict.fromkeys(_NEEDLE.findall(lower(answer[:2000])))
    return sorted(needles, key=lambda needle: (needle.isalpha(), -len(needle)))[:_MAX_NEEDLES]


def _hits(text: str, needle: str) -> list[int]:
    hits = [-1]
    while len(hits) <= _MAX_HITS and (at := text.find(needle, hits[-1] + 1)) >= 0:
        hits.append(at)
    return hits[1:]


def _around(text: str, hit: int) -> Place:
    """From the start of the object or line that holds the hit to the end of it, where those are near."""
    earliest, latest = max(0, hit - _REACH_CHARS), min(len(text), hit + _REACH_CHARS)
    start = max(text.rfind("{", earliest, hit), text.rfind("\n", earliest, hit), earliest)
    ends = [at + 1 for mark in "}\n" if (at := text.find(mark, hit, latest)) >= 0]
    return start, min(ends, default=latest)
