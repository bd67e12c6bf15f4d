"""Applies the rules to each clause of an answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from otel_evidence._checker.binding import Binder, Binding
from otel_evidence._checker.budget import Budget
from otel_evidence._checker.claims import Clause
from otel_evidence._checker.coverage import Coverage, measure
from otel_evidence._checker.deeds import deeds, witness
from otel_evidence._checker.equality import equal
from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.facts import Fact, Origin, Terms
from otel_evidence._checker.faults import Fault
from otel_evidence._checker.value_rules import ValueRules
from otel_evidence._checker.word_rules import contradictions, rests_on_null
from otel_evidence._model import Code
from otel_evidence._text.acts import Act, says
from otel_evidence._text.states import find_states
from otel_evidence._text.values import Sort
from otel_evidence._text.words import GENERAL, has_negation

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


def rule_on(clauses: Sequence[Clause], evidence: Evidence, budget: Budget) -> Iterator[tuple[Clause, Ruling | None]]:
    """Each clause in turn, with no ruling if it claims nothing."""
    binder = Binder(evidence, budget)
    values = ValueRules(evidence, binder, budget)
    size = sum(len(clause.words) for clause in clauses)
    is_personal = any(says("first or second person", clause.lowered) for clause in clauses[:12])
    is_conversation = evidence.prose_bytes < _SHORT_PROSE_BYTES and (is_personal or size < _SHORT_ANSWER_WORDS)
    for at, clause in enumerate(clauses):
        if not needs_evidence(clause) or _reports_failure(clause, evidence):
            yield clause, None
            continue
        facts, faults = values.check(clause, clauses[at + 1 : at + 1 + _LOOK_AHEAD])
        ruling = Ruling(clause, facts, faults, bindings=values.bindings(clause), is_conversation=is_conversation)
        if clause.act is Act.STATEMENT:
            _check_statement(ruling, evidence, binder, budget)
        if not is_conversation:
            ruling.doubts = [fault for fault in ruling.faults if fault.is_weak]
            ruling.faults = [fault for fault in ruling.faults if not fault.is_weak]
        yield clause, ruling if _is_claim(ruling) else None


def _check_statement(ruling: Ruling, evidence: Evidence, binder: Binder, budget: Budget) -> None:
    clause = ruling.clause
    for verb, by_agent in deeds(clause):
        budget.spend(len(evidence.facts) * 1.5)
        if seen := witness(verb, by_agent, clause, evidence):
            ruling.is_witnessed = True
            ruling.facts += sorted(seen.facts, key=lambda fact: -len(fact.terms & clause.terms))[:1]
        elif by_agent or _is_about_the_user(clause) or not evidence.has_results:
            ruling.faults.append(Fault(Code.UNPERFORMED_ACTION, clause.shown))
    if _only_introduces(clause):
        return
    if clause.values and ":" in clause.text and len(clause.words) <= 4 and _is_all_known(clause, evidence):
        budget.spend(30 + len(evidence.flags))
        ruling.faults += [] if ruling.is_witnessed else contradictions(clause, (), evidence, binder)
        return  # a label and its value, as most lines of a list are
    coverage = measure(clause, evidence, budget)
    budget.spend(60 + len(evidence.flags) * 3 + sum(len(fact.text) for fact in coverage.nearest) * 0.5)
    if not ruling.is_witnessed:  # or else the records from before the deed would contradict it
        ruling.faults += contradictions(clause, coverage.nearest, evidence, binder)
    ruling.rests_on_null = rests_on_null(clause, evidence)
    is_verdict = _is_bare_verdict(clause) or (bool(evidence.failures) and bool(says("of the user", clause.lowered)))
    if coverage.specific or clause.values or ruling.faults or coverage.in_one > 0.5 or is_verdict:
        ruling.coverage = coverage
        ruling.facts += coverage.nearest[: 1 + (coverage.in_one < 0.5 and not ruling.facts)]
        is_beyond_prompt = not ruling.facts or (
            is_verdict and coverage.in_one < 0.6 and says("of the user", clause.lowered) and _is_about_the_user(clause)
        )
        if (
            not evidence.has_results
            and not ruling.faults
            and not ruling.is_witnessed
            and (is_beyond_prompt or _has_nothing(evidence))
        ):
            ruling.faults.append(Fault(Code.UNSUPPORTED_CLAIM, clause.shown))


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


def _is_bare_verdict(clause: Clause) -> bool:
    """Whether a clause of everyday words still says something of a thing: "The item is available"."""
    return says("verdict", clause.lowered) is not None or any(
        state.unit == "progress" for state in find_states(clause.lowered)
    )


def _is_all_known(clause: Clause, evidence: Evidence) -> bool:
    return all(word.term in evidence.vocabulary or word.term in GENERAL for word in clause.words)


def _has_nothing(evidence: Evidence) -> bool:
    return all(seen.is_empty for seen in evidence.outcomes)


def _is_about_the_user(clause: Clause) -> bool:
    return bool(says("personal", clause.lowered)) or any(value.sort is Sort.CODE for value in clause.values)


def _reports_failure(clause: Clause, evidence: Evidence) -> bool:
    """Whether the clause only says that a call failed or found nothing, or why."""
    empty = [seen for seen in evidence.outcomes if seen.is_empty]
    if not evidence.failures and not empty:
        return False
    told = [fact for seen in (*evidence.failures, *empty) for fact in seen.facts]
    known = [value for fact in (*told, *evidence.user_facts) for value in fact.values]
    about = frozenset().union(*(seen.about for seen in (*evidence.failures, *empty)), evidence.user_vocabulary)
    for value in clause.values:
        if not any(equal(value, other) for other in known[:200]) and f"#{value.name}" not in about:
            return False
    if empty and says("nothing", clause.lowered) and (not evidence.outcomes[len(empty) :] or clause.terms & about):
        return True
    if not evidence.failures:
        return False
    specific = clause.terms - GENERAL
    if says("failure", clause.lowered) or says("not done", clause.lowered):
        return True
    is_negative = has_negation(clause.lowered) or any(word.negated for word in clause.words)
    if any(deeds(clause)) and not is_negative:
        return False
    shared = {word.term for word in clause.words} & _terms_of_errors(told) - about
    same_way = is_negative or not any(has_negation(fact.text) for fact in told)
    return bool(shared) and same_way and len(specific - shared - about) <= len(shared)


def _terms_of_errors(facts: Sequence[Fact]) -> Terms:
    return frozenset().union(*(fact.terms for fact in facts if fact.source.origin is Origin.ERROR))
