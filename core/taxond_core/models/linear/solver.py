"""Dual coordinate descent on squared hinge loss, one unit at a time.

A unit's weights are a weighted sum of its examples, cut down to its features. They are summed afresh from
those duals at every fit, so they follow any change in word frequencies or in the selected features.
"""

from typing import Any, NamedTuple

import numpy as np

from taxond_core.kernel import Array, inline, kernel, mix, prefetch
from taxond_core.models.linear.features import Rows

# Scores are margins plus 1. A positive example aims for 2, and a negative one for at most NEGATIVE_CEILING.
POSITIVE_AIM, NEGATIVE_CEILING = 2.0, 0.3
# 1 / 2C in the usual notation.
POSITIVE_SLACK, NEGATIVE_SLACK = 0.35, 0.5
_PASSES, _LOOK_AHEAD = 4, 6
_SMALLEST_DUAL, SMALLEST_WEIGHT = 0.03, 0.035


class Examples(NamedTuple):
    """Each unit's positive and negative pages."""

    starts: Array
    pages: Array
    positive: Array
    duals: Array


class Selection(NamedTuple):
    """Each unit's features. With no starts, they are those of its positive pages."""

    starts: Array
    features: Array


@inline
def _add_example(weights: Array, features: Array, values: Array, first: Any, end: Any, amount: Any) -> None:
    for at in range(np.uint64(first), np.uint64(end)):
        weights[features[at]] += amount * values[at]


@inline
def _select(rows: Rows, examples: Examples, selection: Selection, unit: int, place: Array, chosen: Array) -> Any:
    """Number the unit's features from 1 in `place`, list them in `chosen`, and return how many there are."""
    count = 0
    if len(selection.starts):
        for feature in selection.features[selection.starts[unit] : selection.starts[unit + 1]]:
            count += 1
            place[feature], chosen[count] = count, feature
        return count
    starts, features = rows.starts, rows.features
    for example in range(examples.starts[unit], examples.starts[unit + 1]):
        if examples.positive[example]:
            page = examples.pages[example]
            for at in range(np.uint64(starts[page]), np.uint64(starts[page + 1])):
                is_new = place[features[at]] == 0
                chosen[np.uint64(count + 1)] = features[at]
                count += is_new
                place[features[at]] += count * is_new
    return count


@kernel
def solve(
    rows: Rows, examples: Examples, selection: Selection, fresh: Array, revisits: Array, feature_count: int, room: int
) -> Rows:
    """Improve the duals in place, and return each unit's weights, of which there are at most `room`.

    A unit visits its examples from `fresh` pages, and about `revisits[unit]` of the others.
    """
    row_starts, row_features, row_values = rows
    example_starts, pages, positive, duals = examples
    starts = np.zeros(len(example_starts), np.int64)
    out_features, out_values = np.empty(room + 1, np.uint32), np.empty(room + 1, np.float32)
    place, chosen = np.zeros(feature_count, np.uint32), np.empty(feature_count + 2, np.uint32)
    weights = np.zeros(feature_count + 1, np.float32)
    # The examples to visit are copied with only this unit's features, which makes them short and close together.
    features, values = np.empty(len(row_features) + 1, np.uint32), np.empty(len(row_features) + 1, np.float32)
    visits = np.empty((len(row_starts), 3), np.int64)
    written = 0
    for unit in range(len(starts) - 1):
        selected = _select(rows, examples, selection, unit, place, chosen)
        share = revisits[unit] / max(1, example_starts[unit + 1] - example_starts[unit])
        count = end = 0
        for example in range(example_starts[unit], example_starts[unit + 1]):
            # Fetching a page's row from memory takes longer than using it.
            ahead = min(example + _LOOK_AHEAD, len(pages) - 1)
            if duals[ahead] or fresh[pages[ahead]]:
                for line in range(4):
                    prefetch(row_features, row_starts[pages[ahead]] + 16 * line)
                    prefetch(row_values, row_starts[pages[ahead]] + 16 * line)
            page = pages[example]
            visited = fresh[page] or (mix(example, len(pages)) & np.uint64(0xFFFF)) < share * 0x10000
            amount = duals[example] if positive[example] else -duals[example]
            if not visited:
                # Features outside the selection all add to entry 0, which is never read.
                for at in range(np.uint64(row_starts[page]), np.uint64(row_starts[page + (amount != 0)])):
                    weights[place[row_features[at]]] += amount * row_values[at]
                continue
            first = end
            for at in range(np.uint64(row_starts[page]), np.uint64(row_starts[page + 1])):
                local = place[row_features[at]]
                features[np.uint64(end)], values[np.uint64(end)] = local, row_values[at]
                end += local != 0
            if amount:
                _add_example(weights, features, values, first, end, amount)
            visits[count, 0], visits[count, 1], visits[count, 2] = example, first, end
            count += 1
        _descend(visits[:count], features, values, positive, duals, weights)
        for local in range(1, selected + 1):
            out_features[written], out_values[written] = chosen[local], weights[local]
            written += abs(weights[local]) > SMALLEST_WEIGHT
            weights[local], place[chosen[local]] = 0, 0
        starts[unit + 1] = written
    return Rows(starts, out_features[:written], out_values[:written])


@kernel
def _descend(visits: Array, features: Array, values: Array, positive: Array, duals: Array, weights: Array) -> None:
    order = np.arange(len(visits))
    for sweep in range(_PASSES):
        kept = 0
        for turn in range(len(order)):
            pick = turn + np.int64((mix(turn, sweep) & np.uint64(0xFFFFFFFF)) * np.uint64(len(order) - turn) >> 32)
            visit, order[pick] = order[pick], order[turn]
            example, first, end = visits[visit, 0], visits[visit, 1], visits[visit, 2]
            score = length = np.float32(0)
            for at in range(np.uint64(first), np.uint64(end)):
                score += values[at] * weights[features[at]]
                length += values[at] * values[at]
            before = duals[example]
            if positive[example]:
                after = before + (POSITIVE_AIM - score - POSITIVE_SLACK * before) / (length + POSITIVE_SLACK)
            else:
                after = before + (score - NEGATIVE_CEILING - NEGATIVE_SLACK * before) / (length + NEGATIVE_SLACK)
            # An example that is still outside the margin on its second visit is not visited again.
            order[kept] = visit
            kept += sweep == 0 or after > 0
            duals[example] = after if after > _SMALLEST_DUAL else 0
            step = duals[example] - before
            if step:
                _add_example(weights, features, values, first, end, step if positive[example] else -step)
        order = order[:kept]
