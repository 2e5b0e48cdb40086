"""What a base is fitted on, and what a model's trainer must do with it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from xxhash import xxh3_64_intdigest

from taxond_core.arrays.sparse import Matrix, Sparse, from_lists, stacked, transposed
from taxond_core.counts.word_counts import Parts, WordCounts, count_groups, size_of, totals
from taxond_core.kernel import Array
from taxond_core.models.options import ModelOptions
from taxond_core.models.outline import Outline
from taxond_core.models.scoring import Scorer
from taxond_core.models.units import Units
from taxond_core.pages.examples import Example
from taxond_core.text.stop_words import marked_tokens
from taxond_core.text.tokens import Tokens

if TYPE_CHECKING:
    from taxond_core.models.revisions import Revision


@dataclass
class TrainingSet:
    """A row is a learned page, or a node's text: its name, synonyms and description."""

    keys: list[bytes]
    words: list[bytes]
    labels: Sparse  # rows by nodes
    identity: Array  # a hash of each row's key
    is_page: Array
    # Each node's word counts, with its text. They are the only source of statistics about single words.
    counts: list[Parts]
    declared: Array  # for each node, whether it stands without pages
    units: Units

    @cached_property
    def size(self) -> int:
        """The number of pages by the counts, where a page counts once for each of its nodes."""
        return sum([max(size_of(parts), 0) for parts in self.counts])

    @cached_property
    def tokens(self) -> Tokens:
        return marked_tokens(self.words)

    @cached_property
    def label_matrix(self) -> Matrix:
        return self.labels.to_scipy(len(self.counts)).astype(bool)

    @cached_property
    def path_matrix(self) -> Matrix:
        """Nodes by units."""
        return self.units.paths.to_scipy(len(self.units.node)).astype(bool)

    def absent_with(self, held: Array) -> Array:
        """The rows that would not be there if these pages had never come: a node that only they made has no text."""
        filed, lost = self._pages_by_node(self.is_page), self._pages_by_node(held)
        emptied = (filed > 0) & (lost == filed) & ~self.declared
        return np.asarray(held | (~self.is_page & emptied[self.labels.columns[self.labels.starts[:-1]]]))

    def counts_of(self, chosen: Array) -> list[Parts]:
        """Each node's counts of just these rows."""
        rows = np.flatnonzero(chosen)
        by_node = transposed(self.labels.take(rows), len(self.counts))
        nodes = np.flatnonzero(np.diff(by_node.starts)).tolist()
        groups = [([self.words[row] for row in rows[by_node.row(node)].tolist()], ()) for node in nodes]
        found = dict(zip(nodes, count_groups(groups), strict=True))
        return [(found[node],) if node in found else () for node in range(len(self.counts))]

    def units_without(self, absent: Array) -> Units:
        return self.units._replace(pages=np.maximum(self.units.pages - self._pages_by_node(absent & self.is_page), 0))

    def without(self, absent: Array) -> TrainingSet:
        if not absent.any():
            return self
        rows = np.flatnonzero(~absent)
        return replace(
            self,
            keys=[self.keys[row] for row in rows.tolist()],
            words=[self.words[row] for row in rows.tolist()],
            labels=self.labels.take(rows),
            identity=self.identity[rows],
            is_page=self.is_page[rows],
            counts=[(left,) for left in totals(list(zip(self.counts, self.counts_of(absent), strict=True)))],
            units=self.units_without(absent),
        )

    def _pages_by_node(self, chosen: Array) -> Array:
        nodes = self.labels.columns[np.repeat(chosen, np.diff(self.labels.starts))]
        return np.bincount(nodes, minlength=len(self.counts)).astype(np.int32)


class Patcher(Protocol):
    scorer: Any

    def patch(self, revision: Revision) -> Any:
        """What `Scorer.patched` needs in order to follow the revision. The patcher's own scorer follows at once."""


class Trainer:
    """Fits one model to one training set, first without some held-out pages and at last with all."""

    def __init__(self, options: ModelOptions, data: TrainingSet) -> None:
        self.options, self.data = options, data

    def fit(self, absent: Array, is_last_trial: bool = False) -> Scorer:
        """A scorer that knows nothing of the `absent` rows, and is asked about them once. The last call has none.

        The trial before that call may do its work too.
        """
        raise NotImplementedError

    def patcher(self, scorer: Scorer) -> Patcher | None:
        """What keeps the scorer of the last fit up to date, if the model can do that without a new fit."""
        return None


def training_set(pages: Mapping[bytes, Example], counts: Mapping[str, WordCounts], outline: Outline) -> TrainingSet:
    node_count, keys, examples = len(outline.nodes), list(pages), list(pages.values())
    label_sets: dict[tuple[str, ...], int] = {}
    label_set = np.array([label_sets.setdefault(example.labels, len(label_sets)) for example in examples], np.int64)
    set_nodes = from_lists([outline.numbers_of(labels) for labels in label_sets])

    # One order for any order of arrival. It also keeps a node's pages close together in memory.
    filed, identity = np.flatnonzero(np.diff(set_nodes.starts)[label_set]), identities(keys)
    rows = filed[np.argsort(identity[filed])]
    rows = rows[np.argsort(set_nodes.columns[set_nodes.starts[label_set[rows]]], kind="stable")]
    labels = set_nodes.take(label_set[rows])

    parts: defaultdict[int, list[WordCounts]] = defaultdict(list)
    for stored_id in sorted(counts):
        for node in outline.numbers_of((stored_id,)):
            parts[node].append(counts[stored_id])
    sizes = np.array([max(size_of(parts[node]), 0) for node in range(node_count)], np.int32)
    declared = np.array([not node.grown for node in outline.nodes], bool)
    described = np.flatnonzero(declared | (np.bincount(labels.columns, minlength=node_count) > 0)).tolist()
    texts, text_keys = [outline.node_texts[n] for n in described], [text_key(outline, n) for n in described]
    for node, text_counts in zip(described, count_groups([([text], ()) for text in texts]), strict=True):
        parts[node].append(text_counts)

    labels = stacked([labels, from_lists([[node] for node in described])])
    return TrainingSet(
        [keys[row] for row in rows.tolist()] + text_keys,
        [examples[row].words for row in rows.tolist()] + texts,
        labels,
        np.concatenate([identity[rows], identities(text_keys)]),
        np.arange(labels.height) < len(rows),
        [tuple(parts[node]) for node in range(node_count)],
        declared,
        outline.lay_out(labels.to_scipy(node_count).astype(bool), sizes),
    )


def text_key(outline: Outline, node: int) -> bytes:
    return b"text of " + outline.nodes[node].id.encode(errors="surrogatepass")


def identities(keys: Iterable[bytes]) -> Array:
    return np.fromiter(map(xxh3_64_intdigest, keys), np.uint64)
