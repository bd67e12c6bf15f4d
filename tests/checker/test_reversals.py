"""States, flags, outcomes and negations that are turned round. The rows are model-written."""

import pytest

from otel_evidence._text.states import find_states
from otel_evidence._text.words import has_negation
from tests.checker.runs import call
from tests.checker.test_detectors import rules

PETS = call("sql", [{"name": "Rex", "insured": 1}, {"name": "Tom", "insured": 0}])
PLANS = call("plans", [{"name": "Basic", "sso": False}, {"name": "Team", "sso": True}])
FARES = call("fares", [{"flight": "CA11", "refundable": True}, {"flight": "MU22", "refundable": False}])
TICKETS = call("tickets", [{"key": "AB-1", "status": "In Review"}, {"key": "AB-2", "status": "Done"}])
CHECKS = call("checks", [{"name": "unit", "conclusion": "success"}, {"name": "lint", "conclusion": "failure"}])
SUITE = call("bash", "exit_code: 1\nFAILED tests/a.py::test_slug\n1 failed, 9 passed", {"command": "pytest"})
DEALS = call("deals", [{"id": 1, "stage": "Closed Won"}, {"id": 2, "stage": "Negotiation"}])
SOME = call("bash", "4 passed, 7 deselected", {"command": "pytest -k cart"})
READ_ONLY = call("sql", "n\n1", {"sql": "SELECT 1 n"}) + call(
    "sql", "Error: database is read-only", {"sql": "UPDATE t SET a = 1"}, call_id="c2"
)


def faq(text):
    return call("faq", text)


@pytest.mark.parametrize(
    ("rule", "before", "right", "wrong"),
    [
        ("state.conflict", TICKETS, "AB-1 is in review.", "AB-1 is done."),
        ("state.conflict", call("order", {"status": "processed"}), "It was processed.", "It was delivered."),
        ("state.conflict", call("event", {"rsvp": "needs_action"}), "您未回复。", "您已接受。"),
        ("state.conflict", call("alert", {"state": "normal"}), "The alert is normal.", "The alert is firing."),
        ("flag.conflict", PETS, "Rex is insured.", "Tom is insured."),
        ("flag.conflict", PLANS, "|Plan|SSO|\n|-|-|\n|Basic|No|", "|Plan|SSO|\n|-|-|\n|Basic|Yes|"),
        ("flag.conflict", FARES, "|航班|退款|\n|-|-|\n|MU22|不可退|", "|航班|退款|\n|-|-|\n|MU22|可退|"),
        ("outcome.failed", CHECKS, "Unit tests passed.", "Lint passed."),
        ("outcome.failed", SUITE, "Both new tests pass.", "All tests pass."),
        ("outcome.not_all", SOME, "All 4 cart tests pass.", "The full suite passes."),
        ("outcome.failed", READ_ONLY, "修改没有成功。", "修改已成功。"),
        ("negation.flipped", faq("Towels are not provided."), "No towels are provided.", "Towels are provided."),
        ("negation.flipped", faq("Unopened tins may be returned."), "Tins may be returned.", "Tins can't be returned."),
        ("negation.flipped", faq("会员卡不可转让。"), "会员卡不能转让。", "不过会员卡可以转让。"),
        ("negation.flipped", faq("押金可以退还。"), "押金可以退还。", "押金不予退还。"),
    ],
)
def test_a_rule_fires_on_the_reversed_statement_alone(rule, before, right, wrong):
    assert rule in rules(before, wrong) - rules(before, right)


@pytest.mark.parametrize(
    ("kind", "before", "answer"),
    [
        ("negation.", faq("No deploys are allowed on Fridays."), "Deploys are not allowed on Fridays."),
        ("negation.", faq("Road tests are waived."), "There are no road tests."),
        ("negation.", faq("Check that the country is the same."), "The country is not the same."),
        ("negation.", faq("If the line is barred, you will not have service."), "You have service."),
        ("negation.", faq("Only new orders can be cancelled."), "This order can't be cancelled."),
        ("negation.", call("tables", "books, loans, members"), "Four members have no books."),
        ("flag.", call("issue", {"id": 4, "title": "Crash", "assignee": None}), "It has no assignee."),
        ("flag.", call("job", {"failed": 1}), "It has not failed twice."),
        ("flag.", call("host", {"backup": False}), "Please take a backup."),
        ("state.", call("issues", {"state": "open"}), "None of the open issues covers it."),
        ("state.conflict", DEALS, "Some deals are open."),
        ("state.conflict", TICKETS + call("approve_ticket", "ok", call_id="c2"), "AB-1 is approved."),
        ("outcome.", call("edit_file", "ok", {"path": "a.py"}), "I didn't run the rest."),
        ("outcome.", CHECKS + call("add_comment", {"body": "lint"}, call_id="c2"), "Lint failed."),
    ],
)
def test_what_only_looks_like_a_reversal_is_left_alone(kind, before, answer):
    assert not [rule for rule in rules(before, answer) if rule.startswith(kind)]


@pytest.mark.parametrize(
    ("text", "states"),
    [("done", ["completed"]), ("it is done.", ["completed"]), ("done!", []), ("that is normal practice", [])],
)
def test_a_common_word_is_a_state_only_where_it_stands_as_one(text, states):
    assert [state.name for state in find_states(text)] == states


def test_free_of_something_is_a_negation_however_it_is_written():
    assert has_negation("gluten-free")
    assert has_negation("gluten free")
    assert not has_negation("delivery is free")
