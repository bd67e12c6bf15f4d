"""What only the service's page does: labels, paging through a store, and new runs."""

import shutil

from playwright.sync_api import expect
from starlette.responses import HTMLResponse

from otel_evidence._store import MemoryStore, Store
from otel_evidence._store.labels import labels
from tests.browser.test_finding_a_run import expect_open
from tests.diagnosis.stories import shop
from tests.store.samples import FIXTURES


def said(store):
    return [each.label for each in labels(store.connection)]


def test_a_label_is_kept_changed_and_taken_back(live, store):
    page = live([shop(1, "policy"), shop(2)], token="s3cret")
    page.get_by_role("button", name="False alarm").click()
    expect(page.locator(".row .tag")).to_have_text("False alarm")
    page.reload()
    expect(page.get_by_role("button", name="False alarm")).to_have_attribute("aria-pressed", "true")
    page.get_by_role("button", name="Confirmed").click()
    expect(page.locator(".row .tag")).to_have_text("Confirmed")
    assert said(store) == ["confirmed"]
    page.get_by_role("button", name="Confirmed").click()
    expect(page.locator(".row .tag")).to_have_count(0)
    page.get_by_role("option", name="run-2").click()
    page.get_by_role("button", name="Missed").click()
    expect(page.locator(".row .tag")).to_have_text("Missed")
    assert said(store) == ["missed"]


def test_working_through_the_unlabelled_alerts_skips_none(live):
    page = live([shop(n, "policy") for n in (1, 2, 3)], "#view=runs&label=")
    for left, run_id in ((2, "run-2"), (1, "run-1")):
        page.get_by_role("button", name="Confirmed").click()
        expect(page.locator(".row")).to_have_count(left)
        page.keyboard.press("j")
        expect_open(page, run_id)


def test_a_label_that_is_not_saved_says_so(live, store):
    page = live([shop(1, "policy")])
    store.prune(max_age_days=0)
    page.get_by_role("button", name="Confirmed").click()
    expect(page.locator(".labels")).to_contain_text("The label was not saved. the store has no such run")


def test_another_site_cannot_label_through_a_browser_that_is_signed_in(live, serve, store):
    page = live([shop(1, "policy")], token="s3cret")
    target = page.url.split("#")[0] + "api/label?run=run-1&label=false-alarm"
    send = """async (url) => {
      const tries = [{ method: "PUT" }, { method: "POST", mode: "no-cors" }, { method: "GET", mode: "no-cors" }];
      await Promise.allSettled(tries.map((how) => fetch(url, { ...how, credentials: "include" })));
    }"""
    other = page.context.new_page()
    other.goto(serve(HTMLResponse("another site")))
    other.evaluate(send, target)
    assert said(store) == []
    page.evaluate(send, target)
    assert said(store) == ["false-alarm"]


def test_every_stored_run_is_counted_listed_found_and_linked(live):
    page = live(map(shop, range(1500)), "#run-0")
    expect_open(page, "run-0")
    expect(page.locator("#chip-all")).to_have_text("All 1,500")
    page.locator("#list").evaluate("list => list.scrollTop = list.scrollHeight")
    page.locator("#row-1498").click()
    expect_open(page, "run-1")
    page.locator("#search").fill("parcel p7x")
    expect(page.locator("#count")).to_have_text("1 of 1,500 runs")
    expect_open(page, "run-7")


def test_new_runs_appear_and_leave_the_open_run_alone(live, store):
    page = live([], "")
    expect(page.locator("main")).to_contain_text("No runs yet")
    store(shop(1))
    expect(page.locator(".headline")).to_contain_text("0 of 1 answers")
    page.locator(".row").click()
    page.locator("summary").first.click()
    store(shop(2, "policy"))
    expect(page.locator(".row code")).to_have_text(["run-2", "run-1"])
    expect_open(page, "run-1")
    expect(page.locator(".call[open]")).to_have_count(1)


def test_page_says_when_the_service_is_gone_and_recovers(live):
    page = live([shop(1)])
    page.route("**/api/**", lambda route: route.abort())
    expect(page.get_by_role("alert")).to_contain_text("may be out of date")
    page.unroute("**/api/**")
    expect(page.locator(".failure")).to_be_hidden()


def test_without_a_store_the_page_says_what_it_lacks(live):
    page = live([shop(1, "policy")], "", store=MemoryStore())
    expect(page.locator("main")).to_contain_text("Only the newest runs are kept")
    page.locator(".row").click()
    expect_open(page, "run-1")
    expect(page.locator(".labels")).to_have_count(0)


def test_a_store_of_format_1_is_shown_and_labelled(live, tmp_path):
    with Store(shutil.copy(FIXTURES / "format-1.db", tmp_path)) as store:
        page = live([], store=store)
        page.get_by_role("button", name="Confirmed").click()
        expect(page.locator(".row .tag")).to_have_text("Confirmed")
