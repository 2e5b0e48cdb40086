"""The binary problems of a hierarchy."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from taxond_core.arrays.sparse import Sparse, stacked
from taxond_core.kernel import Array, kernel


class Growth(NamedTuple):
    """What new nodes do to the units. New nodes and new units take the next free numbers."""

    unit_nodes: Array  # the node of each new unit
    retired: Array  # the own units of leaves that have gained children
    nodes: Array  # the nodes that are new or have a new unit, with their paths and parents below
    paths: Sparse
    parents: Array


class Units(NamedTuple):
    """A unit is one binary problem.

    Every node has its own unit, "filed exactly here". An inner node also has a branch unit, "here or below". A facet
    is the unit "at any node of this name", which lets the many nodes called Books or Hotels learn from each other.
    In a base, unit n is the own unit of node n.
    """

    paths: Sparse  # nodes by the units that a page filed there belongs to, the node's own first
    node: Array  # for each unit, its node, or -1 for a facet
    assignable: Array  # for each unit, whether it is a node's "here or below" and says something
    parent: Array  # for each node, the nearest branch unit, or else its own
    pages: Array  # for each node, the number of pages filed exactly there

    def grown(self, growths: Sequence[Growth]) -> Units:
        if not any(len(growth.nodes) for growth in growths):
            return self
        unit_nodes, retired, nodes, paths, parents = zip(*growths, strict=True)
        changed, node = np.concatenate(nodes), np.concatenate([self.node, *unit_nodes])
        assignable = np.pad(self.assignable, (0, len(node) - len(self.node)), constant_values=True)
        assignable[np.concatenate(retired)] = False
        # Where each node's latest entry is, once the changes are put after the old entries.
        latest = np.arange(max(len(self.pages), changed.max() + 1))
        np.maximum.at(latest, changed, len(self.pages) + np.arange(len(changed)))
        return Units(
            stacked([self.paths, *paths]).take(latest),
            node,
            assignable,
            np.concatenate([self.parent, *parents])[latest],
            np.pad(self.pages, (0, len(latest) - len(self.pages))),
        )


@kernel
def units_of(nodes: Array, units: Units) -> Sparse:
    """For each row of nodes, the distinct units that they belong to. -1 is no node, and the values are zeros."""
    path_starts, members, _ = units.paths
    room = 0
    for node in nodes.ravel():
        room += path_starts[node + 1] - path_starts[node] if node >= 0 else 0
    starts, found = np.zeros(len(nodes) + 1, np.int64), np.empty(room + 1, np.uint32)
    last_row = np.zeros(len(units.node), np.int32)
    count = 0
    for row in range(len(nodes)):
        for column in range(nodes.shape[1]):
            node = nodes[row, column]
            if node < 0:
                break
            for at in range(np.uint64(path_starts[node]), np.uint64(path_starts[node + 1])):
                unit = members[at]
                found[np.uint64(count)] = unit
                count += last_row[unit] != row + 1
                last_row[unit] = row + 1
        starts[row + 1] = count
    return Sparse(starts, found[:count], np.zeros(count, np.float32))
