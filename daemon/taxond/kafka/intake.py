"""The group's consumer. It keeps polling however long a batch takes, so that the worker stays in the group."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition, errors

from taxond.kafka import patches
from taxond.kafka.connection import REQUEST_MS, Consumer, kafka_errors
from taxond.kafka.records import Partition, Record
from taxond.settings import Settings

log = logging.getLogger(__name__)

_QUEUED_BATCHES = 2
_POLL_MS, _JOIN_POLL_MS = 500, 2000
_TICK_SECONDS, _COMMIT_SECONDS = 1.0, 0.25
# A broker cannot restart, nor a topic be made anew and filled, in a shorter pause than this.
_BREAK_SECONDS = 1.0


class Span(NamedTuple):
    """The offsets that a batch covers in one partition, and the records there."""

    start: int
    end: int
    records: list[Record]
    # The log may not be the one that was read up to here: there was a pause, a new leader or a jump back.
    after_break: bool = False


# It has a span for every partition of this worker, so even an empty batch says where the worker stands.
Batch = dict[Partition, Span]


class _Cursor(NamedTuple):
    offset: int
    read_at: float = 0
    leader_epoch: int = -1


class Intake(ConsumerRebalanceListener):  # type: ignore[misc]
    """One task calls `step` again and again. Only that touches the consumer, on a thread."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._consumer: Consumer | None = None
        self._cursors: dict[Partition, _Cursor] = {}
        self._rewind_to: dict[Partition, int] = {}
        self._committed: dict[Partition, int] = {}
        self._batches: deque[Batch] = deque()
        self._changed = asyncio.Condition()
        self._ticked_at = self._committed_at = 0.0
        self._joining_since: float | None = time.monotonic()
        self._reassigned = False
        # Rises with each rewind, which voids whatever was read before it.
        self.generation = 0
        self.polled_at = time.monotonic()
        self.read_pending = False
        self.assigned: frozenset[Partition] = frozenset()
        # Everything before these offsets has been answered, and may be committed.
        self.done: dict[Partition, int] = {}

    @property
    def in_group(self) -> bool:
        return self._joining_since is None

    @property
    def is_idle(self) -> bool:
        return not any(span.records for batch in self._batches for span in batch.values())

    async def take(self) -> Batch:
        async with self._changed:
            await self._changed.wait_for(lambda: self._batches)
            self._changed.notify_all()
            return self._batches.popleft()

    def rewind(self, offsets: Mapping[Partition, int]) -> None:
        """Drop what has been read ahead, and go on from these offsets. A negative one is the beginning."""
        self.generation += 1
        while self._batches:
            self._put_back(self._batches.pop())
        self._rewind_to |= offsets

    def _put_back(self, batch: Batch) -> None:
        """Read a batch again that a rewind has made void."""
        for partition, span in batch.items():
            self._rewind_to[partition] = min(span.start, self._rewind_to.get(partition, span.start))

    async def step(self) -> None:
        self.polled_at = time.monotonic()
        with suppress(TimeoutError):
            async with asyncio.timeout(_POLL_MS / 1000), self._changed:
                await self._changed.wait_for(self._has_room)
        generation, rewind_to, self._rewind_to = self.generation, self._rewind_to, {}
        batch = await asyncio.to_thread(self._poll, rewind_to, dict(self.done), self._has_room())
        if self._reassigned:
            self._reassigned, self.done = False, {}
        if batch and generation != self.generation:
            self._put_back(batch)
        elif batch:
            self._batches.append(batch)
            async with self._changed:
                self._changed.notify_all()

    async def close(self) -> None:
        await asyncio.to_thread(self._commit_and_leave, dict(self.done))

    # These two run on kafka-python's network thread, during a poll.
    def on_partitions_revoked(self, revoked: Any) -> None:
        self.assigned, self._joining_since = frozenset(), self._joining_since or time.monotonic()

    def on_partitions_assigned(self, assigned: Any) -> None:
        # After a rebalance every partition starts again from its committed offset.
        self._cursors, self._committed, self._ticked_at = {}, {}, 0
        self.assigned, self._reassigned, self._joining_since = frozenset(assigned), True, None

    def _has_room(self) -> bool:
        return len(self._batches) < _QUEUED_BATCHES

    def _poll(self, rewind_to: dict[Partition, int], done: dict[Partition, int], has_room: bool) -> Batch | None:
        with kafka_errors(self._settings):
            consumer = self._connected()
            owned = consumer.assignment()
            for partition in rewind_to.keys() & owned:
                consumer.seek(TopicPartition(*partition), max(rewind_to[partition], 0))
                self._cursors[partition], self._ticked_at = _Cursor(rewind_to[partition]), 0
            if self.in_group and time.monotonic() > self._committed_at + _COMMIT_SECONDS:
                self._commit_soon(consumer, done)
            wanted = {p for p in owned if has_room and (self.read_pending or p.topic != self._settings.pending_topic)}
            consumer.pause(*owned - wanted)
            consumer.resume(*wanted)
            polled = consumer.take(_JOIN_POLL_MS if not self.in_group else _POLL_MS if has_room else 0)
            if not has_room:
                # A rebalance inside the poll brings partitions that are not paused.
                for partition, records in polled.items():
                    consumer.seek(partition, records[0].offset)
            elif polled or (self.in_group and time.monotonic() > self._ticked_at + _TICK_SECONDS):
                return self._spans(consumer, polled)
            return None

    def _spans(self, consumer: Consumer, polled: Mapping[Any, list[Record]]) -> Batch:
        now, spans = time.monotonic(), {}
        is_tick = now > self._ticked_at + _TICK_SECONDS
        for partition in consumer.assignment():
            cursor, records = self._cursors.get(partition), polled.get(partition, [])
            end: int | None
            if records:
                first, end, epoch = records[0].offset, records[-1].offset + 1, records[-1].leader_epoch
                broke = cursor is None or now > cursor.read_at + _BREAK_SECONDS or epoch != cursor.leader_epoch
                self._cursors[partition] = _Cursor(end, now, epoch)
            else:
                # Transaction markers and compaction move a position without bringing a record.
                end = _position(consumer, partition) if is_tick or cursor is None else max(cursor.offset, 0)
                if end is None:
                    continue
                first, broke = end, cursor is None
                self._cursors[partition] = cursor._replace(offset=end) if cursor else _Cursor(end)
            start = first if cursor is None else min(first, cursor.offset)
            spans[partition] = Span(start, end, records, broke or (cursor is not None and first < cursor.offset))
        self._ticked_at = now if is_tick else self._ticked_at
        return spans

    def _connected(self) -> Consumer:
        settings, since = self._settings, self._joining_since
        if self._consumer and since and time.monotonic() - since > 3 * settings.session_timeout_seconds + 30:
            log.warning("joining the consumer group has stalled; connecting afresh")
            stalled, self._consumer, self._joining_since = self._consumer, None, time.monotonic()
            stalled.leave()
        if self._consumer is None:
            session_ms = int(settings.session_timeout_seconds * 1000)
            self._consumer = Consumer(
                settings,
                group_id=settings.name,
                session_timeout_ms=session_ms,
                heartbeat_interval_ms=min(session_ms // 4, 2000),
                max_poll_interval_ms=max(2 * session_ms, 30_000),
                metadata_max_age_ms=30_000,
                # A fetch returns as soon as there is a record, so a long wait only makes idling cheaper.
                fetch_max_wait_ms=1000,
            )
            patches.keep_joining(self._consumer)
            self._consumer.subscribe([*settings.input_formats, settings.pending_topic], listener=self)
        return self._consumer

    def _commit_soon(self, consumer: Consumer, done: dict[Partition, int]) -> None:
        def after_commit(offsets: Mapping[Partition, Any], response: object) -> None:
            if isinstance(response, Exception):
                self._committed = {}

        fresh = {partition: end for partition, end in done.items() if self._committed.get(partition) != end}
        if offsets := self._owned_offsets(fresh):
            self._committed_at, self._committed = time.monotonic(), self._committed | fresh
            consumer.commit_async(offsets, after_commit)

    def _commit_and_leave(self, done: dict[Partition, int]) -> None:
        if self._consumer is not None:
            with kafka_errors(self._settings):
                try:
                    if offsets := self._owned_offsets(done):
                        self._consumer.commit(offsets, timeout_ms=REQUEST_MS // 2)
                finally:
                    self._consumer.leave()

    def _owned_offsets(self, ends: dict[Partition, int]) -> dict[Any, Any]:
        return {TopicPartition(*p): OffsetAndMetadata(end, "", -1) for p, end in ends.items() if p in self.assigned}


def _position(consumer: Consumer, partition: Partition) -> int | None:
    """An error here must not cost the records that the other partitions have just brought. The next poll meets it."""
    with suppress(errors.KafkaError):
        return consumer.position(partition, _POLL_MS)  # type: ignore[no-any-return]
    return None
