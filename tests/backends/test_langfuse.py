"""Langfuse's real SDK, beside our processor, against a stand-in for its server."""

import gzip

import pytest

from otel_evidence._formats.otlp_proto import read_proto_traces
from tests.alerts.stand_ins import endpoint
from tests.backends.programs import AGENT, run_program

SETUP = """
from langfuse import get_client, observe
from otel_evidence.backends import Langfuse

langfuse = get_client()
ev.setup(sinks=[Langfuse()], {options})
"""
OBSERVED = """
@observe(as_type="tool")
def lookup(topic):
    return "Refunds take 7 days."

@observe
def support(question, days):
    lookup("refund")
    return f"Refunds take {days} days."

support("How long do refunds take?", 7)
support("How long do refunds take?", 14)
"""


def run_beside_langfuse(program, options=""):
    """The spans that the SDK exported, by id, and the requests to the scores API."""
    with endpoint((200, {"Content-Type": "application/json"}, b'{"id": "1"}')) as server:
        run_program(
            SETUP.format(options=options),
            program,
            LANGFUSE_BASE_URL=server.url,
            LANGFUSE_PUBLIC_KEY="pk-lf-test",
            LANGFUSE_SECRET_KEY="sk-lf-test",
            LANGFUSE_TRACING_ENVIRONMENT="staging",
            LANGFUSE_MEDIA_UPLOAD_ENABLED="false",
        )
    exports = [request for request in server.received if request.path == "/api/public/otel/v1/traces"]
    bodies = [gzip.decompress(r.body) if r.headers["Content-Encoding"] == "gzip" else r.body for r in exports]
    spans = {span.span_id: span for body in bodies for span in read_proto_traces(body).records}
    return spans, [request for request in server.received if request not in exports]


@pytest.mark.parametrize("program", [AGENT, OBSERVED], ids=["our decorators", "@observe"])
def test_each_verdict_is_a_score_on_an_answer_that_langfuse_got(program):
    spans, requests = run_beside_langfuse(program)

    scores = [request.json for request in requests]
    assert [(score["name"], score["value"]) for score in scores] == [
        ("evidence", "supported"),
        ("evidence", "unsupported"),
    ]
    assert "14 days" in scores[1]["comment"]
    for score, days in zip(scores, (7, 14), strict=True):
        answer = spans[score["observationId"]]
        assert answer.trace_id == score["traceId"]
        assert any(f"Refunds take {days} days." in str(value) for value in answer.attributes.values())
    verdicts = [span for span in spans.values() if span.attributes.get("evidence.kind") == "verdict"]
    assert [verdict.parent_id for verdict in verdicts] == [score["observationId"] for score in scores]


def test_a_score_is_sent_as_the_sdk_sends_its_own():
    theirs = """
    langfuse.create_score(
        name="theirs", value="good", data_type="CATEGORICAL", trace_id="a" * 32, observation_id="b" * 16,
        comment="why", metadata={"k": 1},
    )
    """
    _, requests = run_beside_langfuse(AGENT + "\nif True:" + theirs)

    [sdk] = [request for request in requests if b"theirs" in request.body]
    ours = next(request for request in requests if request is not sdk)
    [expected] = sdk.json
    assert (ours.path, ours.headers["Authorization"]) == (sdk.path, sdk.headers["Authorization"])
    assert ours.json.keys() == expected.keys()
    assert ours.json["environment"] == expected["environment"] == "staging"


def test_without_content_a_score_quotes_nothing():
    _, requests = run_beside_langfuse(AGENT, 'content="none"')

    assert [request.json["value"] for request in requests] == ["supported", "unsupported"]
    assert not any(b"days" in request.body for request in requests)
