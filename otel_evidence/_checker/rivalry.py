"""Decides whether the answer's words point to a rival value rather than to the one that it gave."""

from collections.abc import Set
from typing import NamedTuple

from otel_evidence._checker.facts import Mention, Origin, Terms
from otel_evidence._text.units import family
from otel_evidence._text.values import Sort
from otel_evidence._text.words import GENERAL, name_words, terms

CHANGES = terms("difference, additional, extra, save")
_WORKED_OUT = CHANGES | terms("total, refund, pay, due, owe, balance, remaining")
(_PRICE,) = terms("price")
#: These stand before any code, and speak for no record.
ITEM = terms("item, id")
_COMMON_VERBS = terms("use, make, take")


class Candidate(NamedTuple):
    mention: Mention
    label: Terms
    #: For each ring of the answer's context, nearest first: the terms shared with anything around the mention,
    #: and those shared with its own label and record.
    shared: list[Set[str]]
    own: list[Set[str]]

    @property
    def fit(self) -> tuple[float, ...]:
        source = self.mention.fact.source
        sizes = [len(shared) + len(own) / 2 for shared, own in zip(self.shared, self.own, strict=True)]
        return (*sizes, source.origin is Origin.RESULT, source.event)


def displaces(rival: Candidate, match: Candidate, near: Terms) -> bool:
    """Whether the answer's words point to the rival and, up to that ring, nothing in them points to the match."""
    theirs, ours = rival.mention.fact, match.mention.fact
    if ours.source.event == theirs.source.event and ours.source.origin is not theirs.source.origin:
        # What came back outranks what was asked for.
        is_as_apt = bool(rival.label & near) and rival.label & near >= match.label & near
        return (
            ours.source.origin is Origin.ARGUMENT
            and is_as_apt
            and theirs.key != ours.key
            and _same_measure(rival, match)
        )
    for ring, shared in enumerate(match.shared):
        if not (shared - ITEM <= rival.shared[ring] and match.own[ring] - ITEM <= rival.own[ring]):
            return False
        if len(rival.shared[ring]) > len(shared) or len(rival.own[ring]) > len(match.own[ring]):
            return _outweighs(rival, match, near, ring)
    return False


def _outweighs(rival: Candidate, match: Candidate, near: Terms, ring: int) -> bool:
    """In one column or one record a word in the rival's favour is enough. Elsewhere it takes more."""
    theirs, ours = rival.mention.fact, match.mention.fact
    if f"#{rival.mention.value.number:.0f}" in near:
        return False  # the answer uses that number too, to name the thing
    if theirs.key is not None and theirs.key == ours.key and theirs.scope is ours.scope.parent:
        return False  # {"value": 128, "previous": {"value": 141}}: both are about this thing
    is_cryptic = ours.is_cryptic and match.label.isdisjoint(near)
    same_tool = theirs.source.name == ours.source.name
    if same_tool and theirs.key is not None and theirs.key == ours.key and ours.scope is not theirs.scope:
        if is_cryptic and ring == 0 and not _is_more_than_a_word(rival.shared[0] - match.shared[0]):
            return False  # the "rain" of "chance of rain" may only spell out the key
        if _is_named_by_code(match, rival) and not _is_named_by_code(rival, match):
            return False
        return _same_measure(rival, match) and bool(rival.shared[ring] - match.shared[ring] or ring == 0)
    if f"#{match.mention.value.number:.0f}" in ours.terms and ours.key and theirs.key and ours.text.isdigit():
        return False  # digits in quotes name a thing, and an amount beside them is no rival
    if is_cryptic or (rival.mention.value.sort is Sort.QUANTITY and not rival.mention.value.number):
        return False  # we cannot know the answer's word for the match; an empty counter is no rival
    if _is_singled_out(rival, match, near):
        return True
    if not _same_measure(rival, match) or (theirs.source.origin is Origin.PROMPT and not same_tool):
        return False
    if not same_tool and near & _WORKED_OUT and not any(term[0].isalpha() for term in match.label):
        return False  # a calculator's result has no label
    if theirs.key is not None and ours.scope is theirs.scope and theirs is not ours:
        return ring == 0 and bool((rival.label - match.label) & near - _COMMON_VERBS)
    if any(not shared <= other for shared, other in zip(match.shared, rival.shared, strict=True)):
        return False
    named = near.intersection(word.term for word in name_words(theirs.key or ""))
    if ring == 0 and len(named) > max(1, len(match.label & near)):
        return True  # a field that is named for it
    if not same_tool:
        return bool(rival.label & near) and not any(match.shared) and sum(map(len, rival.shared)) > 1
    if theirs.source.event != ours.source.event and match.label & near == rival.label & near:
        return True  # the same question, put to one tool about two things
    if theirs.key is not None:
        is_named = bool(rival.label & near - match.shared[0]) and not match.label & near
        return ring == 0 and is_named and len(rival.shared[0]) > 1
    return ring == 0 and len(rival.shared[0]) * 2 >= len(near) and (theirs is ours or len(rival.own[0]) > 0)


def _is_singled_out(rival: Candidate, match: Candidate, near: Terms) -> bool:
    """Whether the answer describes the rival's record, by a code or by two words, and means that sum of money."""
    theirs, ours = rival.mention.fact, match.mention.fact
    if theirs.key is None or near & _WORKED_OUT - rival.label:
        return False
    if not theirs.source.origin is ours.source.origin is Origin.RESULT:
        return False
    if family(rival.mention.value.unit) != "money" or family(match.mention.value.unit) not in (None, "money"):
        return False
    if ours.key is None and not ours.text.replace(".", "").isdigit():
        return False  # a sentence may say the same in other words
    only = _only_its_own(rival, match) - rival.label
    if len(only - GENERAL) < 2 and not _has_code(only):
        return False
    is_priced = _PRICE in rival.label and not only.isdisjoint(near)
    return theirs.key == ours.key or is_priced or bool(rival.label & near - match.label - _COMMON_VERBS)


def _is_named_by_code(one: Candidate, other: Candidate) -> bool:
    """Whether the clause, or the row or item that it stands in, has a code of the one's record and not the other's."""
    return _has_code(_only_its_own(one, other))


def _only_its_own(one: Candidate, other: Candidate) -> set[str]:
    """What the two nearest rings share with the one's record, and with nothing around the other."""
    return set().union(*one.own[:2]).difference(*other.shared[:2])


def _has_code(among: Set[str]) -> bool:
    return any(term[0] == "#" and "/" not in term for term in among)


def _is_more_than_a_word(only: Set[str]) -> bool:
    return len(only - GENERAL) > 1 or any(not term[0].isalpha() for term in only)


def _same_measure(rival: Candidate, match: Candidate) -> bool:
    one, other = rival.mention, match.mention
    return family(one.value.unit) == family(other.value.unit) and (one.fact.entries is None) == (
        other.fact.entries is None
    )
