"""Fits a base: first without some pages, which calibrate it and say how good it is, and then with all of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from taxond_core.arrays.threads import at_once
from taxond_core.kernel import Array
from taxond_core.models import tuning
from taxond_core.models.outline import Outline
from taxond_core.models.training import Trainer, TrainingSet
from taxond_core.ranking.calibration import Trial, calibrate, cautious, holds
from taxond_core.ranking.first_labels import doubt_of, hedged, unit_doubts
from taxond_core.ranking.model import Model, Quality
from taxond_core.ranking.probabilities import Ranking, calibration_error
from taxond_core.ranking.signals import names_of


class HeldOut(NamedTuple):
    """Some learned pages, and how a model that had never seen them ranks them, with the base's calibration."""

    keys: list[bytes]
    ranking: Ranking


def fit_base(trainer: Trainer, outline: Outline, stem_rarity: Array, threshold: float) -> tuple[Model, list[HeldOut]]:
    data, names = trainer.data, names_of(outline.node_texts, stem_rarity)
    pages, node_ids = int(data.is_page.sum()), [node.id for node in outline.nodes]
    doubt = doubt_of(data)
    doubts = unit_doubts(data, doubt)

    def model_without(absent: Array, is_last_trial: bool = False) -> Model:
        units, choices = data.units_without(absent), len(data.words) - pages
        return Model(pages, choices, node_ids, units, names, trainer.fit(absent, is_last_trial), cautious(), doubts)

    slices, trials = list(_held_out_slices(data)), []
    for held in slices:
        rows = np.flatnonzero(held)
        model = model_without(data.absent_with(held), held is slices[-1])
        shortlist, signals = model.shortlist([data.words[row] for row in rows])
        trials.append(Trial(shortlist, signals, data.label_matrix[rows] @ data.path_matrix))
    model, fitted = at_once(lambda: model_without(np.zeros_like(data.is_page)), lambda: calibrate(trials, data.units))
    model = replace(model, calibration=hedged(fitted, cautious(), doubt))

    rankings = [model.decide(trial.shortlist, trial.signals, threshold) for trial in trials]
    keys = [[data.keys[row] for row in np.flatnonzero(held)] for held in slices]
    return replace(model, quality=_quality(model, trials, rankings)), list(map(HeldOut, keys, rankings, strict=True))


def _held_out_slices(data: TrainingSet) -> Iterator[Array]:
    """Slices are chosen by a hash of the page's key, so the order of the input does not matter."""
    tuned, pages = tuning.CALIBRATING, int(data.is_page.sum())
    slices = max(tuned.fewest_slices, pages // tuned.held_out_pages)
    for turn in range(min(slices, max(1, round(tuned.held_out_pages * slices / max(pages, 1))))):
        held = data.is_page & (data.identity % np.uint64(slices) == turn)
        if 0 < held.sum() < pages:
            yield held


def _quality(model: Model, trials: Sequence[Trial], rankings: Sequence[Ranking]) -> Quality | None:
    if not trials:
        return None
    # For each node, the unit that stands for "here or below": its branch unit if it has one. -1 stays no unit.
    units = np.flatnonzero(model.units.node >= 0)
    here_or_below = np.full(len(model.node_ids) + 1, -1)
    np.maximum.at(here_or_below, model.units.node[units], units)
    pairs = list(zip(trials, rankings, strict=True))
    first_right = np.concatenate([holds(trial.members, ranking.nodes[:, :1])[:, 0] for trial, ranking in pairs])
    assigned_right = np.concatenate([holds(trial.members, here_or_below[ranking.assigned]) for trial, ranking in pairs])
    assigned = np.concatenate([ranking.assigned for ranking in rankings]) >= 0
    return Quality(
        len(first_right),
        float(first_right.mean()),
        float(assigned.any(axis=1).mean()),
        float(assigned_right.sum() / max(assigned.sum(), 1)),
        calibration_error(np.concatenate([ranking.probabilities[:, 0] for ranking in rankings]), first_right),
    )
