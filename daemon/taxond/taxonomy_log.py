"""The taxonomy topic. Every change is written there first, and reaches Redis only by being read from it."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Literal

import msgspec

from taxond.kafka.fetcher import Fetcher
from taxond.kafka.producer import Producer
from taxond.kafka.records import Outgoing, Record, value_of
from taxond.kafka.topics import Topics
from taxond.settings import Settings
from taxond.store.connection import Store, new_id
from taxond.store.summary import Summary
from taxond.store.taxonomy import SavedTaxonomy, TaxonomyCopy, save_edit, saving_growth
from taxond_core.errors import TaxondError
from taxond_core.pages.messages import Source
from taxond_core.taxonomy import Node, Taxonomy

log = logging.getLogger(__name__)

_FORMAT = 1
_PART_BYTES = 200_000
_RECORDS_AT_ONCE = 50


class Change(msgspec.Struct, omit_defaults=True):
    """One record. A large change is several, which share its id.

    `growth` adds the nodes that labels ask for. An `edit` replaces some nodes and an `import` all, but only if it
    follows the last change that took effect. A `copy` replaces all, and stands for changes that the topic lacks.
    """

    format: int
    id: str
    kind: Literal["growth", "edit", "import", "copy"]
    at: datetime
    source: str
    follows: str = ""
    nodes: list[Node] = []
    redirects: dict[str, str | None] = {}
    imported: bool = False
    part: int = 1
    parts: int = 1


class TaxonomyLog:
    def __init__(
        self, settings: Settings, store: Store, topics: Topics, producer: Producer, fetcher: Fetcher, copy: TaxonomyCopy
    ) -> None:
        self._topic, self._store, self._topics = settings.taxonomy_topic, store, topics
        self._producer, self._fetcher, self._copy = producer, fetcher, copy
        self._lock = asyncio.Lock()

    async def grow(self, nodes: Sequence[Node]) -> None:
        """Each part is a change of its own, since nothing depends on all of them being there. Sync first."""
        for some, _ in _in_parts(nodes, {}):
            await self._append(_change("growth", "labels", nodes=some))
        await self.sync()

    async def edit(self, seen: Summary, before: Taxonomy, after: Taxonomy, source: str) -> bool:
        """`before` is the taxonomy of `seen`. False means that another change came first, and this one is void."""
        nodes = [node for node in after.nodes.values() if before.nodes.get(node.id) != node]
        redirects = dict(after.redirects.items() - before.redirects.items())
        if len(nodes) > len(after) / 2:
            change = _whole("import", source, after)
        else:
            change = _change("edit", source, nodes=nodes, redirects=redirects, imported=after.imported)
        await self._append(msgspec.structs.replace(change, follows=seen.taxonomy_version))
        await self.sync()
        now = await self._copy.catch_up()
        return all(now.nodes.get(node.id) == node for node in nodes) and (
            redirects.items() <= now.redirects.items() and now.imported == after.imported
        )

    async def sync(self) -> Summary:
        """Bring Redis up to the topic's end. If the topic has lost what Redis has, write it there again."""
        async with self._lock:
            while not await self._read_on(summary := await self._store.summary()):
                pass
            taxonomy = await self._copy.catch_up(summary)
            if self._copy.reflects(summary) and summary.nodes != len(taxonomy):
                await self._store.write(
                    _unchanged(summary), self._store.setting(nodes=len(taxonomy)), even_if_full=True
                )
            return summary

    async def _read_on(self, summary: Summary) -> bool:
        """Take a step. True means that there was none to take."""
        partition, first = (self._topic, 0), summary.taxonomy_offset
        end = (await asyncio.to_thread(self._topics.ends, [partition]))[partition]
        parts: dict[str, list[Change]] = {}
        is_anchored = not summary.taxonomy_version
        for start in range(max(first, 0), end, _RECORDS_AT_ONCE):
            places = [Source(*partition, offset) for offset in range(start, min(start + _RECORDS_AT_ONCE, end))]
            for place, record in (await self._fetcher.fetch(places)).items():
                change = _decoded(record)
                if place.offset == first:
                    is_anchored |= change is not None and change.id == summary.taxonomy_record
                elif change is not None and is_anchored:
                    parts.setdefault(change.id, []).append(change)
                    if change.part == change.parts:
                        if (after := await self._apply(summary, parts.pop(change.id), place.offset)) is None:
                            return False
                        summary = after
            if not is_anchored:
                break
        if not is_anchored:
            await self._copy_to_topic(summary)
        return is_anchored and summary.taxonomy_offset == first

    async def _apply(self, seen: Summary, parts: list[Change], offset: int) -> Summary | None:
        """The summary afterwards, or None if someone else has come first."""
        store, change = self._store, parts[-1]
        passed = store.setting(taxonomy_offset=offset, taxonomy_record=change.id)
        applied = passed, store.setting(taxonomy_version=change.id)
        is_due = change.id != seen.taxonomy_copy if change.kind == "copy" else change.follows == seen.taxonomy_version
        if change.kind == "growth":
            await store.write(_unchanged(seen), *saving_growth(store, seen, change.nodes), *applied)
        elif is_due and len({part.part for part in parts}) == change.parts:
            before = await self._copy.catch_up(seen)
            if not self._copy.reflects(seen):
                return None
            copied = [store.setting(taxonomy_copy=change.id)] if change.kind == "copy" else []
            await save_edit(store, _applied(before, parts), _unchanged(seen), *applied, *copied)
        else:
            await store.write(_unchanged(seen), passed)
        after = await store.summary()
        return after if (after.epoch, after.taxonomy_offset) == (seen.epoch, offset) else None

    async def _copy_to_topic(self, seen: Summary) -> None:
        taxonomy = await self._copy.catch_up(seen)
        if self._copy.reflects(seen):
            log.info("%s lacks changes that Redis has; writing the whole taxonomy to it", self._topic)
            # Two workers that do this at once write the same id, and the second copy is passed over.
            copy = msgspec.structs.replace(
                _whole("copy", "taxond", taxonomy), id=f"{seen.taxonomy_version[:32]}-{seen.taxonomy_offset}"
            )
            offset = await self._append(copy)
            fields = dict.fromkeys(("taxonomy_record", "taxonomy_copy", "taxonomy_version"), copy.id)
            await self._store.write(_unchanged(seen), self._store.setting(taxonomy_offset=offset, **fields))

    async def _append(self, change: Change) -> int:
        """The offset of its last part."""
        pieces = list(_in_parts(change.nodes, change.redirects))
        parts = [
            msgspec.structs.replace(change, nodes=nodes, redirects=redirects, part=number, parts=len(pieces))
            for number, (nodes, redirects) in enumerate(pieces, 1)
        ]
        records = [Outgoing(f"{part.id}/{part.part}".encode(), msgspec.json.encode(part)) for part in parts]
        return (await self._producer.send(self._topic, records, partition=0))[-1][1]


def _change(kind: Literal["growth", "edit", "import", "copy"], source: str, **fields: object) -> Change:
    return Change(_FORMAT, new_id(), kind, datetime.now(UTC), source, **fields)  # type: ignore[arg-type]


def _whole(kind: Literal["import", "copy"], source: str, taxonomy: Taxonomy) -> Change:
    return _change(kind, source, **msgspec.structs.asdict(SavedTaxonomy.of(taxonomy)))


def _unchanged(seen: Summary) -> dict[str, object]:
    offset = seen.taxonomy_offset if seen.taxonomy_offset >= 0 else ""
    return {"epoch": seen.epoch, "taxonomy_record": seen.taxonomy_record, "taxonomy_offset": offset}


def _applied(before: Taxonomy, parts: Sequence[Change]) -> SavedTaxonomy:
    nodes, redirects = (dict(before.nodes), dict(before.redirects)) if parts[0].kind == "edit" else ({}, {})
    for part in parts:
        for node in part.nodes:
            nodes[node.id] = node
            redirects.pop(node.id, None)
        redirects |= part.redirects
    return SavedTaxonomy([node for node in nodes.values() if node.id not in redirects], redirects, parts[0].imported)


def _in_parts(
    nodes: Sequence[Node], redirects: dict[str, str | None]
) -> Iterator[tuple[list[Node], dict[str, str | None]]]:
    """At least one part, and each small enough for any broker."""
    some: list[Node] = []
    others: dict[str, str | None] = {}
    size = 0
    items: list[Node | tuple[str, str | None]] = [*nodes, *redirects.items()]
    for item in items:
        if size > _PART_BYTES:
            yield some, others
            some, others, size = [], {}, 0
        size += len(msgspec.json.encode(item))
        if isinstance(item, Node):
            some.append(item)
        else:
            others[item[0]] = item[1]
    yield some, others


def _decoded(record: Record) -> Change | None:
    try:
        change = msgspec.json.decode(value_of(record) or b"", type=Change)
    except ValueError, RecursionError:
        log.warning("offset %d of %s is no change of taxond's, and is passed over", record.offset, record.topic)
        return None
    if change.format > _FORMAT:
        raise TaxondError(f"{record.topic} holds a change that a later release wrote; upgrade taxond")
    return change
