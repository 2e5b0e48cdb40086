"""Server processes that keep their data in a folder, and can be stopped and started again."""

import base64
import socket
import subprocess
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from taxond.local import programs
from taxond_core.errors import TaxondError

_START_SECONDS = 120


def free_port(preferred: int = 0) -> int:
    try:
        with socket.create_server(("127.0.0.1", preferred)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        if not preferred:
            raise
        return free_port()


class Server:
    """As a context manager, a server is started and killed. `wait` blocks until it serves."""

    ready_line: str

    def __init__(self, folder: Path, command: Sequence[str]) -> None:
        self.folder, self.command = folder, command
        self.log = folder / "server.log"
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> Self:
        with self.log.open("wb") as log:
            # In a session of its own, so that Ctrl-C reaches the worker first and it can still drain.
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        return self

    def wait(self) -> Self:
        deadline = time.monotonic() + _START_SECONDS
        while self.ready_line not in (output := self.log.read_text(errors="replace")):
            if self.process is None or self.process.poll() is not None or time.monotonic() > deadline:
                raise TaxondError(f"{Path(self.command[0]).name} did not start: {' '.join(output.split())[-400:]}")
            time.sleep(0.05)
        return self

    def kill(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.wait()


class RedisServer(Server):
    ready_line = "Ready to accept connections"

    def __init__(self, folder: Path, options: Sequence[str] = ()) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        basics = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--appendonly", "yes"]
        super().__init__(folder, [programs.redis_server(), *basics, *options])


class KafkaServer(Server):
    """One KRaft node. `listeners` adds ports by security protocol, and `properties` any other broker setting."""

    ready_line = "Kafka Server started"

    def __init__(
        self, folder: Path, listeners: Mapping[str, int] | None = None, properties: Mapping[str, str] | None = None
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.port, controller = free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        ports = {"PLAINTEXT": self.port, **(listeners or {})}
        advertised = ",".join(f"{protocol}://127.0.0.1:{port}" for protocol, port in ports.items())
        settings = {
            "process.roles": "broker,controller",
            "node.id": "1",
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{advertised},CONTROLLER://127.0.0.1:{controller}",
            "advertised.listeners": advertised,
            "listener.security.protocol.map": ",".join([*(f"{p}:{p}" for p in ports), "CONTROLLER:PLAINTEXT"]),
            "log.dirs": "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": "1",
            "offsets.topic.num.partitions": "1",
            "transaction.state.log.replication.factor": "1",
            "transaction.state.log.min.isr": "1",
            "transaction.state.log.num.partitions": "1",
            "group.initial.rebalance.delay.ms": "0",
            "group.min.session.timeout.ms": "1000",
            "broker.heartbeat.interval.ms": "500",
            "broker.session.timeout.ms": "4000",
            **(properties or {}),
        }
        (folder / "server.properties").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        java = [programs.java(), "-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        java += ["-cp", programs.kafka_classpath()]
        cluster = "A" + base64.urlsafe_b64encode(uuid.uuid4().bytes).decode()[1:22]
        formatter = [*java, "kafka.tools.StorageTool", "format", "-t", cluster, "-c", "server.properties"]
        if (done := subprocess.run(formatter, cwd=folder, capture_output=True, text=True)).returncode:
            raise TaxondError(f"Kafka could not format {folder}: {' '.join(done.stderr.split())[-400:]}")
        super().__init__(folder, [*java, "kafka.Kafka", "server.properties"])
