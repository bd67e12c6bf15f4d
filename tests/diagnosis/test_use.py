from dataclasses import replace

from otel_evidence._diagnosis import diagnose
from otel_evidence._model import Code, Finding
from tests.diagnosis.stories import call, final, refund, told


def use(verdict):
    diagnosis = verdict.to_dict()["diagnosis"]
    return [seen["call_id"] for seen in diagnosis["used"]], [seen["call_id"] for seen in diagnosis["ignored"]]


def test_json_names_the_observations_used_and_ignored():
    diagnosis = refund().to_dict()["diagnosis"]
    assert diagnosis["used"] == [
        {"source": "orders", "call_id": "c1"},
        {"source": "policy", "call_id": "c2", "document": "退款政策.md", "position": 3, "ref": "ref-refund"},
    ]
    assert diagnosis["ignored"] == [{"source": "coupons", "call_id": "c3"}]


def test_misread_observation_was_used_but_the_nearest_to_an_invention_was_not():
    misread = told(call("policy", "c1", "7 days"), final("9 days"), claims=[("9 days", "unsupported", "7 days")])
    invented = diagnose(replace(misread, findings=(Finding(Code.UNSUPPORTED_CLAIM, "no evidence", claim=0),)))
    assert use(misread) == (["c1"], [])
    assert use(invented) == ([], ["c1"])


def test_inherited_failed_and_hidden_results_are_not_called_ignored():
    verdict = told(
        call("a", "old", "7 days", inherited=True),
        call("b", "older", "x", inherited=True),
        call("c", "failed", error="down"),
        call("d", "cut", "x", gap="cut"),
        final("7 days"),
        claims=[("7 days", "supported", "7 days")],
    )
    assert use(verdict) == (["old"], [])


def test_nothing_is_ignored_by_an_answer_that_is_missing_or_hidden():
    assert use(told(call("a", "c1"))) == ([], [])
    assert use(told(call("a", "c1"), final(None, gap="hidden"), status="unverifiable")) == ([], [])
