"""Several things are said to be in one state, by name or as "all", and the row of one of them has another."""

import re
from collections.abc import Iterator

from otel_evidence._checker.alignment import Alignment
from otel_evidence._checker.equality import equal
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.readings import NOTHING, Tokens, read_field, token_of
from otel_evidence._model import Code
from otel_evidence._text.cues import says
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import GENERAL, terms

# Between the things and their state: " have all ", " are up and ", 都已
_LINK = re.compile(r"(?: (?:is|are|were|has|have|been|all|both|now|still|already|up and|in the)){0,4} $|[都均]?已?经?$")
_OPENING = re.compile(r"\W{0,3}(?:(?:yes|and|but|so|good news|是的)\W{1,3})?")
_AND = re.compile(r",? and |, |、|和|与|及")
_ALL = re.compile(r"\b(?:all|both|every(?:thing|one)?|each)\b|所有|全部|[都均]")
_KEYS, _NARROWING = terms("status, state, result"), terms("remaining, rest, new, first, last, old")
_MAX_ROWS, _MAX_NAME_TERMS = 60, 4
#: A row's state, and the tokens that may name the row.
_Member = tuple[Fact, Tokens]


def detect(case: Case) -> Iterator[Proposal]:
    statement, lowered, after = case.statement, case.statement.lowered, 0
    for one in filter(_is_state, case.alignments):
        said, start = one.value, max(after, statement.clauses[statement.clause_at(one.value.start)][0])
        after = said.end
        if not one.match or statement.negates(said) or statement.supposes(said.start) or start >= said.start:
            continue
        subject = lowered[start : said.start]
        is_plural = _ALL.search(subject) or _AND.search(subject)  # asked first, since reading every row is dear
        if not is_plural or says("leaving out", subject) or not case.evidence.is_current(one.match.fact.source):
            continue
        members = list(_members(one.match.fact, case))
        others = [(fact, name) for fact, name in members if _differs(fact, said)]
        if others and (other := _named(subject, members, others) or _among_all(subject, start, members, others, case)):
            place = (start, said.end)
            yield Proposal("outcome.not_all", 1.0, Code.CONTRADICTION, *place, (other,), other.shown())


def _is_state(one: Alignment) -> bool:
    """By its word, or by the key of the field that has the word."""
    return one.value.sort is Sort.STATE or bool(
        one.is_implied and one.match and one.match.fact.reading.key_tokens & _KEYS
    )


def _members(state: Fact, case: Case) -> Iterator[_Member]:
    """The same field of each row of its list, or else the other states of its record, each under its name."""
    evidence, rows = case.evidence, state.holder.thing.parent
    if state.holder.is_one_of_many and rows and len(rows.record.records) > 1 and not state.is_prose:
        for record in rows.record.records[:_MAX_ROWS]:
            row = evidence.fields_of(evidence.inner(rows, record))
            name = NOTHING.union(*[fact.reading.tokens for fact in row if fact.key != state.key and not fact.is_prose])
            yield from ((fact, name) for fact in row if fact.key == state.key != "")
    else:
        for fact in evidence.facts_of(state.holder):
            if any(value.sort is Sort.STATE and not value.start for value in fact.reading.values):
                yield fact, fact.reading.key_tokens


def _differs(state: Fact, said: Value) -> bool:
    if said.sort is Sort.NAME:
        return not state.reading.values and state.reading.tokens.isdisjoint(terms(said.name))
    states = [value for value in state.reading.values if value.sort is Sort.STATE]
    is_comparable = any(value.unit == said.unit and value.name != "skipped" for value in states)
    return is_comparable and not any(equal(said, value) for value in states)


def _named(subject: str, members: list[_Member], others: list[_Member]) -> Fact | None:
    """The subject is a list of names, each of which picks one row."""
    subject = _LINK.sub("", _OPENING.sub("", subject, 1), 1)
    picked = []
    for part in _AND.split(subject):
        name = read_field("", _ALL.sub("", part)).tokens
        rows = [fact for fact, tokens in members if (name - GENERAL or name) <= tokens]
        if len(rows) != 1 or not 0 < len(name) <= _MAX_NAME_TERMS:
            return None
        picked += rows
    return next((fact for fact, _ in others if fact in picked), None) if len(picked) > 1 else None


def _are_steps(members: list[_Member]) -> bool:
    """They tell of one thing: rows that differ only in time, or the payment and the shipping of one order."""
    first = members[0][0]
    if all(fact.holder is first.holder for fact, _ in members):
        return any(value.unit == "progress" for value in first.reading.values + members[-1][0].reading.values)
    return all(token[0] in "@=" for _, name in members for token in name)


def _among_all(subject: str, start: int, members: list[_Member], others: list[_Member], case: Case) -> Fact | None:
    """Nothing narrows "all": its words are those of the list or of every row, and its number is that of the rows."""
    statement, fact = case.statement, others[0][0]
    if not _ALL.search(subject) or statement.parent or says("setback", statement.lowered):
        return None
    if _are_steps(members):
        return None
    common = frozenset.intersection(*[name for _, name in members])
    known = common | fact.holder.keys | fact.source.name_tokens | fact.source.subject_tokens | fact.reading.key_tokens
    place = range(start, start + len(subject))
    words = {word.term for word in statement.words if word.start in place}
    values = {token_of(value) for value in statement.values if value.start in place} - {None, f"={len(members)}"}
    is_of_list = words - GENERAL | values <= {*case.found.anchors.among(known)} and words.isdisjoint(_NARROWING)
    return fact if is_of_list and not fact.reading.tokens & case.stated else None
