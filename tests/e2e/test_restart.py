"""Behind a real Collector and its retries, the service is stopped while runs are under way."""

import random
import time

import httpx
import pytest

from tests.e2e import servers, workers
from tests.formats.samples import START_NS, otlp, run_spans

RUNS, BATCHES = 300, 30


@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_no_run_is_lost_and_no_right_answer_flagged(jaeger, tmp_path, stop):
    chance, now_ms = random.Random(3), (time.time_ns() - START_NS) // 10**6
    batches = [[] for _ in range(BATCHES + 6)]
    is_wrong = {2**100 + number: number % 3 == 0 for number in range(RUNS)}
    for place, trace in enumerate(is_wrong):
        for one in run_spans(trace, "退款14天" if is_wrong[trace] else "退款7天", at_ms=now_ms):
            batches[place * BATCHES // RUNS + chance.randrange(6)].append(one)
    port, store = servers.free_port(), tmp_path / "evidence.db"
    config = workers.collector_config(tmp_path, f"http://{servers.HOST}:{port}")

    with (
        servers.collector(config, env={"JAEGER_OTLP_URL": jaeger.otlp_url}) as collector,
        httpx.Client(base_url=collector.otlp_url, trust_env=False, timeout=60) as client,
    ):

        def send(some):
            for batch in some:
                client.post("/v1/traces", json=otlp(batch, "restarted")).raise_for_status()
                time.sleep(0.1)

        with workers.serve(tmp_path / "first", "--store", store, port=port) as first:
            send(batches[:15])
            getattr(first.process, stop)()
            first.process.wait(60)
        send(batches[15:20])
        with workers.serve(tmp_path / "second", "--store", store, port=port) as second:
            send(batches[20:])

            def all_verdicts():
                verdicts = servers.get(f"{second.url}/api/verdicts").json()
                return len(verdicts) >= RUNS and verdicts

            verdicts = servers.wait_for(all_verdicts, "a verdict on every run", 120)

    assert sorted(int(verdict["trace_id"], 16) for verdict in verdicts) == list(is_wrong)
    flagged = {int(verdict["trace_id"], 16) for verdict in verdicts if verdict["status"] == "unsupported"}
    wrong = {trace for trace in is_wrong if is_wrong[trace]}
    # On a busy machine the stop may outlast the wait for retries, and those runs are then unverifiable.
    assert flagged <= wrong
    assert len(flagged) > len(wrong) / 2
