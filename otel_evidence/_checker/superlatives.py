"""Checks "the cheapest" and "the longest" against the list that they are picked from."""

from collections import defaultdict
from collections.abc import Iterator

from otel_evidence._checker.claims import Clause
from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.facts import Mention, Origin, Scope
from otel_evidence._checker.faults import Fault, wording
from otel_evidence._model import Code
from otel_evidence._text.acts import says
from otel_evidence._text.values import Sort
from otel_evidence._text.words import has_negation


def against_ranking(clause: Clause, evidence: Evidence) -> Iterator[Fault]:
    """Only where that is plain: one list, one number in each entry, and nothing that narrows the choice."""
    if evidence.flags or not evidence.told:
        return
    pick = min if says("least", clause.lowered) else max if says("most", clause.lowered) else None
    if pick is None or has_negation(clause.lowered) or says("narrowing", clause.lowered):
        return
    columns: dict[tuple[str, Scope | None], list[Mention]] = defaultdict(list)
    for mention in evidence.mentions[Sort.QUANTITY]:
        fact = mention.fact
        if fact.key and fact.entries is None and fact.source.origin is Origin.RESULT and mention.value.unit != "label":
            columns[fact.key, fact.scope.parent].append(mention)
    if len(columns) != 1:
        return
    [column] = columns.values()
    fits = [len(clause.terms & mention.fact.scope.terms) for mention in column]
    best = pick(column, key=lambda mention: mention.value.size)
    if fits.count(max(fits)) == 1 and column[fits.index(max(fits))].value.size != best.value.size:
        yield Fault(Code.CONTRADICTION, clause.shown, best.fact, f"{wording(best)} for another", True, is_weak=True)
