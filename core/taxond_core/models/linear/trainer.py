"""Fits a base of the linear model."""

from collections.abc import Callable
from typing import cast

import numpy as np

from taxond_core.arrays.memory import give_back_memory
from taxond_core.arrays.numbering import Numbering
from taxond_core.arrays.sparse import (
    Sparse,
    column_sums,
    from_lists,
    from_scipy,
    stacked,
    stacked_from,
    subtracted,
    transposed,
)
from taxond_core.arrays.threads import stretches
from taxond_core.counts.statistics import Statistics
from taxond_core.counts.subsets import select_features
from taxond_core.counts.tally import OCCURRENCES, PAGES
from taxond_core.counts.word_counts import Parts, pieces_of, size_of
from taxond_core.kernel import Array
from taxond_core.models import tuning
from taxond_core.models.linear.features import counted_features, is_pair
from taxond_core.models.linear.patcher import LinearPatcher
from taxond_core.models.linear.postings import Index, nearest, telling
from taxond_core.models.linear.profiles import feature_weights, index_of, profiles_of
from taxond_core.models.linear.scorer import LinearScorer, PageVectors
from taxond_core.models.linear.solver import WEIGHT_STEP, Problem, Solution, Trial, examples_of, solve
from taxond_core.models.linear.vocabulary import FEWEST_PAIR_PAGES, rarity_of, vectors_of
from taxond_core.models.linear.weights import NO_WEIGHTS, pack_weights
from taxond_core.models.options import ModelOptions
from taxond_core.models.scoring import Scorer
from taxond_core.models.training import Trainer, TrainingSet

_ENTRIES_AT_ONCE = 1 << 18
_NOTHING = from_lists([])


class _TrialScorer(LinearScorer, kw_only=True):
    """It has no weights. Each unit is solved when its scores are asked for, which spares storing them all."""

    solve_for: Callable[[Sparse, Sparse], None]

    def margins(self, vectors: PageVectors, wanted: Sparse, unit_count: int) -> Sparse:
        by_unit = transposed(wanted._replace(values=np.full(len(wanted.columns), -1, np.float32)), unit_count)
        self.solve_for(vectors.by_number, by_unit)
        return transposed(by_unit, wanted.height)


class LinearTrainer(Trainer):
    """The vectors and each unit's examples are made once, and serve the held-out fits as well as the last one."""

    def __init__(self, options: ModelOptions, data: TrainingSet) -> None:
        super().__init__(options, data)
        self._vectors = vectors_of(data)
        self._features, pages_with, counted, _, _ = self._vectors
        self._size = data.size
        give_back_memory()
        self._rarity = rarity_of(pages_with, self._size)
        self._profiles, self._scales, self._floors = self._profiles_of(counted, self._rarity, data.units.pages)
        self._examples = self._choose_examples()
        # The weights of all rows, once they have been solved.
        self._solved: list[Solution] = []

    def fit(self, absent: Array, is_last_trial: bool = False) -> LinearScorer:
        usual_size, rescales = self._vectors.usual_size, np.ones_like(self._scales)
        if absent.any():
            features, rarity, profiles = self._statistics_without(absent)
            parts = features, rarity, usual_size, tuning.FEATURES, profiles, NO_WEIGHTS, rescales
            goes_on = is_last_trial and bool(absent.mean() <= tuning.SOLVER.warm_share) and not self._selects
            return _TrialScorer(
                *parts, solve_for=lambda asked, margins: self._solve(absent, Trial(absent, asked, margins, goes_on))
            )
        if not self._solved:
            self._solve(absent, Trial())
        runs, self._solved = [run.weights for run in self._solved], []
        weights = pack_weights(runs, WEIGHT_STEP, len(self._features.keys))
        return LinearScorer(
            self._features, self._rarity, usual_size, tuning.FEATURES, self._profiles, weights, rescales
        )

    def patcher(self, scorer: Scorer) -> LinearPatcher:
        return LinearPatcher(cast(LinearScorer, scorer), self._scales, self._floors, self._positive_duals)

    def _solve(self, absent: Array, trial: Trial) -> None:
        """The last solve is the peak of a fit's memory, so whatever has served its turn is let go at once."""
        selection = self._selection(absent) if self._selects else _NOTHING
        if trial.goes_on:
            self._vectors = self._vectors._replace(counted=_NOTHING)
            give_back_memory()
        rows, width = self._vectors.rows, len(self._features.keys)
        solved = solve(Problem(rows, width, self._examples, trial, selection), tuning.SOLVER)
        if trial.goes_on:
            self._solved, self._vectors, self._examples = solved, self._vectors._replace(rows=_NOTHING), _NOTHING
            self._positive_duals = transposed(stacked([run.duals for run in solved]), len(absent))

    @property
    def _selects(self) -> bool:
        return self.options.measure is not None or self.options.vector_size is not None

    def _statistics_without(self, absent: Array) -> tuple[Numbering, Array, Index]:
        """The known features, their rarity and the profiles, once the absent rows' counts are subtracted."""
        keys, (_, pages_with, counted, _, rows) = self._features.keys, self._vectors
        lost_rows, pairs = np.flatnonzero(absent), is_pair(keys)
        lost = self._counted(self.data.counts_of(absent), PAGES)
        lost_pairs = np.bincount(rows.take(lost_rows).columns, minlength=len(keys)) * pairs
        pages_with = np.maximum(pages_with - column_sums(lost, len(keys)) - lost_pairs, 0)
        rarity = rarity_of(pages_with, max(self._size - len(self.data.labels.take(lost_rows).columns), 0))
        sizes = self.data.units_without(absent).pages
        profiles, _, _ = self._profiles_of(subtracted(counted, lost, len(keys)), rarity, sizes)
        return self._features.only(pages_with >= np.where(pairs, FEWEST_PAIR_PAGES, 1)), rarity, profiles

    def _profiles_of(self, counted: Sparse, rarity: Array, sizes: Array) -> tuple[Index, Array, Array]:
        profiles, scales = profiles_of(counted, feature_weights(self._features.keys, rarity[:-1]), sizes)
        index, floors = index_of(profiles, len(self._features.keys))
        return index, scales, floors

    def _choose_examples(self) -> Sparse:
        rows, units, tuned = self._vectors.rows, self.data.units, tuning.PROFILES
        rescales = np.ones_like(self._scales)

        def choose(some: slice) -> Sparse:
            strong = telling(rows.part(some), self._profiles, tuned.telling_share)
            rivals, _ = nearest(strong, self._profiles, _NOTHING, rescales, tuned.rivals, tuned.least_share)
            return examples_of(self.data.labels.part(some), rivals, units)

        return transposed(stacked_from(choose, stretches(rows.starts, _ENTRIES_AT_ONCE)), len(units.node))

    def _counted(self, counts: list[Parts], column: int) -> Sparse:
        """Nodes by the features of the vocabulary."""

        def read(nodes: slice) -> Sparse:
            keys, counted = counted_features(counts[nodes], column)
            numbers = self._features.numbers_of(keys)[counted.columns]
            return counted._replace(columns=numbers.astype(np.uint32)).where(numbers >= 0)

        return stacked_from(read, pieces_of(counts))

    def _selection(self, absent: Array) -> Sparse:
        """Each unit's features by the chosen measure."""
        data, keys, rows = self.data.without(absent), self._features.keys, self._vectors.rows
        present = rows.take(np.flatnonzero(~absent))
        pairs = present.where(is_pair(keys)[present.columns]).to_scipy(len(keys)).astype(bool)
        pair_pages = data.label_matrix.T.tocsr().astype(np.float32) @ pairs
        pages, occurrences = (self._counted(data.counts, column).to_scipy(len(keys)) for column in (PAGES, OCCURRENCES))
        by_node = Statistics.of(list(map(size_of, data.counts)), pages + pair_pages, occurrences + pair_pages)
        measure, vector_size = self.options.measure or "odds-ratio", self.options.vector_size or 1.0
        return from_scipy(select_features(by_node, data.path_matrix, measure, vector_size))
