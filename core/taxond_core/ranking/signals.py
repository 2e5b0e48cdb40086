"""The evidence for each shortlisted node."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from taxond_core.arrays.sparse import Sparse, row_sums
from taxond_core.arrays.threads import cores, on_all_cores
from taxond_core.counts.tally import PAGES
from taxond_core.counts.word_counts import Parts, pieces_of, size_of, tally_of
from taxond_core.kernel import Array, inline, kernel
from taxond_core.models.scoring import Shortlist
from taxond_core.models.tuning import Signals
from taxond_core.models.units import Units
from taxond_core.text.stop_words import marked_tokens
from taxond_core.text.tokens import FIELD_MASK, SILENT, Tokens
from taxond_core.text.words import TITLE

SIGNALS = len(Signals._fields)
# The places of the fields of `Signals`.
MARGIN, ANCESTORS, PARENT, FACET, HAS_FACET, AFFINITY, SIZE, EMPTY, NAME, NAMES_ABOVE = range(SIGNALS)
_BUCKETS = 1 << 17


def stem_rarity(counts: Sequence[Parts]) -> Array:
    """How rare the stems of each hash bucket are."""
    pieces = pieces_of(counts)

    def count(core: int) -> Array:
        uses = np.zeros(_BUCKETS)
        for nodes in pieces[core :: cores()]:
            _, tokens, numbers = tally_of(list(chain.from_iterable(counts[nodes])))
            np.add.at(uses, _buckets(tokens.stem), np.maximum(numbers[:, PAGES], 0.0))
        return uses

    uses = np.sum(on_all_cores(count, range(cores())), axis=0)
    return np.asarray(np.log1p(max(sum(map(size_of, counts)), 1) / (uses + 1)))


def names_of(node_texts: Sequence[bytes], rarity: Array) -> Sparse:
    """Nodes by the buckets of their names' stems, with the share of the name that each one is worth.

    A rare word is most of a name, and a name of common words can never match fully.
    """
    tokens = marked_tokens(node_texts)
    buckets = _buckets(tokens.stem).astype(np.uint32)
    names = Sparse(tokens.starts, buckets, rarity[buckets]).where(tokens.flags & (FIELD_MASK | SILENT) == TITLE)
    shares = names.values / np.repeat(row_sums(names, names.values) + 1, np.diff(names.starts))
    return names._replace(values=shares.astype(np.float32))


def _buckets(stems: Array) -> Array:
    return stems.view(np.int64) & (_BUCKETS - 1)


@inline
def _mark(present: Array, tokens: Tokens, page: int, value: bool) -> None:
    for at in range(np.uint64(tokens.starts[page]), np.uint64(tokens.starts[page + 1])):
        bucket = tokens.stem[at] & np.uint64(_BUCKETS - 1)
        present[bucket] = value & (present[bucket] | (tokens.flags[at] & SILENT == 0))


@kernel
def signals_of(shortlist: Shortlist, tokens: Tokens, units: Units, names: Sparse, ample_pages: int) -> Array:
    """Pages by shortlisted nodes by SIGNALS."""
    nodes, affinity, (starts, listed, margins), _ = shortlist
    (member_starts, members, _), unit_node, _, parent, pages = units
    name_starts, buckets, shares = names
    signals = np.zeros((*nodes.shape, SIGNALS), np.float32)
    margin, name = np.empty(len(unit_node), np.float32), np.empty(len(unit_node), np.float32)
    present = np.zeros(_BUCKETS, np.bool_)
    for page in range(len(nodes)):
        _mark(present, tokens, page, True)
        for at in range(np.uint64(starts[page]), np.uint64(starts[page + 1])):
            unit, matched = listed[at], np.float32(0)
            node = unit_node[unit]
            if node >= 0:
                for word in range(np.uint64(name_starts[node]), np.uint64(name_starts[node + 1])):
                    matched += shares[word] * np.float32(present[buckets[word]])
            margin[unit], name[unit] = margins[at], matched
        _mark(present, tokens, page, False)

        for rank in range(nodes.shape[1]):
            node = nodes[page, rank]
            if node < 0:
                break
            own = members[member_starts[node]]
            above, total, names_above = 0, np.float32(0), np.float32(0)
            for at in range(np.uint64(member_starts[node] + 1), np.uint64(member_starts[node + 1])):
                unit = members[at]
                if unit_node[unit] < 0:
                    signals[page, rank, FACET], signals[page, rank, HAS_FACET] = margin[unit], 1
                else:
                    above, total = above + 1, total + margin[unit]
                    names_above += name[unit] * np.float32(unit_node[unit] != node)
            signals[page, rank, MARGIN], signals[page, rank, PARENT] = margin[own], margin[parent[node]]
            signals[page, rank, ANCESTORS] = total / above if above else margin[own]
            signals[page, rank, AFFINITY] = affinity[page, rank]
            signals[page, rank, SIZE] = np.log(np.float32((pages[node] + 0.5) / (pages[node] + ample_pages)))
            signals[page, rank, EMPTY] = pages[node] == 0
            signals[page, rank, NAME], signals[page, rank, NAMES_ABOVE] = name[own], names_above
    return signals
