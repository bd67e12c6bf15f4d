"""The real Apprise, with every request that it makes sent to a stand-in on loopback."""

import json
import logging
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import urlsplit

import apprise
import pytest
from requests.adapters import HTTPAdapter

from otel_evidence._delivery import DeliveryError
from otel_evidence._model import Code
from otel_evidence.alerts import _apprise
from otel_evidence.alerts._urls import from_url
from tests.alerts.samples import (
    CHATS,
    DINGTALK,
    DISCORD,
    FEISHU,
    GOOGLE_CHAT,
    LARK,
    LINK,
    POWER_AUTOMATE,
    SLACK,
    TEAMS,
    WECOM,
    wrong,
)
from tests.alerts.stand_ins import endpoint, mail_server

HOSTILE = (
    '<!channel> <@U1> @everyone @13800000000 <at user_id="all"></at> <b>x</b> &lt; '
    "[pay](https://evil.test) *now* _now_ ~~now~~ `now` ||now||\n# Title\x1b[31m\u202e"
)


@pytest.fixture(autouse=True)
def chat(monkeypatch):
    """`chat.send(url, verdict, *replies)` returns the one request made. No request can leave this machine."""
    real_send = HTTPAdapter.send
    chat = SimpleNamespace(stand_in=None, asked=[])

    def redirect(adapter, request, **options):
        chat.asked.append(request.url)
        parts = urlsplit(request.url)
        request.url = f"{chat.stand_in.url}{parts.path}?{parts.query}"
        return real_send(adapter, request, **options | {"proxies": {}})

    def send(url, verdict, *replies):
        with endpoint(*replies) as chat.stand_in:
            from_url(url)(verdict)
        (request,) = chat.stand_in.received
        return request

    monkeypatch.setattr(HTTPAdapter, "send", redirect)
    chat.send = send
    return chat


def text_of(request):
    def strings(value):
        if isinstance(value, dict | list):
            return [text for item in (value.values() if isinstance(value, dict) else value) for text in strings(item)]
        return [value] if isinstance(value, str) else []

    return max(strings(request.json), key=lambda text: "Claim:" in text)


@pytest.mark.parametrize(
    ("url", "address"),
    [
        *((url, url.partition("?")[0]) for url in CHATS),
        ("slack://T0000/B0000/s3cret", SLACK),
        ("feishu://s3cret", FEISHU),
        ("dingtalk://s3cret", DINGTALK),
        ("wecombot://s3cret", WECOM),
    ],
)
def test_service_gets_the_story_and_no_log_gets_its_secret(chat, url, address, caplog):
    caplog.set_level(logging.DEBUG)
    text = text_of(chat.send(url, wrong()))
    assert chat.asked[0].startswith(address)
    assert (
        f"Claim: 退款14天\nEvidence: 退款7天\nSource: policy, call c1\nWhy: {wrong().explanation}\nTrace: {LINK}"
        in text
    )
    assert "s3cret" not in caplog.text


def test_dingtalk_secret_signs_the_request_and_is_not_sent(chat):
    path = chat.send(f"{DINGTALK}&secret=SECabc", wrong()).path
    assert "&sign=" in path
    assert "SECabc" not in path


@pytest.mark.parametrize("url", CHATS)
def test_model_text_cannot_ping_or_inject_markup(chat, url):
    verdict = replace(wrong(HOSTILE, HOSTILE, source=HOSTILE, agent=HOSTILE), link=None)
    request = chat.send(url, verdict)
    assert "everyone" in text_of(request)
    assert not set(text_of(request)) & set("<>@&[]*~`|\x1b\u202e")
    for markup in ("<!channel", "@everyone", "_now_", "://evil", "\\n# Title"):
        assert markup not in json.dumps(request.json, ensure_ascii=False)


@pytest.mark.parametrize(("url", "max_bytes"), [(WECOM, 2048), (DISCORD, 2000), (FEISHU, 20_000), (DINGTALK, 20_000)])
@pytest.mark.parametrize("letter", ["a", "错", "😀", "\x00"])
def test_long_text_fits_the_service_and_keeps_the_link(chat, url, max_bytes, letter):
    long = letter * 50_000
    text = text_of(chat.send(url, wrong(long, long, source=long, agent=long, service=long)))
    assert len(text.encode()) <= max_bytes
    assert text.endswith(LINK)


def test_long_text_fits_a_slack_section(chat):
    text = text_of(chat.send("slack://T0000/B0000/s3cret?blocks=yes", wrong("<&" * 9000, "&>" * 9000)))
    assert len(text) <= 3000
    assert text.endswith(LINK)


@pytest.mark.parametrize(
    ("url", "field"), [(DINGTALK, "errcode"), (WECOM, "errcode"), (FEISHU, "code"), (LARK, "code")]
)
def test_refusal_inside_a_200_is_a_failure(chat, url, field):
    chat.send(url, wrong(), (200, {}, json.dumps({field: 0}).encode()))
    with pytest.raises(DeliveryError, match="error code 310000"):
        chat.send(url, wrong(), (200, {}, json.dumps({field: 310000}).encode()))


@pytest.mark.parametrize(("status", "retry"), [(429, True), (404, False)])
def test_status_and_retry_after_are_heard_through_apprise(chat, status, retry):
    with pytest.raises(DeliveryError, match=f"HTTP {status}") as caught:
        chat.send(SLACK, wrong(), (status, {"Retry-After": "30"}, b"no"))
    assert (caught.value.retry, caught.value.retry_after_s) == (retry, 30)


def test_twenty_first_dingtalk_message_in_a_minute_waits(chat):
    clock = SimpleNamespace(now_s=100.0)
    target = _apprise.Apprise("dingtalk://abc123", lambda: clock.now_s)
    target._service.request_rate_per_sec = 0  # Apprise's own pause between messages
    with endpoint() as chat.stand_in:
        for _ in range(20):
            target(wrong())
        with pytest.raises(DeliveryError) as caught:
            target(wrong())
        assert (len(chat.asked), caught.value.retry_after_s) == (20, 61)
        clock.now_s = 161.0
        target(wrong())
    assert len(chat.asked) == 21


def test_hosts_own_use_of_apprise_still_works_and_logs(chat, caplog):
    chat.send(WECOM, wrong())
    caplog.set_level(logging.INFO)
    with endpoint() as chat.stand_in:
        assert apprise.Apprise(WECOM).notify("hello")
    assert "Sent WeCom" in caplog.text


def test_mail_arrives_with_its_lines_and_without_the_models_html(monkeypatch):
    monkeypatch.setattr("socket.getfqdn", lambda *_: "localhost")  # smtplib would ask DNS
    with mail_server() as server:
        target = from_url(f"mailto://{server.address}?smtp=127.0.0.1&from=agent@example.com&to=team@example.com")
        target(wrong("<img src=x>退款14天", codes=[Code.CONTRADICTION]))
    (mail,) = server.received
    assert mail["Subject"] == "Unsupported answer from shop/support"
    text = mail.get_body().get_content()
    assert "Claim: ＜img src=x＞退款14天" in text
    assert f"Trace: {LINK}" in text.splitlines()


@pytest.mark.parametrize("url", [TEAMS, POWER_AUTOMATE])
def test_teams_gets_a_card_and_its_signature(chat, url):
    request = chat.send(url, wrong())
    assert request.json["attachments"][0]["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert "sig=s3cret" in request.path


def test_google_chat_gets_text(chat):
    assert "Claim: 退款14天" in chat.send(GOOGLE_CHAT, wrong()).json["text"]
