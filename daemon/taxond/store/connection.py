"""The Redis connection, and the two ways to use it: one atomic step, or the bare client for large values."""

import copy
import uuid
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

import msgspec
import redis
from redis.asyncio import Redis, Sentinel
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from taxond.outage import UNREACHABLE, Outage
from taxond.settings import Settings
from taxond.store.summary import STATE_FORMAT, Summary
from taxond_core.errors import TaxondError

type Command = Sequence[Any]
# What a script may do while Redis is full: read, write a little or free memory, or nothing.
READS, SMALL_WRITES, WRITES = "#!lua flags=no-writes", "#!lua flags=allow-oom", "#!lua"


class Snapshot(NamedTuple):
    summary: Summary
    replies: list[Any]


class StateMissing(Outage):
    pass


class StateOutdated(Outage):
    """An earlier release wrote the state, and the upgrade has not finished."""


class RedisFull(Outage):
    pass


class Store:
    def __init__(self, settings: Settings) -> None:
        self.address, self.prefix = settings.redis_address, f"{settings.name}:"
        self._rebuilding_epoch: str | None = None
        try:
            self._client = _connect(settings.redis)
        except ValueError:
            raise TaxondError(
                "TAXOND_REDIS is no valid URL; write redis://:password@host:port/db, percent-encoded"
            ) from None

    async def close(self) -> None:
        await self._client.aclose(close_connection_pool=True)

    def rebuilding(self, epoch: str) -> Store:
        """The same store for whoever rebuilds the state, who may use it while all others wait."""
        twin = copy.copy(self)
        twin._rebuilding_epoch = epoch
        return twin

    def key(self, name: str) -> str:
        return self.prefix + name

    @asynccontextmanager
    async def redis(self) -> AsyncIterator[Any]:
        """The client. Its errors come out as an Outage."""
        try:
            yield self._client
        except (redis.RedisError, OSError) as error:
            if isinstance(error, redis.OutOfMemoryError) or "OOM " in str(error):
                raise RedisFull("redis", f"Redis at {self.address} is out of memory; raise its maxmemory") from error
            # After a failover the address leads to another server, but only for new connections.
            await self._client.connection_pool.disconnect(inuse_connections=False)
            raise Outage("redis", f"Redis at {self.address} {_problem(error)}") from error

    async def run(self, script: str, kind: str, *arguments: Any) -> Any:
        """Run one of the Lua files beside this module."""
        async with self.redis() as client:
            return await client.eval(_lua(script, kind), 0, self.prefix, *arguments)

    async def read(self, *commands: Command) -> Snapshot:
        """The summary and the commands' replies, all of one moment."""
        snapshot = await self.atomically(READS, {}, commands)
        assert snapshot is not None
        self._check(snapshot.summary)
        return snapshot

    async def summary(self) -> Summary:
        return (await self.read()).summary

    async def write(self, expected: Mapping[str, object], *commands: Command, even_if_full: bool = False) -> bool:
        """Run the commands, unless a field of the summary is no longer as expected. "" expects it to be absent."""
        return await self.atomically(SMALL_WRITES if even_if_full else WRITES, expected, commands) is not None

    async def update(self, seen: Summary, **fields: object) -> bool:
        """Set fields of the summary, unless the state has been replaced."""
        return await self.write({"epoch": seen.epoch}, self.setting(**fields), even_if_full=True)

    def setting(self, **fields: object) -> Command:
        """The command that sets these fields of the summary."""
        return ["HSET", self.key("meta"), *[part for field in fields.items() for part in field]]

    async def atomically(
        self, kind: str, expected: Mapping[str, object], commands: Sequence[Command]
    ) -> Snapshot | None:
        arguments: list[Any] = [len(expected), *[part for field in expected.items() for part in field]]
        for command in commands:
            arguments += (len(command), *command)
        if (reply := await self.run("atomic", kind, *arguments)) is None:
            return None
        fields, (seconds, microseconds), replies = reply
        values = {name.decode(): value.decode() for name, value in as_dict(fields).items()}
        values["now"] = int(seconds) + int(microseconds) / 1e6
        return Snapshot(msgspec.convert(values, Summary, strict=False), replies)

    async def begin(self) -> None:
        """Start an empty state, unless there is one."""
        await self.write({"format": ""}, self.setting(format=STATE_FORMAT, epoch=new_id()))

    async def delete_keys(self, pattern: str) -> None:
        """All but the summary, a few at a time."""
        async with self.redis() as client:
            cursor = None
            while cursor != 0:
                cursor, keys = await client.scan(cursor or 0, self.key(pattern), 2000)
                if doomed := [key for key in keys if key != self.key("meta").encode()]:
                    await client.unlink(*doomed)

    def _check(self, summary: Summary) -> None:
        if self._rebuilding_epoch is not None:
            if summary.epoch != self._rebuilding_epoch:
                raise TaxondError("another restore or reset started meanwhile; run this one again")
            return
        if not summary.format:
            raise StateMissing(
                "state",
                f"Redis at {self.address} holds nothing under {self.prefix!r}; check TAXOND_REDIS and TAXOND_NAME. "
                "After a loss, run `taxond reset` to rebuild the state from Kafka, or `taxond restore FILE`",
            )
        if summary.format > STATE_FORMAT:
            raise TaxondError(
                f"the state in Redis has format {summary.format}, and this taxond reads format {STATE_FORMAT}; "
                "run the release that wrote it, or start afresh under another TAXOND_NAME"
            )
        if summary.restoring:
            raise Outage("state", "a restore or reset is under way; if it was interrupted, run it again")
        if summary.format < STATE_FORMAT or summary.upgrading:
            raise StateOutdated("state", "the state is being upgraded from an earlier release's")


def new_id() -> str:
    return uuid.uuid4().hex


def as_dict(flat: Sequence[Any]) -> dict[Any, Any]:
    """A script returns a hash as fields and values in turn."""
    return dict(zip(flat[::2], flat[1::2], strict=True))


def _connect(url: str) -> Any:
    options: dict[str, Any] = {"socket_timeout": 5, "socket_connect_timeout": 3, "retry": Retry(NoBackoff(), 0)}
    options["protocol"] = 2
    scheme, _, rest = url.partition("://")
    if not scheme.endswith("+sentinel"):
        return Redis.from_url(url, **options)
    login, at, rest = rest.rpartition("@")
    path, _, query = rest.partition("?")
    hosts, service, *database = path.split("/")
    given: dict[str, Any] = dict(parse_url(f"redis://{login}{at}sentinel/{''.join(database)}?{query}"))
    del given["host"]
    options |= {name: value for name, value in given.items() if name.startswith("ssl_")} | {"ssl": "rediss" in scheme}
    of_sentinels = options | {"password": given.pop("sentinel_password", None)}
    addresses = [(host.strip("[]"), int(port)) for host, _, port in (each.rpartition(":") for each in hosts.split(","))]
    return Sentinel(addresses, sentinel_kwargs=of_sentinels).master_for(service, **options | given)


@cache
def _lua(name: str, kind: str) -> str:
    return f"{kind}\n{resources.files(__package__).joinpath(f'{name}.lua').read_text()}"


def _problem(error: Exception) -> str:
    if isinstance(error, redis.AuthenticationError):
        return "refused the login; put the right password in TAXOND_REDIS, as redis://:password@host:port"
    if isinstance(error, redis.ReadOnlyError) or "readonly replica" in str(error):
        return "is a replica; point TAXOND_REDIS at the primary, or at Sentinel"
    if isinstance(error, redis.ResponseError):
        # A pipeline's error quotes the command first, and that may hold a page.
        return f"refused a command ({str(error).rpartition('caused error: ')[2][:200]}); see its log"
    return f"{UNREACHABLE} ({str(error)[:200]}); check that it runs, and TAXOND_REDIS"
