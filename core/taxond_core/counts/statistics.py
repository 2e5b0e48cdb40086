"""The counts as matrices, from which every measure and every estimate is computed."""

from typing import NamedTuple

import numpy as np

from taxond_core.arrays.sparse import Matrix
from taxond_core.kernel import Array, row_numbers


class Statistics(NamedTuple):
    """A row is a node, or a unit. A page that is filed in several nodes counts once for each."""

    sizes: Array  # the pages of each row
    pages: Matrix  # rows by features: the pages that have the feature
    occurrences: Matrix

    @staticmethod
    def of(sizes: Array | list[int], pages: Matrix, occurrences: Matrix) -> Statistics:
        """The figures are made to agree with each other, since stored counts may be damaged."""
        sizes = np.maximum(np.array(sizes, np.int64), 0)
        pages = pages.astype(float)
        pages.data = np.clip(pages.data, 0, sizes[row_numbers(pages.indptr)])
        pages.eliminate_zeros()
        return Statistics(sizes, pages, occurrences.astype(float).maximum(pages).multiply(pages > 0).tocsr())

    def without(self, labels: Matrix, frequencies: Matrix) -> Statistics:
        """Less some pages, which are given by their nodes and by their features."""
        nodes = labels.T.tocsr().astype(float)
        pages, occurrences = self.pages - nodes @ frequencies.astype(bool), self.occurrences - nodes @ frequencies
        return Statistics.of(self.sizes - nodes.sum(axis=1), pages, occurrences)

    def summed(self, paths: Matrix) -> Statistics:
        """For each unit, the sum over its nodes. `paths` is nodes by units."""
        nodes = paths.T.tocsr().astype(float)
        return Statistics((nodes @ self.sizes).astype(np.int64), nodes @ self.pages, nodes @ self.occurrences)

    def of_features(self, features: Array) -> Statistics:
        return Statistics(self.sizes, self.pages[:, features], self.occurrences[:, features])
