"""The refund example, through the Collector with our collector-config.yaml, into Jaeger."""

import json
import re
import socket
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest

import otel_evidence as ev
from tests.alerts.stand_ins import endpoint
from tests.e2e import servers
from tests.e2e.agents import run_refund_example


@pytest.fixture(scope="module")
def refund():
    """Has a Jaeger of its own, so that a search can only find the example's two traces."""
    with (
        servers.jaeger() as jaeger,
        servers.collector(env={"JAEGER_OTLP_URL": jaeger.otlp_url}) as collector,
        endpoint() as hook,
    ):
        done = run_refund_example(
            collector,
            OTEL_EVIDENCE_ALERTS=f"log:// {hook.url}",
            OTEL_EVIDENCE_TRACE_URL=jaeger.url + "/trace/{trace_id}?uiFind={span_id}",
        )

        def both_traces():
            traces = jaeger.search("support")
            kinds = [[tags(span)["evidence.kind"] for span in trace["spans"]] for trace in traces]
            return len(traces) == 2 and all({"run", "verdict"} <= set(of_one) for of_one in kinds) and traces

        traces = {tags(span_of(t, "final"))["evidence.text"]: t for t in servers.wait_for(both_traces, "both traces")}
        yield SimpleNamespace(
            jaeger=jaeger, right=traces["退款7天"], wrong=traces["退款14天"], alerts=hook.received, log=done.stderr
        )


def tags(span):
    return {tag["key"]: tag["value"] for tag in span["tags"]}


def span_of(trace, kind):
    (span,) = (span for span in trace["spans"] if tags(span)["evidence.kind"] == kind)
    return span


def test_search_for_unsupported_finds_the_wrong_answer_and_not_the_right_one(refund):
    def found(status):
        return [trace["traceID"] for trace in refund.jaeger.search("support", **{"evidence.status": status})]

    assert found("unsupported") == [refund.wrong["traceID"]]
    assert found("supported") == [refund.right["traceID"]]


def test_only_the_wrong_answers_verdict_is_red_and_it_points_at_answer_and_evidence(refund):
    verdict = span_of(refund.wrong, "verdict")
    assert [span for span in refund.wrong["spans"] + refund.right["spans"] if tags(span).get("error")] == [verdict]
    assert "14天" in tags(verdict)["evidence.explanation"]
    assert "7天" in tags(verdict)["evidence.explanation"]
    assert {reference["refType"]: reference["spanID"] for reference in verdict["references"]} == {
        "CHILD_OF": span_of(refund.wrong, "final")["spanID"],
        "FOLLOWS_FROM": span_of(refund.wrong, "observation")["spanID"],
    }
    assert [span["warnings"] for span in refund.wrong["spans"] if span["warnings"]] == []


def test_alert_quotes_both_and_its_link_leads_to_the_trace(refund):
    (alert,) = (request.json for request in refund.alerts)
    action = span_of(refund.wrong, "action")
    assert (alert["claim"], alert["quote"], alert["source"]) == ("退款14天", "退款7天", "policy")
    assert alert["call_id"] == tags(action)["evidence.call_id"]
    link = urlsplit(alert["link"])
    assert link.path == f"/trace/{refund.wrong['traceID']}"
    assert parse_qs(link.query)["uiFind"] == [span_of(refund.wrong, "verdict")["spanID"]]
    assert servers.get(f"http://{link.netloc}/api/traces/{refund.wrong['traceID']}").is_success
    assert "Claim: 退款14天 | Evidence: 退款7天" in refund.log
    assert alert["link"] in refund.log


def test_traces_downloaded_from_jaeger_get_the_same_verdicts_offline(refund, tmp_path):
    download = tmp_path / "traces.json"
    download.write_text(json.dumps({"data": [refund.right, refund.wrong]}), encoding="utf-8")
    verdicts = [ev.check(run) for run in ev.read(download)]
    assert [(v.answer, v.status) for v in verdicts] == [("退款7天", "supported"), ("退款14天", "unsupported")]


def test_the_documented_download_can_be_checked(refund, tmp_path):
    manual = (servers.ROOT / "docs" / "jaeger.md").read_text(encoding="utf-8")
    path = re.search(r"http://localhost:16686(/api/v3/\w+)", manual)[1]
    query = dict(re.findall(r"--data-urlencode '([\w.]+)=(.+)'", manual))
    (download := tmp_path / "flagged.json").write_bytes(servers.get(refund.jaeger.url + path, **query).content)
    assert ("退款14天", "unsupported") in [(v.answer, v.status) for v in map(ev.check, ev.read(download))]


def test_collector_listens_on_localhost_only_by_default(collector):
    for address in (urlsplit(collector.otlp_url).netloc, collector.grpc_address, collector.metrics_address):
        port = int(address.rpartition(":")[2])
        socket.create_connection(("127.0.0.1", port), 5).close()
        # Also this machine, and reached only by a server that listens on every interface.
        with pytest.raises((ConnectionRefusedError, TimeoutError)):
            socket.create_connection(("127.0.0.2", port), 1).close()
