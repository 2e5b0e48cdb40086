"""Dual coordinate descent on squared hinge loss, one unit at a time.

A unit's weights are a weighted sum of its examples, cut down to its features. An example's weight in that sum is its
dual. See Hsieh and others, "A dual coordinate descent method for large-scale linear SVM", 2008.
"""

from typing import Any, NamedTuple

import numpy as np

from taxond_core.arrays.sparse import Sparse, from_lists
from taxond_core.arrays.threads import on_all_cores, stretches
from taxond_core.kernel import Array, inline, kernel, mix, prefetch
from taxond_core.models.tuning import Solver
from taxond_core.models.units import Units

_PARTS, _FEWEST_EXAMPLES = 48, 20_000
_LOOK_AHEAD = 6
# Weights are most of a fit's memory, so they are kept in 16 bits, as multiples of this. That reaches to 32.
WEIGHT_STEP, _MOST_STEPS = 2**-10, 2**15 - 1
_NOTHING = from_lists([])


class Trial(NamedTuple):
    """Rows that each unit is first solved without, and the pages that it then scores. Its weights are never kept."""

    is_absent: Array = np.zeros(0, bool)  # for each row
    asked: Sparse = _NOTHING  # the vectors of the pages to score
    margins: Sparse = _NOTHING  # units by those pages; the scores are added to the values
    # Whether each unit goes on to learn the absent rows, which costs far less than solving it again.
    goes_on: bool = True


class Problem(NamedTuple):
    rows: Sparse  # the vectors
    width: int  # how many features there are
    examples: Sparse  # units by rows, with 1 for a positive example and -1 for a negative one
    trial: Trial = Trial()
    # Units by features. With no rows, a unit has the features of its positive examples.
    selection: Sparse = _NOTHING
    # For a patch: each example's dual, and its score under the weights so far, which include that dual. Only the
    # change of the weights is then returned, and it may be in any feature of the unit's examples.
    duals: Array = np.zeros(0, np.float32)
    scores: Array = np.zeros(0, np.float32)


class Solution(NamedTuple):
    """For a run of units."""

    weights: Sparse  # units by features, in steps
    # Units by rows: each example's dual for a patch, and otherwise those of the positive examples that have one.
    duals: Sparse


class _Room(NamedTuple):
    """What solving a run of units works in. NumPy makes it, since it asks the system for large pages of memory."""

    place: Array  # each feature's number within the unit at hand, counted from 1, or 0
    chosen: Array  # the feature with each such number
    weights: Array  # by those numbers
    # The unit's examples, copied with only its features, which makes them short and close together.
    copies: Sparse
    copied: Array  # the example that each copy is of
    found: Sparse  # the run's weights


def solve(problem: Problem, tuned: Solver) -> list[Solution]:
    """The units' solutions, in runs. Any number of cores gives the same."""
    row_sizes, is_patch = np.diff(problem.rows.starts).astype(np.uint16), len(problem.scores) > 0

    def solve_run(units: slice) -> Solution:
        run = _part_of(problem, units)
        entries, selected = _entries_by_unit(run.examples, row_sizes, is_patch)
        selected = np.minimum(np.diff(run.selection.starts) if run.selection.height else selected, run.width)
        most_examples = np.diff(run.examples.starts).max(initial=0)
        room = _Room(
            np.zeros(run.width, np.uint32),
            np.empty(selected.max(initial=0) + 2, np.uint32),
            np.empty(selected.max(initial=0) + 1, np.float32),
            _empty(most_examples, entries.max(initial=0) + 1, np.float32),
            np.empty(most_examples, np.int64),
            _empty(len(entries), selected.sum() + 1, np.int16),
        )
        _solve(run, room, tuned)
        for array in (room.found.columns, room.found.values):
            array.resize(room.found.starts[-1], refcheck=False)
        duals = run.examples._replace(values=run.duals)
        kept = duals if is_patch else duals.where((run.examples.values > 0) & (run.duals > 0))
        return Solution(room.found, kept)

    size = max(len(problem.examples.columns) // _PARTS, _FEWEST_EXAMPLES)
    return on_all_cores(solve_run, stretches(problem.examples.starts, size))


def _part_of(problem: Problem, units: slice) -> Problem:
    """Some of the units, with duals of their own."""
    examples, selection, trial = problem.examples.part(units), problem.selection, problem.trial
    own = slice(problem.examples.starts[units.start], problem.examples.starts[units.stop])
    return problem._replace(
        examples=examples,
        trial=trial._replace(margins=trial.margins.part(units)) if len(trial.is_absent) else trial,
        selection=selection.part(units) if selection.height else selection,
        duals=problem.duals[own].copy() if len(problem.duals) else np.zeros(len(examples.columns), np.float32),
        scores=problem.scores[own],
    )


def _empty(height: int, entries: int, kind: type) -> Sparse:
    return Sparse(np.zeros(height + 1, np.int64), np.empty(entries, np.uint32), np.empty(entries, kind))


@kernel
def _entries_by_unit(examples: Sparse, row_sizes: Array, is_patch: bool) -> tuple[Array, Array]:
    """How many entries each unit's examples have in all, and how many of them can bring it a feature."""
    starts, rows, signs = examples
    entries, selecting = np.zeros(len(starts) - 1, np.int64), np.zeros(len(starts) - 1, np.int64)
    for unit in range(len(entries)):
        for example in range(starts[unit], starts[unit + 1]):
            entries[unit] += row_sizes[rows[example]]
            selecting[unit] += row_sizes[rows[example]] * (is_patch | (signs[example] > 0))
    return entries, selecting


@kernel
def examples_of(labels: Sparse, rivals: Array, units: Units) -> Sparse:
    """Rows by units: 1 for the units of a row's own nodes, and -1 for the other units of its rivals."""
    path_starts, members, _ = units.paths
    room = 0
    for node in labels.columns:
        room += path_starts[node + 1] - path_starts[node]
    for node in rivals.ravel():
        room += path_starts[node + 1] - path_starts[node] if node >= 0 else 0
    starts, found, signs = np.zeros_like(labels.starts), np.empty(room, np.uint32), np.empty(room, np.int8)
    last_row, count = np.zeros(len(units.node), np.int32), 0
    for row in range(len(rivals)):
        own = labels.starts[row + 1] - labels.starts[row]
        for place in range(own + rivals.shape[1]):
            node = np.int64(labels.columns[labels.starts[row] + place]) if place < own else rivals[row, place - own]
            for at in range(path_starts[node], path_starts[node + 1] if node >= 0 else 0):
                if last_row[members[at]] <= row:
                    found[count], signs[count], last_row[members[at]] = members[at], 1 if place < own else -1, row + 1
                    count += 1
        starts[row + 1] = count
    return Sparse(starts, found[:count].copy(), signs[:count].copy())


@kernel
def _solve(problem: Problem, room: _Room, tuned: Solver) -> None:
    place, chosen, weights, _, copied, (starts, out_features, out_values) = room
    example_starts, example_rows, _ = problem.examples
    trial, written = problem.trial, 0
    for unit in range(len(starts) - 1):
        # The present rows' examples come first, and the absent ones' after them.
        first, count = example_starts[unit], example_starts[unit + 1] - example_starts[unit]
        present = count
        for example in range(first, first + count):
            if len(trial.is_absent) and trial.is_absent[example_rows[example]]:
                present -= 1
                copied[present] = example
            else:
                copied[example - first - count + present] = example
        selected = _take_in(problem, unit, room, np.int64(0), present, np.int64(0))
        _descend(problem, room, np.arange(present), tuned.passes, tuned)
        if len(trial.is_absent):
            _score(trial, unit, place, weights, tuned.smallest_weight)
        if trial.goes_on and present < count:
            selected = _take_in(problem, unit, room, present, count, selected)
            visits, kept = np.arange(count), 0
            for copy in range(count):
                visits[kept] = copy
                kept += copy >= present or problem.duals[copied[copy]] > 0
            _descend(problem, room, visits[:kept], tuned.warm_passes, tuned)
        for local in range(1, selected + 1):
            steps = min(max(np.rint(weights[local] / WEIGHT_STEP), -_MOST_STEPS), _MOST_STEPS)
            out_features[written], out_values[written], place[chosen[local]] = chosen[local], steps, 0
            written += (abs(weights[local]) > tuned.smallest_weight) & trial.goes_on
        starts[unit + 1] = written


@inline
def _select(problem: Problem, unit: int, examples: Array, place: Array, chosen: Array, count: Any) -> Any:
    """Number more of the unit's features in `place`, list them in `chosen`, and return how many there are now."""
    selection, (_, rows, signs) = problem.selection, problem.examples
    if len(selection.starts) > 1:
        for feature in selection.columns[selection.starts[unit] : selection.starts[unit + 1]]:
            count += 1
            place[feature], chosen[count] = count, feature
        return count
    starts, features, _ = problem.rows
    for example in examples:
        if signs[example] > 0 or len(problem.scores):
            for at in range(np.uint64(starts[rows[example]]), np.uint64(starts[rows[example] + 1])):
                is_new = place[features[at]] == 0
                chosen[np.uint64(count + 1)] = features[at]
                count += is_new
                place[features[at]] += count * is_new
    return count


@kernel
def _take_in(problem: Problem, unit: int, room: _Room, first: Any, end: Any, selected: Any) -> Any:
    """Add the features of these of the unit's examples to the `selected` ones, and make the examples' copies."""
    (row_starts, row_features, row_values), rows = problem.rows, problem.examples.columns
    place, chosen, weights, (ends, features, values), copied, _ = room
    now_selected = _select(problem, unit, copied[first:end], place, chosen, selected)
    weights[selected + 1 : now_selected + 1] = 0
    written = np.uint64(ends[first])
    for copy in range(first, end):
        # Fetching a row from memory takes longer than using it.
        example = copied[copy]
        prefetch(row_starts, np.int64(rows[min(example + 2 * _LOOK_AHEAD, len(rows) - 1)]))
        ahead = row_starts[rows[min(example + _LOOK_AHEAD, len(rows) - 1)]]
        for line in range(4):
            prefetch(row_features, ahead + 16 * line)
            prefetch(row_values, ahead + 16 * line)
        for at in range(np.uint64(row_starts[rows[example]]), np.uint64(row_starts[rows[example] + 1])):
            local = place[row_features[at]]
            features[written], values[written] = local, row_values[at]
            written += np.uint64(local != 0)
        ends[copy + 1] = written
    return now_selected


@inline
def _score(trial: Trial, unit: int, place: Array, weights: Array, smallest_weight: float) -> None:
    (starts, pages, margins), (page_starts, features, values) = trial.margins, trial.asked
    weights[0] = 0
    for entry in range(starts[unit], starts[unit + 1]):
        for at in range(page_starts[pages[entry]], page_starts[pages[entry] + 1]):
            weight = weights[place[features[at]]]
            margins[entry] += values[at] * weight * (abs(weight) > smallest_weight)


@inline
def _shuffle(order: Array, seed: int) -> None:
    for turn in range(len(order)):
        pick = turn + np.int64((mix(turn, seed) & np.uint64(0xFFFFFFFF)) * np.uint64(len(order) - turn) >> 32)
        order[turn], order[pick] = order[pick], order[turn]


@kernel
def _descend(problem: Problem, room: _Room, order: Array, passes: int, tuned: Solver) -> None:
    """`order` has the copies to visit, and is overwritten."""
    _, _, weights, (starts, features, values), copied, _ = room
    duals, signs, scores = problem.duals, problem.examples.values, problem.scores
    for sweep in range(passes):
        _shuffle(order, sweep)
        kept, last = 0, len(order) - 1
        for turn in range(len(order)):
            # A large unit's copies do not fit in the cache, and fetching them ahead saves two fifths of its time.
            far, near = order[min(turn + 2 * _LOOK_AHEAD, last)], order[min(turn + _LOOK_AHEAD, last)]
            prefetch(starts, far)
            prefetch(copied, far)
            prefetch(duals, copied[near])
            for line in range(2):
                prefetch(features, starts[near] + 16 * line)
                prefetch(values, starts[near] + 16 * line)
            visit = order[turn]
            example, entries = copied[visit], range(np.uint64(starts[visit]), np.uint64(starts[visit + 1]))
            score, length = scores[example] if len(scores) else np.float32(0), np.float32(0)
            for at in entries:
                score += values[at] * weights[features[at]]
                length += values[at] * values[at]
            sign, before = np.float32(signs[example]), duals[example]
            aim = np.float32(tuned.positive_aim if sign > 0 else tuned.negative_ceiling)
            slack = np.float32(tuned.positive_slack if sign > 0 else tuned.negative_slack)
            after = before + (sign * (aim - score) - slack * before) / (length + slack)
            # An example that is still outside the margin on its second visit is not visited again.
            order[kept] = visit
            kept += sweep == 0 or after > 0
            duals[example] = after if after > tuned.smallest_dual else 0
            step = sign * (duals[example] - before)
            if step:
                for at in entries:
                    weights[features[at]] += step * values[at]
        order = order[:kept]
