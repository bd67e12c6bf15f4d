"""Equal values get equal placeholders, so that exported spans can still be checked."""

import re
from dataclasses import replace

import pytest

import otel_evidence as ev
from otel_evidence._model import Event, Kind
from otel_evidence._redaction import Privacy, Secrets, redact_text, span_text, strictest, with_named_addresses
from otel_evidence._redaction.texts import searches
from tests.tracing import Traced

DEFAULT = Privacy()


def tag(text, privacy=DEFAULT):
    """The key's four letters, and the value's eight."""
    [found] = re.findall(r"\[REDACTED:([a-z]{4})([a-z]{8})\]", redact_text(text, privacy))
    return found


@pytest.mark.parametrize(
    ("other", "forms"),
    [
        ("4012888888881881", ["4111111111111111", "4111 1111 1111 1111", '{"card": 4111111111111111}']),
        ("(416) 555-0132", ["+1 415 555 0132", "(415) 555-0132", "1-415-555-0132", "phone: 4155550132"]),
        ("+44 20 7946 0959", ["+44 20 7946 0958", "020 7946 0958"]),
        ("15800138000", ["13800138000", "+86 138 0013 8000", "138-0013-8000", "8613800138000"]),
        ("078-06-1120", ["078-05-1120", "SSN 078051120"]),
        ("DE89370400440532023000", ["DE89370400440532013000", "DE89 3704 0044 0532 0130 00"]),
        ("ann@shop.example", ["ann@shop.test", "Ann@Shop.test", "ann%40shop.test"]),
        ("password=a/c", ["password=a/b", '{"password": "a\\/b"}', "user,password\nbob,a/b"]),
    ],
)
def test_a_value_has_one_tag_however_it_is_written(other, forms):
    assert len({tag(form) for form in forms}) == 1
    assert tag(other)[0] == tag(forms[0])[0]
    assert tag(other)[1] != tag(forms[0])[1]


def test_the_first_letters_tell_keys_apart():
    one, same, other = (tag("ann@shop.test", Privacy(redact_key=key)) for key in ("one", b"one", "other"))
    assert one == same
    assert one[0] != other[0]
    assert one[1] != other[1]


def test_the_key_shows_in_no_repr_and_no_error():
    privacy = strictest([Privacy(content="none"), Privacy(redact_key="s3cr3t")])
    assert privacy.redact_key == "s3cr3t"
    assert "s3cr3t" not in repr(privacy)
    with pytest.raises(TypeError, match=r"redact_key must be text or bytes, not list$"):
        Privacy(redact_key=["s3cr3t"])
    with pytest.raises(ValueError, match="redact_key is empty"):
        Privacy(redact_key=" ")


def test_what_a_run_calls_an_order_number_stays_unless_it_also_calls_it_personal():
    secrets = Secrets()
    redact_text('{"order_id": "13800138000"}', DEFAULT, secrets)
    assert redact_text("13800138000 has shipped", DEFAULT, secrets) == "13800138000 has shipped"
    redact_text('{"phone": "13800138000"}', DEFAULT, secrets)
    assert "1380013" not in redact_text("13800138000 has shipped", DEFAULT, secrets)


def test_personal_data_can_be_kept():
    text = "ann@shop.test, phone: 4155550132, 4111111111111111\nname,ssn\nann,078051120"
    assert redact_text(text, Privacy(redact_personal=False)) == text


def test_a_span_and_a_verdict_share_one_search():
    text = "Write to ann@shop.test today."
    shown, _ = span_text(text, DEFAULT)
    assert searches(Privacy())[text].redacted.text == shown


@pytest.mark.parametrize(
    ("said", "status"),
    [
        ("4111 1111 1111 1111", "supported"),
        ("4111111111111111", "supported"),
        ("4111-1111-1111-1111", "supported"),
        ("4012 8888 8888 1881", "unsupported"),
    ],
)
def test_a_check_of_the_exported_text_agrees_with_the_processor(said, status):
    traced = Traced()
    with ev.run("Which card do I use?", session="ann@shop.test"):
        ev.observe({"card_number": "4111111111111111"}, source="crm")
        ev.final(f"Your card number is {said}.")
    seen, answer = (traced.span(kind).attributes["evidence.text"] for kind in ("observation", "final"))
    [run] = ev.read(
        [{"run_id": "r", "kind": "observation", "text": seen}, {"run_id": "r", "kind": "final", "text": answer}]
    )
    assert traced.verdict.answer == answer
    assert ev.check(run).status == traced.verdict.status == status
    assert not re.search("ann@|4111 ?1111", "".join(span.to_json() for span in traced.spans()))


def exported(key, answer):
    texts = {"observation": '{"title": "Lunch", "guests": ["sarah.connor@shop.test"]}', "final": answer}
    privacy = Privacy(redact_key=key)
    [run] = ev.read([{"run_id": "r", "kind": kind, "text": redact_text(text, privacy)} for kind, text in texts.items()])
    return run


def test_with_the_key_a_name_is_found_in_a_hidden_address_which_stays_hidden():
    run = exported("one", "The guest at Lunch is Sarah Connor.")
    verdict = ev.check(run, redact_key="one")
    assert verdict.status == "supported"
    assert [event.text for event in verdict.run.events] == [event.text for event in run.events]
    assert "sarah.connor" not in repr((verdict, verdict.run))


def test_a_first_name_finds_the_address_of_someone_whom_the_run_names_in_full():
    run = exported("one", "Sarah is the guest at Lunch.")
    run = replace(run, events=(Event(Kind.GOAL, "Have I invited Sarah Connor?"), *run.events))
    assert "sarah.connor@shop.test" in with_named_addresses(run, Privacy(redact_key="one")).events[1].text


@pytest.mark.parametrize(("key", "name"), [("other", "Sarah Connor"), ("one", "Sarah Miller")])
def test_another_key_or_another_name_finds_nothing_in_a_hidden_address(key, name):
    assert ev.check(exported("one", f"The guest at Lunch is {name}."), redact_key=key).status == "unverifiable"
