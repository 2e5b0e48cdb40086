"""Each node's word counts: a list of changes in Redis, which compaction sums from time to time."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from taxond.store.connection import SMALL_WRITES, Command, Store
from taxond.store.pages import digest
from taxond_core.counts.word_counts import WordCounts, encode_counts, sum_encoded, sum_encoded_lists

# Waiting a little lets one compaction serve many changes, and still clears forgotten words well within a minute.
_DUE_AFTER_SECONDS = 15
_PAGES_AT_ONCE, _NODES_AT_ONCE = 10_000, 500


class Replacement(NamedTuple):
    node_id: str
    entries: Sequence[bytes]
    counts: WordCounts


def counts_key(store: Store, node_id: str) -> str:
    return store.key(f"word-counts:{node_id}")


def reading_counts(store: Store, node_ids: Sequence[str]) -> list[Command]:
    return [("LRANGE", counts_key(store, node_id), 0, -1) for node_id in node_ids]


async def read_counts(store: Store, node_ids: Sequence[str]) -> WordCounts:
    """The sum over these nodes."""
    _, lists = await store.read(*reading_counts(store, node_ids))
    return await asyncio.to_thread(sum_encoded, [entry for entries in lists for entry in entries])


async def read_sizes(store: Store) -> dict[str, int]:
    """How many pages are filed under each node id."""
    async with store.redis() as client:
        return {node.decode(): int(n) async for node, n in client.hscan_iter(store.key("node-sizes"), count=5000)}


def in_portions(sizes: dict[str, int]) -> list[list[str]]:
    """The nodes in groups whose counts one command can read without holding Redis up."""
    portions: list[list[str]] = []
    pages = _PAGES_AT_ONCE
    for node_id, size in sizes.items():
        if pages + size > _PAGES_AT_ONCE or not portions or len(portions[-1]) == _NODES_AT_ONCE:
            portions.append([])
            pages = 0
        portions[-1].append(node_id)
        pages += size
    return portions


async def replace_entries(store: Store, replacements: Sequence[Replacement]) -> list[bool]:
    """Put counts in place of the entries that were read. False means that someone else has replaced those."""
    arguments: list[object] = []
    for node_id, entries, counts in replacements:
        arguments += (
            node_id,
            len(entries),
            digest(entries[0] + entries[-1] if entries else b""),
            encode_counts(counts),
        )
    return list(map(bool, await store.run("compact", SMALL_WRITES, *arguments)))


async def compact_due(store: Store, waited_seconds: float = _DUE_AFTER_SECONDS) -> bool:
    """Compact some of the nodes that are due, and say whether there were any."""
    due_by = (await store.summary()).now - waited_seconds
    async with store.redis() as client:
        due = await client.zrangebyscore(store.key("due-counts"), 0, due_by, 0, _NODES_AT_ONCE)
        sizes = await client.hmget(store.key("node-sizes"), due) if due else []
    for nodes in in_portions({node.decode(): int(size or 0) for node, size in zip(due, sizes, strict=True)}):
        _, lists = await store.read(*reading_counts(store, nodes))
        sums = await asyncio.to_thread(sum_encoded_lists, lists)
        await replace_entries(store, list(map(Replacement, nodes, lists, sums, strict=True)))
    return bool(due)
