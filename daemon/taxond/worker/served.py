"""The model and the taxonomy that this process answers with."""

import asyncio
import logging
import time

from taxond.fitter.policy import is_usable
from taxond.outage import Outage
from taxond.servers import Servers
from taxond.store.models import Manifest, download_base, download_patches, manifest_in, upcoming_in, withdraw
from taxond.store.summary import Summary
from taxond_core.arrays.memory import give_back_memory
from taxond_core.assembly import new_answerer
from taxond_core.errors import TaxondError
from taxond_core.ranking.answers import Answerer
from taxond_core.ranking.model import MODEL_FORMAT, Model, Patch
from taxond_core.taxonomy import Taxonomy

log = logging.getLogger(__name__)

# A model can be replaced while it is being read.
_DOWNLOAD_TRIES = 3
_ENCODER_RETRY_SECONDS = 60


class Served:
    """A new model is made ready on the side and then swapped in, so nothing waits for it."""

    def __init__(self, servers: Servers) -> None:
        self._store, self._taxonomy, self._threshold = servers.store, servers.taxonomy, servers.settings.threshold
        self._encoder, self._epoch = servers.settings.encoder, ""
        # The last base whose encoder could not be had: its maker, when to try again, and why.
        self._refused = "", 0.0, ""
        # The maker of the base that was loaded last, and that base, until it is in use.
        self._preloaded: tuple[str, Model | None] = "", None
        self._loading = asyncio.Lock()
        self.answerer = Answerer(None, self._taxonomy.taxonomy, self._threshold)
        self.manifest: Manifest | None = None
        self.summary = Summary()

    async def taxonomy(self, summary: Summary | None = None) -> Taxonomy:
        """The taxonomy, at least as new as the summary. An edit takes effect here, ahead of the next model."""
        taxonomy = await self._taxonomy.catch_up(summary)
        if taxonomy is not self.answerer.taxonomy:
            self.answerer = self._answerer(self.answerer.model, self.answerer.version)
        return taxonomy

    def is_usable(self, summary: Summary) -> bool:
        return self._epoch == summary.epoch and is_usable(summary, self.manifest)

    async def follow(self) -> None:
        """Switch to the published model if it is another. Only one task may call this."""
        summary = await self._store.summary()
        await self.taxonomy(summary)
        manifest = manifest_in(summary)
        if manifest is None and self._epoch != summary.epoch:
            self.answerer, self.manifest, self._epoch = self._answerer(None, 0), None, summary.epoch
        elif manifest is not None and manifest != self.manifest and manifest.format == MODEL_FORMAT:
            await self._switch(summary, manifest)
        self.summary = summary
        if manifest is not None and manifest != self.manifest and manifest.maker == self._refused[0]:
            raise Outage("encoder", self._refused[2])

    async def preload(self) -> None:
        """Load the next base while this one goes on being patched, so that no correction waits for the download."""
        upcoming = upcoming_in(self.summary)
        if upcoming and upcoming.format == MODEL_FORMAT and self.manifest and self.manifest.maker != upcoming.maker:
            await self._base(upcoming)
        elif not self._loading.locked():
            self._preloaded = "", None

    async def _base(self, manifest: Manifest) -> Model | None:
        def prepare(data: memoryview) -> Model:
            model = Model.from_bytes(data)
            # The first use builds lookup tables and loads kernels.
            model.rank([], self._threshold)
            return model

        async with self._loading:
            if self._preloaded[0] != manifest.maker:
                self._preloaded = "", None
                # Holding two bases is a worker's peak.
                await asyncio.to_thread(give_back_memory)
                data = await download_base(self._store, manifest)
                self._preloaded = manifest.maker, None if data is None else await asyncio.to_thread(prepare, data)
            return self._preloaded[1]

    async def _switch(self, summary: Summary, manifest: Manifest) -> None:
        if manifest.maker == self._refused[0] and time.monotonic() < self._refused[1]:
            return
        model, before, applied = self.answerer.model, self.manifest, 0
        if model is not None and before is not None and before.maker == manifest.maker:
            applied = before.patches
            if applied > manifest.patches:
                # Redis has lost its last writes, and the fitter is about to publish them again.
                return
        else:
            model = await self._base(manifest)
        patches = await download_patches(self._store, manifest, applied)
        if model is None or patches is None:
            # This does nothing if the model has only been replaced meanwhile.
            await withdraw(self._store, summary)
            return

        def prepare(base: Model) -> Answerer:
            answerer = self._answerer(base.patched(list(map(Patch.from_bytes, patches))), manifest.version)
            # The patches have tables to build too.
            answerer.rank([b""])
            return answerer

        try:
            answerer = await asyncio.to_thread(prepare, model)
        except TaxondError as error:
            # The worker stays, since it may be the one that has to fit a model without that encoder.
            self._refused = manifest.maker, time.monotonic() + _ENCODER_RETRY_SECONDS, str(error)
            return
        self.answerer, self.manifest, self._epoch, self._refused = answerer, manifest, summary.epoch, ("", 0, "")
        await self.taxonomy(summary)
        if before is None or before.maker != manifest.maker:
            log.info(
                "serving model %d, fitted on %d pages in %.1f s", manifest.version, manifest.pages, manifest.fit_seconds
            )

    def _answerer(self, model: Model | None, version: int) -> Answerer:
        return new_answerer(model, self._taxonomy.taxonomy, self._threshold, version, self.answerer, self._encoder)


async def load_served(servers: Servers) -> Served:
    """The published model, for a command."""
    await servers.open_state()
    served = Served(servers)
    for _ in range(_DOWNLOAD_TRIES):
        await served.follow()
        if served.manifest:
            return served
    raise TaxondError("there is no model yet; run a worker and feed it labelled pages, or use --train")
