"""Sparse matrices, layers and counts, each against plain arithmetic."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from sample_pages import count_words
from taxond_core.arrays.layers import add_product, layer_of, product, with_layers
from taxond_core.arrays.sparse import from_scipy, transposed
from taxond_core.counts.word_counts import NO_COUNTS, encode_counts, sum_encoded, total


def random_matrix(height, width, density, chance):
    return sparse.random_array((height, width), density=density, rng=chance, dtype=np.float32)


def test_a_transposed_matrix_is_scipys():
    matrix = random_matrix(3000, 700, 0.3, np.random.default_rng(0))
    for ours, theirs in zip(transposed(from_scipy(matrix), 700), from_scipy(matrix.T), strict=True):
        assert np.array_equal(ours, theirs)


def test_layers_stay_few_and_multiply_as_their_sum_does():
    chance, layers, exact = np.random.default_rng(0), (), np.zeros((300, 2000))
    keys = chance.integers(1, 2**63, 300).astype(np.uint64)
    for density in [0.5, *[0.002] * 60]:
        change = random_matrix(300, 2000, density, chance)
        layers = with_layers(layers, [layer_of(keys, change.row, change.col, change.data, 0)])
        exact += change.toarray()
    assert 1 < len(layers) <= 3
    pages, wanted = random_matrix(9, 300, 0.1, chance), from_scipy(random_matrix(9, 2000, 0.005, chance))
    by_key = from_scipy(pages)._replace(columns=keys[from_scipy(pages).columns])
    assert product(by_key, layers).to_scipy(2000).toarray() == pytest.approx(pages @ exact, abs=1e-4)
    wanted.values[:] = 0
    add_product(by_key, layers, wanted, 2000)
    rows = np.repeat(range(9), np.diff(wanted.starts))
    assert wanted.values == pytest.approx((pages @ exact)[rows, wanted.columns], abs=1e-4)


FIELD = st.lists(st.sampled_from([b"red", b"green", b"7", "北京".encode()]), max_size=4).map(b" ".join)
PAGES = st.lists(st.tuples(FIELD, FIELD, FIELD, FIELD).map(lambda fields: b"\t".join(fields) + b"\t"), max_size=5)


@settings(deadline=None, derandomize=True)
@given(PAGES, PAGES, st.sampled_from([1, 70]))
def test_counts_add_and_subtract_as_their_pages_do(some, others, copies):
    both = count_words((some + others) * copies)
    parts = count_words(others * copies), count_words(reversed(some * copies))
    assert both.occurrences == Counter(b" ".join((some + others) * copies).split())
    assert (both.size, both.words) == (len(some + others) * copies, sum(both.occurrences.values()))
    assert total(parts) == sum_encoded(map(encode_counts, parts)) == both
    assert sum_encoded([encode_counts(both), encode_counts(total([], parts[:1]))]) == parts[1]
    assert encode_counts(total([both], parts)) == b""


def test_a_damaged_entry_counts_as_nothing():
    entry = encode_counts(count_words([b"\t\tred green\t\t"]))
    for damaged in (entry[:-1], entry.replace(b"red", b"rod"), b"junk", b"\0\0\0\0"):
        assert sum_encoded([damaged]) == NO_COUNTS
