"""The topic hierarchy: a directed acyclic graph of nodes whose ids never change."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

import msgspec

from taxond_core import limits
from taxond_core.errors import TaxondError


class Node(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    id: str
    name: str
    # The first parent gives the path that answers show.
    parents: tuple[str, ...] = ()
    synonyms: tuple[str, ...] = ()
    description: str = ""
    # Made by a label rather than declared by a person. Such a node is answered only while it holds pages.
    grown: bool = False


class Taxonomy:
    """Nodes, parents first. It can grow in place; any other edit makes a new Taxonomy.

    `redirects` says where the pages of a merged or deleted node went; None means nowhere.
    An `imported` taxonomy is closed: labels cannot create nodes in it.
    """

    def __init__(
        self, nodes: Iterable[Node] = (), redirects: Mapping[str, str | None] | None = None, imported: bool = False
    ) -> None:
        self.nodes: dict[str, Node] = {}
        self.redirects = dict(redirects or {})
        self.imported = imported
        self._children: dict[str | None, list[str]] = {}
        self._named: dict[tuple[str | None, str], tuple[str, ...]] = {}
        self._depth: dict[str, int] = {}
        self._paths: dict[str, tuple[str, ...]] = {}
        self.grow(_parents_first(list(nodes)))

    def __len__(self) -> int:
        return len(self.nodes)

    def copy(self) -> Taxonomy:
        return Taxonomy(list(self.nodes.values()), self.redirects, self.imported)

    def grow(self, nodes: Iterable[Node]) -> None:
        """Add nodes, parents first. Those that are known already are left as they are."""
        for node in nodes:
            if node.id in self.nodes:
                continue
            depth = 1 + max([self._depth[parent] for parent in node.parents], default=0)
            if depth > limits.DEPTH:
                raise TaxondError(f"node {node.id!r} is more than {limits.DEPTH} levels deep")
            self._paths[node.id] = (*self._paths[node.parents[0]], node.name) if node.parents else (node.name,)
            self._depth[node.id], self.nodes[node.id] = depth, node
            for parent in node.parents or (None,):
                self._children.setdefault(parent, []).append(node.id)
                place = parent, node.name.casefold()
                self._named[place] = (*self._named.get(place, ()), node.id)

    def children(self, node_id: str | None) -> list[str]:
        """A node's children, or the roots for None."""
        return self._children.get(node_id, [])

    def descendants(self, node_id: str) -> list[str]:
        """The node and everything below it, nearest first."""
        found, seen = [node_id], {node_id}
        for parent in found:
            fresh = [child for child in self.children(parent) if child not in seen]
            seen.update(fresh)
            found.extend(fresh)
        return found

    def ancestors(self, node_id: str) -> set[str]:
        """Everything above the node, by any parent."""
        found: set[str] = set()
        waiting = list(self.nodes[node_id].parents)
        while waiting:
            if (parent := waiting.pop()) not in found:
                found.add(parent)
                waiting.extend(self.nodes[parent].parents)
        return found

    def path(self, node_id: str) -> tuple[str, ...]:
        """The names from a root down to the node, through first parents."""
        return self._paths[node_id]

    def current(self, node_id: str) -> str | None:
        """The node that holds what was once filed under this id, if any does."""
        found: str | None = node_id
        while found is not None and found not in self.nodes:
            found = self.redirects.get(found)
        return found

    def current_labels(self, node_ids: tuple[str, ...]) -> tuple[str, ...]:
        if all(map(self.nodes.__contains__, node_ids)):
            return node_ids
        return tuple(dict.fromkeys([found for node_id in node_ids if (found := self.current(node_id)) is not None]))

    def named(self, parent: str | None, name: str) -> tuple[str, ...]:
        """The parent's children that have this name, in any letter case."""
        return self._named.get((parent, name.casefold()), ())

    def depth(self, node_id: str | None) -> int:
        return 0 if node_id is None else self._depth[node_id]


def _parents_first(nodes: list[Node]) -> list[Node]:
    if len(nodes) > limits.NODES:
        raise TaxondError(f"the taxonomy has {len(nodes)} nodes, and the limit is {limits.NODES}")
    # After an edit only a few nodes stand before a parent, so only those are sorted.
    placed, late = dict[str, Node](), dict[str, Node]()
    for node in nodes:
        if node.id in placed or node.id in late:
            raise TaxondError(f"two nodes have the id {node.id!r}")
        (placed if all(map(placed.__contains__, node.parents)) else late)[node.id] = node
    for node in late.values():
        for parent in node.parents:
            if parent not in placed and parent not in late:
                raise TaxondError(f"node {node.id!r} ({node.name}) has the parent {parent!r}, which is missing")
    try:
        order = TopologicalSorter({node.id: node.parents for node in late.values()}).static_order()
        return [*placed.values(), *[late[node_id] for node_id in order if node_id in late]]
    except CycleError as error:
        cycle = error.args[1]
        raise TaxondError(f"node {cycle[0]!r} is its own ancestor: {' > '.join(cycle)}") from None
