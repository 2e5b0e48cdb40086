"""Makes the state in Redis anew, from Kafka and perhaps a backup. Workers wait meanwhile."""

import asyncio
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import msgspec

from taxond.directory.entries import Recalled, recall
from taxond.directory.reading import Stretches, last_records
from taxond.directory.rows import Indexed, make_rows
from taxond.kafka.records import Partition
from taxond.servers import Servers
from taxond.store.connection import RedisFull, Store, new_id
from taxond.store.marks import Mark
from taxond.store.pages import Changes, decode_record, read_pages, write_pages
from taxond.store.summary import STATE_FORMAT, Summary
from taxond.store.taxonomy import SavedTaxonomy, TaxonomyCopy
from taxond.taxonomy_log import TaxonomyLog
from taxond_core.errors import TaxondError
from taxond_core.pages.records import UNKNOWN, PageRecord, PageState, merged
from taxond_core.taxonomy import Taxonomy

_FREEING_SECONDS = 10


class Rebuild:
    """Call `start`, then the steps that apply, then `finish`."""

    def __init__(self, servers: Servers) -> None:
        self._servers, self._epoch = servers, new_id()
        self._store = servers.store.rebuilding(self._epoch)
        self._taxonomy = TaxonomyCopy(self._store)
        self._log = TaxonomyLog(
            servers.settings, self._store, servers.topics, servers.producer, servers.fetcher, self._taxonomy
        )
        self._removals: list[dict[bytes, PageRecord]] = []
        self.indexed_pages = 0

    async def start(self) -> None:
        """Delete everything but what is known of removals, and read the taxonomy from its topic."""
        await self._servers.create_topics()
        store = self._store
        self._removals = await _read_removals(store)
        fresh = store.setting(format=STATE_FORMAT, epoch=self._epoch, restoring=1)
        await store.write({}, ("UNLINK", store.key("meta")), fresh, even_if_full=True)
        await store.delete_keys("*")
        await _wait_for_room(store)
        await self._log.sync()

    async def add_backup(
        self, taxonomy: SavedTaxonomy, marks: Mapping[Partition, Mark], records: Iterable[dict[bytes, PageRecord]]
    ) -> None:
        summary = await self._log.sync()
        before = await self._taxonomy.catch_up(summary)
        after = _with_missing(before, taxonomy)
        if SavedTaxonomy.of(after) != SavedTaxonomy.of(before) and not await self._log.edit(
            summary, before, after, "restore"
        ):
            raise TaxondError("the taxonomy was changed during the restore; run it again")
        for some in records:
            await self._write(some, Changes(some))
        await self._write([], Changes(marks=marks))

    async def add_directory(self, stretches: Stretches, advance: Callable[[int], None]) -> None:
        """The index takes each partition's newest pages, and all that are labelled."""
        room = self._servers.settings.directory_pages
        whole = sum(map(len, stretches.values()))
        for partition, offsets in stretches.items():
            # The pages at the end of a partition cannot outnumber their offsets, so these surely fit.
            surely_from = offsets.stop - len(offsets) * room // max(whole, 1)
            async for records in last_records(self._servers, partition, offsets, advance):
                recalled = recall(records)
                await self._add_entries(recalled, surely_from if self.indexed_pages + len(recalled) > room else 0)
        if whole:
            await self._skip_expired_input()

    async def finish(self) -> Summary:
        # Kafka forgets a deletion after a week, and an older backup must not bring the page back.
        for removals in self._removals:
            stored = (await read_pages(self._store, removals)).records
            records = {k: merged(PageState(stored.get(k, UNKNOWN)), PageState(r)).record for k, r in removals.items()}
            await self._write(records, Changes({k: r for k, r in records.items() if r != stored.get(k)}))
        summary = await self._store.summary()
        await self._store.update(summary, restoring=0)
        return summary

    async def _add_entries(self, recalled: Sequence[Recalled], index_from: int) -> None:
        stored, changes = await read_pages(self._store, [page.key for page in recalled]), Changes()
        listed = []
        for page in recalled:
            state = merged(PageState(stored.records.get(page.key, UNKNOWN)), page.state)
            if state.record != stored.records.get(page.key, UNKNOWN):
                changes.records[page.key] = state.record
            if page.entry is not None and (state.record.history or page.place.offset >= index_from):
                words = page.state.content.words if page.state.content else b""
                listed.append((page, Indexed(page.entry, words, page.written_at, None)))
            elif page.entry is not None:
                changes.flags["dropped_until"] = int(stored.summary.now * 1e6)
        rows = make_rows([indexed for _, indexed in listed], [(p.place.partition, p.place.offset) for p, _ in listed])
        changes.rows = dict(zip([page.key for page, _ in listed], rows, strict=True))
        self.indexed_pages += len(rows)
        await self._write(stored.keys, changes)

    async def _skip_expired_input(self) -> None:
        """The directory has what those records taught, so their expiry is no loss."""
        topics, marks = self._servers.topics, (await read_pages(self._store)).marks
        committed = await asyncio.to_thread(topics.committed)
        beginnings = await asyncio.to_thread(topics.beginnings, committed.keys() & marks.keys())
        covered = {p: min(first, committed[p]) for p, first in beginnings.items()}
        await self._write([], Changes(marks={p: Mark(end) for p, end in covered.items() if end > marks[p].end}))

    async def _write(self, keys: Collection[bytes], changes: Changes) -> None:
        # A write also fails if an earlier part of it has pushed out a tombstone that a later part had read.
        while not await write_pages(self._store, await read_pages(self._store, keys), changes):
            pass


def _with_missing(taxonomy: Taxonomy, saved: SavedTaxonomy) -> Taxonomy:
    """The topic's taxonomy is the newer one, so a backup adds only the nodes that it has never heard of."""
    known = taxonomy.nodes.keys() | taxonomy.redirects.keys()
    nodes = list(taxonomy.nodes.values())
    for node in saved.nodes:
        if node.id not in known:
            parents = (taxonomy.current(parent) if parent in known else parent for parent in node.parents)
            nodes.append(msgspec.structs.replace(node, parents=tuple(dict.fromkeys(filter(None, parents)))))
    redirects = {gone: heir for gone, heir in saved.redirects.items() if gone not in known} | taxonomy.redirects
    return Taxonomy(nodes, redirects, taxonomy.imported or saved.imported)


async def _read_removals(store: Store) -> list[dict[bytes, PageRecord]]:
    """The records of removed pages, a few at a time."""
    found: list[dict[bytes, PageRecord]] = []
    async with store.redis() as client:
        while keys := await client.zrange(store.key("removals"), first := len(found) * 2000, first + 1999):
            values = zip(keys, await client.hmget(store.key("records"), keys), strict=True)
            found.append({key: decode_record(value) for key, value in values if value})
    return found


async def _wait_for_room(store: Store) -> None:
    """Redis frees what was deleted in the background."""
    deadline = time.monotonic() + _FREEING_SECONDS
    while time.monotonic() < deadline:
        try:
            await store.write({})
            return
        except RedisFull:
            await asyncio.sleep(0.1)
