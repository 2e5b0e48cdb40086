"""Page records and index rows, with the marks that they reflect. Each page is written in one atomic step."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha1
from typing import NamedTuple

import msgspec

from taxond.kafka.records import Partition
from taxond.store.connection import SMALL_WRITES, WRITES, Store, as_dict
from taxond.store.history import tally_changes
from taxond.store.marks import Mark, decode_marks, encode_mark, mark_field
from taxond.store.summary import Summary
from taxond_core.counts.word_counts import count_changes, encode_counts
from taxond_core.pages.examples import NOTHING
from taxond_core.pages.messages import Message
from taxond_core.pages.records import UNKNOWN, PageRecord

# Removals are remembered so that a late copy of the page does not bring it back.
MOST_TOMBSTONES = 100_000
# A flood of removals of unknown pages must not push out those of pages that were learned.
_LEARNED_TOMBSTONE_BONUS_SECONDS = 30 * 86400
_KEYS_AT_ONCE = 2000
# A changed record holds Redis up several times as long as a row, so a batch with more is written in parts.
_RECORDS_AT_ONCE = 200

_encode = msgspec.msgpack.Encoder().encode
decode_record = msgspec.msgpack.Decoder(PageRecord).decode


class Stored(NamedTuple):
    """What Redis held of some pages at one moment."""

    summary: Summary
    marks: dict[Partition, Mark]
    keys: Sequence[bytes]
    records: dict[bytes, PageRecord]
    rows: dict[bytes, bytes]
    # The records as they are stored, which a write checks.
    encoded: dict[bytes, bytes]


@dataclass
class Changes:
    records: dict[bytes, PageRecord] = field(default_factory=dict)
    # An empty row drops the page from the index.
    rows: dict[bytes, bytes] = field(default_factory=dict)
    marks: Mapping[Partition, Mark] = field(default_factory=dict)
    # Fields of the summary to set.
    flags: dict[str, object] = field(default_factory=dict)
    # The deletions that took labels away, for the history.
    deletions: Sequence[Message] = ()


async def read_pages(store: Store, keys: Iterable[bytes] = ()) -> Stored:
    distinct = list(dict.fromkeys(keys))
    pieces = [distinct[first : first + _KEYS_AT_ONCE] for first in range(0, len(distinct), _KEYS_AT_ONCE)]
    reads = [("HMGET", store.key(name), *piece) for name in ("records", "index") for piece in pieces]
    summary, (marks, *replies) = await store.read(("HGETALL", store.key("marks")), *reads)
    values = [value for reply in replies for value in reply]
    encoded = {key: value for key, value in zip(distinct, values, strict=False) if value}
    rows = {key: value for key, value in zip(distinct, values[len(distinct) :], strict=True) if value}
    records = {key: decode_record(value) for key, value in encoded.items()}
    return Stored(summary, decode_marks(as_dict(marks)), distinct, records, rows, encoded)


async def write_pages(store: Store, stored: Stored, changes: Changes) -> bool:
    """Write what was planned on `stored`. False means that someone else came first, and the marks have not moved.

    Some of a large batch's pages may have been written even so. That does no harm, since a message can be repeated.
    """
    if len(changes.records) <= _RECORDS_AT_ONCE:
        return await _write(store, stored, changes)
    unmoved = {partition: stored.marks[partition] for partition in changes.marks if partition in stored.marks}
    for first in range(0, len(stored.keys), _RECORDS_AT_ONCE):
        keys = stored.keys[first : first + _RECORDS_AT_ONCE]
        records = {key: changes.records[key] for key in keys if key in changes.records}
        part = Changes(
            records,
            {key: changes.rows[key] for key in keys if key in changes.rows},
            changes.marks if keys[-1] == stored.keys[-1] else unmoved,
            changes.flags,
            [message for message in changes.deletions if message.key in records],
        )
        if not await _write(store, stored._replace(keys=keys), part):
            return False
    return True


async def _write(store: Store, stored: Stored, changes: Changes) -> bool:
    read = [found[key] for found in (stored.encoded, stored.rows) for key in stored.keys if key in found]
    pairs = [(stored.records.get(key, UNKNOWN), record) for key, record in changes.records.items()]
    lessons = [(before, after) for old, new in pairs if (before := old.example) != (after := new.example)]
    counts = count_changes([before for before, _ in lessons], [after for _, after in lessons])
    counts = {node: change for node, change in counts.items() if change[0] or change[1].spellings.strip()}
    losing = {node for before, _ in lessons for node in before.labels}
    plan = {
        "epoch": stored.summary.epoch,
        "taxonomy_edit": stored.summary.taxonomy_edit,
        "digest": digest(b"".join(read)),
        "marks": [(mark_field(p), encode_mark(stored.marks.get(p)), encode_mark(m)) for p, m in changes.marks.items()],
        "tombstones": _tombstones(pairs),
        "most_tombstones": MOST_TOMBSTONES,
        "counts": [(node, pages, node in losing) for node, (pages, _) in counts.items()],
        "lessons": len(lessons),
        "pages": sum([(after is not NOTHING) - (before is not NOTHING) for before, after in lessons]),
        "words": sum([change.words for _, change in counts.values()]),
        "tallies": tally_changes(pairs, changes.deletions),
        "flags": [(name, str(value)) for name, value in changes.flags.items()],
    }
    only_frees = not (changes.records or changes.marks or any(changes.rows.values()))
    written = await store.run(
        "write",
        SMALL_WRITES if only_frees else WRITES,
        _encode(plan),
        *map(b"".join, (stored.keys, changes.records, changes.rows)),
        *map(_encode, changes.records.values()),
        *changes.rows.values(),
        *[encode_counts(change) for _, change in counts.values()],
    )
    return bool(written)


def digest(value: bytes) -> str:
    """The hash that Redis scripts have."""
    return sha1(value, usedforsecurity=False).hexdigest()


def _tombstones(pairs: Sequence[tuple[PageRecord, PageRecord]]) -> list[tuple[int, int]]:
    """Each new tombstone's place, from 1, and seconds that it is favoured by; 0 for a record that stops being one."""
    ranks = []
    for place, (old, new) in enumerate(pairs, 1):
        if not new.history:
            ranks.append((place, 1 + _LEARNED_TOMBSTONE_BONUS_SECONDS * bool(old.history)))
        elif old is not UNKNOWN and not old.history:
            ranks.append((place, 0))
    return ranks
