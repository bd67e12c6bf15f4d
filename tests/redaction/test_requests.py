"""A call may name a secret that its result gives without any name."""

import json

import pytest

import otel_evidence as ev
from otel_evidence._redaction import Privacy, Secrets, redact_attributes, redact_text
from tests.redaction.rows import H, S, W, dumps, expected, masked, raw

DEFAULT = Privacy()
QUERY = dumps({"query": "SELECT u.name, u.password\nFROM users u"})
CALLS = [
    (QUERY, f"[('bob42', '{W}'), ('ann', '{H}')]"),
    (QUERY, dumps({"content": [{"type": "text", "text": dumps([["bob42", W]])}]})),
    (QUERY, f"bob42|{H}\nann|{S}"),
    (QUERY, "[('bob42', 'Summer2024', 'of another query')]"),
    ("select api_key from accounts", f"[('{W}',)]"),
    ("SELECT name, phone FROM people", "[('bob', '«415555¦0132»')]"),
    ("SELECT name, count(password) AS n FROM users", "[('bob', 'Summer2024')]"),
    (dumps({"command": "cat /run/secrets/db_password"}), f"{H}\n"),
    ("echo $API_KEY", S),
    (dumps({"name": "db_password"}), f'"{H}"'),
    (dumps({"name": "db_password"}), "updated"),
    (dumps({"name": "db_host"}), "Summer2024"),
]


@pytest.mark.parametrize(("arguments", "result"), CALLS)
def test_the_arguments_say_what_the_result_holds(arguments, result):
    secrets = Secrets()
    assert redact_text(arguments, DEFAULT, secrets) == arguments
    assert masked(redact_text(raw(result), DEFAULT, secrets)) == expected(result)
    attributes = redact_attributes({"input.value": arguments, "output.value": raw(result)}, DEFAULT)
    assert masked(attributes["output.value"]) == expected(result)


def test_a_value_of_a_selected_column_leaves_the_whole_verdict():
    call = {"run_id": "r", "source": "sql", "call_id": "c1"}
    [run] = ev.read(
        [
            {**call, "kind": "action", "arguments": json.loads(QUERY)},
            {**call, "kind": "observation", "text": "[('bob', 'swordfish')]"},
            {"run_id": "r", "kind": "final", "text": "Bob uses swordfish."},
        ]
    )
    verdict = ev.check(run)
    assert masked(verdict.answer) == "Bob uses █."
    assert "swordfish" not in repr((verdict, verdict.run))
