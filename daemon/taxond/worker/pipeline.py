"""The stream. One task decodes a batch while another settles the one before it."""

import asyncio
import logging
import time
from typing import NamedTuple

from taxond.kafka.intake import Batch, Intake
from taxond.kafka.records import Partition
from taxond.servers import Servers
from taxond.store.marks import Mark
from taxond.store.pages import Changes, Stored, read_pages, write_pages
from taxond.worker import metrics
from taxond.worker.activity import Activity
from taxond.worker.decoding import Decoder
from taxond.worker.health import Health
from taxond.worker.recovery import Recovery, advanced, has_diverged
from taxond.worker.settling import Settler, Work, repair_flags
from taxond_core.errors import counted
from taxond_core.pages.messages import Source

log = logging.getLogger(__name__)


class _Ready(NamedTuple):
    batch: Batch
    generation: int
    work: Work


class Pipeline:
    def __init__(
        self, servers: Servers, decoder: Decoder, intake: Intake, settler: Settler, health: Health, activity: Activity
    ) -> None:
        self._servers, self._decoder, self._intake, self._settler = servers, decoder, intake, settler
        self._health, self._activity = health, activity
        self._recovery = Recovery()
        self._ready: asyncio.Queue[_Ready] = asyncio.Queue(1)
        self._in_hand: _Ready | None = None
        self._rewound: dict[Partition, int] = {}
        # Held while a batch is being settled, so that a stop can wait for it.
        self.busy = asyncio.Lock()

    @property
    def is_idle(self) -> bool:
        """Whether no new page is waiting, and Redis has all that was read before."""
        has_work = self._in_hand is not None and bool(self._in_hand.work.records)
        return self._intake.is_idle and self._ready.empty() and not has_work and not self._recovery.is_relearning

    async def decode_next(self) -> None:
        batch, generation = await self._intake.take(), self._intake.generation
        records = [record for span in batch.values() for record in span.records]
        with metrics.STAGE_SECONDS.labels("read").time():
            messages, failures = await self._decoder.decode(records)
        work = Work(messages, records, failures, was_answered=self._recovery.was_answered)
        await self._ready.put(_Ready(batch, generation, work))

    async def settle_next(self) -> None:
        """After an Outage, the next call takes up the same batch again."""
        batch, generation, work = self._in_hand = self._in_hand or await self._ready.get()
        async with self.busy:
            if generation == self._intake.generation:
                await self._settle(batch, work)
            elif missed := {p: span.start for p, span in batch.items() if p not in self._rewound}:
                # These were assigned after the batch that the rewind started from.
                self._intake.rewind(self._rewound | missed)
                self._rewound |= missed
        self._in_hand = None

    async def _settle(self, batch: Batch, work: Work) -> None:
        settled = None
        while settled is None:
            stored = await read_pages(self._servers.store)
            if await self._mark_new_partitions(batch, stored):
                continue
            if await self._start_over_if_kafka_has_changed(batch, stored) or await self._relearn(batch, stored):
                return
            work.marks_before, work.marks = {p: stored.marks[p] for p in batch}, advanced(batch, stored.marks)
            if not (work.records or work.marks):
                break
            if (settled := await self._settler.settle(work)) is not None:
                self._activity.settled(settled)
        await self._report_expired(batch)
        inputs = [span for p, span in batch.items() if span.records and p[0] != self._servers.settings.pending_topic]
        if inputs and not self._recovery.is_relearning:
            oldest = min(span.records[0].timestamp for span in inputs)
            metrics.LATENCY_SECONDS.observe(max(0, time.time() - oldest / 1000))
        self._intake.done |= self._recovery.finish(batch)

    async def _mark_new_partitions(self, batch: Batch, stored: Stored) -> bool:
        """An input that Redis knows nothing of is learned from its beginning. Pending pages teach nothing."""
        new = batch.keys() - stored.marks.keys()
        if new:
            inputs = [partition for partition in new if partition[0] != self._servers.settings.pending_topic]
            starts = {p: batch[p].start for p in new} | await asyncio.to_thread(self._servers.topics.beginnings, inputs)
            await write_pages(self._servers.store, stored, Changes(marks={p: Mark(at) for p, at in starts.items()}))
        return bool(new)

    async def _start_over_if_kafka_has_changed(self, batch: Batch, stored: Stored) -> bool:
        """Kafka can come back without its last records, and give their offsets to new ones."""
        servers = self._servers
        doubted = {p: stored.marks[p] for p, span in batch.items() if span.after_break and stored.marks[p].end}
        places = {p: Source(*p, mark.last_offset) for p, mark in doubted.items() if mark.fingerprint}
        records = await servers.fetcher.fetch(places.values())
        found = {partition: records.get(place) for partition, place in places.items()}
        unseen = [partition for partition in doubted if not found.get(partition)]
        ends = await asyncio.to_thread(servers.topics.ends, unseen) if unseen else {}
        changed = [p for p, mark in doubted.items() if has_diverged(mark, found.get(p), ends.get(p, 0))]
        if not changed:
            return False
        beginnings = await asyncio.to_thread(servers.topics.beginnings, changed)
        # The directory may have lost its last records too.
        flags = repair_flags(stored.summary)
        marks = {partition: Mark(first) for partition, first in beginnings.items()}
        await write_pages(servers.store, stored, Changes(marks=marks, flags=flags))
        for partition in changed:
            self._recovery.start_over(partition)
            self._health.warn(
                f"changed {partition[0]}",
                f"{partition[0]} has lost its last records, or has been made anew. What was learned is kept, "
                "and the topic is read again; send again any records that were lost before they were read",
            )
        self._intake.done |= beginnings
        self._rewind(batch, beginnings)
        return True

    async def _relearn(self, batch: Batch, stored: Stored) -> bool:
        behind = self._recovery.rewinds(batch, stored.marks)
        for partition, offset in behind.items():
            log.warning(
                "Redis lacks %s[%d] from offset %d to %d; learning that again",
                *partition,
                offset,
                batch[partition].start,
            )
        if behind:
            self._rewind(batch, behind)
        if not self._servers.settings.directory_pages:
            for topic in {topic for topic, _ in behind}:
                if "compact" in (await asyncio.to_thread(self._servers.topics.config, topic)).get("cleanup.policy", ""):
                    self._health.warn(
                        f"compacted {topic}",
                        f"DATA LOSS: {topic} is compacted and the directory is off, so a page's later record may have "
                        "erased the one that taught it; feed the labelled pages again",
                    )
        return bool(behind)

    def _rewind(self, batch: Batch, offsets: dict[Partition, int]) -> None:
        """Everything that has been read ahead is void, so the batch's other partitions go back too."""
        self._rewound = {partition: span.start for partition, span in batch.items()} | offsets
        self._intake.rewind(self._rewound)

    async def _report_expired(self, batch: Batch) -> None:
        """Compaction and transactions leave gaps too, so only the topic's beginning tells a loss."""
        gaps = [p for p, span in batch.items() if (span.records[0].offset if span.records else span.end) > span.start]
        for partition, beginning in (
            await asyncio.to_thread(self._servers.topics.beginnings, gaps) if gaps else {}
        ).items():
            if (lost := beginning - batch[partition].start) > 0:
                metrics.LOST_RECORDS.inc(lost)
                self._health.warn(
                    f"lost {partition}",
                    f"DATA LOSS: {partition[0]}[{partition[1]}] no longer reaches back to offset {beginning - lost}, "
                    f"so {counted(lost, 'record')} cannot be read; feed those pages again, and raise retention.ms",
                )
