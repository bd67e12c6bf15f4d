"""`otel-evidence serve` as a process."""

import sys
from contextlib import contextmanager
from dataclasses import dataclass

import yaml

from tests.e2e import servers


@dataclass(frozen=True)
class Worker(servers.Server):
    url: str

    def metric(self, prefix):
        """The sum of the samples that start like this."""
        lines = servers.get(f"{self.url}/metrics").raise_for_status().text.splitlines()
        return sum(float(line.rpartition(" ")[2]) for line in lines if line.startswith(prefix))


def collector_config(folder, service_url):
    """The shipped one, with the exporter that docs/service.md adds."""
    config = yaml.safe_load((servers.ROOT / "collector-config.yaml").read_text(encoding="utf-8"))
    config["exporters"]["otlphttp/evidence"] = {"endpoint": service_url}
    config["service"]["pipelines"]["traces"]["exporters"].append("otlphttp/evidence")
    (path := folder / "collector.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
    return path


@contextmanager
def serve(folder, *options, port=None):
    folder.mkdir()
    port = port or servers.free_port()
    command = [sys.executable, "-m", "otel_evidence", "serve", "--port", str(port), *map(str, options)]
    with servers.running(command, folder, ports=[port]) as server:
        yield Worker(server.process, server.log_path, f"http://{servers.HOST}:{port}")
