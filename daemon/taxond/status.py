"""How things stand, as `taxond status` and /v1/status both tell it."""

import time
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from taxond.kafka.topics import Partition, Topics
from taxond.settings import Settings
from taxond.store.connection import Store, Summary
from taxond.store.models import Manifest

_SILENT_SECONDS = 15


class Backlog(NamedTuple):
    lag: dict[Partition, int]
    # For each partition of the pending topic, the offsets of the first page that waits and of the end.
    pending: dict[Partition, tuple[int, int]]

    @property
    def pending_pages(self) -> int:
        return sum(max(0, end - start) for start, end in self.pending.values())


class WorkerReport(msgspec.Struct):
    name: str
    seen_at: float
    troubles: list[str]


class Status(msgspec.Struct):
    """Figures of the whole group."""

    learned_pages: int
    model_pages: int
    counted_words: int
    nodes: int
    model: int
    model_kind: str | None
    model_published_at: datetime | None
    model_stale: bool
    lag: int
    pending_pages: int
    workers: list[WorkerReport]


def read_backlog(settings: Settings, topics: Topics) -> Backlog:
    ends = topics.ends(topics.partitions([*settings.input_formats, settings.pending_topic]))
    committed = topics.committed()
    starts = {p: max(first, committed.get(p, 0)) for p, first in topics.beginnings(ends).items()}
    pending = {p: (starts[p], end) for p, end in ends.items() if p[0] == settings.pending_topic}
    return Backlog({p: max(0, end - starts[p]) for p, end in ends.items() if p not in pending}, pending)


def report_worker(store: Store, report: WorkerReport) -> None:
    with store.redis() as client:
        client.hset(store.key("workers"), report.name, msgspec.json.encode(report))
        if silent := [other.name for other in _reports(store) if other.seen_at < report.seen_at - _SILENT_SECONDS]:
            client.hdel(store.key("workers"), *silent)


def live_workers(store: Store) -> list[WorkerReport]:
    return [report for report in _reports(store) if report.seen_at >= time.time() - _SILENT_SECONDS]


def is_stale(manifest: Manifest | None, summary: Summary) -> bool:
    return (summary.revision, summary.edits) != ((manifest.revision, manifest.edits) if manifest else (0, 0))


def status_of(
    summary: Summary, manifest: Manifest | None, nodes: int, backlog: Backlog, workers: list[WorkerReport]
) -> Status:
    return Status(
        learned_pages=summary.pages,
        model_pages=manifest.pages if manifest else 0,
        counted_words=summary.words,
        nodes=nodes,
        model=manifest.version if manifest else 0,
        model_kind=manifest.options if manifest else None,
        model_published_at=datetime.fromtimestamp(manifest.published_at, UTC) if manifest else None,
        model_stale=is_stale(manifest, summary),
        lag=sum(backlog.lag.values()),
        pending_pages=backlog.pending_pages,
        workers=workers,
    )


def _reports(store: Store) -> list[WorkerReport]:
    with store.redis() as client:
        reports = client.hvals(store.key("workers"))
    return sorted(
        (msgspec.json.decode(report, type=WorkerReport) for report in reports), key=lambda report: report.name
    )
