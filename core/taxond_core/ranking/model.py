"""A fitted model: everything that a worker needs to rank pages, its patches, and the published form of both."""

from collections.abc import Callable, Sequence
from functools import cache, reduce
from operator import or_
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from taxond_core.arrays.packing import pack, unpack
from taxond_core.arrays.sparse import Sparse, stacked
from taxond_core.kernel import Array
from taxond_core.models import tuning
from taxond_core.models.linear.scorer import LinearPatch
from taxond_core.models.registry import REGISTRY
from taxond_core.models.scoring import Scorer, Shortlist
from taxond_core.models.units import Growth, Units
from taxond_core.ranking.first_labels import tempered
from taxond_core.ranking.probabilities import Calibration, Ranking, cues_of, decide
from taxond_core.ranking.signals import signals_of
from taxond_core.text.stop_words import marked_tokens

# Changes whenever a published model would be read differently. A model of another format is simply fitted again.
MODEL_FORMAT = 3
# Small enough for the arrays between the stages to stay in the processor's cache.
_PAGES_AT_ONCE = 256
# Says which of some nodes may be answered. It is also asked about -1, which is no node.
IsAlive = Callable[[Array], Array]


class Quality(msgspec.Struct, frozen=True):
    """How a base did on the pages that were held out to calibrate it."""

    pages: int
    precision: float
    coverage: float
    assigned_precision: float
    calibration_error: float


class Patch(msgspec.Struct, frozen=True, eq=False):
    """What changed since the base or the patch before. Patches apply only in order, and only to their own base."""

    pages: int
    choices: int
    # The new nodes.
    node_ids: list[str]
    names: Sparse
    growth: Growth
    # The nodes that gained or lost pages, and how many each has now.
    nodes: Array
    node_pages: Array
    scorer: LinearPatch
    encoded: bytes = b""

    def to_bytes(self) -> memoryview:
        return pack(self)

    @staticmethod
    def from_bytes(data: bytes | bytearray | memoryview) -> Patch:
        return unpack(data, Patch)


class Encoded(msgspec.Struct, frozen=True, eq=False):
    """What a pretrained encoder adds to a model. Only the `encoder` package reads the base and the patches."""

    encoder: str
    fingerprint: str
    base: Array
    patches: tuple[bytes, ...] = ()

    def following(self, patches: Sequence[Patch]) -> Encoded:
        return replace(self, patches=(*self.patches, *[patch.encoded for patch in patches if patch.encoded]))


class Model(msgspec.Struct, frozen=True, eq=False):
    """A base, which is a full fit, with any patches that have been applied to it."""

    pages: int
    # How many nodes it can choose from: those that hold pages or were declared.
    choices: int
    node_ids: list[str]
    units: Units
    names: Sparse
    scorer: Scorer
    calibration: Calibration
    doubts: Array  # for each unit of the base, or none at all; see `first_labels`
    quality: Quality | None = None
    encoded: Encoded | None = None

    def patched(self, patches: Sequence[Patch]) -> Model:
        """A new model. This one stays as it is, so that it can go on answering meanwhile."""
        return self.following(patches, self.scorer.patched([patch.scorer for patch in patches])) if patches else self

    def following(self, patches: Sequence[Patch], scorer: Scorer) -> Model:
        """`patched`, for a caller that has the patched scorer already."""
        units = self.units.grown([patch.growth for patch in patches])
        units = units._replace(pages=units.pages.copy())
        for patch in patches:
            units.pages[patch.nodes] = patch.node_pages
        model = replace(self, pages=patches[-1].pages, choices=patches[-1].choices, units=units, scorer=scorer)
        model = replace(model, encoded=self.encoded and self.encoded.following(patches))
        if new_ids := [node_id for patch in patches for node_id in patch.node_ids]:
            names = stacked([self.names, *[patch.names for patch in patches]])
            return replace(model, node_ids=self.node_ids + new_ids, names=names)
        return model

    def shortlist(self, words: Sequence[bytes]) -> tuple[Shortlist, Array]:
        """The pages' shortlists, and the signals of the nodes on them."""
        tokens = marked_tokens(words)
        shortlist = tempered(self.scorer.shortlist(tokens, self.units), self.doubts)
        return shortlist, signals_of(shortlist, tokens, self.units, self.names, tuning.AMPLE_PAGES)

    def rank(self, words: Sequence[bytes], threshold: float, is_alive: IsAlive | None = None) -> Ranking:
        parts = []
        for first in range(0, max(len(words), 1), _PAGES_AT_ONCE):
            shortlist, signals = self.shortlist(words[first : first + _PAGES_AT_ONCE])
            parts.append(self.decide(shortlist, signals, threshold, is_alive))
        return Ranking(*map(np.concatenate, zip(*parts, strict=True)))

    def decide(
        self, shortlist: Shortlist, signals: Array, threshold: float, is_alive: IsAlive | None = None
    ) -> Ranking:
        allowed = is_alive(shortlist.nodes) if is_alive else shortlist.nodes >= 0
        cues = cues_of(shortlist, signals, self.units, self.calibration.blend, allowed)
        alive = cues.branches >= 0
        if is_alive:
            alive[alive] = is_alive(self.units.node[cues.branches[alive]])
        return decide(cues, self.calibration, self.units, alive, threshold)

    def to_bytes(self) -> memoryview:
        return pack(self)

    @staticmethod
    def from_bytes(data: bytes | bytearray | memoryview) -> Model:
        model: Model = unpack(data, _model_of_any_scorer())
        return model


@cache
def _model_of_any_scorer() -> Any:
    """The type to decode: `Model`, with the scorers of the registry in place of their base class."""
    scorers = reduce(or_, [entry.scorer_class() for entry in REGISTRY.values()])
    return msgspec.defstruct("Model", [("scorer", scorers)], bases=(Model,))
