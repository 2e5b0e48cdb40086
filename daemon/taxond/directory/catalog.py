"""A worker's copy of the index, as arrays, so that listing and searching a million pages takes milliseconds."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from taxond.directory.entries import EntryStatus
from taxond.directory.rows import HEAD_TYPE, SEARCH_WORDS, STATUSES, query_hashes
from taxond.directory.slots import Slots
from taxond.store.connection import Store
from taxond.store.mirror import Follower
from taxond_core.kernel import Array, kernel

# A page is unsure if it is unplaced, or if its first node is less likely than this.
UNSURE_BELOW = 0.5
_HEAD_BYTES = HEAD_TYPE.itemsize
_ROW_TYPE = np.dtype([("head", HEAD_TYPE), ("words", "<u4", SEARCH_WORDS)])
_EMPTY = len(STATUSES)


class Query(NamedTuple):
    """Which pages to find. A part that is left out does not narrow them."""

    # Node hashes. Any of these is among the page's nodes; or is the one that ranks first.
    nodes: Array | None = None
    first_nodes: Array | None = None
    statuses: Collection[EntryStatus] = ("assigned", "unplaced", "labelled", "pending")
    # Whole words of the title or the URL, or a whole URL.
    search: str = ""
    unsure: bool = False
    dismissed: bool | None = None


class Catalog(Follower):
    """A page has a slot, which indexes every array. Call `catch_up` first for answers as of now."""

    def __init__(self, store: Store) -> None:
        super().__init__(store, "index")
        self._slots = Slots()
        self._rows = self._room = np.zeros(0, _ROW_TYPE)
        self._status = np.zeros(0, np.uint8)
        # Pages share far fewer sets of nodes than there are pages, so each set has a number.
        self._node_set = np.zeros(0, np.int32)
        self._set_numbers: dict[bytes, int] = {}
        # The hashes of all sets' nodes in a row, and the number of the set that each is in.
        self._members, self._member_sets = bytearray(), bytearray()

    def __len__(self) -> int:
        return len(self._slots)

    @property
    def heads(self) -> Array:
        return self._rows["head"]

    def keys(self) -> Iterable[bytes]:
        return self.keys_at(self._slots.used)

    def keys_at(self, slots: Array) -> list[bytes]:
        return self._slots.keys_at(slots)

    def slots_of(self, keys: Iterable[bytes]) -> Array:
        """A page that the index lacks is left out."""
        slots = self._slots.find(keys)
        return np.asarray(slots[slots >= 0], np.intp)

    async def read[T](self, work: Callable[[Catalog], T]) -> T:
        """Catch up, and then run a query in a thread, while nothing changes."""
        await self.catch_up()
        async with self._lock:
            return await asyncio.to_thread(work, self)

    def find(self, query: Query) -> Array:
        """The slots of the matching pages, in no order."""
        matches = np.array([status in query.statuses for status in STATUSES] + [False])[self._status]
        if query.nodes is not None:
            wanted = np.zeros(len(self._set_numbers) + 1, bool)
            hashes, sets = self._memberships()
            wanted[sets[np.isin(hashes, query.nodes)]] = True
            matches &= wanted[self._node_set]
        slots = np.flatnonzero(matches)
        if query.search.strip():
            words, url = query_hashes(query.search)
            slots = slots[_has_words(self._rows["words"], slots, words) | (self.heads["url"][slots] == (url or -1))]
        if query.unsure:
            status, is_doubted = self._status[slots], self.heads["probability"][slots] < UNSURE_BELOW
            slots = slots[
                (status == STATUSES.index("unplaced")) | (is_doubted & (status == STATUSES.index("assigned")))
            ]
        if query.dismissed is not None:
            slots = slots[self.heads["dismissed"][slots] == query.dismissed]
        if query.first_nodes is not None:
            slots = slots[np.isin(self.heads["first"][slots], query.first_nodes)]
        return slots

    def with_urls(self, urls: Iterable[str]) -> Array:
        """The slots of the pages whose URLs have the same words as one of these."""
        hashes = [found for url in urls if (found := query_hashes(url)[1])]
        return np.flatnonzero(np.isin(self.heads["url"], hashes) & (self._status != _EMPTY))

    def newest(self, slots: Array, count: int, oldest: bool = False) -> Array:
        """So many of the slots, in order. Pages that were read together keep the order of their entries."""
        ages = self.heads["seen_at"][slots] * (1 if oldest else -1)
        if 0 < count < len(slots):
            near = ages <= np.partition(ages, count - 1)[count - 1]
            slots, ages = slots[near], ages[near]
        order = np.lexsort((self.heads["partition"][slots], -self.heads["offset"][slots], ages))
        return np.asarray(slots[order[:count]])

    def node_sets(self) -> tuple[Array, Array, Array]:
        """Node hashes, the number of a set that each is in, and each set's pages by status."""
        width = _EMPTY + 1
        pages = np.bincount(self._node_set * width + self._status, minlength=(len(self._set_numbers) + 1) * width)
        return *self._memberships(), pages.reshape(-1, width)

    def totals(self) -> dict[EntryStatus, int]:
        return dict(zip(STATUSES, np.bincount(self._status, minlength=_EMPTY).tolist(), strict=False))

    def put(self, keys: Sequence[bytes], values: Sequence[bytes | None]) -> None:
        latest, fixed, node_sets = dict(zip(keys, values, strict=True)), [], []
        freed = self._slots.release([key for key, row in latest.items() if row is None])
        self._status[freed], self._rows[freed] = _EMPTY, 0
        slots = self._slots.assign([key for key, row in latest.items() if row is not None])
        for row in filter(None, latest.values()):
            end = _HEAD_BYTES + 4 * row[_HEAD_BYTES - 1]
            fixed.append(row[:end].ljust(_ROW_TYPE.itemsize, b"\0"))
            node_sets.append(self._set_numbers.get(row[end:]) or self._new_set(row[end:]))
        if self._slots.capacity > len(self._rows):
            self._grow(self._slots.capacity)
        rows = np.frombuffer(b"".join(fixed), _ROW_TYPE)
        self._rows[slots], self._status[slots], self._node_set[slots] = rows, rows["head"]["status"], node_sets

    def _grow(self, size: int) -> None:
        if size > len(self._room):
            # Memory that has not been written to costs nothing, and copying the rows briefly doubles them.
            self._room = np.zeros(4 * size, _ROW_TYPE)
            self._room[: len(self._rows)] = self._rows
        self._rows, more = self._room[:size], size - len(self._rows)
        self._status = np.pad(self._status, (0, more), constant_values=_EMPTY)
        self._node_set = np.pad(self._node_set, (0, more))

    def _new_set(self, codes: bytes) -> int:
        number = self._set_numbers[codes] = len(self._set_numbers) + 1
        self._members += codes
        self._member_sets += number.to_bytes(4, "little") * (len(codes) // 8)
        return number

    def _memberships(self) -> tuple[Array, Array]:
        return np.frombuffer(bytes(self._members), "<u8"), np.frombuffer(bytes(self._member_sets), "<i4")


@kernel
def _has_words(words: Array, slots: Array, wanted: Array) -> Array:
    found = np.zeros(len(slots), np.bool_)
    for at, slot in enumerate(slots):
        matched = 0
        for column in range(SEARCH_WORDS):
            word = words[slot, column]
            if word == 0:
                break
            for other in wanted:
                matched += word == other
        found[at] = 0 < len(wanted) <= matched
    return found
