"""The directory's records. Each holds a page's answer for consumers, and its whole state for a rebuild."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec

from taxond.kafka import headers
from taxond.kafka.records import Outgoing, Record, value_of
from taxond_core.errors import TaxondError
from taxond_core.pages.messages import NEVER, Content, Source, Version, page_key
from taxond_core.pages.page import Reading
from taxond_core.pages.records import UNKNOWN, PageRecord, PageState
from taxond_core.ranking.answers import Placement
from taxond_core.text.words import readable, split_pages

ENTRY_FORMAT = 1
# A `pending` page waits for a usable model. A `gone` one has no content, and its labels wait for its return.
EntryStatus = Literal["assigned", "unplaced", "labelled", "pending", "gone"]
UNLABELLED: tuple[EntryStatus, ...] = ("assigned", "unplaced", "pending")


class SavedState(msgspec.Struct, omit_defaults=True, gc=False):
    """For taxond alone."""

    format: int
    # Of the entry's text.
    version: Version = NEVER
    record: PageRecord | None = None
    # The record's words are left out where they are just those of the text.
    teaches_text: bool = False


class Entry(msgspec.Struct, gc=False):
    """One record of the directory topic. The first fields are those of an assignment."""

    id: str
    url: str | None
    fetched_at: datetime | None
    status: EntryStatus
    model: int
    nodes: tuple[Placement, ...]
    ranking: tuple[Placement, ...]
    keywords: tuple[str, ...]
    novelty: float | None
    source: Source | None
    title: str
    description: str
    text: str
    labels: tuple[str, ...]
    pinned: bool
    state: SavedState


class Recalled(NamedTuple):
    """A record of the directory, read back. It has no entry if the page was forgotten."""

    id: str
    key: bytes
    place: Source
    written_at: float
    entry: Entry | None
    state: PageState


_encode, _decode = msgspec.json.Encoder().encode, msgspec.json.Decoder(Entry).decode


def saved_state(state: PageState) -> SavedState:
    record, content = state.record, state.content
    version = content.version if content else NEVER
    if record is UNKNOWN:
        return SavedState(ENTRY_FORMAT, version)
    if content and record.words and record.words == content.words:
        return SavedState(ENTRY_FORMAT, version, msgspec.structs.replace(record, words=b""), True)
    return SavedState(ENTRY_FORMAT, version, record)


def entry_record(page_id: str, entry: Entry | None, state: PageState) -> Outgoing:
    if entry is not None:
        return Outgoing(page_id.encode(), _encode(entry))
    return Outgoing(page_id.encode(), None, [(headers.STATE, _encode(saved_state(state)))])


def decode_entry(record: Record) -> Entry | None:
    """None for a page that was forgotten, and for anything that is no entry."""
    try:
        entry = _decode(value_of(record) or b"")
    except ValueError, RecursionError:
        return None
    if entry.state.format > ENTRY_FORMAT:
        raise TaxondError(f"{record.topic} holds entries that a later release wrote; upgrade taxond")
    return entry


def recall(records: Sequence[Record]) -> list[Recalled]:
    keyed = [(record, decode_entry(record)) for record in records if record.key]
    readings = [Reading("", e.url, e.title, e.description, e.text) if e else Reading("") for _, e in keyed]
    recalled = []
    for (record, entry), words in zip(keyed, split_pages(readings), strict=True):
        page_id = (record.key or b"").decode(errors="replace")
        place = Source(record.topic, record.partition, record.offset)
        state = _state_of(entry, words) if entry else _state_in_headers(record)
        recalled.append(Recalled(page_id, page_key(page_id), place, record.timestamp / 1000, entry, state))
    return recalled


def content_from_words(record: PageRecord) -> Content | None:
    """For a page that was learned while there was no directory. Its stored words are all that is left of its text."""
    if not record.words:
        return None
    title, description, text, *_ = readable(record.words).split("\t")
    title, description = title.replace("\n", " "), description.replace("\n", " ")
    words = split_pages([Reading("", record.url, title, description, text)])[0]
    return Content(record.words_version, record.url, title, description, text, words)


def _state_of(entry: Entry, words: bytes) -> PageState:
    saved, record = entry.state, entry.state.record or UNKNOWN
    if saved.teaches_text:
        record = msgspec.structs.replace(record, words=words)
    if not saved.version:
        return PageState(record)
    content = Content(saved.version, entry.url, entry.title, entry.description, entry.text, words, entry.source)
    return PageState(record, content)


def _state_in_headers(record: Record) -> PageState:
    saved = dict(record.headers).get(headers.STATE)
    return PageState((saved and msgspec.json.decode(saved, type=SavedState).record) or UNKNOWN)
