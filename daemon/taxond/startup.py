"""The one decision that needs both servers: whether an empty Redis is a fresh start."""

from taxond.kafka.topics import Topics
from taxond.store.connection import Store


def begin_if_new(store: Store, topics: Topics) -> None:
    """An empty Redis beside committed offsets is a loss. It is left as it is, for a restore or an explicit reset."""
    if not any(topics.committed().values()):
        store.begin()
