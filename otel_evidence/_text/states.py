"""Finds states that rule each other out, such as shipped and cancelled, or red and blue."""

import re
from collections.abc import Iterator

from otel_evidence._text.lexicon import WORD_EDGE, any_of, rows
from otel_evidence._text.spelling import is_chinese
from otel_evidence._text.values import Sort, Value

_STATES = {
    phrase: (family, state.split(", ")[0].lstrip("="))
    for family, row in rows("states")
    for state in row.split(" | ")
    for phrase in state.split(", ")
}
_STATES |= {f"已经{phrase[1:]}": state for phrase, state in _STATES.items() if phrase[0] == "已"}
_ANYWHERE = any_of(phrase for phrase in _STATES if phrase[0] != "=")
_PREDICATE = any_of(phrase[1:] for phrase in _STATES if phrase[0] == "=")
# The second kind counts as a whole field or cell, or as in "is done,"; not in "Done!" or "is normal practice".
_STATE = re.compile(
    rf"{WORD_EDGE}{_ANYWHERE}{WORD_EDGE}"
    rf"|^\W{{0,4}}({_PREDICATE})(?=$| - )"
    rf"|\b(?:is|are|was|were|set to|still|now|already|been|ha(?:ve|s)(?: all| both)?) "
    rf"({_PREDICATE})(?=$|[.,;)]| and | but )"
)


def find_states(lowered: str) -> Iterator[Value]:
    for match in _STATE.finditer(lowered.replace("_", " ")):
        if match[0] == "成功" and is_chinese(lowered[match.end() :][:1]) and lowered[match.end()] != "了":
            continue  # 成功取消 says how, not what
        group = match.lastindex or 0
        family, name = _STATES["=" * bool(group) + match[group]]
        yield Value(Sort.STATE, *match.span(group), family, name=name)
