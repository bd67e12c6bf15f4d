"""A sentence that is copied from the evidence but for a "not"."""

from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from functools import lru_cache

from otel_evidence._checker.facts import Fact
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.sources import Origin
from otel_evidence._model import Code
from otel_evidence._text.cues import says
from otel_evidence._text.words import Word, words

_MAX_WORDS = 80

_words = lru_cache(maxsize=512)(words)


def detect(case: Case) -> Iterator[Proposal]:
    statement = case.statement
    sentences = [
        fact
        for fact in case.found.nearest(8)
        if len(fact.reading.tokens) > 2 and fact.source.origin is not Origin.ERROR
    ]
    for start, end in statement.clauses if sentences else ():
        mine = [word for word in statement.words if start <= word.start < end][:_MAX_WORDS]
        own = {word.term for word in mine}
        fact = max(sentences, key=lambda fact: len(own & fact.reading.tokens))
        if len(own & fact.reading.tokens) < max(2, len(own) / 2):
            continue
        theirs = _words(fact.reading.text)[:_MAX_WORDS]
        matcher = SequenceMatcher(None, [word.term for word in mine], [word.term for word in theirs], autojunk=False)
        if runs := matcher.get_matching_blocks()[:-1]:
            copied = sum(run.size for run in runs) / len(mine)
            if not statement.supposes(end - 1) and not says("hypothetical", fact.reading.lowered):
                yield from _negated(mine, theirs, runs, fact, copied, (start, end))


def _negated(
    mine: Sequence[Word],
    theirs: Sequence[Word],
    runs: Sequence[Match],
    fact: Fact,
    copied: float,
    clause: tuple[int, int],
) -> Iterator[Proposal]:
    for run in runs:
        for step in range(run.size):
            one, other = mine[run.a + step], theirs[run.b + step]
            negated, plain = (one, other) if one.negated else (other, one)
            if one.negated != other.negated and not negated.negation and plain.negation is None:
                traits = {
                    "before": min(step, 2) / 2,
                    "after": min(run.size - step, 3) / 3,
                    "dropped": other.negated,
                    "no_other": not any(word.negated for word in (mine if other.negated else theirs)),
                }
                yield Proposal(
                    "negation.flipped", copied, Code.CONTRADICTION, *clause, (fact,), fact.shown(), False, traits
                )
                return
