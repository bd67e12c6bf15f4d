"""A member of the consumer group. It commits an offset only when the verdicts that it covers are delivered."""

import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from otel_evidence._formats import Batch
from otel_evidence._formats.otlp_json import read_json_request
from otel_evidence._formats.otlp_proto import read_proto
from otel_evidence._health import count_loss, log, report_bug, warn_once
from otel_evidence._model import TraceFormatError
from otel_evidence._service.errors import ServiceError
from otel_evidence._service.limits import Limits
from otel_evidence._service.partitions import Checkpoint, Partition
from otel_evidence._service.patience import Patience
from otel_evidence._service.publisher import Mark, Publisher
from otel_evidence._service.traces import ClosedRun

COMMIT_EVERY_S = 2.0
_POLL_S = 0.25
_POLL_MESSAGES = 200
_HAND_OVER_S = 10.0

_DEFAULTS = {
    "group.id": "otel-evidence",
    "auto.offset.reset": "earliest",
    # The Collector creates the topic with its first message, perhaps after we start.
    "topic.metadata.refresh.interval.ms": "10000",
}
# With group.protocol=consumer the broker assigns partitions, and the client refuses this setting.
_CLASSIC_DEFAULTS = {"partition.assignment.strategy": "cooperative-sticky"}
_REQUIRED = {"enable.auto.commit": "false", "enable.partition.eof": "true"}


@dataclass(frozen=True, slots=True)
class _Commit:
    offsets: list[TopicPartition]
    mark: Mark


class KafkaWorker:
    def __init__(
        self, publisher: Publisher, limits: Limits, brokers: str, topic: str, options: Mapping[str, str]
    ) -> None:
        try:
            is_classic = options.get("group.protocol", "classic").lower() == "classic"
            config = {
                **_DEFAULTS,
                **(_CLASSIC_DEFAULTS if is_classic else {}),
                **options,
                **_REQUIRED,
                "bootstrap.servers": brokers,
            }
            self._consumer = Consumer({**config, "logger": log, "error_cb": self._complain})
        except KafkaException as error:
            raise ValueError(f"--kafka-option: {error.args[0].str()}") from None
        self.received = 0
        self._publisher = publisher
        self._limits = limits
        self._topic = topic
        self._partitions: dict[int, Partition] = {}
        self._pending = _Commit([], publisher.mark())
        self._paused = self._failed = False
        #: Whether another worker has had a partition of the topic since we started.
        self._has_shared = False
        #: When we took over from a predecessor whose turns are not in our store, or 0.
        self._resumed_ns = 0

    @property
    def open_runs(self) -> int:
        return sum(len(partition.assembler) for partition in list(self._partitions.values()))

    def run(self, stop: threading.Event) -> None:
        """Until `stop` is set. Runs that have not settled by then are left to whoever gets their partition."""
        self._consumer.subscribe([self._topic], on_assign=self._assign, on_revoke=self._revoke, on_lost=self._forget)
        try:
            polled_s = time.monotonic()
            while not stop.is_set():
                polled_s = self._poll(polled_s)
                self._commit_when_delivered()
        except BaseException:
            self._failed = True
            raise
        finally:
            self._consumer.close()

    def _poll(self, polled_s: float) -> float:
        # While --forward is down the messages stay with Kafka. Polling goes on, which keeps us in the group.
        behind = self._publisher.forwarder is not None and self._publisher.forwarder.behind
        if behind or self._paused:
            (self._consumer.pause if behind else self._consumer.resume)(self._consumer.assignment())
            self._paused = behind
        messages: list[Any] = self._consumer.consume(_POLL_MESSAGES, _POLL_S)
        now_s = time.monotonic()
        # After a full batch, a partition's next message may still be waiting behind those of the others.
        quiet = set() if behind or len(messages) == _POLL_MESSAGES else set(self._partitions)
        closed: list[ClosedRun] = []
        for message in messages:
            partition = self._partitions.get(message.partition())
            if error := message.error():
                self._notice(error, partition)
            elif partition:
                closed += self._take(message, partition)
                quiet.discard(message.partition())
        for number in quiet:
            closed += self._partitions[number].wait(now_s - polled_s)
        if turns := [one for one in closed if one.run.session]:
            is_partial = self._has_shared or self._is_uneven()
            lost_ns = max(self._resumed_ns, *(p.assembler.patience.last_loss_ns() for p in self._partitions.values()))
            for turn in turns:
                turn.missed_until_ns = (turn.run.end_ns or 0) + 1 if is_partial else lost_ns
        self._publisher.publish(closed)
        return now_s

    def _is_uneven(self) -> bool:
        """Whether a partition with runs to come is behind another, as in a backlog. A session's turns lie in any."""
        partitions = self._partitions.values()
        behind_s = max(one.now_s for one in partitions) - self._limits.settle_s / 4
        return any(one.now_s < behind_s and (len(one.assembler) or not one.at_end) for one in partitions)

    def _notice(self, error: KafkaError, partition: Partition | None) -> None:
        if error.fatal():
            raise ServiceError(f"Kafka: {error.str()}")
        if error.code() != KafkaError._PARTITION_EOF:
            self._complain(error)
        elif partition:
            partition.at_end = True

    def _take(self, message: Any, partition: Partition) -> list[ClosedRun]:
        records = _read(message.value() or b"", partition.assembler.patience, self._limits.max_decoded_bytes).records
        self.received += len(records)
        # A producer whose clock runs ahead must not age every other run.
        written_ms = message.timestamp()[1]
        written_s = min(written_ms / 1000, time.time()) if written_ms > 0 else time.time()
        return partition.take(message.offset(), written_s, records)

    def _complain(self, error: KafkaError) -> None:
        warn_once(f"Kafka: {error.name()} on topic {self._topic}; still trying")

    def _assign(self, consumer: Consumer, assigned: list[TopicPartition]) -> None:
        for start in self._committed(assigned):
            resumed = Checkpoint.parse(start.offset, start.metadata)
            if resumed != Checkpoint() and self._publisher.began_empty:
                self._resumed_ns = time.time_ns()
            self._partitions[start.partition] = Partition(
                self._limits, resumed, self._publisher.read_runs, self._publisher.children
            )
        self._share_memory()
        if assigned:
            self._has_shared |= len(self._partitions) != self._partition_count()

    def _partition_count(self) -> int | None:
        with suppress(KafkaException):
            return len(self._consumer.list_topics(self._topic, timeout=10).topics[self._topic].partitions)
        return None

    def _committed(self, assigned: list[TopicPartition]) -> Sequence[TopicPartition]:
        try:
            return self._consumer.committed(assigned, timeout=60) if assigned else []
        except KafkaException as error:
            raise ServiceError(f"Kafka did not give the committed offsets: {error.args[0].str()}") from None

    def _revoke(self, consumer: Consumer, revoked: list[TopicPartition]) -> None:
        if not self._failed:
            commit = self._checkpoint()
            while not self._delivered(commit) and time.monotonic() < commit.mark.made_s + _HAND_OVER_S:
                time.sleep(0.05)
            if self._delivered(commit):
                self._commit(commit)
        self._forget(consumer, revoked)

    def _forget(self, consumer: Consumer, lost: list[TopicPartition]) -> None:
        # The client remembers a pause, even for a partition that it gives up and gets again.
        consumer.resume(lost)
        self._has_shared |= bool(lost)
        for gone in lost:
            self._partitions.pop(gone.partition, None)
        self._pending = replace(self._pending, offsets=[])
        self._share_memory()

    def _share_memory(self) -> None:
        for partition in self._partitions.values():
            partition.assembler.limits = replace(
                self._limits, max_bytes=self._limits.max_bytes // len(self._partitions)
            )
        log.info("Kafka partitions of %s: %s", self._topic, sorted(self._partitions))

    def _commit_when_delivered(self) -> None:
        if self._pending.offsets:
            if self._delivered(self._pending):
                self._commit(self._pending)
                self._pending = replace(self._pending, offsets=[])
        elif time.monotonic() >= self._pending.mark.made_s + COMMIT_EVERY_S:
            self._pending = self._checkpoint()

    def _checkpoint(self) -> _Commit:
        points = {number: partition.checkpoint() for number, partition in self._partitions.items()}
        offsets = [
            TopicPartition(self._topic, n, p.offset, p.metadata) for n, p in points.items() if p.offset or p.settled
        ]
        return _Commit(offsets, self._publisher.mark())

    def _delivered(self, commit: _Commit) -> bool:
        is_delivered = self._publisher.has_delivered(commit.mark)  # first, since a write may be failing just now
        if self._publisher.failed_writes:
            raise ServiceError("the store cannot be written; mend that and start again, and no verdict is lost")
        return is_delivered

    def _commit(self, commit: _Commit) -> None:
        try:
            if commit.offsets:
                self._consumer.commit(offsets=commit.offsets, asynchronous=False)
        except KafkaException as error:
            # The previous commit stands, which only means more to replay.
            log.info("Kafka did not take a commit: %s", error.args[0].str())


def _read(value: bytes, patience: Patience, max_memory_bytes: int) -> Batch:
    try:
        read = read_json_request if value.startswith(b"{") else read_proto
        batch = read(value, max_memory_bytes=max_memory_bytes)
    except TraceFormatError:
        count_loss("message_malformed")
        warn_once(
            "a Kafka message is too large, or neither otlp_proto nor otlp_json; such messages are counted and skipped"
        )
    except Exception:  # or this message would stop every worker in turn
        report_bug("reading a Kafka message")
    else:
        if batch.faults:
            count_loss("span_malformed", len(batch.faults))
            patience.refuse_part(batch.damaged_traces, time.time_ns())
        return batch
    patience.refuse(value, time.time_ns(), is_retried=False)
    return Batch()
