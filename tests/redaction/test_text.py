import json
import random
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otel_evidence._redaction import Privacy, Secrets, nesting, redact_text, span_text, strictest
from otel_evidence._redaction.search import MAX_CHARS
from tests.redaction.layouts import LAYOUTS
from tests.redaction.outputs import OUTPUTS
from tests.redaction.rows import RANDOM, ROWS, W, expected, masked, raw
from tests.redaction.statements import STATEMENTS

DEFAULT = Privacy()
LINES = Path(__file__).with_name("wordings.txt").read_text(encoding="utf-8").splitlines()
WORDINGS = [line.replace("⏎", "\n") for line in LINES if line and line[0] != "#"]
#: The weights of redaction are fitted on these.
EVERY_ROW = ROWS + LAYOUTS + OUTPUTS + STATEMENTS + WORDINGS


@pytest.mark.parametrize("row", EVERY_ROW, ids=lambda row: raw(row)[:40])
def test_the_secret_goes_and_nothing_else_at_any_depth_of_json(row):
    text = raw(row)
    for depth in range(3):
        redacted = redact_text(text, DEFAULT)
        assert redact_text(redacted, DEFAULT) == redacted
        for _ in range(depth):
            redacted = json.loads(redacted)["content"]
        assert masked(redacted) == expected(row), depth
        text = json.dumps({"content": text})


@pytest.mark.parametrize(
    "margin",
    [
        *("+{}", "-{}", "> {}", "{n}: {}", "src/app.yaml:{n}:{}", "web-1  | {}", "\x1b[32m{}\x1b[0m", "{n:6}\t{}"),
        *("2026-01-05T10:00:0{n}.1234567Z {}", "src/app.yaml:{}"),
    ],
)
@pytest.mark.parametrize(
    "layout",
    [
        f"env:\n  - name: DB_PASSWORD\n    value: {W}\n  - name: DB_HOST\n    value: db",
        f"password,user,city\n{W},bob,Leeds",
        f"| user | city  | password |\n|------|-------|----------|\n| bob  | Leeds | {W} |",
        f"<tr><th>user</th><th>password</th></tr>\n<tr><td>bob</td><td>{W}</td></tr>",
        f"sshpass -p {W} ssh gw\nexit",
    ],
    ids=["yaml", "csv", "markdown", "html", "command"],
)
def test_a_layout_is_read_behind_the_margin_of_a_diff_a_search_or_a_log(layout, margin):
    lines = (margin.format(line, n=n) for n, line in enumerate(layout.split("\n"), 1))
    row = "\n".join(["@@ -1 +1 @@", *lines])
    assert masked(redact_text(raw(row), DEFAULT)) == expected(row)
    assert masked(redact_text(json.dumps([raw(row)]), DEFAULT)) == json.dumps([expected(row)], ensure_ascii=False)


def test_both_kinds_of_quote_in_a_password_in_a_repr_in_json():
    text = json.dumps({"r": repr({"password": "a'\"b\\", "n": "x"})})
    assert json.loads(masked(redact_text(text, DEFAULT))) == {"r": "{'password': '█', 'n': 'x'}"}


def test_a_bracket_is_not_taken_for_the_secret_on_a_second_pass():
    once = redact_text('password=("abc")', DEFAULT)
    assert masked(once) == 'password=("█")'
    assert redact_text(once, DEFAULT) == once


def test_a_secret_number_becomes_a_string():
    text = json.dumps({"pin": 4821, "echo": [4821, 148210], "phone": 13800138000, "inner": json.dumps({"pin": 77})})
    redacted = json.loads(masked(redact_text(text, DEFAULT)))
    assert redacted == {"pin": "█", "echo": ["█", 148210], "phone": "█8000", "inner": '{"pin": "█"}'}


def test_dropped_fields_lose_their_whole_value_in_any_style():
    privacy = Privacy(drop_fields=["home_address", "病史"])
    value = {"homeAddress": {"street": "Elm Road }", "n": [4]}, "病史": "高血压", "note": "at Elm Road }", "address": 1}
    for ensure_ascii in (True, False):
        redacted = json.loads(masked(redact_text(json.dumps(value, ensure_ascii=ensure_ascii), privacy)))
        assert redacted == {"homeAddress": "█", "病史": "█", "note": "at █", "address": 1}
    assert masked(redact_text("Home address: 4 Elm Road, Leeds\nAge: 7", privacy)) == "Home address: █\nAge: 7"
    assert masked(redact_text("Age,Home Address\n7,4 Elm Road", privacy)) == "Age,Home Address\n7,█"


def test_own_patterns_replace_the_match_or_its_secret_group():
    privacy = Privacy(redact=False, redact_patterns=[r"EMP-\d+", re.compile(r"工号(?P<secret>\d+)")])
    assert masked(redact_text("EMP-12 工号345 password=abc", privacy)) == "█ 工号█ password=abc"


def test_placeholders_are_equal_only_for_equal_secrets_and_all_of_one_length():
    secrets = [f"s{n}" * (1 + n % 9) for n in range(500)]
    tags = [redact_text(f"password={secret}", DEFAULT) for secret in secrets]
    assert len(set(tags)) == len(secrets)
    assert len(set(map(len, tags))) == 1
    assert redact_text(f"password={secrets[0]}", DEFAULT) == tags[0]


@pytest.mark.parametrize("secret", ["dummy", 'a"b\\c d', "p@ss/w rd", "芝麻开门"])
def test_a_named_secret_is_found_again_however_it_is_written(secret):
    secrets = Secrets()
    redact_text(json.dumps({"password": secret}), DEFAULT, secrets)
    assert masked(redact_text(f"I used {secret}.", DEFAULT, secrets)) == "I used █."
    assert masked(redact_text(json.dumps([secret]), DEFAULT, secrets)) == '["█"]'
    assert redact_text(f"I used {secret}.", DEFAULT, Secrets()) == f"I used {secret}."


@pytest.mark.parametrize(
    ("named", "repeated"),
    [
        ("password: swordfish", "c3dvcmRmaXNo"),
        ("password: swordfish", "c3dvcmRmaXNoCg=="),
        ("kind: Secret\ndata:\n  db: c3dvcmRmaXNoCg==", "swordfish"),
    ],
)
def test_a_named_secret_is_found_again_on_the_other_side_of_base64(named, repeated):
    secrets = Secrets()
    redact_text(named, DEFAULT, secrets)
    assert masked(redact_text(f"It is {repeated}.", DEFAULT, secrets)) == "It is █."


def test_a_password_does_not_take_the_keys_out_of_messages():
    redacted = redact_text(json.dumps({"role": "user", "content": "password=content pin=role"}), DEFAULT)
    assert json.loads(masked(redacted)) == {"role": "user", "content": "password=█ pin=█"}


def test_a_repeat_is_found_among_many_secrets():
    secrets = Secrets()
    redact_text(json.dumps([{"password": f"pw-{n}x"} for n in range(100)]), DEFAULT, secrets)
    assert masked(redact_text("try pw-57x or pw-570x", DEFAULT, secrets)) == "try █ or pw-570x"


@pytest.mark.parametrize("cap", range(1, 60, 3))
def test_a_secret_across_the_cap_leaks_no_head(cap):
    shown, length = span_text(f"key sk-{RANDOM} " + "." * 50, Privacy(max_text_chars=cap))
    assert masked(shown) in {("key █ " + "." * 50)[:end] for end in range(60)}
    assert len(shown) <= cap < length


def test_length_tells_a_cut_text_from_a_redacted_one():
    shown, length = span_text(f"password={RANDOM * 3}", DEFAULT)
    assert length == len(shown)
    assert span_text("退款7天", Privacy(content="quotes")) == span_text("退款7天", Privacy(content="none")) == (None, 4)


@pytest.mark.parametrize(
    ("head", "unit"),
    [("", "sk-{} "), ("", "password={}\n"), ("", "x://u:{}@h "), ("", "\\u5bc6\\u7801:{} "), ("id,token\n", "1,{}\n")],
)
def test_a_megabyte_of_secrets_is_redacted_whole(head, unit):
    redacted = redact_text(head + "".join(unit.format(f"{RANDOM * 2}{n}") for n in range(12_000)), DEFAULT)
    assert masked(redacted) == head + unit.replace("sk-", "").format("█") * 12_000


def test_a_dump_of_many_tables_is_searched_whole():
    table = "CREATE TABLE t{0} (town text, password text);\nINSERT INTO t{0} VALUES ('Leeds', '«swordfish»');\n"
    dump = "".join(map(table.format, range(1000)))
    assert masked(redact_text(raw(dump), DEFAULT)) == expected(dump)


def test_a_long_list_of_logins_is_searched_whole():
    text = json.dumps([["login", f"user{n}x", f"Zq8vTk{n}"] for n in range(3000)]).replace("login", "login ok")
    assert len(json.loads(redact_text(text, DEFAULT))) == 3000


@pytest.mark.parametrize("unit", ["password/a/", "pass \\", "password" + " " * 300])
def test_a_name_in_a_long_line_does_not_read_to_the_end_of_that_line(unit, monkeypatch):
    read, pattern = [], nesting._LINE

    def match(text, start, end):
        read.append(end - start)
        return pattern.match(text, start, end)

    monkeypatch.setattr(nesting, "_LINE", SimpleNamespace(match=match, finditer=pattern.finditer))
    redact_text(unit * 500, DEFAULT)
    assert 0 < max(read) <= 400


@pytest.mark.parametrize("value", ["dragon", "12345678", "SHTNfkyJYuoQaxwL", "uv?E/*,avo{Io9", "my_pass_1"])
@pytest.mark.parametrize(
    "place",
    [
        "mysql -uroot -p{} shop",
        "redis-cli -a '{}' ping",
        "sshpass -p {} ssh gw",
        "curl --user 'bob:{}' localhost:9200",
        "docker login -u ci -p {} r.test",
        "requirepass {}\nport 6379",
        "smbclient //h/s -U bob%{}",
        "My password is {}.",
    ],
)
def test_a_sure_place_hides_its_value_whatever_that_looks_like(place, value):
    assert masked(redact_text(place.format(value), DEFAULT)) == place.format("█")


def test_text_too_tangled_to_search_is_withheld():
    assert redact_text('{"token":' * 3000 + f"]\npassword={RANDOM}", DEFAULT) == "[CUT]"


def test_text_past_the_limit_is_cut_and_its_length_says_so():
    text = f"password={RANDOM}\n" + "\n" * MAX_CHARS + f"password={RANDOM}"
    redacted = redact_text(text, DEFAULT)
    assert masked(redacted).split() == ["password=█", "[CUT]"]
    assert span_text(text, Privacy(max_text_chars=len(text)))[1] > len(redacted)


def test_lone_surrogates_never_reach_a_span():
    for privacy in (DEFAULT, Privacy(redact=False)):
        assert span_text("a\ud800b", privacy) == ("a?b", 3)


PIECES = st.sampled_from(
    [*"\"'\\:=,{}[] \n@n1", "password", "token", "pin", "address", "密码", " is ", "Bearer ", "hunter2", "4821", "://"]
)
TEXTS = st.lists(PIECES, max_size=10).map("".join)
VALUES = st.recursive(
    TEXTS | st.integers() | st.none() | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3) | inner.map(json.dumps),
    max_leaves=8,
)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.dictionaries(TEXTS, VALUES, max_size=4), st.booleans())
def test_json_stays_valid(value, ensure_ascii):
    privacy = Privacy(drop_fields=["address"], redact_patterns=[r"n1.{0,9}"])
    assert isinstance(json.loads(redact_text(json.dumps(value, ensure_ascii=ensure_ascii), privacy)), dict)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"content": "some"}, "content must be"),
        ({"redact": "no"}, "redact must be True or False"),
        ({"max_text_chars": 0}, "max_text_chars must be"),
        ({"redact_patterns": ["("]}, "not a regular expression"),
        ({"redact_patterns": ["a*"]}, "matches empty text"),
        ({"drop_fields": [""]}, "must hold field names"),
    ],
)
def test_a_wrong_option_says_what_to_change(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Privacy(**options)


def test_the_strictest_settings_hide_what_any_hides():
    merged = strictest(
        [Privacy(redact=False, drop_fields="a", content="quotes"), Privacy(max_text_chars=9, redact_personal=False)]
    )
    assert merged == Privacy(drop_fields=["a"], content="quotes", max_text_chars=9)
    assert strictest([]) == Privacy()


def test_cut_and_spliced_rows_leave_json_valid():
    chance, every = random.Random(1), EVERY_ROW
    for _ in range(2000):
        rows = map(raw, chance.sample(every, 3))
        text = "".join(
            row[chance.randrange(3) * len(row) // 4 : chance.randint(len(row) // 2, len(row))] for row in rows
        )
        assert json.loads(redact_text(json.dumps({"content": text}), DEFAULT)).keys() == {"content"}


def test_the_detectors_wait_for_the_first_search():
    code = "import sys, otel_evidence._redaction; sys.exit('otel_evidence._redaction.scanning' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).returncode == 0
