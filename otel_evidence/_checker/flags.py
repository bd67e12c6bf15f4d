"""Compares clauses with the fields that say yes, no or nothing."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from otel_evidence._checker.claims import Clause
from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.facts import Fact, Origin, Terms
from otel_evidence._checker.faults import Fault
from otel_evidence._model import Code
from otel_evidence._text.words import GENERAL, Word, has_negation, name_words, spell_out, terms, words

#: In a key these say no more than that the thing is there.
_OFFERED = terms(
    "allowed, permitted, accepted, supported, included, covered, offered, provided, enabled, added, selected, "
    "purchased, applied"
)
# "Insurance: No", "Parking is not available", "Wi-Fi: none": the negation follows what it negates.
_DENIED_AFTER = re.compile(
    r"(?: (?!and )\w{1,20}){0,2}(?:\)?: ?(?:no|none|false|off|not|否|无)\b| (?:is|are|was|were)(?: \w{1,12}ly"
    r"| turned| switched)?"
    r"(?: off\b| disabled| unavailable|(?: not|n't) (?:\w{1,12}ly )?(?:avail|offer|includ|provid|enabl|activ"
    r"|allow|accept|purchas|on\b)))"
    r"|.{0,2}[不没未无]"
)


def against_flags(clause: Clause, evidence: Evidence) -> Iterator[Fault]:
    """A yes-or-no field that the clause names, in the record that the clause is about, says the opposite."""
    for key, flags in _flags_named(clause, evidence).items():
        named = [word for word in clause.words if word.term in _flag_terms(key, evidence.common_key_terms)]
        denies = _denies(named, clause) if named else None
        inverted = any(word.negated and word.term in {one.term for one in named} for word in name_words(key))
        if denies is not None and all(flag.truth is not None and (flag.truth != inverted) == denies for flag in flags):
            wanted = {word.term for word in named}
            is_disputed = any(fact.key is None and wanted <= fact.terms for fact in evidence.facts)
            seen = f"{key}: {flags[0].text}"
            yield Fault(Code.CONTRADICTION, clause.shown, flags[0], seen, is_direct=True, is_weak=is_disputed)


def rests_on_null(clause: Clause, evidence: Evidence) -> bool:
    """Whether the clause speaks of a field that has no value."""
    return any(all(flag.is_null for flag in flags) for flags in _flags_named(clause, evidence).values())


def _denies(named: Sequence[Word], clause: Clause) -> bool | None:
    """Whether the clause denies the thing that these words name, or affirms it; None if that is unclear."""
    if any(word.negated and (word.negation or 0) <= 2 for word in named):
        return None if re.search(r"can(?:not|'t)|unable", clause.lowered) and len(clause.words) > 4 else True
    if _DENIED_AFTER.match(clause.lowered, named[-1].end):
        return True
    rest = re.split(r"\band\b|\bbut\b", clause.lowered[named[-1].end :])[0]
    before = clause.lowered[: named[0].start]
    is_unclear = (
        has_negation(rest)
        or any(word.opposite for word in words(rest))
        or (has_negation(before) and " but " not in before)
    )
    return None if is_unclear else False


def _flags_named(clause: Clause, evidence: Evidence) -> dict[str, list[Fact]]:
    """By key, the flags that the clause names, from the records that fit it best."""
    by_key: dict[str, list[Fact]] = {}
    for flag in evidence.flags:
        wanted = _flag_terms(flag.key or "", evidence.common_key_terms)
        if wanted and wanted <= clause.terms and flag.source.origin is Origin.RESULT:
            by_key.setdefault(flag.key or "", []).append(flag)
    for key, flags in by_key.items():
        rings = [ring - _flag_terms(key) for ring in (clause.terms, *clause.context)]
        fits = [[len(ring & flag.scope.all_terms()) for ring in rings] for flag in flags]
        by_key[key] = [flag for flag, fit in zip(flags, fits, strict=True) if fit == max(fits)]
    return by_key


@lru_cache(maxsize=1024)
def _flag_terms(key: str, common: Terms = frozenset()) -> Terms:
    """The words that name a flag, less those that it shares with its neighbours or with any answer."""
    named = frozenset(word.term for word in name_words(key))
    # A return is one thing, and `return_received` another.
    spelled = spell_out(key)
    events = {word.term for word in name_words(key) if spelled.endswith("ed", 0, word.end)} - _OFFERED
    return (named - GENERAL - common or named - common or named) | events
