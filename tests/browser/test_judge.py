from playwright.sync_api import expect

import otel_evidence as ev
from tests.judges.samples import INVENTED, run_of, saying


def test_the_page_says_that_the_judge_decided_and_why(show):
    opinion = ev.Opinion(INVENTED, "supported", quote="7 days", reason="It <b>follows</b>.")
    page = show([ev.check(run_of(INVENTED), judge=saying(opinion))])
    expect(page.locator(".evidence .judged")).to_have_text("The judge decided this: It <b>follows</b>.")
    expect(page.locator("mark")).to_have_text("7 days")
    expect(page.locator("header.verdict")).to_contain_text("the rules alone: Unsupported")
