"""The first step of fitting a paper's model: from a training set to its features and their statistics."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from taxond_core.arrays.numbering import Numbering, number
from taxond_core.arrays.sparse import Matrix
from taxond_core.counts.statistics import Statistics
from taxond_core.counts.tally import OCCURRENCES, PAGES
from taxond_core.counts.word_counts import size_of, tally_of_parts
from taxond_core.kernel import Array, row_numbers
from taxond_core.models.sequences import count_sequences, frequent_sequences, proper_words
from taxond_core.models.training import TrainingSet
from taxond_core.text.stop_words import stop_words_for


class CountedFeatures(NamedTuple):
    stop_words: Array
    keys: Array
    by_node: Statistics
    frequencies: Matrix  # rows by features


def count_features(data: TrainingSet, longest: int, fewest_occurrences: int) -> CountedFeatures:
    """Single words and their figures come from the counts. Only longer sequences are counted on the pages."""
    stop_words, (_, tokens, numbers) = stop_words_for(data.tokens), tally_of_parts(data.counts)
    proper, keys = proper_words(tokens, stop_words)
    words, word = number(keys)
    places, shape = (row_numbers(tokens.starts)[proper], word), (len(data.counts), len(words))
    pages, occurrences = (
        sparse.csr_array((np.maximum(numbers[proper, column], 0), places), shape) for column in (PAGES, OCCURRENCES)
    )
    frequent = np.flatnonzero(occurrences.sum(axis=0) >= fewest_occurrences)

    sequences = frequent_sequences(data.tokens, stop_words, longest, fewest_occurrences, Numbering(words[frequent]))
    keys = np.concatenate([words[frequent], sequences])
    frequencies = count_sequences(data.tokens, stop_words, longest, Numbering(keys)).to_scipy(len(keys))
    rows_of_nodes, longer = data.label_matrix.T.tocsr().astype(float), frequencies[:, len(frequent) :]
    pages = sparse.hstack([pages[:, frequent], rows_of_nodes @ longer.astype(bool)], format="csr")
    occurrences = sparse.hstack([occurrences[:, frequent], rows_of_nodes @ longer], format="csr")
    by_node = Statistics.of(list(map(size_of, data.counts)), pages, occurrences)
    return CountedFeatures(stop_words, keys, by_node, frequencies)
