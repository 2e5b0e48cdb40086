"""A learner whose bases and patches also carry the encoder's evidence."""

from collections.abc import Iterator, Mapping
from itertools import islice

import msgspec
import numpy as np
from msgspec.structs import replace

from taxond_core.arrays.packing import pack
from taxond_core.counts.word_counts import WordCounts
from taxond_core.encoder.cache import VectorCache
from taxond_core.encoder.crawl import SAMPLE_PAGES, Crawl
from taxond_core.encoder.encoding import Encoder, Progress
from taxond_core.encoder.evidence import Change, Changes, NewNode
from taxond_core.encoder.fitting import HeldPages, Material
from taxond_core.encoder.prose import about
from taxond_core.encoder.vectors import quantise, unit
from taxond_core.kernel import Array
from taxond_core.models.options import ModelOptions
from taxond_core.pages.examples import NOTHING, Example
from taxond_core.ranking.answers import Placement
from taxond_core.ranking.learner import Learner
from taxond_core.ranking.model import Encoded, Model, Patch
from taxond_core.taxonomy import Taxonomy

# Once the nodes have this many pages on average, the crawl has nothing to add.
_AMPLE_PAGES_A_NODE = 20
# The crawl is cut short where its pages times the nodes would pass this.
_MOST_PAIRS = 20_000_000
_NEW_CRAWL_SHARE = 0.25


class EncoderLearner(Learner):
    def __init__(self, options: ModelOptions, threshold: float, encoder: Encoder) -> None:
        super().__init__(options, threshold)
        self.encoder, self.vectors, self.crawl = encoder, VectorCache(encoder), Crawl()
        self.progress: Progress | None = None
        # What the last base and its patches know: of the pages that have changed since, the crawl and the taxonomy.
        self._before: dict[bytes, Example] = {}
        self._fitted_crawl: set[bytes] = set()
        self._names: dict[str, bytes] = {}
        self._name_centre = np.zeros(encoder.dimensions, np.float32)
        self._taxonomy, self._taxonomy_size, self._renamed = Taxonomy(), 0, False

    def put(self, key: bytes, example: Example) -> None:
        self._before.setdefault(key, before := self.examples.get(key, NOTHING))
        super().put(key, example)
        if before.words and before.words != self.examples.get(key, NOTHING).words:
            self.vectors.unsave(before.words)

    def crawl_pages_wanted(self, taxonomy: Taxonomy) -> int:
        scarce = len(self.examples) < _AMPLE_PAGES_A_NODE * len(taxonomy)
        return min(SAMPLE_PAGES, _MOST_PAIRS // len(taxonomy)) if scarce else 0

    def needs_fit(self, taxonomy: Taxonomy) -> bool:
        """While labels are scarce, a renamed node or a much changed crawl is a reason too."""
        if super().needs_fit(taxonomy):
            return True
        if not self.crawl_pages_wanted(taxonomy):
            return False
        self._notice_renames(taxonomy)
        return self._renamed or self.has_new_crawl

    @property
    def has_new_crawl(self) -> bool:
        return len(self._fitted_crawl ^ self.crawl.sample().keys()) > _NEW_CRAWL_SHARE * len(self._fitted_crawl)

    def fit(self, counts: Mapping[str, WordCounts], taxonomy: Taxonomy) -> Model:
        model = super().fit(counts, taxonomy)
        self._names = {node: about(taxonomy, node) for node in sorted(taxonomy.nodes)}
        numbers = {node: number for number, node in enumerate(self._names)}
        keys = sorted(key for key, page in self.examples.items() if taxonomy.current_labels(page.labels))
        texts = [*[self.examples[key].words for key in keys], *self._names.values()]
        self.vectors.keep_only(texts)
        vectors, sample = self.vectors.get(texts, self.progress), self.crawl.sample()
        crawl = [words for key, words in sample.items() if key not in self.examples]
        names = unit(vectors[len(keys) :])
        # The half keeps a lone name from vanishing.
        self._name_centre = names.sum(axis=0) / (len(names) + 0.5)
        self._before, self._fitted_crawl, self._renamed = {}, set(sample), False
        self._taxonomy, self._taxonomy_size = taxonomy, len(taxonomy)
        material = Material(
            taxonomy,
            list(self._names),
            quantise(names - self._name_centre),
            keys,
            [[numbers[node] for node in taxonomy.current_labels(self.examples[key].labels)] for key in keys],
            vectors[: len(keys)],
            self.encoder.vectors(crawl[: self.crawl_pages_wanted(taxonomy)], self.progress),
        )
        base, blend, quality = material.fit(list(self._held_pages(model, taxonomy)), self.threshold)
        encoded = Encoded(self.encoder.name, self.encoder.fingerprint, np.frombuffer(pack((base, blend)), np.uint8))
        self.model = replace(model, encoded=encoded, quality=quality)
        return self.model

    def patch(self, taxonomy: Taxonomy) -> Patch | None:
        if (patch := super().patch(taxonomy)) is None:
            return None
        assert self.model is not None
        changes = Changes(self._new_nodes(taxonomy), self._changed_pages(taxonomy))
        patch = replace(patch, encoded=msgspec.msgpack.encode(changes))
        self.model = replace(self.model, encoded=self.model.encoded and self.model.encoded.following([patch]))
        return patch

    def _held_pages(self, model: Model, taxonomy: Taxonomy) -> Iterator[HeldPages]:
        def placements(nodes: Array, probabilities: Array) -> tuple[Placement, ...]:
            pairs = zip([model.node_ids[node] for node in nodes[nodes >= 0]], probabilities.tolist(), strict=False)
            return tuple([Placement(node, taxonomy.path(node), probability) for node, probability in pairs])

        for keys, ranking in self.held_out:
            assigned = list(map(placements, ranking.assigned, ranking.assigned_probabilities, strict=True))
            yield HeldPages(keys, assigned, list(map(placements, ranking.nodes, ranking.probabilities, strict=True)))

    def _changed_pages(self, taxonomy: Taxonomy) -> list[Change]:
        changes, replaced = [], []
        for key in [key for key in self._before if key not in self._unpatched]:
            if (before := self._before.pop(key)) != (after := self.examples.get(key, NOTHING)):
                changes += [(key, page, sign) for page, sign in ((before, -1), (after, 1)) if page.labels]
                replaced += [before.words] * (before.words != after.words)
        vectors = self.vectors.get([page.words for _, page, _ in changes], self.progress)
        self.vectors.drop(replaced)
        return [
            Change(key, labels, vector.tobytes(), sign)
            for (key, page, sign), vector in zip(changes, vectors, strict=True)
            if (labels := taxonomy.current_labels(page.labels))
        ]

    def _notice_renames(self, taxonomy: Taxonomy) -> None:
        if taxonomy is not self._taxonomy and not self._renamed:
            kept = self._names.keys() & taxonomy.nodes.keys()
            self._renamed = any(about(taxonomy, node) != self._names[node] for node in kept)

    def _new_nodes(self, taxonomy: Taxonomy) -> list[NewNode]:
        self._notice_renames(taxonomy)
        # A taxonomy grows in place at its end, and is a new object after any other edit.
        unseen = len(taxonomy) - (self._taxonomy_size if taxonomy is self._taxonomy else 0)
        added = [node for node in islice(reversed(taxonomy.nodes), unseen) if node not in self._names]
        self._taxonomy, self._taxonomy_size = taxonomy, len(taxonomy)
        self._names.update({node: about(taxonomy, node) for node in added})
        names = quantise(unit(self.vectors.get([self._names[node] for node in added])) - self._name_centre)
        return [
            NewNode(node, not taxonomy.nodes[node].grown, name.tobytes())
            for node, name in zip(added, names, strict=True)
        ]
