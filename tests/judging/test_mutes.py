from dataclasses import replace
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otel_evidence._judging.mutes import Mutes, add_mutes, mutes_for
from tests.diagnosis.stories import final, shop, told

RULE = """[[mute]]
agent = "support"
finding = "value_mismatch"
source = "policy"
claim = 'take \\d+ days'
reason = "促销"
until = 2027-01-31
"""
WRONG = shop(1, "policy", agent="support")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mutes.toml"


def mutes(path, text=RULE, today=date(2027, 1, 31), encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return Mutes(path, today=lambda: today)


def saying(text):
    return told(final(text), claims=[(text, "unsupported")])


def test_a_muted_verdict_keeps_its_status_and_gains_the_reason(path):
    assert mutes(path).apply(WRONG) == replace(WRONG, muted="促销")
    assert mutes(path, RULE.replace("\n", "\r\n"), encoding="utf-8-sig").apply(WRONG).muted


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("support", "billing"),
        ("value_mismatch", "contradiction"),
        ("policy", "orders"),
        ("days", "weeks"),
        ("31", "30"),
    ],
)
def test_every_condition_must_hold(path, old, new):
    assert mutes(path, RULE.replace(old, new)).apply(WRONG).muted is None


def test_another_fault_in_the_same_answer_still_alerts_and_is_told_first(path):
    verdict = mutes(path).apply(shop(1, "policy orders", agent="support"))
    assert verdict.muted is None
    assert verdict.explanation.startswith("wrong: Order 1 is lost.")


def test_a_change_to_the_file_takes_hold_and_a_broken_one_keeps_the_old_rules(path, caplog):
    rules = mutes(path, "")
    assert rules.apply(WRONG).muted is None
    path.write_text(RULE, encoding="utf-8")
    assert rules.apply(WRONG).muted
    path.write_text("[[mute")
    assert rules.apply(WRONG).muted
    assert "not TOML" in caplog.text


@given(st.text(st.sampled_from("a退 \n'\"\\.*[]$#\x00\x7f\ud800\u2028😀"), min_size=1, max_size=8).filter(str.strip))
def test_a_rule_made_from_any_claim_mutes_that_claim_and_no_longer_one(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("mutes") / "mutes.toml"
    add_mutes(path, mutes_for(saying(text), text))
    assert Mutes(path).apply(saying(text)).muted
    assert Mutes(path).apply(saying(f"{text}!")).muted is None


def test_a_rule_holds_whatever_tag_a_redacted_value_gets(path):
    add_mutes(path, mutes_for(saying("Card [REDACTED:1f3a]4242 is valid."), "known"))
    assert Mutes(path).apply(saying("Card [REDACTED:77c0]4242 is valid.")).muted


def test_adding_keeps_what_is_there_and_adds_no_rule_twice(path):
    path.write_text("# ours")
    assert [len(add_mutes(path, mutes_for(WRONG, reason))) for reason in ("one", "two")] == [1, 0]
    assert path.read_text().startswith("# ours\n[[mute]]\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (RULE.replace("[[mute]]", "[mute]"), r"\[\[mute\]\]"),
        (RULE.replace("[[mute]]", "[[mutes]]"), r"\[\[mute\]\]"),
        (RULE + RULE.replace("source", "tool"), "mute 2: unknown key 'tool'"),
        (RULE.replace('reason = "促销"', ""), "needs a reason"),
        ('[[mute]]\nagent = "a"\nreason = "r"', "every fault"),
        (RULE.replace("value_mismatch", "mismatch"), "finding must be one of"),
        (RULE.replace("days", "("), "not a regular expression"),
        (RULE.replace("'", '"'), "single quotes"),
        (RULE.replace('"policy"', '""'), "not empty"),
        (RULE.replace("2027-01-31", '"01/02/2027"'), "must be a date"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(path, text, cause):
    with pytest.raises(ValueError, match=f"mutes.toml: .*{cause}"):
        mutes(path, text)
