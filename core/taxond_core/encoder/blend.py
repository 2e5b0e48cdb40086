"""Turns the candidates' signals into probabilities."""

from typing import NamedTuple

import numpy as np

from taxond_core.encoder.signals import MEAN, Candidates, Signals
from taxond_core.encoder.vectors import best, softmax
from taxond_core.kernel import Array
from taxond_core.ranking.probabilities import RANKING


class Cues(NamedTuple):
    """A weight for each thing that a probability is read from, in the order of `cues_of`."""

    constant: float
    share: float  # the node's or branch's share of the blend, as log-odds
    closeness: float  # the page's cosine to the nearest mean, which is low if it fits nowhere


class Weights(NamedTuple):
    signals: Array
    first: Array  # cues, for the first node of the ranking
    later: Array
    branch: Array  # for "here or below"
    belonging: Array  # for fitting anywhere at all

    def toward(self, other: Weights, share: Array | float) -> Weights:
        return Weights(*[own + share * (others - own) for own, others in zip(self, other, strict=True)])


# For a taxonomy that labels do not cover yet. Nothing here favours a node for having pages, so that the first labels,
# which often come from one branch, do not draw every page to it.
UNLABELLED = Weights(
    np.array(
        Signals(
            words=0.2,
            listed=0,
            mean=12,
            name=4,
            vote=0,
            branch=0.3,
            popularity=1,
            tightness=0,
            size=0,
            empty_inner=-0.7,
        )
    ),
    first=np.array(Cues(constant=-1.3, share=0.56, closeness=2.3)),
    later=np.array(Cues(constant=-1.4, share=0.75, closeness=2.7)),
    branch=np.array(Cues(constant=-0.4, share=0.85, closeness=0)),
    belonging=np.array(Cues(constant=-3.5, share=0, closeness=12)),
)


class Blend(NamedTuple):
    with_words: Weights
    # For a page whose words the word model does not know, such as one in another language.
    without_words: Weights
    # The word model's confidence from which on a page counts as wholly known to it.
    usual_confidence: float
    # A page whose first node has this probability by its words alone is not encoded.
    sure_from: float

    def heard(self, candidates: Candidates) -> Array:
        """From 0 to 1, how much the words have to say of each page."""
        return np.minimum(candidates.word_confidence / self.usual_confidence, 1)


class Reading(NamedTuple):
    """The blend's view of some pages, before calibration."""

    ranked: Array  # pages by RANKING: places among the candidates
    real: Array  # whether each of those is a node
    node_cues: Array
    branch_cues: Array


class Probabilities(NamedTuple):
    nodes: Array  # pages by RANKING, filled up with -1
    exact: Array
    branches: Array  # "here or below", for each of the candidates' branches
    belonging: Array


def read(candidates: Candidates, signal_weights: Array, allowed: Array) -> Reading:
    scores = np.where(allowed, (candidates.signals * signal_weights[..., None, :]).sum(axis=2), -np.inf)
    shares, ranked = softmax(scores), best(scores, RANKING)
    closeness = np.where(allowed, candidates.signals[:, :, MEAN], 0).max(axis=1)
    return Reading(
        ranked,
        np.take_along_axis(allowed, ranked, 1),
        cues_of(np.take_along_axis(shares, ranked, 1), closeness[:, None]),
        cues_of(candidates.branches.sum_of(shares), closeness[candidates.branches.pages]),
    )


def cues_of(shares: Array, closeness: Array) -> Array:
    log_odds = np.log(shares + 1e-3) - np.log(1.01 - np.minimum(shares, 1))
    return np.stack(np.broadcast_arrays(1, log_odds, closeness), -1)


def probabilities_of(candidates: Candidates, blend: Blend) -> Probabilities:
    weights = blend.without_words.toward(blend.with_words, blend.heard(candidates)[:, None])
    ranked, real, node_cues, branch_cues = read(candidates, weights.signals, candidates.nodes >= 0)
    exact = _chance(node_cues, weights.later[:, None])
    exact[:, 0] = _chance(node_cues[:, 0], weights.first)
    return Probabilities(
        np.where(real, np.take_along_axis(candidates.nodes, ranked, 1), -1),
        np.minimum.accumulate(exact, axis=1),
        _chance(branch_cues, weights.branch[candidates.branches.pages]),
        _chance(node_cues[:, 0], weights.belonging),
    )


def _chance(cues: Array, weights: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -(cues * weights).sum(axis=-1))))
