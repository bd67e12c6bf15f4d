"""Every detector, in one list."""

from otel_evidence._checker.anchors import IN_KEY, IN_TEXT
from otel_evidence._checker.detectors import (
    absences,
    actions,
    arguments,
    cited,
    comparisons,
    contrasts,
    counts,
    denials,
    flags,
    hours,
    limits,
    members,
    names,
    negations,
    outcomes,
    silences,
    staleness,
    states,
    swaps,
    tallies,
    values,
    wording,
)
from otel_evidence._checker.proposals import Case, Detected, Detector
from otel_evidence._text.cues import says

#: These look at values, and the rest at words.
_OF_VALUES: tuple[Detector, ...] = (
    values.detect,
    swaps.detect,
    arguments.detect,
    hours.detect,
    limits.detect,
    states.detect,
    members.detect,
    contrasts.detect,
    silences.detect,
    counts.of_page,
    staleness.detect,
    tallies.detect,
    counts.of_errors,
    comparisons.directions,
    cited.detect,
)
_OF_WORDS: tuple[Detector, ...] = (
    wording.measures,
    wording.detect,
    names.variants,
    names.misquotes,
    flags.detect,
    negations.detect,
    counts.detect,
    absences.detect,
    comparisons.extremes,
    comparisons.pairs,
    outcomes.detect,
    actions.detect,
    denials.of_success,
    denials.of_waiting,
)


def detect(case: Case) -> Detected:
    proposals = [proposal for detector in _OF_VALUES for proposal in detector(case)]
    if not any(proposal.code for proposal in proposals) and _is_plain_copy(case):
        return Detected(case.statement, proposals)
    proposals += [proposal for detector in _OF_WORDS for proposal in detector(case)]
    new = (word.term for word in case.statement.words if len(word.term) > 1 and not case.evidence.origins(word.term))
    return Detected(case.statement, proposals, frozenset(new))


def _is_plain_copy(case: Case) -> bool:
    """One record has all its words, and it neither denies, ranks, lists nor claims to have done anything."""
    statement, found = case.statement, case.found
    if statement.deeds or statement.items or any(word.negated for word in statement.words) or not found.is_copy:
        return False
    may_deny = (
        (IN_KEY in reach.values() and (fact.reading.truth is not None or fact.reading.is_null))
        or (IN_TEXT in reach.values() and fact.negates)
        for fact, reach in found.facts.items()
    )
    return not any(may_deny) and not says("everything", statement.lowered) and not says("most", statement.lowered)
