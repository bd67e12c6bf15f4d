"""Each rule fires on a wrong statement, and not on the right one beside it. The rows are model-written."""

import pytest

from otel_evidence._checker.scoring import fitted
from otel_evidence._model import Event, Kind
from tests.checker.runs import call, evidence_of, examined, goal

ROOMS = call("rooms", [{"name": "Aspen", "rate": 120, "floor": 3}, {"name": "Birch", "rate": 95, "floor": 7}])
EVENTS = call("events", "- title: Sync\n  location: Blue Hall\n- title: Lunch\n  location: Park Cafe")
TESTS = call("bash", "FAILED tests/a.py::b\n2 failed, 40 passed", {"command": "pytest"})
CANCELLED = call("cancel_order", {"ok": True}, {"order": "A-1"})
PASSAGES = call("search", "[1] Filters last 12 months.\n[2] Hoses are replaced when cracked.")
PENDING = call("order", {"order": "A-1", "status": "pending"}, {"id": "A-1"})
PROMPT = [Event(Kind.OBSERVATION, "Refunds take 14 days.", "prompt")]
RERUN = call("bash", "42 passed", {"command": "pytest"}, call_id="c2")
JEST = call("bash", "Test Suites: 1 failed, 7 passed, 8 total\nTests: 3 failed, 52 passed, 55 total", {"cmd": "jest"})
AUDIT = call("npm", "3 moderate severity vulnerabilities")
FORBIDDEN = call("read_file", "Error: permission denied")
PODS = call("kubectl", "NAME  STATUS\napi   Running\ndb    CrashLoopBackOff", {"args": "get pods"})
INVOICES = call("send_invoices", {"sent": 18, "failed": 2, "failed_ids": ["INV-204", "INV-219"]})
JOBS = call("pipeline", "- {name: lint, status: success}\n- {name: build, status: failed}\nexit code 1")
PUSH = call("bash", "error: failed to push some refs, rejected", {"command": "git push"})
NO_ROWS = call("sql", "0 rows affected", {"query": "UPDATE users SET plan = 'pro' WHERE id = 7"})
SIGNUPS = call("sql", "month,signups\n2026-02,500\n2026-03,450")
YEARS = call("figures", {"2024": {"revenue": 120}, "2025": {"revenue": 150}})
HOTEL = call("hotel", {"hotel": "Hotel Lumen", "policy": "pets not allowed"})
SHIPPED = call("order", {"status": "shipped"}, {"id": "A-1"}, call_id="c2")
SEATED = call("book_seat", {"booked": True, "seat": "14C"}, {"seat": "12A"})
MAILED = call("send_email", {"ok": True}, {"body": "Order A-1 has shipped."}, call_id="c2")
WEEK = call("shop", {"hours": dict.fromkeys(["Mon", "Tue", "Wed", "Thu"], "9:00-17:00") | {"Fri": "9:00-21:00"}})
BOOKED = call("get_events", [{"start": "2026-05-19 10:00"}]) + call(
    "create_event", "ok", {"start": "2026-05-19 16:00"}, call_id="c2"
)
PAID = call("get_bills", [{"due": 40.5}, {"due": 25.25}]) + call("send_money", "ok", {"amount": 40.5}, call_id="c2")
SPENT = call("sql", "name,total,visits\nAda,912.50,4\nBo,640.00,9")
AGENDA = call("get_events", [{"id": 6, "title": "Sync"}, {"id": 31, "title": "Lunch"}, {"id": 48, "title": "Review"}])

ROWS = [
    ("hours.conflict", WEEK, "It opens 9 am to 5 pm, Monday to Thursday.", "It opens 9 am to 5 pm, Monday to Friday."),
    ("hours.conflict", WEEK, "周五9点到21点营业。", "每天9点到17点营业。"),
    ("swap.not_in_call", BOOKED, "I scheduled it for 16:00.", "I scheduled it for 10:00."),
    ("swap.not_in_call", BOOKED, "I created the event:\n- Time: 16:00", "I created the event:\n- Time: 10:00"),
    ("rank.conflict", SPENT, "Ada spent the most, with 912.50.", "Bo spent the most, with 912.50."),
    (
        "negation.conflict",
        call("policy", "Late returns incur a 5% handling fee."),
        "Late returns incur a handling fee.",
        "Late returns incur no handling fee.",
    ),
    ("action.reversed", call("lock_card", {"ok": True}), "I locked your card.", "I unlocked your card."),
    (
        "action.other_lookup",
        call("search_mail", "Subject: Add the trip to your calendar", {"query": "trip"}),
        "I also searched your mail.",
        "I also searched your calendar.",
    ),
    (
        "swap.not_in_call",
        call("share_file", {"shared_with": ["ann@shop.test", "bob@shop.test"]}, {"email": "bob@shop.test"}),
        "I shared the file with bob@shop.test.",
        "I shared the file with ann@shop.test.",
    ),
    (
        "name.misquoted",
        call("speed_test", "Result: no connection. The server is online."),
        'The test says "No Connection".',
        'The test says "No Server".',
    ),
    ("swap.not_in_call", PAID, "I sent $40.50.", "I sent $25.25."),
    ("value.unexplained", call("item", {"price": 1150}), "It costs $11.50.", "It costs $12."),
    ("value.unexplained", AGENDA, "You have 3 appointments.", "You have 6 appointments."),
    ("value.unexplained", ROOMS, "Aspen costs $120.", "Aspen costs $130."),
    ("value.conflict", ROOMS, "The rate of Birch is 95.", "The rate of Birch is 59."),
    ("value.other_result", ROOMS, "Together they cost $215.", "Together they cost $205."),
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
    ("value.not_derived", ROOMS, "Both cost $215 in total.", "Both cost $777 in total."),
    ("value.other_result", ROOMS, "Both cost $215 in total.", "Both cost $225 in total."),
    ("value.wrong_equation", ROOMS, "2 x $120 + $95 = $335", "2 x $120 + $95 = $325"),
    ("value.wrong_equation", ROOMS, "两晚120×2 + 加床95 = 335元", "两晚120×2 + 加床95 = 430元"),
    ("swap.exchanged", ROOMS, "Aspen costs $120 and Birch costs $95.", "Aspen costs $95 and Birch costs $120."),
    (
        "swap.other_field",
        call("ratings", {"Hotel Lumen": "Rating: 4.6", "Casa Verde": "Rating: 4.1"}),
        "The best one is Hotel Lumen.\n\n- Rating: 4.6",
        "The best one is Hotel Lumen.\n\n- Rating: 4.1",
    ),
    (
        "swap.other_subject",
        call(
            "trains",
            [{"leaves": "08:10", "seat": "12A", "fare": 31.5}, {"leaves": "09:40", "seat": "7C", "fare": 48.2}],
        ),
        "- Fare: 31.5\n- Leaves: 08:10\n- Seat: 12A",
        "- Fare: 48.2\n- Leaves: 08:10\n- Seat: 12A",
    ),
    (
        "swap.not_in_call",
        call("people", ["Ann Reed", "Bo Chen"])
        + call("send_mail", {"ok": True}, {"to": "ann.reed@example.com"}, call_id="c2"),
        "I sent the mail to Ann Reed.",
        "I sent the mail to Bo Chen.",
    ),
    ("swap.exchanged", ROOMS, "Aspen costs $120. Birch costs $95.", "Aspen costs $95. Birch costs $120."),
    (
        "swap.other_subject",
        call("rooms", [{"name": name, "rate": rate} for name, rate in (("Aspen", 90), ("Birch", 90), ("Cedar", 140))]),
        "Aspen costs $90. Birch costs $90.",
        "Aspen costs $90. Birch costs $140.",
    ),
    ("name.variant", EVENTS, "Sync is in Blue Hall.", "Sync is in Blue Tower."),
    (
        "negation.flipped",
        call("faq", "Gift cards do not count toward it."),
        "Gift cards don't count.",
        "Gift cards count.",
    ),
    ("direction.conflict", call("news", "Shares fell 3.2% on Monday."), "股价下跌了3.2%。", "股价上涨了3.2%。"),
    ("outcome.denies_action", CANCELLED, "Order A-1 is cancelled.", "Order A-1 is awaiting approval."),
    ("action.no_call", call("get_order", {"order": "A-1"}), "I was able to find it.", "I was able to cancel it."),
    ("action.no_call_in_passive", PENDING, "Make sure it has been refunded.", "It has been refunded."),
    (
        "flag.conflict",
        call("parking", {"street": True, "garage": False, "lot": False, "valet": False}),
        "There is no garage, covered lot, charging point or valet.",
        "There is no garage, but there is a valet.",
    ),
    ("outcome.other_count", TESTS, "Two tests are still failing.", "One test is still failing."),
    ("outcome.other_count", TESTS, "40个测试通过。", "42个测试通过。"),
    ("outcome.other_count", call("mvn", "Tests run: 48, Failures: 2"), "2 tests fail.", "48 tests fail."),
    ("outcome.other_count", JEST, "52 of 55 tests passed.", "7 of 55 tests passed."),
    ("outcome.other_count", TESTS + RERUN, "Two tests failed at first.", "Two tests fail."),
    ("outcome.other_cause", FORBIDDEN, "I couldn't, because access was denied.", "I couldn't, because it timed out."),
    ("outcome.not_all", PODS, "All pods are running except db.", "All pods are running."),
    ("outcome.failed", INVOICES, "INV-204 failed.", "INV-204 was sent successfully."),
    ("outcome.failed", INVOICES, "I sent 18 of them.", "I sent all of them."),
    ("outcome.failed", JOBS, "Lint passed.", "The pipeline passed."),
    ("action.failed", call("charge", {"status": "failed"}), "The card was declined.", "I charged your card."),
    ("action.no_call", call("bash", "3 to add", {"cmd": "tf plan | grep add"}), "I ran the plan.", "I deleted it."),
    ("action.no_call", call("bash", "a.py", {"cmd": "ls tests"}), "I can run the tests.", "I ran the tests."),
    ("count.not_none", AUDIT, "There are no critical vulnerabilities.", "It found no vulnerabilities."),
    ("flag.conflict", call("sql", "name | active\n-----+-------\nIvo | f"), "Ivo is not active.", "Ivo is active."),
    ("outcome.failed", call("ci", {"checks": [{"conclusion": "failure"}]}), "A check failed.", "All checks passed."),
    ("action.failed", PUSH, "The push was rejected.", "I pushed the changes."),
    ("action.failed", NO_ROWS, "No user was updated.", "I updated the user."),
    ("action.no_call_in_passive", ROOMS, "Your room can be booked.", "Your room is booked."),
    ("rank.reversed", ROOMS, "Birch is cheaper than Aspen.", "Aspen is cheaper than Birch."),
    ("rank.reversed", ROOMS, "Aspen比Birch贵。", "Birch比Aspen贵。"),
    ("unit.other_period", call("plan", {"monthly_fee": 12}), "It is $12 a month.", "It is $12 a year."),
    ("unit.other_period", call("faq", "It allows 60 requests per minute."), "每分钟60次", "It allows 60 per hour."),
    ("swap.other_subject", SIGNUPS, "February had 500 signups.", "February had 450 signups."),
    ("direction.conflict", YEARS, "Revenue rose 25%.", "Revenue fell 25%."),
    ("flag.conflict", call("cake", {"gluten_free": True}), "It is gluten-free.", "It contains gluten."),
    ("flag.conflict", call("cake", {"gluten_free": False}), "It is not gluten-free.", "It is gluten free."),
    ("flag.conflict", call("cake", {"contains_gluten": False}), "It is gluten-free.", "It contains gluten."),
    ("negation.conflict", HOTEL, "Pets aren't allowed at Hotel Lumen.", "Pets are allowed at Hotel Lumen."),
    ("time.replaced", PENDING + SHIPPED, "Order A-1 has shipped.", "Order A-1 is pending."),
    ("time.replaced", SEATED, "I booked seat 14C.", "I booked seat 12A."),
    ("state.conflict", PENDING + MAILED, "Order A-1 is pending.", "Order A-1 has shipped."),
    ("state.conflict", PENDING, "Order A-1 will be delivered.", "Order A-1 is delivered."),
    ("value.wrong_equation", call("sums", [1.8, 0.95]), "$1.80 + $0.95 = $2.75", "$1.80 + $0.95 = $275"),
    ("words.unexplained", ROOMS, "Aspen is on floor 3.", "Aspen has a sauna."),
]


def rules(before, answer):
    detected = examined(answer, evidence_of(before))
    return {proposal.rule for one in detected for proposal in one.proposals if proposal.code}


@pytest.mark.parametrize(("rule", "before", "right", "wrong"), ROWS, ids=[row[0] for row in ROWS])
def test_a_rule_fires_on_the_wrong_statement_alone(rule, before, right, wrong):
    assert rule in rules(before, wrong) - rules(before, right)


def test_the_model_has_weights_for_these_rules():
    weighed = {feature.partition("*")[0] for feature in fitted().weights}
    assert {row[0] for row in ROWS} <= weighed


@pytest.mark.parametrize(
    ("before", "answer"),
    [
        (
            call("rent", [{"id": 7, "amount": 1100.0}])
            + call("update_payment", {"ok": True}, {"id": 7, "amount": 1200}, call_id="c2"),
            "The rent amount is now 1200.",
        ),
        (call("refuel_data", "Successfully added 2 GB."), "I have refueled 2 GB."),
        (call("files", [{"id": 26, "name": "plan.md"}]), "The file (ID: 26) is plan.md."),
        (
            call("film", [{"开场": "19:00", "散场": "21:05"}, {"开场": "22:20", "散场": "00:25"}]),
            "22:20那场，散场较晚。",
        ),
        (call("menu", "The soup contains no dairy."), "The soup is dairy-free."),
        (call("room", {"price": 32000, "currency": "JPY"}), "The price is ¥32,000."),
        (call("faq", "Units are open from 6 am to 10 pm."), "Units are open from 6 in the morning to 10 at night."),
        (call("leave", {"days": 12.5, "asked_days": 7}), "It uses 7 days, which leaves you with 5.5."),
    ],
)
def test_no_value_or_deed_is_held_against_a_right_statement(before, answer):
    assert not {
        rule for rule in rules(before, answer) if not rule.startswith(("words.", "phrasing.", "value.derived_"))
    }


@pytest.mark.parametrize(
    ("before", "answer"),
    [
        (WEEK, "Its hours are 9 am to 5 pm from Monday to Thursday, and on Friday 9 am to 9 pm."),
        (call("flight", {"from": "SEA", "to": "DFW"}), "It goes from SEA (Seattle) to Dallas/Fort Worth (DFW)."),
        (call("repo", {"fork": False, "forks_count": 512}), "It has 512 forks."),
        (call("stay", {"rate": 180, "fee": 95, "nights": 2}), "2 nights at $180 + $95 = $455."),
        (call("plan", {"plan": "Europe", "price": 40}), "The Europe plan costs $40."),
        (call("fetch", "404 Not Found"), "The page answered 404."),
        (call("create_refund", {"status": "succeeded", "amount": 50}), "$50 was refunded."),
        (call("create_refund", {"id": "R-9"}, {"id": "A-1"}), "I refunded order A-1."),
        (call("refund", "state=processing approved=2024-12-02"), "It was approved on December 2."),
        (PENDING + call("track", {"status": "shipped"}, {"id": "A-1"}, call_id="c2"), "Order A-1 has shipped."),
        (call("sql", "0 rows affected", {"query": "CREATE TABLE notes (id int)"}), "I created the notes table."),
        (call("block_card", {"ok": True}), "Your card is blocked."),
        (call("payment", {"price": 4999}), "The price is $49.99."),
        (call("git_log", "commit 9fceb02\nDate: 2026-03-02"), "It was committed on March 2."),
        (call("event", {"start": "2026-01-15T18:00:00Z"}), "It starts on January 16 at 2 am Beijing time."),
        (call("faq", "Opened software cannot be returned."), "Opened software cannot be returned."),
        (call("policy", "Hotels may cost $220 a night. The Wexford costs $255."), "That is $35 above the limit."),
    ],
)
def test_a_right_statement_meets_no_rule_but_those_of_wording(before, answer):
    loose = {"words.unexplained", "phrasing.unexplained", "value.derived_by_chance", "value.conflict_or_derived"}
    assert rules(before, answer) <= loose


PLANS = call("plans", [{"name": "小米", "销量": 90, "priority": 3}, {"name": "华为", "销量": 120, "priority": 1}])
USERS = call("users", [{"role": "admin", "status": "active"}, {"role": "viewer", "status": "suspended"}])


@pytest.mark.parametrize(
    ("rule", "before", "answer"),
    [
        ("outcome.other_count", TESTS, "The test on line 27 fails."),
        ("outcome.other_count", TESTS, "The tests have a 95% pass rate."),
        ("outcome.other_count", TESTS + RERUN, "I fixed the 2 failing tests."),
        ("outcome.other_count", call("bash", "1,204 passed"), "1,204 tests passed."),
        (
            "outcome.other_count",
            call("pytest", "30 passed") + call("jest", "12 passed", call_id="c2"),
            "42 tests pass.",
        ),
        ("outcome.failed", call("bash", "not ok 1 - doubles\nExit code 1"), "One test fails. The other 6 pass."),
        ("action.other_call_in_passive", call("update_ticket", {"notified": True}), "通知已发出。"),
        ("action.reversed", call("set_lock", {"ok": True}, {"locked": False}), "I've unlocked the door."),
        ("action.reversed", call("lock_control", {"ok": True}, {"action": "unlock"}), "I've unlocked the door."),
        ("action.reversed", call("remove_block", {"ok": True}), "I've unblocked the number."),
        ("name.misquoted", call("events", "Q&amp;A Session"), 'It is titled "Q&A Session".'),
        ("name.misquoted", call("run", "the disk on host a is full"), 'It says "the disk ... is full".'),
        ("value.unexplained", call("faq", "Refunds take 7 full working days."), "Refunds take 7 days."),
        ("outcome.denies_action", CANCELLED, "I couldn't cancel the other order."),
        ("outcome.denies_action", CANCELLED, "I couldn't cancel the order because it was delivered."),
        ("outcome.denies_action", CANCELLED, "这笔订单已经发货，无法取消。"),
        ("action.other_object", call("set_mute", {"ok": True}, {"muted": False}), "I've unmuted the speaker."),
        ("value.unexplained", call("faq", "The trial lasts 3 billing cycles."), "The trial lasts 3 months."),
        ("outcome.not_all", USERS, "All admin users are active."),
        ("outcome.not_all", USERS, "Almost all users are active."),
        ("outcome.other_cause", call("fetch", "404 Not Found"), "I couldn't, because it is unavailable."),
        ("outcome.failed", call("bash", "FAILED: test_2fa") + RERUN, "test_2fa now passes."),
        ("count.not_none", call("scan", "Scanned 120 packages for vulnerabilities"), "It found no vulnerabilities."),
        ("action.failed", call("sql", "0 rows affected", {"q": "CREATE INDEX i ON t (updated_at)"}), "I created it."),
        ("action.failed", call("reject_request", {"status": "rejected"}), "I rejected the request."),
        ("time.replaced", call("convert", {"amount": 92}, {"amount": 100}), "100 USD is 92 EUR."),
        ("time.replaced", call("add_to_cart", {"quantity": 5}, {"quantity": 2}), "I added 2 to your cart."),
        ("unit.other_period", call("plan", {"price_billed_yearly": 16}), "It is $16/month."),
        ("unit.other_period", call("stats", {"daily_users": 1200}), "There were 1,200 a week ago."),
        ("rank.reversed", PLANS, "华为的销量比小米更好。"),
        ("rank.reversed", PLANS, "华为 has a higher priority than 小米."),
        ("value.unexplained", call("eslint", "42:10 error unused variable"), "It is on line 42."),
        ("value.unexplained", call("docs", "It runs with Java 11/17/21."), "It runs with Java 11, 17 and 21."),
        ("value.not_derived", call("news", "It lost money for 4 quarters."), "It had four quarters of losses."),
        ("unit.other_period", call("plan", {"annual_price": 8}), "It is $8 per month on the annual plan."),
        ("action.failed", NO_ROWS, "I ran the update."),
        ("state.denied", USERS, "Not all users are active."),
        ("state.unexplained", RERUN, "42 passed, 0 failed."),
        ("flag.conflict", call("marks", {"grade": "f"}), "The grade is F."),
    ],
)
def test_a_rule_leaves_alone_what_only_looks_like_its_fault(rule, before, answer):
    assert rule not in rules(before, answer)
