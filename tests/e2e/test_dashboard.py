"""The Grafana dashboard's queries, against the real Prometheus, on the metrics of the processor and the service."""

import json
import math
import re
import time

import httpx
import pytest

from tests.e2e import servers, workers
from tests.e2e.agents import busy_agent
from tests.formats.samples import otlp, run_spans

DASHBOARD = json.loads((servers.ROOT / "deploy" / "grafana-dashboard.json").read_text(encoding="utf-8"))
QUERIES = {panel["title"]: target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]}


def filled(query, agent=".*"):
    """As Grafana fills in its variables."""
    values = {"job": ".*", "agent": agent, "__range": "1h", "__rate_interval": "1m"}
    return re.sub(r"\$(\w+)", lambda match: values[match[1]], query)


def shown(prometheus, agent=".*"):
    """Each panel's numbers by their labels, or None while a panel has none."""
    panels = {}
    for title, query in QUERIES.items():
        values = {
            tuple(one["metric"].values()): float(one["value"][1]) for one in prometheus.query(filled(query, agent))
        }
        panels[title] = {labels: value for labels, value in values.items() if not math.isnan(value)}
    return panels if all(panels.values()) else None


def test_every_panel_shows_the_processors_metrics():
    with (
        servers.collector(env={"JAEGER_OTLP_URL": f"http://{servers.HOST}:{servers.free_port()}"}) as collector,
        servers.prometheus(scrape=[collector.metrics_address]) as prometheus,
        busy_agent(collector),
    ):
        servers.wait_for(lambda: (now := shown(prometheus)) and now["Answers"][()] > 100, "data in every panel")
        panels = shown(prometheus)
        for variable in DASHBOARD["templating"]["list"][1:]:
            series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            assert {"job": "busy", "agent": "support"}[label] in {
                one["metric"].get(label) for one in prometheus.query(filled(series))
            }
    assert panels["Unsupported"][()] == pytest.approx(0.5, abs=0.05)
    assert panels["Unsupported share by agent"] == {("support", "busy"): pytest.approx(0.5, abs=0.05)}
    assert (list(panels["Findings"]), panels["Muted"][()]) == ([("value_mismatch",)], 0)


def test_every_panel_shows_the_services_metrics_and_follows_the_agent(tmp_path):
    mutes = tmp_path / "mutes.toml"
    mutes.write_text('[[mute]]\nagent = "known"\nfinding = "value_mismatch"\nreason = "known"\n', encoding="utf-8")
    answers = [("right", "退款7天"), ("right", "退款7天"), ("wrong", "退款14天"), ("known", "退款14天")]
    with (
        workers.serve(tmp_path / "serve", "--settle", 0.1, "--mutes", mutes) as service,
        servers.prometheus(scrape=[service.url.removeprefix("http://")]) as prometheus,
        httpx.Client(base_url=service.url, trust_env=False) as client,
    ):
        traces = iter(range(1, 10**6))

        def after_more_runs():
            runs = [(agent, run_spans(next(traces), answer)) for agent, answer in answers]
            spans = [one for agent, (*steps, run) in runs for one in (*steps, run | {"name": agent})]
            client.post("/v1/traces", json=otlp(spans)).raise_for_status()
            client.post("/v1/traces", json=[])
            time.sleep(0.1)
            return (panels := shown(prometheus)) and panels["Answers"][()] > 60 and panels

        panels = servers.wait_for(after_more_runs, "data in every panel")
        assert shown(prometheus, "wrong")["Unsupported"][()] == 1
    assert panels["Unsupported"][()] == pytest.approx(0.25, abs=0.05)
    assert panels["Muted"][()] == pytest.approx(panels["Answers"][()] / 4, rel=0.2)
    assert [labels[0] for labels in panels["Unsupported answers by agent"]] == ["wrong"]
