"""A daemon that has learned awesome-directory: latency, corrections, restarts, memory, and each command and view."""

import http.client
import json
import time

import numpy as np
from benchmarks.accuracy import judge
from benchmarks.common import bench, kafka_server, load, peak_megabytes, row, table, unlabelled

from harness import until
from taxond.kafka.reader import read_records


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


def latency(deployment, pages, rate, corrections):
    """The 99th percentile, in ms, from each input record's timestamp to its answer's. Corrections cause refreshes."""
    topic = deployment.settings.assignments_topic
    starts = deployment.topics.ends(deployment.topics.partitions([topic]))
    each_tick, started = int(rate / 50), time.monotonic()
    for tick in range(50 * 12):
        first = tick * each_tick % (len(pages) - each_tick)
        deployment.send(pages[first : first + each_tick] + corrections[tick : tick + 1])
        time.sleep(max(0, started + (tick + 1) / 50 - time.monotonic()))
    deployment.drain()
    records = read_records(deployment.settings, deployment.topics, starts, deployment.topics.ends(starts))
    # An answer's fetched_at is its input's timestamp, and the answer's own is taken just before it is sent.
    sent = [(r.timestamp, json.loads(r.value)["fetched_at"]) for some in records for r in some[::10]]
    return np.percentile([answered - np.datetime64(asked[:-1], "ms").astype(int) for answered, asked in sent], 99)


def http_classify(worker, pages):
    connection = http.client.HTTPConnection("127.0.0.1", worker.port)

    def ask(page):
        connection.request("POST", "/v1/classify", json.dumps(page).encode())
        assert b"ranking" in connection.getresponse().read()

    return np.percentile([seconds(lambda page=page: ask(page)) * 1000 for page in pages[:500]], [50, 99])


def correction(deployment, worker, text):
    page = {"id": text, "title": text, "text": f"{text} {text}s"}
    deployment.send([page | {"labels": ["Programming_Languages/Go/Goroutines"]}])
    until(lambda: "Goroutines" in str(worker.call("/v1/classify", page | {"id": "other"})["ranking"][:1]))


def slowest_redis_command(deployment):
    with deployment.store.redis() as client:
        slow = [(entry["duration"] / 1000, entry["command"][:24]) for entry in client.slowlog_get(-1)]
    return "{:.0f} ms ({})".format(*max(slow)) if slow else "under 10 ms"


def commands_and_views(deployment, worker, node, page):
    backup, other = deployment.folder / "backup", f"{node} copy"
    table("command or view", "seconds")
    for path in ("status", "activity", "nodes", "nodes?search=e", f"node?id={node}", "review", "suggestions"):
        row(f"GET /v1/{path}", seconds(lambda path=path: worker.call(f"/v1/{path}")))
    row("POST /v1/classify?explain=true", seconds(lambda: worker.call("/v1/classify?explain=true", page)))
    for command in (
        ["--help"],
        ["status"],
        ["backup", backup],
        ["check"],
        ["taxonomy", "export"],
        ["taxonomy", "rename", node, other, "-y"],
        ["restore", backup, "-y"],
    ):
        row(
            "taxond " + " ".join(command[: 1 + (command[0] == "taxonomy")]),
            seconds(lambda command=command: deployment.run(*command)),
        )


def main(data):
    train, test = load(data, "awesome-directory", "train"), load(data, "awesome-directory", "test")
    asked = unlabelled(test)
    with kafka_server() as kafka, bench(kafka) as deployment:
        worker = deployment.start()
        table("figure", "value")
        row("learning, pages a second", f"{pages_a_second(deployment, train):.0f}")
        deployment.settle(worker)
        deployment.send(asked)
        deployment.drain()
        answers = deployment.answers()
        row("precision at 1 through the daemon", judge([answers[page["id"]] for page in test], test)[0])
        with deployment.store.redis() as client:
            row("Redis, bytes a learned page", client.info("memory")["used_memory"] // len(train))

        peak = pages_a_second(deployment, asked * 20)
        row("classifying at peak, pages a second", f"{peak:.0f}")
        row("99th percentile at half of that, ms", f"{latency(deployment, asked, peak / 2, []):.0f}")
        corrections = [{"id": page["id"], "labels": train[0]["labels"]} for page in train[1:601]]
        row("the same during refreshes, ms", f"{latency(deployment, asked, peak / 2, corrections):.0f}")
        deployment.settle(worker)
        row("HTTP classify, median and 99th percentile, ms", "{:.1f}, {:.1f}".format(*http_classify(worker, asked)))
        # Each comes just after a refresh has started or ended, which is the longest wait.
        waits = [
            seconds(lambda text=text: correction(deployment, worker, text)) for text in ("zzyzx", "qwxyz", "vvkkj")
        ]
        row("from a correction to a changed answer, longest of 3, s", f"{max(waits):.1f}")

        second = deployment.start()
        until(lambda: worker.ready and second.status["model"])
        row("classifying with two workers, pages a second", f"{pages_a_second(deployment, asked * 20):.0f}")
        correction(deployment, second, "wwqqz")
        row("peak memory of the refresher, MB", f"{peak_megabytes(worker.process.pid):.0f}")
        row("peak memory of the other worker, MB", f"{peak_megabytes(second.process.pid):.0f}")
        for running in (second, worker):
            running.process.terminate()
            running.process.wait()
        started, worker = time.perf_counter(), deployment.start()
        row("from a restart to ready, group join included, s", f"{time.perf_counter() - started:.1f}")
        time.sleep(12)
        commands_and_views(deployment, worker, "Programming_Languages", asked[0])
        print(f"\nSlowest Redis command: {slowest_redis_command(deployment)}")
