"""taxond's topics: creating them, and asking where they start and end."""

import time
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, TypeAlias

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import ConfigResource, OffsetSpec
from kafka.protocol.consumer import IsolationLevel

from taxond.kafka.connection import MESSAGE_BYTES, REQUEST_MS, ask, client_options, kafka_errors
from taxond.settings import Settings
from taxond_core.errors import TaxondError

# A topic's name and a partition's number. kafka-python's TopicPartition is such a tuple.
Partition: TypeAlias = tuple[str, int]

_DAY_MS = 86_400_000
_KAFKA_DEFAULT_RETENTION_MS = 7 * _DAY_MS


class Topics:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        with kafka_errors(settings):
            self._admin = KafkaAdminClient(**client_options(settings))

    def close(self) -> None:
        self._admin.close()

    def create_missing(self, names: Iterable[str]) -> None:
        """Asks for nothing but metadata when they all exist, so that no right to create topics is needed then."""
        settings = self._settings
        missing = [name for name, topic in self._describe(names).items() if not topic["partitions"]]
        for name in missing:
            configs = {"max.message.bytes": str(MESSAGE_BYTES)}
            if name in (settings.pending_topic, settings.dead_letters_topic):
                configs["retention.ms"] = str(30 * _DAY_MS)
            with kafka_errors(settings):
                try:
                    self._admin.create_topics({name: {"num_partitions": settings.partitions, "configs": configs}})
                except errors.TopicAlreadyExistsError:
                    pass
                except errors.AuthorizationError:
                    raise TaxondError(
                        f"the topic {name} is missing or hidden, and this user may not create it; ask for either"
                    ) from None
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

    def identity(self, name: str) -> str:
        """Differs once a topic has been deleted and made again, which gives its offsets a new meaning."""
        topic = self._describe([name])[name]
        with kafka_errors(self._settings):
            if topic["error_code"]:
                raise errors.for_code(topic["error_code"])(name)
        return str(topic.get("topic_id"))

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
        offsets = ask(self._settings, lambda: self._admin.list_group_offsets(group))[group]
        return {partition: entry.offset for partition, entry in offsets.items() if entry.offset >= 0}

    def retention_seconds(self, name: str) -> float:
        """Kafka's default is assumed where this user may not read the topic's settings."""
        with kafka_errors(self._settings):
            try:
                found = self._admin.describe_configs(
                    [ConfigResource("topic", name, ["retention.ms"])], config_filter="all"
                )
                milliseconds = int(found["topic"][name]["retention.ms"]["value"])
            except (errors.AuthorizationError, KeyError):
                milliseconds = _KAFKA_DEFAULT_RETENTION_MS
        return milliseconds / 1000 if milliseconds >= 0 else float("inf")

    def _offsets(self, partitions: Iterable[Partition], which: Any) -> dict[Partition, int]:
        asked = {TopicPartition(*partition): which for partition in partitions}
        request = partial(self._admin.list_partition_offsets, asked, IsolationLevel.READ_COMMITTED, REQUEST_MS)
        found = ask(self._settings, request) if asked else {}
        return {partition: entry.offset for partition, entry in found.items()}

    def _describe(self, names: Iterable[str]) -> dict[str, Any]:
        described = ask(self._settings, partial(self._admin.describe_topics, list(names)))
        return {topic["name"]: topic for topic in described}
