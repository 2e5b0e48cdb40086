"""Fits naive Bayes. Its weights follow from the statistics alone."""

import numpy as np

from taxond_core.arrays.numbering import Numbering
from taxond_core.arrays.sparse import Matrix, from_scipy
from taxond_core.counts.subsets import select_features
from taxond_core.kernel import Array, row_numbers
from taxond_core.models.counting_fit import count_features
from taxond_core.models.naive_bayes.scorer import NaiveBayesScorer
from taxond_core.models.training import Trainer

FEWEST_OCCURRENCES = 4


class NaiveBayesTrainer(Trainer):
    def fit(self, absent: Array, is_last_trial: bool = False) -> NaiveBayesScorer:
        data, measure, vector_size = self.data.without(absent), self.options.measure, self.options.vector_size
        stop_words, keys, by_node, _ = count_features(data, NaiveBayesScorer.longest_sequence, FEWEST_OCCURRENCES)
        selected = select_features(by_node, data.path_matrix, measure or "odds-ratio", vector_size or 1.0)
        by_unit = by_node.summed(data.path_matrix)
        prior = np.log(np.maximum(by_unit.sizes, 0.5) / np.maximum(by_node.sizes.sum() - by_unit.sizes, 0.5))
        weights = log_likelihood_ratios(by_unit.occurrences, by_node.occurrences.sum(axis=0), selected)
        return NaiveBayesScorer(stop_words, Numbering(keys), from_scipy(weights.T), prior.astype(np.float32))


def log_likelihood_ratios(in_positives: Matrix, in_all: Array, selected: Matrix) -> Matrix:
    """log P(W|pos) / P(W|neg) for the selected pairs of a unit and a feature, by Laplace's estimate."""
    positive_totals = in_positives.sum(axis=1)
    ratios = selected.astype(float)
    # Each pair's count plus 1, which also keeps the pairs that no positive page has.
    ratios = ratios.multiply(in_positives).tocsr() + ratios
    unit, vocabulary = row_numbers(ratios.indptr), len(in_all)
    if_positive = ratios.data / (positive_totals[unit] + vocabulary)
    if_negative = (in_all[ratios.indices] - ratios.data + 2) / (in_all.sum() - positive_totals[unit] + vocabulary)
    ratios.data = np.log(if_positive / if_negative)
    return ratios
