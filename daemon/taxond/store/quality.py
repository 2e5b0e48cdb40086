"""How each full fit did on held-out pages, and whether the latest did much worse than those before."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec

from taxond.store.connection import Store
from taxond_core.models.options import DEFAULT_THRESHOLD

_KEPT_FITS = 1000
# A fall is sharp if it is this large beyond three standard errors.
_PRECISION_FALL, _COVERAGE_FALL = 0.02, 0.1
# A model with this many times the nodes has a harder job, and one that has stood this long is the new normal.
_HARDER_FACTOR, _NEW_NORMAL = 1.5, timedelta(days=7)


class Fit(msgspec.Struct, frozen=True):
    model: int
    at: datetime
    # It had the labels up to this moment.
    learned_until: datetime
    pages: int
    choices: int
    held_out_pages: int
    precision: float
    coverage: float
    assigned_precision: float
    calibration_error: float
    # Coverage can be compared only at one threshold.
    threshold: float = DEFAULT_THRESHOLD


async def record_fit(store: Store, fit: Fit) -> None:
    key = store.key("quality")
    if [last.model for last in await read_fits(store, 1)] == [fit.model]:
        return
    await store.write({}, ("RPUSH", key, msgspec.json.encode(fit)), ("LTRIM", key, -_KEPT_FITS, -1), even_if_full=True)


async def read_fits(store: Store, most: int = _KEPT_FITS) -> list[Fit]:
    """Oldest first."""
    _, (fits,) = await store.read(("LRANGE", store.key("quality"), -most, -1))
    return [msgspec.json.decode(fit, type=Fit) for fit in fits]


def last_good_fit(fits: Sequence[Fit]) -> Fit | None:
    """The fit that the latest has fallen sharply from, if it has."""
    good, fallen_at = None, None
    for fit in fits:
        fallen_at = (fallen_at or fit.at) if good and _has_fallen(good, fit) else None
        if fallen_at is None or fit.at - fallen_at > _NEW_NORMAL:
            good, fallen_at = fit, None
    return good if fallen_at else None


def _has_fallen(good: Fit, fit: Fit) -> bool:
    def fell(before: float, after: float, least: float) -> bool:
        # A share of exactly 0 or 1 on a few pages is no certainty, so each is taken to vary at least a little.
        variances = (
            max(share * (1 - share), 0.05) / max(f.held_out_pages, 1) for share, f in ((before, good), (after, fit))
        )
        return bool(before - after > least + 3 * sum(variances) ** 0.5)

    has_lost_coverage = fit.threshold == good.threshold and fell(good.coverage, fit.coverage, _COVERAGE_FALL)
    return fit.choices < _HARDER_FACTOR * good.choices and (
        fell(good.precision, fit.precision, _PRECISION_FALL) or has_lost_coverage
    )
