"""The record headers that taxond writes and reads."""

from collections.abc import Iterable, Mapping

# On input: the record's format, if not its topic's, and when it counts as sent, in microseconds since 1970.
FORMAT, SENT_AT = "taxond-format", "taxond-sent-at"
# On pending pages and dead letters: where the record was read.
TOPIC, PARTITION, OFFSET = "taxond-topic", "taxond-partition", "taxond-offset"
# On dead letters: what was wrong, and whether the value is a copy of the record's.
CAUSE, DETAIL, COPIED = "taxond-cause", "taxond-detail", "taxond-copied"


def encode_headers(values: Mapping[str, object]) -> list[tuple[str, bytes]]:
    return [(name, str(value).encode()) for name, value in values.items()]


def decode_headers(headers: Iterable[tuple[str, bytes | None]]) -> dict[str, str]:
    return {name: value.decode(errors="replace") for name, value in headers if value is not None}
