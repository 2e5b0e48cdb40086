"""Fits and publishes a base, then publishes a patch whenever something has changed."""

import asyncio
import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from taxond.fitter.lessons import Lessons
from taxond.fitter.policy import Learning, RefreshPolicy
from taxond.outage import persistently
from taxond.settings import Settings
from taxond.store.connection import Store, new_id
from taxond.store.models import Manifest, announce, checksum, drop_unused_bases, manifest_in, publish, upload_base
from taxond.store.quality import Fit, record_fit
from taxond.store.summary import Summary
from taxond.store.taxonomy import TaxonomyCopy
from taxond.store.vectors import drop_other_vectors
from taxond.warm_up import warm_patches
from taxond_core.assembly import new_learner
from taxond_core.ranking.learner import Learner
from taxond_core.ranking.model import MODEL_FORMAT, Model

if TYPE_CHECKING:
    from taxond.fitter.encoding import Encoding

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.15
# With so few words a fit takes a moment, so it needs no second process for corrections to go on meanwhile.
_QUICK_WORDS = 200_000
# A worker loads a base of this size in a moment. A larger one it is given so many times the upload's time for.
_QUICK_BYTES, _LOAD_FACTOR = 100 * 2**20, 2


class Superseded(Exception):
    """Another base is being served, or the state has been replaced."""


class Fitter:
    def __init__(self, settings: Settings, holder: str, ask_for_successor: Callable[[], None]) -> None:
        self._settings, self._holder, self._ask_for_successor = settings, holder, ask_for_successor
        self._store, self._learner = Store(settings), new_learner(settings.model_options, settings.threshold)
        self._lessons, self._taxonomy = Lessons(self._store, self._learner), TaxonomyCopy(self._store)
        self._encoding = _encoding_for(settings, self._store, self._learner, self._lessons)
        self._policy = RefreshPolicy(settings.refresh_seconds)
        self._epoch = self._knowledge = ""
        self._manifest: Manifest | None = None
        # Kept, so that they can be published again if Redis loses its last writes.
        self._patches: list[bytes] = []

    async def run(self) -> None:
        """Raises Superseded. An outage only delays it."""
        fingerprint = self._encoding.fingerprint if self._encoding else None
        await persistently(lambda: drop_other_vectors(self._store, fingerprint))
        while self._manifest is None:
            await self._turn()
        if not self._patches:
            warm_patches()
        while True:
            await self._turn()

    async def _turn(self) -> None:
        await persistently(self._step)
        await asyncio.sleep(_POLL_SECONDS)

    async def _catch_up(self) -> tuple[Summary, Learning]:
        summary, _ = await self._lessons.catch_up()
        taxonomy = await self._taxonomy.catch_up(summary)
        if self._encoding:
            await self._encoding.step(summary, taxonomy)
        needs_fit = not self._knowledge or self._learner.needs_fit(taxonomy)
        return summary, Learning(summary.pages, self._lessons.changes, summary.knowledge != self._knowledge, needs_fit)

    async def _step(self) -> None:
        summary, learning = await self._catch_up()
        await self._publish(summary)
        should_fit = self._policy.should_fit(learning, time.monotonic())
        if should_fit and (self._manifest is None or summary.words <= _QUICK_WORDS):
            if self._encoding:
                await self._encoding.prepare_fit(summary, self._taxonomy.taxonomy)
            await self._fit()
            return
        if should_fit:
            self._ask_for_successor()
        if self._manifest and self._policy.should_patch(learning, time.monotonic()):
            self._manifest = self._patched(self._manifest, summary, learning)
            await self._publish(summary)

    async def _fit(self) -> None:
        started = time.monotonic()
        # A fitter that died may have left one, which would take this one's room in Redis and in the workers.
        await drop_unused_bases(self._store, self._holder)
        summary, counts = await self._lessons.read_counts()
        taxonomy = await self._taxonomy.catch_up(summary)
        model = self._learner.fit(counts, taxonomy)
        del counts
        data = model.to_bytes()
        manifest = Manifest(
            version=0,
            format=MODEL_FORMAT,
            options=self._settings.model_options,
            maker=new_id(),
            base=checksum(data),
            base_bytes=len(data),
            base_pages=model.pages,
            fit_seconds=round(time.monotonic() - started, 2),
            patches=0,
            pages=model.pages,
            choices=model.choices,
            knowledge=summary.knowledge,
            lessons=summary.lessons,
            taxonomy_edit=summary.taxonomy_edit,
        )
        self._epoch, self._knowledge, self._patches = summary.epoch, summary.knowledge, []
        self._lessons.count_afresh()
        uploading_since = time.monotonic()
        await persistently(partial(upload_base, self._store, manifest.maker, data))
        del data
        if manifest.base_bytes > _QUICK_BYTES and summary.manifest:
            manifest = await self._let_workers_load(manifest, time.monotonic() - uploading_since)
        caught_up = await persistently(lambda: self._with_corrections(manifest))
        self._manifest = await persistently(lambda: self._publish_base(caught_up))
        self._policy.fitted(time.monotonic(), manifest.fit_seconds, is_patched=self._knowledge != summary.knowledge)
        await persistently(lambda: self._after_base(model, summary))

    async def _let_workers_load(self, manifest: Manifest, upload_seconds: float) -> Manifest:
        """Workers are not asked whether they are done. One that is not goes on with the old base until it is."""
        await persistently(lambda: announce(self._store, self._epoch, manifest))
        until = time.monotonic() + _LOAD_FACTOR * upload_seconds
        caught_up = await persistently(lambda: self._with_corrections(manifest))
        await asyncio.sleep(until - time.monotonic())
        return caught_up

    async def _with_corrections(self, manifest: Manifest) -> Manifest:
        """What came during the fit shows in the model that is being served, and must not vanish with it."""
        summary, learning = await self._catch_up()
        return self._patched(manifest, summary, learning, manifest.fit_seconds) if learning.is_behind else manifest

    async def _publish_base(self, manifest: Manifest) -> Manifest:
        while True:
            summary = await self._store.summary()
            if summary.epoch != self._epoch:
                raise Superseded
            served = manifest_in(summary)
            # A new fitter has to fit before it can patch, and often only arrives at the model that is being served.
            is_same = served is not None and served.base == manifest.base and not (served.patches or manifest.patches)
            numbered = replace(manifest, version=served.version if served and is_same else await _next_version(summary))
            if await publish(self._store, summary, self._holder, numbered, self._patches):
                return numbered
            await asyncio.sleep(_POLL_SECONDS)

    async def _after_base(self, model: Model, summary: Summary) -> None:
        assert self._manifest is not None
        await drop_unused_bases(self._store, self._holder)
        if self._encoding:
            await self._encoding.after_base(summary)
        if model.quality is not None:
            times = [datetime.fromtimestamp(at, UTC) for at in (self._manifest.version, int(summary.now))]
            figures = msgspec.structs.asdict(model.quality)
            figures["threshold"] = self._settings.threshold
            fit = Fit(
                self._manifest.version, times[0], times[1], model.pages, model.choices, figures.pop("pages"), **figures
            )
            await record_fit(self._store, fit)

    def _patched(self, manifest: Manifest, summary: Summary, learning: Learning, seconds: float = 0) -> Manifest:
        corrections, self._knowledge = self._lessons.corrections, summary.knowledge
        self._lessons.count_afresh()
        if self._policy.is_bulk_load(learning, seconds):
            self._learner.leave_to_next_base(but=corrections)
            if not corrections:
                self._policy.patched(time.monotonic())
                return manifest
        patch = self._learner.patch(self._taxonomy.taxonomy)
        if patch is not None:
            self._patches.append(bytes(patch.to_bytes()))
            self._policy.patched(time.monotonic())
            version = max(int(summary.now), manifest.version + 1)
            manifest = replace(
                manifest, version=version, patches=len(self._patches), pages=patch.pages, choices=patch.choices
            )
        if learning.needs_fit:
            # The model stays stale until the next base.
            return manifest
        return replace(
            manifest, knowledge=summary.knowledge, lessons=summary.lessons, taxonomy_edit=summary.taxonomy_edit
        )

    async def _publish(self, summary: Summary) -> None:
        """Bring Redis up to this fitter's manifest, if it is not there."""
        if self._manifest is None:
            return
        served = manifest_in(summary)
        if summary.epoch != self._epoch or served is None or served.maker != self._manifest.maker:
            raise Superseded
        if served != self._manifest:
            await publish(self._store, summary, self._holder, self._manifest, self._patches[served.patches :])


def _encoding_for(settings: Settings, store: Store, learner: Learner, lessons: Lessons) -> Encoding | None:
    if not settings.encoder:
        return None
    from taxond.fitter.encoding import Encoding

    return Encoding(settings, store, learner, lessons)


async def _next_version(summary: Summary) -> int:
    """Waits for the next second if need be, so that the numbers never run ahead of the clock."""
    served = manifest_in(summary)
    version = max(int(summary.now), served.version + 1 if served else 0)
    await asyncio.sleep(min(1, max(0, version - summary.now)))
    return version
