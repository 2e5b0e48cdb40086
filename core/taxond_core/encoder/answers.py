"""Asks the encoder about the pages that their words leave unsure."""

from collections.abc import Sequence

import msgspec
import numpy as np

from taxond_core.arrays.packing import unpack
from taxond_core.encoder.blend import Blend
from taxond_core.encoder.decisions import decide
from taxond_core.encoder.encoding import Encoder
from taxond_core.encoder.evidence import Base, Changes, Evidence
from taxond_core.encoder.prose import says_something
from taxond_core.encoder.signals import Lineages, candidates_of, first_probability
from taxond_core.encoder.vectors import unit
from taxond_core.kernel import Array
from taxond_core.ranking.answers import Answerer, Ranked
from taxond_core.ranking.model import Encoded, Model
from taxond_core.taxonomy import Taxonomy


class EncoderAnswerer(Answerer):
    encoded: Encoded
    evidence: Evidence
    blend: Blend

    def __init__(
        self,
        model: Model,
        taxonomy: Taxonomy,
        threshold: float,
        version: int,
        encoder: Encoder,
        earlier: EncoderAnswerer | None = None,
    ) -> None:
        super().__init__(model, taxonomy, threshold, version)
        assert model.encoded is not None
        self.encoder, self.encoded, patches = encoder, model.encoded, model.encoded.patches
        if earlier and earlier.encoded.base is self.encoded.base and len(earlier.encoded.patches) <= len(patches):
            self.evidence, self.blend, patches = (
                earlier.evidence,
                earlier.blend,
                patches[len(earlier.encoded.patches) :],
            )
        else:
            base, self.blend = unpack(self.encoded.base.data, tuple[Base, Blend])
            self.evidence = Evidence.of(base)
        self.evidence = self.evidence.patched([msgspec.msgpack.decode(patch, type=Changes) for patch in patches])

    def rank(self, words: Sequence[bytes]) -> Ranked:
        by_words, evidence, lineages = super().rank(words), self.evidence, Lineages(self.taxonomy)
        if not evidence.choosable.any():
            return by_words
        assigned, rankings, novelty = by_words.assigned, by_words.rankings, list(by_words.novelty)
        is_unsure = np.array(list(map(first_probability, rankings))) < self.blend.sure_from
        unsure = np.flatnonzero(is_unsure & says_something([page or b"\t\t\t\t" for page in words])).tolist()
        vectors = self.encoder.vectors([words[page] for page in unsure])
        for first in range(0, len(unsure), evidence.pages_at_once):
            part = slice(first, first + evidence.pages_at_once)
            candidates = candidates_of(evidence, lineages, vectors[part], [rankings[page] for page in unsure[part]])
            decided = decide(candidates, self.blend, evidence.node_ids, lineages, self.threshold)
            # The words have half a say in the novelty of a page that they know.
            word_shares = self.blend.heard(candidates) / 2
            for place, (page, share) in enumerate(zip(unsure[part], word_shares.tolist(), strict=True)):
                assigned[page], rankings[page] = decided.assigned[place], decided.rankings[place]
                novelty[page] = round(share * (novelty[page] or 0) + (1 - share) * (decided.novelty[place] or 0), 4)
        return Ranked(assigned, rankings, novelty)

    def meanings(self, words: Sequence[bytes]) -> Array:
        return unit(self.evidence.space.project(self.encoder.vectors(words)))

    def similar_pages(self, words: bytes, count: int) -> list[tuple[bytes, float]]:
        keys, cosines, _ = self.evidence.nearest(self.meanings([words]), count)
        found = zip(keys[0].tolist(), cosines[0].astype(float).round(3).tolist(), strict=True)
        # NumPy drops the zeros that a key ends in.
        return [(key.ljust(16, b"\0"), cosine) for key, cosine in found if cosine > 0]
