"""What an encoder has learned: a mean vector for each node, and learned pages to compare with.

Like the word model, it is a base and patches. A patch adds pages' vectors to their nodes' sums, or takes them away.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest

from taxond_core.encoder.vectors import best, stacked, unit
from taxond_core.kernel import Array

# A typical page's cosine to its node's name, which makes a name comparable with a mean of pages.
NAME_LENGTH = 0.5
# A learned page votes for this many of its nodes.
_VOTES = 3
# Only this many of the pages that came since the base are kept to compare with. All of them count in the means.
_MOST_RECENT_PAGES = 10_000
_MOST_COSINES = 8_000_000


class Space(NamedTuple):
    """Where pages are compared with nodes and with each other."""

    centre: Array
    whitening: Array

    def project(self, vectors: Array) -> Array:
        return np.asarray((unit(vectors) - self.centre) @ self.whitening)


class Nodes(NamedTuple):
    """An entry for each node."""

    pages: Array
    weights: Array  # what its sum is worth, in pages: its name and the crawl count too
    lengths: Array  # of its sum
    declared: Array
    inner: Array
    popularity: Array  # of its top-level branch in the crawl, as a logarithm


class Exemplars(NamedTuple):
    """Learned pages."""

    keys: Array
    vectors: Array  # projected
    nodes: Array  # filled up with -1

    def subset(self, rows: Array | slice) -> Exemplars:
        return Exemplars(self.keys[rows], self.vectors[rows], self.nodes[rows])


class Pulls(NamedTuple):
    """How far each page of the crawl drew the nodes' sums toward itself.

    A page is judged without its own pull, or a first guess about it would confirm itself.
    """

    hashes: Array  # of the pages' vectors, ascending
    nodes: Array
    weights: Array


class Base(msgspec.Struct, frozen=True, eq=False):
    """The published form. Names and exemplars are quantised."""

    space: Space
    node_ids: list[str]
    nodes: Nodes
    sums: Array  # projected
    names: Array  # less the names' own centre, and not whitened
    exemplars: Exemplars  # in the order of their keys
    pulls: Pulls


class Change(msgspec.Struct, frozen=True, array_like=True, gc=False):
    key: bytes
    labels: tuple[str, ...]
    vector: bytes
    sign: int  # 1 learns the page, and -1 forgets it


class NewNode(msgspec.Struct, frozen=True, array_like=True, gc=False):
    id: str
    declared: bool
    name: bytes


class Changes(msgspec.Struct, frozen=True):
    nodes: list[NewNode]
    pages: list[Change]


@dataclass(frozen=True)
class Rows:
    """A large matrix that is never copied, and the few rows that replace or follow its own."""

    base: Array
    numbers: Array  # ascending
    rows: Array

    @staticmethod
    def of(base: Array) -> Rows:
        return Rows(base, np.zeros(0, int), base[:0])

    def take(self, numbers: Array) -> Array:
        found = np.zeros((*numbers.shape, self.base.shape[1]), self.base.dtype)
        changed = np.isin(numbers, self.numbers)
        original = ~changed & (numbers >= 0) & (numbers < len(self.base))
        found[original] = self.base[numbers[original]]
        found[changed] = self.rows[np.searchsorted(self.numbers, numbers[changed])]
        return found

    def products(self, vectors: Array, count: int) -> Array:
        found = np.empty((len(vectors), count), np.float32)
        found[:, : len(self.base)], found[:, self.numbers] = vectors @ self.base.T, vectors @ self.rows.T
        return found

    def with_rows(self, numbers: Array, rows: Array) -> Rows:
        merged, first = np.unique(np.concatenate([numbers, self.numbers]), return_index=True)
        return Rows(self.base, merged, np.concatenate([rows, self.rows])[first])


@dataclass(frozen=True)
class Evidence:
    """A base with its patches applied."""

    space: Space
    node_ids: list[str]
    numbers: dict[str, int]
    nodes: Nodes
    sums: Rows
    names: Rows
    pulls: Pulls
    exemplars: Exemplars
    forgotten: Array  # rows of `exemplars`
    recent: Exemplars

    @staticmethod
    def of(base: Base) -> Evidence:
        numbers = {node: number for number, node in enumerate(base.node_ids)}
        sums, names = Rows.of(base.sums), Rows.of(base.names)
        exemplars = base.exemplars._replace(vectors=unit(base.exemplars.vectors))
        forgotten, recent = np.zeros(0, int), exemplars.subset(slice(0))
        return Evidence(
            base.space, base.node_ids, numbers, base.nodes, sums, names, base.pulls, exemplars, forgotten, recent
        )

    @cached_property
    def choosable(self) -> Array:
        return np.asarray(self.nodes.declared | (self.nodes.pages > 0))

    @property
    def pages_at_once(self) -> int:
        """How many pages may be compared in one go, so that their cosines take little memory."""
        return min(256, 1 + _MOST_COSINES // (1 + len(self.node_ids) + len(self.exemplars.keys)))

    def likeness(self, vectors: Array) -> Array:
        """Pages by nodes: the cosine to each node's mean."""
        projected, hashes = self.space.project(vectors), hashes_of(vectors)
        pulling = np.flatnonzero(np.isin(hashes, self.pulls.hashes))
        rows = np.searchsorted(self.pulls.hashes, hashes[pulling])
        pulls = self.pulls.weights[rows] * np.linalg.norm(projected[pulling], axis=1, keepdims=True)
        products = self.sums.products(unit(projected), len(self.node_ids))
        return cosines_without(products, self.nodes.lengths, pulling, self.pulls.nodes[rows], pulls)

    def nearest(self, projected: Array, count: int) -> tuple[Array, Array, Array]:
        """For each page, the keys of the learned pages most like it, their cosines and their nodes.

        A cosine of minus infinity stands for no page.
        """
        old, new = projected @ self.exemplars.vectors.T, projected @ self.recent.vectors.T
        old[:, self.forgotten] = -np.inf
        old_rows, new_rows = best(old, count), best(new, count)
        keys = np.hstack([self.exemplars.keys[old_rows], self.recent.keys[new_rows]])
        nodes = np.hstack([self.exemplars.nodes[old_rows], self.recent.nodes[new_rows]])
        cosines = np.hstack([np.take_along_axis(old, old_rows, 1), np.take_along_axis(new, new_rows, 1)])
        chosen = np.arange(len(projected))[:, None], best(cosines, count)
        return keys[chosen], cosines[chosen], nodes[chosen]

    def patched(self, patches: Sequence[Changes]) -> Evidence:
        nodes = [node for patch in patches for node in patch.nodes]
        pages = [page for patch in patches for page in patch.pages]
        grown = self._with_nodes(nodes) if nodes else self
        return grown._with_pages(pages) if pages else grown

    def _with_nodes(self, added: Sequence[NewNode]) -> Evidence:
        numbers = len(self.node_ids) + np.arange(len(added))
        names = stacked([node.name for node in added], len(self.space.centre))
        sums = NAME_LENGTH * unit(names) @ self.space.whitening
        zeros, declared = np.zeros(len(added), int), np.array([node.declared for node in added])
        nodes = Nodes(zeros, zeros + 1.0, np.linalg.norm(sums, axis=1), declared, zeros > 0, zeros * 0.0)
        return replace(
            self,
            node_ids=self.node_ids + [node.id for node in added],
            numbers=self.numbers | {node.id: number for node, number in zip(added, numbers.tolist(), strict=True)},
            nodes=Nodes(*map(np.concatenate, zip(self.nodes, nodes, strict=True))),
            sums=self.sums.with_rows(numbers, sums),
            names=self.names.with_rows(numbers, names),
        )

    def _with_pages(self, changes: Sequence[Change]) -> Evidence:
        projected = self.space.project(stacked([change.vector for change in changes], len(self.space.centre)))
        labels = [[self.numbers[node] for node in change.labels] for change in changes]
        signs = np.array([change.sign for change in changes])
        change, node = np.repeat(np.arange(len(changes)), list(map(len, labels))), np.concatenate(labels)
        touched, place = np.unique(node, return_inverse=True)
        sums, lengths = self.sums.take(touched), self.nodes.lengths.copy()
        np.add.at(sums, place, projected[change] * signs[change, None])
        lengths[touched] = np.linalg.norm(sums, axis=1)
        gained = np.bincount(node, signs[change], len(lengths)).astype(int)
        nodes = self.nodes._replace(pages=self.nodes.pages + gained, weights=self.nodes.weights + gained)

        keys = key_array([change.key for change in changes])
        places = np.searchsorted(self.exemplars.keys, keys)
        within = places < len(self.exemplars.keys)
        forgotten = places[within][self.exemplars.keys[places[within]] == keys[within]]
        kept = self.recent.subset(~np.isin(self.recent.keys, keys))
        latest = np.sort(list({change.key: place for place, change in enumerate(changes)}.values()))
        learned = Exemplars(keys, unit(projected), votes_of(labels)).subset(latest[signs[latest] > 0])
        recent = Exemplars(*map(np.concatenate, zip(kept, learned, strict=True)))
        return replace(
            self,
            nodes=nodes._replace(lengths=lengths),
            sums=self.sums.with_rows(touched, sums),
            forgotten=np.union1d(self.forgotten, forgotten),
            recent=recent.subset(slice(-_MOST_RECENT_PAGES, None)),
        )


def cosines_without(products: Array, lengths: Array, pages: Array, nodes: Array, pulls: Array) -> Array:
    """Unit vectors' cosines to sums, given their products. Some `pages` are first taken out of some `nodes`."""
    cosines, own = products / np.maximum(lengths, 1e-6), products[pages[:, None], nodes]
    squares = lengths[nodes] ** 2 - 2 * pulls * own + pulls**2
    cosines[pages[:, None], nodes] = (own - pulls) / np.sqrt(np.maximum(squares, 1e-6))
    return np.asarray(cosines)


def hashes_of(vectors: Array) -> Array:
    return np.array([xxh3_64_intdigest(vector.tobytes()) for vector in vectors], np.uint64)


def key_array(keys: Sequence[bytes]) -> Array:
    return np.array(keys, "S16")


def votes_of(labels: Sequence[Sequence[int]]) -> Array:
    return np.array([[*nodes, *[-1] * _VOTES][:_VOTES] for nodes in labels], np.int32).reshape(-1, _VOTES)
