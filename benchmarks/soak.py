"""Seeded random faults under load. At the end every page must be answered, and the counts must be exact."""

import os
import random
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.common import bench, row, table

from harness import until
from sample_pages import history
from taxond.local import KafkaServer

SEED, FAULTS = int(os.environ.get("SOAK_SEED", 0)), int(os.environ.get("SOAK_FAULTS", 200))
PAGES_A_FAULT = 100
# A restore learns everything anew, and would hide an earlier error from a single check at the end.
FAULTS_A_CHECK = 20


class Soak:
    def __init__(self, deployment, chance):
        self.deployment, self.chance = deployment, chance
        self.workers = [deployment.start() for _ in range(3)]
        self.backup = deployment.folder / "backup"
        deployment.run("backup", self.backup)

    def running_worker(self):
        """One that has got as far as serving HTTP, so that the fault meets real work."""
        worker = self.chance.choice(self.workers)
        until(lambda: worker.process.poll() is not None or worker.request("/healthz"))
        return worker

    def replace_the_dead(self):
        """A worker that starts during an outage exits, and a supervisor would start it again."""
        self.workers = [w if w.process.poll() is None else self.deployment.start(wait=False) for w in self.workers]

    def check(self, pages):
        for _ in range(5):
            time.sleep(1)
            self.replace_the_dead()
        self.deployment.assert_nothing_lost(pages, 120)
        self.deployment.run("check")

    def freeze(self, process, longest):
        process.send_signal(signal.SIGSTOP)
        time.sleep(self.chance.uniform(0.1, longest))
        process.send_signal(signal.SIGCONT)

    def kill_a_worker(self):
        self.running_worker().kill()

    def stop_a_worker(self):
        self.running_worker().process.terminate()

    def freeze_a_worker(self):
        self.freeze(self.running_worker().process, 3)

    def freeze_redis(self):
        self.freeze(self.deployment.redis.process, 1)

    def freeze_kafka(self):
        self.freeze(self.deployment.kafka.process, 2)

    def kill_kafka(self):
        self.deployment.kafka.kill()
        self.deployment.kafka.start().wait()

    def kill_redis_and_cut_its_last_writes(self):
        redis = self.deployment.redis
        redis.kill()
        with max(redis.folder.glob("appendonlydir/*.incr.aof"), key=os.path.getmtime).open("r+b") as log:
            size = log.seek(0, os.SEEK_END)
            log.truncate(size - self.chance.randrange(min(size // 20, 200_000) + 1))
        redis.start().wait()
        # The cut may fall inside a restore, which the operator would then run again.
        with self.deployment.store.redis() as client:
            if client.hexists(self.deployment.store.key("meta"), "restoring"):
                self.restore_a_backup()

    def fill_redis(self):
        with self.deployment.store.redis() as client:
            client.config_set("maxmemory", 1)
            time.sleep(self.chance.uniform(0.1, 1))
            client.config_set("maxmemory", 0)

    def restore_a_backup(self):
        self.deployment.run("restore", self.backup, "--yes")


WEIGHTS = {
    Soak.kill_a_worker: 8,
    Soak.stop_a_worker: 4,
    Soak.freeze_a_worker: 4,
    Soak.freeze_redis: 3,
    Soak.freeze_kafka: 3,
    Soak.kill_kafka: 0.6,
    Soak.kill_redis_and_cut_its_last_writes: 6,
    Soak.fill_redis: 4,
    Soak.restore_a_backup: 1,
}


def main(_):
    chance, pages, started = random.Random(SEED), list(history(FAULTS * PAGES_A_FAULT, SEED)), time.monotonic()
    faults = chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=FAULTS)
    with (
        tempfile.TemporaryDirectory() as folder,
        KafkaServer(Path(folder)) as kafka,
        bench(kafka.wait(), refresh_seconds=1, session_timeout_seconds=2) as deployment,
    ):
        soak = Soak(deployment, chance)
        for number, fault in enumerate(faults):
            until(lambda: deployment.send(pages[number * PAGES_A_FAULT :][:PAGES_A_FAULT]) is None)  # noqa: B023
            time.sleep(chance.expovariate(20))
            fault(soak)
            soak.replace_the_dead()
            if (done := number + 1) % FAULTS_A_CHECK == 0 or done == FAULTS:
                soak.check(pages[: done * PAGES_A_FAULT])
        crashed = [worker.log for worker in deployment.workers if "Traceback" in worker.log]
        assert not crashed, crashed[0]
        table("fault", "times")
        for fault, times in Counter(faults).most_common():
            row(fault.__name__.replace("_", " "), times)
        answers = deployment.size(deployment.settings.assignments_topic)
        print(f"\nSeed {SEED}, {time.monotonic() - started:.0f} s: {len(pages)} records and {answers} answers.")
        print("Every page was answered, there was no dead letter, and the counts are exact.")
