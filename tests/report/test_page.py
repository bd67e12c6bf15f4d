import json
import re
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from otel_evidence._model import Code, Status
from otel_evidence._report import page_policy, render_page
from otel_evidence._report.records import MAX_TEXT_CHARS
from otel_evidence._report.timeline import CallOutcome
from tests.diagnosis.stories import call, final, refund, told

texts = st.text(st.sampled_from('a退😀\ud800</>$\\"\n'), max_size=8)


def data(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page, re.DOTALL)[1])


def js_slice(text, start, end):
    return text.encode("utf-16-le", "surrogatepass")[2 * start : 2 * end].decode("utf-16-le", "surrogatepass")


def quoted(page):
    found = data(page)
    [run] = found["runs"]
    quotes = [quote for claim in run["claims"] for quote in claim["quotes"]]
    return [js_slice(found["texts"][run["events"][event]["text"]], *where) for event, *where in quotes]


@given(texts, texts.filter(bool), texts)
def test_offsets_are_in_javascripts_units_and_text_cannot_leave_its_element(before, words, after):
    text = before + words + after
    page = render_page([told(call("s", "c1", text), final(text), claims=[(words, "supported", words)])])
    [run] = data(page.encode().decode())["runs"]
    assert js_slice(run["answer"], *run["claims"][0]["range"]) == words
    assert quoted(page) == [words]
    assert page.count("<") == render_page([]).count("<")


def test_huge_observation_keeps_the_surroundings_of_its_quotes():
    edge = "x" * (MAX_TEXT_CHARS - 3) + "on the edge"
    text = edge + "😀" * 500_000 + "before 退款7天 and close by" + "y" * 500_000
    claims = [("a", "supported", "退款7天", "on the edge", "7天 and", "close by")]
    page = render_page([told(call("s", "c1", text), final("a"), claims=claims)])
    assert quoted(page) == ["退款7天", "on the edge", "7天 and", "close by"]
    assert "before 退款7天" in page
    assert page.count("characters left out") == 2
    assert len(page) < 3 * MAX_TEXT_CHARS


def test_quotes_are_shown_when_their_observations_were_not_kept():
    verdict = refund()
    events = tuple(replace(event, text=None) for event in verdict.run.events)
    page = render_page([replace(verdict, run=replace(verdict.run, events=events))])
    assert quoted(page) == ['"status": "已签收"', "退款7天", "运费自理"]


def test_quote_of_a_failure_points_into_its_error():
    verdict = told(call("s", "c1", "partial", error="HTTP 503"), final("a"), claims=[("a", "supported", "503")])
    assert quoted(render_page([verdict])) == ["503"]


def test_quote_of_a_failed_calls_text_keeps_its_place_below_the_error():
    verdict = told(call("s", "c1", "503 or 503"), final("a"), claims=[("a", "supported", "503")])
    events = tuple(
        replace(event, error="HTTP 503") if event.text == "503 or 503" else event for event in verdict.run.events
    )
    found = data(render_page([replace(verdict, run=replace(verdict.run, events=events))]))
    assert found["texts"] == ["HTTP 503\n503 or 503"]
    assert found["runs"][0]["claims"][0]["quotes"] == [[1, 16, 19]]


def test_text_that_runs_share_is_in_the_page_once():
    assert render_page(refund(f"r{n}") for n in range(3)).count("须保留包装") == 1


def test_page_forbids_the_network_and_inline_code_but_its_own():
    assert f'content="{page_policy()}"' in render_page([])
    assert page_policy().startswith("default-src 'none'; script-src 'sha256-")
    assert "unsafe" not in page_policy()


def test_every_status_code_and_outcome_has_words_in_both_languages():
    known = re.findall(r'^  (\w+): \["[^"]+", "[^"]+"\],$', render_page([]), re.MULTILINE)
    assert {*Status, *Code, *CallOutcome} <= set(known)


def test_the_script_knows_which_findings_are_faults():
    listed = re.search(r"const FAULTS = \[(.*?)\];", render_page([]), re.DOTALL)[1]
    assert re.findall(r'"(\w+)"', listed) == [code for code in Code if code.is_fault]
