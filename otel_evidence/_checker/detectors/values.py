"""A value is matched, derived, in conflict or unexplained."""

import re
from collections.abc import Iterator

from otel_evidence._checker import calendars
from otel_evidence._checker.alignment import Alignment, Candidate, is_of_subject
from otel_evidence._checker.anchors import ABOVE, IN_KEY, IN_PATH
from otel_evidence._checker.derivation import is_count, is_worked_out
from otel_evidence._checker.equality import equal, is_near_miss, look_alike
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.readings import token_of
from otel_evidence._checker.rivals import is_beside, rival_of
from otel_evidence._checker.sources import Origin
from otel_evidence._model import Code
from otel_evidence._text.cues import says
from otel_evidence._text.meanings import related
from otel_evidence._text.units import CURRENCIES, UNITS
from otel_evidence._text.values import Bound, Sort, Value
from otel_evidence._text.words import GENERAL, terms

# "James Miller", or the same in a mail address
_FULL_NAME = re.compile(r"[A-Z][a-z]{1,20}(?: [A-Z][a-z]{1,20}){1,3}|[a-z]{2,20}\.[a-z]{2,20}(?=@)")
#: Families of words that are seldom a field's value, and so say little unless the sentences are much alike.
_LOOSE_STATES = ("party", "sequence", "cadence", "trend", "bearing")
# "Thank you, Ann." and "Hi Ann"; the (LAS) of "Las Vegas (LAS)"
_GREETING = re.compile(r"(?:, |^(?:hi|hello|hey|dear|thanks|thank you) )$")
_SHORT_FORM = re.compile(r" ?\(([A-Za-z]{2,12})\)")
_MISMATCH, _LACK = Code.VALUE_MISMATCH, Code.UNSUPPORTED_CLAIM


def detect(case: Case) -> Iterator[Proposal]:
    lowered = case.statement.lowered
    for alignment in case.alignments:
        value = alignment.value
        before = lowered[max(0, value.start - 40) : value.start]
        if value.sort is Sort.STATE:
            proposals = _of_state(alignment, case)
        elif says("denial", before) or says("example", before):
            continue
        elif _is_redacted(alignment, case):
            proposals = iter([Proposal("value.redacted")])
        elif value.sort is Sort.NAME and not alignment.matches:
            proposals = _of_unmatched_name(alignment, case)
        else:
            proposals = _of_value(alignment, case)
        yield from (proposal._replace(start=value.start, end=value.end) for proposal in proposals)


def _is_redacted(alignment: Alignment, case: Case) -> bool:
    """Whether a placeholder stands for the value, or where the one that would settle it should be."""
    value = alignment.value
    if alignment.matches:
        return False
    if value.unit == "secret":
        return not alignment.rivals
    if value.sort is Sort.NAME:  # a person may be named in nothing but a mail address
        is_new = not all(map(case.evidence.origins, terms(value.name)))
        is_person = value.unit != "quoted" and value.name.count(" ") < 3 and not says("kind of place", value.name)
        return is_new and is_person and any("]@" in source.text for source in case.evidence.sources)
    is_personal = value.unit in ("mail", "phone") or (
        value.sort is Sort.QUANTITY and value.number >= 1e8 and value.step == 1
    )
    hidden = (reach for fact, reach in case.found.facts.items() if "[REDACTED" in fact.reading.text)
    is_given = any(rival.attribute >= 0.5 for rival in alignment.rivals[:1])
    return not is_given and any(is_personal or IN_KEY in reach.values() for reach in hidden)


def _of_value(alignment: Alignment, case: Case) -> Iterator[Proposal]:
    value, match = alignment.value, alignment.match
    rival = rival_of(alignment, case.found, case.alignments)
    if derived := case.derivations.get(value):
        yield Proposal("value.derived", facts=derived.facts)
        if derived.chance > 0.004 and match is None:
            traits = _traits(alignment, case) | {derived.method: 1.0}
            yield Proposal("value.derived_by_chance", derived.chance**0.5, _LACK, traits=traits)
            yield from _conflict(alignment, rival, case, 0.5) if rival else ()
    elif match is not None:
        yield Proposal("value.matched", facts=(match.fact,))
        yield from _of_match(alignment, match, rival, case)
    elif alignment.matches:
        yield from _of_hearsay(alignment, rival, case)
    else:
        yield Proposal("value.unexplained", _particularity(value), _LACK, traits=_traits(alignment, case))
        yield from _conflict(alignment, rival, case, 1.0) if rival else ()


def _traits(alignment: Alignment, case: Case) -> dict[str, float]:
    value, statement = alignment.value, case.statement
    is_worked = value.sort is Sort.QUANTITY and is_worked_out(value, statement)
    others = [other for other in case.alignments if other is not alignment and other.value.sort is not Sort.STATE]
    return {
        _kind(value): 1.0,
        "worked_out": is_worked,
        "hedged": value.bound is not Bound.EXACT,
        "in_brackets": statement.text.count("(", 0, value.start) > statement.text.count(")", 0, value.start),
        "no_rival": not alignment.rivals,
        "no_operands": value.sort is Sort.QUANTITY and len(alignment.rivals) < 2,
        "many_operands": is_worked and len(alignment.rivals) > 5,
        "others_matched": min(2, sum(bool(other.matches) for other in others)) / 2,
        "others_missing": is_worked
        * min(3, sum(not other.matches and other.value not in case.derivations for other in others))
        / 3,
    }


def _of_match(alignment: Alignment, match: Candidate, rival: Candidate | None, case: Case) -> Iterator[Proposal]:
    value = alignment.value
    if rival is not None:
        lead, lag = alignment.lead(rival, match), alignment.lead(match, rival)
        where = _where(rival.fact, match.fact)
        is_direct = (
            where == "other_subject" and value.sort is not Sort.NAME and not lag and _is_direct(alignment, rival, case)
        )
        traits = {
            _kind(value): 1.0,
            "lag": min(lag, 2.0),
            "no_lag": not lag,
            "direct": is_direct,
            "implied": alignment.is_implied,
            "attribute": rival.attribute - match.attribute,
            "rival_stated": _is_stated(rival, case),
            "exchanged": _is_exchanged(alignment, rival, case),
            "worked_out": value.sort is Sort.QUANTITY and is_worked_out(value, case.statement),
            "by_code": any(a[0] == "#" and level - match.reach.get(a, 0) > 0.3 for a, level in rival.reach.items()),
            "matches": min(len(alignment.matches), 4) / 4,
            "weak_match": match.fit < 0.6 * rival.fit,
            "many_values": min(sum(other.sort is value.sort for other in case.statement.values), 4) / 4,
            "also_the_users": any(
                other.fact.source.origin in (Origin.USER, Origin.ARGUMENT) for other in alignment.matches
            ),
        }
        yield Proposal(f"swap.{where}", min(lead, 2.5), _MISMATCH, *_instead(rival), is_direct, traits)
    elif (
        value.noun
        and not match.attribute
        and match.fact.reading.key_tokens
        and not match.fact.is_prose
        and value.noun not in match.reach
    ):
        yield Proposal(
            "swap.other_noun",
            float(not case.evidence.origins(value.noun)),
            _LACK,
            *_instead(match),
            traits={"small": value.number < 13},
        )
    elif value.sort is Sort.QUANTITY and match.fit < 0.5 and len(alignment.weights) > 1:
        yield Proposal("swap.out_of_place", 1 / _particularity(value), _LACK, traits={_kind(value): 1.0})
    if later := _replacement(alignment, match, case):
        yield Proposal(
            "time.replaced",
            1.0,
            _MISMATCH,
            *_instead(later),
            True,
            {"prompt": match.fact.source.origin is Origin.PROMPT},
        )
    if value.unit in CURRENCIES and match.value and match.value.unit not in CURRENCIES - {"money"}:
        named = {UNITS[mark].dimension for mark in match.fact.source.currencies}
        if named and value.unit not in named and value.unit != "money":
            yield Proposal("unit.other_currency", 1.0, _MISMATCH, *_instead(match))
    if value.sort is Sort.TIME and match.value and match.value.sort is Sort.TIME:
        day = next(filter(None, map(calendars.day_of, match.fact.reading.values)), None)
        hours = calendars.shifts(match.value, match.fact, case.statement.clause_text(value.start), day)
        if hours and 0 not in hours and sum(other.sort is Sort.TIME for other in case.statement.values) == 1:
            yield Proposal("unit.other_zone", 1.0, _MISMATCH, *_instead(match))


def _is_stated(rival: Candidate, case: Case) -> bool:
    """Whether the answer gives the rival's value too, anywhere."""
    return token_of(rival.value) in case.stated if rival.value else rival.fact.reading.tokens <= case.stated


def _is_exchanged(alignment: Alignment, rival: Candidate, case: Case) -> bool:
    """Whether another value of the statement is the rival's, and fits best where this one is."""
    for other in case.alignments:
        if (
            other is not alignment
            and rival.value
            and equal(other.value, rival.value)
            and (theirs := rival_of(other, case.found, case.alignments))
        ):
            return theirs.value is not None and equal(alignment.value, theirs.value)
    return False


def _of_hearsay(alignment: Alignment, rival: Candidate | None, case: Case) -> Iterator[Proposal]:
    """Only the user, a call's arguments or an error gave this value."""
    origins = {match.fact.source.origin: match.fact for match in reversed(alignment.matches)}
    is_label = alignment.value.sort in (Sort.CODE, Sort.NAME)
    if (fact := origins.get(Origin.ARGUMENT)) and any(call.index == fact.source.index for call in case.evidence.writes):
        yield Proposal("value.matched", facts=(fact,))
    elif (
        says("attribution", case.statement.lowered)
        or is_label
        or (rival and any(other.match and other.match.value is rival.value for other in case.alignments))
    ):
        yield Proposal("value.repeated")
    elif set(origins) == {Origin.ERROR}:
        seen = alignment.matches[0].value
        is_report = says("failure", case.statement.lowered) or (
            seen and alignment.value.unit == seen.unit and alignment.matches[0].attribute >= 0.5
        )
        yield Proposal("value.repeated") if is_report else Proposal("value.from_error", 1.0, _LACK)
    elif rival is not None and rival.attribute >= 0.5:
        yield Proposal("value.from_user", 1 + rival.attribute, _MISMATCH, *_instead(rival))
        yield from _conflict(alignment, rival, case, 0.9) if rival.value else ()
    else:
        yield Proposal("value.from_user", 0.5, _LACK)


def _of_unmatched_name(alignment: Alignment, case: Case) -> Iterator[Proposal]:
    value = alignment.value
    own = terms(value.name) - GENERAL
    new = [term for term in own if not case.evidence.origins(term)]
    statement = case.statement
    short = _SHORT_FORM.match(statement.text, value.end)
    if (short and any(map(case.evidence.origins, terms(short[1])))) or any(
        value.name.rstrip("()") == source.name.lower() for source in case.evidence.sources
    ):
        return
    is_chinese = not value.name.isascii()
    traits = {
        value.unit or "": 1.0,
        "chinese": is_chinese,
        "translated": is_chinese and not case.evidence.is_chinese,
        "latin_in_chinese": not is_chinese
        and not case.statement.text.isascii()
        and len(case.statement.text.encode(errors="replace")) > 1.5 * len(case.statement.text),
        "capitals": case.statement.text[value.start : value.end].isupper(),
        "one_word": len(own) == 1,
        "rare_words": min(2, sum(not related(term) for term in new)) / 2,
        "several_new": len(new) > 1,
        "in_code": statement.text[value.start - 1 : value.start] == "`",
        "common_words": sum(bool(related(term)) for term in new or own) / len(new or own),
        "title_case": len(case.statement.words) < 8 and case.statement.text[case.statement.body :].istitle(),
        "other_half": bool(new) and _has_other_half(own.difference(new), case),
        "has_kind": bool(new) and bool(says("kind of place", value.name)),
        "labelled": 0 < case.statement.body == value.start,
    }
    if not new:
        if len(own) > 1 and not any(value.name in source.document.lowered for source in case.evidence.sources):
            yield Proposal("name.reworded", min(len(own), 5) / 5, _LACK, traits=traits)
        return
    is_addressed = (
        len(own) == 1
        and _GREETING.search(statement.lowered, 0, value.start)
        and statement.text[value.end :][:1] in ".!,"
    )
    if (
        is_addressed
        and value.end + 2 >= statement.clauses[statement.clause_at(value.start)][1]
        and says("courtesy", statement.lowered)
    ):
        yield Proposal("address.other_name", 1.0, _MISMATCH)
    yield Proposal("name.unexplained", len(new) / len(own), _LACK, traits=traits)
    if (rival := next(iter(alignment.rivals), None)) and not traits["translated"]:
        yield Proposal(
            "name.conflict",
            rival.attribute,
            _MISMATCH,
            *_instead(rival),
            traits={"displaces": rival.attribute > 0 and not _is_stated(rival, case)},
        )


def _has_other_half(known: frozenset[str], case: Case) -> bool:
    """Whether a part of the name is in the evidence with another, as "James Miller" is for "James Morton"."""
    for fact in case.found.nearest(30):
        if known & fact.reading.tokens:
            names = (terms(name) for name in _FULL_NAME.findall(fact.reading.text))
            if any(name & known and name - case.stated - GENERAL for name in names):
                return True
    return False


def _of_state(alignment: Alignment, case: Case) -> Iterator[Proposal]:
    value, match = alignment.value, alignment.match
    statement = case.statement
    is_negated = any(
        word.negation is not None and word.negation < 3 and value.start <= word.start < value.end
        for word in statement.words
    )
    if is_negated or says("hypothetical", statement.clause_text(value.start)):
        return
    rival = rival_of(alignment, case.found, case.alignments)
    later = None
    if match is not None:
        yield Proposal("state.matched", facts=(match.fact,))
        later = _replacement(alignment, match, case)
    if later:
        yield Proposal("time.replaced", 1.0, Code.CONTRADICTION, *_instead(later), True)
    elif rival is not None and not is_beside(rival, alignment, case.alignments):
        is_changed = any(
            call.index > rival.fact.source.index and call.name != rival.fact.source.name
            for call in case.evidence.writes
        )
        if (rival.fact.is_prose or value.unit in _LOOSE_STATES) and rival.attribute < 0.5:
            return
        is_field = not rival.fact.is_prose
        is_direct = is_field and is_of_subject(rival, alignment, case.found) and rival.fit > 0.5
        traits = {
            value.unit or "": 1.0,
            "direct": is_direct and not is_changed,
            "changed_since": is_changed,
            "attribute": rival.attribute,
            "to_come": bool(says("to come", statement.clause_text(value.start))),
            "rival_stated": rival.fact.reading.tokens <= case.stated,
            "elsewhere": match is not None,
            "said_by_user": bool(alignment.matches),
        }
        rule = "state.conflict" if is_field else "state.conflict_in_prose"
        yield Proposal(
            rule,
            min(rival.fit, 3.0) / 2,
            Code.CONTRADICTION,
            *_instead(rival),
            is_direct and match is None and not is_changed,
            traits,
        )
    elif (
        not alignment.matches
        and value.unit not in _LOOSE_STATES
        and not any(map(case.evidence.origins, terms(statement.lowered[value.start : value.end])))
    ):
        yield Proposal("state.unexplained", 1.0, _LACK, traits={value.unit or "": 1.0})


def _conflict(alignment: Alignment, rival: Candidate, case: Case, sureness: float) -> Iterator[Proposal]:
    value, seen = alignment.value, rival.value
    assert seen is not None  # only names have rivals without a value
    is_direct = _is_direct(alignment, rival, case)
    is_free = not _is_stated(rival, case)
    written = case.statement.lowered[value.start : value.end]
    traits = {
        "attribute": rival.attribute,
        "direct": is_direct,
        "prose": rival.fact.is_prose,
        "alike": look_alike(value, seen),
        # The answer gives the value of the place that fits best nowhere, so this one stands in its stead.
        "displaces": is_free and look_alike(value, seen),
        "displaces_directly": is_free and is_direct,
        "near_miss": any(
            is_near_miss(value, other.value) and not _is_stated(other, case)
            for other in alignment.rivals[:5]
            if other.value
        ),
        "same_size": value.sort is Sort.QUANTITY and 0.5 < abs(value.size / (seen.size or 1)) < 2 and len(written) > 1,
    }
    facts, shown = _instead(rival, 0.01)[2:]
    is_tied = shown is not None and (is_direct or rival.attribute > 0 or traits["near_miss"] or traits["displaces"])
    code, shown = (_MISMATCH, shown) if is_tied else (_LACK, None)
    yield Proposal(
        "value.conflict",
        sureness * min(rival.fit, 4) / 2,
        code,
        0,
        0,
        facts,
        shown,
        is_direct and sureness == 1,
        {name: sureness * size for name, size in traits.items()},
    )


def _is_direct(alignment: Alignment, rival: Candidate, case: Case) -> bool:
    if alignment.value.bound is not Bound.EXACT or not is_of_subject(rival, alignment, case.found):
        return False
    if alignment.value.unit == "percent" and rival.value and rival.value.unit is None and abs(rival.value.number) > 1:
        return False
    if rival.fact.is_prose or not rival.fact.reading.key_tokens:
        return rival.attribute >= 0.6 and rival.value is not None and look_alike(alignment.value, rival.value)
    return rival.attribute >= 0.5


def _replacement(alignment: Alignment, match: Candidate, case: Case) -> Candidate | None:
    """A later result that says otherwise of the same thing, unless the statement tells the earlier state as past."""
    old = match.fact
    if alignment.is_implied or says("hypothetical", case.statement.lowered):
        return None
    for rival in alignment.rivals[:6]:
        new = rival.fact
        is_later = new.source.index > old.source.index or old.source.origin is Origin.PROMPT
        if not is_later or new.source.origin is not Origin.RESULT or alignment.lead(match, rival) > 0.3:
            continue
        if old.source.origin is Origin.PROMPT:
            is_alike = rival.value is not None and look_alike(alignment.value, rival.value)
            is_same = is_alike and rival.attribute >= max(0.6, match.attribute) and _is_direct(alignment, rival, case)
        else:
            is_same = rival.value is not None and old.field.key == new.field.key and _is_same_subject(match, rival)
        if is_same and not is_beside(rival, alignment, case.alignments) and not _is_told_as_past(alignment, new, case):
            return rival
    return None


def _is_same_subject(old: Candidate, new: Candidate) -> bool:
    before, after = old.fact, new.fact
    codes = [{token for token in fact.holder.own | fact.holder.above if token[0] == "#"} for fact in (before, after)]
    is_same_call = (before.source.name, before.source.arguments) == (after.source.name, after.source.arguments)
    if before.is_prose:
        return is_same_call and len(before.source.text) < 400 and old.attribute >= 0.5 and _same_words(before, after)
    named = {a for a, level in old.reach.items() if a[0] == "#" and level >= ABOVE}
    if codes[0] and codes[1]:
        return codes[0] == codes[1] or bool(named and all(new.reach.get(a, 0) >= ABOVE for a in named))
    return (
        is_same_call
        and len(before.source.arguments) > 2
        and before.holder.keys == after.holder.keys
        and _is_single(before)
    )


def _same_words(one: Fact, other: Fact) -> bool:
    return terms(one.reading.text) == terms(other.reading.text)


def _is_single(fact: Fact) -> bool:
    """Whether it is no row of a list, whose rows are of different things."""
    return fact.holder.parent is None or fact.holder.parent.parent is None


def _is_told_as_past(alignment: Alignment, new: Fact, case: Case) -> bool:
    if any(
        match.fact.source.index >= new.source.index
        and match.fact.source.origin is Origin.RESULT
        and match.fit >= alignment.matches[0].fit - 0.3
        for match in alignment.matches
    ):
        return True  # it is so again, or there as well
    return (
        says("past", f"{case.statement.label.lower()} {case.statement.clause_text(alignment.value.start)}") is not None
    )


def _where(rival: Fact, match: Fact) -> str:
    if rival.is_prose or match.is_prose:
        return "elsewhere_in_prose"
    return "other_subject" if rival.field.key == match.field.key and rival.holder is not match.holder else "other_field"


def _instead(rival: Candidate | None, least: float = 0.0) -> tuple[int, int, tuple[Fact, ...], str | None]:
    """The fields of a proposal that say what the evidence has. A value that nothing ties to the statement is not named."""
    if rival is None:
        return 0, 0, (), None
    is_tied = rival.attribute >= least or any(level >= IN_PATH for level in rival.reach.values()) or not rival.reach
    return 0, 0, (rival.fact,), rival.fact.shown(rival.value) if is_tied else None


def _kind(value: Value) -> str:
    if value.sort is not Sort.QUANTITY:
        return f"{value.sort}" + (f" {value.unit}" if value.sort is Sort.CODE else "")
    if value.unit in (None, "count"):
        is_year = 1800 < value.number < 2100 and value.step == 1
        return "year" if is_year else "count" if is_count(value) and value.number <= 20 else "number"
    return value.unit if value.unit in ("percent", "duration") else "money" if value.unit in CURRENCIES else "measure"


def _particularity(value: Value) -> float:
    """From 1 for a round or hedged figure up to about 3 for one that nobody would say by the way."""
    if value.sort is Sort.QUANTITY:
        digits = len(f"{abs(value.number):.10g}".replace(".", "").strip("0"))
        return (1 + 0.4 * min(digits, 5)) * (1.0 if value.bound is Bound.EXACT else 0.6)
    if value.sort is Sort.CODE:
        return 1.0 if value.unit == "file" or len(value.name) < 4 else 2.0 if value.unit == "identifier" else 3.0
    return (
        1.0
        if value.sort is Sort.WEEKDAY
        else 2.0
        if value.sort is Sort.TIME or not value.readings or not value.readings[0][-1]
        else 3.0
    )
