"""The first view: its counts are those of `stats`, follow the filters, and lead to their runs."""

import json
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from otel_evidence._store import Store
from tests.diagnosis.stories import shop, two_releases
from tests.store.test_store import cli


def rows(page, key):
    return page.locator(f"#by-{key} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.children].slice(0, 3).map(cell => cell.textContent))"
    )


def test_page_opens_on_the_share_over_time_and_the_tool_that_is_blamed(either):
    page = either(two_releases(), "")
    expect(page.locator(".headline")).to_have_text("27.3% of answers are unsupported6 of 22 answers")
    labels = page.locator(".bars a").evaluate_all("bars => bars.map(bar => bar.ariaLabel)")
    assert labels == ["15 Jan, 08:00: 10.0%, 1 of 10 answers", "16 Jan, 08:00: 41.7%, 5 of 12 answers"]
    assert rows(page, "source") == [["policy", "5", "5"], ["orders", "2", "2"], ["mail", "1", "0"]]
    expect(page.locator(".faults a").first).to_have_text(
        "4Value mismatch support · policy wrong: Refunds take 14 days."
    )


def test_counts_equal_those_of_stats_and_of_the_lists_that_they_lead_to(either, tmp_path):
    with Store(tmp_path / "counted.db") as store:
        store.add(two_releases())
    page = either(two_releases(), "")
    for key in ("agent", "release", "source", "finding"):
        lines = map(json.loads, cli("stats", store.path, "--by", key, "--json").stdout.splitlines())
        counted = {
            (line[key] or "(none)").replace("_", " "): [str(line["runs"]), str(line["unsupported"])]
            for line in lines
            if line[key] or key in ("agent", "release")
        }
        shown = rows(page, key)
        assert {name.lower(): figures for name, *figures in shown} == counted
        for name, runs, _ in shown:
            page.locator(f"#by-{key}").get_by_role("link", name=name, exact=True).click()
            expect(page.locator("#count")).to_have_text(f"{runs} of 23 runs")
            page.go_back()
            expect(page.locator(".headline")).to_contain_text("6 of 22")


def test_counts_follow_the_filters(either):
    page = either(two_releases(), "")
    page.locator("#release").select_option("=2")
    expect(page.locator(".headline")).to_contain_text("4 of 10 answers")
    expect(page.locator(".chip")).to_have_text(["All 10", "✕Unsupported 4", "✓Supported 6"])
    assert rows(page, "source") == [["policy", "4", "4"]]
    page.get_by_role("button", name="Remove the filter release: 2").click()
    expect(page.locator(".headline")).to_contain_text("6 of 22 answers")


@pytest.mark.parametrize(("link", "numbers"), [(".faults a", [14, 13, 12, 11]), (".bars a", [1, *range(10, 1, -1)])])
def test_a_fault_and_a_bar_lead_to_their_runs(either, link, numbers):
    page = either(two_releases(), "")
    page.locator(link).first.click()
    expect(page.locator(".row code")).to_have_text([f"run-{number}" for number in numbers])
    expect(page.locator("h2")).to_contain_text("Unsupported")


def test_muted_run_is_marked_and_counted(either):
    page = either([replace(shop(1, "policy"), muted="it is a known promotion"), shop(2, "orders")], "")
    expect(page.locator(".headline")).to_contain_text("2 of 2 answers, 1 of them muted")
    page.get_by_role("button", name="Muted 1").click()
    expect(page.locator(".row")).to_have_count(1)
    page.locator(".row").click()
    expect(page.locator("p.muted")).to_contain_text("it is a known promotion")


def test_one_wrong_answer_on_a_quiet_day_does_not_set_the_scale(show):
    page = show([*two_releases(), shop(99, "policy", day=2)], "")
    expect(page.locator(".ticks span").first).to_have_text("42%")
    expect(page.locator(".bars .few")).to_have_attribute("style", "height: 100%;")
