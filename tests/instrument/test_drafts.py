import otel_evidence as ev
from tests.tracing import lookup


def test_a_draft_is_judged_against_the_run_so_far_and_leaves_no_trace(traced):
    with ev.run():
        before = ev.verify("退款7天")
        lookup()
        drafts = [ev.verify("退款14天"), ev.verify("退款7天"), ev.verify("退款7天", source="other")]
        ev.final("退款7天")
    assert [verdict.status for verdict in (before, *drafts)] == [
        "unsupported",
        "unsupported",
        "supported",
        "unsupported",
    ]
    assert (traced.verdict.status, traced.alerts, len(traced.spans("final"))) == ("supported", [], 1)


def test_an_earlier_wrong_answer_does_not_taint_a_draft(traced):
    with ev.run():
        lookup()
        ev.final("退款14天")
        with traced.tracer.start_as_current_span("validate"):
            assert ev.verify("退款7天").status == "supported"


def test_outside_a_run_a_draft_is_unverifiable(traced):
    verdict = ev.verify("退款7天")
    assert verdict.status == "unverifiable"
    assert "inside an agent" in verdict.explanation


def test_verifying_in_the_middle_of_a_tools_stream_changes_nothing(traced):
    @ev.tool
    def policy():
        yield from ("Parcels leave within 2 days. Refunds take 1", "4 days.")

    with ev.run():
        for _ in policy():
            assert ev.verify("Parcels leave within 2 days.").status == "supported"
        ev.final("Refunds take 14 days.")
    assert (traced.verdict.status, len(traced.spans("observation"))) == ("supported", 1)
