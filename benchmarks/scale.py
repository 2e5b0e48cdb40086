"""Copies of awesome-directory through the daemon, each with its own nodes and spellings of the rarer words."""

import os
import re
import time
from collections import Counter
from statistics import median

from benchmarks import service
from benchmarks.common import bench, kafka_server, load, peak_megabytes, row, table, unlabelled

from harness import until
from taxond.store.models import manifest_in

COPIES = int(os.environ.get("SCALE_COPIES", 10))
_WORD, _SHARED_WORDS = re.compile(r"[^\W\d_]+"), 2000


def copies(data, part, count):
    """The commonest words are shared by all copies, so their lists of nodes grow as in a larger directory."""
    train = load(data, "awesome-directory", "train")
    uses = Counter(word for page in train for word in _WORD.findall(f"{page['url']} {page.get('text', '')}".lower()))
    shared, pages = {word for word, _ in uses.most_common(_SHARED_WORDS)}, load(data, "awesome-directory", part)
    for copy in range(count):
        mark = "" if copy == 0 else "qxz"[copy // 10] + "bcdfghjklm"[copy % 10]

        def respell(match, mark=mark):
            return match[0] if match[0].lower() in shared else mark + match[0]

        yield [
            {field: _WORD.sub(respell, page[field]) for field in ("url", "title", "text") if field in page}
            | {"id": mark + page["id"], "labels": [mark + label for label in page["labels"]]}
            for page in pages
        ]


def load_copies(data, deployment, worker):
    """Returns one of the pages."""
    started, sent = time.perf_counter(), 0
    for pages in copies(data, "train", COPIES):
        deployment.send(pages)
        sent += len(pages)
    until(lambda: deployment.summary().pages == sent, 3600)
    row("pages and nodes", f"{sent}, {deployment.summary().nodes}")
    row("loading, with the fits that came meanwhile, s", f"{time.perf_counter() - started:.0f}")
    until(lambda: (status := worker.status)["model_pages"] == sent and not status["model_stale"], 3600)
    return pages[0]


def full_fit(deployment, worker):
    (patcher,) = until(lambda: len(worker.fitters) == 1 and worker.fitters)
    row("memory of the fitter between full fits, MB", f"{patcher.memory_info().rss / 2**20:.0f}")
    fitter = service.start_full_fit(deployment, worker, service.LEAF)
    waits = service.corrections_until_next_base(deployment, worker)
    slow = f"{sum(wait > 2.5 for wait in waits)} of {len(waits)} over 2.5"
    row("a correction during a full fit, median and longest, s", f"{median(waits):.2f}, {max(waits):.2f}; {slow}")
    row("a full fit, with reading Redis, s", f"{manifest_in(deployment.summary()).fit_seconds:.0f}")
    row("peak memory of the fitter, MB", f"{peak_megabytes(fitter.pid):.0f}")
    row("peak memory of the worker that loaded and changed bases, MB", f"{peak_megabytes(worker.process.pid):.0f}")


def fresh_worker(deployment, page):
    started, second = time.perf_counter(), deployment.start()
    until(lambda: second.status["model"])
    assert second.call("/v1/classify", {"text": page["text"]})["ranking"]
    row("from a second worker's start to its first answer, s", f"{time.perf_counter() - started:.1f}")
    until(lambda: second.metric("taxond_indexed_pages") >= deployment.summary().pages, 600)
    row("and to its having the whole index, s", f"{time.perf_counter() - started:.1f}")
    service.views(second, page)
    print(f"\nPeak memory of that worker: {peak_megabytes(second.process.pid):.0f} MB")
    second.process.terminate()
    second.process.wait()


def main(data):
    with kafka_server() as kafka, bench(kafka) as deployment:
        worker = deployment.start()
        table("figure", "value")
        page = load_copies(data, deployment, worker)
        service.redis_figures(deployment)
        row("the slowest Redis command so far", service.slowest_redis_command(deployment))
        service.rest(deployment, worker)
        row("a sweep of the directory, s", f"{(sweep := deployment.sweep()).finished_at - sweep.started_at:.0f}")
        service.correction_costs(deployment, worker)
        asked = [page for pages in copies(data, "test", COPIES) for page in unlabelled(pages)]
        row("classifying, pages a second", f"{service.pages_a_second(deployment, asked):.0f}")
        fresh_worker(deployment, page)
        service.commands(deployment, ["status"], ["history"])
        table("figure", "value")
        full_fit(deployment, worker)
        print(f"\nSlowest Redis command: {service.slowest_redis_command(deployment)}")
        print(f"Peak memory of Redis: {peak_megabytes(deployment.redis.process.pid):.0f} MB")
