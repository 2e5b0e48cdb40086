"""The consumer, on a thread of its own that always polls, however long a batch takes."""

import logging
import threading
import time
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition

from taxond.kafka import workarounds
from taxond.kafka.connection import REQUEST_MS, kafka_errors, new_consumer
from taxond.kafka.topics import Partition
from taxond.settings import Settings

log = logging.getLogger(__name__)

_QUEUED_BATCHES = 2
_POLL_MS, _JOIN_POLL_MS = 500, 2000
_TICK_SECONDS = 1.0
_COMMIT_SECONDS = 0.25


class Span(NamedTuple):
    """The offsets that a batch covers in one partition, and the records there."""

    start: int
    end: int
    records: list[Any]


# It has a span for every partition of this worker, so even an empty batch says where the worker stands.
Batch = dict[Partition, Span]


class Intake(ConsumerRebalanceListener):  # type: ignore[misc]
    """`step` and `close` belong to the polling thread. The other methods are for the thread that does the work."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._changed = threading.Condition()
        self._batches: deque[Batch] = deque()
        self._positions: dict[Partition, int] = {}
        self._to_commit: dict[Partition, int] = {}
        self._rewind_to: Mapping[Partition, int] | None = None
        self._consumer = self._connect()
        self._ticked_at = self._committed_at = 0.0
        self._reassigned = False
        self._joining_since: float | None = time.monotonic()
        self.polled_at = time.monotonic()
        self.read_pending = False
        self.assigned: frozenset[Partition] = frozenset()
        self.done: dict[Partition, int] = {}

    @property
    def in_group(self) -> bool:
        return self._joining_since is None

    def take(self, timeout: float) -> Batch | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._batches and self._rewind_to is None, timeout):
                return None
            self._changed.notify_all()
            return self._batches.popleft()

    def finish(self, ends: Mapping[Partition, int]) -> None:
        """Everything before these offsets has been answered, and may be committed."""
        with self._changed:
            self._to_commit.update(
                {partition: end for partition, end in ends.items() if self.done.get(partition) != end}
            )
            self.done.update(ends)

    def rewind(self, offsets: Mapping[Partition, int]) -> None:
        """Drop what has been read ahead, and go on from these offsets. A negative one is the beginning."""
        with self._changed:
            self._rewind_to = offsets
            self._changed.notify_all()

    # These two run on kafka-python's network thread, where nothing may block.
    def on_partitions_revoked(self, revoked: Any) -> None:
        self.assigned = frozenset()

    def on_partitions_assigned(self, assigned: Any) -> None:
        self._reassigned, self._joining_since = True, None

    def step(self) -> None:
        self.polled_at = time.monotonic()
        with kafka_errors(self._settings):
            joining = self._watch_membership()
            with self._changed:
                self._changed.wait_for(
                    lambda: joining or self._has_room() or self._rewind_to is not None, _POLL_MS / 1000
                )
                self._rewind()
            if time.monotonic() > self._committed_at + _COMMIT_SECONDS and not joining:
                self._commit(wait=False)
            self._poll(joining)

    def close(self) -> None:
        try:
            with kafka_errors(self._settings):
                if self.in_group:
                    self._to_commit = dict(self.done)
                    self._commit(wait=True)
        finally:
            self._consumer.close(autocommit=False, timeout_ms=2000)

    def _connect(self) -> Any:
        settings = self._settings
        session_ms = int(settings.session_timeout_seconds * 1000)
        consumer = new_consumer(
            settings,
            group_id=settings.name,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(session_ms // 4, 2000),
            max_poll_interval_ms=max(2 * session_ms, 30_000),
            metadata_max_age_ms=30_000,
            # A fetch returns as soon as there is a record, so a long wait only makes idling cheaper.
            fetch_max_wait_ms=1000,
        )
        workarounds.keep_joining(consumer)
        workarounds.drain_before_fetching(consumer)
        consumer.subscribe([*settings.input_formats, settings.pending_topic], listener=self)
        return consumer

    def _watch_membership(self) -> bool:
        """Whether the consumer is joining the group. One that has been at it for too long is replaced."""
        if not workarounds.is_joining(self._consumer):
            self._joining_since = None
            return False
        since = self._joining_since = self._joining_since or time.monotonic()
        if time.monotonic() - since > 3 * self._settings.session_timeout_seconds + 30:
            log.warning("joining the consumer group has stalled; connecting afresh")
            stalled, self._consumer = self._consumer, self._connect()
            self._joining_since, self.assigned = time.monotonic(), frozenset()
            stalled.close(autocommit=False, timeout_ms=2000)
        return True

    def _has_room(self) -> bool:
        return len(self._batches) < _QUEUED_BATCHES

    def _rewind(self) -> None:
        if self._rewind_to is None:
            return
        offsets = {partition: span.start for batch in reversed(self._batches) for partition, span in batch.items()}
        for partition, offset in {**offsets, **self._rewind_to}.items():
            if partition in self._consumer.assignment():
                self._consumer.seek(TopicPartition(*partition), max(offset, 0))
                self._positions[partition] = offset
        self._batches.clear()
        self._rewind_to, self._ticked_at = None, 0

    def _commit(self, wait: bool) -> None:
        with self._changed:
            offsets = {p: OffsetAndMetadata(end, "", -1) for p, end in self._to_commit.items() if p in self.assigned}
            self._to_commit, self._committed_at = {}, time.monotonic()
        if offsets and wait:
            self._consumer.commit(offsets, timeout_ms=REQUEST_MS // 2)
        elif offsets:
            self._consumer.commit_async(offsets, self._after_commit)

    def _after_commit(self, offsets: Mapping[Partition, Any], response: object) -> None:
        if isinstance(response, Exception):
            with self._changed:
                self._to_commit.update(
                    {partition: self.done[partition] for partition in offsets if partition in self.done}
                )

    def _poll(self, joining: bool) -> None:
        consumer, has_room = self._consumer, self._has_room()
        owned = consumer.assignment()
        wanted = {p for p in owned if has_room and (self.read_pending or p.topic != self._settings.pending_topic)}
        consumer.pause(*owned - wanted)
        consumer.resume(*wanted)
        polled = consumer.poll(_JOIN_POLL_MS if joining and not owned else _POLL_MS if has_room or joining else 0)
        if self._reassigned:
            # After a rebalance every partition starts again from its committed offset.
            self._reassigned, self._positions, self._ticked_at = False, {}, 0
            self.assigned = frozenset(consumer.assignment())
            with self._changed:
                self.done, self._to_commit = {}, {}
        if polled or (has_room and time.monotonic() > self._ticked_at + _TICK_SECONDS):
            self._queue(polled)

    def _queue(self, polled: Mapping[Partition, list[Any]]) -> None:
        batch = {}
        for partition, end in workarounds.positions(self._consumer).items():
            records = polled.get(partition, [])
            first = records[0].offset if records else end
            batch[partition] = Span(min(first, self._positions.get(partition, first)), end, records)
            self._positions[partition] = end
        with self._changed:
            self._batches.append(batch)
            self._ticked_at = time.monotonic()
            self._changed.notify_all()
