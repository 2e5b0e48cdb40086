"""Numbers the features of a training set, and says how rare each one is."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from taxond_core.arrays.numbering import Numbering, number
from taxond_core.arrays.sparse import Sparse, column_sums, stacked, stacked_from
from taxond_core.arrays.threads import at_once, on_all_cores, stretches
from taxond_core.counts.word_counts import pieces_of
from taxond_core.kernel import Array, offsets
from taxond_core.models import tuning
from taxond_core.models.linear.features import LARGEST_BAG, bag_of, counted_features, is_pair, weigh
from taxond_core.models.training import TrainingSet
from taxond_core.text.stop_words import marked_tokens

# Small enough for the arrays in between to stay in the processor's cache.
_BYTES_AT_ONCE = 1 << 17
# A pair that only one page has teaches nothing.
FEWEST_PAIR_PAGES = 2


class Vectors(NamedTuple):
    features: Numbering
    pages_with: Array  # for each feature
    counted: Sparse  # nodes by features: the pages with each, from the counts
    usual_size: float  # the number of features that few learned pages exceed
    rows: Sparse


def rarity_of(pages_with: Array, pages: int) -> Array:
    """Each feature's weight, and one more, last, for a word that is not in the vocabulary."""
    tuned = tuning.FEATURES
    rarity = np.log(np.float32(pages + 1) / (np.minimum(np.append(pages_with, 0), pages) + 1), dtype=np.float32) + 1
    rarity **= tuned.rarity_power
    rarity[-1] *= tuned.unknown_weight
    return np.asarray(rarity)


def vectors_of(data: TrainingSet) -> Vectors:
    """Single words' figures come from the counts. Pairs are sequences, which only the pages themselves can give.

    The pages are read twice, first for their pairs. That costs less than the memory for keeping what was read.
    """
    pieces = stretches(offsets(list(map(len, data.words))), _BYTES_AT_ONCE)

    def bag(rows: slice) -> Sparse:
        return bag_of(marked_tokens(data.words[rows]), tuning.FEATURES)

    def sizes_and_pairs(rows: slice) -> tuple[Array, Array]:
        starts, keys, _ = bag(rows)
        return np.diff(starts), keys[is_pair(keys)]

    sizes, pairs = zip(*on_all_cores(sizes_and_pairs, pieces), strict=True)
    (pair_keys, pair_pages), (word_keys, counted) = at_once(partial(_repeated, pairs), partial(_counted_words, data))
    del pairs
    keys = np.concatenate([word_keys, pair_keys])
    pages_with = np.concatenate([column_sums(counted, len(word_keys)), pair_pages], dtype=np.float32)
    # Common features come first, so that the entries most often touched share cache lines.
    order = np.argsort(-np.log2(pages_with).astype(np.int8), kind="stable")
    numbers = np.empty(len(keys), np.uint32)
    numbers[order] = np.arange(len(keys))
    counted.columns[:] = numbers[counted.columns]
    features, rarity = Numbering(keys[order]).ready(), rarity_of(pages_with[order], data.size)

    page_sizes, usual_size = np.concatenate(sizes)[data.is_page], float(LARGEST_BAG)
    if len(page_sizes):
        usual_size = max(float(np.quantile(page_sizes, tuning.FEATURES.usual_size_quantile)), 1.0)

    def weighed(rows: slice) -> Sparse:
        found = bag(rows)
        return weigh(found, features.numbers_of(found.columns), rarity, usual_size, tuning.FEATURES)

    return Vectors(features, pages_with[order], counted, usual_size, stacked_from(weighed, pieces))


def _repeated(pairs: Sequence[Array]) -> tuple[Array, Array]:
    """The pairs that enough pages have, in order of first appearance, and how many pages have each."""
    # Most pairs are on one page only. Sorting finds the others without a table of all.
    ordered, gap = np.concatenate(pairs), FEWEST_PAIR_PAGES - 1
    ordered.sort()
    again = ordered[gap:][ordered[gap:] == ordered[:-gap]]
    del ordered
    kept = Numbering(again[np.diff(again, prepend=np.uint64(0)) != 0])
    keys, numbers = number(np.concatenate([some[kept.numbers_of(some) >= 0] for some in pairs]))
    return keys, np.bincount(numbers, minlength=len(keys))


def _counted_words(data: TrainingSet) -> tuple[Array, Sparse]:
    """Each piece is numbered on its own first, so that cores need share nothing."""
    pieces = on_all_cores(lambda nodes: counted_features(data.counts[nodes]), pieces_of(data.counts))
    keys, numbers = number(np.concatenate([own_keys for own_keys, _ in pieces]))
    firsts = offsets([len(own_keys) for own_keys, _ in pieces])
    for first, (_, counted) in zip(firsts, pieces, strict=False):
        counted.columns[:] = numbers[first:][counted.columns]
    return keys, stacked([counted for _, counted in pieces])
