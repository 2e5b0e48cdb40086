"""The fitted linear model: a base, and the layers that patches have added to it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from taxond_core.arrays.layers import Layers, add_product, has_keys, product, with_layers
from taxond_core.arrays.numbering import Numbering
from taxond_core.arrays.sparse import Sparse
from taxond_core.kernel import Array
from taxond_core.models import tuning
from taxond_core.models.linear.features import bag_of, known_share, weigh
from taxond_core.models.linear.postings import Index, nearest
from taxond_core.models.linear.weights import Weights, add_margins
from taxond_core.models.scoring import Scorer, Shortlist
from taxond_core.models.units import Units, units_of
from taxond_core.text.tokens import Tokens


class LinearPatch(NamedTuple):
    """Layers find a feature by its key, so a word that is new since the base needs no number."""

    profiles: Layers  # features by nodes: what is added to the profiles, in the base's scale
    nodes: Array  # the nodes whose counts changed
    rescales: Array  # for each of those, its profile's scale over the base's
    weights: Layers  # features by units: what is added to the weights


class PageVectors(NamedTuple):
    by_key: Sparse  # every feature
    by_number: Sparse  # the features that the base has
    is_known: Array  # for each entry of the first, whether it is in the second

    def part(self, pages: slice) -> PageVectors:
        entries = slice(self.by_key.starts[pages.start], self.by_key.starts[pages.stop])
        return PageVectors(self.by_key.part(pages), self.by_number.part(pages), self.is_known[entries])


class LinearScorer(Scorer):
    features: Numbering
    rarity: Array
    usual_size: float
    # Kept here so that a saved model reads pages as it did when it was fitted.
    tuned: tuning.Features
    profiles: Index
    weights: Weights
    rescales: Array  # one for each node
    profile_layers: Layers = ()
    weight_layers: Layers = ()

    def vectors(self, tokens: Tokens) -> PageVectors:
        bag = bag_of(tokens, self.tuned)
        numbers = self.features.numbers_of(bag.columns)
        return PageVectors(bag, weigh(bag, numbers, self.rarity, self.usual_size, self.tuned), numbers >= 0)

    def nearest(self, vectors: PageVectors, most: int) -> tuple[Array, Array]:
        """For each page, the nodes whose profiles it matches best, and how well."""
        added = product(vectors.by_key, self.profile_layers)
        return nearest(vectors.by_number, self.profiles, added, self.rescales, most, tuning.PROFILES.least_share)

    def margins(self, vectors: PageVectors, wanted: Sparse, unit_count: int) -> Sparse:
        """Pages by units, in the wanted places. A page that shares nothing with a unit is at -1."""
        margins = wanted._replace(values=np.full(len(wanted.columns), -1, np.float32))
        add_margins(vectors.by_number, self.weights, margins)
        add_product(vectors.by_key, self.weight_layers, margins, unit_count)
        return margins

    def shortlist(self, tokens: Tokens, units: Units) -> Shortlist:
        vectors = self.vectors(tokens)
        nodes, affinity = self.nearest(vectors, tuning.SHORTLIST)
        margins = self.margins(vectors, units_of(nodes, units), len(units.node))
        is_known = vectors.is_known
        if self.profile_layers:
            is_known[~is_known] = has_keys(self.profile_layers, vectors.by_key.columns[~is_known])
        return Shortlist(nodes, affinity, margins, known_share(vectors.by_key, is_known))

    def patched(self, patches: Sequence[LinearPatch]) -> Self:
        node_count = max([len(self.rescales), *[patch.nodes.max(initial=0) + 1 for patch in patches]])
        rescales = np.pad(self.rescales, (0, node_count - len(self.rescales)))
        for patch in patches:
            rescales[patch.nodes] = patch.rescales
        return replace(
            self,
            rescales=rescales,
            profile_layers=with_layers(self.profile_layers, [layer for patch in patches for layer in patch.profiles]),
            weight_layers=with_layers(self.weight_layers, [layer for patch in patches for layer in patch.weights]),
        )
