"""A name that the evidence does not have."""

import math
import re
from collections.abc import Iterator
from itertools import islice

from otel_evidence._checker.alignment import Alignment
from otel_evidence._checker.detectors.conflicts import chances_of, conflict, kind_of, lack
from otel_evidence._checker.gate import acts
from otel_evidence._checker.implied import CELL
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.statements import Statement
from otel_evidence._model import Code
from otel_evidence._text.cues import says
from otel_evidence._text.meanings import related
from otel_evidence._text.spelling import is_chinese
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import GENERAL, terms
from otel_evidence._text.zones import zone_place

# "James Miller", the same in a mail address, or "image-update"
_FULL_NAME = re.compile(
    r"[A-Z][A-Za-z]{1,20}(?: [A-Z][A-Za-z]{0,20}){1,5}"
    r"|[a-z]{2,20}\.[a-z]{2,20}(?=@)|[a-z]{2,20}(?:[_-][a-z]{2,20}){1,5}"
)
_ACRONYM, _COUNTRY = re.compile("[A-Z]{2,6}s?"), re.compile("[A-Z]{2}")
_ADVISING = frozenset(["instruction", "request", "offer", "condition"])
_WORD, _MAX_QUOTED_WORDS = re.compile("[a-z0-9]+"), 8
_BETWEEN_WORDS = r"(?:&#?\w{2,6};|[\W_]){0,4}"
_PARTS = re.compile("[ ._-]")
_ALTERNATIVE = re.compile(r"\b(?:or|like|such as) \W?$")
# What precedes a person or a place
_PLACING = re.compile(r"\b(?:at|by|with|from|in|to|for) (?:the )?$")
# What precedes the name in "Thank you, Ann." and "Hi Ann"
_GREETING = re.compile(r"(?:, |^(?:hi|hello|hey|dear|thanks|thank you) )$")
# What follows "Dallas" in "Dallas/Fort Worth (DFW)", and what precedes it in "DFW (Dallas)"
_SHORT_FORM = re.compile(r"(?:[/,] ?[A-Z][A-Za-z ]{1,20})? ?\(([A-Za-z]{2,12})\)")
_SHORT_FORM_FIRST = re.compile(r"\b([A-Z]{2,6}) ?\($")


def of_unmatched(alignment: Alignment, case: Case) -> Iterator[Proposal]:
    value, evidence, rival = alignment.value, case.evidence, alignment.rival
    is_tool = any(value.name.rstrip("()") == source.name.lower() for source in evidence.sources)
    is_zone = value.start in zone_place(case.statement.lowered)
    if is_tool or is_zone or is_spelled_out(value, case) or _is_respelled(value, case):
        return
    own = terms(value.name) - GENERAL
    new = frozenset(term for term in own if not evidence.origins(term))
    is_plain = bool(new) and _is_plain(value, case)
    shared = {
        "plain": is_plain,
        "other_names": math.log(max(1, case.placed.whole.new_names)),
        "stem_known": bool(new) and all(_has_head(term, case) for term in new),
    }
    if rival and _COUNTRY.fullmatch(rival.fact.reading.text) and "country" in rival.fact.key.lower():
        return  # we cannot tell which country a code stands for
    if rival and not own <= rival.fact.reading.key_tokens and not rival.fact.source.is_empty:
        weighed = {
            kind_of(value): 1.0,
            "unstated": not case.placed.is_stated(rival),
            "named": rival.attribute,
            "copied": rival.copied,
            "prose": rival.fact.is_prose,
            "no_new_word": not new,
            "shares_a_word": bool(own & terms(rival.told)),
            "translated": is_chinese(value.name) != is_chinese(rival.told),
        }
        yield conflict("name.conflict", rival.chance, value, rival, weighed | shared | chances_of(alignment))
    if not new or value.unit == CELL:
        return
    traits = _traits(value, own, new, case) | shared | ({} if rival else chances_of(alignment))
    yield lack("name.unexplained", len(new) / len(own), value, traits)
    if _may_be_person(value, case.statement) and any("]@" in source.text for source in evidence.sources):
        yield Proposal("name.redacted")  # a person may be named in nothing but a mail address
    if len(own) == 1 and _is_addressed(value, case.statement):
        yield lack("address.other_name", 1.0, value)


def _is_respelled(name: Value, case: Case) -> bool:
    """As "Multi-AZ" is of `MultiAZ`."""
    joined = _PARTS.sub("", name.name)
    if joined == name.name or len(joined) < 5 or not joined.isascii():
        return False
    whole = re.compile(rf"(?<![a-z]){re.escape(joined)}(?![a-z])")
    return any(whole.search(one.document.lowered) for one in case.evidence.results if joined in one.document.lowered)


def _has_head(term: str, case: Case) -> bool:
    """As "Tighten" has of "Tighter", and "SPAN 201" of "Spanish"."""
    head = term[: max(4, len(term) - 3)]
    near = (token for fact in case.found.facts for token in fact.reading.tokens)
    return len(term) > 5 and any(token.startswith(head) for token in near)


def _is_plain(name: Value, case: Case) -> bool:
    """It is stated as a fact. Advice, code, abbreviations, translations and headings may bring their own names."""
    statement, written = case.statement, case.statement.text[name.start : name.end]
    clause = statement.clauses[statement.clause_at(name.start)][0]
    is_advice = statement.supposes(name.start) or not _ADVISING.isdisjoint(acts(statement, clause))
    if is_advice or statement.text.endswith("`", 0, name.start) or _ACRONYM.fullmatch(written):
        return False
    is_title = statement.is_heading or name.end <= statement.body or (name.unit == "opening" and " " not in written)
    if is_title or name.unit == CELL or is_chinese(written) != case.evidence.is_chinese:
        return False
    shorts = (fact.reading.text for fact in case.found.nearest(30) if len(fact.reading.text) < 5)
    return not any(short.isupper() and name.name.startswith(short[0].lower()) for short in shorts)


def is_spelled_out(name: Value, case: Case) -> bool:
    """Whether it stands beside a short form that the evidence has, as in "Las Vegas (LAS)" or "LAS (Las Vegas)"."""
    text = case.statement.text
    short = _SHORT_FORM.match(text, name.end) or _SHORT_FORM_FIRST.search(text, max(0, name.start - 16), name.start)
    return short is not None and any(map(case.evidence.origins, terms(short[1])))


def _may_be_person(value: Value, statement: Statement) -> bool:
    is_short = statement.text[value.start : value.end].istitle() and value.name.count(" ") < 3
    return is_short and value.unit != "quoted" and not says("kind of place", value.name)


def _traits(value: Value, own: frozenset[str], new: frozenset[str], case: Case) -> dict[str, float]:
    statement, chinese = case.statement, is_chinese(value.name)
    return {
        value.unit or "": 1.0,
        "translated": chinese and not case.evidence.is_chinese,
        "latin_in_chinese": not chinese and is_chinese(statement.text),
        "capitals": statement.text[value.start : value.end].isupper(),
        "rare_words": min(2, sum(not related(term) for term in new)) / 2,
        "in_code": statement.text[value.start - 1 : value.start] == "`",
        "common_words": sum(bool(related(term)) for term in new) / len(new),
        "title_case": len(statement.words) < 8 and statement.text[statement.body :].istitle(),
        "plain_label": 0 < statement.body == value.start and value.end + 1 >= len(statement.text),
        "after_preposition": _PLACING.search(statement.lowered, 0, value.start) is not None,
        "among_known": any(
            one.matches and one.value.sort is Sort.NAME and not one.is_implied for one in case.alignments
        ),
        "alternative": bool(_ALTERNATIVE.search(statement.lowered, 0, value.start))
        or statement.lowered.startswith((" or ", '" or '), value.end),
        "labelled": 0 < statement.body == value.start,
    }


def _is_addressed(value: Value, statement: Statement) -> bool:
    is_last = value.end + 2 >= statement.clauses[statement.clause_at(value.start)][1]
    return is_last and bool(_GREETING.search(statement.lowered, 0, value.start) and says("courtesy", statement.lowered))


def misquotes(case: Case) -> Iterator[Proposal]:
    """Something is said to show these very words, and no source has them in this order."""
    statement = case.statement
    for one in case.asserted:
        value = one.value
        if value.sort is not Sort.NAME or value.unit != "quoted" or statement.text.endswith("`", 0, value.start):
            continue
        words, before = _WORD.findall(value.name), statement.lowered[max(0, value.start - 20) : value.start]
        is_whole = value.name.isascii() and "..." not in value.name and 0 < len(words) <= _MAX_QUOTED_WORDS
        if is_whole and says("quoting", before) and not case.evidence.is_chinese:
            phrase = re.compile(_BETWEEN_WORDS.join(words))
            if not any(phrase.search(source.document.lowered) for source in case.evidence.sources):
                yield lack("name.misquoted", 1.0, value, {"words_known": bool(one.matches)})


def variants(case: Case) -> Iterator[Proposal]:
    """The evidence has a name that is the same but for one word, as "James Miller" is for "James Morton"."""
    for alignment in case.asserted:
        value = alignment.value
        is_plain = value.unit == "proper" or (value.unit == "opening" and case.statement.is_item) or "-" in value.name
        if value.sort is Sort.NAME and is_plain and 1 < len(mine := _parts(value.name)) < 7:
            yield from islice(_variants(value, mine, case), 1)


def _variants(value: Value, mine: list[str], case: Case) -> Iterator[Proposal]:
    for fact in case.found.nearest(30):
        for name in _FULL_NAME.findall(fact.reading.text):
            theirs = _parts(name.lower())
            changed = [(said, seen) for said, seen in zip(mine, theirs, strict=False) if said != seen]
            if len(mine) != len(theirs) or len(changed) != 1 or name.lower() in case.statement.lowered:
                continue
            said, seen = map(terms, changed[0])
            phrase = re.compile(r"[\W_]{1,3}".join(map(re.escape, mine)) + "(?![a-z])")
            if any(phrase.search(source.document.lowered) for source in case.evidence.sources):
                return
            if not seen & case.stated and not any(seen.intersection(related(term)) for term in said):
                traits = {
                    "known_word": bool(said) and all(map(case.evidence.origins, said)),
                    "prose": fact.is_prose,
                    "of_a_field": not fact.is_prose and _is_plain(value, case),
                    "quoted": value.unit == "quoted",
                    "far": fact not in case.found.nearest(8),
                }
                place = (value.start, value.end)
                yield Proposal("name.variant", 1.0, Code.VALUE_MISMATCH, *place, (fact,), name, False, traits)


def _parts(name: str) -> list[str]:
    return _PARTS.split(name.removeprefix("the ").strip(" ,."))
