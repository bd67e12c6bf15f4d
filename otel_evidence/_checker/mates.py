"""What stands around a statement or a value in an answer: its row, its column, its heading, the sentences beside it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from otel_evidence._checker import expectations
from otel_evidence._checker.alignment import Alignment
from otel_evidence._checker.search import Found
from otel_evidence._checker.statements import Statement
from otel_evidence._text.clauses import segment
from otel_evidence._text.values import Sort, Value

#: Values in these relations stand in the same place of rows that are built alike.
PEERS = frozenset(["label", "item", "cousin", "listed"])
_MAX_PEERS, _MAX_NEAR, _MAX_NEIGHBOURS = 3, 8, 6

#: A statement, and how it stands to another.
Neighbour = tuple[str, Statement]


class Aligned(NamedTuple):
    found: Found
    alignments: Sequence[Alignment]
    neighbours: Sequence[Neighbour]


class Mate(NamedTuple):
    relation: str
    alignment: Alignment
    #: For a peer, how many places later it comes.
    step: int = 0


def neighbours(statements: Sequence[Statement]) -> list[list[Neighbour]]:
    children: dict[Statement | None, list[Statement]] = {}
    for statement in statements:
        children.setdefault(statement.parent, []).append(statement)
    known = set(statements)
    return [[pair for pair in _around(statement, children) if pair[1] in known] for statement in statements]


def _around(statement: Statement, children: Mapping[Statement | None, Sequence[Statement]]) -> Iterator[Neighbour]:
    """Items with labels of their own describe one thing together, until a label comes again."""
    if parent := statement.parent:
        yield "row" if parent.is_item else "parent", parent
        yield from [("grandparent", parent.parent)] if parent.parent else ()
    for child in children.get(statement, ())[:_MAX_NEIGHBOURS]:
        yield "detail" if child.label else "child", child
    siblings = children[parent]
    at = siblings.index(statement)
    labels = {statement.label}
    before, after = siblings[max(0, at - _MAX_NEIGHBOURS) : at], siblings[at + 1 : at + 1 + _MAX_NEIGHBOURS]
    for name, side in (("before", before[::-1]), ("after", after)):
        for step, other in enumerate(side):
            if statement.label and other.label and other.label not in labels:
                labels.add(other.label)
                yield "cell" if parent and parent.is_item else "block", other
            elif step < 3:
                yield "sibling" if statement.is_item and other.is_item else "near" if step else name, other
            else:
                break


class Mates:
    """For each value of an answer, the others that may tell where it comes from."""

    def __init__(self, answer: Sequence[Aligned]) -> None:
        self._values = {one.found.statement: one.alignments for one in answer}
        self._places: dict[Alignment, list[tuple[str, list[Alignment], int]]] = {}
        columns: dict[object, list[Alignment]] = {}
        for statement, alignments in self._values.items():
            seen: dict[object, int] = {}
            for alignment in alignments:
                kind = _kind(alignment.value)
                seen[kind] = place = seen.get(kind, 0) + 1
                for relation, column in _columns(statement, alignment.value, place):
                    peers = columns.setdefault((relation, kind, column), [])
                    self._places.setdefault(alignment, []).append((relation, peers, len(peers)))
                    peers.append(alignment)

    def of(self, alignment: Alignment, claim: Aligned) -> Iterator[Mate]:
        for relation, peers, at in self._places[alignment]:
            near = range(max(0, at - _MAX_PEERS), min(len(peers), at + 1 + _MAX_PEERS))
            yield from (Mate(relation, peers[other], other - at) for other in near if other != at)
        statement, own, value = claim.found.statement, claim.alignments, alignment.value
        start, end = segment(statement.lowered, value, [one.value for one in own])
        at, clause = own.index(alignment), statement.clause_at(value.start)
        for one in own[max(0, at - _MAX_NEAR) : at + 1 + _MAX_NEAR]:
            is_supposed = one.value.sort is Sort.STATE and statement.supposes(one.value.start)
            if (one.value.end <= value.start or value.end <= one.value.start) and not is_supposed:
                is_in_part = start <= one.value.start < end
                relation = "lead" if one.value.end <= statement.body else "part" if is_in_part else "apart"
                yield Mate(relation if statement.clause_at(one.value.start) == clause else f"far {relation}", one)
        for relation, other in claim.neighbours:
            yield from (Mate(relation, one) for one in self._values[other][:_MAX_NEAR])


def _kind(value: Value) -> tuple[Sort, str | None]:
    return value.sort, None if value.sort is Sort.NAME else expectations.kind(value)


def _columns(statement: Statement, value: Value, place: int) -> Iterator[tuple[str, object]]:
    yield "listed", statement
    parent = statement.parent
    if statement.label and value.start >= statement.body:
        yield "label", (statement.label, place)
    if statement.is_item:
        yield "item", (parent, place)
        if parent and parent.is_item and not statement.label:
            yield "cousin", (parent.parent, place)
