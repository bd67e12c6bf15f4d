"""A line such as "Location: Room 4" against the field of that name in the record that it stands under."""

from collections.abc import Iterator

from otel_evidence._checker.anchors import ABOVE, IN_KEY
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.sources import Origin
from otel_evidence._model import Code
from otel_evidence._text.words import GENERAL, terms

_MAX_TOKENS = 8


def detect(case: Case) -> Iterator[Proposal]:
    statement, found = case.statement, case.found
    label = terms(statement.label)
    every = set(statement.tokens(statement.body))
    body = every - GENERAL or every
    if not label or not 0 < len(body) <= _MAX_TOKENS or case.derivations or statement.items:
        return
    fields = [
        fact
        for fact, reach in found.facts.items()
        if fact.source.origin is Origin.RESULT
        and fact.reading.tokens
        and all(reach.get(term) == IN_KEY for term in label - GENERAL or label)
    ]
    if not fields:
        return

    def belonging(fact: Fact) -> float:
        reach = found.facts[fact]
        return round(
            sum(weight for a, weight in found.anchors.context.items() if reach.get(a, 0) >= ABOVE and a not in every), 6
        )

    def shared(fact: Fact) -> float:
        return len(body.intersection(found.anchors.among(fact.reading.tokens))) / len(body)

    own = max(fields, key=lambda fact: (belonging(fact), shared(fact), fact.source.index))
    other = max(fields, key=lambda fact: (shared(fact), belonging(fact)))
    if shared(own) < 1:
        traits = {
            "elsewhere": shared(other) - shared(own),
            "belongs": min(belonging(own) - (belonging(other) if other is not own else 0), 2) / 2,
            "displaced": not own.reading.tokens <= case.stated,
            "only_one": len(fields) == 1,
            "new": sum(token[0] not in "#=@" and not case.evidence.origins(token) for token in body) / len(body),
            "typed": sum(token[0] in "#=@" for token in body) / len(body),
            "all_matched": all(alignment.matches for alignment in case.alignments),
        }
        yield Proposal(
            "label.conflict",
            1 - shared(own),
            Code.VALUE_MISMATCH,
            statement.body,
            len(statement.text),
            (own,),
            own.shown(),
            traits=traits,
        )
