"""One run: from a claim to its quote, and from a finding to its call."""

import json
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from otel_evidence._model import Code, Event, Finding, Kind
from otel_evidence._redaction import Privacy, redact_verdict
from tests.diagnosis.stories import action, call, final, goal, refund, told


def test_page_opens_on_the_wrong_claim_and_its_quote(show):
    page = show([told(final("Hi"), run_id="fine"), refund()])
    expect(page.locator("h2")).to_contain_text("Unsupported")
    expect(page.locator(".claim[aria-pressed=true] .words")).to_have_text("退款14天。")
    expect(page.locator("mark")).to_have_text("退款7天")
    expect(page.locator(".evidence .text")).to_have_text("须保留包装。退款7天。运费自理。")
    expect(page.locator(".evidence header strong")).to_have_text("policy")
    expect(page.locator(".evidence dd")).to_have_text(["c2", "退款政策.md", "3", "2026-02", "ref-refund"])


def test_choosing_a_claim_or_its_finding_highlights_its_quote(show):
    page = show([refund()])
    page.get_by_role("button", name="订单已签收").click()
    expect(page.locator("mark")).to_have_text('"status": "已签收"')
    expect(page.locator(".evidence .arguments")).to_contain_text('{"order": "A-1"}')
    page.get_by_role("button", name="Value mismatch").click()
    expect(page.locator("mark")).to_have_text("退款7天")


def test_highlights_stay_in_place_after_astral_characters(show):
    events = (call("s", "c1", "𠮷😀 退款7天? No: 退款7天𠮷!"), final("😀😀好。𠮷退款14天。完"))
    page = show([told(*events, claims=[("𠮷退款14天。", "unsupported", "退款7天𠮷")])])
    assert page.locator(".words").text_content() == "𠮷退款14天。"
    assert page.locator("mark").text_content() == "退款7天𠮷"
    assert page.locator("mark").evaluate("mark => mark.previousSibling.data") == "𠮷😀 退款7天? No: "


def test_json_is_indented_and_unescaped_without_changing_a_value(show):
    value = {"id": 12345678901234567890, "a": [], "b": [{"q": 'x, "y": {z}\\'}], "政策": "退款7天😀"}
    quote = json.dumps("退款7天")[1:-1]
    page = show([told(call("s", "c1", json.dumps(value)), final("a"), claims=[("a", "supported", quote)])])
    assert page.locator(".text").text_content() == json.dumps(value, indent=2, ensure_ascii=False)
    assert page.locator("mark").text_content() == "退款7天"


def test_quote_and_claim_far_down_long_texts_are_brought_into_view(show):
    events = (call("s", "c1", "filler line\n" * 9000 + "7 days" + "\nmore" * 99), final("Fine.\n" * 200 + "9 days"))
    page = show([told(*events, claims=[("9 days", "unsupported", "7 days")])])
    expect(page.locator("mark")).to_be_in_viewport()
    expect(page.locator(".claim")).to_be_in_viewport()


def test_of_several_quotes_in_one_observation_the_nearest_is_in_view(show):
    events = (call("s", "c1", "30 days\n" + "filler\n" * 99 + "7 days"), final("9 days"))
    page = show([told(*events, claims=[("9 days", "unsupported", "7 days", "30 days")])])
    expect(page.locator("mark")).to_have_text(["30 days", "7 days"])
    expect(page.locator("mark").last).to_be_in_viewport()


def test_timeline_draws_parallel_calls_side_by_side(show):
    page = show([refund()])
    first, slow, quick = (bar.bounding_box() for bar in page.locator(".track .bar").all())
    assert first["x"] + first["width"] < slow["x"] <= quick["x"]
    assert quick["x"] + quick["width"] < slow["x"] + slow["width"]
    assert slow["width"] / first["width"] == pytest.approx(2.5, rel=0.02)
    expect(page.locator(".call .tags")).to_have_text(["used", "usedparallel", "ignoredparallel"])
    expect(page.locator(".waits tbody tr").first.locator("*")).to_have_text(["policy", "1", "500 ms", "500 ms", "50%"])
    expect(page.locator(".waits tfoot td")).to_have_text(["300 ms", "30%"])


def test_inherited_evidence_is_listed_apart_from_the_runs_calls(show):
    page = show([told(call("orders", "old", "A-1 has shipped", inherited=True), final("Hi"))])
    expect(page.locator(".calls")).to_contain_text("This run made no calls.")
    expect(page.locator("h4 + .timeline summary")).to_have_text("orders oldA-1 has shipped")


def test_finding_opens_its_call_however_far_down(show):
    sound = (call("ok", f"c{n}", str(n)) for n in range(250))
    page = show([told(*sound, *(call("db", f"f{n}", None, error="TimeoutError") for n in range(3)), action("mail"))])
    expect(page.locator(".call")).to_have_count(100)
    page.get_by_role("button", name="Repeated failure").click()
    expect(page.locator(".call[open] .text")).to_have_text("TimeoutError")
    expect(page.locator(".call[open]")).to_be_in_viewport()
    expect(page.locator(".call").last).to_contain_text("never answered")


def test_secrets_are_gone_and_the_highlight_has_moved_with_the_text(show):
    events = (call("s", "c1", '{"password": "hunter2hunter2", "refund": "7 days"}'), final("9 days"))
    page = show([redact_verdict(told(*events, claims=[("9 days", "unsupported", "7 days")]), Privacy())])
    expect(page.locator("mark")).to_have_text("7 days")
    assert "hunter2" not in page.content()


def test_hidden_answer_and_result_say_so(show):
    events = (call("s", "c1", None, gap="capture is off"), final(None, gap="capture is off"))
    page = show([told(*events, status="unverifiable")])
    expect(page.locator(".said")).to_contain_text("No text was kept.")
    page.get_by_text("hidden or cut", exact=True).click()
    expect(page.locator(".results")).to_contain_text("capture is off")


def test_users_text_stays_text(either):
    x = '</script><!--<img src=x onerror="alert(1)"><b>$data {}\u202e\x1b'
    events = (
        goal(x),
        call(x, x, x, arguments=x, document=x, position=x, version=x, ref=x),
        final(x, cited_sources=(x,)),
    )
    page = either(
        [told(*events, claims=[(x, "unsupported", x)], run_id=x, service=x, agent=x, link="javascript:alert(1)")]
    )
    page.locator("summary").click()
    expect(page.locator(".results .text")).to_be_visible()
    assert page.locator("mark").text_content() == x[:-2] + "\\u202e\\u001b"
    assert "\u202e" not in page.locator("body").inner_text()
    assert page.locator("img, main b, a").count() == 0
    page.get_by_role("button", name="Overview").click()
    expect(page.locator("#by-agent a")).to_have_text(x[:-2] + "\\u202e\\u001b")
    page.locator("#by-agent a").click()
    expect(page.locator(".row")).to_have_count(1)
    assert page.locator("img").count() == 0


def test_link_leads_to_the_trace(show):
    page = show([refund(link="http://localhost:16686/trace/abc")])
    expect(page.get_by_role("link", name="Open the trace")).to_have_attribute(
        "href", "http://localhost:16686/trace/abc"
    )


@pytest.mark.parametrize(
    ("events", "shares"),
    [
        ([action("mail", "m", ms=200), final("Sorry", 30_200)], ["99%", "1%"]),
        ([call("a", "a", ms=(0, 5300)), call("b", "b", ms=(4700, 10_000)), final("Hi", 10_000)], ["53%", "53%", "0%"]),
    ],
    ids=["hung", "overlapping"],
)
def test_time_in_which_a_call_is_open_is_not_the_models(show, events, shares):
    expect(show([told(goal("?", 0), *events)]).locator(".waits td:last-child")).to_have_text(shares)


def test_repeated_failure_opens_a_call_that_failed_though_none_has_an_id(show):
    failures = (call("db", None, None, error="TimeoutError") for _ in range(3))
    page = show([told(call("db", None, "fine"), *failures)])
    page.get_by_role("button", name="Repeated failure").click()
    expect(page.locator(".call[open] .text")).to_have_text("TimeoutError")


def test_run_that_raised_shows_its_error_and_long_times_read_in_hours(show):
    stop = Event(Kind.STOP, reason="error", error="KeyError: 'sku'")
    page = show([told(call("a", "c1", ms=(0, 7_400_000)), call("b", "c2", ms=(0, 95_000)), stop)])
    expect(page.locator(".raised")).to_contain_text("KeyError: 'sku'")
    expect(page.locator(".took")).to_have_text(["2 h 3 min", "1 min 35 s"])


def test_escaped_chinese_is_read_and_found_in_arguments_and_nested_json(either):
    nested = json.dumps({"result": json.dumps({"政策": "运费自理😀"})})
    run = told(call("s", "c1", nested, arguments=json.dumps({"q": "退款"})), final("Hi"))
    page = either([run, told(final("Hello"), run_id="other")], "#r1")
    page.locator("summary").click()
    expect(page.locator(".arguments code")).to_have_text('{"q": "退款"}')
    expect(page.locator(".text")).to_contain_text("运费自理😀")
    for words, count in (("退款", 1), ("退货", 0), ("运费自理😀", 1)):
        page.locator("#search").fill(words)
        expect(page.locator(".row")).to_have_count(count)


def test_uncertain_claim_has_its_own_sign_and_its_nearest_evidence(show):
    page = show([told(call("s", "c1", "about a week"), final("6 days"), claims=[("6 days", "uncertain", "a week")])])
    expect(page.locator("h2")).to_have_text("~Uncertain")
    expect(page.locator(".evidence h3")).to_contain_text("Nearest evidence")
    expect(page.locator(".claim .sign")).to_have_css("background-color", "rgb(11, 107, 124)")


def test_uncertain_claims_do_not_crowd_out_the_fault(show):
    verdict = refund()
    doubts = tuple(Finding(Code.UNCERTAIN_CLAIM, f"doubt {number}", claim=0) for number in range(4))
    page = show([replace(verdict, findings=verdict.findings + doubts)])
    expect(page.locator(".finding")).to_have_count(1)
    page.get_by_role("button", name="Show more (4 left)").click()
    expect(page.locator(".finding")).to_have_count(5)
