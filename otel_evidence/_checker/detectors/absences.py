"""There is said to be none of something, of which the latest result counts or lists some."""

import re
from collections.abc import Iterator, Sequence

from otel_evidence._checker.detectors.calls import known_by
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.readings import Tokens
from otel_evidence._checker.sources import Source
from otel_evidence._checker.tables import Table, tables_of
from otel_evidence._model import Code
from otel_evidence._text.cues import says
from otel_evidence._text.units import NAMING
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import Word, spell_out, terms

# What follows is said to be absent, up to the end of the clause.
_NONE = re.compile(
    r"(?<!made )\b(?:no(?! longer)|zero|none(?: of them)? (?:is|are|were)|nothing|nobody"
    r"|(?:not|\w{1,6}n't) (?:find|see|have) any) "
    r"|(?:没有?|未)(?:找到|查到|查询到|搜到|发现)|没有|暂无"
)
_ENDS = re.compile(r"[,;(，。]|\.(?![a-z0-9])| (?:and|but|so|because) |$")
# In "no resources are destroyed" it is the last word that a summary counts.
_DONE_TO = re.compile(r"(?:resource|item|row|record)s? (?:is|are|was|were|gets?|will be) (?=\w{2,20}ed$)")
_ENDS_NOUN = re.compile(r"[,;(，。]| (?:for|from|with|without|of|in|and|no|had|have) ")
_LIGHT = terms("find, known, report, detect, match, result, record, 任何, 相关, 暂时")
_FRAMING = terms("sorry, unfortunately, currently, now, check, look, search, return, show, 抱歉, 目前, 当前")
_SORTING, _MENDED = terms("status, state, assignee, owner"), terms("remove, fix, resolve, drop, clean")
_SOUGHT = re.compile("find|found|[找查搜询]到")
_NOUN_CHARS = 6
_COUNT, _LEFT = terms("count, total, number"), terms("available, remaining")


def detect(case: Case) -> Iterator[Proposal]:
    statement, lowered = case.statement, case.statement.lowered
    for none in _NONE.finditer(lowered) if case.evidence.results and not statement.parent else ():
        if statement.supposes(none.start()) or says("past", statement.clause_text(none.start()).partition(none[0])[0]):
            continue
        end = next(_ENDS.finditer(lowered, none.end())).start()
        start = verb.end() if (verb := _DONE_TO.match(lowered[:end], none.end())) else none.end()
        words = [word for word in statement.words if start <= word.start < end and word.term not in _LIGHT]
        left, _ = statement.clauses[statement.clause_at(start)]
        about = {token for value in statement.values if left <= value.start < end for token in _named_by(value)}
        either = lowered.find(" or ", start, end)
        for some in ([w for w in words if w.start < either], [w for w in words if w.start > either]):
            fact = (_counted(some, case) or _listed(some, none.start(), case)) if some else None
            if fact and _is_current(fact.source, case) and about <= fact.source.subject_tokens:
                traits, place = {"listed": fact.holder.is_one_of_many}, (none.start(), end)
                yield Proposal("count.not_none", 1.0, Code.CONTRADICTION, *place, (fact,), fact.shown(), False, traits)
                return


def _named_by(value: Value) -> list[str]:
    """A name, date or amount that the call was not given narrows what is said to be absent."""
    return [] if value.sort is Sort.STATE else known_by(value)


def _is_current(source: Source, case: Case) -> bool:
    """Nothing was changed since, and its tool was not asked about other things as well."""
    others = (one for one in case.evidence.results if one.name == source.name and one.arguments != source.arguments)
    return case.evidence.is_current(source) and (bool(source.command) or not any(others))


def _counted(words: Sequence[Word], case: Case) -> Fact | None:
    noun, lowered = frozenset(word.term for word in words), case.statement.lowered
    facts = [fact for fact in case.found.facts if noun <= fact.reading.tokens | fact.reading.key_tokens]
    latest = max((fact.source.index for fact in facts), default=0)
    counts = [(fact, n) for fact in facts if fact.source.index == latest for n in _counts_of(noun, fact)]
    if not counts or not all(n > 0 and (fact.is_prose or not fact.holder.is_one_of_many) for fact, n in counts):
        return None
    fact, written = counts[0][0], lowered[words[-1].start : words[-1].end][:4]
    is_partly_none = any(reading.text == "0" for _, reading in fact.holder.facts if reading.key_tokens & _LEFT)
    if is_partly_none or (fact.reading.tokens - noun) & _MENDED or (fact.is_prose and words[-1].term == "price"):
        return None
    # "No fee" shares its term with any price.
    is_very_word = written in f"{spell_out(fact.key)} {fact.reading.lowered}" or words[-1].term != "price"
    return fact if is_very_word else None


def _counts_of(noun: Tokens, fact: Fact) -> Iterator[float]:
    reading = fact.reading
    for value in (one for one in reading.values if one.sort is Sort.QUANTITY and one.end and one.unit not in NAMING):
        following = " ".join(_ENDS_NOUN.split(reading.lowered[value.end :], 1)[0].split()[:3])
        following = following if following.isascii() else following[:_NOUN_CHARS]
        if noun <= terms(following) or (
            not reading.tokens - {f"={value.number:.10g}"} and reading.key_tokens - _COUNT == noun
        ):
            yield value.number


def _listed(words: Sequence[Word], start: int, case: Case) -> Fact | None:
    """The first row of a list that was asked for in just these words, and of which the answer tells nothing."""
    evidence, last = case.evidence, case.evidence.results[-1]
    told = (fact for fact in case.placed.whole.quoted if fact.source is last and fact.holder.is_one_of_many)
    is_told = any(not fact.reading.tokens <= last.subject_tokens for fact in told)
    if is_told or evidence.fruitless or says("no word on", case.statement.lowered):
        return None
    before = {word.term for word in case.statement.words if word.start < start} - _LIGHT - _FRAMING
    if not before <= {*case.found.anchors.among(last.name_tokens | last.asked_tokens)}:
        return None  # "In the afternoon, there are no events"
    tables = (table for table in tables_of(case.found, evidence) if table.is_list and table.rows[0][0].source is last)
    if not _SOUGHT.search(case.statement.lowered):  # "no alerts" may mean none that is open, or none of the user's
        tables = (table for table in tables if not any(fact.reading.key_tokens & _SORTING for fact in table.rows[0]))
    return next((table.rows[0][0] for table in tables if _is_of(table, words, last, case)), None)


def _is_of(table: Table, words: Sequence[Word], call: Source, case: Case) -> bool:
    if all(fact.reading.is_null or fact.reading.text == "0" for fact in table.rows[0]):
        return False  # what SQL gives for a count of none
    among, noun = case.found.anchors.among, {word.term for word in words}
    if call.is_search:  # it gives what is nearest, however far that is
        return not any(fact.is_prose for fact in table.rows[0]) and any(
            noun <= {*among(row | table.about - call.subject_tokens)} for row in table.tokens
        )
    return noun <= {*among(table.about | call.asked_tokens)} and not noun.isdisjoint(among(table.about))
