"""Writes records, and returns only when Kafka has acknowledged every one."""

import asyncio
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from kafka import KafkaProducer, errors

from taxond.kafka.connection import MESSAGE_BYTES, REQUEST_MS, client_options, kafka_errors
from taxond.kafka.partitioner import partitions_of
from taxond.kafka.records import Outgoing
from taxond.kafka.topics import Topics
from taxond.settings import Settings

# The directory's batches are small enough that fetching one record does not bring many others with it.
_BATCH_BYTES, _DIRECTORY_BATCH_BYTES = 512 * 1024, 64 * 1024
# `send` always flushes, so waiting for more records only keeps batches from leaving half empty.
_LINGER_MS = 1000
_DELIVERY_MS = REQUEST_MS + 2 * _LINGER_MS


class Producer:
    """An idempotent KafkaProducer for each topic, whose requests stay within that topic's limit."""

    def __init__(self, settings: Settings, topics: Topics) -> None:
        self._settings, self._topics = settings, topics
        self._clients: dict[str, Any] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        for topic in list(self._clients):
            self._discard(topic)

    async def largest_record(self, topic: str) -> int:
        return int((await asyncio.to_thread(self._client, topic)).config["max_request_size"])

    async def send(
        self, topic: str, records: Sequence[Outgoing], partition: int | None = None
    ) -> list[tuple[int, int]]:
        """Each record's partition and offset. One key's keep their order. After an Outage, some may be written."""
        return await asyncio.to_thread(self._send, topic, records, partition) if records else []

    def _send(self, topic: str, records: Sequence[Outgoing], partition: int | None) -> list[tuple[int, int]]:
        client = self._client(topic)
        with kafka_errors(self._settings):
            try:
                if partition is None:
                    keys = [record.key for record in records]
                    partitions = partitions_of(keys, len(client.partitions_for(topic))).tolist()
                else:
                    partitions = [partition] * len(records)
                now = time.time_ns() // 10**6
                futures = [
                    client.send(topic, record.value, record.key, record.headers, number, now)
                    for record, number in zip(records, partitions, strict=True)
                ]
                client.flush(_DELIVERY_MS / 1000)
                return [(number, future.get(1).offset) for number, future in zip(partitions, futures, strict=True)]
            except errors.KafkaError:
                # What it still holds must not arrive after the records that the next try sends.
                self._discard(topic)
                raise

    def _client(self, topic: str) -> Any:
        if (client := self._clients.get(topic)) is not None:
            return client
        settings = self._settings
        limit = int(self._topics.config(topic).get("max.message.bytes", MESSAGE_BYTES))
        # What other programs already read stays uncompressed, so that they need no codec.
        plain = topic in (settings.assignments_topic, settings.dead_letters_topic, settings.taxonomy_topic)
        batch_bytes = _DIRECTORY_BATCH_BYTES if topic == settings.directory_topic else _BATCH_BYTES
        with self._lock, kafka_errors(settings):
            if topic not in self._clients:
                self._clients[topic] = KafkaProducer(
                    **client_options(settings),
                    compression_type=None if plain else "zstd",
                    max_request_size=min(limit, MESSAGE_BYTES),
                    batch_size=min(limit, batch_bytes),
                    linger_ms=_LINGER_MS,
                    delivery_timeout_ms=_DELIVERY_MS,
                    max_block_ms=REQUEST_MS,
                    metadata_max_age_ms=30_000,
                    allow_auto_create_topics=False,
                    metrics_enabled=False,
                )
            return self._clients[topic]

    def _discard(self, topic: str) -> None:
        if (client := self._clients.pop(topic, None)) is not None:
            with suppress(errors.KafkaError):
                client.close(timeout=0.001)
