import logging
import socket
import time
from base64 import b64encode
from dataclasses import replace
from datetime import UTC, datetime
from email.utils import formatdate

import pytest

from otel_evidence._delivery import DeliveryError
from otel_evidence._delivery.repeats import WINDOW_S
from otel_evidence._health import counts
from otel_evidence._judging.delivery import Delivery
from otel_evidence._model import Code
from otel_evidence.alerts import Alertmanager, Webhook, _http
from otel_evidence.alerts._urls import from_url
from otel_evidence.alerts._webhook import MAX_BODY_BYTES
from tests.alerts.samples import LINK, TRACE_ID, right, wrong
from tests.alerts.stand_ins import dead_address, endpoint


def deliver(target, backoff_s=(0.001, 0.002, 0.004)):
    """Sends one alert through its queue, and returns the losses counted."""
    before, delivery = counts(), Delivery([target], backoff_s=backoff_s)
    delivery.submit(wrong())
    assert delivery.shutdown(30)
    return counts() - before


def test_webhook_gets_claim_quote_source_call_and_link():
    with endpoint() as hook:
        assert deliver(f"{hook.url}/hooks/退款?k=v") == {}
    (request,) = hook.received
    assert request.path == "/hooks/%E9%80%80%E6%AC%BE?k=v"
    assert request.headers["Content-Type"] == "application/json"
    assert request.json == wrong().to_dict() | {
        "title": "Unsupported answer from shop/support",
        "explanation": "退款14天, but policy says 退款7天",
        "claim": "退款14天",
        "quote": "退款7天",
        "source": "policy",
        "call_id": "c1",
        "link": LINK,
        "truncated": False,
    }


def test_webhook_can_be_a_sink_for_every_status():
    with endpoint() as hook:
        Webhook(hook.url)(right())
    assert hook.received[0].json.items() >= {"status": "supported", "title": "Supported answer", "quote": None}.items()


def test_huge_verdict_is_cut_to_size_and_keeps_what_matters():
    with endpoint() as hook:
        Webhook(hook.url)(wrong("错" * 500_000, "对" * 500_000, agent="a" * 500_000))
    (request,) = hook.received
    assert len(request.body) <= MAX_BODY_BYTES
    assert request.json.items() >= {"truncated": True, "link": LINK, "trace_id": TRACE_ID}.items()
    assert (request.json["claim"], request.json["quote"]) == ("错" * 499 + "…", "对" * 499 + "…")


def test_lone_surrogate_does_not_lose_the_alert():
    with endpoint() as hook:
        Webhook(hook.url)(wrong("14 \ud83d days"))
    assert hook.received[0].json["answer"] == "14 ? days"


def test_login_in_the_url_and_given_headers_are_sent_as_headers():
    with endpoint() as hook:
        Webhook(f"http://ann:p%40ss@{hook.address}/", headers={"X-Team": "support"})(wrong())
    headers = hook.received[0].headers
    assert (headers["Authorization"], headers["X-Team"]) == (f"Basic {b64encode(b'ann:p@ss').decode()}", "support")


def test_loopback_endpoint_is_not_sent_through_a_proxy(monkeypatch):
    with endpoint() as proxy, endpoint() as hook:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        Webhook(hook.url)(wrong())
    assert (len(hook.received), len(proxy.received)) == (1, 0)


@pytest.mark.parametrize("status", [408, 429, 500, 502, 503])
def test_passing_failure_is_retried(status):
    with endpoint((status,), (status,), (204, {}, b"")) as hook:
        assert deliver(hook.url) == {}
    assert len(hook.received) == 3


@pytest.mark.parametrize("status", [302, 307, 400, 401, 404])
def test_refusal_or_redirect_is_counted_and_not_retried(status, caplog):
    with endpoint((status, {"Location": "/elsewhere"}), (200,)) as hook:
        assert deliver(hook.url) == {"alert_failed": 1}
    assert len(hook.received) == 1
    assert f"<Webhook to {hook.address}>: HTTP {status}" in caplog.text


def test_retries_wait_longer_each_time_and_then_give_up():
    with endpoint((500,)) as hook:
        assert deliver(hook.url, (0.02, 0.08)) == {"alert_failed": 1}
    first, second, third = (request.at for request in hook.received)
    assert second - first >= 0.02
    assert third - second >= 0.08


def test_retry_waits_as_long_as_the_endpoint_asks():
    with endpoint((429, {"Retry-After": "1"}), (200,)) as hook:
        assert deliver(hook.url) == {}
    assert hook.received[1].at - hook.received[0].at >= 0.99


@pytest.mark.parametrize(("header", "seconds"), [("7", 7), ("date", 120), ("soon", 0), ("-3", 0), ("nan", 0), ("", 0)])
def test_retry_after_is_seconds_or_a_date(header, seconds):
    header = formatdate(time.time() + 120, usegmt=True) if header == "date" else header
    with endpoint((503, {"Retry-After": header})) as hook, pytest.raises(DeliveryError) as caught:
        Webhook(hook.url)(wrong())
    assert caught.value.retry_after_s == pytest.approx(seconds, rel=0.25)


def test_retry_after_beyond_our_patience_loses_the_alert_instead_of_blocking_the_queue():
    with endpoint((429, {"Retry-After": "86400"})) as hook:
        before, delivery = counts(), Delivery(hook.url)
        delivery.submit(wrong())
        assert delivery.flush(30)
    assert (len(hook.received), counts() - before) == (1, {"alert_failed": 1})


def test_endpoint_that_never_answers_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(DeliveryError, match="Timeout") as caught:
        _http.Endpoint(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout_s=0.02).post(b"{}")
    assert caught.value.retry


def test_remote_endpoint_is_reached_through_the_proxy_with_its_login(monkeypatch):
    with endpoint() as proxy:
        monkeypatch.setenv("http_proxy", f"ann:pw@{proxy.address}")
        monkeypatch.setenv("no_proxy", "")
        Webhook("http://hooks.invalid/a")(wrong())
    (request,) = proxy.received
    assert (request.path, request.headers["Proxy-Authorization"]) == ("http://hooks.invalid/a", "Basic YW5uOnB3")


def test_delivered_alert_leaves_its_secret_in_no_log(caplog):
    caplog.set_level(logging.DEBUG)
    with endpoint() as hook:
        Webhook(f"{hook.url}/s3cret")(wrong())
    assert "s3cret" not in caplog.text


@pytest.mark.parametrize("scheme", ["http", "https", "alertmanager", "json"])
def test_dead_endpoint_is_logged_without_its_secret(scheme, caplog):
    caplog.set_level(logging.DEBUG)
    with dead_address() as address:
        assert deliver(f"{scheme}://ann:s3cret@{address}/s3cret?token=s3cret") == {"alert_failed": 1}
    assert "could not deliver" in caplog.text
    assert "s3cret" not in caplog.text


@pytest.mark.parametrize("form", ["alertmanager://{}", "alertmanager+http://{}/", "http://{}/api/v2/alerts"])
def test_alertmanager_labels_name_the_fault_and_annotations_the_run(form):
    with endpoint() as server:
        from_url(form.format(server.address))(replace(wrong(source="get_policy"), repeats=4))
    (request,) = server.received
    (alert,) = request.json
    assert request.path == "/api/v2/alerts"
    assert alert["labels"] == {
        "alertname": "UnsupportedAnswer",
        "severity": "warning",
        "service": "shop",
        "agent": "support",
        "finding": "value_mismatch",
        "source": "get_policy",
    }
    about_the_run = {"claim": "退款14天", "quote": "退款7天", "call_id": "c1", "link": LINK, "repeats": "4"}
    assert alert["annotations"].items() >= about_the_run.items()
    assert alert["generatorURL"] == LINK
    assert (datetime.fromisoformat(alert["endsAt"]) - datetime.now(UTC)).total_seconds() > WINDOW_S


def test_alertmanager_takes_a_path_prefix_and_labels_and_leaves_out_empty_ones():
    with endpoint() as server:
        target = Alertmanager(f"{server.url}/am/", labels={"severity": "page"})
        target(wrong(source=None, service=None, agent="<!here>", codes=[Code.NO_OBSERVATION]))
    assert server.received[0].path == "/am/api/v2/alerts"
    assert server.received[0].json[0]["labels"] == {
        "alertname": "UnsupportedAnswer",
        "severity": "page",
        "agent": "＜!here＞",
        "finding": "no_observation",
    }
