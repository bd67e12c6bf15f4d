"""Works out a sum that the answer writes out, such as "2 x $180 + $95 = $455"."""

import re
from collections.abc import Sequence

from otel_evidence._checker.statements import Statement
from otel_evidence._text.values import Sort, Value

# What stands between two numbers of a sum: " nights x ", "/kg + ", " + 儿童"
_JOINT = re.compile(r"(?:/?[^\W0-9]{1,12}| [^\W0-9]{1,12}){0,2}? ?([-+×*/÷]|(?<= )x(?= )) ?(?:[^\W0-9]{1,12} ?){0,2}")
_EQUALS = re.compile(r"(?:/?[^\W0-9]{1,12}| [^\W0-9]{1,12}){0,2} ?[=≈] ?(?:约|about )?")
# An operator that is spelled out: " nights at ", " plus ", 晚每晚
_IN_WORDS = re.compile(r"[^,:;=]{0,24}(?:\b(?:at|plus|minus|less|times|and|of|by)\b|[@加减乘除每按和])[^,:;=]{0,16}")
_MORE = re.compile(r"[-+×*/÷()^²]|\bx\b")


def result_before(said: Value, statement: Statement) -> float | None:
    """None unless the whole of a plain sum stands before the value's equals sign, and nothing is added after it."""
    text = statement.lowered
    if (
        said.sort is not Sort.QUANTITY
        or ("=" not in text and "≈" not in text)
        or _MORE.match(text[said.end :].lstrip())
    ):
        return None
    terms = [value for value in statement.values if value.end <= said.start and value.sort is Sort.QUANTITY]
    if not terms or not _EQUALS.fullmatch(text, terms[-1].end, said.start):
        return None
    chain = [terms.pop()]
    signs: list[str] = []
    while terms and (joint := _JOINT.fullmatch(text, terms[-1].end, chain[0].start)):
        chain.insert(0, terms.pop())
        signs.insert(0, joint[1])
    is_cut = _MORE.search(text[: chain[0].start].rpartition(":")[2][-4:]) or (
        terms and _IN_WORDS.fullmatch(text, terms[-1].end, chain[0].start)
    )
    is_mixed = len({value.scale for value in (*chain, said) if value.unit == said.unit}) > 1
    is_rate = any(
        value.unit == "percent" != said.unit and sign in "+-" for sign, value in zip(signs, chain[1:], strict=True)
    )
    return _evaluate(chain, signs, said) if signs and not (is_cut or is_mixed or is_rate) else None


def _evaluate(chain: Sequence[Value], signs: Sequence[str], said: Value) -> float | None:
    first, *rest = (value.number / (100 if value.unit == "percent" != said.unit else 1) for value in chain)
    terms = [first]
    for sign, number in zip(signs, rest, strict=True):
        if sign in "+-":
            terms.append(number if sign == "+" else -number)
        elif sign in "/÷":
            if not number:
                return None
            terms[-1] /= number
        else:
            terms[-1] *= number
    return sum(terms)
