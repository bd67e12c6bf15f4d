"""What holds for any input."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otel_evidence._checker import answers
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


def catalogue(size):
    return [{"sku": f"S-{n}", "price": 100 + n} for n in range(size)]


def test_a_wrong_value_in_a_megabyte_is_caught():
    huge = call("list", catalogue(33_000))
    assert len(huge[1].text) > 1_000_000
    assert judge(huge, final("S-27000 costs $27,100.")).status == "supported"
    verdict = judge(huge, final("S-27000 costs $12."))
    assert verdict.explanation == "the answer says $12; list (c1) says price: 27100"


def test_a_result_past_the_limit_is_a_gap_that_leaves_the_others_their_say():
    calls = call("dump", "x " * (answers.MAX_EVIDENCE_CHARS // 2)) + call(
        "policy", "Refunds take 7 days.", call_id="c2"
    )
    assert judge(calls, final("Refunds take 14 days.")).status == "unsupported"
    verdict = judge(calls, final("The code is ZX-4471."))
    assert (verdict.status, codes(verdict)) == ("unverifiable", ["evidence_gap"])


@pytest.mark.parametrize("answer", ["Refunds take 7 days. " * 5000, "7 days, " * 2500], ids=["sentences", "values"])
def test_an_answer_too_long_to_check_is_unverifiable(answer):
    verdict = judge(call("policy", "Refunds take 7 days."), final(answer))
    assert (verdict.status, codes(verdict)) == ("unverifiable", ["evidence_gap"])
