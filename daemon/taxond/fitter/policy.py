"""When to patch, when to fit, and when pending pages may be answered. These are handed the time and do no I/O."""

from typing import NamedTuple

from taxond.store.models import Manifest, is_stale
from taxond.store.summary import Summary

# Pages are being loaded in bulk while they grow by more than this share in this time.
_BULK_SHARE, _BULK_SECONDS = 0.05, 1.0
# A fit is put off for a bulk load, whose models would be outdated at once, but no longer than this.
_LONGEST_DELAY_SECONDS = 30
# So many changes a second are not worth a patch when a fit is due anyway.
BULK_CHANGES = 1000
# Only a full fit leaves no trace of a forgotten page.
_OLDEST_BASE_SECONDS = 3600
# Once the learned pages outnumber the settled model's by this much, a bulk load is under way and pages wait again.
_OUTGROWN_FACTOR, _OUTGROWN_PAGES = 2, 1000


class Lull:
    """Says when a bulk load has ended, or has been waited for long enough."""

    def __init__(self) -> None:
        self._pages, self._jumped_at = -1, 0.0
        self._waiting_since: float | None = None

    def observe(self, pages: int, now: float) -> None:
        if abs(pages - self._pages) > _BULK_SHARE * self._pages:
            self._pages, self._jumped_at = pages, now

    def has_come(self, now: float, patience: float = 0) -> bool:
        """The wait starts with the first call, and again after one that returned True."""
        since = now if self._waiting_since is None else self._waiting_since
        has_come = now > self._jumped_at + _BULK_SECONDS or now > since + max(_LONGEST_DELAY_SECONDS, patience)
        self._waiting_since = None if has_come else since
        return has_come


class Learning(NamedTuple):
    """How the learned pages stand against the fitter's model."""

    pages: int
    # Since the last patch or fit.
    changes: int
    is_behind: bool
    needs_fit: bool


class RefreshPolicy:
    def __init__(self, refresh_seconds: float) -> None:
        # A model's number is the second in which it was published.
        self._interval = max(refresh_seconds, 1)
        self._lull = Lull()
        self._published_at = -self._interval
        self._fitted = False
        self._fitted_at = self._fit_seconds = 0.0
        self._changed_at: float | None = None

    def should_patch(self, learning: Learning, now: float) -> bool:
        """A correction does not wait for a fit that is due or under way."""
        return self._fitted and learning.is_behind and now >= self._published_at + self._interval

    def is_bulk_load(self, learning: Learning, seconds: float = 0) -> bool:
        """The changes came in these seconds, or in the time between two patches."""
        return learning.needs_fit and learning.changes > BULK_CHANGES * max(seconds, self._interval)

    def should_fit(self, learning: Learning, now: float) -> bool:
        self._lull.observe(learning.pages, now)
        if learning.is_behind and self._changed_at is None:
            self._changed_at = now
        is_old = self._changed_at is not None and now > self._changed_at + _OLDEST_BASE_SECONDS - 2 * self._fit_seconds
        is_due = not self._fitted or ((learning.needs_fit or is_old) and now >= self._fitted_at + self._interval)
        return is_due and self._lull.has_come(now, 2 * self._fit_seconds)

    def patched(self, now: float) -> None:
        self._published_at = now

    def fitted(self, now: float, seconds: float, is_patched: bool = False) -> None:
        """What has changed during the fit needs another base, as any change does."""
        self._published_at = self._fitted_at = now
        self._fitted, self._fit_seconds, self._changed_at = True, seconds, now - seconds if is_patched else None


class ReleasePolicy:
    """Pending pages are released once learning has caught up with the input, and the model has nearly all of it."""

    def __init__(self) -> None:
        self._lull = Lull()

    def is_waiting(self, summary: Summary, manifest: Manifest | None) -> bool:
        """Whether there is a model that might be settled on, and a reason to."""
        has_grown = manifest is not None and manifest.base_pages > (1 + _BULK_SHARE) * summary.settled_pages
        return manifest is not None and manifest.choices > 1 and (not summary.settled_model or has_grown)

    def may_release(self, summary: Summary, manifest: Manifest, has_caught_up: bool, now: float) -> bool:
        self._lull.observe(summary.pages, now)
        is_complete = not is_stale(manifest, summary) or summary.pages <= (1 + _BULK_SHARE) * manifest.base_pages
        return has_caught_up and is_complete and self._lull.has_come(now)


def is_usable(summary: Summary, manifest: Manifest | None) -> bool:
    """Whether unlabelled pages may be answered with this model now, or must wait on the pending topic."""
    return (
        manifest is not None
        and 0 < summary.settled_model <= manifest.version
        and summary.pages <= _OUTGROWN_FACTOR * summary.settled_pages + _OUTGROWN_PAGES
    )
