"""Keeps the learned pages, and makes bases and patches from them. The daemon and the library both learn here."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from taxond_core.arrays.memory import give_back_memory
from taxond_core.counts.word_counts import WordCounts
from taxond_core.kernel import Array
from taxond_core.models import tuning
from taxond_core.models.options import DEFAULT_THRESHOLD, ModelOptions
from taxond_core.models.outline import Outline
from taxond_core.models.registry import REGISTRY
from taxond_core.models.revisions import Rows
from taxond_core.models.training import Patcher, training_set
from taxond_core.pages.examples import NOTHING, Example
from taxond_core.ranking.fitting import HeldOut, fit_base
from taxond_core.ranking.model import Model, Patch
from taxond_core.ranking.signals import names_of, stem_rarity
from taxond_core.taxonomy import Taxonomy


class _Base(NamedTuple):
    """What is kept of a full fit in order to patch it."""

    pages: int
    nodes: int
    outline: Outline
    stem_rarity: Array
    patching: tuple[Rows, Patcher] | None


class Learner:
    """A base is a full fit. A patch is what has changed since, and costs only that.

    The `threshold` is the one at which a base's quality is measured.
    """

    def __init__(self, options: ModelOptions, threshold: float = DEFAULT_THRESHOLD) -> None:
        self.options, self.threshold = options, threshold
        self.examples: dict[bytes, Example] = {}
        # The last base with all its patches, and the pages that calibrated it.
        self.model: Model | None = None
        self.held_out: list[HeldOut] = []
        self._base: _Base | None = None
        # The keys of the pages that have changed since the base, and of those that the next patch will take.
        self._changed: set[bytes] = set()
        self._waiting: set[bytes] = set()
        # The changes that are in no patch, each with whether the model counts the page.
        self._unpatched: dict[bytes, bool] = {}

    def put(self, key: bytes, example: Example) -> None:
        """Learn a page in place of what was learned under its key. `NOTHING` forgets it."""
        if not (example.labels and example.words):
            example = NOTHING
        if example == self.examples.get(key, NOTHING):
            return
        if self._base is not None:
            self._changed.add(key)
            self._waiting.add(key)
            self._unpatched.setdefault(key, key in self.examples)
        if example is NOTHING:
            del self.examples[key]
        else:
            self.examples[key] = example

    def leave_to_next_base(self, but: Collection[bytes]) -> None:
        """Keep the changes so far out of the patches, except those of these pages."""
        self._waiting.intersection_update(but)

    def fit(self, counts: Mapping[str, WordCounts], taxonomy: Taxonomy) -> Model:
        """A new base, which depends on nothing but today's pages, these counts by stored node id, and the taxonomy."""
        # The old base's memory is given back first.
        self._base, self.model, self._changed, self._waiting, self._unpatched = None, None, set(), set(), {}
        outline = Outline(taxonomy)
        data = training_set(self.examples, counts, outline)
        rarity, trainer = stem_rarity(data.counts), REGISTRY[self.options.model].trainer_class()(self.options, data)
        self.model, self.held_out = fit_base(trainer, outline, rarity, self.threshold)
        patching = (Rows(data, outline), patcher) if (patcher := trainer.patcher(self.model.scorer)) else None
        self._base = _Base(len(self.examples), len(outline.nodes), outline, rarity, patching)
        self.model = replace(self.model, pages=len(self.examples))
        del trainer
        give_back_memory()
        return self.model

    def patch(self, taxonomy: Taxonomy) -> Patch | None:
        """All that was put or added to the taxonomy since the last base or patch, or None if no answer can change."""
        if self._base is None or self._base.patching is None or self.model is None:
            return None
        outline, (rows, patcher) = self._base.outline, self._base.patching
        new_ids = [node.id for node in outline.follow(taxonomy)]
        if not new_ids and not self._waiting:
            return None
        revision = rows.revise({key: self.examples.get(key, NOTHING) for key in sorted(self._waiting)})
        pages = self.model.pages + sum([(key in self.examples) - self._unpatched.pop(key) for key in self._waiting])
        self._waiting = set()
        if not new_ids and not len(revision.nodes) and self.model.pages == pages:
            return None
        names = names_of(outline.node_texts[len(self.model.node_ids) :], self._base.stem_rarity)
        sizes, change = revision.units.pages[revision.nodes], patcher.patch(revision)
        patch = Patch(pages, rows.choices, new_ids, names, revision.growth, revision.nodes, sizes, change)
        self.model = self.model.following([patch], patcher.scorer)
        return patch

    def needs_fit(self, taxonomy: Taxonomy) -> bool:
        """Whether patches can no longer stand in for a new base."""
        if self._base is None or len(self._unpatched) > len(self._waiting):
            return True
        outline = self._base.outline
        new_nodes = len(outline.follow(taxonomy)) + len(outline.nodes) - self._base.nodes
        share = 0 if self._base.patching is None else tuning.PATCHES.largest_share
        too_many_nodes = new_nodes > share * (self._base.nodes + self._base.pages)
        return outline.is_outdated or too_many_nodes or len(self._changed) > share * self._base.pages
