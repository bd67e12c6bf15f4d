"""The sets of a table's rows that a statement may speak of, each with what picks it out."""

from collections.abc import Iterator
from itertools import combinations

from otel_evidence._checker.alignment import Alignment
from otel_evidence._checker.search import Found
from otel_evidence._checker.tables import Table
from otel_evidence._text.values import Bound, Sort

_MAX_PICKED, _MAX_LIMITS = 8, 2

Rows = frozenset[int]


def groups_of(table: Table, alignment: Alignment, found: Found) -> dict[Rows, list[str]]:
    groups: dict[Rows, list[str]] = {}
    for rows, sign in _groups(table, alignment, found):
        if rows and sign not in groups.setdefault(rows, []):
            groups[rows].append(sign)
    return groups


def _groups(table: Table, alignment: Alignment, found: Found) -> Iterator[tuple[Rows, str]]:
    statement, whole = found.statement, frozenset(range(len(table.rows)))
    clause = statement.clause_at(alignment.value.start)
    denied = {word.term for word in statement.words if word.negated and statement.clause_at(word.start) == clause}
    picked: dict[str, set[int]] = {}
    for at, tokens in enumerate(table.tokens):
        for anchor in found.anchors.among(tokens):
            is_code = len(anchor) > 3  # a number such as 503 names a kind of row, and 5 does not
            if (anchor[0] != "=" or is_code) and alignment.weights.get(anchor, 0.0) >= 0.4:
                picked.setdefault(anchor, set()).add(at)
    ranked = sorted(picked, key=lambda anchor: (-alignment.weights[anchor], anchor))
    some = {anchor: frozenset(picked[anchor]) for anchor in ranked[:_MAX_PICKED] if picked[anchor] != whole}
    yield whole, f"all rows {int(3 * max(map(alignment.weights.__getitem__, some), default=0))}"
    for anchor, rows in some.items():
        yield rows, f"rows named {int(4 * alignment.weights[anchor])} {anchor in denied}"
        yield whole - rows, f"rows not named {anchor in denied}"
    if len(some) > 1:
        yield frozenset().union(*some.values()), "rows named at all"
        yield from ((one & other, "rows named twice") for one, other in combinations(some.values(), 2))

    for fact, rows in table.classes:
        keys = found.anchors.among(fact.reading.key_tokens)
        is_no = fact.reading.truth is False or fact.reading.is_null
        sign = f"{bool(keys)} {is_no or fact.reading.truth} {is_no == bool(denied)}"
        yield from ((rows, f"rows alike {sign}"), (whole - rows, f"rows unlike {sign}"))

    limits = [one for one in statement.values if one.sort is Sort.QUANTITY and one is not alignment.value]
    for limit in [one for one in limits if one.bound not in (Bound.EXACT, Bound.ABOUT)][:_MAX_LIMITS]:
        is_floor = limit.bound in (Bound.ABOVE, Bound.AT_LEAST)
        for cells in table.columns.values():
            rows = frozenset(cell.row for cell in cells if (cell.value.number > limit.number) is is_floor)
            yield from [(rows, "rows within a limit")] if rows != whole else ()
