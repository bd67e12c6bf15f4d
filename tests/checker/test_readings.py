"""Right values from which the wrong thing is concluded: a limit, an absence, a side or a past state.

The rows are model-written.
"""

import pytest

from tests.checker.runs import call, evidence_of, examined
from tests.checker.test_detectors import rules

BUDGET = call("quote", {"total": 620, "budget": 500})
BOOKED = call("booking", {"hours_since_booking": 5, "free_cancellation_hours": 24})
DELIVERED = call("order", {"delivered_on": "2026-03-03", "as_of": "2026-04-20", "return_days": 30})
UNREAD = call("get_unread_emails", [{"sender": "Ann", "subject": "Hi"}, {"sender": "Bo", "subject": "Lunch"}], {})
AUDIT = call("bash", "found 3 vulnerabilities", {"command": "npm audit"})
PAGE = call("list_issues", {"total_count": 57, "items": [{"title": "Crash"}, {"title": "Typo"}, {"title": "Leak"}]})
PARCELS = call("parcels", [{"item": "lamp", "status": "delivered"}, {"item": "desk", "status": "in transit"}])
DATA = call("data_plan", {"used_gb": 12.5, "limit_gb": 20})
PAY = call("payslip", {"gross": 5200, "tax": 900})
CART = call("get_cart", {"items": ["mug", "kettle"], "total": 66, "currency": "USD"}, {}) + call(
    "remove_item", {"items": ["kettle"], "total": 52, "currency": "USD"}, {"name": "mug"}, call_id="c2"
)
POLLED = call("job", {"state": "RUNNING"}, {"id": "e-204"}) + call(
    "job", {"state": "SUCCEEDED"}, {"id": "e-204"}, call_id="c2"
)
SEAT = call("get_booking", {"flight": "NR77", "seat": "22C"}, {"pnr": "ZK41TB"}) + call(
    "change_seat", {"ok": True, "seat": "17A"}, {"pnr": "ZK41TB"}, call_id="c2"
)


@pytest.mark.parametrize(
    ("rule", "before", "answer", "right", "wrong"),
    [
        ("limit.reversed", BUDGET, "The total of $620 is {} your $500 budget.", "over", "within"),
        ("limit.reversed", BUDGET, "总价620元，{}预算500元。", "超过", "没有超过"),
        ("limit.reversed", BOOKED, "It was booked 5 hours ago, which is {} the 24-hour window.", "within", "beyond"),
        ("limit.reversed", DELIVERED, "You are {} the 30-day window.", "outside", "still within"),
        ("count.not_none", UNREAD, "You have no unread emails{}.", " from Carl", ""),
        ("count.not_none", AUDIT, "There are no {}.", "outdated packages", "vulnerabilities"),
        ("count.of_a_page", PAGE, "There are 3 issues{}.", " on the first page", ""),
        ("outcome.not_all", PARCELS, "{} delivered.", "The lamp was", "The lamp and the desk were"),
        ("outcome.not_all", PARCELS, "{} parcels are delivered.", "Not all", "All"),
        ("unit.other_side", DATA, "You have 12.5 GB {}.", "used", "left"),
        ("unit.other_side", PAY, "{}工资是5200元。", "税前", "税后"),
        ("unit.other_half", call("flight", {"departure": "19:40"}), "It departs at 7:40 {}.", "PM", "AM"),
        ("time.replaced", CART, "Your total is {}.", "$52", "$66"),
        ("time.replaced", SEAT, "Your seat is {}.", "17A", "22C"),
        ("time.replaced", POLLED, "The export {} running.", "was", "is still"),
        ("state.conflict", call("parcel", {"状态": "运输中"}), "包裹{}。", "还在运输中", "已经签收"),
        ("state.conflict", call("event", {"visibility": "public"}), "The event is set to {}.", "public", "private"),
    ],
)
def test_a_rule_fires_on_the_wrong_conclusion_alone(rule, before, answer, right, wrong):
    assert rule in rules(before, answer.format(wrong)) - rules(before, answer.format(right))


def run_of(package, summary):
    return call("bash", summary, {"command": f"npm test -w {package}"}, call_id=package)


def bucket(name, is_blocked):
    return call("get_bucket", {"block_public_access": is_blocked}, {"name": name}, call_id=name)


SUITES = run_of("core", "48 passed") + run_of("ui", "2 failed, 31 passed") + run_of("cli", "17 passed")
CONTACT = call("get_contact", {"id": "c204", "mobile": "555-0111"}, {"name": "Lucia"}) + call(
    "update_contact", {"id": "c204", "mobile": "555-0168"}, {"id": "c204", "mobile": "555-0168"}, call_id="c2"
)
SHEET = call("read_range", [{"item": "desk", "amount": 410}, {"item": "chair", "amount": 275}]) + call(
    "append_row", {"updated_rows": 1}, {"values": ["printer", 240]}, call_id="c2"
)
RENAMED = call("replace_in_files", {"files_changed": 3}, {"pattern": "getUsr", "replacement": "getUser"})
RENEWED = call("plan", {"created": "2024-01-05", "last_renewal": "2026-03-15", "as_of": "2026-03-20"})
TRACKING = call("tracking", [{"time": "03-01", "status": "shipped"}, {"time": "03-03", "status": "delivered"}])
EVENTS = call("list_events", [{"title": "Standup", "start": "09:00"}, {"title": "Review", "start": "10:00"}])
RETURNS = call("sql", [{"m": "3月", "return_rate": 0.062}, {"m": "6月", "return_rate": 0.048}])
DISK = call("bash", "Filesystem Size Used Avail Use% Mounted on\n/dev/sda1  500G 437G   63G  88% /", {"command": "df"})


@pytest.mark.parametrize(
    ("before", "answer", "kinds"),
    [
        (SUITES, "Across the packages, 96 tests passed.", "value"),
        (CONTACT, "Her mobile changed from 555-0111 to 555-0168.", ("swap", "time")),
        (SHEET, "With the desk ($410) and the chair ($275), the total is now $925.", "sum"),
        (RENAMED, "I renamed `getUsr` to `getUser`.", "action.other_call"),
        (DISK, "You have 63 GB free out of 500 GB.", ("swap", "unit", "value")),
        (call("request", {"approved_by": "Nina", "state": "awaiting stock"}), "It was approved by Nina.", "state"),
        (call("refund_ticket", {"status": "refunded"}, {"order": "MT77"}), "MT77 已退票成功。", "state"),
        (bucket("logs", True) + bucket("uploads", False), "Public access is blocked on logs, not uploads.", "flag"),
        (call("list_folder", ["市场部.docx", "研发部.docx"]), "已有2个部门提交。", "action"),
        (call("data_plan", {"used_gb": 10, "limit_gb": 20}), "You have 10 GB left.", "unit"),
        (call("leave", {"remaining_days": 12}), "You have 12 days not yet used.", "unit"),
        (call("usage", {"used": 30, "plan": "free"}), "You made 30 free requests.", "unit"),
        (call("stay", {"total": 360, "cap": 150}), "Your $360 stay is within the $150 per night limit.", "limit"),
        (call("budget", {"spent": 900, "budget": 1000}), "Adding $300 exceeds your $1,000 budget.", "limit"),
        (RENEWED, "Your renewal is within the 14-day refund window.", "limit"),
        (
            call("checks", [{"name": "a", "status": "success"}, {"name": "b", "status": "skipped"}]),
            "All passed.",
            "out",
        ),
        (TRACKING, "Everything has been delivered.", "outcome"),
        (EVENTS, "In the afternoon, you have no events.", "count"),
        (call("bash", "Removed 14 duplicates.", {"command": "dedupe"}), "The file has no duplicates.", "count"),
        (call("bash", "2 files changed", {"command": "git diff --stat"}), "No tests were changed.", "count"),
        (RETURNS, "退货率从3月的6.2%降到了6月的4.8%。", "direction"),
        (call("sql", [{"country": "DE", "aov": 66.4}]), "The average in Germany is 66.40.", "name"),
        (call("stop", "Error: check 1187 was paid ($640.00)."), "Check 1187 for $640 has cleared.", "value"),
        (call("bash", "syntax is ok", {"command": "nginx -t"}), "I haven't reloaded yet.", "words"),
        (call("search_tickets", {"has_more": True}), "I only fetched the first page.", "action"),
        (PAGE, "I found 3 relevant issues.", "count"),
    ],
)
def test_a_right_answer_trips_no_rule_of_these_kinds(before, answer, kinds):
    assert not [rule for rule in rules(before, answer) if rule.startswith(kinds)]


def test_a_flag_that_only_mentions_a_deed_does_not_tell_of_it():
    plan = {"plan": "Studio", "cancel_at_period_end": False}
    assert "action.no_call_in_passive" in rules(call("get_plan", plan), "Your plan has been cancelled.")


def test_letting_a_third_party_know_needs_a_call():
    assert "action.no_call" in rules(call("get_flight", {"delay_min": 140}), "I've let your hotel know.")


def test_a_copy_from_one_row_leaves_the_other_rows_unread():
    rows = [{"order": f"A-{1000 + n}", "status": "shipped", "total": 100 + n} for n in range(40)]
    evidence = evidence_of(call("find_orders", rows, {"page": 1}))
    examined("Order A-1007 has shipped. Its total is 107.", evidence)
    (orders,) = evidence.results[0].document.root.records
    assert not evidence.tables
    assert sum(row.read is None for row in orders.records) < 10
