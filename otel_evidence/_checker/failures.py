"""Tells whether a clause only reports that a call failed or found nothing, or why."""

from collections.abc import Sequence

from otel_evidence._checker.budget import Budget
from otel_evidence._checker.claims import Clause
from otel_evidence._checker.deeds import deeds
from otel_evidence._checker.equality import equal
from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.facts import Fact, Origin, Terms
from otel_evidence._text.acts import says
from otel_evidence._text.values import Value
from otel_evidence._text.words import GENERAL, has_negation

_MAX_VALUES = 200


def reports_failure(clause: Clause, evidence: Evidence, budget: Budget) -> bool:
    empty = [seen for seen in evidence.outcomes if seen.is_empty]
    fruitless = [*evidence.failures, *empty]
    if not fruitless:
        return False
    told = [fact for seen in fruitless for fact in seen.facts]
    known = [value for fact in (*told, *evidence.user_facts) for value in fact.values][:_MAX_VALUES]
    budget.spend(30 + len(told) * 3 + len(known) * len(clause.values))
    about = evidence.user_vocabulary.union(*(seen.about for seen in fruitless))
    if not all(f"#{value.name}" in about or _is_among(value, known) for value in clause.values):
        return False
    if empty and says("nothing", clause.lowered) and (not evidence.has_results or clause.terms & about):
        return True
    if not evidence.failures:
        return False
    return bool(
        says("failure", clause.lowered) or says("not done", clause.lowered) or _gives_reason(clause, told, about)
    )


def _is_among(value: Value, known: Sequence[Value]) -> bool:
    """A status code is no price."""
    return any(
        equal(value, other) and (value.unit is None or not 400 <= other.number < 600 or other.unit == value.unit)
        for other in known
    )


def _gives_reason(clause: Clause, told: Sequence[Fact], about: Terms) -> bool:
    """Whether the clause repeats what an error said. Borrowing its number for another statement is not that."""
    errors = [fact for fact in told if fact.source.origin is Origin.ERROR]
    if not has_negation(clause.lowered) and not any(word.negated for word in clause.words):
        borrows = bool(clause.values) and bool(says("permission", clause.lowered))
        if borrows or any(deeds(clause)) or any(has_negation(fact.text) for fact in errors):
            return False
    shared = {word.term for word in clause.words if any(word.term in fact.terms for fact in errors)} - about
    return bool(shared) and len(clause.terms - GENERAL - shared - about) <= len(shared)
