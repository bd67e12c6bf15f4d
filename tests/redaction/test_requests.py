"""A call may name a secret that its result gives without any name."""

import json

import pytest

import otel_evidence as ev
from otel_evidence._redaction import Privacy, Secrets, redact_attributes, redact_text, span_text
from tests.redaction.rows import HEX, H, S, W, dumps, expected, masked, raw
from tests.tracing import Traced

DEFAULT = Privacy()
QUERY = dumps({"query": "SELECT u.name, u.password\nFROM users u"})
CALLS = [
    (QUERY, f"[('bob42', '{W}'), ('ann', '{H}')]"),
    (QUERY, dumps({"content": [{"type": "text", "text": dumps([["bob42", W]])}]})),
    (QUERY, f"bob42|{H}\nann|{S}"),
    (QUERY, "[('bob42', 'Summer2024', 'of another query')]"),
    (
        "CREATE TABLE u (id int, name text, password text, PRIMARY KEY (id))",
        f"[(1, 'bob42', '{H}'), (2, 'a', 'Leeds')]",
    ),
    ("select api_key from accounts", f"[('{W}',)]"),
    ("SELECT name, phone FROM people", "[('bob', '«415555¦0132»')]"),
    ("SELECT name, count(password) AS n FROM users", "[('bob', 'Summer2024')]"),
    (dumps({"command": "cat /run/secrets/db_password"}), f"{H}\n"),
    ("echo $API_KEY", S),
    (dumps({"name": "db_password"}), f'"{H}"'),
    ("gcloud auth print-access-token", S),
    ("printenv STRIPE_KEY", dumps({"content": [{"type": "text", "text": S}]})),
    ("terraform output -raw db_password", f"Exit code: 0\nOutput:\n{H}"),
    ("cat /run/secrets/db_password", dumps({"stdout": f"{H}\n", "exit_code": 0})),
    ("kubectl delete secret db-secret", dumps({"stdout": "deleted\n", "exit_code": 0})),
    ("op read op://prod/postgres/password", "«willow-creek-81»\n"),
    ("openssl rand -hex 16", f"{HEX}\n"),
    ("redis-cli CONFIG GET requirepass", f'1) "requirepass"\n2) "{W}"'),
    ("git rev-parse fix/reset-password", "9fceb02d0ae598e95dc970b74767f19372d61af8\n"),
    (dumps({"action": "reset_password"}), dumps({"result": "TICKET-48213"})),
    (dumps({"name": "db_password"}), "updated"),
    (dumps({"name": "db_host"}), "Summer2024"),
]


@pytest.mark.parametrize(("arguments", "result"), CALLS)
def test_the_arguments_say_what_the_result_holds(arguments, result):
    secrets = Secrets()
    assert redact_text(arguments, DEFAULT, secrets) == arguments
    assert masked(span_text(raw(result), DEFAULT, secrets)[0]) == expected(result)
    attributes = redact_attributes({"output.value": raw(result), "input.value": arguments}, DEFAULT)
    assert masked(attributes["output.value"]) == expected(result)


def test_the_rows_of_a_later_query_keep_their_words():
    secrets = Secrets()
    redact_text(QUERY, DEFAULT, secrets)
    results = (span_text(f"[('bob', '{word}')]", DEFAULT, secrets)[0] for word in ("swordfish", "Leeds"))
    assert [*map(masked, results)] == ["[('bob', '█')]", "[('bob', 'Leeds')]"]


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


def test_the_spans_of_a_tool_lose_the_secret_that_it_was_asked_for_and_keep_their_ids():
    traced = Traced()
    fetch = ev.tool(lambda name: "Summer2024", source="vault")
    with ev.run("Log me in"):
        ev.observe("Fine", source="mail", document="msg2024a7")
        ev.final(f"I used {fetch('db_password')}.")
    [mail, vault] = (event for event in traced.verdict.run.events if event.kind == "observation")
    assert (mail.document, masked(vault.text)) == ("msg2024a7", "█")
    assert "REDACTED" not in mail.ref + vault.ref
    assert "Summer2024" not in "".join(span.to_json() for span in traced.spans())
