"""Users build the ids of runs, calls and sessions from mail addresses and phone numbers."""

import random
import uuid

import pytest
from click.testing import CliRunner

import otel_evidence as ev
from otel_evidence._cli import main
from otel_evidence._redaction import Privacy, is_harmless, redact_attributes, redact_id
from tests.redaction.rows import expected, masked, raw
from tests.tracing import Traced

DEFAULT = Privacy()
PERSONAL = [
    "«dana.li»@shop.test",
    "«dana.li»@shop.test-7",
    "acme:«dana.li»@shop.test/7",
    "whatsapp:«+1415555¦0132»",
    "«+1415555¦0132»-1767225600",
    "«1380013¦8000»",
    "user_«1380013¦8000»_7",
    "7-«1380013¦8000»-chat",
    "«0770090¦0123»",
    "«415555¦0132»",
    "chat-«987654¦3210»-7",
    "«44770090¦0123»",
    "«491512345¦6789»",
    "chat-«061234¦5678»-7",
    "«1212555¦0132»",
    "whatsapp:«44770090¦0123»",
    "sms_«415555¦0132»_7",
    "phone-«415555¦0132»",
    "pay-«411111111111¦1111»-7",
    "«11010519491231¦002X»#2",
    "550e8400-e29b-41d4-a716-446655440000_«415-555-¦0132»",
]
ORDINARY = [
    "1767225600",
    "run-2026030510",
    "run-202603051030",
    "order-4155550132",
    "1767225600000",
    "run-20260305-103000-7",
    "run-0000001234",
    "ottawa-20260305",
    "order-13800138000",
    "call_Zq8vTk29xLmP4111",
    "password_reset_agent2",
    "41111111-1111-4111-8111-013800138000",
]


@pytest.mark.parametrize("row", PERSONAL + ORDINARY)
def test_an_id_loses_its_personal_data_and_nothing_else(row):
    shown = redact_id(raw(row), DEFAULT)
    assert masked(shown) == expected(row)
    assert redact_id(shown, DEFAULT) == shown
    for key in ("session.id", "gen_ai.tool.call.id", "gen_ai.agent.name", "evidence.run_id"):
        assert redact_attributes({key: raw(row)}, DEFAULT) == {key: shown}
        assert is_harmless("", {key: raw(row)}, DEFAULT) == (row in ORDINARY)


def test_generated_ids_stay_as_they_are():
    chance = random.Random(1)
    for _ in range(2000):
        bits = chance.getrandbits(128)
        numbers = [chance.randrange(10**power, 6 * 10**power) for power in (5, 8, 18)]  # 62 is UnionPay
        numbers += (chance.randrange(10**power, 2 * 10**power) for power in (9, 12))  # times
        for name in (uuid.UUID(int=bits), f"run-{uuid.UUID(int=bits)}", f"{bits:032x}", f"{bits >> 64:016x}", *numbers):
            assert redact_id(str(name), DEFAULT) == str(name)


def converse(user, turn):
    with ev.run("How long?", run_id=f"{user}-{turn}", session=user):
        if turn == 1:
            with ev.action("policy", call_id=f"call_{user}"):
                ev.observe("Refunds take 7 days.")
        ev.final(f"Refunds take {7 * turn} days.", call_id=[f"call_{user}"] * (turn == 1))


@pytest.mark.parametrize("owns_exporter", [True, False])
@pytest.mark.parametrize("user", ["dana.li@shop.test", "+14155550132", "user_13800138000"])
def test_no_output_has_the_person_and_the_ids_still_join_up(user, owns_exporter, tmp_path):
    traced = Traced(owns_exporter=owns_exporter, store=str(tmp_path / "evidence.db"))
    converse(user, 1)
    converse(user, 2)
    ev.agent(lambda: "Hello!", name=f"helper of {user}")()
    verdicts, spans = traced.verdicts, traced.spans()
    first, second, _ = verdicts
    traced.provider.shutdown()

    assert (first.status, second.findings[0].code) == ("supported", "value_mismatch")
    assert {span.attributes.get("gen_ai.conversation.id") for span in spans} == {first.session, None}
    assert {span.attributes["evidence.run_id"] for span in spans} == {each.run_id for each in verdicts}
    assert first.run_id != second.run_id
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir()).decode(errors="replace")
    shown = repr([(each, each.run, each.to_dict()) for each in verdicts])
    assert user[:-4] not in "".join([stored, shown, *(span.to_json() for span in spans)])


@pytest.mark.parametrize("key", ["one", None])
def test_a_run_is_looked_up_by_its_id_as_shown_and_with_the_key_as_given(key, tmp_path):
    store = str(tmp_path / "evidence.db")
    traced = Traced(store=store, redact_key="one")
    converse("dana.li@shop.test", 1)
    converse("eli@shop.test", 1)
    shown = traced.verdicts[0].run_id
    traced.provider.shutdown()
    runner = CliRunner(env={"OTEL_EVIDENCE_REDACT_KEY": key})
    for name in (shown, "dana.li@shop.test-1"):
        for command in (["label", name, "missed", "--store", store], ["check", store, "--json", "--run", name]):
            result = runner.invoke(main, command)
            if key or name == shown:
                assert (result.exit_code, shown in result.output, result.output.count("\n")) == (0, True, 1)
            else:
                assert (result.exit_code, "OTEL_EVIDENCE_REDACT_KEY" in result.output) == (2, True)
