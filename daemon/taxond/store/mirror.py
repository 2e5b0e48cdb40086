"""Keeps copies of large hashes in step with Redis, without ever holding Redis for long."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from taxond.store.connection import Command, Snapshot, Store
from taxond.store.pages import decode_record
from taxond_core.pages.examples import NOTHING, Example
from taxond_core.pages.records import PageRecord

_KEY_BYTES = 16


class Follower:
    """Scans a hash once, and then reads only the values whose keys its log lists."""

    def __init__(self, store: Store, name: Literal["records", "index"]) -> None:
        self._store, self._name = store, name
        # The epoch and the log's entry that the copy reflects.
        self._position: tuple[str, str] | None = None
        self._lock = asyncio.Lock()

    def put(self, keys: Sequence[bytes], values: Sequence[bytes | None]) -> None:
        raise NotImplementedError

    def keys(self) -> Iterable[bytes]:
        raise NotImplementedError

    async def catch_up(self, *also: Command) -> Snapshot:
        """Make the copy exactly what Redis held at one moment. The commands are run at that same moment."""
        store, name = self._store, self._name
        async with self._lock:
            while True:
                epoch, entry = self._position = self._position or await self._scan()
                follow = "FOLLOW", store.key(f"{name}-log"), store.key(name), entry
                summary, ((previous, last, joined, values), *replies) = await store.read(follow, *also)
                newest = getattr(summary, f"{name}_entry")
                # The log may have been trimmed past this copy, or Redis may have lost what the copy has seen.
                if summary.epoch != epoch or (newest if previous is None else previous.decode()) != entry:
                    self._position = None
                    continue
                self.put([joined[at : at + _KEY_BYTES] for at in range(0, len(joined), _KEY_BYTES)], values)
                self._position = epoch, last.decode()
                if last.decode() == newest:
                    return Snapshot(summary, replies)

    async def _scan(self) -> tuple[str, str]:
        """The scan sees each value at a different moment. Following the log from its start puts that right."""
        summary, missing, cursor = await self._store.summary(), set(self.keys()), None
        async with self._store.redis() as client:
            while cursor != 0:
                cursor, found = await client.hscan(self._store.key(self._name), cursor or 0, count=2000)
                self.put(list(found), list(found.values()))
                missing.difference_update(found)
        self.put(list(missing), [None] * len(missing))
        return summary.epoch, getattr(summary, f"{self._name}_entry")


class Mirror[T](Follower):
    """What `view` keeps of each page record. It leaves a page out by returning None."""

    def __init__(self, store: Store, view: Callable[[PageRecord], T | None]) -> None:
        super().__init__(store, "records")
        self._view = view
        self.pages: dict[bytes, T] = {}

    def changed(self, key: bytes, before: T | None, after: T | None) -> None:
        """For subclasses."""

    def keys(self) -> Iterable[bytes]:
        return self.pages

    def put(self, keys: Sequence[bytes], values: Sequence[bytes | None]) -> None:
        for key, value in zip(keys, values, strict=True):
            before, after = self.pages.get(key), self._view(decode_record(value)) if value else None
            if after != before:
                if after is None:
                    del self.pages[key]
                else:
                    self.pages[key] = after
                self.changed(key, before, after)


def example_of(record: PageRecord) -> Example | None:
    return None if (example := record.example) is NOTHING else example


async def read_examples(store: Store) -> dict[str, Example]:
    """The learned pages, by id."""
    mirror = Mirror(
        store, lambda record: (record.id, example) if record.id and (example := example_of(record)) else None
    )
    await mirror.catch_up()
    return dict(mirror.pages.values())
