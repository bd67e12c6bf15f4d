"""Finds states that rule each other out, such as shipped and cancelled, or red and blue."""

import re
from collections.abc import Iterator

from otel_evidence._text.lexicon import any_of, rows
from otel_evidence._text.spelling import is_chinese
from otel_evidence._text.values import Sort, Value

_STATES = {
    phrase: (family, state.split(", ")[0])
    for family, row in rows("states")
    for state in row.split(" | ")
    for phrase in state.split(", ")
}
_STATE = re.compile(rf"(?:(?<![a-z])|(?![a-z])){any_of(_STATES)}(?:(?![a-z])|(?<![a-z]))")


def find_states(lowered: str) -> Iterator[Value]:
    for match in _STATE.finditer(lowered.replace("_", " ")):
        if match[0] == "成功" and is_chinese(lowered[match.end() :][:1]) and lowered[match.end()] != "了":
            continue  # 成功取消 says how, not what
        family, name = _STATES[match[0]]
        yield Value(Sort.STATE, *match.span(), family, name=name)
