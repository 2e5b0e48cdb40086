"""Fits the blend and the probabilities on pages that the scoring model has not seen."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from taxond_core.kernel import Array
from taxond_core.models.base import Shortlist, Sparse, Units
from taxond_core.ranking.probabilities import PAGE_CUES, Calibration, cues_of

# Where fitting starts, and what it stays near while there are few pages.
CAUTIOUS = Calibration(
    blend=np.array([4.0, 2.0, 0.0, 1.5, 1.0, 3.5, 0.0, -0.5, 1.0, 0.5], np.float32),
    first=np.array([0.0, 0.6, 0.8, 0.5, 0.0, 0.0], np.float32),
    later=np.array([0.0, 0.8, 0.5, 0.0, 0.0, 0.0], np.float32),
    branch=np.array([0.0, 0.6, 1.3, 0.0, 0.0, 0.0], np.float32),
    belonging=np.array([1.0, 0.0, 0.0, 3.0, 0.0, 0.0], np.float32),
    least_familiarity=0.01,
)
_BLEND_PULL, _CUE_PULL = 1.0, 1.0
# A crawl holds pages that fit no node, and labelled pages include none. So each held-out page also stands in
# for one, with its own branch hidden. This is the weight of such a stand-in against a real page.
_STRANGER_WEIGHT = 0.025
# "Here or below" is what users act on. It is fitted as if more pages were strangers, and then lowered by this
# much in log-odds, because taking the deepest node that passes favours those that were overrated.
_BRANCH_STRANGER_WEIGHT, _BRANCH_CAUTION = 0.1, 0.45
# A page is unfamiliar if its share of known words is below this much of a typical held-out page's.
_FAMILIARITY_SHARE = 0.5


class Trial(NamedTuple):
    """Held-out pages, as a model without them sees them."""

    shortlist: Shortlist
    signals: Array
    members: Sparse  # pages by the units that they truly belong to


def calibrate(trials: Sequence[Trial], units: Units) -> Calibration:
    if not trials:
        return CAUTIOUS
    blend = _fit_blend(trials)
    first, later, branch, belonging = [], [], [], []
    for shortlist, signals, members in trials:
        listed = shortlist.nodes >= 0
        for allowed, weight, branch_weight in (
            (listed, 1.0, 1.0),
            (listed & ~_same_branch(shortlist.nodes, members, units), _STRANGER_WEIGHT, _BRANCH_STRANGER_WEIGHT),
        ):
            cues = cues_of(shortlist, signals, units, blend, allowed)
            first.append(_cases(cues.nodes[:, :1], cues.node_cues[:, :1], members, weight))
            later.append(_cases(cues.nodes[:, 1:], cues.node_cues[:, 1:], members, weight))
            branch.append(_cases(cues.branches, cues.branch_cues, members, branch_weight))
            # Telling pages from their stand-ins, at even odds.
            page_cues = first[-1][0] * PAGE_CUES
            belonging.append((page_cues, np.full(len(page_cues), allowed is listed), np.ones(len(page_cues))))
    familiarity = np.concatenate([trial.shortlist.familiarity for trial in trials])
    branch_weights = _fit_logistic(branch, CAUTIOUS.branch)
    branch_weights[0] -= _BRANCH_CAUTION
    return Calibration(
        blend,
        _fit_logistic(first, CAUTIOUS.first),
        _fit_logistic(later, CAUTIOUS.later),
        branch_weights,
        _fit_logistic(belonging, CAUTIOUS.belonging),
        max(CAUTIOUS.least_familiarity, _FAMILIARITY_SHARE * float(np.median(familiarity))),
    )


def holds(members: Sparse, units: Array) -> Array:
    """Whether each page belongs to each unit in its row. -1 is no unit."""
    pages, columns = np.nonzero(units >= 0)
    found = np.zeros(units.shape, bool)
    if len(pages):
        found[pages, columns] = members[pages, units[pages, columns]]
    return found


def _same_branch(nodes: Array, members: Sparse, units: Units) -> Array:
    """Whether each node shares an ancestor that says something with the page's labels, or is one of them."""
    first, sizes = units.starts[nodes], np.where(nodes >= 0, np.diff(units.starts)[nodes], 0)
    shared = np.zeros(nodes.shape, bool)
    for step in range(sizes.max(initial=0)):
        unit = units.members[np.where(step < sizes, first + step, 0)]
        shared |= holds(members, np.where((step < sizes) & (units.node[unit] >= 0), unit, -1))
    return shared


def _cases(units: Array, cues: Array, members: Sparse, weight: float) -> tuple[Array, Array, Array]:
    real = units >= 0
    return cues[real], holds(members, units)[real], np.full(real.sum(), weight)


def _fit_blend(trials: Sequence[Trial]) -> Array:
    right = np.concatenate([holds(trial.members, trial.shortlist.nodes) for trial in trials])
    useful = right.any(axis=1)
    signals = np.concatenate([trial.signals for trial in trials])[useful].astype(float)
    absent = np.where(np.concatenate([trial.shortlist.nodes for trial in trials])[useful] < 0, -1e9, 0)
    aim = right[useful] / right[useful].sum(axis=1, keepdims=True)
    flat = signals.reshape(-1, signals.shape[-1])

    def softmax_loss(weights: Array) -> tuple[float, Array, Array]:
        scores = signals @ weights + absent
        scores -= scores.max(axis=1, keepdims=True)
        scores -= np.log(np.exp(scores).sum(axis=1, keepdims=True))
        shares = np.exp(scores)
        mean = np.einsum("pn,pns->ps", shares, signals)
        curvature = (flat * shares.reshape(-1, 1)).T @ flat - mean.T @ mean
        return -float((aim * scores).sum()), (shares - aim).ravel() @ flat, curvature

    return _minimise(softmax_loss, CAUTIOUS.blend, _BLEND_PULL)


def _fit_logistic(cases: list[tuple[Array, Array, Array]], start: Array) -> Array:
    cues, right, weight = (np.concatenate(parts).astype(float) for parts in zip(*cases, strict=True))
    # As in Platt's scaling: a few cases that all went right do not make certainty.
    doubt = 1 / (weight.sum() + 2)
    right = np.clip(right, doubt, 1 - doubt)

    def log_loss(weights: Array) -> tuple[float, Array, Array]:
        log_odds = cues @ weights
        chance = np.exp(-np.logaddexp(0, -log_odds))
        curvature = (cues.T * (weight * chance * (1 - chance))) @ cues
        loss = weight @ (np.logaddexp(0, log_odds) - right * log_odds)
        return float(loss), (weight * (chance - right)) @ cues, curvature

    return _minimise(log_loss, start, _CUE_PULL)


def _minimise(loss: Callable[[Array], tuple[float, Array, Array]], start: Array, pull: float) -> Array:
    """Newton's method on a convex loss plus a pull towards the start, halving any step that overshoots."""
    weights, step, lowest = start.astype(float), np.zeros(len(start)), np.inf
    for _ in range(50):
        offset = weights + step - start
        value, slope, curvature = loss(weights + step)
        value += pull * float(offset @ offset) / 2
        if value < lowest:
            weights, lowest = weights + step, value
            step = -np.linalg.solve(curvature + pull * np.eye(len(start)), slope + pull * offset)
        else:
            step = step / 2
        if np.abs(step).max() < 1e-3:
            break
    return weights.astype(np.float32)
