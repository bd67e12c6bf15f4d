"""Runs the service until it is told to stop, and then finishes what it holds."""

import signal
import socket
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import uvicorn
from starlette.routing import Route

from otel_evidence._service.app import make_app
from otel_evidence._service.children import prepare_process
from otel_evidence._service.intake import Intake
from otel_evidence._service.publisher import Publisher
from otel_evidence._service.receiver import Receiver

if TYPE_CHECKING:
    from otel_evidence._service.kafka import KafkaWorker

#: With the draining of the intake, under the 30 s that Kubernetes gives a pod.
_FINISH_REQUESTS_S, _DELIVER_S = 5, 10.0


def listen(host: str, port: int) -> socket.socket:
    listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    # Accepted sockets inherit this. Without it a small reply waits 40 ms for the client's delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(
    listener: socket.socket,
    intake: Intake,
    publisher: Publisher,
    pages: Iterable[Route],
    *,
    token: str | None,
    kafka: "KafkaWorker | None",
) -> None:
    receiver = Receiver(intake)
    app = make_app(receiver, pages, token=token, others=[kafka] if kafka else [])
    server = uvicorn.Server(
        uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=_FINISH_REQUESTS_S, ws="none")
    )

    def stop_serving(*_: object) -> None:
        server.should_exit = True

    # uvicorn raises the signal again when it has stopped, which by default would kill us before we deliver.
    for name in ("SIGINT", "SIGTERM", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), stop_serving)
    prepare_process()

    stop = threading.Event()
    # No `Worker`: this is one loop with no queue, and its error must stop the service, not be logged and passed over.
    thread = ThreadPoolExecutor(1, "otel_evidence.kafka")
    consuming = thread.submit(kafka.run, stop) if kafka else None
    if consuming:
        consuming.add_done_callback(stop_serving)
    try:
        server.run([listener])
    finally:
        stopped_ns = time.time_ns()
        stop.set()
        receiver.close()
        thread.shutdown()
        intake.close(stopped_ns, delivered=publisher.close(_DELIVER_S))
    if consuming:
        consuming.result()
