"""Citation marks must point at a passage that exists, and that says what the statement does."""

from collections.abc import Iterator, Sequence

from otel_evidence._checker.citations import Passage, named_passages
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.readings import read_field
from otel_evidence._model import Code

_MAX_PASSAGE_CHARS = 6000
_MAX_PASSAGES = 40


def detect(case: Case) -> Iterator[Proposal]:
    statement, evidence = case.statement, case.evidence
    cited: list[Passage] = []
    for citation in statement.citations if statement.words else ():
        is_number = citation.target.isdigit()
        passages = (
            evidence.passages.get(str(int(citation.target)), [])
            if is_number
            else list(named_passages(evidence.results, citation.target))
        )
        if not passages and (evidence.passages or not is_number):
            yield Proposal("citation.unknown", 1.0, Code.UNKNOWN_SOURCE, citation.start, citation.end)
        cited += passages
    nearest = next((fact for fact in case.found.nearest(3) if fact.source in evidence.results), None)
    if not cited or nearest is None:
        return
    if not any(
        p.source is nearest.source and p.start <= nearest.field.end and nearest.field.start < p.end for p in cited
    ):
        there = set(case.found.anchors.among(nearest.reading.tokens)) & set(statement.tokens)
        lacking = there - _anchors_in(cited[:_MAX_PASSAGES], case)
        if lacking:
            strength = len(lacking) / len(there) + 0.5 * any(token[0] in "#=@" for token in lacking)
            mark = statement.citations[0]
            yield Proposal(
                "citation.wrong", strength, Code.WRONG_SOURCE, mark.start, mark.end, (nearest,), nearest.shown()
            )


def _anchors_in(passages: Sequence[Passage], case: Case) -> set[str]:
    texts = (passage.source.document.text[passage.start : passage.end][:_MAX_PASSAGE_CHARS] for passage in passages)
    return {anchor for text in texts for anchor in case.found.anchors.among(read_field.__wrapped__("", text).tokens)}
