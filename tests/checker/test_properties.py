"""What holds for any input."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otel_evidence._checker import answers, budget
from tests.checker.runs import call, codes, final, judge

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)

PIECES = [
    *"{}[]()\"':,.|\n\\ -$%#*", "\\u", "\ud800", "İ", "退款", "七天", "万", "点", "，", "。",
    "not ", "price", "total ", "one ",
    "0", "7", "1e99", "2026-02-31", "9:30", "May 5", " days", "A-1", "I have cancelled ", "[REDACTED]", "true", "http://",
]  # fmt: skip
texts = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=40).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | texts,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["price", "Monday"]) | texts, inner, max_size=3)
    ),
    max_leaves=8,
)
results = texts | values.map(json.dumps) | values.map(repr) | values.map(lambda v: json.dumps({"body": json.dumps(v)}))


@seeded
@given(results, texts, texts)
def test_any_text_gets_a_verdict_whose_claims_and_quotes_are_slices(result, arguments, answer):
    for said in (answer, result):
        verdict = judge(call("tool", result, arguments), final(said))
        assert 0 <= verdict.score <= 1
        for claim in verdict.claims:
            assert claim.text == said[claim.start : claim.end]
            for quote in claim.quotes:
                assert quote.text == result[quote.start : quote.end]
                assert 0 <= quote.start <= quote.end <= len(result)


WEATHER = [
    *call("weather", {"temp_c": 4}, {"city": "Oslo"}),
    *call("weather", {"temp_c": 31}, {"city": "Cairo"}, call_id="c2"),
    *final("It is 4°C in Oslo and 13°C in Cairo."),
]
TIMED = [replace(event, time_ns=at) for at, event in enumerate(WEATHER)]


@seeded
@given(st.permutations(TIMED))
def test_arrival_order_never_changes_a_verdict(events):
    assert judge(events).to_dict() == judge(TIMED).to_dict()


@pytest.fixture
def work(monkeypatch):
    """Judges a run with no limit, and gives the units of work that it took."""
    spent = []
    monkeypatch.setattr(budget.Budget, "spend", lambda self, units: spent.append(units))
    monkeypatch.setattr(answers, "READING", 10**9)

    def measure(*parts):
        spent.clear()
        judge(*parts)
        return sum(spent)

    return measure


def catalogue(size):
    return [{"sku": f"S-{n}", "price": 100 + n} for n in range(size)]


def test_work_grows_linearly_with_evidence_calls_and_answer(work):
    def runs(size):
        answer = final("S-3 costs $103.")
        yield call("list", catalogue(40 * size)), answer
        yield *(call("get", item, call_id=item["sku"]) for item in catalogue(20 * size)), answer
        yield call("list", catalogue(9)), final("S-3 costs $103. " * 5 * size)

    for small, large in zip(runs(10), runs(20), strict=True):
        assert 1.2 * work(*small) < work(*large) < 2.4 * work(*small)


def test_a_fact_deep_in_huge_evidence_is_found_and_a_missing_one_raises_no_alert():
    huge = call("list", catalogue(9000))
    assert judge(huge, final("S-7000 costs $7,100.")).status == "supported"
    verdict = judge(huge, final("S-7000 costs $12."))
    assert (verdict.status, codes(verdict)) == ("unverifiable", ["evidence_gap"])


def test_an_answer_too_long_to_check_is_unverifiable():
    verdict = judge(call("policy", "Refunds take 7 days."), final("Refunds take 7 days. " * 5000))
    assert (verdict.status, codes(verdict)) == ("unverifiable", ["evidence_gap"])
