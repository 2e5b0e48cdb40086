"""The record headers that taxond writes and reads."""

from collections.abc import Iterable, Mapping

type Headers = list[tuple[str, bytes]]

# On input: the record's format, if not its topic's; when it counts as sent, in microseconds since 1970; the name
# that the history gives it; and a version that it must beat.
FORMAT, SENT_AT, SENDER, AFTER = "taxond-format", "taxond-sent-at", "taxond-source", "taxond-after"
# On pending pages and dead letters: where the record was read.
TOPIC, PARTITION, OFFSET = "taxond-topic", "taxond-partition", "taxond-offset"
# On pending pages: the version of their content.
VERSION = "taxond-version"
# On dead letters: what was wrong, and whether the value is a copy of the record's.
CAUSE, DETAIL, COPIED = "taxond-cause", "taxond-detail", "taxond-copied"
# On the directory's null records: the page's versions, which keep an old copy from bringing it back.
STATE = "taxond-state"
# Stands in for a record whose batch was too large to expand.
OVERSIZED = "taxond-oversized"


def encode_headers(values: Mapping[str, object]) -> Headers:
    return [(name, _text(value).encode(errors="replace")) for name, value in values.items() if value is not None]


def decode_headers(headers: Iterable[tuple[str, bytes | None]]) -> dict[str, str]:
    return {name: value.decode(errors="replace") for name, value in headers if value is not None}


def numbers_in(value: str | None, count: int) -> tuple[int, ...]:
    """The numbers that a header lists, or none if it is anything else."""
    parts = (value or "").split(",", count)
    if len(parts) != count or not all(part.isascii() and part.isdigit() and len(part) < 19 for part in parts):
        return ()
    return tuple(map(int, parts))


def _text(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
