"""Looks at Kafka and Redis every few seconds, for the gauges, the warnings and `taxond status`."""

import os
import socket
import time
from contextlib import suppress

from taxond.kafka.intake import Intake
from taxond.kafka.topics import Topics
from taxond.outage import Outage
from taxond.settings import Settings
from taxond.status import Backlog, WorkerReport, read_backlog, report_worker
from taxond.store.connection import Store
from taxond.worker import metrics
from taxond.worker.activity import Activity
from taxond.worker.health import Health
from taxond.worker.served import Served
from taxond_core.errors import TaxondError

# Pending pages are about to expire once they have waited this share of their topic's retention.
_EXPIRING_SHARE = 0.5


class Monitor:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        topics: Topics,
        intake: Intake,
        served: Served,
        health: Health,
        activity: Activity,
    ) -> None:
        self._settings, self._store, self._topics = settings, store, topics
        self._intake, self._served, self._health, self._activity = intake, served, health, activity
        self.name = f"{socket.gethostname()}/{os.getpid()}"
        self.backlog = Backlog({}, {})

    def look_at_kafka(self) -> None:
        self.backlog = backlog = read_backlog(self._settings, self._topics)
        owned = self._intake.assigned & backlog.lag.keys()
        for gauge in (metrics.LAG, metrics.OFFSET):
            for sample in next(iter(gauge.collect())).samples:
                if (sample.labels["topic"], int(sample.labels["partition"])) not in owned:
                    gauge.remove(sample.labels["topic"], sample.labels["partition"])
        for partition in owned:
            metrics.LAG.labels(*partition).set(backlog.lag[partition])
            metrics.OFFSET.labels(*partition).set(self._intake.done.get(partition, 0))
        metrics.PENDING.set(backlog.pending_pages)
        self._activity.sample(sum(backlog.lag.values()))
        self._health.warn("expiring", self._expiry_warning(backlog) if backlog.pending_pages else None)

    def look_at_redis(self) -> None:
        try:
            memory = self._store.check_server()
            self._health.warn("server", None)
        except Outage:
            raise
        except TaxondError as error:
            self._health.warn("server", str(error))
        else:
            metrics.REDIS_BYTES.set(memory["used_memory"])
            metrics.REDIS_LIMIT_BYTES.set(memory["maxmemory"] or memory.get("total_system_memory", 0))
        with suppress(Outage):
            report_worker(
                self._store, WorkerReport(self.name, time.time(), self._health.problems + self._health.warnings)
            )

    def _expiry_warning(self, backlog: Backlog) -> str | None:
        retention = self._topics.retention_seconds(self._settings.pending_topic)
        if retention == float("inf"):
            return None
        ends = {partition: end for partition, (_, end) in backlog.pending.items()}
        young = self._topics.offsets_at(ends, time.time() - _EXPIRING_SHARE * retention)
        if not (old := sum(max(0, young[partition] - start) for partition, (start, _) in backlog.pending.items())):
            return None
        return (
            f"{old} pending pages are about to expire, with no usable model to answer them; "
            f"feed labelled pages, import a taxonomy, or raise retention.ms on {self._settings.pending_topic}"
        )
