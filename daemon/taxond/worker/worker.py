"""Starts the parts of a worker, keeps them going through outages, and drains them at the end."""

import asyncio
import gc
import logging
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from taxond.kafka.intake import Intake
from taxond.kafka.outlet import Outlet
from taxond.kafka.topics import Topics
from taxond.outage import Outage
from taxond.settings import Settings
from taxond.startup import begin_if_new
from taxond.status import is_stale
from taxond.store.connection import StateMissing, Store
from taxond.worker import metrics
from taxond.worker.activity import Activity
from taxond.worker.decoding import Decoder
from taxond.worker.health import Health
from taxond.worker.monitor import Monitor
from taxond.worker.pipeline import Pipeline
from taxond.worker.refresher import Refresher
from taxond.worker.served import Served

log = logging.getLogger(__name__)

_RETRY_SECONDS, _DRAIN_SECONDS = 0.5, 20
_POLL_SILENCE_SECONDS = 60


class Worker:
    """Kafka's and Redis's clients block, so each part runs on a thread. The event loop serves HTTP and supervises."""

    def __init__(self, settings: Settings, decoder: Decoder) -> None:
        self.settings, self.store = settings, Store(settings)
        self.store.check_server()
        self.topics, self.outlet = Topics(settings), Outlet(settings)
        self.topics.create_missing([*settings.input_formats, *settings.own_topics])
        self.health = Health()
        self.activity = Activity(self.health)
        self.served = Served(self.store, settings.threshold)
        self.intake = Intake(settings)
        self.refresher = Refresher(settings, self.store, self.topics, self.served)
        self.monitor = Monitor(settings, self.store, self.topics, self.intake, self.served, self.health, self.activity)
        self._pipeline = Pipeline(
            settings,
            decoder,
            self.store,
            self.topics,
            self.intake,
            self.outlet,
            self.served,
            self.health,
            self.activity,
        )
        self._stopping = threading.Event()
        metrics.READY.set_function(lambda: not self.reasons_not_ready)
        metrics.IS_REFRESHER.set_function(lambda: self.refresher.holds_lease)

    @property
    def is_polling(self) -> bool:
        return time.monotonic() - self.intake.polled_at < _POLL_SILENCE_SECONDS

    @property
    def reasons_not_ready(self) -> list[str]:
        if self._stopping.is_set():
            return ["shutting down"]
        return self.health.problems or ([] if self.intake.in_group else ["joining the consumer group"])

    async def run(self) -> None:
        """Until SIGTERM or SIGINT. An error that is no outage ends the worker, and the group takes over its work."""
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        # A batch crosses several threads, and each crossing may wait this long for the GIL during a refresh.
        sys.setswitchinterval(0.001)
        # Batches make many objects and no cycles, so frequent collections would only cost time.
        gc.freeze()
        gc.set_threshold(100_000)
        try:
            self._follow()
        except Outage as outage:
            self.health.held_up("follow", outage)

        lease_seconds = min(2, self.settings.session_timeout_seconds / 4)
        stream = [self._repeat("intake", self.intake.step, 0), self._repeat("pipeline", self._pipeline.step, 0)]
        lease = self._repeat("lease", self.refresher.renew_lease, lease_seconds)
        others = [
            self._repeat("follow", self._follow, 0.5),
            self._repeat("refresh", self.refresher.step, 0.5),
            self._repeat("watch kafka", self.monitor.look_at_kafka, 5),
            self._repeat("watch redis", self.monitor.look_at_redis, 5),
        ]
        stopped: asyncio.Future[Any] = asyncio.create_task(stop.wait())
        ended, _ = await asyncio.wait([stopped, *stream, lease, *others], return_when=asyncio.FIRST_COMPLETED)
        self._stopping.set()
        log.info("stopping: finishing the batch in hand")
        _, stuck = await asyncio.wait([*stream, lease], timeout=_DRAIN_SECONDS)
        with suppress(Outage):
            self.refresher.resign()
        if stream[0] not in stuck:
            with suppress(Outage):
                self.intake.close()
        for part in ended:
            part.result()

    def _follow(self) -> None:
        served = self.served
        try:
            served.follow()
        except StateMissing:
            begin_if_new(self.store, self.topics)
            served.follow()
        self.intake.read_pending = served.is_usable(served.summary)
        manifest = served.manifest
        metrics.LEARNED_PAGES.set(served.summary.pages)
        metrics.NODES.set(len(served.answerer.taxonomy))
        metrics.MODEL_STALE.set(is_stale(manifest, served.summary))
        metrics.MODEL_VERSION.set(manifest.version if manifest else 0)
        metrics.MODEL_PAGES.set(manifest.pages if manifest else 0)
        metrics.MODEL_TIMESTAMP.set(manifest.published_at if manifest else 0)

    def _repeat(self, name: str, step: Callable[[], None], pause: float) -> "asyncio.Future[None]":
        """Run a step again and again. The thread is a daemon, so that a long fit cannot hold up the exit."""
        ended: Future[None] = Future()

        def loop() -> None:
            try:
                while not self._stopping.is_set():
                    try:
                        step()
                        self.health.working(name)
                        self._stopping.wait(pause)
                    except Outage as outage:
                        self.health.held_up(name, outage)
                        self._stopping.wait(_RETRY_SECONDS)
                ended.set_result(None)
            except BaseException as error:
                ended.set_exception(error)

        threading.Thread(target=loop, name=name, daemon=True).start()
        return asyncio.wrap_future(ended)
