"""A statement that says yes where a field says no, or the reverse."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from otel_evidence._checker.alignment import Alignment
from otel_evidence._checker.anchors import ABOVE, IN_KEY, IN_PATH, IN_TEXT
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.gate import acts
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.statements import Statement
from otel_evidence._model import Code
from otel_evidence._text.cues import says
from otel_evidence._text.deeds import WRITING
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
_VAGUE = GENERAL - _STOCK
# Under these keys a database has 0 and 1 for no and yes, unless they count what a job did.
_FLAG_KEY = re.compile(r"^(?:is|has|can)_|^[a-z]{3,20}(?:ed|able)$|^active$")
_COUNTED = WRITING | terms("failed, passed, skipped, affected, matched, used, rejected, ignored")
_LIGHT = terms("enabled, allowed, has, is, contains, flag, restaurants, business, good")


class _Said(NamedTuple):
    """Where a statement speaks of a key, whether it says no, and in how many clauses."""

    start: int
    end: int
    is_denied: bool
    clauses: int


def detect(case: Case) -> Iterator[Proposal]:
    """Fields that hold yes, no or nothing, under a key that the statement names."""
    found = case.found
    by_key: dict[str, list[Fact]] = {}
    for fact in found.nearest(80):
        if (
            IN_KEY in found.facts[fact].values()
            and fact.source.is_authority
            and (_truth(fact) is not None or fact.reading.is_null)
        ):
            by_key.setdefault(fact.key, []).append(fact)
    proposals = list(_of_keys(by_key, case))
    # A word that one field bears out is not held against another.
    borne_out = {one.start for one in proposals if one.rule == "flag.matched"}
    borne_out.update(one.value.start for one in case.alignments if one.value.sort is Sort.STATE and _is_given(one))
    yield from (one for one in proposals if one.rule != "flag.conflict" or one.start not in borne_out)


def _is_given(state: Alignment) -> bool:
    return state.match is not None and not state.rival and state.match.support >= 0.7


def _of_keys(by_key: dict[str, list[Fact]], case: Case) -> Iterator[Proposal]:
    statement, found = case.statement, case.found
    for key, facts in by_key.items():
        facts.sort(key=lambda fact: -_rank(fact, case))
        own = frozenset(word.term for word in name_words(key))
        wanted = own - _LIGHT or own
        anchors = set(found.anchors.among(wanted))
        is_vague = wanted <= _VAGUE and spell_out(key) not in f"{statement.label.lower()} {statement.lowered}"
        if len(anchors) > len(wanted) / 2 and not is_vague and not _is_counted(wanted, case):
            said = _said_in_cell(anchors, statement) or _said_in_words(anchors, wanted, statement)
            if said and facts[0].reading.is_null:
                yield from _against_null(said, facts[0], case)
            elif said:
                yield from _against_flag(said, facts, wanted, case)


def _said_in_cell(key: set[str], statement: Statement) -> _Said | None:
    """A yes or no under a label that names the key."""
    body = statement.lowered[statement.body :]
    is_yes, is_no = says("plain yes", body), says("plain no", body)
    label = [word for word in words(statement.label) if word.term in key]
    if not label or not (is_yes or is_no):
        return None
    return _Said(statement.body, len(statement.text), bool(is_no) != label[0].negated, 1)


def _said_in_words(key: set[str], wanted: frozenset[str], statement: Statement) -> _Said | None:
    # In one language, a mere relative of the key is mostly another thing, as an open invoice is not `enabled`.
    is_foreign = statement.text.isascii() != all(map(str.isascii, wanted))
    named = [
        word for word in statement.words if word.term in key and (is_foreign or len(key) > 1 or word.term in wanted)
    ]
    if not named or statement.supposes(named[0].start) or says("no word on", statement.clause_text(named[0].start)):
        return None
    clause = statement.clauses[statement.clause_at(named[0].start)][0]
    if {"instruction", "offer", "request"}.intersection(acts(statement, clause)):
        return None
    if statement.lowered.endswith(("tried to ", "attempted to "), 0, named[0].start):
        return None
    is_denied = any(_is_denied(word, statement) for word in named)
    return _Said(named[0].start, named[0].end, is_denied, len({statement.clause_at(word.start) for word in named}))


def _against_null(said: _Said, fact: Fact, case: Case) -> Iterator[Proposal]:
    """Among flags, null is "not known". Elsewhere it is "none", as in `assignee: null`."""
    if any(other.key == fact.key and not other.reading.is_null for other in case.found.facts):
        return
    beside = [reading for _, reading in fact.holder.facts]
    is_among_flags = 6 * sum(reading.truth is not None for reading in beside) >= len(beside) or len(beside) == 1
    is_among_flags |= len(beside) > 2 and all(reading.is_null for reading in beside)
    if fact.reading.text and _is_picked(fact, case) and is_among_flags:
        place = (said.start, said.end)
        yield Proposal("flag.unknown", float(said.is_denied), Code.UNSUPPORTED_CLAIM, *place, (fact,), fact.shown())


def _against_flag(said: _Said, facts: Sequence[Fact], key: frozenset[str], case: Case) -> Iterator[Proposal]:
    statement, found, fact = case.statement, case.found, facts[0]
    alike = [one for one in facts if _rank(one, case) > _rank(fact, case) - 0.3 and _is_peer(one, fact)]
    if any(_truth(one) != said.is_denied for one in alike):
        yield Proposal("flag.matched", start=said.start, facts=(fact,))
        return
    later = (call for call in case.evidence.writes if call.index > fact.source.index)
    if not _is_picked(fact, case) or any(key & (call.name_tokens | call.asked_tokens) for call in later):
        return
    anchors = found.anchors.among(key)
    traits = {
        "short": len(statement.words) < 8,
        "denied": said.is_denied,
        "whole_key": len(set(anchors)) == len(key),
        "named_twice": said.clauses > 1,
        "very_word": spell_out(fact.key).rpartition(" ")[2] in statement.lowered,
        "predicate": said.end == len(statement.text) or says("ends clause", statement.lowered[said.end :]) is not None,
        "told_in_prose": any(
            one.is_prose and IN_TEXT in map(found.facts[one].get, anchors) for one in found.nearest(12)
        ),
    }
    is_direct = traits["short"] and traits["whole_key"] and not traits["named_twice"]
    place = (said.start, said.end)
    yield Proposal(
        "flag.conflict", float(is_direct), Code.CONTRADICTION, *place, (fact,), fact.shown(), is_direct, traits
    )


def _is_peer(one: Fact, other: Fact) -> bool:
    """They come from one result, or from one tool that was asked about two things."""
    ours, theirs = one.source, other.source
    return ours is theirs or (ours.name == theirs.name and ours.arguments != theirs.arguments and not ours.may_write)


def _rank(fact: Fact, case: Case) -> float:
    return case.found.fit(fact) + case.placed.support.get(fact.holder.thing, 0.0)


def _is_picked(fact: Fact, case: Case) -> bool:
    """Whether something says that this row is meant, and not another of its list."""
    rows = fact.holder.thing.parent
    if not fact.holder.is_one_of_many or (rows and len(rows.record.parts) == 1):
        return True
    named = (anchor for anchor, level in case.found.facts[fact].items() if ABOVE <= level <= IN_PATH)
    return _rank(fact, case) - case.found.fit(fact) >= 0.7 or any(
        case.found.anchors.weights[anchor] >= 0.6 for anchor in named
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
    is_outside = statement.lowered.endswith(("out of ", "out-of-"), 0, word.start)
    return is_negated or is_outside or bool(is_listed) or says("denied after", rest) is not None


def _truth(fact: Fact) -> bool | None:
    """What the field says of its key's plain sense: `unavailable: true` is a no, and so is `stock: 0`."""
    reading = fact.reading
    truth = reading.truth
    if truth is None and reading.text.isdigit() and reading.key_tokens and reading.key_tokens - GENERAL <= _STOCK:
        truth = reading.text != "0" if reading.key_tokens & _STOCK else None
    if (
        truth is None
        and reading.text in ("0", "1")
        and _FLAG_KEY.search(fact.key)
        and not reading.key_tokens & _COUNTED
    ):
        truth = reading.text == "1"
    return None if truth is None else truth != any(word.negated for word in name_words(fact.key))
