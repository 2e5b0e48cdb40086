"""People's decisions: labels, deletions and undos. Each becomes a record of the input topic, like any other."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec
from xxhash import xxh3_64_hexdigest

from taxond.directory.rows import head_of, with_head
from taxond.kafka.submit import native_headers, page_record
from taxond.outage import Outage
from taxond.servers import Servers
from taxond.store.connection import Store, as_dict
from taxond.store.marks import Mark, decode_marks
from taxond.store.mirror import Mirror
from taxond.store.pages import Changes, Stored, read_pages, write_pages
from taxond_core.errors import TaxondError
from taxond_core.pages.history import LabelChange, labels_in, undoing
from taxond_core.pages.messages import NEVER, Version, as_datetime, page_key
from taxond_core.pages.page import Page, page_id
from taxond_core.pages.records import UNKNOWN, PageRecord

_CLAIM_SECONDS, _LEARNED_CLAIM_SECONDS = 600, 5
_RECORDS_AT_ONCE = 5000
Places = list[tuple[int, int]]


class Conflict(TaxondError):
    """Someone else has changed these pages' labels first."""

    def __init__(self, page_ids: Sequence[str]) -> None:
        super().__init__(f"someone else has changed the labels of {', '.join(page_ids)[:300]}; look at it again")


class Reversal(NamedTuple):
    """What an undo does to one page. With no changes, someone has changed its labels since."""

    id: str
    before: tuple[str, ...]
    after: tuple[str, ...]
    changes: list[LabelChange]


def label_version(record: PageRecord) -> str:
    """Changes with every label, undo and deletion, and with no recrawl."""
    return xxh3_64_hexdigest(msgspec.msgpack.encode((record.deleted, [change.version for change in record.history])))


async def submit(servers: Servers, pages: Sequence[Page], sender: str, stored: Stored | None) -> Places:
    """A page with no time of its own beats all that `stored` has of it, whatever the crawler's clock said."""
    afters = [
        _latest(stored, page_key(page_id(page))) if stored and page.fetched_at is None else NEVER for page in pages
    ]
    return await _send(servers, pages, sender, afters)


def check_versions(stored: Stored, versions: Mapping[str, str]) -> None:
    records = stored.records
    if moved := [id_ for id_, seen in versions.items() if seen != label_version(records.get(page_key(id_), UNKNOWN))]:
        raise Conflict(moved)


async def send_claimed(
    store: Store, stored: Stored, versions: Mapping[str, str], ids: Sequence[str], send: Callable[[], Awaitable[Places]]
) -> None:
    """Send a record for each id, if the pages still have these versions. Of two who saw one, only the first may."""
    check_versions(stored, versions)
    claims = {id_: page_key(id_) + version.encode() for id_, version in versions.items()}
    async with store.redis() as client:
        won = {
            id_: await client.hsetnx(store.key("claims"), claim, stored.summary.now) for id_, claim in claims.items()
        }
    try:
        if lost := [id_ for id_, is_won in won.items() if not is_won]:
            raise Conflict(lost)
        places = await send()
    except TaxondError:
        with suppress(Outage):
            await store.write({}, *[("HDEL", store.key("claims"), claims[i]) for i in won if won[i]], even_if_full=True)
        raise
    sent = {claims[id_]: place for id_, place in zip(ids, places, strict=True) if id_ in claims}
    notes = [("HSET", store.key("claims"), claim, f"{stored.summary.now} {p} {at}") for claim, (p, at) in sent.items()]
    with suppress(Outage):
        await store.write({}, *notes, even_if_full=True)


async def expire_claims(servers: Servers) -> None:
    """A claim ends once its record has been learned, as a label that changes nothing leaves the version alone."""
    store, topic = servers.store, servers.settings.pages_topic
    summary, (claims, fields) = await store.read(("HGETALL", store.key("claims")), ("HGETALL", store.key("marks")))
    marks, expired = decode_marks(as_dict(fields)), []
    for claim, note in as_dict(claims).items():
        made_at, *place = map(float, note.split())
        is_learned = bool(place) and marks.get((topic, int(place[0])), Mark(0)).end > place[1]
        # Someone may have read the old version just before the record was learned.
        if summary.now - made_at > (_LEARNED_CLAIM_SECONDS if is_learned else _CLAIM_SECONDS):
            expired.append(("HDEL", store.key("claims"), claim))
    await store.write({}, *expired, even_if_full=True)


def chosen(since: float, until: float | None, source: str | None) -> Callable[[LabelChange], bool]:
    """The changes from `since` up to just before `until`, which are Unix times."""
    end = float("inf") if until is None else until
    return lambda change: since <= change.at / 1e6 < end and source in (None, change.source)


def reversal_of(record: PageRecord, unwanted: Callable[[LabelChange], bool]) -> Reversal | None:
    if record.id is None or not any(map(unwanted, record.history)):
        return None
    changes = undoing(record.history, unwanted)
    return Reversal(record.id, record.labels, labels_in((*record.history, *changes)), changes)


async def plan_undo(store: Store, unwanted: Callable[[LabelChange], bool]) -> list[Reversal]:
    """A reversal for each page that has an unwanted change."""
    mirror = Mirror(store, lambda record: reversal_of(record, unwanted))
    await mirror.catch_up()
    return sorted(mirror.pages.values(), key=lambda reversal: reversal.id)


async def submit_undo(servers: Servers, reversals: Sequence[Reversal], sender: str) -> Places:
    """An undo has the time of the change that it takes back, so it loses to any change made since."""
    taxonomy = await servers.taxonomy.catch_up()
    changes = [(reversal.id, change) for reversal in reversals for change in reversal.changes]
    pages = [
        Page(
            id_,
            labels=taxonomy.current_labels(change.labels),
            fetched_at=as_datetime(change.version[0]).isoformat(),
            pinned=change.pinned,
            undo=True,
        )
        for id_, change in changes
    ]
    return await _send(servers, pages, sender, [change.version for _, change in changes])


async def wait_until_learned(servers: Servers, places: Places, seconds: float) -> bool:
    """Whether workers have applied these records of the input topic in that time."""
    last = {(servers.settings.pages_topic, partition): offset for partition, offset in sorted(places)}
    deadline = time.monotonic() + seconds
    while True:
        marks = (await read_pages(servers.store)).marks
        if all(partition in marks and marks[partition].end > offset for partition, offset in last.items()):
            return True
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.025)


async def dismiss(store: Store, page_ids: Sequence[str], dismissed: bool) -> list[str]:
    """Set pages aside until their content changes, or bring them back. Returns those that the index lacks."""
    while True:
        stored = await read_pages(store, map(page_key, page_ids))
        rows = {key: with_head(row, head_of(row)._replace(dismissed=dismissed)) for key, row in stored.rows.items()}
        if await write_pages(store, stored, Changes(rows=rows)):
            return [id_ for id_ in page_ids if page_key(id_) not in rows]


def _latest(stored: Stored, key: bytes) -> Version:
    row = stored.rows.get(key)
    return max(stored.records.get(key, UNKNOWN).latest, head_of(row).version if row else NEVER)


async def _send(servers: Servers, pages: Sequence[Page], sender: str, afters: Sequence[Version]) -> Places:
    topic, places = servers.settings.pages_topic, []
    largest = await servers.producer.largest_record(topic)
    records = [
        page_record(p, native_headers(sender, after=after), largest) for p, after in zip(pages, afters, strict=True)
    ]
    for first in range(0, len(records), _RECORDS_AT_ONCE):
        places += await servers.producer.send(topic, records[first : first + _RECORDS_AT_ONCE])
    return places
