"""The evidence for each shortlisted node."""

from typing import Any, NamedTuple

import numpy as np

from taxond_core.kernel import Array, inline, kernel, offsets, row_numbers
from taxond_core.models.base import Shortlist, Units
from taxond_core.text.tokens import FIELD_MASK, Tokens
from taxond_core.text.words import TITLE

MARGIN, ANCESTORS, PARENT, FACET, HAS_FACET, AFFINITY, SIZE, EMPTY, NAME, NAMES_ABOVE = range(10)
SIGNALS = 10
_BUCKETS = 1 << 17
# Size tells little beyond this many pages, and a weight fitted to small differences there would swamp a new node.
_AMPLE_PAGES = 20


class Names(NamedTuple):
    """The stems of each node's name, as hash buckets, and the share of the name that each one is worth."""

    starts: Array
    buckets: Array
    shares: Array


def fit_names(portraits: Tokens, pages: Tokens) -> Names:
    """A rare word is most of a name, and a name of common words can never match fully."""
    in_name = portraits.flags & FIELD_MASK == TITLE
    node, buckets = row_numbers(portraits.starts)[in_name], _buckets(portraits.stem[in_name])
    uses = np.bincount(_buckets(pages.stem), minlength=_BUCKETS)
    rarity = np.log1p(len(pages.starts) / (uses[buckets] + 1))
    nodes = len(portraits.starts) - 1
    shares = rarity / (np.bincount(node, rarity, nodes)[node] + 1)
    return Names(offsets(np.bincount(node, minlength=nodes)), buckets.astype(np.uint32), shares.astype(np.float32))


def _buckets(stems: Array) -> Array:
    return stems.view(np.int64) & (_BUCKETS - 1)


@inline
def _mark(present: Array, stems: Array, first: Any, end: Any, value: bool) -> None:
    for at in range(np.uint64(first), np.uint64(end)):
        present[stems[at] & np.uint64(_BUCKETS - 1)] = value


@kernel
def signals_of(shortlist: Shortlist, tokens: Tokens, units: Units, names: Names) -> Array:
    """Pages by shortlisted nodes by SIGNALS."""
    nodes, affinity, starts, listed, margins, _ = shortlist
    member_starts, members, unit_node, _, parent, pages = units
    name_starts, buckets, shares = names
    signals = np.zeros((*nodes.shape, SIGNALS), np.float32)
    margin, name = np.empty(len(unit_node), np.float32), np.empty(len(unit_node), np.float32)
    present = np.zeros(_BUCKETS, np.bool_)
    for page in range(len(nodes)):
        _mark(present, tokens.stem, tokens.starts[page], tokens.starts[page + 1], True)
        for at in range(np.uint64(starts[page]), np.uint64(starts[page + 1])):
            unit, matched = np.uint32(listed[at]), np.float32(0)
            node = unit_node[unit]
            if node >= 0:
                for word in range(np.uint64(name_starts[node]), np.uint64(name_starts[node + 1])):
                    matched += shares[word] * np.float32(present[buckets[word]])
            margin[unit], name[unit] = margins[at], matched
        _mark(present, tokens.stem, tokens.starts[page], tokens.starts[page + 1], False)

        for rank in range(nodes.shape[1]):
            node = nodes[page, rank]
            if node < 0:
                break
            above, total, names_above = 0, np.float32(0), np.float32(0)
            for at in range(np.uint64(member_starts[node] + 1), np.uint64(member_starts[node + 1])):
                unit = np.uint32(members[at])
                if unit_node[unit] < 0:
                    signals[page, rank, FACET], signals[page, rank, HAS_FACET] = margin[unit], 1
                else:
                    above, total = above + 1, total + margin[unit]
                    names_above += name[unit] * np.float32(unit_node[unit] != node)
            signals[page, rank, MARGIN], signals[page, rank, PARENT] = margin[node], margin[parent[node]]
            signals[page, rank, ANCESTORS] = total / above if above else margin[node]
            signals[page, rank, AFFINITY] = affinity[page, rank]
            signals[page, rank, SIZE] = np.log(np.float32((pages[node] + 0.5) / (pages[node] + _AMPLE_PAGES)))
            signals[page, rank, EMPTY] = pages[node] == 0
            signals[page, rank, NAME], signals[page, rank, NAMES_ABOVE] = name[node], names_above
    return signals
