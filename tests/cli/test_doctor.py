"""`otel-evidence doctor` on files and on the environment."""

import json
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from opentelemetry import trace

from otel_evidence._cli import main

FIXTURES = Path(__file__).parents[1] / "dialects" / "fixtures"
CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


def doctor(*files, **variables):
    result = CliRunner().invoke(main, ["doctor", *map(str, files)], env=variables)
    assert result.exit_code == 0, result.output
    return result.output


def to_fix(output):
    return " ".join(line for line in output.splitlines() if line.startswith("fix"))


def one_span(tmp_path, attributes):
    listed = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    span = {"traceId": "a" * 32, "spanId": "b" * 16, "startTimeUnixNano": 1, "endTimeUnixNano": 2, "attributes": listed}
    path = tmp_path / "trace.json"
    path.write_text(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}), encoding="utf-8")
    return path


@pytest.fixture
def install(monkeypatch, no_provider):
    def pretend(*names, requires=()):
        found = [SimpleNamespace(name=name, version="1.0", requires=requires) for name in names]
        monkeypatch.setattr(metadata, "distributions", lambda: found)

    pretend()
    return pretend


def test_sound_file_says_what_was_recognised_and_shows_no_content():
    output = doctor(FIXTURES / "agno.jsonl")

    assert "OpenInference from openinference.instrumentation.agno" in output
    assert "2, with 2 readable answers and 2 calls" in output
    assert output.endswith("Nothing to fix.\n")
    assert "Lisbon" not in output


@pytest.mark.parametrize(
    ("attributes", "advice"),
    [
        ({"gen_ai.operation.name": "chat"}, f"{CAPTURE}=SPAN_ONLY"),
        ({"http.route": "/chat"}, "no span follows a known convention"),
        ({"gen_ai.operation.name": "execute_tool"}, "neither an agent span nor an answer"),
        ({"evidence.kind": "run"}, "ev.final"),
    ],
)
def test_file_that_lacks_something_names_the_remedy(tmp_path, attributes, advice):
    assert advice in to_fix(doctor(one_span(tmp_path, attributes)))


def test_event_list_is_examined_too(tmp_path):
    path = tmp_path / "events.json"
    path.write_text('[{"run_id": "r", "kind": "final", "text": "Hello"}]', encoding="utf-8")

    assert "1, with 1 readable answer" in doctor(path)


def exchange(number, *messages, name="chat", scope="client", **attributes):
    """One model call in a trace of its own. `messages` are pairs of role and text, the reply last."""
    *inputs, reply = ({"role": role, "content": text} for role, text in messages)
    content = {"gen_ai.input.messages": json.dumps(inputs), "gen_ai.output.messages": json.dumps([reply])}
    about = {"gen_ai.operation.name": "chat", **content, **attributes}
    listed = [{"key": key, "value": {"stringValue": value}} for key, value in about.items()]
    ids = {"traceId": f"{abs(hash((number, scope))):032x}", "spanId": "b" * 16, "name": name}
    times = {"startTimeUnixNano": number * 10**9, "endTimeUnixNano": number * 10**9 + 10**8}
    spans = {"scope": {"name": scope}, "spans": [{**ids, **times, "attributes": listed}]}
    return json.dumps({"resourceSpans": [{"scopeSpans": [spans]}]})


def saved(tmp_path, *lines):
    path = tmp_path / "chat.jsonl"
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


FIRST = (("system", "Refunds take 7 days."), ("user", "How long?"), ("assistant", "It takes 7 days."))
SECOND = (*FIRST[1:], ("user", "Sure?"), ("assistant", "Yes, 7 days."))


def test_side_calls_ignored_spans_and_copies_are_counted(tmp_path):
    title = exchange(2, ("system", "Write a title for the chat."), FIRST[1], ("assistant", "Refunds"), name="chat mini")
    path = saved(
        tmp_path, exchange(1, *FIRST), exchange(1, *FIRST, scope="other"), title, exchange(3, *FIRST, name="memo")
    )

    output = doctor(path, "--ignore", "me*")

    assert "1 model call gave a title, label, route or query and not an answer: chat mini" in output
    assert "1 span, as asked: memo" in output
    assert "recorded 1 answer again" in output
    assert "1, with 1 readable answer" in output
    assert "named nothing" in to_fix(doctor(path, OTEL_EVIDENCE_IGNORE="nothing"))


def test_a_tracer_without_content_is_no_fault_where_another_has_the_same_answer(tmp_path):
    blank = exchange(1, *FIRST, scope="other").replace(".messages", ".unknown").replace("1100000000", "1099000000")

    assert to_fix(doctor(saved(tmp_path, blank)))
    output = doctor(saved(tmp_path, blank, exchange(1, *FIRST)))
    assert "recorded 1 answer again" in output
    assert not to_fix(output)


def test_follow_up_needs_a_session(tmp_path):
    session = {"session.id": "s1"}

    assert "set session.id" in to_fix(doctor(saved(tmp_path, exchange(1, *FIRST), exchange(2, *SECOND))))
    output = doctor(saved(tmp_path, exchange(1, *FIRST, **session), exchange(2, *SECOND, **session)))
    assert "named in 2 runs; earlier turns add evidence to 1" in output
    assert not to_fix(output)


def test_chat_log_in_another_encoding_is_examined(tmp_path):
    path = tmp_path / "chat.json"
    messages = [{"role": "user", "content": "退款要多久？"}, {"role": "assistant", "content": "七天。"}]
    path.write_text(json.dumps(messages, ensure_ascii=False), encoding="gbk")

    assert "1 run as events or chat messages" in doctor(path, "--encoding", "gbk")


def test_bad_file_is_named(tmp_path):
    result = CliRunner().invoke(main, ["doctor", str(tmp_path / "absent.json")])

    assert (result.exit_code, "absent.json" in result.output) == (2, True)


def test_default_environment_needs_nothing(install):
    output = doctor()

    assert [line.split()[1] for line in output.splitlines()[:4]] == ["provider", "sampler", "limits", "instrumentation"]
    assert not to_fix(output)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("OTEL_SDK_DISABLED", "true"),
        ("OTEL_PYTHON_DISABLED_INSTRUMENTATIONS", "redis,otel_evidence"),
        ("OTEL_TRACES_SAMPLER", "traceidratio"),
        ("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "400"),
        ("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "16"),
        ("OTEL_EVIDENCE_THRESHOLD", "high"),
    ],
)
def test_variable_that_costs_evidence_is_named(install, variable, value):
    assert variable in to_fix(doctor(**{variable: value}))


def test_provider_that_takes_no_processors_is_named(install):
    trace.set_tracer_provider(trace.NoOpTracerProvider())

    assert "NoOpTracerProvider takes no span processors" in to_fix(doctor())


@pytest.mark.parametrize(
    ("package", "variable", "off", "on"),
    [
        ("opentelemetry-instrumentation-genai-openai", CAPTURE, "EVENT_ONLY", "SPAN_ONLY"),
        ("google_adk", CAPTURE, None, "SPAN_AND_EVENT"),
        ("openinference-instrumentation-openai", "OPENINFERENCE_HIDE_OUTPUTS", "True", None),
        ("opentelemetry-instrumentation-openai", "TRACELOOP_TRACE_CONTENT", "false", None),
        ("strands-agents", "OTEL_SEMCONV_STABILITY_OPT_IN", "gen_ai_unredacted_attributes=", None),
        ("agent-framework-core", "ENABLE_SENSITIVE_DATA", None, "true"),
    ],
)
def test_instrumentation_with_content_off_names_its_switch(install, package, variable, off, on):
    install(package, requires=["opentelemetry-semantic-conventions-ai"])

    assert variable in to_fix(doctor(**{variable: off}))
    assert not to_fix(doctor(**{variable: on}))


def test_framework_that_nothing_traces_is_named(install):
    install("langchain-core", "opentelemetry-instrumentation-redis")

    assert "install openinference-instrumentation-langchain" in to_fix(doctor())


def test_an_event_list_counts_beside_spans_and_on_standard_input():
    listed = json.dumps({"run_id": "r1", "kind": "final", "text": "Hello"})
    result = CliRunner().invoke(main, ["doctor", str(FIXTURES / "agno.jsonl"), "-"], input=listed)

    assert "1 run as events or chat messages" in result.output
    assert "3, with 3 readable answers" in result.output
