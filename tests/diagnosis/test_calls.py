import pytest

from otel_evidence._model import Status
from tests.diagnosis.stories import action, call, final, observation, told


def codes(verdict):
    return [finding.code for finding in verdict.findings]


def attempts(*results, arguments='{"job": 1}', **more):
    return [call("jobs", f"c{n}", result, arguments=arguments, **more) for n, result in enumerate(results, 1)]


def test_third_identical_call_is_a_repeated_action():
    assert codes(told(*attempts("busy", "busy"))) == []
    [finding] = told(*attempts("busy", "busy", "busy")).findings
    assert finding.to_dict() == {
        "code": "repeated_action",
        "message": "jobs was called 3 times with the same arguments and the same result (c1, c2, c3)",
        "source": "jobs",
        "call_id": "c1",
    }


@pytest.mark.parametrize(
    ("results", "repeated"),
    [
        (["10%", "60%", "done"], False),
        (["pending", "pending", "pending", "pending", "done"], False),
        (["pending", "done", "done", "done"], True),
        (["a", "b", "a", "b", "a"], True),
        (["", "", ""], True),
    ],
)
def test_polling_is_fine_while_it_gets_somewhere(results, repeated):
    assert codes(told(*attempts(*results))) == ["repeated_action"] * repeated


def test_same_result_for_other_arguments_or_sources_is_no_repeat():
    assert codes(told(*(call("stock", f"c{n}", "0", arguments=f'{{"sku": {n}}}') for n in range(5)))) == []
    assert codes(told(*(call(f"stock{n}", f"c{n}", "0") for n in range(5)))) == []


def test_order_of_keys_and_calls_in_between_do_not_hide_a_loop():
    spellings = ['{"a": 1, "b": "退"}', '{"b":"退","a":1}', '{ "a": 1, "b": "\\u9000" }']
    loop = [call("s", f"c{n}", arguments=a) + call("other", f"d{n}", str(n)) for n, a in enumerate(spellings)]
    assert codes(told(*loop)) == ["repeated_action"]


@pytest.mark.parametrize("arguments", ["not json", "[" * 1500, "9" * 5000])
def test_arguments_that_do_not_parse_are_compared_as_text(arguments):
    assert codes(told(*attempts("x", "x", "x", arguments=arguments))) == ["repeated_action"]


@pytest.mark.parametrize(
    "calls",
    [
        attempts(None, None, None),
        attempts(None, None, None, gap="content capture is off"),
        attempts("the same first", "the same first", "the same first", gap="cut at 14 characters"),
        attempts("[REDACTED]", "[REDACTED]", "[REDACTED]"),
        attempts("ok", "ok", "ok", arguments='{"card": "[REDACTED]"}'),
        attempts("ok", "ok", "ok", arguments="__REDACTED__"),
        attempts("ok", "ok", "ok", arguments="[Scrubbed due to 'session']"),
        [call("s", f"c{n}", arguments=f'{{"key": "[REDACTED:0{n}]"}}') for n in range(3)],
        [[action("s", f"c{n}", gap="arguments hidden"), observation("s", f"c{n}", "ok")] for n in range(3)],
    ],
)
def test_calls_that_we_cannot_read_are_not_taken_for_identical(calls):
    assert codes(told(*calls)) == []


def test_equal_tags_stand_for_one_secret():
    assert codes(told(*attempts("x", "x", "x", arguments='{"key": "[REDACTED:1f3a9c0b]"}'))) == ["repeated_action"]


def test_third_failure_on_one_source_is_a_repeated_failure_and_not_also_a_loop():
    assert codes(told(*attempts(None, None, error="timeout"), call("other", "d", error="timeout"))) == []
    [finding] = told(*attempts(*["x"] * 4, error="timeout")).findings
    assert (finding.code, finding.message) == ("repeated_failure", "jobs failed 4 times (c1, c2, c3, ...)")


def test_errors_that_a_tool_returns_are_failures_too():
    assert codes(told(*attempts("Error: no such job", '{"error": "rate limited"}', "错误：连接超时"))) == [
        "repeated_failure"
    ]
    assert codes(told(*attempts('{"error": null, "n": 1}', "The error rate fell.", '{"errors": []}'))) == []


def test_failure_with_no_message_counts():
    assert codes(told(*attempts(None, None, None, error=""))) == ["repeated_failure"]


def test_loose_ends_are_named():
    verdict = told(action("mail", "c1"), observation("cache", None, "x"), observation("cache", None, "y"))
    assert [(finding.code, finding.message) for finding in verdict.findings] == [
        ("unanswered_call", "mail never answered a call (c1)"),
        ("orphan_observation", "cache returned 2 results that no action asked for"),
    ]


def test_what_we_lost_is_not_blamed_on_the_agent():
    assert codes(told(action("mail", "c1"), observation("cache", "c2", "x"), gaps=("spans were dropped",))) == []
    assert codes(told(action("mail", "c1", gap="content capture is off"))) == []


def test_inherited_events_are_not_this_runs_calls():
    verdict = told(
        *attempts("x", "x", inherited=True, ms=(0, 5)),
        *(call("db", f"f{n}", error="down", inherited=True) for n in range(3)),
        action("mail", "m", inherited=True),
        observation("prompt", None, "Be kind."),
        observation("earlier", None, "x", inherited=True),
        call("jobs", "own", "x", arguments='{"job": 1}'),
    )
    assert codes(verdict) == []
    assert verdict.diagnosis.waits == ()


def test_findings_on_the_run_follow_those_on_the_answer_and_leave_the_status():
    loop = attempts("7 days", "7 days", "7 days")
    assert told(*loop, final("7 days"), claims=[("7 days", "supported", "7 days")]).status is Status.SUPPORTED
    wrong = told(*loop, final("9 days"), claims=[("9 days", "unsupported", "7 days")])
    assert codes(wrong) == ["value_mismatch", "repeated_action"]


def test_messages_hold_no_captured_text_and_their_number_is_bounded():
    verdict = told(
        *attempts(*["hunter2"] * 3, arguments="hunter2"), *(action(f"s{n}", None, "hunter2") for n in range(99))
    )
    assert len(verdict.findings) == 21
    assert "hunter2" not in str(verdict.findings)
