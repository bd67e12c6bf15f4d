"""`otel-evidence serve`."""

import logging
import math
import os
import time
from contextlib import ExitStack
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import click

from otel_evidence._cli.main import BadInput
from otel_evidence._cli.options import settings_options
from otel_evidence._health import log
from otel_evidence._judging.settings import Settings, with_environment
from otel_evidence._service.errors import ServiceError
from otel_evidence._service.limits import MIB, Limits

_DEFAULTS = Limits()


def _seconds(context: click.Context, parameter: click.Parameter, value: float) -> float:
    if not 0 < value < math.inf:
        raise click.BadParameter("must be a number of seconds above 0")
    return value


def _token(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    # Click takes an empty variable for one that is not set.
    token = os.environ.get("OTEL_EVIDENCE_TOKEN") if value is None else value
    if token is not None and not token.strip():
        name = "OTEL_EVIDENCE_TOKEN" if value is None else "--token"
        raise BadInput(f"{name} is empty; give it a secret, or leave it out to serve this machine without sign-in")
    return token and token.strip()


@click.command(context_settings={"show_default": True})
@click.option("--port", type=click.IntRange(0, 65535), default=4318, help="Port for OTLP/HTTP and the pages.")
@click.option("--host", default="127.0.0.1", help="Address to listen on. Any but loopback needs a token.")
@click.option("--token", callback=_token, help="Secret that every client must send.  [env var: OTEL_EVIDENCE_TOKEN]")
@click.option("--store", metavar="FILE", envvar="OTEL_EVIDENCE_STORE", show_envvar=True, help="Keep verdicts here.")
@click.option("--forward", metavar="URL", help="Send verdict spans to this OTLP/HTTP address.")
@click.option("--alert", "alerts", metavar="URL", multiple=True, help="Alert here, instead of the log. Repeatable.")
@click.option(
    "--score-in",
    "backends",
    type=click.Choice(["langfuse", "phoenix"]),
    multiple=True,
    help="Put each verdict on its answer there. Repeatable.",
)
@click.option("--kafka", metavar="BROKERS", help="Also read spans from Kafka, as one of a consumer group.")
@click.option("--kafka-topic", metavar="NAME", default="otlp_spans", help="The topic that the Collector writes.")
@click.option("--kafka-option", "kafka_options", metavar="KEY=VALUE", multiple=True, help="A librdkafka setting.")
@click.option(
    "--settle", default=_DEFAULTS.settle_s, callback=_seconds, metavar="SECONDS", help="Wait for a run's late spans."
)
@click.option(
    "--idle-timeout",
    default=_DEFAULTS.idle_timeout_s,
    callback=_seconds,
    metavar="SECONDS",
    help="Wait for a run that has not ended.",
)
@click.option(
    "--max-memory",
    type=click.IntRange(1),
    default=_DEFAULTS.max_bytes // MIB,
    metavar="MIB",
    help="Memory for spans that are held.",
)
@click.option(
    "--processes",
    type=click.IntRange(0, 64),
    metavar="N",
    help="The most child processes that check runs.  [default: one for each core, up to 4; 0 on one core]",
)
@settings_options
def serve(
    *,
    port: int,
    host: str,
    token: str | None,
    store: str | None,
    forward: str | None,
    alerts: tuple[str, ...],
    backends: tuple[str, ...],
    kafka: str | None,
    kafka_topic: str,
    kafka_options: tuple[str, ...],
    settle: float,
    idle_timeout: float,
    max_memory: int,
    processes: int | None,
    settings: Settings,
) -> None:
    """Checks the runs in spans sent over OTLP/HTTP or Kafka."""
    if not all(map(find_spec, ["starlette", "uvicorn", "prometheus_client", *(["confluent_kafka"] if kafka else [])])):
        raise BadInput(
            f"this needs more packages: install the [{'kafka' if kafka else 'server'}] extra of otel-evidence"
        )

    from otel_evidence._judging.delivery import Delivery
    from otel_evidence._service import server
    from otel_evidence._service.app import is_loopback
    from otel_evidence._service.cores import default_children
    from otel_evidence._service.forward import Forwarder
    from otel_evidence._service.intake import Intake
    from otel_evidence._service.pages import page_routes
    from otel_evidence._service.publisher import Publisher
    from otel_evidence._service.spool import Spool
    from otel_evidence._store import MemoryStore, Store
    from otel_evidence.backends import Langfuse, Phoenix

    if token is None and not is_loopback(host):
        raise BadInput(f"--host {host} is open to other machines, so it needs --token or OTEL_EVIDENCE_TOKEN")
    if any("=" not in option for option in kafka_options):
        raise BadInput("--kafka-option takes KEY=VALUE, such as group.id=evidence")
    try:
        listener = server.listen(host, port)
    except (OSError, TypeError) as error:
        raise BadInput(f"cannot listen on {host} port {port}: {getattr(error, 'strerror', error)}") from None

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    limits = Limits(settle, idle_timeout, max_memory * MIB)
    children = default_children(limits.max_bytes) if processes is None else processes
    # Each child would make a random key of its own, and equal values would then get different placeholders.
    privacy = replace(settings.privacy, redact_key=settings.privacy.redact_key or os.urandom(32))
    settings = replace(settings, privacy=privacy)
    with listener, ExitStack() as stack:
        spool = worker = None
        try:
            sinks = [{"langfuse": Langfuse, "phoenix": Phoenix}[name]() for name in dict.fromkeys(backends)]
            targets = alerts or with_environment({}, ["alerts"]).get("alerts")
            delivery = Delivery(targets, sinks, content=settings.privacy.content)
            forwarder = Forwarder(forward) if forward else None
            if store:
                path = Path(store).expanduser()
                is_new = not (path.is_file() and path.stat().st_size)
                kept = stack.enter_context(Store(path))
                spool = Spool(path, port, settings.privacy, is_new_store=is_new)
            else:
                kept = MemoryStore()
            publisher = Publisher(settings, delivery, kept, forwarder, children=children, limits=limits)
            if kafka:
                from otel_evidence._service.kafka import KafkaWorker

                options = dict(option.split("=", 1) for option in kafka_options)
                worker = KafkaWorker(publisher, limits, kafka, kafka_topic, options)
        except (ValueError, ImportError, OSError) as error:
            raise BadInput(str(error)) from None
        intake = Intake(publisher, limits, spool, time.monotonic(), time.time_ns())
        log.info("Listening on http://%s:%d", f"[{host}]" if ":" in host else host, listener.getsockname()[1])
        try:
            server.run(listener, intake, publisher, page_routes(kept), token=token, kafka=worker)
        except ServiceError as error:
            raise click.ClickException(str(error)) from None
