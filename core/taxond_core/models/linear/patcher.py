"""Keeps a base of the linear model up to date, at the cost of what changed."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from taxond_core.arrays.layers import Layer, Layers, add_product, layer_of, product, with_layers
from taxond_core.arrays.numbering import number
from taxond_core.arrays.sparse import Sparse, from_lists, row_sums, stacked
from taxond_core.counts.word_counts import Parts, size_of
from taxond_core.kernel import Array, row_numbers
from taxond_core.models import tuning
from taxond_core.models.linear.features import counted_features
from taxond_core.models.linear.profiles import feature_weights, profiles_of
from taxond_core.models.linear.scorer import LinearPatch, LinearScorer, PageVectors
from taxond_core.models.linear.solver import WEIGHT_STEP, Problem, examples_of, solve
from taxond_core.models.revisions import Revision, Row
from taxond_core.text.stop_words import marked_tokens

_NO_NODES, _NO_RESCALES = np.zeros(0, np.int32), np.zeros(0, np.float32)
_SHORTEST = 0.01


class _Batch(NamedTuple):
    """Some rows, with only their own features numbered."""

    picker: Sparse  # picks these rows out of a matrix of all rows
    vectors: PageVectors
    keys: Array
    matrix: Sparse
    # For each feature, how freely a patch moves its weights. It is less for common features.
    freedom: Array

    @property
    def smallest_change(self) -> float:
        features_per_row = max(len(self.matrix.columns) / max(self.matrix.height, 1), 1)
        return float(tuning.PATCHES.smallest_change / np.sqrt(features_per_row))

    @property
    def damped_lengths(self) -> Array:
        """How far each row's own score moves when its dual moves by 1."""
        return row_sums(self.matrix, self.matrix.values**2 * self.freedom[self.matrix.columns])

    def times(self, amounts: Sparse, damped: bool) -> Layer:
        """Features by the columns of `amounts`: the sum of each row's vector times its amounts."""
        entries = self.matrix.take(row_numbers(amounts.starts))
        amount = row_numbers(entries.starts)
        values = entries.values * amounts.values[amount] * (self.freedom[entries.columns] if damped else 1)
        return layer_of(self.keys, entries.columns, amounts.columns[amount], values, self.smallest_change / 4)


class LinearPatcher:
    """It remembers what each row has added to the model, so that it can take that back.

    The exception is a negative example of the base. That added only to the features which its unit had, and taking
    it back would change little. It stays until the next base.
    """

    def __init__(self, scorer: LinearScorer, scales: Array, floors: Array, positive_duals: Sparse) -> None:
        self.scorer, self._floors = scorer, np.append(floors, np.float32(0))
        self._base_scales = np.where(scales > 0, scales, np.float32(1))
        self._greatest_rarity = scorer.rarity.max()
        # Rows by units: the duals of the base, and their changes since, which are signed as their examples are.
        self._base_duals = (Layer(_row_keys(range(positive_duals.height)), positive_duals).ready(),)
        self._duals: Layers = ()
        # Rows by nodes: see `_point`.
        self._pointers: Layers = ()
        self._chance = np.random.default_rng(0)

    def patch(self, revision: Revision) -> LinearPatch:
        """Each step sees the scorer as the steps before it left it."""
        counted, rescales = self._profile_changes(revision)
        unpointed, taken_back = self._take_back(revision.removed)
        steps = [LinearPatch((counted, *unpointed), revision.nodes, rescales, taken_back)]
        self.scorer = self.scorer.patched(steps)
        for rows, are_corrections in zip(_parted(revision), (False, True), strict=True):
            if rows:
                steps.append(self._learn(revision, rows, are_corrections))
                self.scorer = self.scorer.patched(steps[-1:])
        profiles, weights = sum([step.profiles for step in steps], ()), sum([step.weights for step in steps], ())
        return LinearPatch(profiles, revision.nodes, rescales, weights)

    def _profile_changes(self, revision: Revision) -> tuple[Layer, Array]:
        """What the index should hold of the changed nodes now, less what it should have held before."""
        nodes, counts = revision.nodes, revision.counts_before + revision.counts_after
        keys, counted = counted_features(counts)
        numbers = self.scorer.features.numbers_of(keys)
        weights = feature_weights(keys, self.scorer.rarity[numbers])
        profiles, scales = profiles_of(counted, weights, _page_counts(counts))
        indexed = counted.where(profiles.values > self._floors[numbers][profiles.columns])
        is_after, place = np.divmod(row_numbers(indexed.starts), max(len(nodes), 1))
        is_old = nodes < len(self._base_scales)
        base_scales = np.ones(len(nodes), np.float32)
        base_scales[is_old] = self._base_scales[nodes[is_old]]
        changes = (2 * is_after - 1) * indexed.values * weights[indexed.columns] * base_scales[place]
        return layer_of(keys, indexed.columns, nodes[place], changes, 0), scales[len(nodes) :] / base_scales

    def _take_back(self, rows: list[Row]) -> tuple[Layers, Layers]:
        """The changes of the profiles and of the weights that undo these rows."""
        if not rows:
            return (), ()
        batch = self._batch(rows)

        def undoing(added: Layers, damped: bool) -> Layers:
            amounts = product(batch.picker._replace(values=-batch.picker.values), added)
            return (batch.times(amounts, damped),) if len(amounts.columns) else ()

        return undoing(self._pointers, True), undoing(self._base_duals, False) + undoing(self._duals, True)

    def _learn(self, revision: Revision, new_rows: list[Row], are_corrections: bool) -> LinearPatch:
        """Solve for some of the added rows, and for old ones near them, which may answer back."""
        tuned, new = tuning.PATCHES, self._batch(new_rows)
        rivals, affinity = self.scorer.nearest(new.vectors, tuning.PROFILES.rivals)
        rows = new_rows + self._neighbours(revision, new_rows, rivals, affinity)
        batch, labels = self._batch(rows), from_lists([row.nodes for row in rows])
        neighbours = batch.vectors.part(slice(len(new_rows), len(rows)))
        their_rivals, _ = self.scorer.nearest(neighbours, tuning.PROFILES.rivals)
        examples = examples_of(labels, np.vstack([rivals, their_rivals]), revision.units)
        solver, pointers = tuned.solver, list[Layer]()
        if are_corrections:
            pointers.append(self._point(new, labels.part(slice(0, len(new_rows))), rivals, affinity))
            share = tuned.correction_slack * max(float(new.damped_lengths.mean()), _SHORTEST)
            solver = solver._replace(
                positive_slack=share * solver.positive_slack, negative_slack=share * solver.negative_slack
            )
        weights = self._solve(batch, examples, len(revision.units.node), solver, len(new_rows))
        return LinearPatch(tuple(pointers), _NO_NODES, _NO_RESCALES, (weights,))

    def _point(self, batch: _Batch, labels: Sparse, rivals: Array, affinity: Array) -> Layer:
        """Make each row's rare features point to its node, as strongly as the row matches its best rival.

        One page is too little to move a large node's profile, and a copy of a corrected page must still find it.
        """
        row = row_numbers(labels.starts)
        missed = labels.where((rivals[row] != labels.columns[:, None]).all(axis=1))
        row = row_numbers(missed.starts)
        own_match = batch.damped_lengths[row] * self.scorer.rescales[missed.columns]
        amounts = np.divide(affinity.max(axis=1)[row], own_match, out=np.zeros(len(row)), where=own_match > 0)
        self._pointers = with_layers(self._pointers, [layer_of(batch.picker.columns, row, missed.columns, amounts, 0)])
        return batch.times(missed._replace(values=amounts), damped=True)

    def _solve(self, batch: _Batch, examples: Sparse, unit_count: int, solver: tuning.Solver, new_rows: int) -> Layer:
        tuned = tuning.PATCHES
        scores = self.scorer.margins(batch.vectors, examples, unit_count).values + 1
        duals = examples._replace(values=np.zeros(len(scores), np.float32))
        add_product(batch.picker, self._base_duals + self._duals, duals, unit_count)

        # An example that is well on the right side of its margin moves nothing, unless its unit has much to learn.
        is_positive = examples.values > 0
        shortfalls = np.where(is_positive, solver.positive_aim - scores, scores - solver.negative_ceiling)
        is_learning = np.isin(examples.columns, examples.columns[is_positive & (shortfalls > tuned.near_margin)])
        order = np.flatnonzero((shortfalls > -tuned.near_margin) | (duals.values != 0) | is_learning)
        order = order[np.argsort(examples.columns[order], kind="stable")]
        row_of, unit_of, signs = row_numbers(examples.starts)[order], examples.columns[order], examples.values[order]
        units, starts = np.unique(unit_of, return_index=True)
        by_unit = Sparse(np.append(starts, len(order)), row_of.astype(np.uint32), signs)

        # Scaling each feature by a root both before and after solving makes its steps that much shorter.
        roots = np.sqrt(batch.freedom)
        matrix = batch.matrix._replace(values=batch.matrix.values * roots[batch.matrix.columns])
        before = np.abs(duals.values[order])
        problem = Problem(matrix, len(roots), by_unit, duals=before, scores=scores[order])
        weights, after = zip(*solve(problem, solver._replace(smallest_weight=batch.smallest_change)), strict=True)
        change = stacked(weights)
        moved = layer_of(batch.picker.columns, row_of, unit_of, (stacked(after).values - before) * signs, 0)
        self._duals = with_layers(self._duals, [moved])

        changes, smallest = change.values * roots[change.columns] * WEIGHT_STEP, batch.smallest_change
        if (excess := len(changes) - tuned.most_changes_per_page * new_rows) > 0:
            smallest = max(smallest, np.partition(np.abs(changes), excess)[excess])
        return layer_of(batch.keys, change.columns, units[row_numbers(change.starts)], changes, smallest)

    def _batch(self, rows: list[Row]) -> _Batch:
        row_keys = _row_keys([row.number for row in rows])
        picker = Sparse(np.arange(len(rows) + 1), row_keys, np.ones(len(rows), np.float32))
        vectors = self.scorer.vectors(marked_tokens([row.words for row in rows]))
        by_key = vectors.by_key.where(vectors.by_key.values > 0)
        keys, features = number(by_key.columns)
        numbers = self.scorer.features.numbers_of(keys)
        rarity = np.where(numbers >= 0, self.scorer.rarity[numbers] / self._greatest_rarity, np.float32(1))
        return _Batch(picker, vectors, keys, by_key._replace(columns=features), rarity**tuning.PATCHES.rarity_power)

    def _neighbours(self, revision: Revision, new_rows: list[Row], rivals: Array, affinity: Array) -> list[Row]:
        """Old rows of the nodes that the new rows resemble. Without them, a new node would have no negatives."""
        tuned = tuning.PATCHES
        nodes, place = np.unique(rivals[rivals >= 0], return_inverse=True)
        pull = np.bincount(place, affinity[rivals >= 0], len(nodes))
        budget = tuned.neighbours + tuned.neighbours_per_page * len(new_rows)
        quotas = (budget * pull / max(pull.sum(), 1e-9) + self._chance.random(len(nodes))).astype(int)
        wanted = dict(zip(nodes[quotas > 0].tolist(), quotas[quotas > 0].tolist(), strict=True))
        # A leaf that has gained a child has a new branch unit, which must learn the leaf's own pages too.
        wanted |= dict.fromkeys(revision.units.node[revision.growth.retired].tolist(), tuned.neighbours_per_branch)
        samples = [revision.rows.sample(node, most, self._chance) for node, most in wanted.items()]
        found = {row.number: row for sample in samples for row in sample}
        for row in new_rows:
            found.pop(row.number, None)
        return list(found.values())


def _parted(revision: Revision) -> tuple[list[Row], list[Row]]:
    """The added rows that are ordinary, and those that are corrections: relabelled, or labelled one at a time."""
    if len(revision.added) <= tuning.PATCHES.few_rows:
        return [], revision.added
    known = {row.words for row in revision.removed}
    return [row for row in revision.added if row.words not in known], [r for r in revision.added if r.words in known]


def _row_keys(numbers: Iterable[int]) -> Array:
    """Row numbers, spread out as hashes are."""
    return (np.fromiter(numbers, np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)


def _page_counts(counts: list[Parts]) -> Array:
    """A node's counts include its text, which is not a page."""
    return np.array([size_of(parts) - 1 for parts in counts], np.int32)
