"""The stages that one answer goes through. Each takes what those before it made, and changes none of it."""

from collections.abc import Sequence
from dataclasses import replace

from otel_evidence._checker.context import align_together, place
from otel_evidence._checker.decision import Decision, Losses, decide
from otel_evidence._checker.derivation import derive
from otel_evidence._checker.detectors.registry import detect
from otel_evidence._checker.evidence import EvidenceIndex
from otel_evidence._checker.field_choice import choose_fields
from otel_evidence._checker.gate import may_claim
from otel_evidence._checker.proposals import Case, Detected
from otel_evidence._checker.scoring import Model, score
from otel_evidence._checker.search import find_evidence
from otel_evidence._checker.statements import Statement, split_statements

ANSWER_TOO_LONG = "the answer is too long to check in full"
MAX_ANSWER_CHARS, MAX_STATEMENTS, MAX_VALUES = 100_000, 600, 2000


def run_stages(answer: str, evidence: EvidenceIndex, losses: Losses, model: Model, threshold: float) -> Decision:
    claims, is_whole = split_claims(answer, model)
    scored = [(one, score(one, model)) for one in examine(claims, evidence, model)]
    return decide(answer, scored, losses if is_whole else replace(losses, unread=ANSWER_TOO_LONG), model, threshold)


def split_claims(answer: str, model: Model) -> tuple[list[Statement], bool]:
    """The statements that may claim something, and whether that is all of them."""
    statements: list[Statement] = []
    room = MAX_VALUES
    for statement in split_statements(answer[:MAX_ANSWER_CHARS]):
        statements.append(statement)
        room -= len(statement.values)
        if room < 0 or len(statements) > MAX_STATEMENTS:
            break
    is_whole = len(answer) <= MAX_ANSWER_CHARS and len(statements) <= MAX_STATEMENTS and room >= 0
    kept = statements if is_whole else statements[:-1]  # the last may end in half a number
    return [statement for statement in kept if may_claim(statement, model.gate)], is_whole


def examine(claims: Sequence[Statement], evidence: EvidenceIndex, model: Model) -> list[Detected]:
    """Everything that comes before the score, whose weights are fitted to what this gives."""
    found = [find_evidence(claim, evidence) for claim in claims]
    aligned, supports = align_together(found, evidence)
    placed = place(choose_fields(aligned, evidence, model.fields), supports)
    derived = derive(placed, evidence, model.formulas)
    return [detect(Case(one, derivations, evidence)) for one, derivations in zip(placed, derived, strict=True)]
