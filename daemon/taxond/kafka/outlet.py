"""Writes records, and returns only when Kafka has acknowledged every one.

It uses kafka-python's record builder and connections without its KafkaProducer. That one takes several times as
long for each record, to feed a background buffer that a caller who waits for whole batches has no use for.
"""

import time
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any, TypeAlias

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.protocol.producer import ProduceRequest
from kafka.record.default_records import DefaultRecordBatchBuilder

from taxond.kafka.connection import REQUEST_MS, ask, client_options, kafka_errors
from taxond.kafka.partitioner import partitions_of
from taxond.settings import Settings

Headers: TypeAlias = Sequence[tuple[str, bytes]]
# A key, a value and headers.
Message: TypeAlias = tuple[bytes, bytes | None, Headers]

# Below the limit that brokers have by default. A larger record goes in a batch of its own.
_BATCH_BYTES = 900_000
_METADATA_SECONDS = 30


class Outlet:
    """Any thread may call `send`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        with kafka_errors(settings):
            self._client = KafkaAdminClient(**client_options(settings))
        self._leaders: dict[str, tuple[float, dict[int, int]]] = {}

    def close(self) -> None:
        self._client.close()

    def send(self, topic: str, messages: Sequence[Message]) -> None:
        """Messages of one key keep their order. After an Outage, some may have been written."""
        waiting: dict[int, deque[Any]] = {}

        def send_some() -> None:
            try:
                leaders = self._leaders_of(topic)
                if not waiting:
                    waiting.update(_batches(messages, len(leaders)))
                self._client._manager.run(self._send_one_batch_each, topic, leaders, waiting)
            except errors.KafkaError:
                self._leaders.pop(topic, None)
                raise

        if messages:
            ask(self._settings, send_some)
        while waiting:
            ask(self._settings, send_some)

    def _leaders_of(self, topic: str) -> dict[int, int]:
        asked_at, leaders = self._leaders.get(topic, (0, {}))
        if not leaders or time.monotonic() > asked_at + _METADATA_SECONDS:
            described = self._client.describe_topics([topic])[0]
            if described["error_code"]:
                raise errors.for_code(described["error_code"])(topic)
            leaders = {part["partition_index"]: part["leader_id"] for part in described["partitions"]}
            self._leaders[topic] = time.monotonic(), leaders
        return leaders

    async def _send_one_batch_each(self, topic: str, leaders: dict[int, int], waiting: dict[int, deque[Any]]) -> None:
        """Runs on kafka-python's network thread. Acknowledged batches leave `waiting`."""
        manager, topic_data = self._client._manager, ProduceRequest.TopicProduceData
        by_leader = defaultdict(list)
        for partition, batches in waiting.items():
            by_leader[leaders[partition]].append(topic_data.PartitionProduceData(index=partition, records=batches[0]))
        if any(manager.cluster.broker_metadata(leader) is None for leader in by_leader):
            manager.cluster.request_update()
            raise errors.LeaderNotAvailableError(topic)
        requests = {
            leader: ProduceRequest(
                acks=-1, timeout_ms=REQUEST_MS, topic_data=[topic_data(name=topic, partition_data=parts)], max_version=9
            )
            for leader, parts in by_leader.items()
        }
        for response in [manager.send(request, leader) for leader, request in requests.items()]:
            for result in (await response).responses[0].partition_responses:
                if result.error_code:
                    raise errors.for_code(result.error_code)(TopicPartition(topic, result.index))
                waiting[result.index].popleft()
                if not waiting[result.index]:
                    del waiting[result.index]


def _batches(messages: Sequence[Message], partition_count: int) -> dict[int, deque[Any]]:
    partitions = partitions_of([message[0] for message in messages], partition_count)
    now = int(time.time() * 1000)
    batches: defaultdict[int, deque[Any]] = defaultdict(deque)
    for partition in set(partitions.tolist()):
        builder, count = _new_builder(), 0
        for index in (partitions == partition).nonzero()[0].tolist():
            while builder.append(count, now, *messages[index]) is None:
                batches[partition].append(builder.build())
                builder, count = _new_builder(), 0
            count += 1
        batches[partition].append(builder.build())
    return batches


def _new_builder() -> Any:
    return DefaultRecordBatchBuilder(
        2, 0, False, producer_id=-1, producer_epoch=-1, base_sequence=-1, batch_size=_BATCH_BYTES
    )
