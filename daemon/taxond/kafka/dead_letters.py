"""Dead letters: unusable records, with their cause and origin in headers."""

from collections.abc import Sequence
from typing import Any

from kafka import errors

from taxond.kafka import headers
from taxond.kafka.outlet import Message, Outlet
from taxond.outage import Outage
from taxond.settings import Settings
from taxond_core import limits
from taxond_core.errors import BadRecord

# A larger record is only pointed to, so that the dead letter fits a topic with Kafka's default limit.
_COPIED_BYTES = 800_000


def send_dead_letters(outlet: Outlet, settings: Settings, failures: Sequence[tuple[Any, BadRecord]]) -> None:
    try:
        outlet.send(settings.dead_letters_topic, [_letter(*failure, _COPIED_BYTES) for failure in failures])
    except Outage as outage:
        if not isinstance(outage.__cause__, errors.MessageSizeTooLargeError):
            raise
        for failure in failures:
            outlet.send(settings.dead_letters_topic, [_letter(*failure, 0)])


def _letter(record: Any, error: BadRecord, most_bytes: int) -> Message:
    key = record.key or b""
    copied = len(record.value or b"") <= most_bytes and len(key) <= limits.ID_CHARACTERS
    about = {
        headers.CAUSE: error.cause,
        headers.DETAIL: error,
        headers.TOPIC: record.topic,
        headers.PARTITION: record.partition,
        headers.OFFSET: record.offset,
        headers.COPIED: str(copied).lower(),
        headers.SENT_AT: record.timestamp * 1000,
    }
    given = headers.decode_headers(record.headers)
    about |= {name: given[name][:40] for name in (headers.FORMAT, headers.SENT_AT) if name in given}
    return key[: limits.ID_CHARACTERS], record.value if copied else None, headers.encode_headers(about)
