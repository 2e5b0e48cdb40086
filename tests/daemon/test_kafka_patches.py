"""Each patch of kafka-python mends a fault. When its test fails, the library has mended that: drop the patch."""

import subprocess
import sys
import textwrap

from kafka import KafkaConsumer, TopicPartition

from harness import until
from taxond.kafka import patches

EMPTY_MARKER = """
    from types import SimpleNamespace
    from kafka.consumer.fetcher import Fetcher

    class Emptied:
        is_control_batch = True
        __next__ = iter(()).__next__

    try:
        print(Fetcher.PartitionRecords._contains_abort_marker(None, Emptied()))
    except StopIteration:
        print("raises")
"""
ODD_HEADER = """
    from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 2**20)
    for offset in range(2):
        builder.append(offset, 0, b"key", b"value", [("name", b"")])
    batch = DefaultRecordBatch(builder.build().replace(b"name", b"n\\xe9me", 1))
    try:
        print(*[record.value.decode() for record in batch])
    except Exception as error:
        print(type(error).__name__)
"""
HUGE_BATCH = """
    from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

    for codec in (1, 3, 4):
        builder = DefaultRecordBatchBuilder(2, codec, False, -1, -1, -1, 2**30)
        builder.append(0, 0, b"key", bytes(70 * 2**20), [])
        print([len(record.value) for record in DefaultRecordBatch(builder.build())])
"""
LAST_REPLY = """
    import socket
    from types import SimpleNamespace
    from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport

    for kind in (KafkaTCPTransport, KafkaSSLTransport):
        ours, theirs = socket.socketpair()
        theirs.sendall(b"refused")
        theirs.close()
        for _ in range(2):
            data, error = kind._sock_recv(SimpleNamespace(_sock=ours))
            print("ended" if error else data.decode())
"""


def printed(program, patch=None):
    """In a process of its own, where the library is as it came."""
    start = f"from taxond.kafka import patches; patches.{patch.__name__}()" if patch else ""
    done = subprocess.run([sys.executable, "-c", start + textwrap.dedent(program)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_an_emptied_transaction_marker():
    assert (printed(EMPTY_MARKER), printed(EMPTY_MARKER, patches.allow_empty_control_batches)) == (
        ["raises"],
        ["False"],
    )


def test_a_header_name_that_is_not_utf8():
    assert printed(ODD_HEADER) == ["CorruptRecordError"]
    assert printed(ODD_HEADER, patches.allow_any_header_name) == ["value", "value"]


def test_a_batch_that_expands_without_bound():
    assert (printed(HUGE_BATCH), printed(HUGE_BATCH, patches.bound_decompression)) == (
        [f"[{70 * 2**20}]"] * 3,
        ["[0]"] * 3,
    )


def test_a_reply_that_comes_with_the_end_of_the_connection():
    assert printed(LAST_REPLY) == ["ended"] * 4
    assert printed(LAST_REPLY, patches.read_before_hanging_up) == ["refused", "ended"] * 2


def test_a_join_that_outlasts_a_poll(deployment):
    consumer = KafkaConsumer(
        deployment.settings.pages_topic, bootstrap_servers=deployment.kafka.address, group_id=deployment.settings.name
    )
    while not consumer.assignment():
        consumer.poll(2000)
    # How a join stands when its answer has come, and the poll that waited for it has given up.
    consumer._coordinator.rejoining = True
    assert not consumer._coordinator.need_rejoin()
    patches.keep_joining(consumer)
    assert consumer._coordinator.need_rejoin()
    consumer.close()


def test_a_fetch_of_only_the_idle_partitions(deployment):
    deployment.send([{"id": "a", "text": "x"}])

    def fetches_again(patch):
        consumer = KafkaConsumer(bootstrap_servers=deployment.kafka.address)
        patch(consumer)
        consumer.assign(
            partitions := [TopicPartition(*p) for p in deployment.topics.partitions([deployment.settings.pages_topic])]
        )
        for partition in partitions:
            consumer.seek(partition, 0)
        fetcher = consumer._fetcher
        until(lambda: consumer.partitions_for_topic(deployment.settings.pages_topic) and fetcher.send_fetches())
        until(lambda: len(fetcher._completed_fetches) == len(partitions))
        fetcher._completed_fetches.pop()
        sent = fetcher.send_fetches()
        consumer.close()
        return bool(sent)

    assert (fetches_again(lambda _: None), fetches_again(patches.drain_before_fetching)) == (True, False)
