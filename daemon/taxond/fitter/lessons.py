"""Brings the learned pages and their counts from Redis to the learner."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from taxond.fitter.policy import BULK_CHANGES
from taxond.store.connection import Store
from taxond.store.counts import in_portions, reading_counts
from taxond.store.mirror import Mirror, example_of
from taxond.store.pages import decode_record
from taxond.store.summary import Summary
from taxond_core.counts.word_counts import NO_COUNTS, WordCounts, count_changes, sum_encoded_lists, total
from taxond_core.pages.examples import NOTHING, Example
from taxond_core.pages.records import PageRecord
from taxond_core.ranking.learner import Learner


class Lessons(Mirror[Example]):
    def __init__(self, store: Store, learner: Learner) -> None:
        super().__init__(store, self._example_of)
        self._labels: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._learner = learner
        self._replaced: list[tuple[Example, Example]] | None = None
        # Since `count_afresh`: how many pages have changed, and by source, those that got pinned labels.
        self.changes = 0
        self._pinned: defaultdict[str, set[bytes]] = defaultdict(set)

    @property
    def corrections(self) -> set[bytes]:
        """The pages that editors have labelled. A source that pins pages in bulk is no editor."""
        return set[bytes]().union(*[keys for keys in self._pinned.values() if len(keys) <= BULK_CHANGES])

    def count_afresh(self) -> None:
        self.changes = 0
        self._pinned.clear()

    def put(self, keys: Sequence[bytes], values: Sequence[bytes | None]) -> None:
        examples_before = list(map(self.pages.get, keys))
        super().put(keys, values)
        if self._learner.model is None:
            return
        for key, value, before in zip(keys, values, examples_before, strict=True):
            history = decode_record(value).history if value and self.pages.get(key) is not before else ()
            if history and history[-1].pinned:
                self._pinned[history[-1].source].add(key)

    def _example_of(self, record: PageRecord) -> Example | None:
        """Each record brings its own copy of its labels, so the pages of one node are made to share theirs."""
        example = example_of(record)
        return example and Example(self._labels.setdefault(example.labels, example.labels), example.words)

    def changed(self, key: bytes, before: Example | None, after: Example | None) -> None:
        self._learner.put(key, after or NOTHING)
        self.changes += 1
        if self._replaced is not None:
            self._replaced.append((before or NOTHING, after or NOTHING))

    async def read_counts(self) -> tuple[Summary, dict[str, WordCounts]]:
        """Every node's counts as of the summary, which is also the moment that the pages then reflect.

        They are read a few nodes at a time, so what changes in those that have been read is added to them.
        """
        summary, _ = await self.catch_up()
        sizes = Counter([node for example in self.pages.values() for node in example.labels])
        counts: dict[str, WordCounts] = {}
        try:
            for nodes in in_portions(sizes):
                replaced = self._replaced = list[tuple[Example, Example]]()
                summary, lists = await self.catch_up(*reading_counts(self._store, nodes))
                changes = count_changes([before for before, _ in replaced], [after for _, after in replaced])
                for node, (_, change) in changes.items():
                    if node in counts or node not in sizes:
                        counts[node] = total([counts.get(node, NO_COUNTS), change])
                counts.update(zip(nodes, sum_encoded_lists(lists), strict=True))
        finally:
            self._replaced = None
        return summary, counts
