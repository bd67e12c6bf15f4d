"""The fitted model: how likely a claim is to be unsupported, from how its words and values fared.

benchmarks/train.py writes the weights in model.json.
"""

import json
import math
from collections.abc import Mapping, Sequence
from importlib.resources import files

from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.rulings import Ruling
from otel_evidence._model import Code
from otel_evidence._text.acts import says
from otel_evidence._text.folding import is_chinese

Features = dict[str, float]

WEIGHTS: Mapping[str, float] = json.loads((files(__package__) / "model.json").read_text(encoding="utf-8"))["weights"]


def risk(features: Features) -> float:
    logit = sum(WEIGHTS.get(name, 0.0) * value for name, value in features.items())
    return 1 / (1 + math.exp(-max(-30.0, min(30.0, logit))))


def describe(rulings: Sequence[Ruling], evidence: Evidence) -> list[Features]:
    """The features of each claim."""
    measured = [ruling.coverage for ruling in rulings if ruling.coverage]
    specific = sum(coverage.specific for coverage in measured)
    answer = {
        "bias": 1.0,
        "answer_claims": math.log(len(rulings) or 1),
        "answer_new_share": sum(coverage.new for coverage in measured) / (specific + 1),
        "answer_verbatim": sum(coverage.verbatim for coverage in measured) / (len(measured) or 1),
        "evidence_fields": evidence.field_share,
        "evidence_size": math.log1p(len(evidence.vocabulary)) / 5,
    }
    return [answer | _own_features(ruling, evidence) for ruling in rulings]


def _own_features(ruling: Ruling, evidence: Evidence) -> Features:
    clause, coverage = ruling.clause, ruling.coverage
    codes = [fault.code for fault in ruling.faults]
    features = {
        "wrong_value": float(Code.VALUE_MISMATCH in codes),
        "wrong_values": math.log1p(codes.count(Code.VALUE_MISMATCH)),
        "missing_value": float(Code.UNSUPPORTED_CLAIM in codes),
        "contradicted": float(Code.CONTRADICTION in codes),
        "contradicted_by_field": float(any(f.code is Code.CONTRADICTION and f.fact and f.fact.key for f in ruling.faults)),
        "values": math.log1p(len(clause.values)),
    }
    if coverage is None:
        return features | {"no_wording": 1.0}
    wording = {
        "words": math.log1p(len(clause.words)),
        "new_words": math.log1p(coverage.new),
        "new_share": coverage.new / (coverage.specific + 0.5),
        "not_anywhere": 1 - coverage.anywhere,
        "not_in_one": 1 - coverage.in_one,
        "not_in_three": 1 - coverage.in_three,
        "not_paired": 1 - coverage.paired,
        "not_verbatim": 1 - coverage.verbatim,
    }
    features |= wording | {
        "new_names": math.log1p(len(coverage.new_names)),
        "rests_on_null": float(ruling.rests_on_null),
        "witnessed": float(ruling.is_witnessed),
        "negated": float(any(word.negated for word in clause.words)),
        "hedged": float(bool(says("hypothetical", clause.lowered))),
        "about_the_text": float(bool(says("commentary", clause.lowered))),
    }
    # A sentence cannot copy a field as it can a sentence, and pairs of characters match less readily than stems.
    features |= {f"fields*{name}": value * evidence.field_share for name, value in wording.items()}
    if is_chinese(clause.text):
        features |= {"chinese": 1.0} | {f"chinese*{name}": value for name, value in wording.items()}
    return features
