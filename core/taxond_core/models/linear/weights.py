"""The units' weights as workers read them, and the margins that they give a page.

A rare feature's weights are a list in an inverted index. A common feature's list would take too long to read, so its
weights are looked up unit by unit, in a small hash table that each unit has.
"""

from typing import Any, NamedTuple

import numpy as np

from taxond_core.arrays.sparse import Sparse
from taxond_core.arrays.threads import on_all_cores
from taxond_core.kernel import Array, inline, kernel, offsets, prefetch
from taxond_core.models.linear.features import LARGEST_BAG
from taxond_core.models.linear.postings import (
    VALUE_STEPS,
    Index,
    accumulate,
    drain,
    padded,
    posting_of,
    with_dense_lists,
)

# A feature with weights in more units than this is common, which bounds the cost of a page.
_LONGEST_LIST = 192
# A bucket that overflows loses its smallest weight, so a lookup never has to branch.
_BUCKET_SLOTS, _BUCKET_LOAD = 4, 2.7
# A slot is 16 bits. The high 9 are from the feature's hash, so one lookup in 200 finds another feature's weight. The
# low 7 are the signed square root of the weight's share of the feature's largest, which keeps small weights apart.
_ROOT_BITS, _ROOT_STEPS = 7, 63
_ROOTS = np.arange(-_ROOT_STEPS, _ROOT_STEPS + 1) / _ROOT_STEPS
# The last is for no weight. A slot of all ones is empty, and so never hides another with the same tag.
_STEPS_OF_ROOT = np.append(_ROOTS * np.abs(_ROOTS) * VALUE_STEPS, 0).astype(np.float32)
_NO_ROOT, _EMPTY_SLOT = len(_ROOTS), 0xFFFF


class Weights(NamedTuple):
    rare: Index
    is_common: Array  # for each feature
    # For each unit, the buckets of its table.
    table_starts: Array
    tables: Array


_NONE = np.zeros(0)
NO_WEIGHTS = Weights(Index(_NONE, _NONE, _NONE, 0), _NONE, _NONE, _NONE)


def pack_weights(runs: list[Sparse], step: float, feature_count: int) -> Weights:
    """From runs of units by features, in multiples of `step`. Each run leaves the list once it is packed."""
    lengths, scales = np.zeros(feature_count, np.uint32), np.zeros(feature_count, np.float32)
    for run in runs:
        _measure(run, lengths, scales)
    is_common = lengths > _LONGEST_LIST
    sizes, tables = zip(*on_all_cores(lambda run: _tables_of(run, is_common, scales), runs), strict=True)
    starts = offsets(np.where(is_common, 0, lengths)).astype(np.uint32)
    rare, ends = Index(starts, scales, np.empty(starts[-1], np.uint32), 0), starts.copy()
    while runs:
        run = runs.pop(0)
        _post(run, is_common, rare, ends)
        rare = rare._replace(width=rare.width + run.height)
    scales *= step
    return Weights(with_dense_lists(rare), is_common, offsets(np.concatenate(sizes)), np.concatenate(tables))


@inline
def _hash(feature: Any) -> Any:
    hashed = np.uint64(feature) * np.uint64(0x9E3779B97F4A7C15)
    return (hashed ^ hashed >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(32)


@inline
def _tag(hashed: Any) -> Any:
    return np.uint16(hashed << np.uint64(_ROOT_BITS))


@inline
def _bucket(hashed: Any, buckets: Any) -> Any:
    return (hashed * np.uint64(buckets) >> np.uint64(32)) * np.uint64(_BUCKET_SLOTS)


@inline
def _table_of(table_starts: Array, unit: Any) -> Any:
    """Where the unit's table starts, and how many buckets it has."""
    first = np.uint64(table_starts[np.uint64(unit)])
    return first, (np.uint64(table_starts[np.uint64(unit + 1)]) - first) // np.uint64(_BUCKET_SLOTS)


@kernel
def _measure(run: Sparse, lengths: Array, scales: Array) -> None:
    _, features, values = run
    for at in range(len(features)):
        lengths[features[at]] += 1
        scales[features[at]] = max(scales[features[at]], abs(np.float32(values[at])) * np.float32(1 / VALUE_STEPS))


@kernel
def _post(run: Sparse, is_common: Array, rare: Index, ends: Array) -> None:
    """Append the run's units to the lists. `ends` says how far each list has been filled."""
    starts, features, values = run
    for unit in range(len(starts) - 1):
        for at in range(np.uint64(starts[unit]), np.uint64(starts[unit + 1])):
            feature = features[at]
            if not is_common[feature]:
                rare.postings[ends[feature]] = posting_of(rare.width + unit, values[at], rare.scales[feature])
                ends[feature] += 1


@kernel
def _tables_of(run: Sparse, is_common: Array, scales: Array) -> tuple[Array, Array]:
    """The size of each unit's table, and the tables one after the other."""
    starts, features, values = run
    sizes = np.zeros(len(starts) - 1, np.int64)
    for unit in range(len(sizes)):
        entries = 0
        for at in range(np.uint64(starts[unit]), np.uint64(starts[unit + 1])):
            entries += is_common[features[at]]
        sizes[unit] = _BUCKET_SLOTS * np.ceil(entries / _BUCKET_LOAD)
    tables, first = np.full(sizes.sum(), _EMPTY_SLOT, np.uint16), 0
    for unit in range(len(sizes)):
        held = np.zeros(sizes[unit], np.float32)
        for at in range(np.uint64(starts[unit]), np.uint64(starts[unit + 1])):
            feature, size = features[at], abs(np.float32(values[at]))
            if is_common[feature]:
                hashed = _hash(feature)
                slot = bucket = int(np.int64(_bucket(hashed, sizes[unit] // _BUCKET_SLOTS)))
                for other in range(bucket + 1, bucket + _BUCKET_SLOTS):
                    slot = other if held[other] < held[slot] else slot
                if size > held[slot]:
                    root = np.sign(values[at]) * np.sqrt(size / (scales[feature] * np.float32(VALUE_STEPS)))
                    steps = np.uint16(root * np.float32(_ROOT_STEPS) + np.float32(_ROOT_STEPS + 0.5))
                    tables[first + slot], held[slot] = _tag(hashed) | steps, size
        first += sizes[unit]
    return sizes, tables


@kernel
def add_margins(rows: Sparse, weights: Weights, wanted: Sparse) -> None:
    """Add each page's score to its entries in `wanted`, whose columns are units. Those newer than the base get none."""
    starts, units, margins = wanted
    rare, is_common, table_starts, tables = weights
    sums = np.zeros(padded(rare.width), np.float32)
    found, values = np.empty(len(sums) + 1, np.uint32), np.empty(len(sums) + 1, np.float32)
    hashes, factors = np.empty(LARGEST_BAG, np.uint64), np.empty(LARGEST_BAG, np.float32)
    dense = rare.postings.view(np.int8)
    for page in range(len(starts) - 1):
        touched, count = accumulate(rows, page, rare, dense, sums), np.uint64(0)
        if len(tables):
            for at in range(rows.starts[page], rows.starts[page + 1]):
                feature = rows.columns[at]
                hashes[count], factors[count] = _hash(feature), rows.values[at] * rare.scales[feature]
                count += np.uint64(is_common[feature])
        for at in range(np.uint64(starts[page]), np.uint64(starts[page + 1])):
            if units[at] >= rare.width:
                continue
            # The tables are far larger than the cache, so a later unit's buckets are fetched ahead.
            ahead = units[min(np.int64(at) + 2, starts[page + 1] - 1)]
            first, buckets = _table_of(table_starts, ahead if ahead < rare.width else units[at])
            for entry in range(count):
                prefetch(tables, np.int64(first + _bucket(hashes[entry], buckets)))
            first, buckets = _table_of(table_starts, units[at])
            margin = sums[units[at]]
            for entry in range(count if buckets else np.uint64(0)):
                bucket, tag = first + _bucket(hashes[entry], buckets), _tag(hashes[entry])
                # Only a slot with the same tag leaves a number small enough to be a root.
                root = np.uint16(_NO_ROOT)
                for slot in range(_BUCKET_SLOTS):
                    root = min(root, np.uint16(tables[bucket + np.uint64(slot)] ^ tag))
                margin += factors[entry] * _STEPS_OF_ROOT[root]
            margins[at] += margin
        if touched * 16 > len(sums):
            sums[:] = 0
        else:
            drain(rows, page, rare, touched, sums, found, values)
