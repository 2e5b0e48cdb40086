"""Real workers on real servers, driven from outside as an operator would."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
import uuid
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import psutil
import redis as redis_client
from kafka import KafkaProducer
from prometheus_client.parser import text_string_to_metric_families

from reference import reference
from sample_pages import counts_of, plain_counts
from taxond.directory.sweeps import read_sweep
from taxond.kafka.connection import MESSAGE_BYTES
from taxond.kafka.reader import read_records
from taxond.kafka.topics import needed_topics
from taxond.local import free_port
from taxond.outage import Outage
from taxond.servers import Servers
from taxond.settings import load_settings
from taxond.status import read_backlog
from taxond.store.counts import counts_key, read_counts
from taxond.store.pages import read_pages
from taxond_core.pages.messages import page_key
from taxond_core.pages.records import UNKNOWN

CLEAN_ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("TAXOND_")}
PATIENCE_SECONDS = 120
_loop = asyncio.new_event_loop()
threading.Thread(target=_loop.run_forever, daemon=True).start()


def wait(coroutine):
    """Runs taxond's async code for a test."""
    return asyncio.run_coroutine_threadsafe(coroutine, _loop).result()


def until(condition, seconds=PATIENCE_SECONDS):
    """The condition's first true value. A server that is down counts as false."""
    started = time.monotonic()
    while (waited := time.monotonic() - started) < seconds:
        with suppress(OSError, Outage, redis_client.ConnectionError):
            if value := condition():
                return value
        # Asking takes processor time from what is being waited for.
        time.sleep(min(0.1 + waited / 20, 0.5))
    raise AssertionError(f"still not so after {seconds} s")


@contextmanager
def tail_lost(kafka):
    """Kafka comes back without what it took inside the block, as after a power cut."""
    data, on_disk = kafka.folder / "data", kafka.folder / "on disk"
    kafka.process.send_signal(signal.SIGSTOP)
    subprocess.run(["cp", "-a", data, on_disk], check=True)
    kafka.process.send_signal(signal.SIGCONT)
    yield
    kafka.kill()
    shutil.rmtree(data)
    on_disk.rename(data)
    kafka.start().wait()


def taxond(*arguments, environment=None, stdin="", status=0):
    command = [sys.executable, "-m", "taxond", *map(str, arguments)]
    environment = CLEAN_ENVIRONMENT | (environment or {})
    done = subprocess.run(command, env=environment, input=stdin, capture_output=True, text=True, timeout=600)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def write_lines(path, pages):
    path.write_text("".join(json.dumps(page) + "\n" for page in pages))
    return path


class Worker:
    def __init__(self, folder, environment, fault):
        self.port = free_port()
        self.url, self._log = f"http://127.0.0.1:{self.port}", folder / f"worker-{self.port}.log"
        program = [str(Path(__file__).with_name("faulty_worker.py")), fault] if fault else ["-m", "taxond"]
        environment = CLEAN_ENVIRONMENT | {"TAXOND_HTTP": f"127.0.0.1:{self.port}"} | environment
        environment["PYTHONFAULTHANDLER"] = "1"
        environment["FAULT_FILE"] = str(self._log.with_suffix(".fault"))
        with self._log.open("w") as log:
            self.process = subprocess.Popen([sys.executable, *program, "run"], env=environment, stderr=log)

    @property
    def log(self):
        return self._log.read_text()

    def request(self, path, body=None, headers=None):
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        try:
            response = urllib.request.urlopen(urllib.request.Request(self.url + path, data, headers or {}), timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            reply = response.read()
            return response.status, json.loads(reply) if "json" in response.headers["Content-Type"] else reply.decode()

    def call(self, path, body=None):
        status, reply = self.request(path, body)
        assert status < 300, reply
        return reply

    @property
    def status(self):
        return self.call("/v1/status")

    @property
    def ready(self):
        assert self.process.poll() is None, self.log
        return self.request("/readyz")[0] == 200

    def metric(self, name, **labels):
        samples = [s for family in text_string_to_metric_families(self.call("/metrics")) for s in family.samples]
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())

    def assert_paused_by(self, server):
        until(lambda: not self.ready and self.metric("taxond_outage", server=server))
        assert self.request("/healthz")[0] == 200
        assert self.status["problems"]

    @property
    def fitters(self):
        return psutil.Process(self.process.pid).children()

    def kill(self):
        self.process.kill()
        self.process.wait()


class Deployment:
    """One name's topics, keys and workers."""

    def __init__(self, folder, kafka, redis, **settings):
        self.folder, self.kafka, self.redis, self.workers = folder, kafka, redis, []
        defaults = {"name": f"t{uuid.uuid4().hex[:8]}", "kafka": kafka.address, "redis": redis.url}
        quick = {"refresh_seconds": 0.2, "session_timeout_seconds": 3, "partitions": 3}
        self.environment = _variables(defaults | quick | settings)
        self.settings = load_settings({}, self.environment, None)
        self.servers = Servers(self.settings)
        self.store, self.topics = self.servers.store, self.servers.topics
        self.client = redis_client.Redis.from_url(redis.url, protocol=2)
        self.topics.create_missing(needed_topics(self.settings))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
            print(worker.log)
        wait(self.servers.close())

    def start(self, fault=None, wait=True, **settings):
        self.workers.append(worker := Worker(self.folder, self.environment | _variables(settings), fault))
        if wait:
            until(lambda: worker.ready)
        return worker

    def run(self, *arguments, **options):
        return taxond(*arguments, environment=self.environment, **options)

    def send(self, pages, topic=None, timestamp_ms=None, **options):
        """With the ordinary producer, as a crawler would. A page may also be a raw (key, value) pair."""
        producer = KafkaProducer(
            bootstrap_servers=self.kafka.address, max_request_size=MESSAGE_BYTES, linger_ms=5, **options
        )
        pairs = [
            p if isinstance(p, tuple) else (p.get("id", "").encode() or None, json.dumps(p).encode()) for p in pages
        ]
        topic = topic or self.settings.pages_topic
        for sent in [producer.send(topic, value, key, timestamp_ms=timestamp_ms) for key, value in pairs]:
            sent.get(60)
        producer.close()

    def records(self, topic):
        ends = self.topics.ends(self.topics.partitions([topic]))
        return [
            r for some in read_records(self.settings, self.topics, self.topics.beginnings(ends), ends) for r in some
        ]

    def answers(self):
        """Each page's last answer."""
        return {r.key.decode(): r.value and json.loads(r.value) for r in self.records(self.settings.assignments_topic)}

    def consumer_table(self):
        """What a consumer of the assignments has, by the rule in the docs."""
        table = {}
        for record in self.records(self.settings.assignments_topic):
            page_id, answer = record.key.decode(), record.value and json.loads(record.value)
            if not answer:
                table.pop(page_id, None)
            elif answer["status"] != "skipped" and _time(answer) >= _time(table.get(page_id, answer)):
                table[page_id] = answer
        return table

    def directory(self):
        """What a consumer of the directory has: the last record wins."""
        last = {record.key.decode(): record.value for record in self.records(self.settings.directory_topic)}
        return {page_id: json.loads(value) for page_id, value in last.items() if value}

    def summary(self):
        return wait(self.store.summary())

    def record(self, page_id):
        return wait(read_pages(self.store, [page_key(page_id)])).records.get(page_key(page_id), UNKNOWN)

    def sweep(self):
        return wait(read_sweep(self.store))[1]

    def caught_up(self, seconds=PATIENCE_SECONDS):
        """Wait until Redis has learned every record, which after a loss is later than when they are committed."""
        ends = self.topics.ends(self.topics.partitions(self.settings.input_formats))

        def reached():
            marks = wait(read_pages(self.store)).marks
            return all(partition in marks and marks[partition].end >= end for partition, end in ends.items())

        until(reached, seconds)
        self.drain(seconds)

    def drain(self, seconds=PATIENCE_SECONDS):
        """Wait until every record is committed and no page is pending."""

        def drained():
            backlog = read_backlog(self.settings, self.topics)
            return not any(backlog.lag.values()) and not backlog.pending_pages

        until(drained, seconds)

    def settle(self, worker):
        """Wait until the worker also serves a model of all that was learned."""
        self.drain()
        until(lambda: (status := worker.status)["model"] and not status["model_stale"])
        until(lambda: (summary := self.summary()).settled_model and summary.pages <= 1.2 * summary.settled_pages)

    def counts(self):
        prefix = counts_key(self.store, "")
        nodes = [key.decode().removeprefix(prefix) for key in self.client.scan_iter(prefix + "*")]
        return plain_counts({node: wait(read_counts(self.store, [node])) for node in nodes})

    def log(self):
        """The input as (record, when it was logged), in the order of sending."""
        records = [record for topic in self.settings.input_formats for record in self.records(topic)]
        records.sort(key=lambda record: (record.timestamp, record.offset))
        return [(json.loads(record.value), record.timestamp / 1000) for record in records]

    def differences(self, log):
        """Where the counts, the directory or a consumer's table differ from what the reference makes of the log."""
        truth = reference(log)
        directory = {id_: entry for id_, entry in self.directory().items() if entry["status"] != "gone"}
        expected = {id_: (list(page.labels), page.text or "") for id_, page in truth.items()}
        found = {
            "directory": {id_: (_labels(entry), entry["text"]) for id_, entry in directory.items()},
            "pending": {id_: True for id_, entry in directory.items() if entry["status"] == "pending"},
            "assignments": {id_: _labels(answer) for id_, answer in self.consumer_table().items()},
            "counts": self.counts(),
        }
        wanted = {
            "directory": expected,
            "pending": {},
            "assignments": {id_: labels for id_, (labels, _) in expected.items()},
            "counts": counts_of(
                [{"id": i, "text": p.taught, "labels": p.labels} for i, p in truth.items() if p.taught]
            ),
        }
        return [
            (name, key, found[name].get(key), wanted[name].get(key))
            for name in wanted
            for key in sorted(found[name].keys() | wanted[name].keys())
            if found[name].get(key) != wanted[name].get(key)
        ]

    def assert_nothing_lost(self, pages, seconds=PATIENCE_SECONDS):
        """Every page is answered, and the counts are those of an undisturbed run."""
        self.caught_up(seconds)
        expected = counts_of(pages)
        until(lambda: self.counts() == expected, seconds)
        assert self.summary().words == sum(sum(occurrences.values()) for occurrences, _ in expected.values())
        assert self.answers().keys() == {page["id"] for page in pages}
        assert self.records(self.settings.dead_letters_topic) == []


def _labels(answer):
    return [node["id"] for node in answer["nodes"]] if answer["status"] == "labelled" else []


def _time(answer):
    return datetime.fromisoformat(answer["fetched_at"])


def _variables(settings):
    return {f"TAXOND_{name.upper()}": str(value) for name, value in settings.items()}
