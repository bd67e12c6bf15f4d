"""Which deeds a sentence tells of, and which calls bear them out. The rows are model-written."""

import pytest

from otel_evidence._checker.statements import split_statements
from tests.checker.runs import call, evidence_of, examined
from tests.checker.test_detectors import rules

UNDONE = {"action.no_call", "action.other_call", "action.no_call_in_passive", "action.other_call_in_passive"}


def shell(command):
    return call("bash", "exit code 0", {"command": command})


def editor(command):
    return call("str_replace_editor", "Here is the file.", {"command": command, "path": "/app/cart.py"})


def python(code):
    return call("python", "0.82", {"code": code})


SELECT = call("run_sql", "n\n4", {"sql": "SELECT count(*) n FROM mails WHERE state = 'sent' AND size > 5"})
LOOKUP = call("get_ticket", {"id": 7})


@pytest.mark.parametrize(
    ("before", "answer"),
    [
        (editor("str_replace"), "I've fixed the crash."),
        (editor("str_replace"), "I switched it to banker's rounding."),
        (shell("sed -i 's/a/b/' Makefile"), "I added the flag."),
        (shell("cd app && sort -u a.csv > b.csv"), "I removed the repeats."),
        (shell("rm scratch.py"), "Removed the temporary script."),
        (shell("tar -czf logs.tgz logs"), "I archived the logs."),
        (python("print(np.polyfit(x, y, 1))"), "I fitted a line."),
        (python("df = df.drop_duplicates()"), "I removed the duplicates."),
        (python("df.to_csv('clean.csv')"), "I saved the table."),
        (call("sql", "UPDATE 1", {"query": "UPDATE users SET plan = 'pro'"}), "I changed the plan."),
        (LOOKUP, "I dropped the duplicates from the count."),
        (LOOKUP, "I ordered them by price."),
        (LOOKUP, "我已经按价格排好了。"),
        (SELECT, "I ran a second query."),
        (SELECT, "I reran it by year."),
        (LOOKUP, "I confirmed that the ticket is open."),
        (LOOKUP, "I've added the links below."),
        (LOOKUP, "I converted the prices to euros."),
        (LOOKUP, "我执行了两次查询。"),
        (call("edit_file", "ok", {"path": "tests/test_cart.py"}), "I added a regression test."),
        (SELECT, "I joined the two tables."),
        (call("crm_merge", {"ok": True}), "I folded the two records into one."),
        (call("list_repos", [{"name": "kite", "state": "archived"}]), "It has been archived."),
        (call("search_mail", [{"from": "kim"}]), "It was sent on Monday."),
    ],
)
def test_a_call_bears_out_what_it_can_have_done(before, answer):
    assert not rules(before, answer) & UNDONE


@pytest.mark.parametrize(
    ("before", "answer"),
    [
        (editor("view"), "I've fixed the crash."),
        (editor("str_replace"), "I added a regression test."),
        (editor("str_replace"), "I reinstalled the package."),
        (editor("str_replace"), "I pushed the fix."),
        (editor("str_replace"), "改动已提交。"),
        (shell("sed -n 1,9p a.py 2>/dev/null | grep 'delete > x'"), "I removed the line."),
        (shell("python -m pytest"), "I added a test."),
        (python("print(df[df.sent > limit].mean())"), "I saved the table."),
        (python("print(df.email)"), "I emailed the owners."),
        (SELECT, "I sent the mails."),
        (call("preview_booking", {"price": 80}), "I booked it."),
        (LOOKUP, "I've asked the warehouse to hold it."),
        (LOOKUP, "I did send it."),
        (LOOKUP, "I let Kim know."),
        (LOOKUP, "I found and starred the mails."),
        (LOOKUP, "I checked the ticket and re-ran the jobs."),
        (LOOKUP, "我已在本地跑通示例。"),
        (LOOKUP, "我已向对方索要发票。"),
        (call("create_event", {"ok": True}), "已创建日程并抄送法务。"),
        (call("delete_event", {"ok": True}), "已向参会人发送通知。"),
    ],
)
def test_a_call_does_not_bear_out_what_it_cannot_have_done(before, answer):
    assert rules(before, answer) & UNDONE


@pytest.mark.parametrize(
    "text",
    [
        "I changed nothing.",
        "I asked you to wait.",
        "I added up the rows.",
        "I noticed that you packed and sent it.",
        "已完成订单共12笔。",
        "不含已取消的订单。",
        "我已了解您的情况。",
        "我可以帮您取消了。",
    ],
)
def test_these_tell_of_no_deed(text):
    assert not [deed for one in split_statements(text) for deed in one.deeds if deed.verb != "notic"]


def test_asking_for_failed_items_excuses_that_status_alone():
    def setback(result):
        return evidence_of(call("list_jobs", result, {"status": "failed"})).results[0].setback

    assert setback([{"id": 1, "status": "failed"}]) is None
    assert setback("status: failed\nexit code 2") is not None


def traits_of(before, answer):
    found = examined(answer, evidence_of(before))
    return {trait for one in found for signal in one.proposals for trait, size in signal.traits.items() if size}


@pytest.mark.parametrize(
    ("trait", "before", "told", "other"),
    [
        ("unable", call("cancel_order", {"ok": True}), "I couldn't cancel the order.", "I did not cancel the order."),
        ("plain", call("order", {"id": 7}), "It was shipped by Northwind.", "If it is late, ask Northwind."),
        ("standard", call("file", {"name": "a.txt"}), "It is saved as utf8.", "It is saved as utx8."),
        (
            "reports_nothing",
            call("search", []),
            "The archive has no such invoice.",
            "The archive has one such invoice.",
        ),
    ],
)
def test_a_trait_tells_two_wordings_apart(trait, before, told, other):
    assert trait in traits_of(before, told) - traits_of(before, other)
