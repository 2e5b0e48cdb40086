"""The data folder of `taxond serve`: its lock, and the file that says where its servers are."""

import fcntl
import random
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import msgspec

from taxond.atomic import written_whole
from taxond.local.servers import free_port, new_kafka_id
from taxond_core.errors import TaxondError

FORMAT = 1
# Below the ports that systems give to outgoing connections, one of which could hold ours after a reboot.
_PORTS = range(20000, 30000)


class ServiceFile(msgspec.Struct, frozen=True):
    format: int
    kafka_port: int
    controller_port: int
    redis_port: int
    redis_password: str | None
    cluster_id: str
    http: str
    disk_gb: float
    # The worker's settings that other commands need too, as of its last start.
    shared_settings: dict[str, Any]

    @property
    def kafka(self) -> str:
        return f"127.0.0.1:{self.kafka_port}"

    @property
    def redis(self) -> str:
        login = f":{self.redis_password}@" if self.redis_password else ""
        return f"redis://{login}127.0.0.1:{self.redis_port}"

    @property
    def connection(self) -> dict[str, Any]:
        """The settings that reach these servers, in place of any that were meant for others."""
        unset = dict.fromkeys(["kafka_username", "kafka_password", "kafka_ca", "kafka_certificate"])
        return {"kafka": self.kafka, "kafka_protocol": "PLAINTEXT", "redis": self.redis} | unset


def new_service_file(http: str, with_password: bool) -> ServiceFile:
    free = (port for port in random.sample(_PORTS, len(_PORTS)) if free_port(port) == port)
    password = secrets.token_hex(16) if with_password else None
    return ServiceFile(FORMAT, next(free), next(free), next(free), password, new_kafka_id(), http, 0, {})


class DataFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().absolute()
        self.kafka, self.redis = self.path / "kafka", self.path / "redis"
        self.file, self._lock = self.path / "service.json", self.path / "serve.lock"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Makes the folder if need be, closes it to other users, and keeps any other `taxond serve` out."""
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        if not (self.file.exists() or self._lock.exists()) and {p.name for p in self.path.iterdir()} - {"lost+found"}:
            raise TaxondError(f"{self.path} holds other files; give --data a new or empty folder")
        self.path.chmod(0o700)
        with self._lock.open("a") as lock:
            # Other commands hold it for an instant, to see whether it is free.
            deadline = time.monotonic() + 1
            while not _try_lock(lock, fcntl.LOCK_EX):
                if time.monotonic() > deadline:
                    raise TaxondError(f"`taxond serve` is already running on {self.path}; use that one, or stop it")
                time.sleep(0.05)
            yield

    def read(self) -> ServiceFile | None:
        """None for a folder that has never been served."""
        try:
            content = msgspec.json.decode(self.file.read_bytes(), type=dict)
            if content.get("format", FORMAT) != FORMAT:
                raise TaxondError(f"{self.path} has format {content['format']}, of a later taxond; upgrade taxond")
            return msgspec.convert(content, ServiceFile)
        except FileNotFoundError, NotADirectoryError:
            return None
        except msgspec.DecodeError as error:
            raise TaxondError(f"{self.file} is damaged ({error}); mend it, or delete it to get new addresses") from None

    def write(self, service: ServiceFile) -> None:
        with written_whole(self.file) as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(service)) + b"\n")

    def running_service(self) -> ServiceFile:
        """While it is stopped, its ports may be another program's, so its addresses are not given out."""
        if (service := self.read()) and self._lock.exists():
            with self._lock.open() as lock:
                if not _try_lock(lock, fcntl.LOCK_SH):
                    return service
        raise TaxondError(f"nothing is running on {self.path}; check its name, or start `taxond serve` on it")


def _try_lock(file: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
