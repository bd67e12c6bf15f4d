"""Checks each number, date, time and code of an answer."""

import re
from collections.abc import Iterator, Sequence

from otel_evidence._checker import counts
from otel_evidence._checker.arithmetic import derive, follows_from_answer
from otel_evidence._checker.binding import Binder, Binding
from otel_evidence._checker.budget import Budget
from otel_evidence._checker.claims import Clause
from otel_evidence._checker.equality import equal, is_part_of
from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.facts import Fact, Mention, Origin, Terms
from otel_evidence._checker.faults import Fault, wording
from otel_evidence._checker.pool import Stated, is_rate
from otel_evidence._model import Code
from otel_evidence._text.acts import Act, says
from otel_evidence._text.units import family
from otel_evidence._text.values import Bound, Sort, Value
from otel_evidence._text.words import GENERAL, has_negation, name_words

# "9f3c2ab", which may be the start of a longer one.
_HASH = re.compile("[0-9a-f]{7,}")
# "p99", which is often the end of a name such as HighLatencyP99.
_PERCENTILE = re.compile("p[0-9]{2,3}")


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
        first = len(self._stated)
        faults, open_values = [], []
        for value in clause.values:
            binding = self._bind(value, clause)
            match = binding.match
            if match is None or counts.is_coincidence(value, binding):
                open_values.append(value)
            elif counts.counts_something_else(value, clause, binding, self._evidence):
                faults.append(Fault(Code.UNSUPPORTED_CLAIM, clause.shown, match.fact, wording(match), is_weak=True))
            elif _has_wrong_direction(value, clause, match) or _has_wrong_bound(value, clause, match):
                faults.append(Fault(Code.CONTRADICTION, clause.shown, match.fact, wording(match), is_direct=True))
            else:
                self._stated.append(Stated(value, (match.fact,)))

        # Twice, since one may follow from another that comes after it.
        for _ in range(min(2, len(open_values))):
            open_values = [value for value in open_values if not self._settle(value, clause, following)]
        faults += [self._fault(value, clause) for value in open_values if not self._is_excused(value, clause)]
        facts = [fact for known in self._stated[first:] for fact in known.facts]
        return facts, faults or list(self._against_timetable(clause))

    def bindings(self, clause: Clause) -> list[Binding]:
        return [self._bindings[value] for value in clause.values]

    def _bind(self, value: Value, clause: Clause) -> Binding:
        if value not in self._bindings:
            self._bindings[value] = self._binder.bind(value, clause)
        return self._bindings[value]

    def _settle(self, value: Value, clause: Clause, following: Sequence[Clause]) -> bool:
        """Looks for other grounds for a value that no fact plainly gives."""
        self._budget.spend(len(self._told) + len(self._failed) + len(self._evidence.facts) * 0.6)
        binding = self._bindings[value]
        facts: tuple[Fact, ...] | None = None
        if echoed := self._echo(value, clause) or self._day_of_month(value, clause):
            facts = (echoed,)
        elif value.sort is Sort.QUANTITY and value.unit in (None, "count"):
            facts = counts.tally(value, clause, self._evidence)
        if facts is None and binding.match:
            rival = counts.counted_rival(value, self._evidence)
            facts = (binding.match.fact,) if rival is None or equal(value, rival.value) else None
        if facts is None:
            facts = self._work_out(value, clause, following) or None
        if facts is not None:
            self._stated.append(Stated(value, facts))
        return facts is not None

    def _day_of_month(self, value: Value, clause: Clause) -> Fact | None:
        """18日 is read as eighteen days, but may be the eighteenth."""
        if value.unit != "duration" or not clause.show(value)[:-1].isdigit() or clause.show(value)[-1] != "日":
            return None
        if clause.lowered.startswith(("内", "以内", "之内"), value.end):
            return None
        dates = self._evidence.mentions[Sort.DATE]
        return next((fact for date, fact in dates if date.readings[0][2] == value.number), None)

    def _work_out(self, value: Value, clause: Clause, following: Sequence[Clause]) -> tuple[Fact, ...]:
        looks_ahead = says("sum", clause.lowered) or says("difference", clause.lowered)
        later = [
            Stated(other, (match.fact,))
            for below in (following if looks_ahead else ())
            for other in below.values[:2]
            if other.sort is Sort.QUANTITY and (match := self._bind(other, below).match)
        ]
        binding = self._bindings[value]
        near = clause.near(value)
        is_equation = len(clause.values) > 2 and clause.before(value, 2) == "= "
        if binding.misplaced or is_equation or (binding.rival and _is_named_for(binding.rival.fact, near)):
            self._budget.spend(100 + len(self._evidence.mentions[Sort.QUANTITY]) * 4)
            return follows_from_answer(value, clause, later + self._stated, self._evidence)
        is_disputed = (
            binding.rival is not None and value.unit != "duration" and _disputes(binding.rival, binding.shared, near)
        )
        return derive(value, clause, later + self._stated, self._evidence, self._budget, is_disputed=is_disputed)

    def _echo(self, value: Value, clause: Clause) -> Fact | None:
        """The user's words support repeating them, but no fact about the world, least of all against a tool."""
        told = _find(value, self._told)
        if clause.act is not Act.STATEMENT or (value.unit == "identifier" and has_negation(clause.lowered)):
            return told or _find(value, self._failed)
        if told is None or _is_plainly_the_users(value, clause):
            return told
        if value.unit == "count":
            return None if counts.counted_rival(value, self._evidence) and told.text.endswith("?") else told

        is_wish = says("wish", told.text.lower()) is not None
        is_amount = value.sort is Sort.QUANTITY
        if says("comparison", clause.before(value, 12)) and (is_wish or not is_amount):
            return told  # the user's own limit: "after 8 AM"
        has_backing = len(clause.values) > 1 and bool(self._stated)
        binding = self._bindings[value]
        if binding.rival and binding.shared and binding.rival.fact.source.origin is Origin.RESULT:
            is_unlike = family(binding.rival.value.unit) != family(value.unit)
            return told if (is_unlike and has_backing) or (is_wish and not is_amount) else None
        said = told.text.lower()
        is_own = family(value.unit) == "money" and says("own affairs", said) and not says("hearsay", said)
        return told if has_backing or is_wish or (is_own and self._evidence.has_results and "?" not in said) else None

    def _is_excused(self, value: Value, clause: Clause) -> bool:
        """Whether the answer does not assert the value, or the evidence has it in a form that we do not read."""
        if _is_denied(value, clause) or says("scale", clause.before(value, 12) + clause.show(value)):
            return True
        if value.sort is Sort.DATE:
            _, month, day = value.readings[0]
            short = rf"(?:{month:02}-{day:02}|0?{month}/0?{day})(?![0-9/-])"  # without a year we read no date there
            self._budget.spend(200 + len(self._evidence.text) * 0.03)
            if day and re.search(f"(?<![0-9/-]){short}", self._evidence.text):
                return True
            return clause.show(value).isalpha() and clause.show(value).lower() in self._evidence.text
        if _PERCENTILE.fullmatch(value.name):
            return value.name in self._evidence.text or self._is_spelled_apart(value.name)
        if value.sort is Sort.CODE:
            return value.unit in ("identifier", "phone") and len(value.name) < 60 and self._is_spelled_apart(value.name)
        return _is_loose(value, clause) and not self._opponent(value)

    def _opponent(self, value: Value) -> Mention | None:
        """What the evidence says instead, if it is about the same thing."""
        binding = self._bindings[value]
        is_opposed = binding.shared > 0 or binding.misplaced
        if value.unit == "count" and binding.rival and binding.rival.value.unit not in (None, "count"):
            is_opposed = False
        counted = counts.counted_rival(value, self._evidence)
        return counted if counted and not equal(value, counted.value) else binding.rival if is_opposed else None

    def _fault(self, value: Value, clause: Clause) -> Fault:
        binding = self._bindings[value]
        opponent = self._opponent(value)
        is_direct = bool(opponent) and value.sort is not Sort.CODE and binding.shared * 2 >= len(clause.near(value))
        is_vague = value.sort is Sort.QUANTITY and value.number <= counts.SMALL and clause.show(value)[0].isalpha()
        is_weak = is_vague or (binding.misplaced and not (is_direct and binding.shared > 2))
        rival = opponent or binding.rival
        if rival and (opponent or value.sort is not Sort.QUANTITY or family(rival.value.unit) == family(value.unit)):
            return Fault(Code.VALUE_MISMATCH, clause.show(value), rival.fact, wording(rival), is_direct, is_weak)
        return Fault(Code.UNSUPPORTED_CLAIM, clause.show(value), is_weak=is_weak)

    def _is_spelled_apart(self, code: str) -> bool:
        """Whether the evidence has "UA 123" for UA123, or has the code as one part of a longer one."""
        self._budget.spend(400 + len(self._evidence.text) * 0.03)
        ending = "" if _HASH.fullmatch(code) else "(?![a-z0-9])"
        keys = " ".join({fact.key for fact in self._evidence.facts if fact.key}).lower()
        pattern = f"(?<![a-z0-9]){'[ _#-]?'.join(map(re.escape, code))}{ending}"
        return code[-2:] in (text := f"{self._evidence.text} {keys}") and re.search(pattern, text) is not None

    def _against_timetable(self, clause: Clause) -> Iterator[Fault]:
        """Hours given for several days must hold on each of them."""
        times = [value for value in clause.values if value.sort is Sort.TIME]
        days = {value.readings for value in clause.values if value.sort is Sort.WEEKDAY}
        if len(times) < 2 or not days or says("varying", clause.lowered):
            return
        for day, fact in self._evidence.mentions[Sort.WEEKDAY]:
            hours = [value for value in fact.values if value.sort is Sort.TIME and fact.key and day.readings in days]
            if not all(any(equal(time, hour) for time in times) for hour in hours):
                yield Fault(Code.VALUE_MISMATCH, clause.shown, fact, f"{fact.key}: {fact.text}", is_direct=True)
                return


def _is_named_for(fact: Fact, near: Terms) -> bool:
    """Whether a field's key is the answer's own phrase, as `price_difference` is: then the tool has done the sum."""
    key = fact.key or ""
    return key.isascii() and len(near.intersection(word.term for word in name_words(key))) > 1


def _disputes(rival: Mention, shared: int, near: Terms) -> bool:
    """Whether the rival is the evidence's value for this very thing, and no rate that it may be a multiple of."""
    if is_rate(rival):
        return shared >= len(near) - 1 > 0
    if rival.fact.source.origin is Origin.PROMPT:
        return shared > 1 and shared * 3 >= len(near)
    names_record = rival.fact.key is not None and shared > 1 and shared * 2 >= len(near - GENERAL)
    return names_record or (shared * 2 >= len(near) and bool(rival.label() & near or shared == len(near) > 0))


def _find(value: Value, mentions: Sequence[Mention]) -> Fact | None:
    return next((m.fact for m in mentions if equal(value, m.value) or is_part_of(value, m)), None)


def _is_plainly_the_users(value: Value, clause: Clause) -> bool:
    is_number = value.unit in (None, "count") and value.number >= 10_000 and clause.show(value).isdigit()
    is_name = is_number or (value.sort is Sort.CODE and value.unit != "link")
    return (
        is_name
        or clause.before(value, 5) == "your "
        or (value.unit is None and says("new", clause.before(value, 60)) is not None)
        or _is_denied(value, clause)
        or says("attribution", clause.lowered) is not None
    )


def _is_loose(value: Value, clause: Clause) -> bool:
    """Whether the value needs no evidence so long as nothing says otherwise: "two ways", "try again in 5 minutes"."""
    if value.sort is not Sort.QUANTITY:
        return value.sort is Sort.WEEKDAY and clause.act is not Act.STATEMENT
    if value.unit not in (None, "count", "duration") and clause.show(value).lower().startswith("one "):
        return True  # "one euro buys …"
    if value.unit not in (None, "count"):
        return clause.act is not Act.STATEMENT and value.unit == "duration" and bool(says("waiting", clause.lowered))
    is_small_word = value.number <= counts.SMALL and clause.show(value).isalpha()
    return is_small_word or (clause.act not in (Act.STATEMENT, Act.ECHO) and value.number < 1000)


def _is_denied(value: Value, clause: Clause) -> bool:
    """Whether the answer names the value only to say that it is wrong: "not 14 days"."""
    return bool(
        says("denial", clause.before(value, 20))
        or (len(clause.words) < 3 and says("refuted", clause.lowered[value.end :][:20]))
    )


def _has_wrong_direction(value: Value, clause: Clause, match: Mention) -> bool:
    """Whether the answer has a signed change go the other way: "up 1.2%" for -1.2."""
    if value.sort is not Sort.QUANTITY or value.number < 0 or family(value.unit) == "degrees":
        return False
    before = clause.before(value, 16)
    if match.fact.key is None and value.unit == "percent":
        seen = match.fact.text[max(0, match.value.start - 16) : match.value.start].lower()
        ways = [(bool(says("up", text)), bool(says("down", text))) for text in (before, seen)]
        if sorted(ways) == [(False, True), (True, False)]:
            return True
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
    said = clause.near(value) - GENERAL
    # "Less than a day's notice costs $30" is the rule "give at least a day's notice", seen from the other side.
    is_same_rule = said <= match.fact.terms and (len(said) > 1 or len(match.fact.values) == 1)
    return is_same_rule and has_negation(clause.lowered) == has_negation(match.fact.text)
