"""Starts the tasks of a worker, keeps them going through outages, and drains them at the end."""

import asyncio
import gc
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from taxond.directory.catalog import Catalog
from taxond.kafka.intake import Intake
from taxond.outage import RETRY_SECONDS, Outage
from taxond.servers import Servers
from taxond.store.connection import StateMissing, StateOutdated
from taxond.store.figures import resign
from taxond.store.models import is_stale
from taxond.store.server import check_server
from taxond.warm_up import warm_stream
from taxond.worker import metrics
from taxond.worker.activity import Activity
from taxond.worker.curator import Curator
from taxond.worker.decoding import Decoder
from taxond.worker.health import Health
from taxond.worker.leader import Leader
from taxond.worker.monitor import Monitor
from taxond.worker.pipeline import Pipeline
from taxond.worker.served import Served
from taxond.worker.settling import Settler
from taxond.worker.sweeper import Sweeper

log = logging.getLogger(__name__)

_START_SECONDS, _DRAIN_SECONDS, _POLL_SILENCE_SECONDS = 60, 15, 60
Step = Callable[[], Awaitable[object]]


class Worker:
    def __init__(self, servers: Servers) -> None:
        self.servers, self.settings = servers, servers.settings
        self.health, self.served, self.intake = Health(), Served(servers), Intake(servers.settings)
        self.activity, self.catalog = Activity(self.health), Catalog(servers.store)
        self.leader = Leader(servers, self.served, self.health)
        self.monitor = Monitor(servers, self.intake, self.health, self.activity)
        settler = Settler(servers, self.served, lambda outage: self.health.held_up("settle_next", outage))
        self._pipeline = Pipeline(servers, Decoder(self.settings), self.intake, settler, self.health, self.activity)
        sweeping = Settler(servers, self.served, lambda _: None)
        self._sweeper = Sweeper(servers, self.intake, self.served, sweeping, lambda: self._pipeline.is_idle)
        self._curator = Curator(servers, self.served, self.catalog, self._sweeper, self.health)
        self.has_started = self._is_stopping = False
        metrics.READY.set_function(lambda: not self.reasons_not_ready)
        metrics.IS_REFRESHER.set_function(lambda: self.leader.holds_lease)
        metrics.INDEXED_PAGES.set_function(lambda: len(self.catalog))

    @property
    def is_polling(self) -> bool:
        return not self.has_started or time.monotonic() - self.intake.polled_at < _POLL_SILENCE_SECONDS

    @property
    def reasons_not_ready(self) -> list[str]:
        if self._is_stopping:
            return ["shutting down"]
        return self.health.problems or ([] if self.intake.in_group else ["joining the consumer group"])

    async def connect(self, stop: asyncio.Event) -> bool:
        """Waits a while for servers that are not up yet. One that refuses this worker is an error at once."""
        deadline, has_said = time.monotonic() + _START_SECONDS, False
        while not stop.is_set():
            try:
                await check_server(self.servers.store)
                await self.servers.create_topics()
                return True
            except Outage as outage:
                if not outage.is_unreachable or time.monotonic() > deadline:
                    raise
                if not has_said:
                    log.warning("waiting up to %d s: %s", _START_SECONDS, outage)
                has_said = True
                await asyncio.sleep(RETRY_SECONDS)
        return False

    async def run(self, stop: asyncio.Event) -> None:
        """Until `stop` is set. An error that is no outage ends the worker, and the group takes over its work."""
        # What has been imported stays, so no collection need walk it.
        gc.freeze()
        try:
            await asyncio.to_thread(warm_stream)
            # Pages that were read before the model is loaded would wait on the pending topic for nothing.
            with suppress(Outage):
                await self._follow()
            self.has_started = True
            async with asyncio.TaskGroup() as group:
                polling = group.create_task(self._repeat(self.intake.step, 0))
                tasks = [group.create_task(self._repeat(*duty)) for duty in self._duties()]
                await stop.wait()
                self._is_stopping = True
                log.info("stopping: finishing the batch in hand")
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._pipeline.busy.acquire(), _DRAIN_SECONDS * (not self.health.problems))
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)
                await polling
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            await self._leave()

    def _duties(self) -> list[tuple[Step, float]]:
        """Each step, and the pause after it."""
        leader, curator, monitor = self.leader, self._curator, self.monitor
        duties: list[tuple[Step, float]] = [
            (self._follow, 0.2),
            (self.served.preload, 0.5),
            (self._pipeline.decode_next, 0),
            (self._pipeline.settle_next, 0),
            (leader.renew_lease, min(2, self.settings.session_timeout_seconds / 4)),
            (monitor.report, 2),
            (monitor.watch_kafka, 3),
            (monitor.watch_redis, 5),
            (monitor.watch_topics, 300),
        ]
        led: list[tuple[Step, float]] = [(leader.tend_model, 0.2), (leader.tidy, 5), (leader.compact, 5)]
        led.append((curator.direct_sweeps, 1))
        if self.settings.directory_pages:
            duties += [(self.catalog.catch_up, 1), (self._sweeper.sweep, 1)]
            led += [(curator.bound_index, 2), (curator.check_entries, 15), (curator.nudge_compaction, 60)]
        return duties + [(self._as_leader(step), pause) for step, pause in led]

    def _as_leader(self, step: Step) -> Step:
        async def if_leading() -> None:
            if self.leader.holds_lease:
                await step()

        if_leading.__name__ = step.__name__
        return if_leading

    async def _repeat(self, step: Step, pause: float) -> None:
        name = step.__name__
        while not self._is_stopping:
            try:
                await step()
                self.health.working(name)
                await asyncio.sleep(pause)
            except Outage as outage:
                self.health.held_up(name, outage)
                await asyncio.sleep(RETRY_SECONDS)
            except Exception:
                self._is_stopping = True
                raise

    async def _follow(self) -> None:
        served = self.served
        try:
            await served.follow()
        except StateMissing, StateOutdated:
            await self.servers.open_state(may_begin=True)
            await served.follow()
        self.intake.read_pending = served.is_usable(served.summary)
        manifest = served.manifest
        metrics.LEARNED_PAGES.set(served.summary.pages)
        metrics.NODES.set(len(served.answerer.taxonomy))
        metrics.MODEL_STALE.set(is_stale(manifest, served.summary))
        for gauge in (metrics.MODEL_VERSION, metrics.MODEL_TIMESTAMP):
            gauge.set(manifest.version if manifest else 0)
        metrics.MODEL_PAGES.set(manifest.pages if manifest else 0)
        metrics.MODEL_PATCHES.set(manifest.patches if manifest else 0)

    async def _leave(self) -> None:
        """Hand over at once, and not after the session's timeout."""
        with suppress(Outage):
            await self.leader.resign()
            await self.monitor.report()
            await resign(self.servers.store, self.monitor.name)
        with suppress(Outage):
            await self.intake.close()
