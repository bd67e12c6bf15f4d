"""Checks each number, date, time and code of an answer."""

import re
from collections.abc import Iterator, Sequence

from otel_evidence._checker.arithmetic import Stated, derive
from otel_evidence._checker.binding import Binder, Binding
from otel_evidence._checker.budget import Budget
from otel_evidence._checker.claims import Clause
from otel_evidence._checker.equality import equal, is_part_of
from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.facts import Fact, Mention, Origin
from otel_evidence._checker.faults import Fault, wording
from otel_evidence._model import Code
from otel_evidence._text.acts import Act, says
from otel_evidence._text.units import family
from otel_evidence._text.values import Bound, Sort, Value
from otel_evidence._text.words import GENERAL, has_negation

#: Answers count their own points and sources freely: "two options", "three reviews".
_SMALL_COUNT = 12


class ValueRules:
    """Holds the values found right so far, which later ones may be worked out from."""

    def __init__(self, evidence: Evidence, binder: Binder, budget: Budget) -> None:
        self._evidence, self._binder, self._budget = evidence, binder, budget
        self._bindings: dict[Value, Binding] = {}
        self._stated: list[Stated] = []
        self._told = [Mention(value, fact) for fact in evidence.user_facts for value in fact.values]
        self._failed = [Mention(v, fact) for seen in evidence.failures for fact in seen.facts for v in fact.values]

    def check(self, clause: Clause, following: Sequence[Clause]) -> tuple[list[Fact], list[Fault]]:
        """The facts behind the clause's values, and its faults. A total may come before its parts, in `following`."""
        facts: list[Fact] = []
        faults = []
        unbound = []
        for value in clause.values:
            binding = self._bind(value, clause)
            if binding.match and self._counts_something_else(value, binding, binding.match):
                faults.append(
                    Fault(
                        Code.UNSUPPORTED_CLAIM, clause.shown, binding.match.fact, wording(binding.match), is_weak=True
                    )
                )
            elif binding.match is None or _is_coincidence(value, binding):
                unbound.append(value)
            elif _has_wrong_direction(value, clause, binding.match) or _has_wrong_bound(value, clause, binding.match):
                faults.append(Fault(Code.CONTRADICTION, clause.shown, binding.match.fact, wording(binding.match), True))
            else:
                facts.append(binding.match.fact)
                self._stated.append(Stated(value, (binding.match.fact,)))

        for value in unbound:
            binding = self._bindings[value]
            found = self._explain(value, clause, following, has_backing=len(clause.values) > 1 and bool(self._stated))
            if found is None and binding.match and not self._counted_rival(value):
                found = (binding.match.fact,)
            if found is not None:
                facts += found
                self._stated.append(Stated(value, found))
            elif fault := self._fault(value, clause, binding):
                faults.append(fault)
        return facts, faults or list(self._against_timetable(clause))

    def _against_timetable(self, clause: Clause) -> Iterator[Fault]:
        """Hours given for several days must hold on each of them."""
        times = [value for value in clause.values if value.sort is Sort.TIME]
        days = {value.readings for value in clause.values if value.sort is Sort.WEEKDAY}
        if len(times) < 2 or not days or says("varying", clause.lowered):
            return
        for day, fact in self._evidence.mentions[Sort.WEEKDAY]:
            hours = [value for value in fact.values if value.sort is Sort.TIME]
            if (
                fact.key
                and day.readings in days
                and not all(any(equal(time, hour) for time in times) for hour in hours)
            ):
                yield Fault(Code.VALUE_MISMATCH, clause.shown, fact, f"{fact.key}: {fact.text}", is_direct=True)
                return

    def bindings(self, clause: Clause) -> list[Binding]:
        return [self._bindings[value] for value in clause.values]

    def _bind(self, value: Value, clause: Clause) -> Binding:
        if value not in self._bindings:
            self._bindings[value] = self._binder.bind(value, clause)
        return self._bindings[value]

    def _explain(
        self, value: Value, clause: Clause, following: Sequence[Clause], has_backing: bool
    ) -> tuple[Fact, ...] | None:
        if echoed := self._echo(value, clause, has_backing):
            return (echoed,)
        if value.sort is Sort.QUANTITY and value.unit in (None, "count"):
            counted = self._count(value, clause)
            if counted is not None:
                return counted
        widely = not self._bindings[value].misplaced
        later = [
            Stated(other, (match.fact,))
            for below in (following if says("sum", clause.lowered) or says("difference", clause.lowered) else ())
            for other in below.values[:2]
            if other.sort is Sort.QUANTITY and (match := self._bind(other, below).match)
        ]
        return derive(value, clause, self._stated + later, self._evidence, self._budget, widely=widely) or None

    def _echo(self, value: Value, clause: Clause, has_backing: bool) -> Fact | None:
        """The user's words support repeating them, but no fact about the world, least of all against a tool."""
        self._budget.spend(len(self._told) + len(self._failed))
        told = next((m.fact for m in self._told if equal(value, m.value) or is_part_of(value, m)), None)
        if clause.act is not Act.STATEMENT:
            return told or next((m.fact for m in self._failed if equal(value, m.value) or is_part_of(value, m)), None)
        if (
            told is None
            or (value.sort is Sort.CODE and value.unit != "link")
            or _is_denied(value, clause)
            or says("attribution", clause.lowered)
        ):
            return told
        binding = self._bindings[value]
        if value.unit == "count":
            return None if self._counted_rival(value) and told.text.endswith("?") else told
        if says("comparison", clause.lowered[max(0, value.start - 12) : value.start]) and (
            value.sort is not Sort.QUANTITY or says("wish", told.text.lower())
        ):
            return told  # the user's own limit: "after 8 AM"
        if binding.rival and binding.shared and binding.rival.fact.source.origin is Origin.RESULT:
            is_unlike = has_backing and family(binding.rival.value.unit) != family(value.unit)
            return told if is_unlike or _is_wished(value, told) else None
        return told if has_backing or says("wish", told.text.lower()) else None

    def _count(self, value: Value, clause: Clause) -> tuple[Fact, ...] | None:
        """A count of the things that the answer lists, or of the entries of a list that fit the clause's words."""
        listed = sum(child.is_item for child in clause.block.children)
        if value.number in (listed, sum(other.sort is Sort.CODE for other in clause.values)) and value.number:
            return ()
        if value.noun in GENERAL and 1 < value.number == len(self._evidence.mentions[Sort.QUANTITY]):
            return ()
        near = clause.near(value)
        self._budget.spend(len(self._evidence.facts) * (1 + len(near)) * 0.2)
        for fact in self._evidence.facts:
            for term in near if fact.entries else ():
                fitting = sum(term in entry.terms for entry in fact.entries or ())
                if fitting and value.number in (fitting, len(fact.entries or ()) - fitting * _is_negated(term, clause)):
                    return (fact,)
        return None

    def _counts_something_else(self, value: Value, binding: Binding, match: Mention) -> bool:
        """Whether the number is there but what it counts is not: "250 stores" for 250 employees."""
        noun = value.noun
        if noun is None or binding.shared or value.number <= _SMALL_COUNT or value.step < 1 or not noun.isascii():
            return False
        is_new = noun not in GENERAL and noun not in self._evidence.vocabulary | self._evidence.user_vocabulary
        return is_new and any(term.isascii() and term.isalpha() for term in match.label() - GENERAL)

    def _counted_rival(self, value: Value) -> Mention | None:
        """A list or a count in a result that is named for what this value counts."""
        for mention in self._evidence.mentions[Sort.QUANTITY] if value.noun else ():
            named = mention.value.noun == value.noun or _is_count_of(value.noun, mention)
            if named and mention.value.unit in (None, "count") and mention.fact.source.origin is Origin.RESULT:
                return mention
        return None

    def _fault(self, value: Value, clause: Clause, binding: Binding) -> Fault | None:
        rival = self._counted_rival(value) or binding.rival
        opposed = rival is not None and (binding.shared > 0 or binding.misplaced or rival is not binding.rival)
        if _is_denied(value, clause) or says("scale", clause.lowered[max(0, value.start - 12) : value.end]):
            return None
        if not opposed and _is_loose(value, clause):
            return None
        if (
            value.sort is Sort.DATE
            and clause.show(value).isalpha()
            and clause.show(value).lower() in self._evidence.text
        ):
            return None
        if value.sort is Sort.CODE and value.name and len(value.name) < 60 and self._is_spelled_apart(value, clause):
            return None
        is_small = (
            value.unit in (None, "count", "duration") and value.sort is Sort.QUANTITY and value.number <= _SMALL_COUNT
        )
        is_weak = (is_small and not clause.show(value)[0].isdigit()) or binding.misplaced
        if rival is None or not (
            opposed
            or value.sort is Sort.CODE
            or (rival.value.unit and family(rival.value.unit) == family(value.unit))
            or value.sort is not Sort.QUANTITY
        ):
            return Fault(Code.UNSUPPORTED_CLAIM, clause.show(value), is_weak=is_weak)
        is_direct = opposed and value.sort is not Sort.CODE and binding.shared * 2 >= len(clause.near(value))
        return Fault(
            Code.VALUE_MISMATCH,
            clause.show(value),
            rival.fact,
            wording(rival),
            is_direct,
            is_weak and not (is_direct and binding.misplaced and binding.shared > 2),
        )

    def _is_spelled_apart(self, value: Value, clause: Clause) -> bool:
        """Whether the evidence has "UA 123" for UA123, or has the code as one part of a longer one."""
        pattern = "[ _#-]?".join(map(re.escape, value.name))
        self._budget.spend(300 + len(self._evidence.text) * 0.02)
        pattern += "" if re.fullmatch("[0-9a-f]{7,}", value.name) else "(?![a-z0-9])"  # a hash may be cut short
        keys = " ".join({fact.key for fact in self._evidence.facts if fact.key}).lower()
        return value.unit in ("identifier", "phone") and bool(
            re.search(f"(?<![a-z0-9]){pattern}", f"{self._evidence.text} {keys}")
        )


def _is_wished(value: Value, told: Fact) -> bool:
    """A date or a time that the user asked for may differ from the one on record."""
    return value.sort is not Sort.QUANTITY and says("wish", told.text.lower()) is not None


def _is_count_of(noun: str | None, mention: Mention) -> bool:
    fact = mention.fact
    return (
        fact.key is not None
        and noun in fact.label
        and (mention.value.unit == "count" or fact.label - GENERAL <= {noun})
    )


def _is_coincidence(value: Value, binding: Binding) -> bool:
    """Small counts are everywhere; one that shares no word with the answer proves little."""
    return value.unit == "count" and value.number <= _SMALL_COUNT and not binding.shared


def _is_loose(value: Value, clause: Clause) -> bool:
    """Whether the value needs no evidence so long as nothing says otherwise: "two ways", "try again in 5 minutes"."""
    if value.sort is Sort.WEEKDAY:
        return clause.act is not Act.STATEMENT
    if value.sort is not Sort.QUANTITY:
        return False
    if value.unit in (None, "count"):
        return (abs(value.number) <= _SMALL_COUNT and value.step == 1 and not clause.show(value).isdigit()) or (
            clause.act not in (Act.STATEMENT, Act.ECHO) and value.number < 1000
        )
    return clause.act is not Act.STATEMENT and value.unit == "duration" and bool(says("waiting", clause.lowered))


def _is_denied(value: Value, clause: Clause) -> bool:
    """Whether the answer names the value only to say that it is wrong: "not 14 days"."""
    return says("denial", clause.lowered[max(0, value.start - 20) : value.start]) is not None


def _is_negated(term: str, clause: Clause) -> bool:
    return any(word.term == term and word.negated for word in clause.words)


def _has_wrong_direction(value: Value, clause: Clause, match: Mention) -> bool:
    """Whether the answer has a signed change go the other way: "up 1.2%" for -1.2."""
    if value.sort is not Sort.QUANTITY or value.number < 0 or family(value.unit) == "degrees":
        return False
    before = clause.lowered[max(0, value.start - 16) : value.start]
    if match.value.number < 0:
        return bool(says("up", before)) or before.endswith("+")
    return (
        bool(says("down", before))
        and "to " not in before
        and bool(match.fact.key and says("change", match.fact.key.lower()))
    )


def _has_wrong_bound(value: Value, clause: Clause, match: Mention) -> bool:
    """Whether the answer turns a limit round and keeps the rest: "at least 23 kg" for "at most 23 kg"."""
    bounds = {value.bound, match.value.bound}
    if not (bounds & {Bound.ABOVE, Bound.AT_LEAST} and bounds & {Bound.BELOW, Bound.AT_MOST}):
        return False
    is_same_rule = clause.near(value) - GENERAL <= match.fact.terms
    return is_same_rule and has_negation(clause.lowered) == has_negation(match.fact.text)
