"""The lease holder's care of the directory: starting sweeps, adding what it lacks, and bounding its index."""

import asyncio
import logging
import time

import numpy as np

from taxond.directory.catalog import Catalog, Query
from taxond.directory.entries import UNLABELLED
from taxond.directory.reading import directory_stretches, fetch_records
from taxond.directory.rows import STATUSES, head_of
from taxond.directory.sweeps import Answering, Sweep, is_due, read_sweep, save_sweep
from taxond.kafka.records import Outgoing
from taxond.outage import Outage
from taxond.servers import Servers
from taxond.store.connection import RedisFull
from taxond.store.pages import Changes, decode_record, read_pages, write_pages
from taxond.store.server import check_server
from taxond.store.summary import Summary
from taxond.worker.health import Health
from taxond.worker.served import Served
from taxond.worker.settling import Work, repair_flags, revisit
from taxond.worker.sweeper import Sweeper
from taxond_core.errors import TaxondError

log = logging.getLogger(__name__)

_ROWS_AT_ONCE, _CHECKED_ROWS = 2000, 4
# Past this share of Redis's memory, the index gives up a tenth of its unlabelled pages at a time.
_FULL_SHARE = 0.85
# Below this share of both that memory and its own limit, it takes dropped pages back.
_ROOMY_SHARE = 0.7
# Kafka compacts only closed segments, and closes one only when a record comes.
_NUDGE_SECONDS, _NUDGED_FOR_SECONDS = 3600, 2 * 86400


class Curator:
    def __init__(self, servers: Servers, served: Served, catalog: Catalog, sweeper: Sweeper, health: Health) -> None:
        self._health = health
        self._servers, self._served, self._catalog, self._sweeper = servers, served, catalog, sweeper
        self._nudged_at = time.monotonic()

    async def direct_sweeps(self) -> None:
        store, served, settings = self._servers.store, self._served, self._servers.settings
        summary, sweep = await read_sweep(store)
        needs_sweep = summary.index_is_partial or summary.rows_may_dangle
        if summary.has_directory != bool(settings.directory_pages):
            await self._switch(summary)
        elif not summary.has_directory:
            return
        elif sweep is not None and sweep.finished_at is None:
            if sweep.progress == 1:
                sweep.finished_at = summary.now
                await save_sweep(store, summary, sweep)
                if 0 < summary.room_since < sweep.started_at and summary.sweep_wanted < sweep.started_at:
                    whole = store.setting(dropped_until=0, room_since=0)
                    await store.write({"room_since": repr(summary.room_since)}, whole, even_if_full=True)
        elif summary.backfill_wanted and (not needs_sweep or (sweep and sweep.started_at > summary.backfill_wanted)):
            await self._backfill(summary, sweep.started_at if sweep and needs_sweep else None)
        elif (manifest := served.manifest) and served.is_usable(summary):
            how = f"{manifest.options} {settings.threshold}"
            answering = Answering(how, manifest.taxonomy_edit, manifest.lessons, manifest.pages)
            if is_due(sweep, answering, summary.sweep_wanted, summary.now):
                stretches = [
                    (offsets.start, offsets.stop)
                    for _, offsets in sorted((await directory_stretches(self._servers)).items())
                ]
                is_repair = needs_sweep and summary.sweep_wanted >= (sweep.started_at if sweep else 0)
                shares = len(await asyncio.to_thread(self._servers.topics.existing_partitions, settings.pages_topic))
                await save_sweep(
                    store, summary, Sweep(answering, manifest.version, summary.now, stretches, shares, is_repair)
                )

    async def bound_index(self) -> None:
        """Labelled pages stay. The others remain in the directory, and a sweep brings them back if there is room."""
        summary, limit = await self._servers.store.summary(), self._servers.settings.directory_pages
        totals = self._catalog.totals()
        unlabelled, fullness = sum(totals[status] for status in UNLABELLED), await self._fullness()
        excess = max(unlabelled // 10, _ROWS_AT_ONCE) if fullness > _FULL_SHARE else 0
        if excess := min(unlabelled, max(excess, unlabelled - limit)):
            await self._drop_oldest(excess)
        elif summary.index_is_partial and not summary.room_since and max(fullness, unlabelled / limit) < _ROOMY_SHARE:
            await self._servers.store.update(summary, room_since=summary.now, sweep_wanted=summary.now)

    async def _drop_oldest(self, count: int) -> None:
        def oldest_in(catalog: Catalog) -> list[bytes]:
            return catalog.keys_at(catalog.newest(catalog.find(Query(statuses=UNLABELLED)), count, oldest=True))

        store, oldest = self._servers.store, await self._catalog.read(oldest_in)
        for first in range(0, len(oldest), _ROWS_AT_ONCE):
            stored = await read_pages(store, oldest[first : first + _ROWS_AT_ONCE])
            heads = {k: head for k, row in stored.rows.items() if STATUSES[(head := head_of(row)).status] in UNLABELLED}
            newest = max(1, stored.summary.dropped_until, *[head.time for head in heads.values()])
            flags: dict[str, object] = {"dropped_until": newest, "room_since": 0}
            await write_pages(store, stored, Changes(rows=dict.fromkeys(heads, b""), flags=flags))
        await self._catalog.catch_up()

    async def check_entries(self) -> None:
        """If Kafka has lost the entries of a few labelled pages, the newest among them, it has lost more."""

        def sample(catalog: Catalog) -> list[bytes]:
            labelled = catalog.find(Query(statuses=["labelled"]))
            others = np.random.default_rng().choice(labelled, min(len(labelled), _CHECKED_ROWS))
            return catalog.keys_at(np.concatenate([catalog.newest(labelled, _CHECKED_ROWS), others]))

        stored = await read_pages(self._servers.store, await self._catalog.read(sample))
        heads = {key: head_of(row) for key, row in stored.rows.items()}
        if not stored.summary.rows_may_dangle and len(await fetch_records(self._servers, heads)) < len(heads):
            await self._servers.store.update(stored.summary, **repair_flags(stored.summary))
            self._health.warn(
                "lost entries",
                f"{self._servers.settings.directory_topic} has lost records. Labelled pages are written to it again; "
                "run `taxond replay` or crawl again for the others",
            )

    async def nudge_compaction(self) -> None:
        """On a quiet topic, forgotten text would stay in the open segment for good."""
        summary, settings = self._served.summary, self._servers.settings
        if (
            summary.now < summary.forgot_at + _NUDGED_FOR_SECONDS
            and time.monotonic() > self._nudged_at + _NUDGE_SECONDS
        ):
            for _, partition in await directory_stretches(self._servers):
                await self._servers.producer.send(settings.directory_topic, [Outgoing(b"", None)], partition)
            self._nudged_at = time.monotonic()

    async def _fullness(self) -> float:
        """The share of Redis's memory that is in use, as far as Redis says."""
        try:
            await self._servers.store.write({})
            server = await check_server(self._servers.store)
        except RedisFull:
            return 1
        except Outage:
            raise
        except TaxondError:
            # The monitor warns of it.
            return 0
        return server.used_bytes / server.limit_bytes if server.limit_bytes else 0

    async def _switch(self, summary: Summary) -> None:
        store = self._servers.store
        if self._servers.settings.directory_pages:
            await store.update(summary, has_directory=1, sweep_wanted=summary.now, backfill_wanted=summary.now)
        else:
            log.info("the directory is off; dropping its index")
            drop = "UNLINK", *map(store.key, ("index", "index-log", "sweep"))
            off = store.setting(has_directory=0, index_entry="", dropped_until=int(summary.now * 1e6))
            await store.write({"epoch": summary.epoch}, drop, off, even_if_full=True)

    async def _backfill(self, summary: Summary, swept_at: float | None) -> None:
        """Give an entry to each labelled page that has none. If the index is partial, only a sweep shows which."""
        store, cursor = self._servers.store, None
        while cursor != 0:
            async with store.redis() as client:
                cursor, found = await client.hscan(store.key("records"), cursor or 0, count=500)
                rows = await client.hmget(store.key("index"), list(found)) if found else []
            records = [
                decode_record(value)
                for value, row in zip(found.values(), rows, strict=True)
                if summary.rows_may_dangle or not row
            ]
            ids = [r.id for r in records if r.id and (swept_at is None or r.history[-1].at < swept_at * 1e6)]
            if ids:
                await self._sweeper.settle(Work(list(map(revisit, ids))))
        now = await store.summary()
        if swept_at is not None and now.sweep_wanted > swept_at:
            # What came after the sweep began waits for the next.
            await store.update(now, backfill_wanted=now.sweep_wanted)
        else:
            unchanged = {"sweep_wanted": repr(now.sweep_wanted) if now.sweep_wanted else ""}
            await store.write(unchanged, store.setting(backfill_wanted=0, rows_may_dangle=0), even_if_full=True)
