"""Checks numbers that count things: "three open orders", "250 stores"."""

from collections import defaultdict

from otel_evidence._checker.binding import Binding
from otel_evidence._checker.claims import Clause
from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.facts import Fact, Mention, Origin
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import GENERAL, terms

#: Answers count their own points and sources freely: "two options", "three reviews".
SMALL = 12
#: Nouns and keys that fit a count of anything.
_ANYTHING = terms("units, items, results, records, entries, rows, things, pieces, times, matches, count, total, number")
_VAGUE = terms("value, amount, quantity, size, capacity, limit, maximum, available, remaining, users, customers")


def is_coincidence(value: Value, binding: Binding) -> bool:
    """Small counts are everywhere; one that shares no word with the answer proves little."""
    return value.unit == "count" and value.number <= SMALL and not binding.shared


def counts_something_else(value: Value, clause: Clause, binding: Binding, evidence: Evidence) -> bool:
    """Whether the number is there but what it counts is not: "250 stores" for 250 employees."""
    if value.noun is None or binding.match is None or value.number <= SMALL or value.step < 1:
        return False
    is_plural = any(word.start == value.end + 1 and clause.show(word).endswith("s") for word in clause.words)
    is_new = value.noun not in _ANYTHING | evidence.user_vocabulary and value.noun not in evidence.vocabulary
    label = binding.match.label()
    is_named = label.isdisjoint(_ANYTHING | clause.terms) and any(
        term.isascii() and len(term) > 2 and term.isalpha() for term in label
    )
    return is_plural and is_new and is_named and binding.match.fact.key is not None and label.isdisjoint(_VAGUE)


def tally(value: Value, clause: Clause, evidence: Evidence) -> tuple[Fact, ...] | None:
    """The facts behind a count of what the answer lists, or of the entries of a list that fit the clause's words."""
    listed = sum(child.is_item for child in clause.block.children)
    named = sum(other.sort is Sort.CODE for other in clause.values)
    given = len(evidence.mentions[Sort.QUANTITY]) if value.noun in GENERAL else 0
    if value.number and value.number in (listed, named, given):
        return ()
    negated = {word.term for word in clause.words if word.negated}
    is_part = clause.lowered.startswith(" of ", value.end)  # "three of the five are open"
    near = clause.terms if is_part else clause.near(value)
    for fact in evidence.lists:
        entries = fact.entries or ()
        for term in near:
            fitting = sum(term in entry.terms for entry in entries[:200])
            if fitting and value.number == (len(entries) - fitting if term in negated else fitting):
                return (fact,)
    answers: dict[tuple[int, str | None, bool | None], list[Fact]] = defaultdict(list)
    for flag in evidence.flags:
        answers[flag.source.event, flag.key, flag.truth].append(flag)
    return next((tuple(flags[:4]) for flags in answers.values() if len(flags) == value.number > 1), None)


def counted_rival(value: Value, evidence: Evidence) -> Mention | None:
    """A list or a count in a result that is named for what this value counts, or the only list that there is."""
    if value.noun is None:
        return None
    for mention in evidence.mentions[Sort.QUANTITY]:
        if mention.fact.source.origin is Origin.RESULT and _is_count_of(value.noun, mention):
            return mention
    if len(evidence.lists) == 1 and not evidence.lists[0].key and value.noun not in GENERAL and value.number > 1:
        return Mention(evidence.lists[0].values[0], evidence.lists[0])
    return None


def _is_count_of(noun: str, mention: Mention) -> bool:
    value, fact = mention
    if value.unit not in (None, "count"):
        return False
    is_keyed = fact.key is not None and noun in fact.label
    return value.noun == noun or (is_keyed and (value.unit == "count" or fact.label - GENERAL <= {noun}))
