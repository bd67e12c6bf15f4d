"""How an amount that no field gives is explained."""

import math
from random import Random

import pytest

from otel_evidence._checker.formulas import Problem, by_chance, formulas, reckon
from otel_evidence._checker.operands import Operand
from otel_evidence._checker.operations import operations
from tests.checker.runs import call, evidence_of, examined, final, goal, judge


def problem(size, *operands, step=1.0, kind="money", factors=(1.0,)):
    given = [Operand(number, own, (), (f"number {at}",)) for at, (number, own) in enumerate(operands)]
    return Problem(size, step, size - step / 2, size + step / 2, kind, (), factors, given, ())


@pytest.mark.parametrize(
    ("one", "other", "allowed", "refused"),
    [
        ("money", "money", "sum", "product"),
        ("money", "mass", "product", "sum"),
        ("money", "percent", "discount", "difference"),
        ("number", "12", "quotient", "sum"),
    ],
)
def test_kinds_decide_which_operations_there_are(one, other, allowed, refused):
    for pair in ((one, other), (other, one)):
        methods = {operation.method for operation in operations(*pair, "money")}
        assert allowed in methods
        assert refused not in methods


def test_a_rate_applies_to_the_amount_whichever_comes_first():
    for pair, numbers in ((("money", "percent"), (200, 0.1)), (("percent", "money"), (0.1, 200))):
        results = {operation.method: operation.apply(*numbers) for operation in operations(*pair, "money")}
        assert results == pytest.approx({"percentage": 20, "surcharge": 220, "discount": 180, "whole": 2000})


def test_two_steps_reach_an_amount():
    found = reckon(problem(384, (172, "money"), (2, "duration"), (40, "money")), {"sum": 5.0})
    assert {operand.size for operand in found.right.operands} == {172, 2, 40}


def test_the_likeliest_other_result_is_the_rival():
    found = reckon(problem(310, (180, "money"), (120, "money")), {"sum": 5.0})
    assert (found.right, found.own, found.rival.size) == (None, 0, 300)
    assert found.other > 0.9


def test_operands_may_be_in_a_smaller_unit():
    assert reckon(problem(15, (900, "number"), (600, "number"), factors=(1.0, 100.0)), {}).right.method == "sum"


def test_an_unlikely_operand_is_tried_for_a_particular_amount():
    likely = [(float(number), "mass") for number in range(100_003, 100_028)]
    weights = {f"number {at}": 1.0 for at in range(len(likely) + 1)}
    found = reckon(problem(1234.56, (1200, "money"), *likely, (34.56, "money"), step=0.01), weights)
    assert [operand.size for operand in found.right.operands] == [1200, 34.56]


def test_a_round_number_is_likelier_by_chance_than_its_neighbour():
    assert by_chance(problem(500)) > 20 * by_chance(problem(501))


def test_the_chances_are_shares_of_one_for_any_numbers():
    random = Random(10)
    kinds = ["money", "number", "count", "percent", "duration", "mass"]
    for _ in range(150):
        sizes = [random.choice([1, 7, 0.25, 1e-90, 1e90, random.randint(1, 999)]) for _ in range(6)]
        given = problem(random.randint(1, 2000), *((size, random.choice(kinds)) for size in sizes))
        found = reckon(given._replace(kind=random.choice(kinds)), {})
        assert 0 < found.unknown + found.own + found.other <= 1 + 1e-9
        assert all(math.isfinite(one.size) for one in formulas(given, {})[1:])


ORDERS = [
    {"order": "A-101", "status": "late", "owner": None, "weight_kg": 12.4},
    {"order": "A-102", "status": "late", "owner": "kim", "weight_kg": 31.5},
    {"order": "A-103", "status": "sent", "owner": None, "weight_kg": 8.2},
    {"order": "A-104", "status": "late", "owner": None, "weight_kg": 44.7},
    {"order": "A-105", "status": "sent", "owner": None, "weight_kg": 9.9},
]
BUDGETS = [
    {"team": "Design", "budget": 4200.0, "spent": 4710.5},
    {"team": "Sales", "budget": 3650.0, "spent": 3912.25},
    {"team": "Legal", "budget": 1800.0, "spent": 2164.5},
]


@pytest.mark.parametrize(
    ("result", "answer"),
    [
        (ORDERS, "The late orders weigh 88.6 kg in total."),
        (ORDERS, "Four orders have no owner."),
        (ORDERS, "Two orders weigh over 30 kg."),
        ({"plan_mbps": 500, "measured_mbps": 472}, "You get about 94% of the speed in your plan."),
        ({"price_per_night": 172, "pet_fee": 43}, "Three nights at $172 come to $559 with the $43 pet fee."),
        ({"turnover_yi": 13482, "previous_turnover_yi": 14705}, "成交额比上一日减少1223亿元。"),
        ({"promised_by": "18:30", "delivered_at": "19:12"}, "本单晚了42分钟。"),
        (BUDGETS, "In total you are $1,137.25 over budget."),
        ("The pass costs $84.50, with a $12.75 fee and $6.10 in tax.", "The pass comes to $103.35 in total."),
    ],
)
def test_right_arithmetic_is_derived(result, answer):
    [detected] = examined(answer, evidence_of(goal("Tell me more."), call("lookup", result)))
    assert detected.strength("value.derived")


def test_a_wrong_total_is_told_the_right_one():
    rooms = [{"room": "Garden", "price": 1284.5}, {"room": "Attic", "price": 962.25}]
    answer = "Garden is $1,284.50 and Attic $962.25. Together they cost $2,346.75."
    verdict = judge(call("lookup", rooms), final(answer))
    assert verdict.status == "unsupported"
    assert "the sum is 2,246.75" in verdict.findings[0].message


def other_results(result, answer):
    [*_, detected] = examined(answer, evidence_of(call("lookup", result)))
    return [proposal.seen for proposal in detected.proposals if proposal.rule == "value.other_result"]


def priced(*prices, key="price"):
    return [{"name": name, key: price} for name, price in zip(("North", "South"), prices, strict=True)]


@pytest.mark.parametrize(
    ("result", "answer", "named"),
    [
        (priced(1284500, 1162250, key="revenue"), "Total revenue was $3 million.", ["the sum is 2,446,750"]),
        (priced(95, 70, key="minutes"), "The tasks took 3 hours 10 minutes in total.", ["the sum is 165 minutes"]),
        (priced(-300.25, 120, key="balance"), "The total balance is $250.25.", [None]),
        (priced(1284.5, 962.25), "They cost over $1,500 in total.", []),
    ],
)
def test_the_result_that_is_named_is_true(result, answer, named):
    assert other_results(result, answer) == named


@pytest.mark.parametrize(("first", "last"), [("2024-11-29", "2024-12-02"), ("2024-12-30", "2025-01-02")])
def test_nights_are_counted_across_new_year(first, last):
    stay = call("lookup", {"check_in": first, "check_out": last, "price_per_night": 172.5})
    assert judge(stay, final("Your stay costs $517.50 in total.")).status != "unsupported"


def test_a_code_that_only_pins_a_record_needs_no_other_place():
    result = [{"a": 1e-308, "b": "x" * 9000}, {"price": 1e-308}]
    assert judge(call("lookup", result), final("Total: 1e308/1e-308")).claims


@pytest.mark.parametrize("result", ["Refunds take 7 days.", {"days": 7}, {"refund_days": 7}])
@pytest.mark.parametrize("answer", ['{"refund_days": 14}', "It takes 14 days.", "You have 14 days to ask."])
def test_twice_the_right_amount_is_wrong(result, answer):
    assert judge(call("lookup", result), final(answer)).status == "unsupported"
