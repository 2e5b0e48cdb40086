"""Gives 64-bit hashes dense numbers, through an open-addressing table beside the array of the keys.

A slot of the table is 32 bits, and 0 if it is empty. Its low bits hold a key's number plus 1. The bits to spare are
from the key, so that most other keys are passed over without being read.
"""

from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np

from taxond_core.kernel import Array, inline, kernel, prefetch

_LOOK_AHEAD = 12


class Numbering(msgspec.Struct, eq=False, dict=True):
    """Distinct keys, each of which has its place as its number. The table that finds them is made on first use."""

    keys: Array

    @cached_property
    def _table(self) -> Array:
        return lookup_table(self.keys)

    def numbers_of(self, keys: Array) -> Array:
        """Each key's number, or -1."""
        return look_up(self._table, self.keys, keys)

    def ready(self) -> Self:
        """Make the table now, so that no look-up has to wait for it."""
        self.numbers_of(self.keys[:0])
        return self

    def only(self, kept: Array) -> Numbering:
        """The same numbers for the kept keys, and none for the others."""
        return _Subset(self.keys, self, np.append(kept, False))


class _Subset(Numbering, eq=False):
    whole: Numbering
    is_kept: Array

    def numbers_of(self, keys: Array) -> Array:
        numbers = self.whole.numbers_of(keys)
        return np.where(self.is_kept[numbers], numbers, -1)


def number(keys: Array) -> tuple[Array, Array]:
    """The distinct keys in order of first appearance, and each key's place among them."""
    distinct, numbers = np.empty(len(keys), np.uint64), np.empty(len(keys), np.uint32)
    done = count = 0
    while done < len(keys):
        # The table grows in steps, because one sized for every key would mostly hold cache misses.
        table = lookup_table(distinct[:count], max(len(keys) // 4, 2 * count, 1024))
        done, count = _number(keys, done, count, table, distinct, numbers)
    return distinct[:count].copy(), numbers


def lookup_table(distinct: Array, room: int = 0) -> Array:
    """A table of these keys, which has room for so many in all."""
    table = np.zeros(1 << (max(room, len(distinct)) * 2).bit_length(), np.uint32)
    enter(table, distinct, np.arange(len(distinct)))
    return table


@inline
def _home(table: Array, key: Any) -> Any:
    return (key >> np.uint64(8)) & np.uint64(len(table) - 1)


@inline
def _tag(table: Array, key: Any) -> Any:
    return (key >> np.uint64(32)) & ~np.uint64(len(table) - 1)


@inline
def find(table: Array, distinct: Array, key: Any) -> tuple[Any, Any]:
    """The key's slot and its number, or else the empty slot where it belongs and -1."""
    slot, tag, size = _home(table, key), _tag(table, key), np.uint64(len(table))
    while table[slot]:
        counted = np.uint64(table[slot]) ^ tag
        if counted < size and distinct[counted - np.uint64(1)] == key:
            return slot, np.int64(counted) - 1
        slot = (slot + np.uint64(1)) & (size - np.uint64(1))
    return slot, np.int64(-1)


@inline
def _look_ahead(table: Array, distinct: Array, keys: Array, index: int) -> None:
    prefetch(table, np.int64(_home(table, keys[min(index + 2 * _LOOK_AHEAD, len(keys) - 1)])))
    entry = table[_home(table, keys[min(index + _LOOK_AHEAD, len(keys) - 1)])]
    prefetch(distinct, np.int64(entry & np.uint64(len(table) - 1)) - 1)


@kernel
def look_up(table: Array, distinct: Array, keys: Array) -> Array:
    """Each key's number, or -1."""
    numbers = np.empty(len(keys), np.int32)
    for index in range(len(keys)):
        _look_ahead(table, distinct, keys, index)
        numbers[index] = find(table, distinct, keys[index])[1]
    return numbers


@kernel
def enter(table: Array, distinct: Array, numbers: Array) -> None:
    """Enter the keys that have these numbers. Of two equal keys, the later one is found."""
    for index, own in enumerate(numbers):
        prefetch(table, np.int64(_home(table, distinct[numbers[min(index + _LOOK_AHEAD, len(numbers) - 1)]])))
        table[find(table, distinct, distinct[own])[0]] = _tag(table, distinct[own]) | np.uint64(own + 1)


@kernel
def _number(keys: Array, first: int, count: int, table: Array, distinct: Array, numbers: Array) -> tuple[int, int]:
    for index in range(first, len(keys)):
        _look_ahead(table, distinct, keys, index)
        slot, found = find(table, distinct, keys[index])
        if found < 0:
            if count * 8 >= len(table) * 5:
                return index, count
            table[slot], distinct[count] = _tag(table, keys[index]) | np.uint64(count + 1), keys[index]
            found, count = count, count + 1
        numbers[index] = found
    return len(keys), count
