"""What tells whether a value was copied from a given field, or from none. No feature may depend on its being right."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from otel_evidence._checker.alignment import Alignment, Candidate
from otel_evidence._checker.anchors import ABOVE, IN_PATH, IN_TEXT
from otel_evidence._checker.calculations import is_worked_out
from otel_evidence._checker.equality import look_alike
from otel_evidence._checker.equations import is_relative
from otel_evidence._checker.evidence import EvidenceIndex
from otel_evidence._checker.gate import acts
from otel_evidence._checker.hints import Features
from otel_evidence._checker.implied import holds_name
from otel_evidence._checker.mates import Aligned, Mate
from otel_evidence._checker.readings import token_of
from otel_evidence._checker.statements import Statement
from otel_evidence._text.clauses import are_alike
from otel_evidence._text.cues import says
from otel_evidence._text.units import NAMING, family
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import GENERAL, terms

_WORD_CHARS, _FEW = 14, 4
_OF_ANOTHER_PART, _CLEAR_GAP = 0.56, 0.2
#: Words that pick one end of a span of time, or one cell of a column.
_PICKING, _PICKING_CHARS = ("until", "most", "least", "latest", "earliest"), 48
_STARTS, _ENDS = terms("start, begin"), terms("end, finish")


class Role(NamedTuple):
    """What an anchor is to one value."""

    kind: str
    name: str
    weight: float


class Surroundings(NamedTuple):
    """The words on either side of a value, and whether it belongs to something that was done."""

    before: str
    after: str
    is_deed: bool
    #: Which of `_PICKING` the words before it have.
    picks: Sequence[str]


def surroundings_of(value: Value, statement: Statement) -> Surroundings:
    deeds = (*statement.deeds, *(statement.parent.deeds if statement.parent else ()))
    before = statement.lowered[max(0, value.start - _PICKING_CHARS) : value.start]
    before = before if statement.body else f"{statement.label.lower()} {before}"
    picks = [cue for cue in _PICKING if says(cue, before)]
    return Surroundings(*_beside(value, statement.lowered), any(deed.is_done for deed in deeds), picks)


def _beside(value: Value, lowered: str) -> tuple[str, str]:
    before = "".join(lowered[max(0, value.start - _WORD_CHARS) : value.start].split()[-1:])
    after = "".join(lowered[value.end : value.end + _WORD_CHARS].split()[:1])
    return before if before.isascii() else before[-2:], after if after.isascii() else after[:2]


def kinds_of_anchor(claim: Aligned) -> dict[str, str]:
    """What each anchor of a statement is, and where it comes from."""
    statement = claim.found.statement
    named = {*statement.subjects(), *(statement.parent.subjects() if statement.parent else ())}
    named.update(*(terms(one.value.name) for one in claim.alignments if one.value.sort is Sort.NAME))
    own, label = set(statement.tokens), terms(statement.label)
    kinds = {}
    for anchor in claim.found.anchors.weights:
        kind = anchor[0] if anchor[0] in "#=@" else "name" if anchor in named else "word"
        where = "label" if anchor in label else "own" if anchor in own else "inherited"
        kinds[anchor] = f"{where} {'general' if kind == 'word' and anchor in GENERAL else kind}"
    return kinds


def roles_of(alignment: Alignment, claim: Aligned, kinds: Mapping[str, str]) -> dict[str, Role]:
    """A name's own words would give it away, and so have none."""
    value, statement = alignment.value, claim.found.statement
    own = {word.term for word in statement.words if value.start <= word.start < value.end}
    own.update(token_of(one) or "" for one in statement.values if value.start <= one.start < value.end)
    left_out = own if value.sort is not Sort.QUANTITY else ()
    # Values of its own kind are told apart in `hints`, so that two which changed places do not vouch for each other.
    alike = {token_of(one) for one in statement.values if are_alike(value, one)}
    return {
        anchor: Role(kinds.get(anchor, "unit"), f"{kinds.get(anchor, 'unit')} {int(weight * 4)} at ", weight)
        for anchor, weight in alignment.weights.items()
        if anchor not in left_out and anchor not in alike
    }


def contrasts(candidates: Sequence[Candidate], features: Sequence[Features]) -> None:
    """Adds how far each falls short of the best in its column, which picks the row, and in its record, the key."""
    for what, name, groups in (
        ("subject", "row", [(one.fact.source.name, one.fact.key) for one in candidates]),
        ("attribute", "key", [one.fact.holder.thing for one in candidates]),
        ("fit", "all", [None] * len(candidates)),
    ):
        best: dict[object, float] = {}
        for group, found in zip(groups, features, strict=True):
            best[group] = max(best.get(group, 0.0), found[what])
        for one, group, found in zip(candidates, groups, features, strict=True):
            if (gap := best[group] - found[what]) > _CLEAR_GAP:
                form = "prose" if one.fact.is_prose else "field"
                found[f"{form} behind in {name}"] = min(gap, 1.5)
                found[f"{form} far behind in {name}"] = gap > 2 * _CLEAR_GAP
                found[f"behind in {name} of few"] = min(gap, 1.5) * (len(candidates) <= _FEW)


def extremes(candidates: Sequence[Candidate], features: Sequence[Features], mine: Surroundings) -> None:
    """Adds which is the greatest or the least of its column, where the words ask for one."""
    columns: dict[object, list[tuple[tuple[float, tuple[tuple[int, ...], ...]], Features]]] = {}
    for one, found in zip(candidates, features, strict=True) if mine.picks else ():
        if one.value and one.fact.key and one.value.sort in (Sort.QUANTITY, Sort.DATE, Sort.TIME):
            column = columns.setdefault((one.fact.source, one.fact.key, one.value.sort), [])
            column.append(((one.value.size, one.value.readings[:1]), found))
    for column in (column for column in columns.values() if len(column) > 1):
        sizes = sorted(size for size, _ in column)
        for size, found in column:
            place = "top" if size == sizes[-1] else "bottom" if size == sizes[0] else "middle"
            found.update((f"{place} of its column for {cue}", 1.0) for cue in mine.picks if cue != "until")


def of_field(said: Value, one: Candidate, roles: Mapping[str, Role], mine: Surroundings) -> Features:
    fact, seen = one.fact, one.value
    found: Features = {}
    fit = subject = attribute = 0.0
    for anchor, level in one.reach.items():
        if role := roles.get(anchor):
            kind, name, weight = role
            if level == IN_TEXT and anchor[0] in "#=@" and len(fact.reading.values) == 1 and not fact.is_prose:
                found["holds another"] = 1.0
                continue
            found[f"{name}{level}"] = 1.0
            found[f"{kind} {level >= IN_PATH}"] = found.get(f"{kind} {level >= IN_PATH}", 0.0) + weight * level
            fit += weight * level
            if weight > _OF_ANOTHER_PART:
                subject += weight * (level >= ABOVE)
                attribute += weight * (level >= IN_PATH)
    found |= {"fit": math.sqrt(round(fit, 6)), "subject": round(subject / 2, 6), "attribute": round(attribute / 2, 6)}
    form = "prose" if fact.is_prose else "field" if fact.reading.key_tokens else "bare"
    found[f"{form} {fact.source.origin}"] = 1.0
    if one.attribute:
        found[f"{form} attribute"], found[f"{form} attribute {int(2 * one.attribute)}"] = one.attribute, 1.0
    if one.copied:
        found["copied"], found["copied much"] = one.copied, one.copied > 0.6
    found["many values"] = len(fact.reading.values) > 3
    found[f"of change {mine.is_deed}"] = fact.source.is_of_change
    for key in sorted(fact.reading.key_tokens)[-_FEW:]:
        if key[0] not in "#=@":  # "until" goes with `end`, and few answers quote `modified`
            found[f"key '{key}"] = 1 / len(fact.reading.key_tokens)
            found[f"key '{key} after {mine.before}"] = found[f"key '{key} before {mine.after}"] = 1.0
    if said.sort is Sort.TIME and (edge := fact.reading.key_tokens & (_STARTS | _ENDS)):
        found[f"an end {edge <= _ENDS} told as one {'until' in mine.picks}"] = 1.0
    if seen and seen.end and len(fact.reading.values) > 1:
        before, after = _beside(seen, fact.reading.lowered)
        found["after the same"], found["before the same"] = before == mine.before, after == mine.after
    if said.sort is Sort.NAME:
        found["within text"] = seen is not None
    elif seen is None:
        found["alike"] = 1.0  # it has the very characters
    else:
        found["alike"], found["in key"] = look_alike(said, seen), not seen.end
        if said.sort is Sort.QUANTITY:
            found["in a name"] = holds_name(fact)
            is_same = family(said.unit) == family(seen.unit)
            unit = "same" if is_same else seen.unit if seen.unit in (None, "count", *NAMING) else "other"
            found[f"unit {_unit(said)} {unit}"] = 1.0
            found["noun"], found["bound"] = said.noun is not None and said.noun == seen.noun, said.bound != seen.bound
    return found


def unlikeness(said: Value, seen: Value | None) -> float:
    """A wrong amount is mostly of the right one's size. Right answers cannot teach that, so these log odds are set."""
    if said.sort is not Sort.QUANTITY or seen is None or seen.sort is not Sort.QUANTITY:
        return 0.0

    def apart(one: float, other: float) -> float:
        return abs(math.log10((abs(one) + 0.5) / (abs(other) + 0.5)))

    rescaled = apart(said.number, seen.number * (100 if said.unit == "percent" else 0.01)) + 0.7
    least = min(apart(said.size, seen.size), apart(said.number, seen.number), rescaled)
    return -2 * min(1.5, max(0.0, least - 0.4)) - 0.7 * ((said.step < 1) != (seen.step < 1))


def of_no_field(value: Value, statement: Statement, mates: Sequence[Mate], evidence: EvidenceIndex) -> Features:
    """It may have been worked out, or be common knowledge. A name with a "'" is of a word of the answer."""
    lowered = statement.lowered
    start, end = statement.clauses[statement.clause_at(value.start)]
    kind = _unit(value) if value.sort is Sort.QUANTITY else str(value.unit)
    shape = f"item {statement.is_item} {bool(statement.label)} {value.end <= statement.body}"
    found: Features = dict.fromkeys(["", kind, value.bound, shape, *acts(statement, start)], 1.0)
    if value.sort is Sort.QUANTITY:
        found[f"worked out {kind}"], found["relative"] = is_worked_out(value, statement), is_relative(value, statement)
        found[f"digits {kind} {min(value.significant_digits, 3)}"] = 1.0
        found["small"] = value.step == 1 and abs(value.number) <= 12
        found["in words"] = statement.spells_out(value)
    found["in brackets"] = statement.is_in_brackets(value.start)
    found["heading"], found["supposed"] = statement.is_heading or bool(statement.items), statement.supposes(value.start)
    found["in prose"], found["translated"] = evidence.is_prose, lowered.isascii() == evidence.is_chinese
    found["little evidence"] = evidence.is_brief
    found["words"] = math.log1p(len(statement.words)) / 2
    for relation, other, _ in mates:
        name = f"{relation} {'copied' if other.matches else 'new'}"
        found[name] = min(1.0, found.get(name, 0.0) + 0.5)
    before, after = _beside(value, lowered)
    found[f"after '{before}"] = found[f"before '{after}"] = 1.0
    near = [w.term for w in statement.words if start <= w.start < value.start or value.end <= w.start < end]
    found.update((f"with '{term}", len(near) ** -0.5) for term in near)
    found.update((f"under '{term}", 1.0) for term in terms(statement.label) if value.start >= statement.body)
    return {f"none {name}": size for name, size in found.items() if size}


def _unit(value: Value) -> str:
    kind = family(value.unit)
    return str(kind) if kind in (None, "count", "money", "percent", "duration") else "measure"
