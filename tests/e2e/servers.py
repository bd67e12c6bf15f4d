"""The real servers as context managers: each on free loopback ports, with its files in a temporary folder."""

import json
import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import yaml

from tests.e2e import install

ROOT = Path(__file__).parents[2]
HOST = "127.0.0.1"
START_TIMEOUT_S = 120

_ports_given = set()


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen
    log_path: Path

    def log(self):
        return self.log_path.read_text(encoding="utf-8", errors="replace")


@dataclass(frozen=True)
class Jaeger(Server):
    url: str
    otlp_url: str

    def search(self, service, **tags):
        """Traces as the search page finds them. Write dotted tags as `**{"evidence.status": "unsupported"}`."""
        query = {"service": service, "tags": json.dumps(tags), "limit": 10_000}
        return get(f"{self.url}/api/traces", **query).raise_for_status().json()["data"] or []

    def trace(self, trace_id):
        response = get(f"{self.url}/api/traces/{trace_id}")
        return None if response.status_code == 404 else response.raise_for_status().json()["data"][0]


@dataclass(frozen=True)
class Collector(Server):
    otlp_url: str
    grpc_address: str
    metrics_address: str


@dataclass(frozen=True)
class Kafka(Server):
    brokers: str


@dataclass(frozen=True)
class Alertmanager(Server):
    address: str


@dataclass(frozen=True)
class Prometheus(Server):
    url: str

    def query(self, expression):
        return get(f"{self.url}/api/v1/query", query=expression).raise_for_status().json()["data"]["result"]


@contextmanager
def jaeger():
    ui, otlp = free_port(), free_port()
    env = {"JAEGER_HOST": HOST, "JAEGER_UI_PORT": ui, "JAEGER_OTLP_PORT": otlp, "JAEGER_GRPC_PORT": free_port()}
    command = [install.jaeger(), "--config", ROOT / "deploy" / "jaeger.yaml"]
    with _folder() as folder, running(command, folder, ports=[ui, otlp], env=env) as server:
        yield Jaeger(server.process, server.log_path, f"http://{HOST}:{ui}", f"http://{HOST}:{otlp}")


@contextmanager
def collector(config=ROOT / "collector-config.yaml", *, env=None):
    """Runs a shipped config, which takes its addresses from COLLECTOR_* variables and from those in `env`.

    E2E_COLLECTOR names a Collector binary to use in place of Jaeger's.
    """
    http, grpc, metrics = free_port(), free_port(), free_port()
    ports = {"COLLECTOR_HTTP_PORT": http, "COLLECTOR_GRPC_PORT": grpc, "COLLECTOR_METRICS_PORT": metrics}
    program = os.environ.get("E2E_COLLECTOR") or install.jaeger()
    # The Collector's metrics about itself would take the fixed port 8888.
    command = [program, "--config", config, "--set", "service.telemetry.metrics.level=none"]
    with _folder() as folder, running(command, folder, ports=[http], env=ports | (env or {})) as server:
        yield Collector(server.process, server.log_path, f"http://{HOST}:{http}", f"{HOST}:{grpc}", f"{HOST}:{metrics}")


@contextmanager
def kafka(*, partitions=4):
    """One node in KRaft mode, as broker and controller. A topic is created when it is first written to."""
    port, controller = free_port(), free_port()
    java = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", install.kafka()]
    with _folder() as folder:
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{HOST}:{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{HOST}:{port},CONTROLLER://{HOST}:{controller}",
            "advertised.listeners": f"PLAINTEXT://{HOST}:{port}",
            "log.dirs": (folder / "data").as_posix(),
            "num.partitions": partitions,
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "group.consumer.min.heartbeat.interval.ms": 500,
            "group.consumer.heartbeat.interval.ms": 500,
        }
        config = folder / "server.properties"
        config.write_text("".join(f"{key}={value}\n" for key, value in settings.items()), encoding="utf-8")
        format_disk = ["kafka.tools.StorageTool", "format", "--cluster-id", "b3RlbC1ldmlkZW5jZS1lMg", "-c", config]
        formatted = subprocess.run([*java, *format_disk], capture_output=True, check=False)
        assert formatted.returncode == 0, formatted.stdout + formatted.stderr
        with running([*java, "kafka.Kafka", config], folder, ports=[port]) as server:
            wait_for(lambda: "Kafka Server started" in server.log(), "Kafka to start", START_TIMEOUT_S)
            yield Kafka(server.process, server.log_path, f"{HOST}:{port}")


@contextmanager
def alertmanager(webhook_url):
    """Runs deploy/alertmanager.yaml with no delay, and with the webhook as its receiver."""
    port = free_port()
    config = _shipped("alertmanager.yaml")
    config["route"]["group_wait"] = "0s"
    config["receivers"][0]["webhook_configs"] = [{"url": webhook_url}]
    with _folder() as folder:
        command = [
            install.alertmanager(),
            f"--config.file={_write(folder / 'alertmanager.yaml', config)}",
            f"--storage.path={folder / 'data'}",
            f"--web.listen-address={HOST}:{port}",
            "--cluster.listen-address=",  # no cluster: its port would be on every interface
        ]
        with running(command, folder, ports=[port], cwd=command[0].parent) as server:
            yield Alertmanager(server.process, server.log_path, f"{HOST}:{port}")


@contextmanager
def prometheus(*, scrape, alertmanager=None, rules=ROOT / "deploy" / "prometheus-rules.yaml"):
    """Runs deploy/prometheus.yaml every second, with these addresses and this rule file in place of its own."""
    port = free_port()
    config = _shipped("prometheus.yaml")
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(rules)]
    config["scrape_configs"][0]["static_configs"] = [{"targets": list(scrape)}]
    config["alerting"]["alertmanagers"][0]["static_configs"] = [{"targets": [alertmanager] if alertmanager else []}]
    with _folder() as folder:
        command = [
            install.prometheus(),
            f"--config.file={_write(folder / 'prometheus.yaml', config)}",
            f"--storage.tsdb.path={folder / 'data'}",
            f"--web.listen-address={HOST}:{port}",
        ]
        with running(command, folder, ports=[port]) as server:
            url = f"http://{HOST}:{port}"
            wait_for(lambda: get(f"{url}/-/ready").is_success, "Prometheus to be ready")
            yield Prometheus(server.process, server.log_path, url)


@contextmanager
def running(command, folder, *, ports, env=None, cwd=None):
    """A process that is listening on all of `ports`. Its log is printed if the block fails."""
    log_path = folder / "server.log"
    env = os.environ | {name: str(value) for name, value in (env or {}).items()}
    with log_path.open("wb") as log:
        process = subprocess.Popen(command, cwd=cwd or folder, env=env, stdout=log, stderr=log)
    server = Server(process, log_path)

    def listening():
        assert process.poll() is None, f"{command[0]} exited with {process.returncode}"
        return all(map(_accepts, ports))

    try:
        wait_for(listening, f"{command[0]} to listen", START_TIMEOUT_S)
        yield server
    except BaseException:
        print(f"--- the log of {command[0]} ---\n{server.log()[-6000:]}")
        raise
    finally:
        process.kill()  # its data is thrown away, so a clean stop would only take time
        process.wait()


def wait_for(condition, what, timeout_s=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout_s} s for {what}"
        time.sleep(0.2)
    return value


def get(url, **query):
    return httpx.get(url, params=query, timeout=30, trust_env=False)  # a proxy must not see loopback


def free_port():
    while True:
        with socket.create_server((HOST, 0)) as probe:
            port = probe.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            return port


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _shipped(name):
    return yaml.safe_load((ROOT / "deploy" / name).read_text(encoding="utf-8"))


def _write(path, config):
    path.write_text(yaml.safe_dump(config), encoding="utf-8")
    return path


@contextmanager
def _folder():
    with tempfile.TemporaryDirectory(prefix="otel-evidence-e2e-") as name:
        yield Path(name)
