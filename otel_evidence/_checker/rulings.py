"""Applies the rules to each clause of an answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from otel_evidence._checker.binding import Binder, Binding
from otel_evidence._checker.budget import Budget
from otel_evidence._checker.claims import Clause
from otel_evidence._checker.coverage import Coverage, measure
from otel_evidence._checker.deeds import deeds, witness
from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.facts import Fact, Origin
from otel_evidence._checker.failures import reports_failure
from otel_evidence._checker.faults import Fault
from otel_evidence._checker.flags import rests_on_null
from otel_evidence._checker.value_rules import ValueRules
from otel_evidence._checker.word_rules import contradictions
from otel_evidence._model import Code
from otel_evidence._text.acts import Act, says
from otel_evidence._text.spelling import is_chinese
from otel_evidence._text.states import find_states
from otel_evidence._text.values import Sort
from otel_evidence._text.words import GENERAL

_LOOK_AHEAD = 8
_SHORT_PROSE_BYTES = 600
_SHORT_ANSWER_WORDS = 25


@dataclass(slots=True)
class Ruling:
    """What the rules make of one claim. Those with `coverage` go on to the risk model."""

    clause: Clause
    facts: list[Fact]
    faults: list[Fault] = field(default_factory=list)
    #: Faults too weak to stand alone.
    doubts: list[Fault] = field(default_factory=list)
    bindings: list[Binding] = field(default_factory=list)
    coverage: Coverage | None = None
    rests_on_null: bool = False
    is_witnessed: bool = False
    #: The answer is a reply, which has little cause to use words of its own, and not an essay on documents.
    is_conversation: bool = False


def needs_evidence(clause: Clause) -> bool:
    """Whether a clause may claim something."""
    if clause.values:
        return clause.act is not Act.QUESTION
    if clause.act is not Act.STATEMENT or not clause.words or says("topic", clause.lowered):
        return False
    return any(deeds(clause)) or not _only_introduces(clause)


def rule_on(clauses: Sequence[Clause], evidence: Evidence, budget: Budget) -> Iterator[Ruling]:
    """A ruling on each clause that claims something."""
    binder = Binder(evidence, budget, clauses)
    values = ValueRules(evidence, binder, budget)
    is_conversation = _is_conversation(clauses, evidence)
    for at, clause in enumerate(clauses):
        if not needs_evidence(clause) or reports_failure(clause, evidence, budget):
            continue
        facts, faults = values.check(clause, clauses[at + 1 : at + 1 + _LOOK_AHEAD])
        ruling = Ruling(clause, facts, faults, bindings=values.bindings(clause), is_conversation=is_conversation)
        if clause.act is Act.STATEMENT:
            _check_deeds(ruling, evidence, budget)
            if not _only_introduces(clause):
                _check_wording(ruling, evidence, binder, budget)
        if not is_conversation:
            ruling.doubts = [fault for fault in ruling.faults if fault.is_weak]
            ruling.faults = [fault for fault in ruling.faults if not fault.is_weak]
        if _is_claim(ruling):
            yield ruling


def _is_conversation(clauses: Sequence[Clause], evidence: Evidence) -> bool:
    if evidence.prose_bytes >= _SHORT_PROSE_BYTES:
        return False
    is_short = sum(len(clause.words) for clause in clauses) < _SHORT_ANSWER_WORDS
    # The model knows Chinese answers on prose only, and would take the words for English keys as invented.
    return is_short or any(
        is_chinese(c.text) or says("first or second person", c.lowered) for c in (*clauses[:12], *clauses[-2:])
    )


def _check_deeds(ruling: Ruling, evidence: Evidence, budget: Budget) -> None:
    clause = ruling.clause
    for verb, by_agent in deeds(clause):
        budget.spend(len(evidence.facts) * 1.5 + len(evidence.outcomes) * 15)
        if seen := witness(verb, by_agent, clause, evidence):
            ruling.is_witnessed = True
            ruling.facts += sorted(seen.facts, key=lambda fact: -len(fact.terms & clause.terms))[:1]
        elif by_agent or _is_about_the_user(clause) or not evidence.has_results:
            ruling.faults.append(Fault(Code.UNPERFORMED_ACTION, clause.shown))


def _check_wording(ruling: Ruling, evidence: Evidence, binder: Binder, budget: Budget) -> None:
    clause = ruling.clause
    coverage = None if _is_labelled_value(clause, evidence) else measure(clause, evidence, budget)
    nearest = coverage.nearest if coverage else ()
    budget.spend(50 + len(evidence.flags) * 3 + len(evidence.names) * 0.2 + sum(len(f.text) for f in nearest) * 0.4)
    if not ruling.is_witnessed:  # or else the records from before the deed would contradict it
        ruling.faults += contradictions(clause, nearest, evidence, binder)
    if coverage is None:
        return
    if coverage.specific or clause.values or ruling.faults or coverage.in_one > 0.5 or _is_verdict(clause, evidence):
        ruling.coverage = coverage
        ruling.rests_on_null = rests_on_null(clause, evidence)
        # The same key in another record adds nothing to the quotes that the values have.
        unquoted = clause.terms.difference(*[f.terms for f in ruling.facts if f.source.origin is not Origin.USER])
        ruling.facts += [fact for fact in coverage.carriers if not unquoted.isdisjoint(fact.terms)]
        if not (evidence.has_results or ruling.faults or ruling.is_witnessed or _rests_on_prompt(ruling, evidence)):
            ruling.faults.append(Fault(Code.UNSUPPORTED_CLAIM, clause.shown))


def _rests_on_prompt(ruling: Ruling, evidence: Evidence) -> bool:
    """A prompt can give a rule, but not how things stand with "your order"."""
    clause = ruling.clause
    if not ruling.facts or all(seen.is_empty for seen in evidence.outcomes):
        return False
    is_personal = bool(says("of the user", clause.lowered)) and _is_about_the_user(clause)
    return not (is_personal and _is_verdict(clause, evidence) and ruling.coverage and ruling.coverage.in_one < 0.6)


def _is_claim(ruling: Ruling) -> bool:
    """An offer or a request claims something only through a value that a tool gave, or that nobody did."""
    if ruling.faults or ruling.coverage or ruling.is_witnessed:
        return True
    has_amount = any(value.unit != "identifier" for value in ruling.clause.values)
    told = any(fact.source.origin in (Origin.RESULT, Origin.PROMPT) for fact in ruling.facts)
    return told and ruling.clause.act is not Act.REFUSAL and (has_amount or ruling.clause.act is Act.STATEMENT)


def _only_introduces(clause: Clause) -> bool:
    """A heading, a lead-in such as "Here are the details:", or a report of having looked."""
    return clause.block.is_heading or clause.lowered.endswith(":") or bool(says("introduction", clause.lowered))


def _is_verdict(clause: Clause, evidence: Evidence) -> bool:
    """Whether a clause of everyday words still says how things stand: "The item is available"."""
    if says("verdict", clause.lowered) or (evidence.failures and says("of the user", clause.lowered)):
        return True
    return any(state.unit == "progress" for state in find_states(clause.lowered))


def _is_labelled_value(clause: Clause, evidence: Evidence) -> bool:
    """A line such as "Price: $5", whose few words need no measuring."""
    if not clause.values or ":" not in clause.text or len(clause.words) > 4:
        return False
    return all(word.term in evidence.vocabulary or word.term in GENERAL for word in clause.words)


def _is_about_the_user(clause: Clause) -> bool:
    return bool(says("personal", clause.lowered)) or any(value.sort is Sort.CODE for value in clause.values)
