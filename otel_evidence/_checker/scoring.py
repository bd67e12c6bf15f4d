"""Weighs a statement's signals into the risk that it is unsupported, with a model fitted on labelled replies."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from heapq import nlargest
from importlib.resources import files
from typing import NamedTuple

from otel_evidence._checker.field_choice import FieldWeights
from otel_evidence._checker.gate import acts, claim_chance, logistic
from otel_evidence._checker.proposals import Detected, Proposal
from otel_evidence._text.cues import says

#: Kinds of signal that are common enough to be weighed by their own context. The others share one set of weights.
_KINDS = frozenset(["value", "swap", "name", "state", "words", "action"])
#: The rest are weighed by little else, so that their few examples are not explained away.
_PLAIN_KINDS = frozenset(["phrasing", "count", "address"])
_SHARING = ("swap", "action", "value", "name", "state")
_PLAIN_CONTEXT = frozenset(
    [
        "prior",
        "gate.doubt",
        "answer.is_hedged",
        "answer.is_question",
        "setting.prompt",
        "setting.small",
        "setting.no_result",
    ]
)
#: An answer on documents differs so much from one on fields that its context has weights of its own.
_PROSE = ("setting.prose", "setting.chinese_prose")
#: Each claim and each sum is one more chance for a rule to misfire, so a signal counts for less among many.
CHANCES = ("answer.many_claims", "answer.many_sums")
_MAX_COUNTED = 8
MEASURES = ("answer.", "evidence.", "setting.")


class Suspect(NamedTuple):
    """One stretch of a statement with one kind of signal against it. Each feature has the rule that it comes from."""

    proposals: Sequence[Proposal]
    features: Sequence[tuple[str, str, float]]


class Risk(NamedTuple):
    #: That the statement is unsupported, and that it claims anything at all.
    unsupported: float
    is_claim: float
    #: The signals of the likeliest fault, and what each rule added to its log odds.
    leads: Sequence[Proposal]
    weights: Mapping[str, float]


@dataclass(frozen=True, slots=True)
class Model:
    #: The weights of the gate's cues, with its bias under "", and of the suspects' features.
    gate: Mapping[str, float]
    weights: Mapping[str, float]
    #: How little a second risky claim adds to an answer's risk.
    power: float = 2.0
    #: Calibration: what log odds are multiplied by, and what is added to them.
    slope: float = 1.0
    shift: float = 0.0
    #: From these scores up, an answer is uncertain and unsupported.
    doubt: float = 0.5
    threshold: float = 0.5
    #: For each sort of value, the weights by which its field is chosen.
    fields: FieldWeights = field(default_factory=dict)


@cache
def fitted() -> Model:
    return Model(**json.loads((files(__package__) / "model.json").read_bytes()))


def score(detected: Detected, model: Model) -> Risk:
    """A statement is sound only if each of its suspects is."""
    chance = claim_chance(detected.statement, model.gate)
    sound, worst = 1.0, -math.inf
    leads: Sequence[Proposal] = ()
    weights: dict[str, float] = {}
    for suspect in suspects(detected, chance, model):
        added: dict[str, float] = {}
        for rule, feature, size in suspect.features:
            added[rule] = added.get(rule, 0.0) + size * model.weights.get(feature, 0.0)
        odds = sum(added.values())
        sound *= logistic(-odds)
        if odds > worst:
            worst, leads, weights = odds, suspect.proposals, added
    odds = math.log(max(1 - sound, 1e-9) / sound)
    return Risk(logistic(model.slope * odds + model.shift), chance, leads, weights)


def together(risks: Iterable[float], model: Model) -> float:
    """An answer's risk: that of its worst claim, and somewhat more for each other that comes near it."""
    total = sum((risk / (1 - risk)) ** model.power for risk in nlargest(_MAX_COUNTED, risks))
    odds = total ** (1 / model.power)
    return float(odds / (1 + odds))


def suspects(detected: Detected, chance: float, model: Model) -> Iterator[Suspect]:
    statement = detected.statement
    if not any(proposal.code for proposal in detected.proposals):
        return
    context = [(p.rule, p.strength) for p in detected.proposals if p.rule.startswith(MEASURES) and p.strength]
    chances = [(rule, rule, size) for rule, size in context if rule in CHANCES]
    context = [(rule, size) for rule, size in context if rule not in CHANCES]
    context += [("prior", 1.0), ("gate.no_claim", -math.log(max(chance, 0.01)) / 2)]
    setting = next(rule for rule, _ in context if rule.startswith("setting."))
    groups: dict[tuple[str, int], list[Proposal]] = {}
    for proposal in detected.proposals:
        if proposal.code:
            groups.setdefault((proposal.rule.partition(".")[0], proposal.start), []).append(proposal)
    of_clause: dict[int, list[tuple[str, float]]] = {}
    for (kind, start), proposals in groups.items():
        at = statement.clause_at(start)
        if at not in of_clause:
            place = statement.clauses[at]
            part = claim_chance(statement, model.gate, *place) if len(statement.clauses) > 1 else chance
            is_hedged = says("hypothetical", statement.lowered[slice(*place)]) is not None
            of_clause[at] = [
                ("gate.no_claim_in_clause", -math.log(max(part, 0.01)) / 2),
                ("gate.doubt", math.sqrt(1 - part)),
                ("answer.is_hedged", is_hedged),
                *((f"gate.{act}", 1.0) for act in acts(statement, place[0])),
            ]
        kind = kind if kind in _KINDS or kind in _PLAIN_KINDS else "other"
        around = [
            (rule, size)
            for rule, size in (*context, *of_clause[at])
            if size and (kind in _KINDS or rule in _PLAIN_CONTEXT)
        ]
        features = [(rule, f"{kind}*{rule}", size) for rule, size in around]
        if setting in _PROSE and kind in _KINDS:
            features += [(rule, f"{name}*{setting}", size) for rule, name, size in features if rule != setting]
        for proposal in {proposal.rule: proposal for proposal in proposals}.values():
            rule = proposal.rule
            own = [(rule, 1.0), (f"{rule}*strength", proposal.strength)]
            own += [(f"{rule}*{trait}", size) for trait, size in proposal.traits.items() if size]
            features += [(rule, name, size) for name, size in own]
            features += [
                (rule, f"{kind}*{trait}", size) for trait, size in proposal.traits.items() if size and kind in _SHARING
            ]
            features += [(rule, f"{name}*{setting}", size) for name, size in own]
        yield Suspect(proposals, features + chances)
