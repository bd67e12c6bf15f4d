"""What a muted or an uncertain verdict does to spans, alerts, metrics and tests."""

from dataclasses import replace

import pytest
from opentelemetry.trace import StatusCode

import otel_evidence as ev
from otel_evidence._health import metrics
from otel_evidence._judging import verdicts
from otel_evidence._model import Status
from otel_evidence.testing import Evidence
from tests.tracing import support


@pytest.fixture
def counted(monkeypatch):
    monkeypatch.setattr(metrics, "_totals", metrics._Totals())
    return lambda: +metrics.series("evidence.verdicts")


def test_a_muted_verdict_is_kept_marked_and_counted_and_another_fault_still_alerts(tracing, counted, tmp_path):
    (mutes := tmp_path / "mutes.toml").write_text('[[mute]]\nagent = "support"\nclaim = "14"\nreason = "known"\n')
    traced = tracing(mutes=mutes)
    with Evidence() as evidence:
        support("退款14天")
    evidence.assert_supported()
    span = traced.span("verdict")
    assert (span.attributes["evidence.muted"], span.status.status_code) == ("known", StatusCode.UNSET)
    assert (traced.verdict.status, traced.verdict.muted, traced.alerts) == ("unsupported", "known", [])
    support("退款30天")
    assert [alert.answer for alert in traced.alerts] == ["退款30天"]
    assert set(counted()) == {("unsupported", "support", "true"), ("unsupported", "support", "false")}


def test_the_fixture_takes_mutes_of_its_own(no_provider, tmp_path):
    (mutes := tmp_path / "mutes.toml").write_text('[[mute]]\nagent = "support"\nclaim = "14"\nreason = "known"\n')
    with Evidence(mutes=mutes) as evidence:
        support("退款14天")
    assert [verdict.muted for verdict in evidence.verdicts] == ["known"]


def test_an_uncertain_verdict_is_counted_and_fails_nothing(traced, counted, monkeypatch):
    check = verdicts.check_answer
    monkeypatch.setattr(verdicts, "check_answer", lambda *a, **k: replace(check(*a, **k), status=Status.UNCERTAIN))
    with Evidence() as evidence:
        support("退款7天")
    span = traced.span("verdict")
    assert (span.attributes["evidence.status"], span.status.status_code) == ("uncertain", StatusCode.UNSET)
    assert (traced.alerts, set(counted())) == ([], {("uncertain", "support", "false")})
    events = [{"run_id": "r", "kind": kind, "text": "退款7天"} for kind in ("observation", "final")]
    assert ev.summarize(events)["answer"] == "退款7天"
    evidence.assert_supported()
    with pytest.raises(AssertionError, match="1 of 1"):
        evidence.assert_supported(strict=True)


def test_the_agent_label_is_bounded(traced, counted):
    for n in range(metrics.MAX_AGENTS + 10):
        ev.agent(name=f"agent{n}")(lambda: None)()
    assert len(traced.verdicts) == counted().total()
    assert (len(counted()), counted()["no_answer", "other", "false"]) == (metrics.MAX_AGENTS + 1, 10)


def test_the_fixture_can_ask_for_a_rate(no_provider):
    with Evidence() as evidence:
        for reply in ["退款7天"] * 19 + ["退款14天"]:
            support(reply)
    evidence.assert_supported(min_rate=0.95)
    with pytest.raises(AssertionError, match=r"1 of 20 runs \(95.0% passed, and 96.0% must\)"):
        evidence.assert_supported(min_rate=0.96)
    with pytest.raises(ValueError, match="from 0 to 1"):
        evidence.assert_supported(min_rate=95)
