"""Reads a stretch of a topic outside the consumer group, for commands."""

from collections.abc import Iterator, Mapping
from typing import Any

from kafka import TopicPartition

from taxond.kafka.connection import REQUEST_MS, kafka_errors, new_consumer
from taxond.kafka.topics import Partition, Topics
from taxond.settings import Settings

_POLL_MS = 250


def read_records(
    settings: Settings, topics: Topics, starts: Mapping[Partition, int], ends: Mapping[Partition, int] | None = None
) -> Iterator[list[Any]]:
    """Lists of records from `starts` up to `ends`, or for ever. An empty list means that none came for a moment."""
    waiting = {TopicPartition(*p) for p, start in starts.items() if ends is None or start < ends[p]}
    if not waiting:
        return
    consumer = new_consumer(settings)
    try:
        with kafka_errors(settings):
            consumer.assign(waiting)
            for partition in waiting:
                consumer.seek(partition, starts[partition])
        quiet_ms = 0
        while waiting:
            with kafka_errors(settings):
                polled = consumer.poll(_POLL_MS).items()
                finished = {p for p in waiting if ends and (consumer.position(p, _POLL_MS) or 0) >= ends[p]}
                consumer.pause(*finished)
            waiting -= finished
            quiet_ms = 0 if polled else quiet_ms + _POLL_MS
            if quiet_ms >= REQUEST_MS:
                # The consumer retries in silence, while this raises if the broker is gone.
                topics.ends(waiting)
                quiet_ms = 0
            yield [record for p, records in polled for record in records if ends is None or record.offset < ends[p]]
    finally:
        consumer.close(autocommit=False, timeout_ms=1000)
