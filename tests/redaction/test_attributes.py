import pytest

from otel_evidence._redaction import Privacy, is_harmless, redact_attributes
from tests.redaction.rows import ROWS, masked, raw

LABELS = {
    "gen_ai.operation.name": "chat",
    "gen_ai.usage.input_tokens": 12,
    "gen_ai.request.max_tokens": 100,
    "gen_ai.response.finish_reasons": ("stop",),
    "llm.token_count.prompt": 12,
    "llm.input_messages.0.message.role": "user",
    "session.id": "3f2a9c0b3f2a9c0b3f2a9c0b",
    "evidence.call_id": "c1",
}


def redacted(attributes, **options):
    return masked(repr(redact_attributes(attributes, Privacy(**options))))


def test_a_key_can_name_a_secret_that_an_earlier_attribute_repeats():
    attributes = {"note": "sent abc123", "http.request.header.authorization": ("Bearer abc123",), "db.password": 4821}
    assert redacted(attributes) == repr(
        {"note": "sent █", "http.request.header.authorization": ("Bearer █",), "db.password": "█"}
    )


def test_a_key_can_name_a_personal_number_or_a_harmless_one():
    attributes = {"user.phone": 4155550132, "user.ssn": "078051120", "order.id": "4111111111111111", "card.count": 2}
    assert redacted(attributes) == repr(attributes | {"user.phone": "█0132", "user.ssn": "█1120"})


@pytest.mark.parametrize("kind", [tuple, list])
def test_one_argument_of_a_command_names_the_next(kind):
    attributes = {"process.command_args": kind(["mysql", "-pabc", "--password", "swordfish", "shop"])}
    assert not is_harmless("exec", attributes, Privacy())
    assert redacted(attributes) == repr({"process.command_args": ("mysql", "-p█", "--password", "█", "shop")})


def test_structured_values_and_dropped_fields():
    attributes = {"body": {"items": [{"api_key": "abc", "n": 1}], "homeAddress": {"street": "Elm Road"}}}
    assert redacted(attributes, drop_fields=["home_address"]) == repr(
        {"body": {"items": ({"api_key": "█", "n": 1},), "homeAddress": {"street": "█"}}}
    )


def test_content_is_hidden_in_every_convention_and_labels_stay():
    keys = """gen_ai.input.messages gen_ai.tool.call.result gen_ai.system_instructions gen_ai.prompt.0.content
        input.value retrieval.documents.0.document.content llm.prompt_template.variables traceloop.entity.output
        ai.toolCall.args ai.response.text gcp.vertex.agent.llm_request final_result exception.stacktrace text"""
    content = dict.fromkeys(keys.split(), "退款7天")
    assert redact_attributes(LABELS | content, Privacy()) == LABELS | content
    for mode in ("quotes", "none"):
        assert redact_attributes(LABELS | content, Privacy(content=mode)) == LABELS | dict.fromkeys(
            content, "[REDACTED]"
        )


@pytest.mark.parametrize("row", [row for row in ROWS if "«" in row])
def test_no_secret_passes_for_harmless_between_other_values(row):
    assert not is_harmless("GET", {"a": "x1", "b": raw(row), "c": "1x"}, Privacy())
    assert not is_harmless(raw(row), {"a": "1x"}, Privacy())


@pytest.mark.parametrize(
    ("attributes", "options"),
    [
        ({"db.password": 4821}, {}),
        ({"a": ("x", "password=abc")}, {}),
        ({"a": {"b": "password=abc"}}, {}),
        ({"a": b"abc"}, {}),
        ({"a": "\ud800"}, {}),
        ({"input.value": "abc"}, {"content": "none"}),
        ({"address": "Elm Road"}, {"drop_fields": ["address"]}),
        ({"a": "E123", "b": "x"}, {"redact_patterns": [r"^E\d+$"]}),
    ],
)
def test_whatever_redaction_would_change_is_not_harmless(attributes, options):
    assert redact_attributes(attributes, Privacy(**options)) != attributes
    assert not is_harmless("GET", attributes, Privacy(**options))


def test_labels_are_harmless():
    assert is_harmless("chat", LABELS, Privacy())
