"""The output record, and how pages get one."""

from collections.abc import Sequence
from datetime import datetime
from itertools import chain, pairwise
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from taxond_core.kernel import Array, offsets
from taxond_core.pages.messages import Source, read_words
from taxond_core.pages.page import Reading
from taxond_core.pages.records import UNKNOWN, PageRecord
from taxond_core.ranking.model import Model
from taxond_core.taxonomy import Taxonomy

Status = Literal["assigned", "unplaced", "labelled", "skipped"]
_UNSEEN, _ALIVE, _GONE = range(3)


class Placement(msgspec.Struct, gc=False):
    id: str
    path: tuple[str, ...]
    probability: float


class Answer(msgspec.Struct, omit_defaults=True, gc=False):
    """One record of the output topic."""

    id: str
    url: str | None
    fetched_at: datetime | None
    status: Status
    model: int
    nodes: tuple[Placement, ...]
    ranking: tuple[Placement, ...]
    keywords: tuple[str, ...]
    novelty: float | None = None
    reason: str | None = None
    source: Source | None = None


class Ranked(NamedTuple):
    """One entry a page in each."""

    assigned: list[tuple[Placement, ...]]
    rankings: list[tuple[Placement, ...]]
    novelty: Sequence[float | None]


class Answerer:
    """Answers with one model, in the terms of a taxonomy that may have been edited since it was fitted."""

    def __init__(self, model: Model | None, taxonomy: Taxonomy, threshold: float, version: int = 0) -> None:
        self.model, self.taxonomy, self.threshold, self.version = model, taxonomy, threshold, version
        # A node is looked up when an answer first needs it, so that a new answerer costs little in any hierarchy.
        # The last entry is for -1, which is no node.
        size = len(model.node_ids) + 1 if model else 1
        self._state, self._ids, self._paths = np.zeros(size, np.int8), np.empty(size, object), np.empty(size, object)
        self._state[-1] = _GONE

    def preview(self, pages: Sequence[Reading], records: Sequence[PageRecord]) -> list[Answer]:
        """Answer pages that are only asked about, given what is stored of each. Their own labels are ignored."""
        words = read_words(pages)
        version = self.version
        answers = []
        for page, own, record, assigned, ranking, novelty in zip(pages, words, records, *self.rank(words), strict=True):
            if own:
                status, nodes = self.place(UNKNOWN if page.anonymous else record, assigned)
                keywords = keywords_of(nodes)
                answers.append(
                    Answer(page.id, page.url, page.fetched_at, status, version, nodes, ranking, keywords, novelty)
                )
            else:
                reason = page.skipped or "no_text"
                answers.append(Answer(page.id, page.url, page.fetched_at, "skipped", version, (), (), (), None, reason))
        return answers

    def place(self, record: PageRecord, assigned: tuple[Placement, ...]) -> tuple[Status, tuple[Placement, ...]]:
        """A page's status and nodes: its labels if it has any, and otherwise what the model assigned."""
        if record.history and (labels := self.taxonomy.current_labels(record.labels)):
            return "labelled", tuple([Placement(node, self.taxonomy.path(node), 1.0) for node in labels])
        return "assigned" if assigned else "unplaced", assigned

    def rank(self, words: Sequence[bytes]) -> Ranked:
        if self.model is None:
            return Ranked([()] * len(words), [()] * len(words), [None] * len(words))
        words = [page or b"\t\t\t\t" for page in words]
        ranking = self.model.rank(words, self.threshold)
        # A node that was removed since the fit is rare, so only the pages that it turns up for are ranked with care.
        answered = np.hstack([ranking.nodes, ranking.assigned])
        if len(again := np.flatnonzero((self._is_alive(answered) != (answered >= 0)).any(axis=1))):
            careful = self.model.rank([words[page] for page in again], self.threshold, self._is_alive)
            for whole, part in zip(ranking, careful, strict=True):
                whole[again] = part
        return Ranked(
            self._placements(ranking.assigned, ranking.assigned_probabilities),
            self._placements(ranking.nodes, ranking.probabilities),
            ranking.novelty.astype(float).round(4).tolist(),
        )

    def _is_alive(self, nodes: Array) -> Array:
        """Whether the taxonomy still has each of the model's nodes."""
        states = self._state[nodes]
        if self.model and not states.all():
            unseen, known = np.unique(nodes[states == _UNSEEN]), self.taxonomy.nodes
            ids = list(map(self.model.node_ids.__getitem__, unseen.tolist()))
            paths = [self.taxonomy.path(node_id) if node_id in known else () for node_id in ids]
            self._ids[unseen], self._paths[unseen] = ids, np.fromiter(paths, object, len(paths))
            self._state[unseen] = [_ALIVE if path else _GONE for path in paths]
            states = self._state[nodes]
        return np.asarray(states == _ALIVE)

    def _placements(self, nodes: Array, probabilities: Array) -> list[tuple[Placement, ...]]:
        real = nodes >= 0
        found, rounded = nodes[real], probabilities[real].astype(float).round(4)
        columns = self._ids[found].tolist(), self._paths[found].tolist(), rounded.tolist()
        flat = tuple(map(Placement, *columns, strict=True))
        return [flat[start:end] for start, end in pairwise(offsets(real.sum(axis=1)).tolist())]


def keywords_of(nodes: tuple[Placement, ...]) -> tuple[str, ...]:
    if len(nodes) == 1:
        return nodes[0].path
    return tuple(dict.fromkeys(chain.from_iterable([node.path for node in nodes]))) if nodes else ()
