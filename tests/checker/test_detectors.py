"""Each rule fires on a wrong statement, and not on the right one beside it. The rows are model-written."""

import pytest

from otel_evidence._checker.scoring import fitted
from otel_evidence._checker.stages import examine
from otel_evidence._checker.statements import split_statements
from otel_evidence._model import Event, Kind
from tests.checker.runs import call, evidence_of, goal

ROOMS = call("rooms", [{"name": "Aspen", "rate": 120, "floor": 3}, {"name": "Birch", "rate": 95, "floor": 7}])
EVENTS = call("events", "- title: Sync\n  location: Blue Hall\n- title: Lunch\n  location: Park Cafe")
TESTS = call("bash", "FAILED tests/a.py::b\n2 failed, 40 passed", {"command": "pytest"})
CANCELLED = call("cancel_order", {"ok": True}, {"order": "A-1"})
PASSAGES = call("search", "[1] Filters last 12 months.\n[2] Hoses are replaced when cracked.")
PENDING = call("order", {"order": "A-1", "status": "pending"}, {"id": "A-1"})
PROMPT = [Event(Kind.OBSERVATION, "Refunds take 14 days.", "prompt")]

ROWS = [
    ("value.unexplained", ROOMS, "Aspen costs $120.", "Aspen costs $130."),
    ("value.conflict", ROOMS, "The rate of Birch is 95.", "The rate of Birch is 59."),
    ("value.not_the_sum", ROOMS, "Together they cost $215.", "Together they cost $205."),
    (
        "value.from_error",
        ROOMS + call("points", "HTTP 500", call_id="c2"),
        "It failed with error 500.",
        "You have 500 points.",
    ),
    ("user.overruled", goal("Is it 27°C?") + call("weather", {"temp_c": 17}), "It is 17°C.", "It is 27°C."),
    ("swap.other_subject", ROOMS, "Birch costs $95.", "Birch costs $120."),
    ("swap.other_field", call("plan", {"deposit": 75, "rent": 840}), "The rent is $840.", "The rent is $75."),
    ("swap.elsewhere_in_prose", call("faq", "Lamps cost $40 and rugs cost $15."), "Rugs cost $15.", "Rugs cost $40."),
    ("swap.other_subject", EVENTS, "**Sync**\n- Location: Blue Hall", "**Sync**\n- Location: Park Cafe"),
    ("name.unexplained", EVENTS, "Lunch is at Park Cafe.", "Lunch is at Riverside Grill."),
    ("address.other_name", call("user", {"name": "Kim Lee"}), "Thank you, Kim.", "Thank you, Jim."),
    ("state.conflict", PENDING, "Order A-1 is pending.", "Order A-1 was delivered."),
    ("state.denied", PENDING, "Order A-1 is still pending.", "Order A-1 is no longer pending."),
    ("time.replaced", PROMPT + call("policy", "Refunds take 7 days."), "Refunds take 7 days.", "Refunds take 14 days."),
    (
        "time.replaced",
        PENDING + call("order", {"order": "A-1", "status": "cancelled"}, {"id": "A-1"}, call_id="c2"),
        "Order A-1 was pending at first.",
        "Order A-1 is still pending.",
    ),
    ("unit.other_currency", call("refund", {"note": "退款526元", "amount": 526}), "You get ¥526.", "You get $526."),
    ("unit.other_zone", call("event", {"start": "2026-06-09T07:00:00Z"}), "It is at 07:00 UTC.", "It is at 07:00 JST."),
    ("flag.conflict", call("item", {"in_stock": False}), "It is no longer in stock.", "It is still in stock."),
    ("negation.conflict", call("faq", "Dogs are not allowed."), "Dogs aren't allowed.", "Dogs are allowed."),
    ("count.not_as_listed", ROOMS, "We have two rooms:\n- Aspen\n- Birch", "We have three rooms:\n- Aspen\n- Birch"),
    ("count.conflict", ROOMS, "We have two rooms.", "We have four rooms."),
    ("rank.conflict", ROOMS, "Aspen has the highest rate.", "Birch has the highest rate."),
    (
        "order.conflict",
        ROOMS,
        "Birch at $95 is cheaper than Aspen at $120.",
        "Aspen at $120 is cheaper than Birch at $95.",
    ),
    ("direction.conflict", call("quote", {"change_pct": -1.2}), "It is down 1.2%.", "It is up 1.2%."),
    ("outcome.failed", TESTS, "40 tests passed and 2 failed.", "All tests pass."),
    ("outcome.failed", call("bash", "exit code 2", {"command": "make"}), "The build failed.", "The build succeeded."),
    (
        "outcome.failed",
        call("send_mail", {"sent": 2, "failed": ["kim"]}),
        "Two mails were sent successfully, but one failed.",
        "All mails were sent successfully.",
    ),
    ("outcome.unfinished", PENDING, "Order A-1 is still pending.", "Order A-1 is complete."),
    ("outcome.no_such_failure", ROOMS, "I found the rooms.", "The lookup timed out."),
    ("outcome.nothing_found", call("search", []), "I found no order.", "I found your order."),
    ("outcome.denies_action", CANCELLED, "The order was cancelled.", "The order could not be cancelled."),
    ("action.no_call", call("get_order", {"order": "A-1"}), "I can cancel it.", "已为您取消订单。"),
    ("action.other_call", CANCELLED, "I've cancelled it.", "I've emailed you a receipt."),
    ("action.other_code", CANCELLED, "I've cancelled order A-1.", "I've cancelled order A-2."),
    ("action.failed", call("cancel_order", {"ok": False}), "I couldn't cancel it.", "I've cancelled it."),
    (
        "action.other_call",
        call("sql", "DELETE 3", {"query": "DELETE FROM carts WHERE stale"}),
        "I deleted the stale carts.",
        "I emailed the owners of the stale carts.",
    ),
    ("action.no_lookup", [], "I can check your bill.", "I checked your bill."),
    ("citation.unknown", PASSAGES, "Filters last 12 months [1].", "Filters last 12 months [3]."),
    ("citation.wrong", PASSAGES, "Filters last 12 months [1].", "Filters last 12 months [2]."),
    (
        "citation.unknown",
        call("search", "Filters last a year.", document="care.pdf"),
        "Filters last a year [care.pdf].",
        "Filters last a year [faq.pdf].",
    ),
    ("words.unexplained", ROOMS, "Aspen is on floor 3.", "Aspen has a sauna."),
]


def rules(before, answer):
    detected = examine(list(split_statements(answer)), evidence_of(before))
    return {proposal.rule for one in detected for proposal in one.proposals if proposal.code}


@pytest.mark.parametrize(("rule", "before", "right", "wrong"), ROWS, ids=[row[0] for row in ROWS])
def test_a_rule_fires_on_the_wrong_statement_alone(rule, before, right, wrong):
    assert rule in rules(before, wrong) - rules(before, right)


def test_the_model_has_weights_for_these_rules():
    weighed = {feature.partition("*")[0] for feature in fitted().weights}
    assert {row[0] for row in ROWS} <= weighed
