"""Whether the words around a number say that it was worked out."""

from dataclasses import replace

from otel_evidence._checker.equations import is_relative
from otel_evidence._checker.statements import Statement
from otel_evidence._text.cues import says
from otel_evidence._text.units import family
from otel_evidence._text.values import Sort, Value

_WORKINGS = ("sum", "difference", "average")
_MAX_COUNT = 5000


def is_worked_out(said: Value, statement: Statement) -> bool:
    above = statement.parent.lowered if statement.parent and not statement.parent.is_heading else ""
    wording = f"{statement.label.lower()} {statement.clause_text(said.start)} {above[-60:]}"
    is_settled = family(said.unit) in ("money", None) and says("settling", wording) is not None
    if said.unit == "percent" or is_settled or is_relative(said, statement):
        return True
    return any(says(cue, wording) for cue in _WORKINGS)


def is_told_as_result(said: Value, statement: Statement) -> bool:
    """The same by the words alone, so that a percent sign does not count."""
    return is_worked_out(replace(said, unit=None), statement)


def is_count(said: Value) -> bool:
    return said.sort is Sort.QUANTITY and said.unit in (None, "count") and said.step == 1 and said.number < _MAX_COUNT
