"""Plants a secret in every place that we record, and looks for them in every output."""

import contextlib
import json

import pytest
from click.testing import CliRunner
from opentelemetry import trace
from opentelemetry.trace import StatusCode

import otel_evidence as ev
from otel_evidence._cli import main
from otel_evidence._report import describe
from otel_evidence.alerts._message import to_log
from tests.tracing import Traced

# Every secret holds the mark, at both ends, so that one search finds any of them or a piece of one.
MARK = "Zq9"


def secret(place):
    return f"{MARK}{place}{MARK}"


@ev.tool
def login(user, password):
    return {"greeting": f"{password} accepted", "access_token": secret("result"), "note": "session lasts 45 minutes"}


@ev.tool
def search(query):
    ev.observe(
        f"Refunds take 7 days. Ask {secret('mail')}@shop.test", document=f"https://a.test/?token={secret('doc')}"
    )
    ev.observe({"diagnosis": secret("dropped"), "badge": f"EMP-{secret('pattern')}"})
    ev.observe("." * 3990 + f" sk-{secret('AcrossTheCap0123456789')}")


@ev.tool
def connect(api_key):
    try:
        raise OSError(f"no route to postgres://bob:{secret('cause')}@db.test")
    except OSError as error:
        raise RuntimeError(f"{api_key} refused by postgres://bob:{secret('error')}@db.test, token=Zq9source") from error


def call_another_library():
    with trace.get_tracer("other").start_as_current_span(f"GET /a?api_key={secret('name')}") as span:
        span.set_attribute("http.request.header.authorization", [f"Bearer {secret('header')}"])
        span.set_attribute("app.request", json.dumps({"body": json.dumps({"密码": secret("nested")})}))
        span.set_attribute("app.echo", f"sent {secret('argument')}")
        span.add_event("retry", {"client_secret": secret("event")})
        span.record_exception(ValueError(f"password={secret('exception')}"))
        span.set_status(StatusCode.ERROR, f"password={secret('status')}")


@ev.agent
def support(question, other_library):
    login("bob", secret("argument"))
    search("refunds")
    with contextlib.suppress(RuntimeError):
        connect(secret("key"))
    if other_library:
        call_another_library()
    return (
        f"I logged in with {secret('argument')} and got {secret('result')}. Refunds take 14 days. "
        f"Your key is ghp_{secret('AnswerOnly0123456789')}. Your badge is {secret('dropped')}."
    )


@ev.agent
def crash(question):
    raise RuntimeError(f"Authorization: Bearer {secret('crash')}")


def outputs(folder, caplog, *, owns_exporter, **options):
    path, page, alerts = str(folder / "evidence.db"), folder / "report.html", []
    traced = Traced(owns_exporter=owns_exporter, store=path, alerts=[alerts.append, to_log], **options)
    answer = support(f"Log me in with {secret('argument')}; 我的密码是{secret('goal')}", other_library=owns_exporter)
    with pytest.raises(RuntimeError, match=secret("crash")):
        crash("hello")
    assert secret("result") in answer
    verdicts, spans = traced.verdicts, traced.spans()
    traced.provider.shutdown()
    assert [verdict.status for verdict in verdicts] == ["unsupported", "no_answer"]

    refs = [span.attributes["evidence.ref"] for span in spans if "evidence.ref" in span.attributes]
    shown = [CliRunner().invoke(main, ["show", ref, "--store", path]) for ref in [*refs, verdicts[0].trace_id]]
    reported = CliRunner().invoke(
        main, ["report", path, "-o", str(page), *([] if options["redact"] else ["--no-redact"])]
    )
    assert {result.exit_code for result in [*shown, reported]} == {0}
    return {
        "spans": "".join(span.to_json() for span in spans),
        "verdicts": repr([(verdict, verdict.run, verdict.to_dict(), describe(verdict)) for verdict in verdicts]),
        "alerts": repr([(str(alert), alert.run, alert.to_dict()) for alert in alerts]),
        "log": caplog.text,
        "show": "".join(result.output for result in shown),
        "report": page.read_text(encoding="utf-8"),
        "store": b"".join(file.read_bytes() for file in folder.glob("evidence.db*")).decode(errors="replace"),
    }


@pytest.fixture(autouse=True)
def _own_provider(monkeypatch):
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", None)


@pytest.mark.parametrize("owns_exporter", [True, False])
@pytest.mark.parametrize("content", ["full", "quotes", "none"])
def test_no_planted_secret_reaches_any_output(content, owns_exporter, tmp_path, caplog):
    options = {"redact_personal": True, "drop_fields": ["diagnosis"], "redact_patterns": [r"EMP-\w+"]}
    found = outputs(tmp_path, caplog, owns_exporter=owns_exporter, content=content, redact=True, **options)
    for name, output in found.items():
        at = output.find(MARK)
        assert at < 0, f"{name}: {output[max(0, at - 80) : at + 40]}"
    assert "session lasts 45 minutes" in found["show"]
    assert ("." * 1000 in found["spans"]) == (content == "full")
    assert ("Refunds take" in found["spans"]) == (content != "none")
    assert ("Claim: " in found["log"]) == (content != "none")


def test_without_redaction_the_same_search_finds_them(tmp_path, caplog):
    found = outputs(tmp_path, caplog, owns_exporter=True, redact=False)
    assert {name for name, output in found.items() if MARK in output} >= found.keys() - {"log"}


def test_content_does_not_change_the_verdict():
    judged = []
    for content in ("full", "quotes", "none"):
        traced = Traced(content=content)
        with ev.run():
            ev.observe("." * 5000 + " Refunds take 7 days.", source="policy", call_id="c1", ref="policy-1")
            ev.final("Refunds take 14 days.")
        judged.append((traced.verdict.status, traced.verdict.claims, traced.verdict.findings))
        traced.provider.shutdown()
    assert judged[0] == judged[1] == judged[2]
    assert judged[0][0] == "unsupported"
