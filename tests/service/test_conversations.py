"""The service reads runs as the other fronts do: with their session, and without what is to be ignored."""

import json
import time
from pathlib import Path

import pytest

from otel_evidence._judging.settings import settings_from
from otel_evidence._model import names
from otel_evidence._redaction import Privacy, redact_id
from tests.formats.samples import START_NS, key_values, otlp, run_spans, span
from tests.service.records import RIGHT, WRONG
from tests.service.services import HOUR_S

SECRET = "zq81-kk29-mmx7"


def turn(trace, session, answer, *, calls_a_tool, evidence=RIGHT, at_s=0):
    at_ms = 1000 * at_s + 100 * trace
    *calls, _, run = run_spans(trace, at_ms=at_ms, evidence=evidence)
    run["attributes"] += key_values({names.SESSION: session})
    said = {"evidence.kind": "final", "evidence.text": answer}
    return [*(calls if calls_a_tool else []), span(trace, 4, 1, at_ms + 5, at_ms + 6, said), run]


def chat(trace, session, answer, *results, at_s=0):
    """A model call, whose input has the results of earlier turns."""
    asked = {"role": "user", "parts": [{"type": "text", "content": "How long do refunds take?"}]}
    told = [{"role": "tool", "parts": [{"type": "tool_call_response", "response": result}]} for result in results]
    about = {
        "gen_ai.operation.name": "chat",
        names.SESSION: session,
        "gen_ai.input.messages": json.dumps([asked, *told, asked]),
        "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": [{"type": "text", "content": answer}]}]),
    }
    return [span(trace, 1, None, 1000 * at_s + 100 * trace, 1000 * at_s + 100 * trace + 5, about)]


def test_a_follow_up_is_checked_against_the_earlier_turns_of_its_own_session(start):
    service = start(started_s=-7 * HOUR_S)
    follow_ups = [(2, "ann", RIGHT), (3, "ann", WRONG), (4, "bob", RIGHT)]
    for follow_up in follow_ups:
        service.export(turn(*follow_up, calls_a_tool=False))
    service.export(turn(1, "ann", RIGHT, calls_a_tool=True))
    assert service.wait(8) == ["supported", "supported", "unsupported", "unsupported"]


def test_a_restart_does_not_make_a_session_forget_its_turns(start, tmp_path):
    service = start(store=tmp_path / "evidence.db", started_s=-7 * HOUR_S)
    service.export(turn(1, "ann", RIGHT, calls_a_tool=True))
    service.wait(10)
    service.kill()
    service = start(store=tmp_path / "evidence.db", started_s=service.now_s + 1)
    for follow_up in [(2, "ann", RIGHT), (3, "ann", WRONG), (4, "bob", RIGHT)]:
        service.export(turn(*follow_up, calls_a_tool=False))
    assert service.wait(8) == ["supported", "unsupported", "unsupported"]


@pytest.mark.parametrize("store", [None, "new.db"])
def test_a_turn_that_may_follow_one_from_before_the_first_start_is_blamed_only_for_a_conflict(start, tmp_path, store):
    service = start(store=store and tmp_path / store)
    service.export(turn(1, "ann", RIGHT, calls_a_tool=False))
    service.export(turn(2, "bob", WRONG, calls_a_tool=True))
    service.export(turn(3, "bob", WRONG, calls_a_tool=False))
    service.export(turn(4, "bob", RIGHT, calls_a_tool=False))
    service.export(chat(5, "cy", "Refunds take 7 days."))  # its input shows that it had no evidence
    assert service.wait(8) == ["unverifiable", "unsupported", "unsupported", "supported", "unsupported"]


def test_a_framework_that_records_no_model_input_may_have_had_earlier_turns_too(start):
    recording = Path(__file__).parents[1] / "dialects/fixtures/semantic_kernel.jsonl"
    sent = json.loads(recording.read_text(encoding="utf-8").splitlines()[1])  # its tool returned nothing
    spans = [one for group in sent["resourceSpans"][0]["scopeSpans"] for one in group["spans"]]
    [agent] = [one for one in spans if one["name"].startswith("invoke_agent")]
    agent["attributes"] += key_values({names.SESSION: "ann"})
    began_s = (int(agent["startTimeUnixNano"]) - START_NS) // 10**9
    statuses = []
    for hours in (1, 7):
        service = start(started_s=began_s - hours * HOUR_S)
        service.export(sent)
        statuses += service.wait(20)
    assert statuses == ["unverifiable", "unsupported"]


def test_a_turn_that_was_lost_in_a_long_stop_may_have_overruled_the_stored_ones(start, tmp_path):
    service = start(store=tmp_path / "evidence.db")
    service.export(turn(1, "ann", RIGHT, calls_a_tool=True))
    service.wait(10)
    service.stop()
    service = start(store=tmp_path / "evidence.db", started_s=60)
    for trace, answer in [(2, WRONG), (3, RIGHT)]:
        service.export(turn(trace, "ann", answer, calls_a_tool=False, at_s=61))
    assert service.wait(8) == ["unverifiable", "supported"]


@pytest.mark.parametrize(("comes_again", "status"), [(False, "unverifiable"), (True, "unsupported")])
def test_a_refused_request_may_have_held_an_earlier_turn(start, comes_again, status):
    service, at_s = start(started_s=-7 * HOUR_S), (time.time_ns() - START_NS) // 10**9
    refused = json.dumps(otlp(turn(1, "ann", RIGHT, calls_a_tool=True))).encode()
    assert service.export(refused[:-9]).status_code == 400
    if comes_again:
        service.export(refused)
    service.export(turn(2, "bob", RIGHT, calls_a_tool=False, at_s=max(at_s, 0)))
    assert service.wait(8)[-1] == status


@pytest.mark.parametrize("padding", [0, 300_000], ids=["remembered", "too large to remember"])
def test_what_a_session_named_is_in_no_file_when_a_later_turn_repeats_it(start, tmp_path, padding):
    service = start(store=tmp_path / "evidence.db")
    service.export(turn(1, "ann", RIGHT, calls_a_tool=True, evidence=f"password: {SECRET}\n{'x ' * padding}"))
    service.export(turn(2, "ann", f"Use {SECRET}.", calls_a_tool=False))
    for seconds, verdicts in [(0, 0), (20, 2)]:
        assert len(service.wait(seconds)) == verdicts
        written = b"".join(path.read_bytes() for path in tmp_path.iterdir())
        assert b"Use [REDACTED:" in written
        assert SECRET.encode() not in written


@pytest.mark.parametrize("named_by", ["a later call", "an earlier turn"])
def test_a_repeat_that_came_before_its_secret_was_known_is_not_stored_after_a_crash(start, tmp_path, named_by):
    service, named = start(store=tmp_path / "evidence.db"), f"password: {SECRET}"
    *calls, final, run = turn(2, "ann", RIGHT, calls_a_tool=True, evidence=f"Use {SECRET}.")
    service.export(calls)
    if named_by == "an earlier turn":
        service.export(turn(1, "ann", RIGHT, calls_a_tool=True, evidence=named))
    else:
        service.export([span(2, 5, 1, 203, 204, {"evidence.kind": "observation", "evidence.text": named})])
    service.export([final, run])
    service.wait(0)
    service.kill()
    service = start(store=tmp_path / "evidence.db", started_s=service.now_s + 1)
    assert service.wait(20)
    assert SECRET not in shown(service)


@pytest.fixture(params=[0, 10], ids=["in the spool", "in the store"])
def after_naming(request, start, tmp_path):
    """A service that has started again since the first turn of "ann" had this result."""

    def restarted(evidence):
        service = start(store=tmp_path / "evidence.db", settings=settings_from(redact_key="old"))
        service.export(turn(1, "ann", RIGHT, calls_a_tool=True, evidence=evidence))
        service.wait(request.param)
        service.stop() if request.param else service.kill()
        return start(store=tmp_path / "evidence.db", started_s=service.now_s + 1)

    return restarted


def shown(service):
    return json.dumps(service.verdicts()) + repr([(one, one.run) for one in (*service.store.verdicts(), *service.kept)])


@pytest.mark.parametrize("named", [f'{{"api_key": "{SECRET}"}}', f"postgres://ann:{SECRET}@db.shop.test/orders"])
def test_a_later_turn_does_not_show_a_credential_that_was_named_before_a_restart(after_naming, named):
    service = after_naming(f"{RIGHT}\n{named}")
    service.export(turn(2, "ann", f"{RIGHT} {SECRET}", calls_a_tool=True, evidence=f"{RIGHT} {SECRET}"))
    service.export(turn(3, "ann", f"{RIGHT} {SECRET}", calls_a_tool=False))
    service.export(turn(4, "bob", WRONG, calls_a_tool=True))
    assert service.wait(8)[-3:] == ["unverifiable", "unverifiable", "unsupported"]
    assert SECRET not in shown(service)


def test_a_turn_whose_history_names_the_credential_again_is_checked(after_naming):
    service = after_naming(result := json.dumps({"api_key": SECRET, "policy": "Refunds take 7 days."}))
    service.export(chat(2, "ann", f"Refunds take 14 days. Use {SECRET}.", result))
    assert service.wait(8)[-1] == "unsupported"
    assert SECRET not in shown(service)


def test_personal_data_from_before_a_restart_costs_a_later_turn_nothing(after_naming):
    service = after_naming(f"{RIGHT}\nann.lee@example.com, card 4111 1111 1111 1111")
    service.export(turn(2, "ann", WRONG, calls_a_tool=False))
    assert service.wait(8)[-1] == "unsupported"


@pytest.mark.parametrize("wait_s", [0, 10], ids=["in the spool", "in the store"])
@pytest.mark.parametrize(
    ("key", "follow_ups"),
    [("old", ["supported", "unsupported", "unsupported"]), ("new", ["unverifiable"] * 3)],
)
def test_a_session_whose_id_is_redacted_is_not_blamed_after_a_restart(start, tmp_path, wait_s, key, follow_ups):
    service = start(store=tmp_path / "evidence.db", started_s=-7 * HOUR_S, settings=settings_from(redact_key="old"))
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


@pytest.mark.parametrize(("other_key", "status"), [("one", "supported"), ("two", "unverifiable")])
def test_senders_that_redact_a_session_id_with_different_keys_cause_no_alert(start, other_key, status):
    service = start(started_s=-7 * HOUR_S)
    ids = [redact_id("ann@shop.test", Privacy(redact_key=key)) for key in ("one", other_key)]
    service.export(turn(1, ids[0], RIGHT, calls_a_tool=True))
    service.export(turn(2, ids[1], RIGHT, calls_a_tool=False))
    service.export(turn(3, ids[1], WRONG, calls_a_tool=True))
    assert service.wait(8) == ["supported", status, "unsupported"]
