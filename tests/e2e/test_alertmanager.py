"""An unsupported answer reaches a webhook through real Alertmanager: directly, and by metric and Prometheus rule."""

import re
import subprocess

import pytest
import yaml

from otel_evidence._model import Status
from tests.alerts.stand_ins import endpoint
from tests.e2e import install, servers
from tests.e2e.agents import busy_agent, run_refund_example

DEPLOY = servers.ROOT / "deploy"
RULES = DEPLOY / "prometheus-rules.yaml"


@pytest.fixture
def hook():
    with endpoint() as server:
        yield server


@pytest.fixture
def alertmanager(hook):
    with servers.alertmanager(hook.url) as server:
        yield server


def fired(hook, name):
    def find():
        return [a for request in hook.received for a in request.json["alerts"] if a["labels"]["alertname"] == name]

    return servers.wait_for(find, f"the alert {name}", 120)[0]


def test_unsupported_answer_reaches_the_webhook_directly(collector, alertmanager, hook):
    run_refund_example(collector, OTEL_EVIDENCE_ALERTS=f"alertmanager://{alertmanager.address}")
    alert = fired(hook, "UnsupportedAnswer")
    assert alert["status"] == "firing"
    assert alert["labels"].items() >= {"service": "support", "finding": "value_mismatch", "source": "policy"}.items()
    assert (alert["annotations"]["claim"], alert["annotations"]["quote"]) == ("退款14天", "退款7天")
    assert alert["annotations"]["trace_id"] in alert["generatorURL"]


def test_unsupported_answers_reach_the_webhook_by_metric_and_rule(collector, alertmanager, hook, tmp_path):
    # The shipped expressions, without their minutes of waiting; promtool tests those on a simulated clock.
    rules = yaml.safe_load(RULES.read_text(encoding="utf-8"))
    for rule in rules["groups"][0]["rules"]:
        rule.pop("for", None)
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules), encoding="utf-8")
    setup = {"scrape": [collector.metrics_address], "alertmanager": alertmanager.address}

    with servers.prometheus(**setup, rules=tmp_path / "rules.yaml") as prometheus, busy_agent(collector):
        alert = fired(hook, "UnsupportedAnswerRate")
        assert alert["labels"]["job"] == "busy"
        assert alert["annotations"]["summary"].endswith("% of the answers of busy are unsupported")
        assert fired(hook, "EvidenceDropped")["labels"]["reason"] == "alert_failed"
        series = [found["metric"] for found in prometheus.query('{__name__=~"evidence_.+", job="busy"}')]

    seen = {re.sub("_(bucket|count|sum)$", "", labels["__name__"]) for labels in series}
    metric_names = re.compile(r"(?<![\w:])evidence_[a-z_]+_(?:total|open|seconds)\b")
    assert set(metric_names.findall(RULES.read_text(encoding="utf-8"))) <= seen
    assert set(metric_names.findall((servers.ROOT / "docs" / "alerts.md").read_text(encoding="utf-8"))) == seen
    assert {labels["status"] for labels in series if "status" in labels} == set(Status)


@pytest.mark.parametrize(
    "arguments",
    [["check", "config", "prometheus.yaml"], ["test", "rules", "prometheus-rules.test.yaml"]],
    ids=" ".join,
)
def test_promtool_passes(arguments):
    done = subprocess.run([install.promtool(), *arguments], cwd=DEPLOY, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
