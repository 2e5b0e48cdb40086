"""taxond's topics: creating them, and asking where they start and end. Every method blocks."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import ConfigResource, OffsetSpec
from kafka.protocol.consumer import IsolationLevel

from taxond.kafka.connection import MESSAGE_BYTES, REQUEST_MS, ask, client_options, kafka_errors
from taxond.kafka.records import Partition
from taxond.settings import Settings
from taxond_core.errors import TaxondError

_HOUR_MS = 3_600_000
_DAY_MS = 24 * _HOUR_MS
# Managed clusters cap a topic's messages, commonly at one of these sizes.
_MESSAGE_LIMITS = (MESSAGE_BYTES, 8 * 2**20, 2 * 2**20, 2**20)
_REPLICAS = 3


def needed_topics(settings: Settings) -> list[str]:
    own = [name for name in settings.own_topics if name != settings.directory_topic or settings.directory_pages]
    return [*settings.input_formats, *own]


class Topics:
    """Connects when it is first asked, and again after a failure. Any thread may ask."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._admin: Any = None
        self._lock = threading.RLock()

    def close(self) -> None:
        # A request that its client was closed under would wait for ever.
        with self._lock:
            admin, self._admin = self._admin, None
            if admin is not None:
                admin.close()

    def create_missing(self, names: Iterable[str]) -> None:
        """Asks for nothing but metadata when they all exist, so that no right to create topics is needed then."""
        missing = [name for name, topic in self._describe(names).items() if not topic["partitions"]]
        for name in missing:
            self._create(name)
        deadline = time.monotonic() + REQUEST_MS / 1000
        while missing and time.monotonic() < deadline:
            missing = [name for name, topic in self._describe(missing).items() if not topic["partitions"]]
            time.sleep(0.05)

    def partitions(self, names: Iterable[str]) -> list[Partition]:
        described = self._describe(names).items()
        return sorted((name, part["partition_index"]) for name, topic in described for part in topic["partitions"])

    def existing_partitions(self, name: str) -> list[Partition]:
        if not (partitions := self.partitions([name])):
            raise TaxondError(f"there is no topic {name}; start `taxond run`, which creates it, or check TAXOND_NAME")
        return partitions

    def beginnings(self, partitions: Iterable[Partition]) -> dict[Partition, int]:
        return self._offsets(partitions, OffsetSpec.EARLIEST)

    def ends(self, partitions: Iterable[Partition]) -> dict[Partition, int]:
        return self._offsets(partitions, OffsetSpec.LATEST)

    def offsets_at(self, ends: Mapping[Partition, int], unix_seconds: float) -> dict[Partition, int]:
        """The first record of each partition from that time on, or else its end."""
        found = self._offsets(ends, max(0, int(unix_seconds * 1000)))
        return {partition: end if found[partition] < 0 else found[partition] for partition, end in ends.items()}

    def committed(self) -> dict[Partition, int]:
        group = self._settings.name
        offsets = self._ask(lambda admin: admin.list_group_offsets(group))[group]
        return {partition: entry.offset for partition, entry in offsets.items() if entry.offset >= 0}

    def config(self, name: str) -> dict[str, str]:
        """The topic's settings, or none where this user may not read them."""

        def describe(admin: Any) -> dict[str, str]:
            try:
                found = admin.describe_configs([ConfigResource("topic", name)], config_filter="all")
                return {key: entry["value"] for key, entry in found["topic"][name].items()}
            except errors.AuthorizationError, KeyError:
                return {}

        return self._ask(describe)

    def _create(self, name: str) -> None:
        brokers = len(self._ask(lambda admin: admin.describe_cluster())["brokers"])
        for layout in _layouts(self._settings, name, brokers):
            reply = self._ask(lambda admin: admin.create_topics({name: layout}, raise_errors=False))["topics"][0]  # noqa: B023
            error = errors.for_code(reply["error_code"])
            if error in (errors.NoError, errors.TopicAlreadyExistsError):
                return
            if issubclass(error, errors.AuthorizationError):
                raise TaxondError(
                    f"the topic {name} is missing or hidden, and this user may not create it; ask for either"
                )
        reason = reply["error_message"] or error.__name__
        raise TaxondError(
            f"Kafka refused to create the topic {name} ({reason}); create it as docs/records.md describes"
        )

    def _offsets(self, partitions: Iterable[Partition], which: Any) -> dict[Partition, int]:
        if not (asked := {TopicPartition(*partition): which for partition in partitions}):
            return {}
        found = self._ask(lambda admin: admin.list_partition_offsets(asked, IsolationLevel.READ_COMMITTED, REQUEST_MS))
        return {partition: entry.offset for partition, entry in found.items()}

    def _describe(self, names: Iterable[str]) -> dict[str, Any]:
        wanted = list(names)
        return {topic["name"]: topic for topic in self._ask(lambda admin: admin.describe_topics(wanted))}

    def _ask[T](self, request: Callable[[Any], T]) -> T:
        def attempt() -> T:
            if self._admin is None:
                self._admin = KafkaAdminClient(**client_options(self._settings))
            try:
                return request(self._admin)
            except errors.KafkaError:
                # The client remembers a group's coordinator for good, even once that has moved.
                self.close()
                raise

        with kafka_errors(self._settings):
            # Those who wait behind a request that hangs give up with it, and not one after another.
            if not self._lock.acquire(timeout=REQUEST_MS / 1000):
                raise errors.RequestTimedOutError("no answer in time")
        try:
            return ask(self._settings, attempt)
        finally:
            self._lock.release()


def _layouts(settings: Settings, name: str, brokers: int) -> Iterator[dict[str, Any]]:
    """Ways to make a topic, from the best to the least that will do."""
    partitions = 1 if name == settings.taxonomy_topic else settings.partitions
    needed: dict[str, object] = {}
    wanted: dict[str, object] = {"min.insync.replicas": 2} if brokers >= _REPLICAS else {}
    if name in settings.input_formats:
        # One clock orders all messages, whatever the clocks of their senders say.
        wanted["message.timestamp.type"] = "LogAppendTime"
    elif name == settings.taxonomy_topic:
        needed = {"retention.ms": -1}
        wanted["retention.bytes"] = -1
    elif name == settings.directory_topic:
        needed = {"cleanup.policy": "compact"}
        wanted |= {
            # A record that a slow worker has wrongly covered can still be fetched, to be written again.
            "min.compaction.lag.ms": _HOUR_MS,
            "max.compaction.lag.ms": 12 * _HOUR_MS,
            "delete.retention.ms": 7 * _DAY_MS,
        }
    elif name != settings.assignments_topic:
        wanted["retention.ms"] = 30 * _DAY_MS
    sizes = [*({"max.message.bytes": size} for size in _MESSAGE_LIMITS), {}]
    for replicas, configs in [*((min(brokers, _REPLICAS), wanted | size) for size in sizes), (-1, {})]:
        texts = {key: str(value) for key, value in (needed | configs).items()}
        yield {"num_partitions": partitions, "replication_factor": replicas, "configs": texts}
