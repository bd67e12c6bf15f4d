import doctest
import logging
import subprocess
import sys
import traceback

import pytest

from otel_evidence.alerts import Alertmanager, Webhook, _alertmanager, _urls, _webhook
from otel_evidence.alerts._urls import from_url
from tests.alerts.samples import CHATS

SECRET = "s3cret"


@pytest.mark.parametrize(
    ("url", "target"),
    [
        (" HTTPS://Example.com/hook\r\n", "<Webhook to example.com>"),
        ("http://[::1]:8080/hook", "<Webhook to [::1]:8080>"),
        ("http://例子.test/hook", "<Webhook to xn--fsqu00a.test>"),
        ("alertmanager+https://ann:pw@example.com/am", "<Alertmanager to example.com>"),
        ("https://example.com/api/v2/alerts/", "<Alertmanager to example.com>"),
        ("https://hooks.slack.com/services/T0/B0/abc", "<Apprise to slack://>"),
        ("https://maker.ifttt.com/use/abc/flagged", "<Apprise to ifttt://>"),
        ("https://hooks.slack.com.example.com/hook", "<Webhook to hooks.slack.com.example.com>"),
    ],
)
def test_url_chooses_its_target(url, target):
    assert repr(from_url(url)) == target


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("example.com/{}", "starts with a scheme"),
        ("https:///{}", "needs a scheme and a host"),
        ("https://example.com:{}/hook", "host or port is malformed"),
        ("https://[{}/hook", "host or port is malformed"),
        ("alertmanager:///{}", "needs a scheme and a host"),
        ("htps://example.com/{}", "cannot use this htps://"),
        ("https://shop.webhook.office.com/webhookb2/{}", "cannot use this https://"),
        ("dingtalk://{}!", "cannot use this dingtalk://"),
        ("https://oapi.dingtalk.com/robot/send?token={}", "cannot use this dingtalk://"),
    ],
)
def test_bad_url_raises_at_once_without_showing_itself(url, cause, caplog):
    caplog.set_level(logging.DEBUG)
    with pytest.raises(ValueError, match=cause) as caught:
        from_url(url.format(SECRET))
    assert SECRET not in "".join(traceback.format_exception(caught.value)) + caplog.text


@pytest.mark.parametrize("url", ["slack://T0/B0/abc", *CHATS])
def test_chat_address_without_apprise_names_the_extra(monkeypatch, url):
    monkeypatch.setitem(sys.modules, "apprise", None)
    with pytest.raises(ValueError, match=r"\[notify\]"):
        from_url(url)


def test_plain_webhook_needs_no_apprise(monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert repr(from_url("https://example.com/hook")) == "<Webhook to example.com>"


def test_label_or_header_that_would_be_refused_raises_at_once():
    with pytest.raises(ValueError, match=r"team\.name"):
        Alertmanager("http://localhost:9093", labels={"team.name": "support"})
    with pytest.raises(ValueError, match="Authorization"):
        Webhook("http://localhost/", headers={"Authorization": "Bearer abc\n"})


def test_one_setting_can_hold_several_urls():
    mail = "mailto://example.com?to=a@example.com,b@example.com&name=Night Shift"
    hook = "https://example.com/?next=https://example.org"
    assert _urls.split_urls(f" log://, {mail}\r\n{hook},log://,") == ["log://", mail, hook, "log://"]
    assert _urls.split_urls(" ") == []


def test_import_loads_no_client_and_starts_no_thread():
    code = """
import sys, threading, opentelemetry.sdk.trace
before = set(sys.modules)
import otel_evidence.alerts, otel_evidence._judging.delivery
print({"apprise", "requests", "urllib.request", "http.client"} & (set(sys.modules) - before), threading.active_count())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set() 1"


@pytest.mark.parametrize("module", [_urls, _webhook, _alertmanager])
def test_docstring_examples_run(module):
    result = doctest.testmod(module)
    assert result.attempted
    assert not result.failed
