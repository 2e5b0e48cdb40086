import pytest
from hypothesis import settings
from kafka import KafkaAdminClient

from harness import Deployment
from sample_pages import pages
from taxond.local import KafkaServer, RedisServer
from taxond.warm_up import warm_patches, warm_stream

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# The slow files start first, so that the quick ones keep every core busy until the end.
SLOW_FIRST = ("_faults", "test_directory", "test_stream", "test_serve", "encoder", "deploy/", "daemon/", "")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [part in item.location[0] for part in SLOW_FIRST].index(True))


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with KafkaServer(tmp_path_factory.mktemp("kafka")) as server:
        # Compiled here once, and not by each of several workers at the same time.
        warm_stream()
        warm_patches()
        yield server.wait()


@pytest.fixture
def redis(tmp_path):
    with RedisServer(tmp_path / "redis") as server:
        yield server.wait()


@pytest.fixture
def deployment(tmp_path, kafka, redis):
    with Deployment(tmp_path, kafka, redis) as made:
        yield made


@pytest.fixture(scope="module")
def live(tmp_path_factory, kafka):
    """A deployment that a module's tests share, with one worker that has learned 100 pages."""
    folder = tmp_path_factory.mktemp("live")
    with RedisServer(folder / "redis") as server, Deployment(folder, kafka, server.wait()) as made:
        made.worker = made.start(wait=False)
        made.send(pages(100))
        made.settle(made.worker)
        yield made


@pytest.fixture
def admin(kafka):
    client = KafkaAdminClient(bootstrap_servers=kafka.address)
    yield client
    client.close()
