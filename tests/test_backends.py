"""The back ends' sinks on their own. tests/backends has them beside Langfuse's SDK and the real Phoenix."""

import os

import pytest

import otel_evidence as ev
from otel_evidence.backends import Langfuse, Phoenix
from tests.alerts.stand_ins import endpoint
from tests.formats.samples import EVENTS, otlp, run_spans

SINKS = {"Langfuse": lambda url: Langfuse(url, public_key="pk", secret_key="sk"), "Phoenix": Phoenix}


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("LANGFUSE_", "PHOENIX_"))]:
        monkeypatch.delenv(name)


def verdict_on(source):
    return ev.check(ev.read(source)[0])


@pytest.mark.parametrize(
    ("make", "variable"),
    [
        (Langfuse, "LANGFUSE_BASE_URL"),
        (lambda: Langfuse("https://example.com", public_key="pk"), "LANGFUSE_SECRET_KEY"),
        (Phoenix, "PHOENIX_ENDPOINT"),
    ],
)
def test_a_missing_setting_is_named_at_once(make, variable):
    with pytest.raises(ValueError, match=variable):
        make()


@pytest.mark.parametrize("name", SINKS)
def test_a_replay_sends_the_same_request_and_a_run_outside_any_trace_none(name):
    with endpoint() as server:
        for source in (otlp(run_spans()), otlp(run_spans()), EVENTS):
            SINKS[name](server.url)(verdict_on(source))

    first, replayed = server.received
    assert first.body == replayed.body


def test_a_run_without_an_answer_is_annotated_on_its_own_span(monkeypatch):
    observation, action, _, run = run_spans()
    with endpoint() as server:
        monkeypatch.setenv("PHOENIX_COLLECTOR_ENDPOINT", f"{server.url}/phoenix/v1/traces")
        monkeypatch.setenv("PHOENIX_API_KEY", "key")
        Phoenix()(verdict_on(otlp([observation, action, run])))

    [request] = server.received
    assert (request.path, request.headers["Authorization"]) == ("/phoenix/v1/span_annotations", "Bearer key")
    assert request.json["data"][0]["span_id"] == run["spanId"]
