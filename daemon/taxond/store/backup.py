"""Backups: gzipped JSON Lines, with a header and then one line a page. Counts and models follow from those."""

import gzip
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from taxond.atomic import written_whole
from taxond.kafka.records import Partition
from taxond.store import format_1
from taxond.store.connection import Store, as_dict
from taxond.store.marks import Mark, decode_marks
from taxond.store.mirror import Mirror
from taxond.store.taxonomy import SavedTaxonomy, TaxonomyCopy
from taxond_core.errors import TaxondError
from taxond_core.pages.records import PageRecord

BACKUP_FORMAT = 2
_PAGES_AT_ONCE = 500
# The header holds the taxonomy, which may have a million nodes.
_HEADER_BYTES, _LINE_BYTES = 2**29, 2**23


class Header(msgspec.Struct):
    taxond_backup: int
    made_at: datetime
    records: int
    learned_pages: int
    # Each is a topic, a partition and the fields of its mark.
    offsets: list[tuple[Any, ...]]
    taxonomy: SavedTaxonomy

    @property
    def marks(self) -> dict[Partition, Mark]:
        return {(topic, number): msgspec.convert(mark, Mark) for topic, number, *mark in self.offsets}


class _Line(msgspec.Struct, gc=False):
    key: bytes
    # The record's words are kept beside it, where a person can read them.
    record: PageRecord
    words: str


class _OldLine(msgspec.Struct, gc=False):
    id: str
    labels: tuple[str, ...]
    labels_version: tuple[int, int, int]
    words: str
    words_version: tuple[int, int, int]
    url: str | None


async def write_backup(store: Store, path: Path) -> Header:
    """The file holds the pages and marks of one moment, and appears only when it is complete."""
    mirror = Mirror(store, lambda record: record)
    summary, (marks,) = await mirror.catch_up(("HGETALL", store.key("marks")))
    # The taxonomy may be a moment newer, which is safe: it still leads every older label to a node.
    taxonomy = await TaxonomyCopy(store).catch_up()
    if (await store.summary()).epoch != summary.epoch:
        raise TaxondError("Redis was restored during the backup; run it again")
    offsets = [(*p, *msgspec.structs.astuple(mark)) for p, mark in decode_marks(as_dict(marks)).items()]
    header = Header(
        BACKUP_FORMAT, datetime.now(UTC), len(mirror.pages), summary.pages, offsets, SavedTaxonomy.of(taxonomy)
    )
    lines = (_Line(key, msgspec.structs.replace(r, words=b""), r.words.decode()) for key, r in mirror.pages.items())
    with written_whole(path) as draft, gzip.open(draft, "wb", 3) as file:
        draft.chmod(0o600)
        file.write(msgspec.json.encode(header) + b"\n")
        while some := list(islice(lines, _PAGES_AT_ONCE)):
            file.write(msgspec.json.Encoder().encode_lines(some))
    return header


def is_backup(path: Path) -> bool:
    try:
        with gzip.open(path) as file:
            return b'"taxond_backup"' in file.read(100)
    except gzip.BadGzipFile, zlib.error, EOFError:
        return False


def verify_backup(path: Path) -> Header:
    """Read the whole file, so that nothing is deleted for the sake of a damaged one."""
    try:
        if not is_backup(path):
            raise ValueError("it does not begin as one")
        with gzip.open(path) as file:
            first = _line(file, _HEADER_BYTES)
        if (version := msgspec.json.decode(first)["taxond_backup"]) not in (1, BACKUP_FORMAT):
            raise TaxondError(
                f"{path} has backup format {version}, and this taxond reads up to {BACKUP_FORMAT}; upgrade taxond"
            )
        header = msgspec.json.decode(first, type=Header)
        _ = header.taxonomy.built(), header.marks
        if (found := sum(map(len, read_backup(path, header)))) != header.records:
            raise EOFError(f"it has {found} of its {header.records} records")
    except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, TypeError, RecursionError) as error:
        raise TaxondError(f"{path} is damaged or no taxond backup ({error}); nothing was changed") from None
    return header


def read_backup(path: Path, header: Header) -> Iterator[dict[bytes, PageRecord]]:
    """The records, a few at a time."""
    with gzip.open(path) as file:
        _line(file, _HEADER_BYTES)
        lines = iter(lambda: _line(file, _LINE_BYTES), b"")
        decode: Any = msgspec.json.Decoder(_OldLine if header.taxond_backup == 1 else _Line).decode
        while some := list(map(decode, islice(lines, _PAGES_AT_ONCE))):
            if header.taxond_backup == 1:
                yield format_1.converted([(old.id, _old_record(old)) for old in some])
            else:
                yield {line.key: msgspec.structs.replace(line.record, words=line.words.encode()) for line in some}


def _old_record(line: _OldLine) -> format_1.OldRecord:
    return format_1.OldRecord(line.labels, line.labels_version, line.words.encode(), line.words_version, line.url)


def _line(file: gzip.GzipFile, most_bytes: int) -> bytes:
    if len(line := file.readline(most_bytes)) == most_bytes:
        raise ValueError(f"a line is over {most_bytes // 2**20} MiB")
    return line
