"""A statement that says yes where the evidence says no: by a flag, a negation or an opposite word."""

import re
from collections.abc import Iterator
from functools import lru_cache

from otel_evidence._checker.anchors import IN_KEY, IN_TEXT
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.statements import Statement
from otel_evidence._model import Code
from otel_evidence._text.clauses import clauses
from otel_evidence._text.cues import says
from otel_evidence._text.meanings import sides
from otel_evidence._text.values import Sort
from otel_evidence._text.words import GENERAL, Word, name_words, spell_out, terms, words

#: How many words after a negation it still surely governs.
_REACH = 4
# "no garage, street, or " before "valet"; not "no garage, but " or "no garage, and there is "
_DENIED_LIST = re.compile(
    r"\b(?:no|not|\w{1,6}n't|without|neither|lacks)\b(?:(?! but| and (?:it|the)| however| while)[^;.]){1,120}$"
)
_LIST_GOES_ON = re.compile(r"\bn?or |, and ")
_STOCK = terms("available, remaining")
_LIGHT = terms("enabled, allowed, has, is, contains, flag, restaurants, business, good")


def flags(case: Case) -> Iterator[Proposal]:
    """Fields that hold yes, no or nothing, under a key that the statement names."""
    statement, found = case.statement, case.found
    by_key: dict[str, list[Fact]] = {}
    for fact in found.nearest(80):
        if (
            IN_KEY in found.facts[fact].values()
            and fact.source.is_authority
            and (_truth(fact) is not None or fact.reading.is_null)
        ):
            by_key.setdefault(fact.key, []).append(fact)
    for key, (fact, *others) in by_key.items():
        own = frozenset(word.term for word in name_words(key))
        wanted = own - _LIGHT or own
        anchors = set(found.anchors.among(wanted))
        named = [word for word in statement.words if word.term in anchors]
        is_vague = wanted <= GENERAL - _STOCK and spell_out(key) not in statement.lowered
        if (
            not named
            or len(anchors) <= len(wanted) / 2
            or is_vague
            or _is_counted(wanted, case)
            or statement.supposes(named[0].start)
            or says("no word on", statement.clause_text(named[0].start))
        ):
            continue
        denials = {_is_denied(word, statement) for word in named}
        is_denied = True in denials
        if fact.reading.is_null:
            if not any(other.reading.key == key and not other.reading.is_null for other in found.facts):
                yield Proposal(
                    "flag.unknown",
                    float(is_denied),
                    Code.UNSUPPORTED_CLAIM,
                    named[0].start,
                    named[0].end,
                    (fact,),
                    fact.shown(),
                )
            continue
        alike = [
            fact,
            *(other for other in others if found.fit(other) > found.fit(fact) - 0.3 and other.source is fact.source),
        ]
        is_changed = any(
            call.index > fact.source.index and wanted & (call.name_tokens | call.asked_tokens)
            for call in case.evidence.writes
        )
        if any(_truth(one) != is_denied for one in alike):
            yield Proposal("flag.matched", facts=(fact,))
        elif not is_changed:
            traits = {
                "short": len(statement.words) < 8,
                "denied": is_denied,
                "whole_key": len(anchors) == len(wanted),
                "named_twice": len({statement.clause_at(word.start) for word in named}) > 1,
                "very_word": spell_out(key).rpartition(" ")[2] in statement.lowered,
                "told_in_prose": any(
                    one.is_prose and IN_TEXT in map(found.facts[one].get, anchors) for one in found.nearest(12)
                ),
            }
            is_direct = traits["short"] and traits["whole_key"] and not traits["named_twice"]
            yield Proposal(
                "flag.conflict",
                float(is_direct),
                Code.CONTRADICTION,
                named[0].start,
                named[0].end,
                (fact,),
                fact.shown(),
                is_direct,
                traits,
            )


def _is_counted(key: frozenset[str], case: Case) -> bool:
    """The "512 forks" of an answer are of `forks_count`, and not of `fork: false`."""
    amounts = (one for one in case.alignments if one.value.sort is Sort.QUANTITY)
    return any(key <= other.fact.reading.key_tokens for one in amounts for other in (*one.matches, *one.rivals))


def _is_denied(word: Word, statement: Statement) -> bool:
    is_negated = (word.negation is not None and word.negation < _REACH) != word.opposite
    rest = statement.lowered[word.end : statement.clauses[statement.clause_at(word.start)][1]]
    is_listed = _DENIED_LIST.search(statement.lowered, 0, word.start) and _LIST_GOES_ON.search(
        statement.lowered, word.start - 5
    )
    return is_negated or bool(is_listed) or says("denied after", rest) is not None


def negations(case: Case) -> Iterator[Proposal]:
    """The sentence that is most like a clause of the statement negates what the clause does not, or the reverse."""
    statement, found = case.statement, case.found
    passages = [fact for fact in found.nearest(8) if fact.source.is_authority and IN_TEXT in found.facts[fact].values()]
    if any(word.negation == 0 for word in statement.words):
        yield Proposal("answer.negates")
    elif not any(word.opposite for word in statement.words) and not any(fact.negates for fact in passages):
        return
    for start, end in statement.clauses if passages else ():
        mine = {word.term: word for word in statement.words if start <= word.start < end}
        if not mine or says("hypothetical", statement.lowered[start:end]):
            continue
        compared = [
            (*_compare(mine, theirs), len(theirs), fact)
            for fact in passages
            for theirs in _clauses_of(fact.key, fact.reading.lowered)
        ]
        against = (one for one in compared if one[1])
        shared, _, size, fact = max(against, key=lambda one: len(one[0]), default=(set(), False, 0, passages[0]))
        overlap = len(shared) / len(mine)
        # A clause that has only the other words, as the subject's name may, does not bear it out.
        at_issue = shared | {term for term, word in mine.items() if word.negation == 0}
        agreeing = (len(same) / len(mine) for same, differs, _, _ in compared if not differs and same & at_issue)
        if overlap >= 0.5 and all(share <= overlap - 0.2 for share in agreeing):
            traits = {
                "all_words": overlap == 1,
                "shared": min(overlap * len(mine), 6) / 6,
                "of_theirs": min(1.0, overlap * len(mine) / size),
                "conditional": says("proviso", fact.reading.lowered) is not None,
            }
            yield Proposal(
                "negation.conflict", overlap, Code.CONTRADICTION, start, end, (fact,), fact.shown(), traits=traits
            )


def opposites(case: Case) -> Iterator[Proposal]:
    """The statement has one word of a pair, and the facts most like it have only the other."""
    statement, found = case.statement, case.found
    mine = sides(statement.lowered)
    mine = {side: word for side, word in mine.items() if side ^ 1 not in mine}
    nearest = [fact for fact in found.nearest(5) if fact.source.is_authority and found.fit(fact) >= 1.5] if mine else []
    theirs = [fact.sides for fact in nearest]
    negated = [(word.start, word.end) for word in statement.words if word.negation is not None]
    for side, word in mine.items():
        if any(side in others for others in theirs) or any(start <= word.start() < end for start, end in negated):
            continue
        for fact, others in zip(nearest[:2], theirs, strict=False):
            if side ^ 1 in others and IN_KEY not in (found.facts[fact].get(term) for term in terms(word[0])):
                share = found.fit(fact) / sum(found.anchors.weights.values())
                yield Proposal("word.opposite", share, Code.CONTRADICTION, *word.span(), (fact,), fact.shown())


def _truth(fact: Fact) -> bool | None:
    """What the field says of its key's plain sense: `unavailable: true` is a no, and so is `stock: 0`."""
    reading = fact.reading
    truth = reading.truth
    if truth is None and reading.text.isdigit() and reading.key_tokens and reading.key_tokens <= _STOCK | GENERAL:
        truth = reading.text != "0" if reading.key_tokens & _STOCK else None
    return None if truth is None else truth != any(word.negated for word in name_words(fact.key))


@lru_cache(maxsize=1024)
def _clauses_of(key: str, lowered: str) -> list[dict[str, Word]]:
    text = lowered.replace("_", " ")
    every = words(text)
    keyed = {word.term: word for word in name_words(key)}
    return [
        keyed | {word.term: word for word in every if start <= word.start < end}
        for start, end in clauses(text, 0, len(text))
    ]


def _compare(mine: dict[str, Word], theirs: dict[str, Word]) -> tuple[set[str], bool]:
    """The words that two clauses have in common, and whether just one of them negates those."""
    shared = mine.keys() & theirs.keys()
    if not shared or (len(shared) == 1 and len(mine) > 2):
        return set(), False

    def is_negated(clause: dict[str, Word]) -> bool:
        governed = [word for term, word in clause.items() if term in shared]
        by_word = any(word.negation is not None and word.negation < 2 for word in governed)
        return by_word != any(word.opposite for word in clause.values() if word.term in shared)

    return shared, is_negated(mine) != is_negated(theirs)
