"""The service reads runs as the other fronts do: with their session, and without what is to be ignored."""

import pytest

from otel_evidence._judging.settings import settings_from
from otel_evidence._model import names
from tests.formats.samples import key_values, run_spans, span
from tests.service.records import RIGHT, WRONG


def turn(trace, session, answer, *, calls_a_tool):
    *calls, _, run = run_spans(trace, at_ms=100 * trace)
    run["attributes"] += key_values({names.SESSION: session})
    said = {"evidence.kind": "final", "evidence.text": answer}
    return [*(calls if calls_a_tool else []), span(trace, 4, 1, 100 * trace + 5, 100 * trace + 6, said), run]


def test_a_follow_up_is_checked_against_the_earlier_turns_of_its_own_session(start):
    service = start()
    follow_ups = [(2, "ann", RIGHT), (3, "ann", WRONG), (4, "bob", RIGHT)]
    for follow_up in follow_ups:
        service.export(turn(*follow_up, calls_a_tool=False))
    service.export(turn(1, "ann", RIGHT, calls_a_tool=True))
    assert service.wait(8) == ["supported", "supported", "unsupported", "unsupported"]


def test_a_restart_does_not_make_a_session_forget_its_turns(start, tmp_path):
    service = start(store=tmp_path / "evidence.db")
    service.export(turn(1, "ann", RIGHT, calls_a_tool=True))
    service.wait(10)
    service.kill()
    service = start(store=tmp_path / "evidence.db", started_s=service.now_s + 1)
    for follow_up in [(2, "ann", RIGHT), (3, "ann", WRONG), (4, "bob", RIGHT)]:
        service.export(turn(*follow_up, calls_a_tool=False))
    assert service.wait(8) == ["supported", "unsupported", "unsupported"]


@pytest.mark.parametrize("wait_s", [0, 10], ids=["in the spool", "in the store"])
@pytest.mark.parametrize(
    ("key", "follow_ups"),
    [("old", ["supported", "unsupported", "unsupported"]), ("new", ["unverifiable"] * 3)],
)
def test_a_session_whose_id_is_redacted_is_not_blamed_after_a_restart(start, tmp_path, wait_s, key, follow_ups):
    service = start(store=tmp_path / "evidence.db", settings=settings_from(redact_key="old"))
    service.export(turn(1, "ann@shop.test", RIGHT, calls_a_tool=True))
    service.wait(wait_s)
    service.kill()
    service = start(store=tmp_path / "evidence.db", settings=settings_from(redact_key=key), started_s=service.now_s + 1)
    for follow_up in [(2, "ann@shop.test", RIGHT), (3, "ann@shop.test", WRONG), (4, "bob@shop.test", RIGHT)]:
        service.export(turn(*follow_up, calls_a_tool=False))
    service.export(turn(5, "ann@other.test", RIGHT, calls_a_tool=False))
    service.export(turn(6, "ann@shop.test", WRONG, calls_a_tool=True))
    assert service.wait(8)[-5:] == [*follow_ups, "unsupported", "unsupported"]


def test_an_ignored_agent_gets_no_verdict(start):
    service = start(settings=settings_from(ignore=["titl*"]))
    titler = run_spans(2, WRONG)
    titler[-1]["name"] = "titler"
    service.export(run_spans(1) + titler)
    assert service.wait(400) == ["supported"]


def test_a_muted_fault_is_kept_and_raises_no_alert(start, tmp_path):
    mutes = tmp_path / "mutes.toml"
    mutes.write_text('[[mute]]\nfinding = "value_mismatch"\nsource = "policy"\nreason = "known"\n', encoding="utf-8")
    service = start(settings=settings_from(mutes=mutes))
    service.export(run_spans(1, WRONG) + run_spans(2)[2:])
    assert service.wait(8) == ["unsupported", "unsupported"]
    assert [alert.run_id for alert in service.alerts] == ["run-2-1"]
