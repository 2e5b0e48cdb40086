"""Each fault ends with every page answered, and with the counts of an undisturbed run."""

import json
import signal
import threading
import time

import pytest
from harness import Deployment, until
from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import ConfigResource
from sample_pages import history, pages

from taxond.store.models import read_manifest

HISTORY = list(history(1500, seed=0))
EARLY, LATE = HISTORY[:700], HISTORY[700:]


@pytest.fixture
def admin(kafka):
    client = KafkaAdminClient(bootstrap_servers=kafka.address)
    yield client
    client.close()


def limit_record_size(admin, topic, size):
    admin.alter_configs([ConfigResource("topic", topic, {"max.message.bytes": str(size)})])


def assert_paused(worker, server):
    until(lambda: not worker.ready and worker.metric("taxond_outage", server=server))
    assert worker.request("/healthz")[0] == 200
    assert worker.status["problems"]


@pytest.mark.parametrize("step", ["before-write", "after-write", "after-answers", "after-pending", "after-commit"])
def test_a_worker_killed_between_the_steps_of_a_batch(deployment, step):
    deployment.send(HISTORY)
    assert deployment.start(f"kill-{step}", wait=False, session_timeout_seconds=1).process.wait(90) == -signal.SIGKILL
    deployment.start(wait=False)
    deployment.assert_nothing_lost(HISTORY)


def test_sigterm_drains_and_repeats_nothing(deployment):
    many = list(pages(20_000))
    deployment.send(many)
    worker = deployment.start(wait=False)
    until(lambda: deployment.store.summary().pages)
    worker.process.terminate()
    assert worker.process.wait(30) == 0
    deployment.start(wait=False)
    deployment.assert_nothing_lost(many)
    assert len(deployment.records(deployment.settings.assignments_topic)) == len(many)


@pytest.mark.parametrize("fault", [None, "slow-sync"])
def test_workers_join_and_leave_under_load(deployment, fault):
    def trickle():
        for first in range(0, len(HISTORY), 50):
            deployment.send(HISTORY[first : first + 50])
            time.sleep(0.15)

    options = {"session_timeout_seconds": 6} if fault else {}
    first = deployment.start(fault, **options)
    (load := threading.Thread(target=trickle)).start()
    second = deployment.start(fault, **options)
    first.process.terminate()
    load.join()
    deployment.assert_nothing_lost(HISTORY)
    assert second.ready
    assert "stalled" not in first.log + second.log


def test_versions_of_a_page_arrive_out_of_order_on_different_workers(deployment):
    workers = [deployment.start(wait=False), deployment.start()]
    until(
        lambda: all(worker.metric("taxond_ready") and "taxond_offset{" in worker.call("/metrics") for worker in workers)
    )
    deployment.send((str(number).encode(), json.dumps(page).encode()) for number, page in enumerate(reversed(HISTORY)))
    deployment.assert_nothing_lost(HISTORY)
    assert all(worker.metric("taxond_pages_total") for worker in workers)


@pytest.mark.parametrize("fault", ["kill-before-fit", "kill-before-switch", "freeze-after-fit", "freeze-after-upload"])
def test_another_refresher_takes_over_and_a_stale_one_cannot_publish(deployment, fault):
    deployment.send(EARLY)
    stale = deployment.start(fault, wait=False, session_timeout_seconds=2)
    until(lambda: "fault:" in stale.log)
    deployment.send(LATE)
    worker = deployment.start()
    deployment.settle(worker)
    published = read_manifest(deployment.store)[1]
    assert published.pages == worker.status["learned_pages"]
    if fault.startswith("freeze"):
        stale.process.send_signal(signal.SIGCONT)
        until(lambda: stale.status["model_pages"] == published.pages and stale.ready)
        assert read_manifest(deployment.store)[1] == published
    deployment.assert_nothing_lost(HISTORY)


def test_a_damaged_model_is_never_served_and_is_replaced(deployment):
    deployment.send(EARLY)
    deployment.settle(worker := deployment.start(wait=False))
    version = worker.status["model"]
    worker.process.terminate()
    with deployment.store.redis() as client:
        client.lset(deployment.store.key("model"), 0, client.lindex(deployment.store.key("model"), 0)[:-9])
    worker = deployment.start()
    assert until(lambda: worker.status["model"]) > version


@pytest.mark.parametrize("how", ["killed", "frozen"])
def test_kafka_is_down_for_a_while(deployment, kafka, how):
    worker = deployment.start()
    deployment.send(HISTORY)
    try:
        kafka.process.send_signal(signal.SIGKILL if how == "killed" else signal.SIGSTOP)
        assert_paused(worker, "kafka")
    finally:
        kafka.process.send_signal(signal.SIGCONT)
        if how == "killed":
            kafka.kill()
            kafka.start().wait()
    deployment.assert_nothing_lost(HISTORY)
    until(lambda: worker.ready)


def test_kafka_refuses_writes(deployment, admin):
    limit_record_size(admin, deployment.settings.assignments_topic, 100)
    deployment.send(HISTORY)
    assert_paused(worker := deployment.start(wait=False), "kafka")
    assert "max.message.bytes" in worker.log
    limit_record_size(admin, deployment.settings.assignments_topic, 1_000_000)
    deployment.assert_nothing_lost(HISTORY)


def test_a_dead_letter_that_its_topic_refuses_still_points_to_the_record(deployment, admin):
    limit_record_size(admin, deployment.settings.dead_letters_topic, 2000)
    deployment.send([(b"k", b"x" * 5000)])
    deployment.start(wait=False)
    deployment.drain()
    assert [letter.value for letter in deployment.records(deployment.settings.dead_letters_topic)] == [None]


def test_redis_is_down_and_comes_back_without_its_last_writes(deployment, redis):
    worker = deployment.start()
    deployment.send(EARLY)
    deployment.settle(worker)
    log = next(redis.folder.glob("appendonlydir/*.incr.aof"))
    length = log.stat().st_size
    later = [*LATE, {"id": "new", "text": "violin", "labels": ["Music/Strings"]}]
    deployment.send(later)
    deployment.settle(worker)
    redis.kill()
    assert_paused(worker, "redis")
    with log.open("r+b") as file:
        file.truncate(length)
    redis.start().wait()
    deployment.assert_nothing_lost(EARLY + later)
    deployment.settle(worker)
    assert worker.call("/v1/classify", {"text": "violin"})["ranking"][0]["id"] == "Music/Strings"
    assert "learning that again" in worker.log


def test_redis_is_out_of_memory(deployment):
    worker = deployment.start()
    with deployment.store.redis() as client:
        client.config_set("maxmemory", 1)
        deployment.send(HISTORY)
        assert_paused(worker, "redis")
        assert "out of memory" in worker.log
        client.config_set("maxmemory", 0)
    deployment.assert_nothing_lost(HISTORY)


def test_an_emptied_redis_waits_for_a_restore_or_a_reset(deployment, tmp_path):
    worker, backup = deployment.start(), tmp_path / "backup.gz"
    deployment.send(EARLY)
    deployment.drain()
    deployment.run("backup", backup)
    deployment.send(LATE)
    deployment.drain()
    answered = len(deployment.records(deployment.settings.assignments_topic))
    for remedy in (["restore", backup], ["reset"]):
        with deployment.store.redis() as client:
            client.flushall()
        assert_paused(worker, "state")
        assert "taxond restore" in worker.request("/readyz")[1]["error"]
        assert "--yes" in deployment.run(*remedy, status=1).stderr
        deployment.run(*remedy, "--yes")
        deployment.assert_nothing_lost(HISTORY)
        deployment.settle(worker)
    assert len(deployment.records(deployment.settings.assignments_topic)) == answered


def test_a_topic_that_no_longer_reaches_back_is_reported(deployment, admin, tmp_path):
    worker = deployment.start()
    deployment.send(pages(30))
    deployment.drain()
    deployment.run("backup", tmp_path / "backup")
    deployment.send(pages(20, prefix="lost"))
    deployment.drain()
    admin.delete_records(
        {TopicPartition(*p): -1 for p in deployment.topics.partitions([deployment.settings.pages_topic])}
    )
    deployment.run("restore", tmp_path / "backup", "--yes")
    until(lambda: worker.metric("taxond_lost_records_total") == 20)
    assert "DATA LOSS" in worker.log
    deployment.send(pages(5, prefix="more"))
    until(lambda: worker.status["learned_pages"] == 35)


def test_a_topic_made_anew_is_learned_from_its_beginning(deployment, admin):
    deployment.send(pages(60))
    worker = deployment.start()
    deployment.drain()
    worker.process.terminate()
    worker.process.wait()
    admin.delete_topics([deployment.settings.pages_topic])
    until(lambda: not deployment.topics.partitions([deployment.settings.pages_topic]))
    worker = deployment.start()
    deployment.send(pages(30, prefix="again"))
    until(lambda: worker.status["learned_pages"] == 90)


def test_pending_pages_that_are_about_to_expire_are_reported(tmp_path, kafka, redis, admin):
    with Deployment(tmp_path, kafka, redis) as deployment:
        admin.alter_configs([ConfigResource("topic", deployment.settings.pending_topic, {"retention.ms": "2000"})])
        deployment.send(pages(5, labelled=False))
        worker = deployment.start()
        assert "pending pages are about to expire" in until(lambda: worker.status["warnings"])[0]
