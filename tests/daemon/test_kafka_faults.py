"""Kafka's outages and losses. No page may be lost or counted twice."""

import signal

import pytest
from kafka import TopicPartition
from kafka.admin import ConfigResource

from harness import Deployment, until
from sample_pages import HISTORY, pages


def limit_record_size(admin, topic, size):
    admin.alter_configs([ConfigResource("topic", topic, {"max.message.bytes": str(size)})])


@pytest.mark.parametrize("how", ["killed", "frozen"])
def test_kafka_is_down_for_a_while(deployment, kafka, how):
    worker = deployment.start()
    deployment.send(HISTORY)
    try:
        kafka.process.send_signal(signal.SIGKILL if how == "killed" else signal.SIGSTOP)
        worker.assert_paused_by("kafka")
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
    worker = deployment.start(wait=False)
    worker.assert_paused_by("kafka")
    assert "max.message.bytes" in worker.log
    limit_record_size(admin, deployment.settings.assignments_topic, 1_000_000)
    deployment.assert_nothing_lost(HISTORY)


def test_a_dead_letter_that_its_topic_refuses_still_points_to_the_record(deployment, admin):
    limit_record_size(admin, deployment.settings.dead_letters_topic, 2000)
    deployment.send([(b"k", b"x" * 5000)])
    deployment.start(wait=False)
    deployment.drain()
    assert [letter.value for letter in deployment.records(deployment.settings.dead_letters_topic)] == [None]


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
