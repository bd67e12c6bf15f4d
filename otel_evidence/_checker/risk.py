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
from otel_evidence._text.spelling import is_chinese

Features = dict[str, float]
_ON_WHOLE_ANSWER = ("answer_claims", "answer_new_share", "answer_new_words", "answer_to_evidence", "evidence_size")

WEIGHTS: Mapping[str, float] = json.loads((files(__package__) / "model.json").read_text(encoding="utf-8"))["weights"]
#: The least score of an answer that a rule refutes, and of one with a claim that is mostly new words.
REFUTED, INVENTED = 0.8, 0.7


def bounded(score: float, floor: float, is_conversation: bool) -> float:
    """Lifts a score to the rules' floor, keeping the order of those lifted.

    On a short reply the model mistakes free paraphrase for invention, so there it stays below what the rules find.
    """
    if floor:
        return max(score, floor + score / 50)
    return min(score, 0.6 + score / 11) if is_conversation else score


def is_invented(ruling: Ruling) -> bool:
    """Whether a claim brings in a name, a perk or a whole subject that the evidence has no word for."""
    clause, coverage = ruling.clause, ruling.coverage
    if coverage is None:
        return False
    share = coverage.new / (coverage.specific or 1)
    if coverage.new_names and coverage.specific <= 6:
        return True
    if not ruling.is_conversation:
        return False
    if clause.block.label and clause.block.children and not clause.values:
        return False  # the heading of a table's row
    may_be_perk = coverage.new >= 0.9 and share >= 0.3 and len(clause.values) < 4
    if may_be_perk and says("grant", clause.lowered) and not any(word.negated for word in clause.words):
        return True
    if clause.values or ruling.is_witnessed:
        return coverage.new >= (6 if _spells_out_key(ruling) else 3) and share >= 0.7
    # A claim that keeps close to one sentence is likely to be that sentence in other words.
    if coverage.in_one * len(clause.terms) >= 4 and (coverage.nearest[0].key is None or is_chinese(clause.text)):
        return share >= 0.7
    return (coverage.new >= 2 and share >= 0.5) or (coverage.new >= 0.9 and share >= 0.9 and coverage.anywhere <= 0.34)


def _spells_out_key(ruling: Ruling) -> bool:
    """Whether the claim's words may just be those for a field that has its value, under a short or English key."""
    fields = [binding.match.fact for binding in ruling.bindings if binding.match and binding.match.fact.key]
    is_translated = is_chinese(ruling.clause.text)
    return any(fact.is_cryptic or (is_translated and not is_chinese(fact.key or "")) for fact in fields)


def risk(features: Features) -> float:
    logit = sum([WEIGHTS.get(name, 0.0) * value for name, value in features.items() if value])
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
        "answer_is_conversation": float(any(ruling.is_conversation for ruling in rulings)),
        "evidence_fields": evidence.field_share,
        "evidence_size": math.log1p(len(evidence.vocabulary)) / 5,
    }
    answer["answer_new_words"] = math.log1p(sum(coverage.new for coverage in measured))
    answer["answer_to_evidence"] = math.log((specific + 5) / (len(evidence.vocabulary) + 5))
    shares = {"fields": evidence.field_share, "conversation": answer["answer_is_conversation"]}
    answer |= {f"{kind}*{name}": share * answer[name] for kind, share in shares.items() for name in _ON_WHOLE_ANSWER}
    return [answer | _own_features(ruling, evidence) for ruling in rulings]


def _own_features(ruling: Ruling, evidence: Evidence) -> Features:
    clause, coverage = ruling.clause, ruling.coverage
    codes = [fault.code for fault in ruling.faults]
    features = {
        "wrong_value": float(Code.VALUE_MISMATCH in codes),
        "wrong_values": math.log1p(codes.count(Code.VALUE_MISMATCH)),
        "missing_value": float(Code.UNSUPPORTED_CLAIM in codes),
        "contradicted": float(Code.CONTRADICTION in codes),
        "contradicted_by_field": float(
            any(f.code is Code.CONTRADICTION and f.fact and f.fact.key for f in ruling.faults)
        ),
        "doubted_value": float(any(doubt.code is not Code.CONTRADICTION for doubt in ruling.doubts)),
        "doubted_flag": float(any(doubt.fact is not None and doubt.fact.truth is not None for doubt in ruling.doubts)),
        "doubted_wording": float(any(doubt.code is Code.CONTRADICTION for doubt in ruling.doubts)),
        "values_among_equals": math.log1p(sum(binding.equals for binding in ruling.bindings)) / 2,
        "values_outfitted": math.log1p(sum(binding.betters > 0 for binding in ruling.bindings)),
        "values_not_found": math.log1p(sum(binding.match is None for binding in ruling.bindings)),
        "false_extremes": math.log1p(_false_extremes(ruling)),
        "values": math.log1p(len(clause.values)),
    }
    features |= _crossed("fields", evidence.field_share, features)
    if coverage is None:
        return features | {"no_wording": 1.0}
    wording = {
        "words": math.log1p(len(clause.words)),
        "new_names": math.log1p(len(coverage.new_names)),
        "negated": float(any(word.negated for word in clause.words)),
        "nothing_new": float(coverage.new < 0.9),
        "new_words": math.log1p(coverage.new),
        "new_share": coverage.new / (coverage.specific + 0.5),
        "not_anywhere": 1 - coverage.anywhere,
        "not_in_one": 1 - coverage.in_one,
        "not_in_three": 1 - coverage.in_three,
        "not_paired": 1 - coverage.paired,
        "not_verbatim": 1 - coverage.verbatim,
    }
    features |= wording | {
        "rests_on_null": float(ruling.rests_on_null),
        "grants": min(1.0, coverage.new) if coverage.new and says("grant", clause.lowered) else 0.0,
        "denies_null": float(ruling.rests_on_null and any(word.negated for word in clause.words)),
        "admits_ignorance": float(bool(says("ignorance", clause.lowered))),
        "new_among_examples": math.log1p(coverage.new) * bool(says("enumeration", clause.lowered)),
        "witnessed": float(ruling.is_witnessed),
        "hedged": float(bool(says("hypothetical", clause.lowered))),
        "extreme": float(bool(says("extreme", clause.lowered))) * evidence.field_share,
        "about_the_text": float(bool(says("commentary", clause.lowered))),
    }
    # A sentence cannot copy a field as it can a sentence, and pairs of characters match less readily than stems.
    features |= _crossed("fields", evidence.field_share, wording)
    if ruling.is_conversation:
        features["conversation*values"] = float(bool(clause.values))
        features |= _crossed("conversation", 1.0, wording)
    if is_chinese(clause.text):
        features |= {"chinese": 1.0} | _crossed("chinese", 1.0, wording)
    return features


def _crossed(kind: str, share: float, features: Features) -> Features:
    """The features again, as far as the claim is of this kind. One that is left out counts as zero."""
    return {f"{kind}*{name}": value * share for name, value in features.items() if value} if share else {}


def _false_extremes(ruling: Ruling) -> int:
    """How many values the claim calls a high, a low or the end of a range, when the evidence goes beyond them."""
    clause = ruling.clause
    return sum(
        binding.is_middling and bool(says("extreme", clause.before(value, 45)))
        for value, binding in zip(clause.values, ruling.bindings, strict=True)
    )
