"""Many runs: filters, addresses and keys."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.diagnosis.stories import action, call, final, refund, shop, told

RUNS = [
    told(final("Hello!"), run_id="hello", trace_id="a" * 32),
    told(
        call("stock", "c1", "3 left (K2)"), final("3 left"), claims=[("3 left", "supported", "3 left")], run_id="stock"
    ),
    told(action("mail", "c1"), run_id="任务 1/%"),
    refund(trace_id="a" * 32),
]


def expect_open(page, run_id):
    expect(page.locator(".verdict dd").first).to_have_text(run_id)


def test_filters_narrow_the_list_together(either):
    page = either(RUNS)
    expect(page.locator(".gist")).to_have_text(["退款14天。", "3 left", "Hello!", "任务 1/%"])
    page.get_by_role("button", name="Supported 1", exact=True).click()
    expect(page.locator(".gist")).to_have_text(["3 left"])
    expect_open(page, "stock")
    page.locator("#search").fill("退款")
    expect(page.locator("main")).to_contain_text("No run matches")
    page.get_by_role("button", name="All 1").click()
    expect(page.locator(".gist")).to_have_text(["退款14天。"])
    page.get_by_role("button", name="Clear filters").click()
    page.locator("#finding").select_option("=unanswered_call")
    expect(page.locator("#count")).to_have_text("1 of 4 runs")
    expect_open(page, "任务 1/%")


def test_search_covers_answers_evidence_and_ids(either):
    page = either(RUNS)
    for words, count in [("HELLO", 1), ("保留包装", 1), ("(k2", 1), ("a" * 32, 2), ("ref-refund", 1), (".*", 0)]:
        page.locator("#search").fill(words)
        expect(page.locator(".row")).to_have_count(count)


@pytest.mark.parametrize(
    ("fragment", "run_id"),
    [("hello", "hello"), (quote("任务 1/%"), "任务 1/%"), ("a" * 32, "refund"), ("ref-refund", "refund")],
)
def test_fragment_opens_a_run(either, fragment, run_id):
    page = either(RUNS, f"#{fragment}")
    expect_open(page, run_id)
    expect(page.locator(".call[open]")).to_have_count(int(fragment.startswith("ref-")))


def test_unknown_fragment_says_so_instead_of_showing_another_run(either):
    expect(either(RUNS, "#100%").locator("main")).to_contain_text("No run here has the id “100%”.")


def test_runs_of_one_trace_link_to_each_other_past_a_filter_and_back(either):
    page = either(RUNS, "#refund")
    page.get_by_role("button", name="Unsupported 1").click()
    page.get_by_role("link", name="hello").click()
    expect_open(page, "hello")
    page.go_back()
    expect_open(page, "refund")


def test_runs_with_one_id_each_have_an_address(either):
    page = either([told(final("First")), told(final("Second"))])
    page.get_by_role("option", name="Second").click()
    expect(page.locator(".answer")).to_have_text("Second")
    page.reload()
    expect(page.locator(".answer")).to_have_text("Second")


def test_keyboard_alone_goes_from_the_list_to_a_quote_and_a_call(either):
    page = either(RUNS)
    for key in ("/", "Enter", "End", "ArrowUp"):
        page.keyboard.press(key)
    expect_open(page, "hello")
    for key in ("k", "k", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".claim.unsupported")).to_be_focused()
    page.keyboard.press("ArrowRight")
    expect(page.locator("mark")).to_have_text("运费自理")
    for key in ("p", "p", "p"):
        page.keyboard.press(key)
    expect(page.locator("mark")).to_contain_text("已签收")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".call[open]")).to_contain_text("orders")
    page.keyboard.press("Escape")
    expect(page.locator("#list")).to_be_focused()


def test_5000_runs_are_all_within_reach_of_a_small_page(show):
    page = show((refund(f"r{n}") for n in range(5000)), "#r4000")
    expect(page.locator("#count")).to_have_text("5,000 of 5,000 runs")
    expect(page.locator(".row[aria-selected=true]")).to_be_in_viewport()
    page.locator("#list").evaluate("list => list.scrollTop = list.scrollHeight")
    page.locator("#row-4999").click()
    expect_open(page, "r4999")
    assert page.locator("*").count() < 500


def test_report_without_runs_says_so(show):
    page = show([])
    page.keyboard.press("j")
    expect(page.locator("main")).to_contain_text("no runs")


@pytest.mark.parametrize("typed", ["run-1", "RUN-1", "run-1 "])
def test_an_id_finds_its_own_run_before_longer_ones(either, typed):
    runs = [shop(11, "policy"), shop(1), shop(2)]
    page = either(runs, "")
    page.locator("#search").fill(typed)
    expect(page.locator(".row code")).to_have_text(["run-1", "run-11"])
    expect_open(page, "run-1")
    page.goto(page.url.split("#")[0] + "#" + quote(typed.replace("1", "2")))
    expect_open(page, "run-2")


def test_address_holds_the_run_the_claim_the_search_and_the_filters(either):
    page = either(RUNS)
    assert page.url.endswith("#view=runs&run=refund&claim=2")
    page.locator("#source").select_option("=policy")
    page.locator("#search").fill("运费 & 自理")
    expect(page.locator(".row")).to_have_count(0)
    page.locator("#search").fill("运费")
    page.get_by_role("button", name="运费自理。 (Supported)").click()
    page.reload()
    expect(page.locator("mark")).to_have_text("运费自理")
    expect(page.locator("#search")).to_have_value("运费")
    expect(page.locator("#source")).to_have_value("=policy")
    expect(page.locator(".row")).to_have_count(1)


@pytest.mark.parametrize("way", ["browser", "button"])
def test_back_returns_to_the_list_where_it_was(either, way):
    page = either(map(shop, range(200)), width=390)
    page.locator("#list").evaluate("list => list.scrollTop = 9000")
    page.locator("#row-120").click()
    expect_open(page, "run-79")
    page.go_back() if way == "browser" else page.get_by_role("button", name="All runs").click()
    expect(page.locator("#row-120")).to_be_in_viewport()
    assert page.locator("#list").evaluate("list => list.scrollTop") == 9000
