import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from otel_evidence._model import Claim, Code, Event, Finding, Kind, Quote, Status, Verdict
from otel_evidence._model.assembly import assemble
from otel_evidence._redaction import Privacy, redact_verdict
from tests.redaction.rows import masked

DEFAULT = Privacy()
KEYED = Privacy(redact_key="shared by the fleet")


def verdict_on(seen, answer, *others, quote=(0, None), claim=(0, None), message="wrong", arguments=None):
    """The quote and the claim are slices of `seen` and `answer`."""
    action = Event(Kind.ACTION, source="crm", call_id="c1", arguments=arguments)
    results = [Event(Kind.OBSERVATION, text, "crm", "c1") for text in (seen, *others)]
    run = assemble("r1", [action, *results, Event(Kind.FINAL, answer)])
    start, end, _ = slice(*quote).indices(len(seen))
    quotes = (Quote(1, start, end, seen[start:end], "crm", "c1"),)
    start, end, _ = slice(*claim).indices(len(answer))
    claims = (Claim(answer[start:end], start, end, Status.UNSUPPORTED, quotes),)
    findings = (Finding(Code.VALUE_MISMATCH, message, "crm", "c1", 0),)
    return Verdict(run, Status.UNSUPPORTED, 0.9, answer, len(run.events) - 1, claims, findings)


def test_a_secret_named_once_vanishes_from_the_whole_run():
    raw = verdict_on("bad key dummy", "I tried dummy.", "dummy!", arguments='{"api_key": "dummy"}', message="no dummy")
    verdict = redact_verdict(raw, DEFAULT)
    assert "dummy" not in repr((verdict, verdict.run))
    assert verdict.answer == f"I tried {json.loads(verdict.run.events[0].arguments)['api_key']}."


def test_a_piece_of_a_secret_leaves_neither_in_a_quote_nor_in_a_message():
    raw = verdict_on("password=abc-77123 ok", "It is 5.", quote=(13, 21), message="the answer says 5; crm says 77123")
    verdict = redact_verdict(raw, DEFAULT)
    assert masked(verdict.claims[0].quotes[0].text) == "█ ok"
    assert masked(verdict.findings[0].message) == "value mismatch: the answer says “It is 5.”; crm (c1) says “█ ok”"


def test_a_piece_of_a_secret_argument_leaves_no_message():
    raw = verdict_on("ok", "It is 5.", message="crm was called with 77123", arguments='{"token": "abc 77123"}')
    assert "77123" not in redact_verdict(raw, DEFAULT).findings[0].message


def test_a_message_that_cites_personal_values_whole_keeps_its_wording():
    seen, answer = "no-reply@shop.test, card 4111 1111 1111 1111", "It is Ann@shop.test."
    message = "no match: ann@shop.test against no-reply@shop.test and 4111 1111 1111 1111"
    verdict = redact_verdict(verdict_on(seen, answer, message=message), DEFAULT)
    assert masked(verdict.findings[0].message) == "no match: █@shop.test against █@shop.test and █1111"
    assert verdict.answer.removeprefix("It is ").removesuffix(".") in verdict.findings[0].message


def test_a_session_is_redacted_and_still_groups_runs():
    raw = verdict_on("ok", "Done.")
    runs = [replace(raw.run, session=name) for name in ("ann@shop.test", "ann@shop.test", "bob@shop.test")]
    first, again, other = (redact_verdict(replace(raw, run=run), DEFAULT).session for run in runs)
    assert masked(first) == "█@shop.test"
    assert first == again != other


def test_a_message_about_harmless_text_is_kept():
    verdict = redact_verdict(
        verdict_on("password=abc 退款7天", "退款14天", quote=(13, None), message="14天, 7天"), DEFAULT
    )
    assert (verdict.claims[0].quotes[0].text, verdict.findings[0].message) == ("退款7天", "14天, 7天")


TEXT = json.dumps({"政策": "退款7天", "密码": "hunter2", "pin": 4821, "note": "hunter2\n4821"})
SLICES = st.tuples(st.integers(0, len(TEXT)), st.integers(0, len(TEXT))).map(sorted)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(SLICES, SLICES)
def test_claims_and_quotes_are_slices_of_the_redacted_text_and_a_second_pass_changes_nothing(quote, claim):
    verdict = redact_verdict(verdict_on(TEXT, TEXT + " ", quote=quote, claim=claim), DEFAULT)
    [claim] = verdict.claims
    [quote] = claim.quotes
    assert claim.text == verdict.answer[claim.start : claim.end]
    assert quote.text == verdict.run.events[1].text[quote.start : quote.end]
    assert "hunter" not in repr((verdict, verdict.run))
    assert redact_verdict(verdict, DEFAULT) == verdict


def test_different_secrets_get_different_placeholders_even_in_a_stricter_second_pass():
    once = redact_verdict(verdict_on("token=abc token=abd bob@shop.test", "token=abc"), DEFAULT)
    twice = redact_verdict(once, Privacy(redact_personal=True))
    tags = twice.run.events[1].text.replace("token=", "").split()
    assert len(set(tags)) == 3
    assert twice.answer == f"token={tags[0]}"


def test_a_verdict_is_the_same_in_every_process_that_shares_the_key():
    code = """from tests.redaction.test_verdicts import *
print(json.dumps(redact_verdict(verdict_on("token=abc", "Done."), KEYED).to_dict()))"""
    other = subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2], capture_output=True, check=True)
    assert json.loads(other.stdout) == redact_verdict(verdict_on("token=abc", "Done."), KEYED).to_dict()


def test_every_observation_has_its_own_ref_and_quotes_carry_it():
    verdict = redact_verdict(verdict_on("same", "Done.", "same"), Privacy(redact=False))
    first, second = (event.ref for event in verdict.run.events if event.kind is Kind.OBSERVATION)
    assert first == verdict.claims[0].quotes[0].ref
    assert None is not first != second


def test_a_large_observation_stays_whole():
    seen = "Refunds take 7 days. " * 45_000
    assert redact_verdict(verdict_on(seen, "Done.", quote=(0, 9)), DEFAULT).run.events[1].text == seen


def test_text_that_cannot_be_searched_is_withheld_and_the_run_says_so():
    tangled = '{"token":' * 3000 + "]\npassword=hunter2"
    verdict = redact_verdict(verdict_on(tangled, "Done.", "Fine.", quote=(-7, None), message="hunter2"), DEFAULT)
    withheld, whole = verdict.run.events[1:3]
    assert (withheld.text, whole.text, whole.gap) == ("[CUT]", "Fine.", None)
    assert "could not be searched" in withheld.gap
    assert "hunter2" not in repr((verdict, verdict.run))


def test_a_text_that_was_clean_in_one_run_is_still_searched_for_another_runs_secret():
    assert (
        redact_verdict(verdict_on("we tried tr0ub4dor", "It failed."), DEFAULT).claims[0].quotes[0].text.endswith("dor")
    )
    raw = verdict_on("we tried tr0ub4dor", "It failed.", arguments='{"password": "tr0ub4dor"}')
    assert "tr0ub4dor" not in repr(redact_verdict(raw, DEFAULT).run)
    assert "tried" not in repr(
        redact_verdict(verdict_on("we tried tr0ub4dor", "No."), Privacy(redact_patterns=("tried",))).run
    )


def test_a_ref_shows_neither_a_named_secret_nor_a_match_of_the_users_pattern():
    def shown(ref, seen, privacy):
        run = assemble("r1", [Event(Kind.OBSERVATION, seen, "crm", ref=ref)])
        return masked(redact_verdict(Verdict(run, Status.NO_ANSWER, 0.0), privacy).run.events[0].ref)

    ref = "0a1b2c3d4e5f6a7b"
    assert shown(ref, "ok", DEFAULT) == ref
    assert ref not in shown(ref, f"password={ref}", DEFAULT)
    assert ref not in shown(ref, "ok", Privacy(redact_patterns=["[0-9a-f]{16}"]))
