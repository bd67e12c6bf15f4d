"""Weighs a statement's signals into the risk that it is unsupported, with a model fitted on labelled replies."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from heapq import nlargest
from importlib.resources import files
from typing import NamedTuple

from otel_evidence._checker.field_choice import FieldWeights
from otel_evidence._checker.gate import claim_chance, logistic
from otel_evidence._checker.proposals import Detected, Proposal
from otel_evidence._checker.suspects import suspects

_MAX_COUNTED = 8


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
    #: The weights by which a value's field is chosen.
    fields: FieldWeights = field(default_factory=FieldWeights)
    #: The weights by which a calculation is chosen.
    formulas: Mapping[str, float] = field(default_factory=dict)
    #: For each term, how much it speaks against an answer that the evidence lacks it.
    telling: Mapping[str, float] = field(default_factory=dict)


@cache
def fitted() -> Model:
    parts = json.loads((files(__package__) / "model.json").read_bytes())
    return Model(**parts | {"fields": FieldWeights(*parts["fields"])})


def score(detected: Detected, model: Model) -> Risk:
    """A statement is sound only if each of its suspects is."""
    chance = claim_chance(detected.statement, model.gate)
    sound, worst = 1.0, -math.inf
    leads: Sequence[Proposal] = ()
    weights: dict[str, float] = {}
    for suspect in suspects(detected, chance, model.gate, model.telling):
        added: dict[str, float] = {}
        for rule, feature, size in suspect.features:
            if weight := model.weights.get(feature):
                added[rule] = added.get(rule, 0.0) + size * weight
        odds = sum(added.values())
        sound *= logistic(-odds)
        if odds > worst:
            worst, leads, weights = odds, suspect.proposals, added
    odds = math.log(max(1 - sound, 1e-9) / sound)
    return Risk(logistic(model.slope * odds + model.shift), chance, leads, weights)


def together(risks: Iterable[float], power: float) -> float:
    """An answer's risk: that of its worst claim, and somewhat more for each other that comes near it."""
    total = sum((risk / (1 - risk)) ** power for risk in nlargest(_MAX_COUNTED, risks))
    odds = total ** (1 / power)
    return float(odds / (1 + odds))


def power_for(claims: Sequence[Detected], model: Model) -> float:
    """In an answer that retells, faults come in numbers, so its risks add up."""
    retold = sum(one.strength("answer.retells") for one in claims)
    return model.power / 2 if 2 * retold > len(claims) else model.power
