"""Sorts a statement's signals into suspects, each with the features that the model has weights for."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from otel_evidence._checker.gate import acts, claim_chance, cues, logistic
from otel_evidence._checker.proposals import Detected, Proposal
from otel_evidence._text.cues import says

#: Kinds of signal that are common enough to be weighed by their own context. The others share one set of weights.
_KINDS = frozenset(["value", "swap", "name", "state", "words", "action"])
#: The rest are weighed by little else, so that their few examples are not explained away.
_PLAIN_KINDS = frozenset(["phrasing", "count", "address"])
_SHARING = ("swap", "action", "value", "name", "state")
_PLAIN_CONTEXT = frozenset(["prior", "gate.doubt", "answer.is_hedged", "answer.is_question"])
_PLAIN_CONTEXT |= {"setting.prompt", "setting.small", "setting.no_result", "setting.report"}
#: An answer on documents, or a report, differs so much from others that its context has weights of its own.
OWN_SETTINGS = ("setting.prose", "setting.chinese_prose", "setting.short_prose", "setting.report")
#: Each claim and each sum is one more chance for a rule to misfire, so a signal counts for less among many.
_CHANCES = ("answer.many_claims", "answer.many_sums")
#: An answer that retells and strays once mostly strays again, so these signals are weighed by these measures instead.
_OF_WORDING, _WHEN_RETOLD = ("words", "phrasing", "name", "flag"), ("answer.retells", "answer.many_sums")
#: Where an agent works from fields or a policy, a clause with this share of new words has a subject of its own.
_AT_WORK, _ADRIFT = ("setting.fields", "setting.prompt", "setting.translated"), 0.3
MEASURES = ("answer.", "evidence.", "setting.")
#: The rule under which a clause's own wording is weighed.
_WORDING = "gate.wording"
#: How telling an English word is that the model does not list.
_RARE = 2.3

#: The rule that it comes from, the name of its weight, and its size.
Feature = tuple[str, str, float]


class Suspect(NamedTuple):
    """One stretch of a statement with one kind of signal against it."""

    proposals: Sequence[Proposal]
    features: Sequence[Feature]


class _Clause(NamedTuple):
    context: Sequence[tuple[str, float]]
    wording: Sequence[Feature]


def suspects(
    detected: Detected, chance: float, gate: Mapping[str, float], telling: Mapping[str, float]
) -> Iterator[Suspect]:
    """`chance` is that of the statement's being a claim."""
    groups: dict[tuple[str, int], list[Proposal]] = {}
    for proposal in detected.proposals:
        if proposal.code:
            groups.setdefault((proposal.rule.partition(".")[0], proposal.start), []).append(proposal)
    if not groups:
        return
    context = [(p.rule, p.strength) for p in detected.proposals if p.rule.startswith(MEASURES) and p.strength]
    chances = [(rule, rule, size) for rule, size in context if rule in _CHANCES]
    retold = [(rule, rule, size) for rule, size in context if rule in _WHEN_RETOLD]
    retells = detected.strength("answer.retells")
    context = [(rule, size) for rule, size in context if rule not in (*_CHANCES, *_WHEN_RETOLD)]
    context += [("prior", 1.0), ("gate.no_claim", -math.log(max(chance, 0.01)) / 2)]
    setting = next(rule for rule, _ in context if rule.startswith("setting."))
    clauses: dict[int, _Clause] = {}
    for (kind, start), proposals in groups.items():
        at = detected.statement.clause_at(start)
        clause = clauses.get(at) or clauses.setdefault(at, _clause(detected, at, gate))
        place = (start, proposals[0].end) if kind == "name" else detected.statement.clauses[at]
        of_answer = retold if kind in _OF_WORDING and retells else chances
        if setting in _AT_WORK and proposals[0].traits.get("adrift", 0.0) > _ADRIFT:
            of_answer = [*of_answer, ("new.subject", "new.subject", 1.0)]
        kind = kind if kind in _KINDS or kind in _PLAIN_KINDS else "other"
        around = [pair for pair in (*context, *clause.context) if kind in _KINDS or pair[0] in _PLAIN_CONTEXT]
        around += _of_new_words(detected, *place, telling) if kind != "phrasing" else ()
        features = [(rule, f"{kind}*{rule}", size) for rule, size in around if size]
        if setting in OWN_SETTINGS:
            features += [(rule, f"{name}*{setting}", size) for rule, name, size in features if rule != setting]
        for proposal in {proposal.rule: proposal for proposal in proposals}.values():
            features += _of_signal(proposal, kind, setting)
        yield Suspect(proposals, [*features, *of_answer, *(clause.wording if kind != "phrasing" else ())])


def _clause(detected: Detected, at: int, gate: Mapping[str, float]) -> _Clause:
    statement = detected.statement
    start, end = statement.clauses[at]
    found = cues(statement, start, end)
    chance, size = claim_chance(statement, gate, start, end), 2 / math.sqrt(len(found))
    context = [
        ("gate.no_claim_in_clause", -math.log(max(chance, 0.01)) / 2),
        ("gate.doubt", math.sqrt(1 - chance)),
        ("answer.is_hedged", says("hypothetical", statement.lowered[start:end]) is not None),
        *((f"gate.{act}", 1.0) for act in acts(statement, start)),
    ]
    return _Clause(context, [(_WORDING, f"'{cue}", size) for cue in found])


def _of_new_words(detected: Detected, start: int, end: int, telling: Mapping[str, float]) -> list[tuple[str, float]]:
    """Any answer may bring "regarding" with it, and few bring "shuttle". A pair of characters may be no word at all."""
    new = {word.term for word in detected.statement.words if word.term in detected.new and start <= word.start < end}
    sizes = [telling.get(term, _RARE) for term in sorted(new) if term.isascii() or term in telling]
    if not sizes:
        return []
    many = math.sqrt(sum(logistic(2 * size) for size in sizes))
    return [("new.most_telling", max(sizes)), ("new.telling", sum(sizes) / len(sizes)), ("new.many_telling", many)]


def _of_signal(proposal: Proposal, kind: str, setting: str) -> list[Feature]:
    rule, traits = proposal.rule, [(trait, size) for trait, size in proposal.traits.items() if size]
    own = [(rule, 1.0), (f"{rule}*strength", proposal.strength), *((f"{rule}*{t}", size) for t, size in traits)]
    shared = [(f"{kind}*{trait}", size) for trait, size in traits] if kind in _SHARING else []
    return [(rule, name, size) for name, size in (*own, *shared, *((f"{name}*{setting}", s) for name, s in own))]
