import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otel_evidence._model.names import PLACEHOLDER
from otel_evidence._redaction import Privacy, Secrets, redact_text, span_text, strictest

DEFAULT = Privacy(redact_personal=False)
PERSONAL = Privacy(redact_personal=True)
RANDOM = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"

# What stands between « and » must go, and nothing else.
CREDENTIALS = [
    '{"q": "x", "api_key": "«dummy»"}',
    '{"dbPassword":"«two words»","user":"bob"}',
    '{"password": "«a\\"b\\\\»", "n": 1}',
    '{"X-API-Key": "«k»", "client_secret": "«abc»", "refresh_token": "«r-1»"}',
    '{"API Key": "«dummy»"}',
    '{"Authorization": "Bearer «abc»", "Accept": "*/*"}',
    '{"credentials": {"user": "bob", "code": "«abc»"}, "n": "x"}',
    '{"api_keys": ["«one»", "«two»"], "n": "x"}',
    '[{"name": "DB_PASSWORD", "value": "«abc»"}]',
    '{"密码": "«芝麻开门»", "政策": "退款7天"}',
    "接口令牌是«abc123456xyz»",
    "{'password': '«it is»', 'user': 'bob'}",
    "Login(user='bob', password='«abc»', token=b'«def»')",
    "[('authorization', '«abc»'), ('accept', 'json')]",
    "os.environ['OPENAI_API_KEY'] = '«abc»'",
    "user=bob password=«p@ss,w0rd» retries=3",
    "Server=db;Pwd=«abc»;Database=shop",
    "export AWS_SECRET_ACCESS_KEY=«wJalr/K7+bPx»",
    "SECRET_KEY_BASE = «abc»",
    f"API_KEY_OPENAI=«{RANDOM}»",
    "mysql --user bob --password «swordfish» --host db",
    "<user>bob</user><password>«abc def»</password>",
    "db:\n  password: «swordfish»\n  port: 5432",
    "Authorization: Basic «Ym9iOmFiYw==»\r\nAccept: */*",
    "curl -H 'Authorization: Bearer «abc»' localhost",
    "Cookie: «sid=abc123; theme=dark»\nHost: shop",
    "it failed with Bearer «9f8e7d6c.5b».",
    "https://shop.test/a?access_token=«abc»&page=2",
    f"https://shop.test/a?key=«{RANDOM}»&sig=«{RANDOM[::-1]}»&page=2",
    "postgres://bob:«p@ss:w/rd»@db.test:5432/shop",
    "redis://:«abc»@cache.test and mail bob@shop.test",
    f"https://«{RANDOM}»@git.test/repo",
    f"https://hooks.slack.com/services/«T01/B02/{RANDOM}»",
    "My password is «hunter2». Log me in.",
    "My password is «swordfish», thanks",
    "The password for bob is «Tr0ub4dor&3» now",
    "Your password has been reset to «Xy7!kq».",
    "log in with password «hunter2» please",
    "**Password:** `«abc»`",
    "password: «x»",
    "token: «dummy» was refused",
    "Incorrect API key provided: «abcd1234».",
    '{"jwt": "«abc»", "password": "«”abc»"}',
    "try «sk-test-1234» first",
    "Your API key is «abc123».",
    "PIN: «4821», CVV: «123»",
    "密码：«hunter2»，请登录",
    "我的密码是«abc123»请帮我登录",
    "验证码«482913»，5分钟内有效",
    "密钥为“«芝麻开门»”。",
    *(f"用«{prefix}{RANDOM}»登录" for prefix in ["sk-", "sk-ant-api03-", "sk_live_", "ghp_", "github_pat_", "hf_"]),
    *(f"use\n«{prefix}{RANDOM}» now" for prefix in ["xoxb-1-", "glpat-", "AIza", "LTAI", "ya29.", "lsv2_"]),
    "id «AKIA" + "IOSFODNN7EXAMPLE».",
    "«eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl» expired",
    f"-----BEGIN RSA PRIVATE KEY-----\n«{RANDOM}\n{RANDOM}==»\n-----END RSA PRIVATE KEY-----\nrest",
    f"-----BEGIN PRIVATE KEY-----\n«{RANDOM}»",
    'password="«hunter2»" was refused: «hunter2» is too short, unlike hunter22',
]
HARMLESS = [
    '{"max_tokens": 100, "token_count": 7, "total_tokens": 12, "tokens": 5, "token_type": "bearer"}',
    '{"next_page_token": "CAoQAA", "key": "PROJ-123", "primary_key": "id", "keywords": "refund"}',
    '{"has_password": true, "password": null, "api_key": "", "secret_name": "db", "token_expires_in": 3600}',
    '{"passenger": "Li", "passport": "E123", "boarding_pass": "BP1", "author": "Bob", "shipping": "free"}',
    '{"prompt": "Enter password:", "hint": "password=", "n": 1}',
    '{"password": {"type": "string", "description": "The login password"}}',
    '{"session_id": "S-102", "authorization_code": "A1B2C3", "prior_authorization": "needed"}',
    '["username", "password", "email"]',
    "your session lasts 45 minutes",
    "Order 202603051234567890 and #W2378156 ship on 2026-03-05.",
    "Your password is incorrect. The token is valid for 45 minutes. The password was changed.",
    "Password: must be at least 8 characters. Reset your password: click the link.",
    "The password is 8-20 characters and the API key is 256-bit. Use your password to log in.",
    "Reset your password: head to Settings. Article sk-10023456.",
    "max_tokens: 100, time to first token: 350ms",
    "The key: patience. A day pass: $15. The secret is out. Bearer bonds pay 5%.",
    "密码：至少8位。密码是什么？密码8位以上，令牌有效期45分钟。",
    "https://shop.test:8080/users/bob@shop.test and ssh://git@git.test/repo",
    "a risk-assessment-framework-2026 with an sk-learn-compatible-estimator",
    "PWD=/srv/app password=*** token=${TOKEN}",
    "bob@shop.test 13800138000",
]
PERSONAL_DATA = [
    "mail «bob.li+x@shop.example.com».",
    "邮箱是«bob@shop.cn»，手机«13800138000»。",
    "call «+44 20 7946 0958» or «(415) 555-0132» or «010-12345678» or «+86 138 0013 8000»",
    "«13800138000» «13900139000»",
    "paid with «4111 1111 1111 1111», «378282246310005» and «4111-1111-1111-1111»",
    "身份证«11010519491231002X»已核实",
    '{"phone": "«4155550132»"}',
    "order 13800138000, parcel 4111111111111112, at 1767225600000 on 2026-03-05 10:30, 3.13800138000, react@18.2.0",
]


def raw(row):
    return re.sub("[«»]", "", row)


def expected(row):
    return re.sub("«.*?»", "█", row, flags=re.DOTALL)


def masked(text):
    return PLACEHOLDER.sub("█", text)


ROWS = [(row, DEFAULT) for row in CREDENTIALS + HARMLESS] + [(row, PERSONAL) for row in PERSONAL_DATA]


@pytest.mark.parametrize(("row", "privacy"), ROWS, ids=range(len(ROWS)))
def test_the_secret_goes_and_nothing_else_at_any_depth_of_json(row, privacy):
    text = raw(row)
    for depth in range(3):
        redacted = redact_text(text, privacy)
        assert redact_text(redacted, privacy) == redacted
        for _ in range(depth):
            redacted = json.loads(redacted)["content"]
        assert masked(redacted) == expected(row), depth
        text = json.dumps({"content": text})


def test_both_kinds_of_quote_in_a_password_in_a_repr_in_json():
    text = json.dumps({"r": repr({"password": "a'\"b\\", "n": "x"})})
    assert json.loads(masked(redact_text(text, DEFAULT))) == {"r": "{'password': '█', 'n': 'x'}"}


def test_a_bracket_is_not_taken_for_the_secret_on_a_second_pass():
    once = redact_text('password=("abc")', DEFAULT)
    assert masked(once) == 'password=("█")'
    assert redact_text(once, DEFAULT) == once


def test_a_secret_number_becomes_a_string():
    text = json.dumps({"pin": 4821, "echo": [4821, 148210], "phone": 13800138000, "inner": json.dumps({"pin": 77})})
    redacted = json.loads(masked(redact_text(text, PERSONAL)))
    assert redacted == {"pin": "█", "echo": ["█", 148210], "phone": "█", "inner": '{"pin": "█"}'}


def test_dropped_fields_lose_their_whole_value_in_any_style():
    privacy = Privacy(drop_fields=["home_address", "病史"])
    value = {"homeAddress": {"street": "Elm Road }", "n": [4]}, "病史": "高血压", "note": "at Elm Road }", "address": 1}
    for ensure_ascii in (True, False):
        redacted = json.loads(masked(redact_text(json.dumps(value, ensure_ascii=ensure_ascii), privacy)))
        assert redacted == {"homeAddress": "█", "病史": "█", "note": "at █", "address": 1}
    assert masked(redact_text("Home address: 4 Elm Road, Leeds\nAge: 7", privacy)) == "Home address: █\nAge: 7"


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
    "unit", [f"sk-{RANDOM} ", f"password={RANDOM} ", f"x://u:{RANDOM}@h ", f"\\u5bc6\\u7801:{RANDOM} "]
)
def test_text_too_large_to_search_is_cut_and_never_passed_through(unit):
    redacted = redact_text(unit * 50_000, DEFAULT)
    assert redacted.endswith("[CUT]")
    assert PLACEHOLDER.search(redacted)
    assert RANDOM[:3] not in redacted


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
    privacy = Privacy(redact_personal=True, drop_fields=["address"], redact_patterns=[r"n1.{0,9}"])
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
    merged = strictest([Privacy(redact=False, drop_fields="a", content="quotes"), Privacy(max_text_chars=9), PERSONAL])
    assert merged == Privacy(redact_personal=True, drop_fields=["a"], content="quotes", max_text_chars=9)
    assert strictest([]) == Privacy()
