"""Redis, Kafka and a worker on one data folder: started in order, kept running, and stopped in order."""

import http.client
import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

import msgspec

from taxond.local.child import Child
from taxond.local.folder import DataFolder, ServiceFile, new_service_file
from taxond.local.servers import KafkaNode, KafkaServer, RedisServer, free_port
from taxond.local.upkeep import Upkeep
from taxond.settings import Settings, as_variables
from taxond_core.errors import TaxondError

log = logging.getLogger(__name__)

TAXOND = [sys.executable, "-m", "taxond"]
_SHARED_SETTINGS = ("name", "inputs", "threshold", "directory_pages", "partitions")
_STOP_SECONDS, _READY_SECONDS, _PORT_SECONDS = 25, 60, 3
_MIB = 2**20
_KAFKA_PROPERTIES = {
    # With no replica, only the disk can keep an acknowledged record through a power cut.
    "log.flush.interval.messages": 1,
    # Small segments that are checked often, so that the limit on disk use is kept closely.
    "log.segment.bytes": 32 * _MIB,
    "offsets.topic.segment.bytes": 8 * _MIB,
    "metadata.log.segment.bytes": 8 * _MIB,
    "log.retention.check.interval.ms": 5000,
    "log.initial.task.delay.ms": 5000,
    "log.segment.delete.delay.ms": 1000,
    "metadata.max.idle.interval.ms": 0,
    # A machine that was off for some weeks goes on where it stopped.
    "log.retention.hours": 30 * 24,
    "offsets.retention.minutes": 100 * 365 * 24 * 60,
}


@contextmanager
def running(
    folder: DataFolder, given: Settings, is_chosen: Callable[[str], bool], temporary: bool = False
) -> Iterator[Settings]:
    """Yields the settings that reach the service. Whatever servers `given` names, only the folder's are used.

    The name and the dashboard's address stay as they were last, unless `is_chosen` says that the user set them.
    A temporary service's Redis has no password, and its servers are killed at the end without a wait.
    """
    with ExitStack() as stack:
        stack.enter_context(folder.claimed())
        service, settings = _record_addresses(folder, given, is_chosen, temporary)
        _check_ports(folder, service, settings)
        log.info("starting Redis and Kafka")
        servers = _redis(folder, service), _kafka(folder, service)
        worker = Child("the worker", [*TAXOND, "run"], environment_for(settings))
        for server in servers:
            stack.callback(server.stop, 0 if temporary else _STOP_SECONDS)
            server.start()
        for server in servers:
            server.wait()
        stack.callback(worker.stop, _STOP_SECONDS)
        _wait_until_ready(worker.start(), settings)
        upkeep = Upkeep(folder, settings, servers, worker, lambda: _is_well(settings, "/healthz"))
        stopping = threading.Event()
        thread = threading.Thread(target=upkeep.run, args=[stopping], name="upkeep", daemon=True)
        thread.start()
        stack.callback(thread.join, _STOP_SECONDS)
        stack.callback(stopping.set)
        yield settings


def environment_for(settings: Settings) -> dict[str, str]:
    """For a taxond command that is to have just these settings."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("TAXOND_")}
    return others | as_variables(settings)


def _record_addresses(
    folder: DataFolder, given: Settings, is_chosen: Callable[[str], bool], temporary: bool
) -> tuple[ServiceFile, Settings]:
    service = folder.read() or new_service_file(f"127.0.0.1:{free_port(Settings().http_address[1])}", not temporary)
    name = given.name if is_chosen("name") else service.shared_settings.get("name", given.name)
    http = given.http if is_chosen("http") else service.http
    if http.endswith(":0"):
        http = f"{http.removesuffix(':0')}:{free_port()}"
    settings = replace(given, name=name, http=http, data=str(folder.path), **service.connection)
    shared = {key: getattr(settings, key) for key in _SHARED_SETTINGS}
    service = msgspec.structs.replace(service, http=http, disk_gb=settings.disk_gb, shared_settings=shared)
    folder.write(service)
    return service, settings


def _check_ports(folder: DataFolder, service: ServiceFile, settings: Settings) -> None:
    """The children of a `serve` that was just killed take a moment to go."""
    remedies = {
        getattr(service, key): f"change {key} in {folder.file}"
        for key in ("kafka_port", "controller_port", "redis_port")
    } | {settings.http_address[1]: "give --http another"}
    deadline = time.monotonic() + _PORT_SECONDS
    for port, remedy in remedies.items():
        while free_port(port) != port:
            if time.monotonic() > deadline:
                raise TaxondError(f"port {port} is in use; stop the program that has it, or {remedy}")
            time.sleep(0.1)


def _redis(folder: DataFolder, service: ServiceFile) -> RedisServer:
    server = RedisServer(folder.redis, ["--appendfsync", "always", "--include", "password.conf"], service.redis_port)
    # In a file, since other users can read a command line.
    (folder.redis / "password.conf").write_text(f'requirepass "{service.redis_password or ""}"\n')
    return server


def _kafka(folder: DataFolder, service: ServiceFile) -> KafkaServer:
    node = KafkaNode(service.cluster_id, 1, service.kafka_port, [service.controller_port])
    return KafkaServer(folder.kafka, properties={k: str(v) for k, v in _KAFKA_PROPERTIES.items()}, node=node)


def _wait_until_ready(worker: Child, settings: Settings) -> None:
    """A worker that runs but stays unready may need `restore` or `reset`, and those need the servers to stay up."""
    deadline = time.monotonic() + _READY_SECONDS
    while not _is_well(settings, "/readyz"):
        if not worker.running:
            raise TaxondError("the worker could not start; its message is above")
        if time.monotonic() > deadline:
            log.warning("the worker is not ready yet; `taxond status` says why")
            return
        time.sleep(0.1)


def _is_well(settings: Settings, path: str) -> bool:
    host, port = settings.http_address
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    try:
        with closing(http.client.HTTPConnection(host, port, timeout=3)) as connection:
            connection.request("GET", path)
            return connection.getresponse().status == 200
    except OSError, http.client.HTTPException:
        return False
