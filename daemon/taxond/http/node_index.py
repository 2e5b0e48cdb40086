"""A taxonomy as arrays, so that summing over a branch of any size takes milliseconds."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from taxond.directory.rows import node_hash
from taxond_core.kernel import Array, offsets
from taxond_core.taxonomy import Node, Taxonomy


class Relation:
    """Pairs of numbers, looked up by the first."""

    def __init__(self, keys: Array, values: Array) -> None:
        order = np.argsort(keys)
        self._keys, self._values = keys[order], values[order]

    def follow(self, tags: Array, keys: Array) -> tuple[Array, Array]:
        """Every value of each key, beside that key's tag."""
        # Looking up in order is several times as fast.
        order = np.argsort(keys)
        starts, ends = (np.searchsorted(self._keys, keys[order], side) for side in ("left", "right"))
        bounds = offsets(ends - starts)
        places = np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], ends - starts)
        return np.repeat(tags[order], ends - starts), self._values[places]


class Tally:
    """Figures of groups of pages. A group belongs to one node or several, which are known by their hashes."""

    def __init__(self, hashes: Array, groups: Array, figures: Array) -> None:
        self.groups, self.figures = Relation(hashes, groups), figures

    @staticmethod
    def by_node(*columns: Mapping[str, int]) -> Tally:
        """Each node is a group. The first column has all of them."""
        node_ids = list(columns[0])
        figures = np.array([[column.get(node_id, 0) for node_id in node_ids] for column in columns], np.int64)
        return Tally(np.fromiter(map(node_hash, node_ids), np.uint64), np.arange(len(node_ids)), figures.T)


class NodeIndex:
    """A node's place is its number in the taxonomy's order. Only one thread may use an index."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self.taxonomy = taxonomy
        self.nodes: list[Node] = []
        self.places: dict[str, int] = {}
        # A top-level node is its own parent here.
        self.first_parents: Array = np.empty(0, np.intp)
        self.depths: Array = np.empty(0, np.intp)
        self._links: Array = np.empty((0, 2), np.intp)
        self._hashes: Array = np.empty(0, np.uint64)
        self._children = self._former_hashes = Relation(self.depths, self._hashes)

    def follow_growth(self) -> None:
        if len(self.taxonomy) == len(self.nodes):
            return
        taxonomy, places, is_first = self.taxonomy, self.places, not self.nodes
        new = list(islice(taxonomy.nodes.values(), len(self.nodes), None))
        for node in new:
            places[node.id] = len(self.nodes)
            self.nodes.append(node)
        self.first_parents = np.append(self.first_parents, [places[(*node.parents, node.id)[0]] for node in new])
        self.depths = np.append(self.depths, [len(taxonomy.path(node.id)) for node in new])
        self._hashes = np.append(self._hashes, np.fromiter((node_hash(node.id) for node in new), np.uint64))
        links = (places[end] for node in new for parent in node.parents for end in (parent, node.id))
        self._links = np.concatenate([self._links, np.fromiter(links, np.intp).reshape(-1, 2)])
        self._children = Relation(*self._links.T)
        if is_first:
            heirs = {old: places[heir] for old in taxonomy.redirects if (heir := taxonomy.current(old)) is not None}
            hashes = np.fromiter(map(node_hash, heirs), np.uint64)
            self._former_hashes = Relation(np.fromiter(heirs.values(), np.intp), hashes)

    def hashes(self, node_ids: Sequence[str], below: bool) -> tuple[Array, Array]:
        """The hashes that each node's pages may be stored under, beside the node's position in `node_ids`."""
        level = np.arange(len(node_ids)), np.array([self.places[node_id] for node_id in node_ids], np.intp)
        levels = [level]
        while below and len(level[0]):
            levels.append(level := _distinct(*self._children.follow(*level)))
        asked, places = map(np.concatenate, zip(*levels, strict=True))
        also_asked, former = self._former_hashes.follow(asked, places)
        return np.append(asked, also_asked), np.append(self._hashes[places], former)

    def sums(self, node_ids: Sequence[str], below: bool, *tallies: Tally) -> list[list[int]]:
        """Each node's figures from all the tallies. A group counts once, however many of its nodes are below."""
        members, columns = self.hashes(node_ids, below), []
        for tally in tallies:
            asked, groups = _distinct(*tally.groups.follow(*members))
            columns += [np.bincount(asked, column[groups], len(node_ids)) for column in tally.figures.T]
        return list(np.transpose(columns).astype(int).tolist())


def _distinct(firsts: Array, seconds: Array) -> tuple[Array, Array]:
    pairs = np.sort(firsts.astype(np.int64) << 32 | seconds)
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    return pairs >> 32, pairs & 0xFFFFFFFF
