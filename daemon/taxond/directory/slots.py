"""Gives each page key a place in the catalog's arrays. A dictionary would take five times the memory."""

from collections.abc import Iterable

import numpy as np

from taxond_core.arrays.numbering import enter, look_up, lookup_table
from taxond_core.kernel import Array

_KEY = np.dtype("V16")


class Slots:
    """A key is found by its first half, which is a hash itself. A free slot's key is zero."""

    def __init__(self) -> None:
        self._halves, self._other_halves = np.zeros(0, np.uint64), np.zeros(0, np.uint64)
        self._free = np.zeros(0, np.int64)
        # A released key's entry stays in the table, where it matches nothing, until the table is made anew.
        self._table, self._entries = lookup_table(self._halves), 0

    def __len__(self) -> int:
        return len(self._halves) - len(self._free)

    @property
    def capacity(self) -> int:
        return len(self._halves)

    @property
    def used(self) -> Array:
        return np.flatnonzero(self._halves)

    def keys_at(self, slots: Array) -> list[bytes]:
        return list(np.column_stack([self._halves[slots], self._other_halves[slots]]).view(_KEY).ravel().tolist())

    def find(self, keys: Iterable[bytes]) -> Array:
        """Each key's slot, or -1."""
        return look_up(self._table, self._halves, _halves_of(keys)[0].copy())

    def assign(self, keys: list[bytes]) -> Array:
        """The slots of these distinct keys. One that has none gets a free one."""
        slots = self.find(keys)
        new = np.flatnonzero(slots < 0)
        if (lacking := len(new) - len(self._free)) > 0:
            self._grow(max(lacking, self.capacity // 16))
        taken, self._free = self._free[: len(new)], self._free[len(new) :]
        slots[new], (self._halves[taken], self._other_halves[taken]) = taken, _halves_of(keys)[:, new]
        self._entries += len(new)
        if 2 * max(self._entries, self.capacity) > len(self._table):
            taken, self._table = self.used, lookup_table(self._halves[:0], self.capacity * 5 // 4)
            self._entries = len(taken)
        enter(self._table, self._halves, taken)
        return slots

    def release(self, keys: list[bytes]) -> Array:
        """Free these distinct keys' slots, and return them."""
        slots = self.find(keys)
        slots = slots[slots >= 0]
        if len(slots):
            self._halves[slots], self._free = 0, np.concatenate([slots, self._free])
        return slots

    def _grow(self, more: int) -> None:
        self._free = np.concatenate([self._free, np.arange(self.capacity, self.capacity + more)])
        self._halves, self._other_halves = np.pad(self._halves, (0, more)), np.pad(self._other_halves, (0, more))


def _halves_of(keys: Iterable[bytes]) -> Array:
    return np.frombuffer(b"".join(keys), np.uint64).reshape(-1, 2).T
