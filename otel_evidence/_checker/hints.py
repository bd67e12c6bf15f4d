"""Where the values around one were found: in which records, columns, lines and results."""

from collections.abc import Sequence

from otel_evidence._checker.alignment import Candidate
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.mates import PEERS, Mate
from otel_evidence._text.clauses import are_alike
from otel_evidence._text.values import Sort, Value

Features = dict[str, float]

#: Values in these relations mostly describe the same thing.
_CLOSE = frozenset(["part", "lead", "row", "cell", "detail"])
_MAX_VOTES, _FEW_PLACES, _NEAR_CHARS = 12, 3, 90


class Hints:
    def __init__(self, value: Value, mates: Sequence[Mate]) -> None:
        self._value = value
        self._votes: dict[object, Features] = {}
        self._strength: dict[object, float] = {}
        self._beside: list[tuple[str, Fact]] = []
        sizes: dict[str, int] = {}
        for mate in mates:
            sizes[mate.relation] = sizes.get(mate.relation, 0) + 1
        for mate in mates:
            if matches := mate.alignment.matches[:_MAX_VOTES]:
                self._count(mate, matches, 1 / sizes[mate.relation])

    def rank(self, one: Candidate) -> float:
        """Rough and quick, to pick the candidates that are worth weighing."""
        strength = self._strength.get
        hinted = min(3.0, strength(one.fact.holder.thing, 0.0)) + min(2.0, strength(_column(one), 0.0))
        return one.fit + one.copied + hinted + min(0.5, strength(one.fact.source, 0.0))

    def support(self, one: Candidate) -> float:
        return min(2.0, self._strength.get(one.fact.holder.thing, 0.0))

    def features(self, one: Candidate) -> Features:
        fact, column = one.fact, _column(one)
        thing, is_row = fact.holder.thing, fact.holder.is_one_of_many
        found: Features = {}
        for what in (thing, fact.source, column, fact, (fact, one.value)):
            found.update(self._votes.get(what, ()))
        of_thing, of_column = self.support(one) / 2, min(2.0, self._strength.get(column, 0.0)) / 2
        of_outer = min(2.0, self._strength.get(thing.parent.thing, 0.0)) / 2 if thing.parent else 0.0
        if of_either := max(of_thing, of_outer):
            found["within thing"], found["thing of many"] = of_outer, of_thing * is_row
            found["thing and column"], found["thing and key"] = of_either * of_column, of_either * one.attribute
        elif is_row:
            found["no thing of many"] = 1.0
        for name, other in self._beside:
            if other.source is fact.source and other is not fact:
                gap = fact.field.start - other.field.start
                found[f"{'after' if gap > 0 else 'before'} {name} {abs(gap) < _NEAR_CHARS}"] = 1.0
        return found

    def _count(self, mate: Mate, matches: Sequence[Candidate], part: float) -> None:
        """`part` is the mate's share of all that stand in its relation."""
        relation, sort = mate.relation, mate.alignment.value.sort
        is_peer, is_close, is_name = relation in PEERS, relation in _CLOSE, sort in (Sort.NAME, Sort.CODE)
        voter = relation if is_peer else f"{relation} {'name' if is_name else sort}"
        # Lines of a block that give things of different kinds, as a time and a fare, are of one record.
        is_close |= relation == "block" and not are_alike(self._value, mate.alignment.value)
        things = dict.fromkeys(match.fact.holder.thing for match in matches)
        sharing: dict[object, int] = {}
        for thing in things:
            sharing[thing.source] = sharing.get(thing.source, 0) + 1
        for thing in things:
            share = (part if is_peer else 1.0) / sharing[thing.source]
            self._vote(thing, f"thing of {voter}", share, 1.5 if is_close else 0.0 if is_peer else 0.4)
            if is_close:
                self._vote(thing, "thing of close", share)
            if thing.parent and thing.parent.thing not in things:
                self._vote(thing.parent.thing, f"around {voter}", share)
        for source in sharing:
            self._vote(source, f"result of {relation}", part, 0.3)
        for column in dict.fromkeys(map(_column, matches)) if is_peer else ():
            self._vote(column, f"column of {relation}", part, 0.5 if relation == "listed" else 2.0)
        best = matches[:_FEW_PLACES]
        for match in best:
            self._vote((match.fact, match.value), f"place of {relation}", 1 / len(best))
            if is_close:
                self._vote(match.fact, f"line of {relation}", 1 / len(best))
        if len(matches) <= _FEW_PLACES and (abs(mate.step) == 1 or (is_close and is_name)):
            self._beside += [(f"{relation} {mate.step}", match.fact) for match in matches]

    def _vote(self, what: object, name: str, share: float, worth: float = 0.0) -> None:
        votes = self._votes.setdefault(what, {})
        votes[name] = min(2.0, votes.get(name, 0.0) + share)
        if worth:
            self._strength[what] = self._strength.get(what, 0.0) + share * worth


def _column(one: Candidate) -> tuple[str, str, int]:
    """A field's key or, in a line of text, the value's place among the others."""
    fact, values = one.fact, one.fact.reading.values
    if fact.field.key and not fact.is_prose:
        return fact.source.name, fact.field.key, 0
    return fact.source.name, fact.field.key, values.index(one.value) + 1 if one.value in values else -1
