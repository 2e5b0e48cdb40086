"""Fetches single records by their offsets."""

import asyncio
import threading
from collections import deque
from collections.abc import Iterable

from kafka import TopicPartition, errors

from taxond.kafka.connection import Consumer, kafka_errors
from taxond.kafka.records import Record
from taxond.kafka.topics import Topics
from taxond.settings import Settings
from taxond_core.pages.messages import Source

# Reading through a gap of up to this many records is quicker than another request.
_NEAR = 200
_POLL_MS = 250


class Fetcher:
    def __init__(self, settings: Settings, topics: Topics) -> None:
        self._settings, self._topics = settings, topics
        self._consumer: Consumer | None = None
        self._lock = threading.RLock()

    def close(self) -> None:
        with self._lock:
            consumer, self._consumer = self._consumer, None
            if consumer is not None:
                consumer.leave()

    async def fetch(self, places: Iterable[Source]) -> dict[Source, Record]:
        """A place that no longer holds a record is left out."""
        wanted: dict[TopicPartition, deque[int]] = {}
        for place in sorted(set(places), key=lambda place: place.offset):
            wanted.setdefault(TopicPartition(place.topic, place.partition), deque()).append(place.offset)
        return await asyncio.to_thread(self._fetch_in_turn, wanted) if wanted else {}

    def _fetch_in_turn(self, wanted: dict[TopicPartition, deque[int]]) -> dict[Source, Record]:
        with self._lock, kafka_errors(self._settings):
            self._consumer = self._consumer or Consumer(
                self._settings,
                auto_offset_reset="none",
                fetch_max_wait_ms=5,
                max_partition_fetch_bytes=2**17,
                # The consumer sleeps this long whenever it turns to another topic.
                retry_backoff_ms=5,
            )
            try:
                return self._fetch(self._consumer, wanted)
            except Exception:
                self.close()
                raise

    def _fetch(self, consumer: Consumer, wanted: dict[TopicPartition, deque[int]]) -> dict[Source, Record]:
        consumer.assign(list(wanted))
        for partition, offsets in wanted.items():
            consumer.seek(partition, offsets[0])
        consumer.resume(*wanted)
        found = {}
        while any(wanted.values()):
            is_dense = any(len(offsets) > 1 and offsets[1] - offsets[0] < _NEAR for offsets in wanted.values())
            try:
                polled = consumer.take(_POLL_MS, _NEAR if is_dense else 1)
            except errors.OffsetOutOfRangeError:
                polled = {}
            for partition, records in polled.items():
                offsets = wanted[partition]
                for record in records:
                    while offsets and offsets[0] <= record.offset:
                        if offsets.popleft() == record.offset:
                            found[Source(record.topic, record.partition, record.offset)] = record
                if offsets and offsets[0] > records[-1].offset + _NEAR:
                    consumer.seek(partition, offsets[0])
            if not polled:
                self._drop_missing(consumer, wanted)
            consumer.pause(*[partition for partition, offsets in wanted.items() if not offsets])
        return found

    def _drop_missing(self, consumer: Consumer, wanted: dict[TopicPartition, deque[int]]) -> None:
        """The consumer waits in silence for what is not there, while these requests raise if the broker is gone."""
        existing = [p for p in self._topics.partitions({topic for topic, _ in wanted}) if wanted.get(p)]
        beginnings, ends = self._topics.beginnings(existing), self._topics.ends(existing)
        for partition, offsets in wanted.items():
            position = consumer.position(partition, 0) or 0
            first, end = max(beginnings.get(partition, 0), position), ends.get(partition, 0)
            wanted[partition] = deque(offset for offset in offsets if first <= offset < end)
            if wanted[partition]:
                consumer.seek(partition, wanted[partition][0])
