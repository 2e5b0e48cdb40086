"""Sets up the network's membership functions and learns their parameters. Also fits the baselines."""

import numpy as np

from taxond_core.arrays.numbering import Numbering
from taxond_core.arrays.sparse import Sparse, from_scipy
from taxond_core.counts.fair import local_scores, stamp_values
from taxond_core.counts.statistics import Statistics
from taxond_core.counts.subsets import overall_scores
from taxond_core.kernel import Array, kernel, row_numbers
from taxond_core.models.afln.scorer import AflnScorer, SimilarityScorer, memberships
from taxond_core.models.counting_fit import CountedFeatures, count_features
from taxond_core.models.training import Trainer, TrainingSet

FIRST_WIDTH, LEARNING_RATE = 2.0, 0.5
_MOST_EPOCHS, _PATIENCE = 20, 3
_CHECKED_PAGES = 500
# Unless a size is given, this share of the keywords is kept, and enough for each category to have some.
_KEYWORD_SHARE, _KEYWORDS_PER_CATEGORY = 0.05, 100


class _KeywordTrainer(Trainer):
    @property
    def _measure(self) -> str:
        return self.options.measure or "fair-document-frequency"

    def _keywords(self, data: TrainingSet) -> tuple[CountedFeatures, Array]:
        """All keywords, and the numbers of those that are selected."""
        keywords = count_features(data, 1, 1)
        count = len(keywords.keys) * (self.options.vector_size or _KEYWORD_SHARE)
        if self.options.vector_size is None:
            count = max(count, _KEYWORDS_PER_CATEGORY * int(np.count_nonzero(keywords.by_node.sizes)))
        best_first = np.argsort(-overall_scores(keywords.by_node, self._measure), kind="stable")
        return keywords, best_first[: int(np.ceil(count))]


class AflnTrainer(_KeywordTrainer):
    def fit(self, absent: Array, is_last_trial: bool = False) -> AflnScorer:
        data = self.data.without(absent)
        keywords, kept = self._keywords(data)
        stop_words, keys, by_node, frequencies = keywords
        network = Network(by_node, kept, self._measure)
        pages = from_scipy(frequencies[:, kept])
        for _ in range(self._best_epochs(data, keywords, kept)):
            network.learn(pages, data.labels)
        return AflnScorer(stop_words, Numbering(keys[kept]), network.postings, network.centres, network.widths)

    def _best_epochs(self, data: TrainingSet, keywords: CountedFeatures, kept: Array) -> int:
        """Widths only ever grow, so accuracy on held-out pages has to say when to stop."""
        slices = np.uint64(max(5, len(data.words) // _CHECKED_PAGES))
        held = data.is_page & ((data.identity >> np.uint64(32)) % slices == 0)
        if not held.any():
            return 0
        labels, frequencies = data.label_matrix[held], keywords.frequencies
        network = Network(keywords.by_node.without(labels, frequencies[held]), kept, self._measure)
        pages, asked = from_scipy(frequencies[~held][:, kept]), from_scipy(frequencies[held][:, kept])
        learned_labels = data.labels.take(np.flatnonzero(~held))
        right: list[int] = []
        while len(right) <= _MOST_EPOCHS and (not right or len(right) - np.argmax(right) <= _PATIENCE):
            best = memberships(asked, network.postings, network.centres, network.widths, labels.shape[1]).argmax(axis=1)
            right.append(labels[np.arange(len(best)), best].sum())
            network.learn(pages, learned_labels)
        return int(np.argmax(right))


class Network:
    """The membership functions of the kept features, set up by equations 11 to 13."""

    def __init__(self, by_node: Statistics, kept: Array, measure: str) -> None:
        stamps = from_scipy(stamp_values(local_scores(by_node, measure))[:, kept].T)
        feature = row_numbers(stamps.starts)
        heights = stamps.values**2 / np.bincount(feature, stamps.values)[feature]
        self.postings = stamps._replace(values=heights.astype(np.float32))
        _, pages, occurrences = by_node.of_features(kept)
        self.centres = from_scipy(occurrences.T).values / from_scipy(pages.T).values
        self.widths = np.full_like(self.centres, FIRST_WIDTH)

    def learn(self, pages: Sparse, labels: Sparse) -> None:
        """One epoch of equations 16 to 21."""
        _ascend(pages, labels, self.postings, self.centres, self.widths)


@kernel
def _ascend(pages: Sparse, page_labels: Sparse, postings: Sparse, centres: Array, widths: Array) -> None:
    starts, categories, heights = postings
    label_starts, labels, _ = page_labels
    for page in range(len(label_starts) - 1):
        for category in labels[label_starts[page] : label_starts[page + 1]]:
            for at in range(pages.starts[page], pages.starts[page + 1]):
                bell, end = starts[pages.columns[at]], starts[pages.columns[at] + 1]
                while end - bell > 1:
                    middle = (bell + end) // 2
                    bell, end = (middle, end) if categories[middle] <= category else (bell, middle)
                if bell == end or categories[bell] != category:
                    continue
                distance = (pages.values[at] - centres[bell]) / widths[bell]
                step = LEARNING_RATE * 2 * heights[bell] * np.exp(-distance * distance) * distance / widths[bell]
                centres[bell] += step
                widths[bell] += step * distance


class SimilarityTrainer(_KeywordTrainer):
    """SBC- has binary vectors, and SBC+ weighs them by TF x IDF."""

    def fit(self, absent: Array, is_last_trial: bool = False) -> SimilarityScorer:
        (stop_words, keys, by_node, _), kept = self._keywords(self.data.without(absent))
        (sizes, pages, categories), idf = by_node.of_features(kept), None
        if self.options.model == "sbc-plus":
            idf = np.log(max(sizes.sum(), 1) / np.maximum(pages.sum(axis=0), 1)).astype(np.float32)
        categories.data = np.ones(categories.nnz) if idf is None else categories.data * idf[categories.indices]
        category = row_numbers(categories.indptr)
        categories.data /= np.sqrt(np.bincount(category, categories.data**2))[category] + 1e-9
        return SimilarityScorer(stop_words, Numbering(keys[kept]), from_scipy(categories.T), idf)
