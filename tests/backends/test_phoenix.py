"""The real Phoenix server, with an application that is set up as Phoenix's docs say."""

import json
import os

import pytest
from phoenix.client import Client

import otel_evidence as ev
from tests.alerts.stand_ins import endpoint
from tests.backends.programs import AGENT, run_program
from tests.e2e import servers

# `make backends` installs the server apart from the application.
SERVER_PYTHON = os.environ.get("E2E_PHOENIX_PYTHON", servers.ROOT / ".venv-phoenix" / "bin" / "python")
# Phoenix has no setting for its gRPC port's address, which is every interface, so that port stays shut.
SERVER = """
import phoenix.server.grpc_server as grpc_server
async def stay_shut(self): ...
grpc_server.GrpcServer.__aenter__ = stay_shut
from phoenix.server.main import main
main()
"""
SETUP = """
from phoenix.otel import register
from otel_evidence.backends import Phoenix

provider = register(project_name="{project}", protocol="http/protobuf", batch=True, verbose=False)
ev.setup(sinks=[Phoenix()])
"""
OPENAI = """
import os
from openai import OpenAI
from openinference.instrumentation.openai import OpenAIInstrumentor

OpenAIInstrumentor().instrument(tracer_provider=provider)
client = OpenAI(base_url=os.environ["MODEL_URL"], api_key="none")
call = {"id": "c1", "type": "function", "function": {"name": "policy", "arguments": '{"topic": "refund"}'}}
messages = [
    {"role": "user", "content": "How long do refunds take?"},
    {"role": "assistant", "tool_calls": [call]},
    {"role": "tool", "tool_call_id": "c1", "content": "Refunds take 7 days."},
]
for _ in range(2):
    client.chat.completions.create(model="scripted", messages=messages)
"""
PROJECTS = ("decorated", "instrumented")


def completion(text):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
    body = {"id": text, "object": "chat.completion", "created": 0, "model": "scripted", "choices": [choice]}
    return 200, {"Content-Type": "application/json"}, json.dumps(body).encode()


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """A server that has had a right and a wrong answer in each project."""
    folder, port = tmp_path_factory.mktemp("phoenix"), servers.free_port()
    url = f"http://{servers.HOST}:{port}"
    settings = {
        "PHOENIX_HOST": servers.HOST,
        "PHOENIX_PORT": port,
        "PHOENIX_WORKING_DIR": folder,
        "PHOENIX_TELEMETRY_ENABLED": "false",
        "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
        "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
        "PHOENIX_ENABLE_MCP_SERVER": "false",
        "PHOENIX_ALLOWED_SANDBOX_PROVIDERS": "NONE",
    }
    with (
        servers.running([SERVER_PYTHON, "-c", SERVER, "serve"], folder, ports=[port], env=settings),
        endpoint(completion("Refunds take 7 days."), completion("Refunds take 14 days.")) as model,
    ):
        for project, program in zip(PROJECTS, (AGENT, OPENAI), strict=True):
            run_program(SETUP.format(project=project), program, PHOENIX_COLLECTOR_ENDPOINT=url, MODEL_URL=model.url)
        yield url


def spans_of(url, project):
    def with_both_verdicts():
        spans = servers.get(f"{url}/v1/projects/{project}/spans").json().get("data", [])
        return sum(span["name"].startswith("verdict") for span in spans) == 2 and spans

    return servers.wait_for(with_both_verdicts, "the spans")


def annotations_of(url, project):
    def both():
        ids = [span["context"]["span_id"] for span in spans_of(url, project)]
        found = servers.get(f"{url}/v1/projects/{project}/span_annotations", span_ids=ids).json()["data"]
        return len(found) == 2 and found

    return servers.wait_for(both, "the annotations")


@pytest.mark.parametrize("project", PROJECTS)
def test_each_verdict_is_an_annotation_on_its_answer(url, project):
    right, wrong = sorted(annotations_of(url, project), key=lambda annotation: annotation["result"]["score"])

    spans = {span["context"]["span_id"]: span for span in spans_of(url, project)}
    for annotation, label, days in ((right, "supported", 7), (wrong, "unsupported", 14)):
        assert (annotation["name"], annotation["result"]["label"]) == ("evidence", label)
        attributes = spans[annotation["span_id"]]["attributes"]
        said = attributes.get("evidence.text") or attributes["llm.output_messages.0.message.content"]
        assert said == f"Refunds take {days} days."
    assert "14 days" in wrong["result"]["explanation"]


@pytest.mark.parametrize("project", PROJECTS)
@pytest.mark.parametrize("export", ["spans", "spans/otlpv1", "dataframe"])
def test_what_phoenix_exports_gets_the_same_verdicts(url, tmp_path, project, export):
    annotations_of(url, project)
    if export == "dataframe":
        table = Client(base_url=url).spans.get_spans_dataframe(project_identifier=project)
        table.to_json(tmp_path / "export", orient="records", lines=True, date_format="iso", date_unit="us")
    else:
        (tmp_path / "export").write_bytes(servers.get(f"{url}/v1/projects/{project}/{export}").content)

    assert [ev.check(run).status for run in ev.read(tmp_path / "export")] == ["supported", "unsupported"]
