"""Keeps the first labels from taking over a taxonomy of names.

Until labels are spread over the taxonomy, the few nodes that have pages are the only ones to know everyday words, and
no page of any other node is there to contradict them. So every page looks somewhat like theirs. The held-out pages
cannot show this, since they come from the same few nodes.
"""

from typing import TYPE_CHECKING

import numpy as np

from taxond_core.kernel import Array
from taxond_core.models import tuning
from taxond_core.models.scoring import Shortlist
from taxond_core.ranking.probabilities import Calibration

if TYPE_CHECKING:
    # It needs SciPy, which a worker otherwise does without.
    from taxond_core.models.training import TrainingSet

NO_DOUBTS = np.zeros(0, np.float32)


def doubt_of(data: TrainingSet) -> float:
    """From 0 to 1: how much of the taxonomy no label speaks for, fading as the labels become many."""
    nodes, tuned = len(data.counts), tuning.FIRST_LABELS
    filled = data.units.pages > 0
    unlabelled = data.declared & data.units.assignable[:nodes] & ~filled
    share = unlabelled.sum() / max(int(unlabelled.sum() + filled.sum()), 1)
    doubt = float(share / (1 + (data.is_page.sum() / tuned.many_pages) ** 2))
    return doubt if doubt > tuned.smallest_doubt else 0.0


def unit_doubts(data: TrainingSet, doubt: float) -> Array:
    """A unit is doubted if its branch has far more than its share of the labels, and by how many words it knows."""
    if not doubt:
        return NO_DOUBTS
    tuned, units, by_unit = tuning.FIRST_LABELS, data.units, data.path_matrix.T
    nodes = data.declared | (units.pages > 0)
    excess = (by_unit @ units.pages) / max(units.pages.sum(), 1) - (by_unit @ nodes.astype(int)) / nodes.sum()
    node_excess = np.maximum.reduceat(excess[units.paths.columns], units.paths.starts[:-1])
    excess = np.where(units.node >= 0, node_excess[units.node], excess)
    node_words = [sum([part.words for part in parts]) for parts in data.counts]
    words = by_unit @ np.where(units.pages > 0, np.maximum(node_words, 0), 0)
    doubts = np.clip(doubt * excess / tuned.full_excess, 0, 1) * -np.expm1(-words / tuned.telling_words)
    return np.asarray(doubts, np.float32)


def tempered(shortlist: Shortlist, doubts: Array) -> Shortlist:
    """A doubted unit loses a weak score and keeps a strong one, such as that of a copy of one of its pages."""
    if not len(doubts):
        return shortlist
    nodes, affinity, margins, _ = shortlist
    tuned = tuning.FIRST_LABELS
    # -1 and whatever is newer than the base find no doubt.
    doubts = np.append(doubts, np.float32(0))
    scores = margins.values + 1
    weakness = 1 - np.clip(scores / tuned.strong_score, 0, 1) ** tuned.steepness
    margins = margins._replace(values=scores * (1 - doubts.take(margins.columns, mode="clip") * weakness) - 1)
    weakness = 1 - np.clip(affinity / tuned.strong_affinity, 0, 1) ** tuned.steepness
    affinity = affinity * (1 - doubts[np.minimum(nodes, len(doubts) - 1)] * weakness)
    return shortlist._replace(affinity=affinity, margins=margins)


def hedged(fitted: Calibration, cautious: Calibration, doubt: float) -> Calibration:
    trust = (1 - doubt) ** tuning.FIRST_LABELS.trust_power
    return Calibration(*[trust * own + (1 - trust) * safe for own, safe in zip(fitted, cautious, strict=True)])
