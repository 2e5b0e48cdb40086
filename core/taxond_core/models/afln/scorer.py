"""The fitted network, and the fitted baselines."""

import numpy as np

from taxond_core.kernel import Array, kernel, row_numbers
from taxond_core.models.base import Units
from taxond_core.models.counting import CountingScorer, Postings, weighted_sums
from taxond_core.models.sequences import Frequencies


class AflnScorer(CountingScorer):
    """A posting is a membership function. Its value is the height."""

    centres: Array
    widths: Array

    def outputs(self, pages: Frequencies, units: Units) -> Array:
        sums = memberships(pages, self.postings, self.centres, self.widths, len(units.node))
        sums[sums == 0] = -np.inf
        return sums


class SimilarityScorer(CountingScorer):
    """The cosine between a page and each category, whose vector is in the postings."""

    # With no inverse document frequencies, the vectors are binary.
    idf: Array | None

    def outputs(self, pages: Frequencies, units: Units) -> Array:
        weights = np.ones_like(pages.counts) if self.idf is None else pages.counts * self.idf[pages.features]
        page = row_numbers(pages.starts)
        weights /= np.sqrt(np.bincount(page, weights**2))[page] + 1e-9
        cosines, _ = weighted_sums(pages._replace(counts=weights), self.postings, len(units.node))
        cosines[cosines == 0] = -np.inf
        return cosines


@kernel
def memberships(pages: Frequencies, postings: Postings, centres: Array, widths: Array, width: int) -> Array:
    """Pages by categories: equations 8 and 9."""
    sums = np.zeros((len(pages.starts) - 1, width), np.float32)
    starts, categories, heights = postings
    for page in range(len(sums)):
        for at in range(pages.starts[page], pages.starts[page + 1]):
            feature, count = pages.features[at], pages.counts[at]
            for bell in range(np.uint64(starts[feature]), np.uint64(starts[feature + 1])):
                distance = (count - centres[bell]) / widths[bell]
                sums[page, categories[bell]] += heights[bell] * np.exp(-distance * distance)
    return sums
