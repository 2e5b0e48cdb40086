"""Makes a base from the vectors of the learned pages, the crawl and the nodes' names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy import sparse

from taxond_core.encoder.blend import Blend
from taxond_core.encoder.calibration import Trial, fit_blend
from taxond_core.encoder.crawl import in_turns
from taxond_core.encoder.decisions import decide
from taxond_core.encoder.evidence import Base, Evidence, Exemplars, Nodes, key_array, votes_of
from taxond_core.encoder.signals import Lineages, candidates_of, first_probability
from taxond_core.encoder.space import Moments, fit_space, moments_of
from taxond_core.encoder.vectors import quantise
from taxond_core.kernel import Array, offsets
from taxond_core.ranking.answers import Placement
from taxond_core.ranking.model import Quality
from taxond_core.ranking.probabilities import calibration_error
from taxond_core.taxonomy import Taxonomy

# Each encoded page is compared with all of these, which at this number costs about as much as encoding it.
_MOST_EXEMPLARS = 100_000
# Labels are taken to be like the crawl once they reach most leaves, or are simply many.
_LEAVES_REACHED, _MANY_PAGES = (0.6, 0.95), (300, 3000)
_PAGES_FOR_QUALITY = 50
_BRANCH_PRIOR_PAGES = 3


class HeldPages(NamedTuple):
    """Pages that the word model held out together, and what it said of each."""

    keys: Sequence[bytes]
    assigned: Sequence[tuple[Placement, ...]]
    rankings: Sequence[tuple[Placement, ...]]


class _Tried(NamedTuple):
    """Some held-out pages, with what the words said, and as if they were in another language."""

    pages: HeldPages
    with_words: Trial
    without_words: Trial


@dataclass
class Material:
    taxonomy: Taxonomy
    node_ids: list[str]
    names: Array  # centred
    keys: list[bytes]  # of the learned pages, ascending
    labels: list[list[int]]
    vectors: Array
    crawl: Array

    def fit(self, held_out: Sequence[HeldPages], threshold: float) -> tuple[Base, Blend, Quality | None]:
        moments = moments_of(self.vectors, self._membership)
        leaves = ~self._inner & (self._declared | (moments.pages > 0))
        reached = (moments.pages[leaves] > 0).sum() / max(int(leaves.sum()), 1)
        reliance = max(np.interp(reached, _LEAVES_REACHED, (0, 1)), np.interp(len(self.keys), _MANY_PAGES, (0, 1)))
        worth_trying = reliance or len(self.keys) >= _PAGES_FOR_QUALITY
        tried = [part for held in held_out for part in self._try(moments, held)] if worth_trying else []
        blend = fit_blend([part.with_words for part in tried], [part.without_words for part in tried], float(reliance))
        return (
            self._base(moments, self._exemplar_rows),
            blend,
            self._quality(tried, blend, threshold) if tried else None,
        )

    def _base(self, moments: Moments, rows: Array) -> Base:
        choosable = self._declared | (moments.pages > 0)
        space, means = fit_space(moments, self.crawl, self.names, choosable, self._inner)
        lengths, popularity = np.linalg.norm(means.sums, axis=1), self._popularity(means.crawl_pages)
        nodes = Nodes(moments.pages, means.weights, lengths, self._declared, self._inner, popularity)
        exemplars = Exemplars(
            key_array([self.keys[row] for row in rows]),
            quantise(space.project(self.vectors[rows])),
            votes_of([self.labels[row] for row in rows]),
        )
        return Base(space, self.node_ids, nodes, means.sums, self.names, exemplars, means.pulls)

    def _popularity(self, crawl_pages: Array) -> Array:
        """How much more of the crawl each node's top-level branch has than its size would suggest."""
        branch = self._top_branches
        sizes = np.sqrt(np.bincount(branch))
        expected = crawl_pages.sum() * sizes / sizes.sum()
        found = np.bincount(branch, crawl_pages)
        return np.asarray(np.log((found + _BRANCH_PRIOR_PAGES) / (expected + _BRANCH_PRIOR_PAGES))[branch])

    def _try(self, moments: Moments, held: HeldPages) -> Iterator[_Tried]:
        rows = [self._rows[key] for key in held.keys]
        rest = moments.without(moments_of(self.vectors[rows], self._membership[rows]))
        evidence = Evidence.of(self._base(rest, np.setdiff1d(self._exemplar_rows, rows)))
        for first in range(0, len(rows), evidence.pages_at_once):
            part = slice(first, first + evidence.pages_at_once)
            pages = HeldPages(held.keys[part], held.assigned[part], held.rankings[part])
            with_words = self._trial(evidence, rows[part], pages.rankings)
            yield _Tried(pages, with_words, self._trial(evidence, rows[part], [()] * len(pages.keys)))

    def _trial(self, evidence: Evidence, rows: list[int], said: Sequence[tuple[Placement, ...]]) -> Trial:
        candidates = candidates_of(evidence, self._lineages, self.vectors[rows], said)
        branches, above = candidates.branches, list(map(self._at_or_above, rows))
        return Trial(
            candidates,
            np.array([np.isin(nodes, self.labels[row]) for nodes, row in zip(candidates.nodes, rows, strict=True)]),
            np.array([node in above[page] for page, node in zip(branches.pages, branches.node_ids, strict=True)], bool),
            np.array(list(map(first_probability, said))),
        )

    def _quality(self, tried: Sequence[_Tried], blend: Blend, threshold: float) -> Quality:
        probabilities, first_right, placed, assigned_right = [], [], [], []
        for pages, trial, _ in tried:
            decided = decide(trial.candidates, blend, self.node_ids, self._lineages, threshold)
            for page, key in enumerate(pages.keys):
                said = decided if trial.first_probability[page] < blend.sure_from else pages
                row, assigned, ranking = self._rows[key], said.assigned[page], said.rankings[page]
                probabilities.append(first_probability(ranking))
                first_right.append(bool(ranking) and ranking[0].id in [self.node_ids[at] for at in self.labels[row]])
                placed.append(bool(assigned))
                assigned_right += [node.id in self._at_or_above(row) for node in assigned]
        return Quality(
            len(placed),
            fmean(first_right),
            fmean(placed),
            fmean(assigned_right or [0]),
            calibration_error(np.array(probabilities), np.array(first_right)),
        )

    def _at_or_above(self, row: int) -> set[str]:
        return {above for node in self.labels[row] for above in self._lineages.of(self.node_ids[node])}

    @cached_property
    def _membership(self) -> sparse.csr_array:
        nodes = np.fromiter(chain.from_iterable(self.labels), np.int64)
        starts, shape = offsets(list(map(len, self.labels))), (len(self.labels), len(self.node_ids))
        return sparse.csr_array((np.ones(len(nodes), np.float32), nodes, starts), shape=shape)

    @cached_property
    def _exemplar_rows(self) -> Array:
        """Where there are too many pages, the largest nodes give way."""
        turns = in_turns({key: nodes[0] for key, nodes in zip(self.keys, self.labels, strict=True)})
        return np.array(sorted(self._rows[key] for _, key in turns[:_MOST_EXEMPLARS]), int)

    @cached_property
    def _rows(self) -> dict[bytes, int]:
        return {key: row for row, key in enumerate(self.keys)}

    @cached_property
    def _lineages(self) -> Lineages:
        return Lineages(self.taxonomy)

    @cached_property
    def _top_branches(self) -> Array:
        depth, numbers = len(self._lineages.trunk) + 1, dict[tuple[str, ...], int]()
        tops = [self.taxonomy.path(node)[:depth] for node in self.node_ids]
        return np.array([numbers.setdefault(top, len(numbers)) for top in tops], int)

    @cached_property
    def _declared(self) -> Array:
        return np.array([not self.taxonomy.nodes[node].grown for node in self.node_ids], bool)

    @cached_property
    def _inner(self) -> Array:
        return np.array([bool(self.taxonomy.children(node)) for node in self.node_ids], bool)
