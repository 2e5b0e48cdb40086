"""Reads a stretch of a topic outside the consumer group."""

import asyncio
import threading
from collections.abc import AsyncIterator, Generator, Mapping

from kafka import TopicPartition

from taxond.kafka.connection import REQUEST_MS, Consumer, kafka_errors
from taxond.kafka.records import Partition, Record
from taxond.kafka.topics import Topics
from taxond.settings import Settings

_POLL_MS = 250


def read_records(
    settings: Settings, topics: Topics, starts: Mapping[Partition, int], ends: Mapping[Partition, int] | None = None
) -> Generator[list[Record]]:
    """Lists of records from `starts` up to `ends`, or for ever. An empty list means that none came for a moment."""
    waiting = {TopicPartition(*p) for p, start in starts.items() if ends is None or start < ends[p]}
    if not waiting:
        return
    consumer = Consumer(settings, fetch_max_wait_ms=100 if ends else 500)
    try:
        with kafka_errors(settings):
            consumer.assign(waiting)
            for partition in waiting:
                consumer.seek(partition, starts[partition])
        quiet_ms = 0
        while waiting:
            with kafka_errors(settings):
                polled = consumer.take(_POLL_MS).items()
                finished = {p for p in waiting if ends and (consumer.position(p, _POLL_MS) or 0) >= ends[p]}
                consumer.pause(*finished)
            waiting -= finished
            quiet_ms = 0 if polled else quiet_ms + _POLL_MS
            if quiet_ms >= REQUEST_MS // 4:
                # The consumer retries in silence, while this raises if the broker is gone.
                now = topics.ends(waiting)
                ends, quiet_ms = ends and {p: min(end, now.get(p, end)) for p, end in ends.items()}, 0
            yield [record for p, records in polled for record in records if ends is None or record.offset < ends[p]]
    finally:
        consumer.leave()


async def stream_records(
    settings: Settings, topics: Topics, starts: Mapping[Partition, int], ends: Mapping[Partition, int]
) -> AsyncIterator[list[Record]]:
    """The same for the event loop, without the empty lists."""
    batches, in_use = read_records(settings, topics, starts, ends), threading.Lock()

    def take() -> list[Record] | None:
        with in_use:
            return next(batches, None)

    def close() -> None:
        with in_use:
            batches.close()

    try:
        while (records := await asyncio.to_thread(take)) is not None:
            if records:
                yield records
    finally:
        # Left to the garbage collector, the consumer would be closed on whichever thread that runs, and block it.
        await asyncio.to_thread(close)
