"""What the detectors of values share: how sure a conflict is, and how it is put."""

import math
from collections.abc import Mapping, Sequence

from otel_evidence._checker.alignment import Alignment, Candidate, is_of_subject
from otel_evidence._checker.calculations import is_count
from otel_evidence._checker.derivation import Derivation
from otel_evidence._checker.equality import look_alike
from otel_evidence._checker.equations import is_relative
from otel_evidence._checker.implied import CELL
from otel_evidence._checker.operations import is_constant
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._model import Code
from otel_evidence._text.units import CURRENCIES
from otel_evidence._text.values import Bound, Sort, Value


def lack(rule: str, strength: float, value: Value, traits: Mapping[str, float] | None = None) -> Proposal:
    return Proposal(rule, strength, Code.UNSUPPORTED_CLAIM, value.start, value.end, traits=traits or {})


def conflict(
    rule: str,
    strength: float,
    value: Value,
    other: Candidate,
    traits: Mapping[str, float] | None = None,
    *,
    is_direct: bool = False,
) -> Proposal:
    code = Code.CONTRADICTION if value.sort is Sort.STATE else Code.VALUE_MISMATCH
    seen = other.fact.shown(other.value)
    return Proposal(rule, strength, code, value.start, value.end, (other.fact,), seen, is_direct, traits or {})


def is_direct(alignment: Alignment, rival: Candidate, case: Case) -> bool:
    """Whether the rival is the same field of the same subject."""
    said, seen = alignment.value, rival.value
    if said.bound is not Bound.EXACT or not is_of_subject(rival, alignment, case.found):
        return False
    if is_relative(said, case.statement) and not rival.copied:
        return False
    if said.unit == "percent" and seen and seen.unit is None and abs(seen.number) > 1:
        return False
    if rival.fact.is_prose or not rival.fact.reading.key_tokens:
        return rival.attribute >= 0.6 and seen is not None and look_alike(said, seen)
    return rival.attribute >= 0.5


def is_beside(rival: Candidate, alignment: Alignment, alignments: Sequence[Alignment]) -> bool:
    """Whether the statement gives that value too in the same breath, as "from 10:00 to 11:00" does."""
    alike = (other for other in alignments if other is not alignment and other.value.sort is alignment.value.sort)
    return any(match.fact is rival.fact and match.value is rival.value for other in alike for match in other.matches)


def chances_of(alignment: Alignment) -> dict[str, float]:
    """How surely a field was meant, and one that gives another value."""
    if alignment.chances is None:
        return {"no_choice": 1.0}
    own, other, none = alignment.chances
    return {
        "other_expected": other,
        "other_sure": _surprise(1 - other),
        "none_expected": none,
        "none_unlikely": _surprise(none),
        "own_unlikely": _surprise(own) if alignment.matches else 0.0,
        "both_unlikely": _surprise(own + none),
    }


def reckoned(alignment: Alignment, case: Case) -> dict[str, float]:
    """How much likelier than by chance an amount is if it was worked out, and how surely another was expected."""
    reckoning = case.reckonings.get(alignment.value)
    if reckoning is None:
        return {}
    ratio = math.log(reckoning.own / reckoning.coincidence + reckoning.unknown + 1e-3)
    none = alignment.chances.none if alignment.chances else 1.0
    return {
        "reckoned": 1.0,
        "has_operands": sum(not is_constant(one.kind) for one in reckoning.problem.operands) > 1,
        "follows": min(max(ratio, 0.0), 5.0) / 2,
        "does_not_follow": min(max(-ratio, 0.0), 5.0) / 2,
        "neither_copied_nor_follows": min(max(-ratio - math.log(none + 1e-3), 0.0), 8.0) / 3,
        "own_result": math.sqrt(reckoning.own),
        "other_result": reckoning.other,
        "no_known_result": reckoning.unknown,
        "particular": -math.log(reckoning.coincidence) / 4,
    }


def sureness_of(derived: Derivation | None) -> float:
    return 0.3 + _surprise(derived.chance) / 2 if derived else 0.0


def _surprise(chance: float) -> float:
    return -math.log(max(chance, 0.0) + 0.001) / 3


def kind_of(value: Value) -> str:
    if value.sort is not Sort.QUANTITY:
        return f"{value.sort} {value.unit}" if value.sort is Sort.CODE or value.unit == CELL else value.sort
    if value.unit not in (None, "count"):
        return (
            value.unit if value.unit in ("percent", "duration") else "money" if value.unit in CURRENCIES else "measure"
        )
    if 1800 < value.number < 2100 and value.step == 1:
        return "year"
    return "count" if is_count(value) and value.number <= 20 else "number"


def particularity(value: Value) -> float:
    """From 1 for a round or hedged figure up to 3 for one that nobody would say by the way."""
    if value.sort is Sort.QUANTITY:
        return (1 + 0.4 * min(value.significant_digits, 5)) * (1.0 if value.bound is Bound.EXACT else 0.6)
    if value.sort is Sort.CODE:
        return 1.0 if value.unit == "file" or len(value.name) < 4 else 2.0 if value.unit == "identifier" else 3.0
    if value.sort is Sort.DATE and value.readings[0][-1]:
        return 3.0
    return 1.0 if value.sort is Sort.WEEKDAY else 2.0
