"""The Redis connection, its key names, and the summary of the state that every read starts from."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import resources
from typing import Any

import msgspec
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from taxond.outage import Outage
from taxond.settings import Settings
from taxond_core.errors import TaxondError

# Covers the layout of the keys, and how text becomes stored words.
STATE_FORMAT = 1
# An upload that is not switched to by then was abandoned.
UPLOAD_SECONDS = 120


class Summary(msgspec.Struct, frozen=True):
    format: int = 0
    # New after a reset or a restore.
    epoch: str = ""
    restoring: bool = False
    # Counts writes of page records, and edits of the taxonomy.
    revision: int = 0
    edits: int = 0
    # How many nodes labels have made since the last edit.
    grown: int = 0
    pages: int = 0
    words: int = 0
    # The latest model that had caught up with the labelled pages, and its size.
    settled_model: int = 0
    settled_pages: int = 0
    # A script that changes counts first adds one to `begun`, and last overwrites `ended` with one more than it was.
    begun: int = 0
    ended: int = 0
    server_run: str = ""

    @property
    def torn_writes(self) -> int:
        """Redis drops a script that a crash cut short, but leaves it in its log and applies it at the restart after."""
        return self.begun - self.ended

    @property
    def lineage(self) -> tuple[str, str]:
        """While this stays the same, the state has only moved forward. A restarted Redis may have lost writes."""
        return self.server_run, self.epoch


class StateMissing(Outage):
    pass


class Store:
    def __init__(self, settings: Settings) -> None:
        self._address, self.prefix = settings.redis_address, f"{settings.name}:"
        try:
            self._client = redis.Redis.from_url(
                settings.redis, protocol=2, socket_timeout=10, socket_connect_timeout=3, retry=Retry(NoBackoff(), 0)
            )
        except ValueError:
            raise TaxondError(
                "TAXOND_REDIS is no valid URL; write redis://:password@host:port/db, percent-encoded"
            ) from None

    def key(self, name: str) -> str:
        return self.prefix + name

    def upload_key(self) -> str:
        """A fresh key for a large value, which a script then renames into place."""
        return self.key(f"upload:{uuid.uuid4().hex}")

    @contextmanager
    def redis(self) -> Iterator[Any]:
        """The client. Its errors come out as an Outage."""
        try:
            yield self._client
        except (redis.RedisError, OSError) as error:
            raise Outage("redis", f"Redis at {self._address} {_problem(error)}") from error

    @contextmanager
    def snapshot(self) -> Iterator["Snapshot"]:
        """Commands queued in the block run atomically with a read of the summary."""
        snapshot = Snapshot(self._client.pipeline())
        snapshot.queue.hgetall(self.key("meta")).info("server")
        yield snapshot
        with self.redis():
            fields, server, *snapshot.replies = snapshot.queue.execute()
        values = {name.decode(): value.decode() for name, value in fields.items()} | {
            "server_run": str(server["run_id"])
        }
        snapshot.summary = self._usable(msgspec.convert(values, Summary, strict=False))

    def summary(self) -> Summary:
        with self.snapshot() as snapshot:
            pass
        return snapshot.summary

    def run(self, script: str, *arguments: Any) -> Any:
        """Run one of the Lua files beside this module."""
        with self.redis() as client:
            return client.eval(lua(script), 0, self.prefix, *arguments)

    def check_server(self) -> dict[str, Any]:
        """Refuse a Redis that could lose taxond's keys, and return its memory figures."""
        with self.redis() as client:
            server, memory = client.pipeline(transaction=False).info("server").info("memory").execute()
        if int(str(server["redis_version"]).split(".")[0]) < 7 or server.get("redis_mode") == "cluster":
            raise TaxondError(
                f"Redis at {self._address} is a cluster or older than version 7; use one Redis 7 or later"
            )
        if memory["maxmemory"] and memory["maxmemory_policy"].startswith("allkeys"):
            raise TaxondError(
                f"Redis at {self._address} would evict what taxond learns ({memory['maxmemory_policy']}); "
                "set maxmemory-policy to noeviction"
            )
        return dict(memory)

    def begin(self) -> None:
        """Start an empty state, unless there is one."""
        with self.redis() as client:
            meta = self.key("meta")
            client.pipeline().hsetnx(meta, "format", STATE_FORMAT).hsetnx(meta, "epoch", uuid.uuid4().hex).execute()

    def wipe(self) -> str:
        """Delete everything, and return the new epoch. Workers wait until `reopen`."""
        epoch, meta = uuid.uuid4().hex, self.key("meta")
        with self.redis() as client:
            client.pipeline().unlink(meta).hset(
                meta, mapping={"format": STATE_FORMAT, "epoch": epoch, "restoring": 1}
            ).execute()
            cursor = None
            while cursor != 0:
                cursor, keys = client.scan(cursor or 0, self.key("*"), 2000)
                if doomed := [key for key in keys if key != meta.encode()]:
                    client.unlink(*doomed)
        return epoch

    def reopen(self) -> None:
        with self.redis() as client:
            client.hdel(self.key("meta"), "restoring")

    def _usable(self, summary: Summary) -> Summary:
        if not summary.format:
            raise StateMissing(
                "state",
                f"Redis at {self._address} holds nothing under {self.prefix!r}; check TAXOND_REDIS and TAXOND_NAME. "
                "After a loss, run `taxond restore FILE`, or `taxond reset` to learn what the topics still hold",
            )
        if summary.format != STATE_FORMAT:
            raise TaxondError(
                f"the state in Redis has format {summary.format}, and this taxond reads format {STATE_FORMAT}; "
                "run the release that wrote it, or start afresh under another TAXOND_NAME"
            )
        if summary.restoring:
            raise Outage("state", "a restore or reset is under way; if it was interrupted, run it again")
        return summary


class Snapshot:
    summary: Summary
    replies: list[Any]

    def __init__(self, queue: Any) -> None:
        self.queue = queue


@cache
def lua(name: str) -> str:
    return resources.files(__package__).joinpath(f"{name}.lua").read_text()


def _problem(error: Exception) -> str:
    if isinstance(error, redis.AuthenticationError):
        return "refused the login; put the right password in TAXOND_REDIS, as redis://:password@host:port"
    if isinstance(error, redis.OutOfMemoryError) or "OOM " in str(error):
        return "is out of memory; raise its maxmemory"
    if isinstance(error, redis.ResponseError):
        # A pipeline's error quotes the command first, and that may hold a page.
        return f"refused a command ({str(error).rpartition('caused error: ')[2][:200]}); see its log"
    return f"cannot be reached ({str(error)[:200]}); check that it runs, and TAXOND_REDIS"
