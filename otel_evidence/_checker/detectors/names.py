"""A name that the evidence does not have."""

import re
from collections.abc import Iterator

from otel_evidence._checker.alignment import Alignment
from otel_evidence._checker.detectors.conflicts import conflict, is_stated, lack
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.statements import Statement
from otel_evidence._text.cues import says
from otel_evidence._text.meanings import related
from otel_evidence._text.spelling import is_chinese
from otel_evidence._text.values import Value
from otel_evidence._text.words import GENERAL, terms

# "James Miller", or the same in a mail address
_FULL_NAME = re.compile(r"[A-Z][a-z]{1,20}(?: [A-Z][a-z]{1,20}){1,3}|[a-z]{2,20}\.[a-z]{2,20}(?=@)")
# What precedes the name in "Thank you, Ann." and "Hi Ann"
_GREETING = re.compile(r"(?:, |^(?:hi|hello|hey|dear|thanks|thank you) )$")
# The (LAS) of "Las Vegas (LAS)"
_SHORT_FORM = re.compile(r" ?\(([A-Za-z]{2,12})\)")


def of_unmatched(alignment: Alignment, case: Case) -> Iterator[Proposal]:
    value, evidence = alignment.value, case.evidence
    short = _SHORT_FORM.match(case.statement.text, value.end)
    is_tool = any(value.name.rstrip("()") == source.name.lower() for source in evidence.sources)
    if is_tool or (short and any(map(evidence.origins, terms(short[1])))):
        return
    own = terms(value.name) - GENERAL
    new = frozenset(term for term in own if not evidence.origins(term))
    if not new:
        return
    traits = _traits(value, own, new, case)
    yield lack("name.unexplained", len(new) / len(own), value, traits)
    if _may_be_person(value, case.statement) and any("]@" in source.text for source in evidence.sources):
        yield Proposal("name.redacted")  # a person may be named in nothing but a mail address
    if len(own) == 1 and _is_addressed(value, case.statement):
        yield lack("address.other_name", 1.0, value)
    for rival in alignment.rivals[: not traits["translated"]]:
        displaces = rival.attribute > 0 and not is_stated(rival, case)
        yield conflict("name.conflict", rival.attribute, value, rival, {"displaces": displaces})


def _may_be_person(value: Value, statement: Statement) -> bool:
    is_short = statement.text[value.start : value.end].istitle() and value.name.count(" ") < 3
    return is_short and value.unit != "quoted" and not says("kind of place", value.name)


def _traits(value: Value, own: frozenset[str], new: frozenset[str], case: Case) -> dict[str, float]:
    statement, chinese = case.statement, is_chinese(value.name)
    return {
        value.unit or "": 1.0,
        "chinese": chinese,
        "translated": chinese and not case.evidence.is_chinese,
        "latin_in_chinese": not chinese and is_chinese(statement.text),
        "capitals": statement.text[value.start : value.end].isupper(),
        "one_word": len(own) == 1,
        "rare_words": min(2, sum(not related(term) for term in new)) / 2,
        "several_new": len(new) > 1,
        "in_code": statement.text[value.start - 1 : value.start] == "`",
        "common_words": sum(bool(related(term)) for term in new) / len(new),
        "title_case": len(statement.words) < 8 and statement.text[statement.body :].istitle(),
        "other_half": _has_other_half(own - new, case),
        "has_kind": bool(says("kind of place", value.name)),
        "labelled": 0 < statement.body == value.start,
    }


def _is_addressed(value: Value, statement: Statement) -> bool:
    is_last = value.end + 2 >= statement.clauses[statement.clause_at(value.start)][1]
    return is_last and bool(_GREETING.search(statement.lowered, 0, value.start) and says("courtesy", statement.lowered))


def _has_other_half(known: frozenset[str], case: Case) -> bool:
    """Whether a part of the name is in the evidence with another, as "James Miller" is for "James Morton"."""
    texts = (fact.reading.text for fact in case.found.nearest(30) if known & fact.reading.tokens)
    others = (terms(name) for text in texts for name in _FULL_NAME.findall(text))
    return any(name & known and name - case.stated - GENERAL for name in others)
