"""Explains a value that the evidence does not hold as a sum, difference or product of values that it does.

Enough arithmetic explains any number. So results are tried from the likeliest to the least likely, and the search stops
once it would also have explained a fair share of the wrong values near the one that was said.
"""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import chain, combinations, islice, product

from otel_evidence._checker.budget import Budget
from otel_evidence._checker.claims import Clause
from otel_evidence._checker.equality import as_date, close
from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.facts import Fact, Origin
from otel_evidence._checker.operands import DAY, Operand, pairs, products, quotients, total, variant_changes, worked_out
from otel_evidence._checker.pool import Pool, Stated
from otel_evidence._text.acts import says
from otel_evidence._text.units import family
from otel_evidence._text.values import Bound, Sort, Value
from otel_evidence._text.words import GENERAL

#: The share of nearby values that a search may explain, and the number that it may in any case:
#: when the clause speaks of a total or a difference, and when it does not.
_ANNOUNCED, _UNANNOUNCED = (0.14, 7), (0.05, 4)
_MAX_RESULTS = 900


def derive(
    value: Value, clause: Clause, stated: Sequence[Stated], evidence: Evidence, budget: Budget, *, is_disputed: bool
) -> tuple[Fact, ...]:
    """The facts from which the value follows, or none. `is_disputed`: the evidence has another for this very thing."""
    budget.spend(100 + len(evidence.mentions[Sort.QUANTITY]) * 4)
    if value.sort is Sort.DATE:
        return _shifted_date(value, clause, stated, evidence)
    if value.sort is not Sort.QUANTITY or (value.unit in (None, "count") and value.number > 10**7 and value.step == 1):
        return ()

    if value.bound in (Bound.ABOVE, Bound.BELOW):
        return ()  # too many results pass a bound
    if says("card digits", clause.before(value, 12)):
        return ()

    adds, subtracts = _operations(value, clause)
    chance, at_least = _ANNOUNCED if adds or subtracts else _UNANNOUNCED
    is_precise = _is_precise(value)
    is_hinted = adds or subtracts or says("average", _wording(clause)) or value.unit == "percent"
    if is_disputed and not is_hinted and not is_precise:
        return follows_from_answer(value, clause, stated, evidence)
    if not (adds or subtracts) and (value.unit not in (None, "count", "duration", "percent") or is_precise):
        adds = subtracts = True
    target = abs(value.size)
    grain = value.scale * max(value.step, value.number.is_integer() and value.unit != "percent")
    explained: set[float] = set()
    for result in islice(_results(value, clause, Pool(value, clause, stated, evidence), adds, subtracts), _MAX_RESULTS):
        budget.spend(2)
        if 0.5 * target <= abs(result.size) <= 1.5 * target and target not in result.parts:
            if close(value, result.size / value.scale):
                return result.facts
            explained.add(round(abs(result.size), 4))
            if len(explained) >= max(at_least, chance * target / grain):
                break
    return ()


def follows_from_answer(value: Value, clause: Clause, stated: Sequence[Stated], evidence: Evidence) -> tuple[Fact, ...]:
    """For a value that the evidence gives to something else: only the plainest sums and products can save it."""
    if value.sort is not Sort.QUANTITY:
        return ()
    pool = Pool(value, clause, stated, evidence)
    results = _plainest(pool, *_operations(value, clause))
    if says("average", _wording(clause)):
        results = chain(results, quotients(pool.said[:1], pool.factors[:1]))
    fitting = (one for one in results if close(value, one.size / value.scale) and value.size not in one.parts)
    return next((result.facts for result in fitting), ())


def _operations(value: Value, clause: Clause) -> tuple[bool, bool]:
    """Whether the clause's words speak of adding, and of subtracting."""
    wording = _wording(clause)
    settles = family(value.unit) in ("money", None) and bool(says("settlement", wording))
    return settles or bool(says("sum", wording)), settles or bool(says("difference", wording))


def _wording(clause: Clause) -> str:
    return f"{clause.lead} {clause.block.label} {clause.lowered}".lower().lstrip()


def _is_precise(value: Value) -> bool:
    """Whether arithmetic seldom hits the value by chance, for its many digits: $4.76 or 8,252, but not $1,200."""
    digits = f"{abs(value.number):.2f}".replace(".", "").strip("0")
    return value.unit != "percent" and len(digits) >= (3 if value.step < 1 else 4)


def _plainest(pool: Pool, adds: bool, subtracts: bool) -> Iterator[Operand]:
    """What the answer itself lays out."""
    if len(pool.beside) > 1:
        yield total(pool.beside)
        yield from pairs(pool.beside[: 3 + 2 * adds], adds, subtracts)
    yield from products(pool.said[:3] + pool.seen[:3] + pool.rates[:2] + pool.runs[:1], pool.own_factors)
    yield from products(pool.seen[:2] + pool.rates[:2], pool.stay)
    yield from pool.runs[:12] + pool.own_totals if adds else ()
    yield from pairs(pool.said[:6], False, subtracts)


def _results(value: Value, clause: Clause, pool: Pool, adds: bool, subtracts: bool) -> Iterator[Operand]:
    yield from _plainest(pool, adds, subtracts)
    if value.unit in ("duration", "percent"):
        yield from pool.intervals() if value.unit == "duration" else pool.percentages()
    if says("average", _wording(clause)):
        yield from quotients(pool.said[:2] + pool.seen[:2], pool.factors[:3])
        yield from (worked_out(total(column).size / len(column), total(column).facts) for column in pool.columns)
    if family(value.unit) == "money" and says("yearly", _wording(clause)):
        yield from (worked_out(monthly.size * 12, monthly.facts) for monthly in pool.said[:2] + pool.seen[:2])
    yield from pool.conversions() if family(value.unit) == "money" else ()
    yield from pool.steps() if subtracts else ()
    yield from pool.own_totals[:1] if not adds and not subtracts else ()
    yield from pairs(pool.said[:4], adds, False)
    yield from pool.net_changes() if adds or subtracts else ()
    is_precise = _is_precise(value)
    yield from pool.column_sums() if adds and is_precise else ()
    if is_precise or clause.before(value, 1) == "+":
        yield from variant_changes(pool.columns, pool.seen)
    if adds or subtracts or family(value.unit) == "money":
        for one, other in product(pool.beside[:1], pool.seen[:8]):
            yield from pairs([one, other], adds, subtracts)
        yield from products(pool.beside, pool.numbers)
        yield from _in_turn(pairs(pool.likeliest, adds, subtracts), products(pool.likeliest, pool.factors))
    if adds or subtracts:
        yield from _far_fetched(pool, adds, subtracts)


def _far_fetched(pool: Pool, adds: bool, subtracts: bool) -> Iterator[Operand]:
    totals = [total(column) for column in pool.columns]
    yield from [*pool.runs, *totals, *pool.line_totals()] if adds else ()
    wholes = pool.said[:4] + pool.runs[:4] + totals[:4]
    changes = list(pairs(wholes, adds, subtracts))
    yield from changes
    yield from products(totals[:4] + pool.runs[:4] + changes[:12], pool.factors[:3])
    few = pool.seen[:6]
    yield from (total(chosen) for size in (3, 4) for chosen in combinations(few, size) if adds)
    yield from pairs(few + list(products(few, pool.factors[:2])), adds, subtracts)
    yield from pairs(few[:4] + list(pairs(few[:4], True, False)), False, subtracts)
    yield from pairs(pool.exchanges(), subtracts, subtracts)
    yield from pairs(wholes[:4] + pool.subtotals(), False, subtracts)


def _in_turn(one: Iterator[Operand], other: Iterator[Operand]) -> Iterator[Operand]:
    for first in one:
        yield first
        yield from islice(other, 1)
    yield from other


def _shifted_date(value: Value, clause: Clause, stated: Sequence[Stated], evidence: Evidence) -> tuple[Fact, ...]:
    """A date in a result, moved by a number of days that the clause gives or, if it has few, the evidence."""
    dates = [mention for mention in evidence.mentions[Sort.DATE] if mention.fact.source.origin is not Origin.ARGUMENT]
    own = [(sign * other.size, ()) for other in clause.values if other.scale == DAY for sign in (1, -1)]
    periods = [m for m in evidence.mentions[Sort.QUANTITY] if m.value.unit == "duration" and m.value.size > DAY]
    given = [(period.size, (fact,)) for period, fact in periods]
    tries = list(product(dates[-8:], [*own[:4], *(given if len(dates) * len(given) <= 6 else ())]))
    if says("deadline", clause.before(value, 20) + clause.lowered[value.end :][:3]):
        # The period must have to do with the clause, and run from a date that the answer has given.
        apt = [(period.size, (fact,)) for period, fact in periods if fact.terms & clause.terms - GENERAL]
        said = {fact for known in stated[-6:] for fact in known.facts}
        tries += product([mention for mention in dates if mention.fact in said][-2:], apt[:4])
        # Or the period's sentence names the date's field: "within 30 days of delivery" and `delivered_on`.
        for period, rule in periods[:12]:
            shift = -period.size if "before" in rule.text[period.end :][:8] else period.size
            starts = [m for m in dates if m.fact.key and m.fact.label & rule.terms - GENERAL]
            tries += product(starts[-3:], [(shift, (rule,))])
    for (start, fact), (shift, grounds) in tries:
        if (day := as_date(start.readings[0])) and 100 < day.year < 9000 and DAY <= abs(shift) < 4000 * DAY:
            end = day + timedelta(seconds=shift)
            if {(end.year, end.month, end.day), (0, end.month, end.day)} & set(value.readings):
                return (fact, *grounds)
    return ()
