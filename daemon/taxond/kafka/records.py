"""Kafka's records, as they are read and as they are written."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import lz4.frame
import msgspec
from kafka.serializer import Deserializer

from taxond.kafka.headers import Headers
from taxond_core import limits

# A topic's name and a partition's number. kafka-python's TopicPartition is such a tuple.
type Partition = tuple[str, int]


class Packed(NamedTuple):
    """A value that was compressed again, because its poll had brought too much already."""

    data: bytes


class Record(Protocol):
    """What taxond reads of kafka-python's ConsumerRecord."""

    topic: str
    partition: int
    leader_epoch: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | Packed | None
    headers: Sequence[tuple[str, bytes | None]]
    serialized_value_size: int


class Outgoing(msgspec.Struct, frozen=True, gc=False):
    key: bytes
    value: bytes | None
    headers: Headers | None = None


def value_of(record: Record) -> bytes | None:
    value = record.value
    return bytes(lz4.frame.decompress(value.data)) if isinstance(value, Packed) else value


class PollBudget(Deserializer):  # type: ignore[misc]
    """A small fetch can expand to a thousand huge values. Those past the budget of one poll are kept packed."""

    def __init__(self) -> None:
        self.spent = 0

    def deserialize(self, topic: str, headers: object, data: bytes | None) -> bytes | Packed | None:
        if data is None:
            return None
        self.spent += len(data)
        return data if self.spent <= limits.BATCH_BYTES else Packed(lz4.frame.compress(data))
