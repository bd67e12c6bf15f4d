"""`otel-evidence serve` as a process."""

import sys
from contextlib import contextmanager
from dataclasses import dataclass

from tests.e2e import servers


@dataclass(frozen=True)
class Worker(servers.Server):
    url: str

    def metric(self, prefix):
        """The sum of the samples that start like this."""
        lines = servers.get(f"{self.url}/metrics").raise_for_status().text.splitlines()
        return sum(float(line.rpartition(" ")[2]) for line in lines if line.startswith(prefix))


@contextmanager
def serve(folder, *options):
    folder.mkdir()
    port = servers.free_port()
    command = [sys.executable, "-m", "otel_evidence", "serve", "--port", str(port), *map(str, options)]
    with servers.running(command, folder, ports=[port]) as server:
        yield Worker(server.process, server.log_path, f"http://{servers.HOST}:{port}")
