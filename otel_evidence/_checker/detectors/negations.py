"""A clause that has the words of one in the evidence, but for a "not" that only one of them has."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from otel_evidence._checker.anchors import IN_TEXT
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.gate import acts
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.readings import NOTHING
from otel_evidence._checker.sources import Origin
from otel_evidence._model import Code
from otel_evidence._text.clauses import clauses
from otel_evidence._text.cues import pattern, says
from otel_evidence._text.words import Word, has_negation, terms, words

# "assert a == b", "tests/a.py::test_not_due", a row of a table; not "status: not_found"
_CODE = re.compile(r"::|[={}\t]|\bassert |\w_\w{1,30}\(\w")
_QUOTED = re.compile(r'"[^"]{1,40}"')
_LIGHT = terms("need, require, necessary, able, longer, 用")
#: Such words as "disabled" and "unpaid" are compared as states.
_STATES = terms("enable, lock, pay")
#: How much less of a clause another may share, and still be what it rests on.
_MARGIN = 0.15
_MAX_CHARS = 1500


class _Clause(NamedTuple):
    text: str
    terms: frozenset[str]
    #: The first words that each of its negations governs.
    denied: frozenset[str]
    #: Each way in which it says no, if only by a word such as "waived".
    noes: frozenset[str]
    #: The terms of its words that hold their own negation, as "unopened" does.
    opposites: frozenset[str]

    def noes_beside(self, other: "_Clause") -> frozenset[str]:
        return self.noes | (self.opposites & other.terms)


class _Pair(NamedTuple):
    #: The terms of the statement's clause that this one has too.
    shared: frozenset[str]
    theirs: _Clause
    fact: Fact


def detect(case: Case) -> Iterator[Proposal]:
    statement, found = case.statement, case.found
    passages = [fact for fact in found.nearest(8) if fact.is_authority and IN_TEXT in found.facts[fact].values()]
    if any(word.negation == 0 for word in statement.words):
        yield Proposal("answer.negates")
    elif not any(word.opposite for word in statement.words) and not any(fact.negates for fact in passages):
        return
    for start, end in statement.clauses if passages and len(statement.text) < _MAX_CHARS else ():
        is_claim = not statement.lowered.endswith("?", start, end) and {*acts(statement, start)} <= {"instruction"}
        if is_claim and not says("silent on", statement.lowered[start:end]):
            own = [word for word in statement.words if start <= word.start < end]
            yield from _of_clause(_read(statement.lowered, start, end, own), passages, case, (start, end))


def _of_clause(mine: _Clause, passages: Sequence[Fact], case: Case, place: tuple[int, int]) -> Iterator[Proposal]:
    among = case.found.anchors.among
    pairs = [
        _Pair(mine.terms.intersection(among(theirs.terms | fact.reading.key_tokens)), theirs, fact)
        for fact in passages
        for theirs in _clauses_of(fact.reading.lowered[:_MAX_CHARS])
    ]
    flips = [(pair, denied) for pair in pairs if (denied := _at_issue(mine, pair, case))]
    if not flips:
        return
    (shared, theirs, fact), denied = max(flips, key=lambda flip: len(flip[0].shared))
    agreeing = (pair.shared for pair in pairs if pair.shared & denied and _agree(mine, pair.theirs))
    if max(map(len, agreeing), default=0) >= len(shared) * (1 - _MARGIN):
        return
    of_mine, of_theirs = len(shared) / len(mine.terms), min(1.0, len(shared) / len(theirs.terms))
    around = len({*case.statement.tokens}.intersection(among(fact.reading.tokens | fact.reading.key_tokens)))
    has_proviso = bool(says("proviso", fact.reading.lowered)) and not says("proviso", case.statement.lowered)
    # A sentence seldom says all that is so, and to deny what it only mentions is no contradiction.
    is_added = bool(mine.noes_beside(theirs) - theirs.noes_beside(mine))
    is_close = (of_mine > 0.5 and not has_proviso) if is_added else max(of_mine, of_theirs) >= 0.5
    if not is_close or around < 2:
        return
    traits = {
        "dropped": not is_added,
        "all_words": of_mine == 1,
        "shared": min(len(shared), 6) / 6,
        "of_theirs": of_theirs,
        "around": min(around, 8) / 8,
        "conditional": has_proviso,
        "of_prompt": fact.source.origin is Origin.PROMPT,
    }
    yield Proposal("negation.conflict", of_mine, Code.CONTRADICTION, *place, (fact,), fact.shown(), False, traits)
    if of_mine >= 0.5 and of_theirs >= 0.5:
        yield Proposal("negation.flipped", of_theirs, Code.CONTRADICTION, *place, (fact,), fact.shown(), False, traits)


def _at_issue(mine: _Clause, pair: _Pair, case: Case) -> frozenset[str]:
    """The terms that one clause denies, and that the other has without any kind of no."""
    is_added = mine.noes_beside(pair.theirs) - pair.theirs.noes_beside(mine)
    plain, negative = (pair.theirs, mine) if is_added else (mine, pair.theirs)
    if _agree(plain, negative) or says("supposing", plain.text):
        return NOTHING
    if negative is mine and not says("asserts", plain.text):
        return NOTHING  # a title or a list of columns says neither yes nor no
    return pair.shared.intersection(case.found.anchors.among(negative.denied))


def _agree(one: _Clause, other: _Clause) -> bool:
    """Both say no or neither does, apart from a word such as "free" that they share."""
    left, right = one.noes_beside(other), other.noes_beside(one)
    return "not" in left & right or bool(left - right) == bool(right - left)


@lru_cache(maxsize=1024)
def _clauses_of(lowered: str) -> list[_Clause]:
    text = lowered.replace("_", " ")
    every = words(text)
    parts = ((start, end) for start, end in clauses(text, 0, len(text)) if not _CODE.search(lowered, start, end))
    read = (_read(text, start, end, [word for word in every if start <= word.start < end]) for start, end in parts)
    return [clause for clause in read if clause.terms]


def _read(lowered: str, start: int, end: int, own: Sequence[Word]) -> _Clause:
    text = lowered[start:end]
    quoted = [one.span() for one in _QUOTED.finditer(lowered, start, end)]
    denied = frozenset(
        word.term
        for word, before in zip(own, [None, *own], strict=False)
        if word.negated
        and (word.negation == 0 or (word.term not in _STATES if word.opposite else _is_passed_on(before)))
        and not any(left < word.start < right for left, right in quoted)
        and not says("supposing", lowered[start : word.start])
    )
    noes = frozenset([*pattern("implied no").findall(text), *["not"] * has_negation(text)])
    opposites = frozenset(word.term for word in own if word.opposite)
    return _Clause(text, frozenset(word.term for word in own), denied, noes, opposites)


def _is_passed_on(before: Word | None) -> bool:
    """In "need not restart" and "not have to restart" alike, it is the restart that is denied."""
    return before is not None and before.negation == 0 and before.term in _LIGHT
