"""Mends for faults in kafka-python 3.0.13, which is pinned for their sake.

Each has a test that fails once the library no longer has the fault.
"""

import gzip
import io
from collections.abc import Callable, Iterator
from typing import Any

import lz4.frame
import zstandard
from kafka.consumer.fetcher import Fetcher
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport
from kafka.record import default_records
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch

from taxond.kafka import headers
from taxond_core import limits


def keep_joining(consumer: Any) -> None:
    """A group join that outlasts one poll is otherwise never taken up again, and the consumer stalls with no error."""
    coordinator, need_rejoin = consumer._coordinator, consumer._coordinator.need_rejoin
    coordinator.need_rejoin = lambda: coordinator.rejoining or need_rejoin()


def drain_before_fetching(consumer: Any) -> None:
    """A response that lands just before a fetch leaves it only the idle partitions, for which it waits in vain."""
    fetcher, send = consumer._fetcher, consumer._fetcher._send_fetches_async

    async def send_if_drained() -> Any:
        return [] if fetcher._completed_fetches else await send()

    fetcher._send_fetches_async = send_if_drained


def read_before_hanging_up() -> None:
    """The library drops a reply that arrives together with the end of the connection, as a login's refusal does."""

    def keeping_data(receive: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def receive_data_first(transport: Any) -> Any:
            data, error = receive(transport)
            # The next read meets the end again.
            return data, None if data else error

        return receive_data_first

    for kind in (KafkaTCPTransport, KafkaSSLTransport):
        kind._sock_recv = keeping_data(kind._sock_recv)


def allow_empty_control_batches() -> None:
    """The log cleaner leaves transaction markers with no record, and the library reads the first without looking."""

    def is_abort(_: Any, batch: Any) -> bool:
        return bool(batch.is_control_batch and (marker := next(batch, None)) and marker.abort)

    Fetcher.PartitionRecords._contains_abort_marker = is_abort


def bound_decompression() -> None:
    """The library expands a batch of any size. Past the limit, each of its records now comes empty and marked."""
    default_records.gzip_decode = _bounded(gzip.open)
    default_records.lz4_decode = _bounded(lz4.frame.open)
    default_records.zstd_decode = _bounded(
        lambda file: zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    )
    DefaultRecordBatch.__iter__ = _records_or_marks


def allow_any_header_name() -> None:
    """The library takes a header whose name is not UTF-8 for a damaged batch, and never gets past it."""
    read = DefaultRecordBatch._read_msg

    def read_leniently(batch: Any) -> Any:
        try:
            return read(batch)
        except UnicodeDecodeError:
            batch._buffer = _Lenient(batch._buffer)
            return read(batch)

    DefaultRecordBatch._read_msg = read_leniently


class _Lenient(bytearray):
    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return _Lenient(found) if isinstance(index, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _TooLarge(Exception):
    pass


def _bounded(open_stream: Callable[[io.BytesIO], Any]) -> Callable[[bytes], bytearray]:
    def decode(payload: bytes) -> bytearray:
        expanded = bytearray()
        with open_stream(io.BytesIO(payload)) as stream:
            while piece := stream.read(2**17):
                expanded += piece
                if len(expanded) > limits.BATCH_BYTES:
                    raise _TooLarge
        return expanded

    return decode


def _records_or_marks(batch: Any) -> Iterator[Any]:
    try:
        batch._maybe_uncompress()
    except _TooLarge:
        offsets, mark = range(batch.base_offset, batch.last_offset + 1), [(headers.OVERSIZED, b"")]
        return (DefaultRecord(0, at, batch.max_timestamp, batch.timestamp_type, None, b"", mark) for at in offsets)
    return batch  # type: ignore[no-any-return]
