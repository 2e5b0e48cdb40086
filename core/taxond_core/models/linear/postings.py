"""An inverted index from features to nodes or units, and the search for the nodes that match a page best.

A posting is 32 bits: a node or unit, and a signed 10-bit fraction of its feature's largest value. Dense lists and
prefetching each save a fifth or more of the time of ranking a page on some data.
"""

from typing import Any, NamedTuple

import numpy as np

from taxond_core.arrays.sparse import Sparse
from taxond_core.kernel import Array, inline, kernel, prefetch

_VALUE_BITS, VALUE_STEPS = 10, 511
# A list with this share of all units is stored as one byte a unit, and read with vector instructions.
_DENSE_SHARE, _DENSE_STEP = 0.1, VALUE_STEPS / 127


class Index(NamedTuple):
    starts: Array
    scales: Array
    postings: Array
    width: int  # how many nodes or units there are


@inline
def posting_of(item: Any, value: Any, scale: Any) -> Any:
    return np.uint32(np.int64(item) << _VALUE_BITS | round(value / scale) + VALUE_STEPS)


@inline
def _item(posting: Any) -> Any:
    return np.uint64(posting) >> np.uint64(_VALUE_BITS)


@inline
def _steps(posting: Any) -> Any:
    return np.float32(np.int32(posting & (1 << _VALUE_BITS) - 1) - np.int32(VALUE_STEPS))


@inline
def padded(width: int) -> int:
    """Vector loops take 32 entries a turn, and whatever is left over one by one."""
    return (width + 31) // 32 * 32


def with_dense_lists(index: Index) -> Index:
    """The same index with its long lists made dense. A list is dense if its bytes are as many as the units."""
    has_long_lists = np.diff(index.starts).max(initial=0) > _DENSE_SHARE * padded(index.width)
    return _filled(index) if has_long_lists else index


@kernel
def _filled(index: Index) -> Index:
    (old_starts, scales, old, _), width = index, padded(index.width)
    starts = np.zeros_like(old_starts)
    for feature in range(len(scales)):
        length = old_starts[feature + 1] - old_starts[feature]
        starts[feature + 1] = starts[feature] + (width // 4 if length > _DENSE_SHARE * width else length)
    postings = np.zeros(starts[-1], np.uint32)
    dense = postings.view(np.int8)
    for feature in range(len(scales)):
        first, is_dense = np.int64(starts[feature]), starts[feature + 1] - starts[feature] == width // 4
        for place, posting in enumerate(old[old_starts[feature] : old_starts[feature + 1]]):
            if is_dense:
                dense[4 * first + np.int64(_item(posting))] = round(_steps(posting) / _DENSE_STEP)
            else:
                postings[first + place] = posting
    return Index(starts, scales, postings, index.width)


def pack_index(by_feature: Sparse, width: int) -> Index:
    """Each feature's values must be positive, the largest first."""
    return with_dense_lists(Index(by_feature.starts.astype(np.uint32), *_packed(by_feature), width))


@kernel
def _packed(by_feature: Sparse) -> tuple[Array, Array]:
    starts, items, values = by_feature
    scales, postings = np.zeros(len(starts) - 1, np.float32), np.empty(len(items), np.uint32)
    for feature in range(len(scales)):
        for at in range(starts[feature], starts[feature + 1]):
            scales[feature] = values[starts[feature]] / VALUE_STEPS
            postings[at] = posting_of(items[at], max(values[at], scales[feature]), scales[feature])
    return scales, postings


@inline
def accumulate(rows: Sparse, page: int, index: Index, dense: Array, sums: Array) -> Any:
    """Add a page's postings to the sums, and return how many there were. `dense` is the postings as bytes."""
    features, values, starts, scales, postings = rows.columns, rows.values, index.starts, index.scales, index.postings
    touched: Any = 0
    width = padded(index.width)
    for at in range(np.uint64(rows.starts[page]), np.uint64(rows.starts[page + 1])):
        prefetch(postings, starts[features[at]])
        prefetch(scales, features[at])
    for at in range(np.uint64(rows.starts[page]), np.uint64(rows.starts[page + 1])):
        feature = np.uint64(features[at])
        first, end = np.uint64(starts[feature]), np.uint64(starts[feature + np.uint64(1)])
        value = values[at] * scales[feature]
        if end - first == width // 4:
            touched, value = touched + len(sums), value * np.float32(_DENSE_STEP)
            for unit in range(np.uint64(width)):
                sums[unit] += value * np.float32(dense[np.uint64(4) * first + unit])
            continue
        touched += np.int64(end - first)
        for posting in range(first, end):
            sums[_item(postings[posting])] += value * _steps(postings[posting])
    return touched


@inline
def drain(rows: Sparse, page: int, index: Index, touched: int, sums: Array, units: Array, values: Array) -> Any:
    """Move the non-zero sums to `units` and `values`, by whichever of two walks is shorter."""
    count = np.uint64(0)
    if touched >= len(sums):
        for unit in range(np.uint64(len(sums))):
            units[count], values[count] = unit, sums[unit]
            count += np.uint64(sums[unit] != 0)
            sums[unit] = 0
        return count
    features, starts, postings = rows.columns, index.starts, index.postings
    for at in range(np.uint64(rows.starts[page]), np.uint64(rows.starts[page + 1])):
        feature = np.uint64(features[at])
        for posting in range(np.uint64(starts[feature]), np.uint64(starts[feature + np.uint64(1)])):
            unit = _item(postings[posting])
            units[count], values[count] = unit, sums[unit]
            count += np.uint64(sums[unit] != 0)
            sums[unit] = 0
    return count


@kernel
def telling(rows: Sparse, index: Index, share: float) -> Sparse:
    """Only the features that can add to a match at least this share of what the row's strongest can."""
    old_starts, features, values = rows
    starts, kept, kept_values = np.zeros_like(old_starts), np.empty_like(features), np.empty_like(values)
    strengths, count = np.empty_like(values), 0
    for at, feature in enumerate(features):
        strengths[at] = values[at] * index.scales[feature]
    for row in range(len(starts) - 1):
        strongest = np.float32(0)
        for at in range(old_starts[row], old_starts[row + 1]):
            strongest = max(strongest, strengths[at])
        for at in range(old_starts[row], old_starts[row + 1]):
            kept[count], kept_values[count] = features[at], values[at]
            count += strengths[at] >= share * strongest
        starts[row + 1] = count
    return Sparse(starts, kept[:count], kept_values[:count])


@kernel
def nearest(
    rows: Sparse, profiles: Index, added: Sparse, rescales: Array, most: int, least_share: float
) -> tuple[Array, Array]:
    """For each page, the nodes whose profiles it matches best, in no order, and how well.

    `added` has no rows, or else what patches add to each page's matches. Each node's sum is then rescaled.
    """
    pages = len(rows.starts) - 1
    nodes, affinity = np.full((pages, most), -1, np.int32), np.zeros((pages, most), np.float32)
    sums = np.zeros(padded(len(rescales)), np.float32)
    found, values = np.empty(len(sums) + 1, np.uint32), np.empty(len(sums) + 1, np.float32)
    picked, dense = np.empty(len(sums) + 1, np.uint32), profiles.postings.view(np.int8)
    for page in range(pages):
        first, end = (added.starts[page], added.starts[page + 1]) if len(added.starts) > 1 else (0, 0)
        for at in range(first, end):
            sums[added.columns[at]] += added.values[at]
        touched = accumulate(rows, page, profiles, dense, sums)
        matches = drain(rows, page, profiles, touched, sums, found, values)
        for at in range(first, end):
            node = added.columns[at]
            found[matches], values[matches], sums[node] = node, sums[node], 0
            matches += np.uint64(values[matches] != 0)
        for at in range(matches):
            values[at] *= rescales[found[at]]
        # Bisection narrows down the value that `most` nodes exceed. Unlike sorting, it hardly branches.
        high = np.float32(0)
        for at in range(matches):
            high = max(high, values[at])
        low = middle = high * np.float32(least_share)
        for _ in range(12):
            above = np.int32(0)
            for at in range(matches):
                above += np.int32(values[at] > middle)
            low, high = (middle, high) if above > most else (low, middle)
            if above == most or low == high:
                break
            middle = (low + high) * np.float32(0.5)
        count = 0
        for at in range(matches):
            picked[count] = at
            count += values[at] > high
        for at in range(matches if count < most and low < high else np.uint64(0)):
            picked[count] = at
            count += low < values[at] <= high
        for rank in range(min(count, most)):
            nodes[page, rank], affinity[page, rank] = found[picked[rank]], values[picked[rank]]
    return nodes, affinity
