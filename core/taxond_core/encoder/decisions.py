"""Turns the blend's probabilities into answers."""

from collections.abc import Sequence

import numpy as np

from taxond_core.encoder.blend import Blend, probabilities_of
from taxond_core.encoder.signals import Candidates, Lineages
from taxond_core.ranking.answers import Placement, Ranked
from taxond_core.ranking.probabilities import MOST_ASSIGNED


def decide(candidates: Candidates, blend: Blend, node_ids: list[str], lineages: Lineages, threshold: float) -> Ranked:
    """The novelty is the encoder's own."""
    taxonomy, branches, found = lineages.taxonomy, candidates.branches, probabilities_of(candidates, blend)

    def placement(node: str, probability: float) -> Placement:
        return Placement(node, taxonomy.path(node), round(float(probability), 4))

    def most_specific(passing: dict[str, float], ranking: Sequence[Placement]) -> tuple[Placement, ...]:
        for node in ranking:
            if node.probability >= max(threshold, passing.get(node.id, 0)):
                passing[node.id] = node.probability
        general = lineages.trunk.union(*[lineages.of(node)[1:] for node in passing])
        chosen = sorted(passing.keys() - general, key=lambda node: (-passing[node], node))[:MOST_ASSIGNED]
        return tuple([placement(node, passing[node]) for node in chosen])

    rankings = [
        tuple([placement(node_ids[node], exact) for node, exact in zip(*row, strict=True) if node >= 0])
        for row in zip(found.nodes.tolist(), found.exact.tolist(), strict=True)
    ]
    passing: list[dict[str, float]] = [{} for _ in rankings]
    for branch in np.flatnonzero(found.branches >= threshold).tolist():
        # For a leaf, "here or below" is "exactly here", which the ranking has.
        if taxonomy.children(node := branches.node_ids[branch]):
            passing[branches.pages[branch]][node] = found.branches[branch]
    return Ranked(list(map(most_specific, passing, rankings, strict=True)), rankings, (1 - found.belonging).tolist())
