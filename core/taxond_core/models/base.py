"""What every model shares: the binary problems of a hierarchy, and the form in which it answers them."""

from typing import Any, NamedTuple

import msgspec
import numpy as np

from taxond_core.kernel import Array, kernel
from taxond_core.text.tokens import Tokens

# scipy.sparse has no type annotations, and only fitting imports it.
Sparse = Any
SHORTLIST = 20


class Units(NamedTuple):
    """A unit is one binary problem.

    Unit n is "filed exactly at node n". After those come "at or below this inner node", then the facets: "at
    any node of this name", which lets the many nodes called Books or Hotels learn from each other.
    """

    starts: Array  # for each node, the units that a page filed there belongs to, its own first
    members: Array
    node: Array  # for each unit, its node, or -1 for a facet
    assignable: Array  # for each unit, whether it is a node's "here or below" and says something
    parent: Array  # for each node, the nearest "at or below" unit, or else its own
    pages: Array  # for each node, the number of pages filed exactly there


class Shortlist(NamedTuple):
    """Each page's most promising nodes, with the margin of every unit that they belong to."""

    nodes: Array  # pages by SHORTLIST, filled up with -1
    affinity: Array  # why each was picked, from about 0 to 1
    starts: Array
    units: Array
    margins: Array  # 0 is a unit's boundary, and 1 is clearly inside it
    familiarity: Array  # for each page, the share of its words that the model knows


class Scorer(msgspec.Struct, eq=False, dict=True, tag=True):
    """A fitted set of classifiers. It holds only arrays and plain values, so that it can be published."""

    def shortlist(self, tokens: Tokens, units: Units) -> Shortlist:
        raise NotImplementedError


@kernel
def units_of(nodes: Array, units: Units) -> tuple[Array, Array]:
    """For each row of nodes, the distinct units that they belong to, as starts and a flat array."""
    member_starts, members = units.starts, units.members
    room = 0
    for node in nodes.ravel():
        room += member_starts[node + 1] - member_starts[node] if node >= 0 else 0
    starts, found = np.zeros(len(nodes) + 1, np.int64), np.empty(room + 1, np.int32)
    last_row = np.zeros(len(units.node), np.int32)
    count = 0
    for row in range(len(nodes)):
        for column in range(nodes.shape[1]):
            node = nodes[row, column]
            if node < 0:
                break
            for at in range(np.uint64(member_starts[node]), np.uint64(member_starts[node + 1])):
                unit = np.uint32(members[at])
                found[np.uint64(count)] = unit
                count += last_row[unit] != row + 1
                last_row[unit] = row + 1
        starts[row + 1] = count
    return starts, found[:count]
