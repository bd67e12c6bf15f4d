"""Through the Collector and Kafka, workers share the runs and survive each other."""

import json
import random
import signal
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

import otel_evidence as ev
from otel_evidence._judging.delivery import Delivery
from otel_evidence._judging.settings import Settings
from otel_evidence._service.errors import ServiceError
from otel_evidence._service.forward import Forwarder
from otel_evidence._service.kafka import KafkaWorker
from otel_evidence._service.limits import Limits
from otel_evidence._service.publisher import Publisher
from otel_evidence._store import MemoryStore
from tests.e2e import servers, workers
from tests.formats.samples import START_NS, log, otlp, otlp_logs, run_spans, span
from tests.service.backend import backend_server
from tests.service.processes import pids_of, stopped
from tests.service.records import RIGHT
from tests.service.services import FAIL_A_WRITE
from tests.service.test_conversations import turn

RUNS, PARTITIONS = 2000, 4
UNREADABLE = 'evidence_dropped_total{reason="message_malformed"}'


@pytest.fixture(scope="module")
def kafka():
    with servers.kafka(partitions=PARTITIONS) as broker:
        yield broker


@contextmanager
def pipeline(kafka, jaeger, topic):
    """Yields a function that sends a request to the Collector. The topic starts with messages that nobody can read."""
    producer = Producer({"bootstrap.servers": kafka.brokers})
    for partition in range(PARTITIONS):
        producer.produce(topic, b"not a trace", partition=partition)
    assert producer.flush(60) == 0
    env = {"KAFKA_BROKERS": kafka.brokers, "KAFKA_TOPIC": topic, "JAEGER_OTLP_URL": jaeger.otlp_url}
    with (
        servers.collector(servers.ROOT / "deploy" / "collector-kafka.yaml", env=env) as collector,
        httpx.Client(base_url=collector.otlp_url, trust_env=False, timeout=60) as client,
    ):
        yield lambda request, path="/v1/traces": client.post(path, json=request).raise_for_status()


def worker(folder, kafka, topic, *options):
    timing = ["session.timeout.ms=6000", "heartbeat.interval.ms=500", f"group.id={topic}"]
    source = ["--kafka", kafka.brokers, "--kafka-topic", topic, *(f"--kafka-option={option}" for option in timing)]
    return workers.serve(folder, *source, "--store", folder / "evidence.db", *options)


def partitions_of(one):
    lines = [line for line in one.log().splitlines() if "Kafka partitions" in line]
    return json.loads(lines[-1].rpartition(": ")[2]) if lines else []


def stored(*folders):
    statuses = defaultdict(set)
    for folder in folders:
        with ev.Store(folder / "evidence.db") as store:
            for verdict in store.verdicts():
                statuses[int(verdict.trace_id, 16)].add(verdict.status)
    return statuses


def progress(kafka, topic):
    """For each partition, the offset below which the group says that every run has its verdict."""
    consumer = Consumer({"bootstrap.servers": kafka.brokers, "group.id": topic})
    commits = consumer.committed([TopicPartition(topic, number) for number in range(PARTITIONS)], 30)
    consumer.close()
    return [json.loads(commit.metadata)["settled"] if commit.metadata else 0 for commit in commits]


def interleaved_batches(expected):
    """Sixty batches, in which each run's spans are shuffled and spread over five."""
    chance = random.Random(6)
    now_ms = (time.time_ns() - START_NS) // 10**6  # Jaeger searches the last two days only
    batches = [[] for _ in range(60)]
    for place, (trace, status) in enumerate(expected.items()):
        days = 3 + trace % 50
        said = days if status == "supported" else days + 100
        for one in run_spans(trace, f"退款{said}天", evidence=f"退款{days}天", at_ms=now_ms):
            batches[place * 56 // RUNS + chance.randrange(5)].append(one)
    return batches


def test_every_run_gets_its_verdict_though_a_worker_is_killed(kafka, jaeger, tmp_path):
    topic, service = "killed", "kafka-agent"
    expected = {2**120 + n: "unsupported" if n % 3 == 0 else "supported" for n in range(RUNS)}
    folders = tmp_path / "killed", tmp_path / "survivor"
    options = "--forward", jaeger.otlp_url
    with (
        pipeline(kafka, jaeger, topic) as send,
        worker(folders[0], kafka, topic, *options) as killed,
        worker(folders[1], kafka, topic, *options) as survivor,
    ):
        servers.wait_for(lambda: len(partitions_of(killed)) == len(partitions_of(survivor)) == 2, "a balanced group")
        for number, batch in enumerate(interleaved_batches(expected)):
            send(otlp(batch, service))
            time.sleep(0.5)
            # It dies with verdicts delivered, offsets committed, and runs half read.
            if number >= 30 and killed.process.poll() is None and min(progress(kafka, topic)) > 10:
                assert killed.metric("evidence_verdicts_total") > 0
                assert killed.metric(UNREADABLE) + survivor.metric(UNREADABLE) >= PARTITIONS
                held = killed.metric("evidence_runs_open")
                killed.process.kill()
        assert killed.process.wait(0) == -signal.SIGKILL
        assert held > 0

        def in_jaeger():
            found = jaeger.search(service, **{"evidence.kind": "verdict"})
            return found if len(found) == RUNS else time.sleep(2)

        traces = servers.wait_for(in_jaeger, "a verdict on every run", 120)
        survivor.process.terminate()
        assert survivor.process.wait(60) == 0

    assert stored(*folders) == {trace: {status} for trace, status in expected.items()}
    for trace in traces:
        verdicts = [one["operationName"] for one in trace["spans"] if one["operationName"].startswith("verdict")]
        assert verdicts == [f"verdict {expected[int(trace['traceID'], 16)]}"]


def test_a_stopped_worker_leaves_unsettled_runs_to_the_next_and_repeats_none(kafka, jaeger, tmp_path):
    topic = "stopped"
    *calls, final, run = run_spans(2)
    with pipeline(kafka, jaeger, topic) as send:
        with worker(tmp_path / "first", kafka, topic, "--settle", 3) as first:
            send(otlp(run_spans(1) + calls))
            servers.wait_for(lambda: first.metric("evidence_verdicts_total"), "the first verdict")
            first.process.terminate()
            assert first.process.wait(60) == 0
        send(otlp([final, run, span(3, 1, None, 0, 1, {"gen_ai.operation.name": "chat"})]))
        reply = {"message": {"content": "Refunds take 3 days."}}
        send(
            otlp_logs([log(3, 1, "gen_ai.user.message", {"content": "Hi"}), log(3, 1, "gen_ai.choice", reply)]),
            "/v1/logs",
        )
        with worker(tmp_path / "second", kafka, topic, "--settle", 3) as second:
            servers.wait_for(lambda: second.metric("evidence_verdicts_total") >= 2, "the other verdicts")
            second.process.terminate()  # a verdict is counted before it is stored, so a kill could come between
            assert second.process.wait(60) == 0

    assert stored(tmp_path / "first") == {1: {"supported"}}
    assert stored(tmp_path / "second") == {2: {"supported"}, 3: {"unsupported"}}


@contextmanager
def in_process(kafka, topic, forwarder=None, children=0, **options):
    """Yields a function that writes one run to the topic, the worker, and the future of its end."""
    producer = Producer({"bootstrap.servers": kafka.brokers})

    def write(trace, partition=0, spans=None):
        producer.produce(topic, json.dumps(otlp(spans or run_spans(trace))), partition=partition)
        assert producer.flush(60) == 0

    write(1)
    limits = Limits(settle_s=0.5, least_child_bytes=1000)  # a child checks a run, and this process reads it
    publisher = Publisher(Settings(), Delivery([]), MemoryStore(), forwarder, children=children, limits=limits)
    one = KafkaWorker(publisher, limits, kafka.brokers, topic, {"group.id": topic, **options})
    stop = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        try:
            yield write, one, thread.submit(one.run, stop)
        finally:
            stop.set()
    publisher.close(10)


def small_forwarder(backend):
    """One verdict span fills over half of its queue."""
    return Forwarder(backend.url, max_queue_bytes=1000, backoff_s=[0.2])


PROTOCOLS = {
    "classic": {"partition.assignment.strategy": "cooperative-sticky", "heartbeat.interval.ms": "500"},
    "consumer": {"group.protocol": "consumer"},
}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_partition_that_was_paused_and_given_away_is_read_when_it_comes_back(kafka, protocol):
    topic, options = f"paused-{protocol}", PROTOCOLS[protocol]
    with backend_server() as backend:
        backend.statuses = [503] * 1000
        with in_process(kafka, topic, forwarder := small_forwarder(backend), **options) as (write, one, _):
            servers.wait_for(lambda: forwarder.behind, "the first verdict")
            time.sleep(1)
            other = Consumer(
                {"bootstrap.servers": kafka.brokers, "group.id": topic, "enable.auto.commit": False, **options}
            )
            other.subscribe([topic])
            servers.wait_for(lambda: (other.poll(0.1), len(other.assignment()) == 2)[1], "a second member's share")
            backend.statuses = []
            servers.wait_for(lambda: not forwarder.behind, "forwarding to recover")
            time.sleep(1)
            returned = other.assignment()[-1].partition
            other.close()
            write(2, returned)
            servers.wait_for(lambda: 2 in stored_in(one), "a verdict from the partition that came back", 30)


def stored_in(one):
    return {int(verdict.trace_id, 16) for verdict in one._publisher._store.verdicts()}


def status_of(one, trace):
    found = servers.wait_for(lambda: list(one._publisher._store.verdicts(f"{trace:032x}")), "a verdict")
    return found[0].status


def test_a_follow_up_is_blamed_only_by_a_worker_that_has_all_partitions(kafka):
    options = PROTOCOLS["classic"]
    with in_process(kafka, "turns", **options) as (write, one, _):
        assert status_of(one, 1) == "supported"
        write(2, 0, turn(2, "ann", RIGHT, calls_a_tool=False))
        assert status_of(one, 2) == "unsupported"
        other = Consumer(
            {"bootstrap.servers": kafka.brokers, "group.id": "turns", "enable.auto.commit": False, **options}
        )
        other.subscribe(["turns"])
        servers.wait_for(lambda: (other.poll(0.1), len(other.assignment()) == 2)[1], "a second member's share")
        ours = min(one._partitions)
        write(3, other.assignment()[0].partition, turn(3, "bob", RIGHT, calls_a_tool=True))
        write(4, ours, turn(4, "bob", RIGHT, calls_a_tool=False))
        write(5, ours, turn(5, "bob", "退款14天", calls_a_tool=True))
        assert (status_of(one, 4), status_of(one, 5)) == ("unverifiable", "unsupported")
        other.close()


def test_a_follow_up_is_not_blamed_by_a_successor_without_the_store(kafka):
    with in_process(kafka, "resumed") as (write, one, _):
        write(2, 0, turn(2, "ann", RIGHT, calls_a_tool=True))
        assert status_of(one, 2) == "supported"
    with in_process(kafka, "resumed") as (write, one, _):
        write(3, 0, turn(3, "ann", RIGHT, calls_a_tool=False))
        assert status_of(one, 3) == "unverifiable"


@pytest.mark.parametrize("first", [1, 2])
def test_a_follow_up_in_a_backlog_is_not_blamed_whichever_partition_is_read_first(kafka, first):
    topic, start_ms = f"backlog-{first}", int(time.time() - 1000) * 1000
    producer = Producer({"bootstrap.servers": kafka.brokers})
    turns = {first: turn(2, "ann", RIGHT, calls_a_tool=True), 3 - first: turn(3, "ann", RIGHT, calls_a_tool=False)}
    for at_s, (partition, spans) in enumerate(turns.items()):
        for later_s, sent in enumerate([spans, *[[span(9, 1, None, 0, 1)]] * 300]):
            at_ms = start_ms + (at_s + later_s) * 1000
            producer.produce(topic, json.dumps(otlp(sent)), partition=partition, timestamp=at_ms)
    assert producer.flush(60) == 0
    with in_process(kafka, topic) as (_, one, _):
        assert status_of(one, 3) in ("supported", "unverifiable")


def test_while_forwarding_is_down_nothing_is_committed_and_reading_stops(kafka):
    with backend_server() as backend:
        backend.statuses = [503] * 1000
        with in_process(kafka, "down", forwarder := small_forwarder(backend)) as (write, one, _):
            servers.wait_for(lambda: forwarder.behind, "the first verdict")
            time.sleep(1)
            write(2)
            time.sleep(5)
            assert (one.received, progress(kafka, "down")[0]) == (4, 0)
            backend.statuses = []
            servers.wait_for(lambda: progress(kafka, "down")[0] == 2, "a commit")
            assert [int(verdict.trace_id, 16) for verdict in backend.spans] == [1, 2]


def test_nothing_is_committed_while_its_run_is_with_a_child(kafka):
    with in_process(kafka, "child", children=1) as (write, one, _):
        servers.wait_for(lambda: progress(kafka, "child")[0] == 1, "the first commit")
        with stopped(pids_of(one._publisher.children)):
            write(2)
            servers.wait_for(lambda: one._publisher.worker.bytes, "the second run")
            time.sleep(5)
            assert (stored_in(one), progress(kafka, "child")[0]) == ({1}, 1)
        servers.wait_for(lambda: progress(kafka, "child")[0] == 2, "the second commit")
        assert stored_in(one) == {1, 2}


def test_a_store_that_cannot_be_written_stops_the_worker_before_it_commits(kafka):
    with in_process(kafka, "full") as (_, worker, ended):
        worker._publisher._store.connection.query(FAIL_A_WRITE)
        with pytest.raises(ServiceError, match="store cannot be written"):
            ended.result(60)
    assert progress(kafka, "full")[0] == 0
