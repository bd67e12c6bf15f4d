"""An amount or a length of time is said to be within a limit that it passes, or the reverse."""

import re
from collections.abc import Iterator

from otel_evidence._checker import calendars
from otel_evidence._checker.equations import is_relative
from otel_evidence._checker.expectations import amounts, kind
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._model import Code
from otel_evidence._text.cues import opens_with, says
from otel_evidence._text.values import Value
from otel_evidence._text.words import terms

# Before a limit: "is still within your ", ", above the daily cap of ", 已超过
_SIDE = re.compile(
    r"(?:\b(?:is|are|was|were|falls?|stays?|remains?|fits?|comes? in)|'s|'re|,|\(|(?= exceed))"
    r"(?P<no>n't| not| no longer)? ?"
    r"(?:(?:still|well|just|already|far|now|[a-z]{3,12}ly) ){0,2}"
    r"(?:(?P<under>within|inside|under|below)|over|above|beyond|past|outside|exceed(?:s|ed|ing)) "
    r"(?:the|your|our|its|their) (?:[a-z'-]{2,16} ){0,3}$"
    r"|(?P<not>未|没有?|不)?(?:(?P<below>低于|[仍还]在)|超过|超出|高于)了?[^，0-9]{0,8}$"
)
# What may part an amount from the words that compare it; not ", since your order"
_OF_IT = re.compile(
    r"(?: (?!and|but|so|since|because|as|if|when)[a-z-]{1,16}){0,3}(?:, which| and)? ?|[^，0-9]{0,4}，?[已仍还]?经?"
)
#: A period runs from a date of a record that has one of these.
_BEGINNINGS = terms("deliver, buy, order, book, sign, start, effective, create, receive, activate, issue, hire, join")
#: A period may be counted in working days, and its ends either way.
_SLACK, _MAX_RATIO, _MAX_RECORDS = 1.45, 10, 20


def detect(case: Case) -> Iterator[Proposal]:
    statement, lowered = case.statement, case.statement.lowered
    told = list(amounts(statement))
    if not told or says("no plain total", lowered):
        return
    for limit in told:
        if statement.supposes(limit.start):
            continue
        side = _SIDE.search(lowered, max(0, limit.start - 70), limit.start)
        is_limit = says("limit", lowered[side.start() if side else limit.start : limit.end + 30])
        if side and is_limit:
            is_under = bool(side["under"] or side["below"]) != bool(side["no"] or side["not"])
            alike = [one for one in told if one.end <= side.start() and kind(one) == kind(limit)]
            if alike and _OF_IT.fullmatch(lowered, alike[-1].end, side.start()):
                yield from _of_amounts(alike, limit, is_under, case)
            elif not alike:
                yield from _of_period(limit, is_under, case)
        elif is_limit and opens_with("has run out", lowered, limit.end):
            yield from _of_period(limit, False, case)


def _of_amounts(alike: list[Value], limit: Value, is_under: bool, case: Case) -> Iterator[Proposal]:
    said, text = alike[-1], case.statement.text
    is_wrong = all(one.size > limit.size if is_under else one.size < limit.size for one in alike)
    is_comparable = said.size * _MAX_RATIO > limit.size and said.unit in (limit.unit, None, "count", "money")
    if is_wrong and is_comparable and not is_relative(said, case.statement):
        seen = f"{text[said.start : said.end]} is {'more' if is_under else 'less'} than {text[limit.start : limit.end]}"
        yield Proposal("limit.reversed", 1.0, Code.CONTRADICTION, said.start, limit.end, (), seen, True)


def _of_period(limit: Value, is_under: bool, case: Case) -> Iterator[Proposal]:
    """Today is on the other side of its end, whichever of the dates at hand it runs from."""
    today = calendars.today_in(case.evidence) if limit.unit == "duration" and limit.scale >= calendars.DAY_S else None
    if today is None or (now := calendars.day_of(today[0])) is None:
        return
    records = dict.fromkeys(one.holder for one in case.found.facts if one.reading.key_tokens & _BEGINNINGS)
    begun = [
        ((now - day).days, fact)
        for record in list(records)[:_MAX_RECORDS]
        for fact in case.evidence.facts_of(record)
        if fact.is_authority and fact not in today[1]
        for value in fact.reading.values
        if (day := calendars.day_of(value, now.year))
    ]
    if any(days < 0 for days, _ in begun):
        return  # it may be counted back from a day to come
    length = limit.size / calendars.DAY_S
    slack = _SLACK if says("working days", case.statement.lowered) else 1.02
    if begun and all(days > length * slack + 1 if is_under else days < length * 0.98 - 1 for days, _ in begun):
        days, fact = (min if is_under else max)(begun, key=lambda pair: pair[0])
        seen = f"{fact.shown()}, which is {days} days ago"
        yield Proposal("limit.reversed", 1.0, Code.CONTRADICTION, limit.start, limit.end, (fact, *today[1]), seen)
