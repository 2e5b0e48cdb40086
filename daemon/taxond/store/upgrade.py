"""Takes a state of format 1 to today's. Any number of processes may do it at once, and any may be killed."""

import logging

import msgspec

from taxond.kafka import headers
from taxond.kafka.producer import Producer
from taxond.kafka.records import Outgoing
from taxond.store.connection import READS, StateOutdated, Store, new_id
from taxond.store.format_1 import OldRecord, converted
from taxond.store.marks import Mark, partition_of
from taxond.store.pages import Changes, read_pages, write_pages
from taxond.store.summary import STATE_FORMAT, Summary
from taxond.store.taxonomy import SavedTaxonomy, save_edit
from taxond_core.taxonomy import Node

log = logging.getLogger(__name__)

# All of these follow from the page records. The review queue, `unsure`, is left for the workers to take over.
_DERIVED_KEYS = ("sizes", "headroom", "to-compact", "changes", "tombstones", "model")
_SPENT_KEYS = ("pages", "taxonomy", "grown", "offsets", "topics", "manifest", "lease", "workers")


async def upgraded_summary(store: Store) -> Summary:
    """The summary, after an upgrade if the state needs one."""
    try:
        return await store.summary()
    except StateOutdated:
        await _upgrade(store)
        return await store.summary()


async def _upgrade(store: Store) -> None:
    log.warning("upgrading the state in Redis to format %d; workers of the earlier release will stop", STATE_FORMAT)
    # Every write of that release expects its epoch, and its other keys are no longer read.
    fence = ("UNLINK", store.key("meta")), store.setting(format=STATE_FORMAT, epoch=new_id(), upgrading=1)
    await store.write({"format": 1}, *fence, even_if_full=True)
    # These go first, so that a Redis with little room has enough.
    await store.write({}, ("UNLINK", *map(store.key, _DERIVED_KEYS)), even_if_full=True)
    await store.delete_keys("counts:*")
    snapshot = await store.atomically(READS, {"upgrading": 1}, [])
    if snapshot is None:
        return
    store = store.rebuilding(snapshot.summary.epoch)
    await _move_pages(store)
    await _move_taxonomy(store)
    await _move_offsets(store)
    spent = "UNLINK", *map(store.key, _SPENT_KEYS)
    await store.write({"upgrading": 1}, spent, store.setting(upgrading=0), even_if_full=True)


async def _move_pages(store: Store) -> None:
    decode, cursor = msgspec.msgpack.Decoder(OldRecord).decode, None
    async with store.redis() as client:
        while cursor != 0:
            cursor, found = await client.hscan(store.key("pages"), cursor or 0, count=500)
            records = converted([(page_id.decode(), decode(value)) for page_id, value in found.items()])
            while records:
                stored = await read_pages(store, records)
                records = {key: record for key, record in records.items() if key not in stored.records}
                if await write_pages(store, stored, Changes(records)):
                    break
            if found:
                await client.hdel(store.key("pages"), *found)


async def _move_taxonomy(store: Store) -> None:
    async with store.redis() as client:
        saved = msgspec.json.decode(await client.get(store.key("taxonomy")) or b"{}", type=SavedTaxonomy)
        nodes, read = {node.id: node for node in saved.nodes}, 0
        while grown := await client.lrange(store.key("grown"), read, read + 9999):
            for node in (msgspec.json.decode(each, type=Node) for each in grown):
                nodes.setdefault(node.id, node)
            read += len(grown)
        if nodes or saved.redirects:
            whole = msgspec.structs.replace(saved, nodes=list(nodes.values()))
            expected = {"upgrading": 1, "taxonomy_edit": ""}
            await save_edit(store, whole, expected, store.setting(taxonomy_version=new_id()))


async def _move_offsets(store: Store) -> None:
    async with store.redis() as client:
        offsets = await client.hgetall(store.key("offsets"))
    while True:
        stored = await read_pages(store)
        marks = {partition_of(field): Mark(int(end)) for field, end in offsets.items()}
        if await write_pages(store, stored, Changes(marks={p: m for p, m in marks.items() if p not in stored.marks})):
            return


async def requeue_unsure_pages(store: Store, producer: Producer, pending_topic: str) -> None:
    """Format 1 kept its review queue in Redis. As pending pages, those come into the directory."""
    async with store.redis() as client:
        for page_id, sampled_at in await client.zrange(store.key("unsure-order"), 0, 99, withscores=True):
            if page := await client.hget(store.key("unsure"), page_id):
                about = headers.encode_headers({headers.SENT_AT: int(sampled_at * 1e6)})
                await producer.send(pending_topic, [Outgoing(page_id, page, about)])
            await (
                client.pipeline().hdel(store.key("unsure"), page_id).zrem(store.key("unsure-order"), page_id).execute()
            )
