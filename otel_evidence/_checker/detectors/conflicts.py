"""What the detectors of values share: how sure a conflict is, and how it is put."""

from collections.abc import Mapping

from otel_evidence._checker.alignment import Alignment, Candidate, is_of_subject
from otel_evidence._checker.calculations import is_count, is_relative
from otel_evidence._checker.equality import look_alike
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


def kind_of(value: Value) -> str:
    if value.sort is not Sort.QUANTITY:
        return f"{value.sort} {value.unit}" if value.sort is Sort.CODE else value.sort.value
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
