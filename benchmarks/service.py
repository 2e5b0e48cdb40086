"""What can be measured on a daemon that has learned awesome-directory, or many copies of it."""

import json
import time
from urllib.parse import urlencode

import numpy as np
from benchmarks.common import cpu, row, table
from kafka import KafkaAdminClient
from kafka.admin import ConfigResource

from harness import until
from taxond.kafka.reader import read_records
from taxond.store.models import manifest_in

BRANCH, LEAF = "Programming_Languages", "Programming_Languages/Go/Goroutines"
CORRECTIONS = 15


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def pages_a_second(deployment, pages):
    target = deployment.size(deployment.settings.assignments_topic) + len(pages)

    def work():
        deployment.send(pages)
        until(lambda: deployment.size(deployment.settings.assignments_topic) >= target, 600)

    return len(pages) / seconds(work)


def rest(deployment, worker):
    """Wait until the model is current and no sweep is running or due."""
    until(lambda: (status := worker.status)["model"] and not (status["model_stale"] or status["lag"]), 3600)

    def is_swept():
        sweep, manifest = deployment.sweep(), manifest_in(deployment.summary())
        is_recent = sweep and manifest.lessons - sweep.answering.lessons < manifest.pages / 100
        return is_recent and sweep.finished_at and sweep.answering.taxonomy_edit == manifest.taxonomy_edit

    until(is_swept, 3600)


def start_full_fit(deployment, worker, parent):
    """Moving a node calls for one. Returns the process that makes it."""
    before = worker.fitters
    deployment.run("taxonomy", "move", f"{BRANCH}/Rust", "--parent", parent, "--yes")
    return until(lambda: [fitter for fitter in worker.fitters if fitter not in before])[0]


def correct(deployment, worker, word, wait_for_answer=True):
    """Labels a page of made-up words, and returns how long its twin took to be ranked there."""
    page, started = {"title": word, "text": f"{word} {word}s"}, time.perf_counter()
    worker.call("/v1/label", page | {"id": word, "labels": [LEAF]})
    while wait_for_answer and LEAF not in str(worker.call("/v1/classify", page)["ranking"][:1]):
        assert time.perf_counter() < started + 900
        time.sleep(0.02)
    return time.perf_counter() - started


def corrections(deployment, worker, tag, wait_for_answer=True):
    """One a second, or as soon as the last has shown."""
    waits = []
    for number in range(CORRECTIONS):
        waits.append(correct(deployment, worker, f"{'zqxvjkwybfpmgh'[number % 14] * 2}{tag}{number}", wait_for_answer))
        time.sleep(max(0, 1 - waits[-1]))
    return waits


def corrections_until_next_base(deployment, worker):
    """One a second through a whole full fit, and for a while after the workers have switched to its base."""
    maker, waits = manifest_in(deployment.summary()).maker, []
    while manifest_in(deployment.summary()).maker == maker:
        waits += corrections(deployment, worker, f"c{len(waits)}x")
    return waits + corrections(deployment, worker, "d")


def correction_costs(deployment, worker):
    waits = corrections(deployment, worker, "a")
    row("from a label to a changed answer, median and longest, s", f"{np.median(waits):.2f}, {max(waits):.2f}")

    def spent():
        return np.array(
            [cpu(worker.process, deployment.redis.process), deployment.client.info()["total_net_input_bytes"]]
        )

    before = spent()
    corrections(deployment, worker, "b", wait_for_answer=False)
    processor, sent = (spent() - before) / CORRECTIONS
    row("CPU a correction, with the fitter, Redis and idling, s", processor)
    row("sent to Redis a correction, KB", f"{sent / 1000:.0f}")


def latency(deployment, pages, rate, duration):
    """The 99th percentile, in ms, from an input reaching the broker to the broker acknowledging its answer."""
    topic, admin = deployment.settings.assignments_topic, KafkaAdminClient(bootstrap_servers=deployment.kafka.address)
    admin.alter_configs([ConfigResource("topic", topic, {"message.timestamp.type": "LogAppendTime"})])
    admin.close()
    starts = deployment.topics.ends(deployment.topics.partitions([topic]))
    each_tick, started = int(rate / 50), time.monotonic()
    for tick in range(50 * duration):
        first = tick * each_tick % (len(pages) - each_tick)
        deployment.send(pages[first : first + each_tick])
        time.sleep(max(0, started + (tick + 1) / 50 - time.monotonic()))
    deployment.drain()
    records = read_records(deployment.settings, deployment.topics, starts, deployment.topics.ends(starts))
    # An answer's fetched_at is its input's timestamp.
    sent = [(r.timestamp, json.loads(r.value)["fetched_at"]) for some in records for r in some[::10]]
    return np.percentile([answered - np.datetime64(asked[:-1], "ms").astype(int) for answered, asked in sent], 99)


def redis_figures(deployment):
    client, key = deployment.client, deployment.store.key
    used, learned, indexed = client.info("memory")["used_memory"], deployment.summary().pages, client.hlen(key("index"))
    index_bytes = sum(client.memory_usage(key(name), samples=2000) for name in ("index", "index-log"))
    row("Redis in all, MB, and bytes a learned page", f"{used / 2**20:.0f}, {used // learned}")
    row("the index, bytes a page", index_bytes // indexed)


def slowest_redis_command(deployment):
    """Redis times a command by the wall clock, so this includes any wait for a core."""
    slow = sorted((entry["duration"] / 1000, entry["command"][:64]) for entry in deployment.client.slowlog_get(-1))
    over = sum(milliseconds > 100 for milliseconds, _ in slow)
    return "{:.0f} ms ({}); {} took over 100 ms".format(*slow[-1], over) if slow else "under 10 ms"


def views(worker, page):
    table("view", "first time, s", "again, s")
    for path, query in (
        ("status", {}),
        ("activity", {}),
        ("page", {"id": page["id"]}),
        ("page", {"url": page["url"]}),
        ("pages", {"node": BRANCH}),
        ("pages", {"node": LEAF}),
        ("pages", {"search": "json parser"}),
        ("pages", {"search": "github"}),
        ("nodes", {}),
        ("nodes", {"search": "go"}),
        ("node", {"id": BRANCH}),
        ("review", {}),
        ("suggestions", {}),
        ("history", {}),
    ):
        address = f"/v1/{path}?{urlencode(query)}"
        row(
            f"{path} {' '.join(query)} {query.get('node') or query.get('search') or ''}",
            *(seconds(lambda a=address: worker.call(a)) for _ in range(2)),
        )


def commands(deployment, *wanted):
    table("command", "seconds")
    for command in wanted:
        name = " ".join(command[: 1 + (command[0] == "taxonomy")])
        row(f"taxond {name}", seconds(lambda command=command: deployment.run(*command)))
