"""Follows a base's training set through later changes, so that a patch can be made from just those."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from taxond_core.arrays.numbering import Numbering
from taxond_core.arrays.sparse import transposed
from taxond_core.counts.word_counts import Parts, count_groups, totals
from taxond_core.kernel import Array
from taxond_core.models.outline import Outline
from taxond_core.models.training import TrainingSet, identities, text_key
from taxond_core.models.units import Growth, Units
from taxond_core.pages.examples import Example

_MOST_PARTS = 6


class Row(NamedTuple):
    """A page or a node's text. Rows of the base keep their numbers, and any other takes the next free one."""

    number: int
    nodes: list[int]
    words: bytes


class Revision(NamedTuple):
    """One step of changes. A changed page is one row removed and another added."""

    added: list[Row]
    removed: list[Row]
    growth: Growth
    units: Units  # after the step
    # The nodes that gained or lost rows, with their counts before and after.
    nodes: Array
    counts_before: list[Parts]
    counts_after: list[Parts]
    rows: Rows


class Rows:
    def __init__(self, data: TrainingSet, outline: Outline) -> None:
        self._outline, self._units, self._counts, self._words = outline, data.units, data.counts, data.words
        self._base_labels, self._base_numbers = data.labels, Numbering(data.identity).ready()
        self._base_rows = transposed(data.labels, len(data.counts))
        # Since the base: each key's row or -1, the nodes of each new row, and the new rows of each node.
        self._numbers: dict[bytes, int] = {}
        self._labels: dict[int, list[int]] = {}
        self._new_rows: defaultdict[int, list[int]] = defaultdict(list)
        # How many nodes have their text as a row, and so can be answered.
        self.choices = int(np.count_nonzero(~data.is_page))

    def revise(self, pages: Mapping[bytes, Example]) -> Revision:
        """Take in the changed pages, and the nodes that the outline has waiting."""
        outline, old_nodes = self._outline, len(self._outline.nodes)
        growth = outline.grow(self._units)
        self._counts += [()] * (len(outline.nodes) - old_nodes)
        added, removed = self._replace({key: (outline.numbers_of(e.labels), e.words) for key, e in pages.items()})

        units = self._units.grown([growth])
        sizes = units.pages.copy()
        for rows, step in ((added, 1), (removed, -1)):
            np.add.at(sizes, np.array([node for row in rows for node in row.nodes], np.int64), step)
        self._units = units._replace(pages=np.maximum(sizes, 0))

        # A node's text is a row while the node is declared or holds pages.
        touched = {node for row in added + removed for node in row.nodes}.union(range(old_nodes, len(outline.nodes)))
        texts_added, texts_removed = self._replace(
            {
                text_key(outline, node): (
                    [node] if sizes[node] > 0 or not outline.nodes[node].grown else [],
                    outline.node_texts[node],
                )
                for node in sorted(touched)
                if node >= old_nodes or (sizes[node] > 0) != (units.pages[node] > 0)
            }
        )
        self.choices += len(texts_added) - len(texts_removed)
        added, removed = added + texts_added, removed + texts_removed
        return Revision(added, removed, growth, self._units, *self._recount(added, removed), self)

    def sample(self, node: int, most: int, chance: np.random.Generator) -> list[Row]:
        """Up to this many of the node's rows, at a cost that does not grow with the node."""
        old = self._base_rows.row(node) if node < self._base_rows.height else ()
        new = self._new_rows.get(node, ())
        size = len(old) + len(new)
        # Rows are in no meaningful order, so an even stride from anywhere is as good as a shuffle.
        first, taken = int(chance.random() * size), min(most, size)
        places = [(first + step * size // taken) % size for step in range(taken)]
        numbers = [int(old[place]) if place < len(old) else new[place - len(old)] for place in places]
        return [self._row(number) for number in numbers if self._words[number]]

    def _row(self, number: int) -> Row:
        nodes = self._labels[number] if number in self._labels else self._base_labels.row(number).tolist()
        return Row(number, nodes, self._words[number])

    def _replace(self, wanted: Mapping[bytes, tuple[list[int], bytes]]) -> tuple[list[Row], list[Row]]:
        """Make each key's row have these nodes and words. Returns the rows that were added and removed."""
        added, removed = [], []
        in_base = self._base_numbers.numbers_of(identities(wanted)).tolist()
        for (key, (nodes, words)), base_number in zip(wanted.items(), in_base, strict=True):
            if (number := self._numbers.get(key, base_number)) >= 0:
                old = self._row(number)
                if (old.nodes, old.words) == (nodes, words):
                    continue
                removed.append(old)
                self._words[number], self._numbers[key] = b"", -1
            if nodes and words:
                number = self._numbers[key] = len(self._words)
                added.append(Row(number, nodes, words))
                self._words.append(words)
                self._labels[number] = nodes
                for node in nodes:
                    self._new_rows[node].append(number)
        return added, removed

    def _recount(self, added: list[Row], removed: list[Row]) -> tuple[Array, list[Parts], list[Parts]]:
        groups: defaultdict[int, tuple[list[bytes], list[bytes]]] = defaultdict(lambda: ([], []))
        for side, rows in enumerate((added, removed)):
            for row in rows:
                for node in row.nodes:
                    groups[node][side].append(row.words)
        nodes = sorted(groups)
        before, changes = [self._counts[node] for node in nodes], count_groups([groups[node] for node in nodes])
        after: list[Parts] = [(*parts, change) for parts, change in zip(before, changes, strict=True)]
        # Parts can stand for their sum only while none of them is negative.
        due = [at for at, node in enumerate(nodes) if groups[node][1] or len(after[at]) > _MOST_PARTS]
        for at, summed in zip(due, totals([(after[at], ()) for at in due]), strict=True):
            after[at] = (summed,)
        for node, counts in zip(nodes, after, strict=True):
            self._counts[node] = counts
        return np.array(nodes, np.int32), before, after
