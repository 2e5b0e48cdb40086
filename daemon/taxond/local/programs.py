"""Finds the servers' programs on PATH, or installs them into the user's cache."""

import fcntl
import importlib.util
import logging
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import platformdirs

from taxond_core.errors import TaxondError

log = logging.getLogger(__name__)

KAFKA_VERSION = "4.3.2"
_POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>taxond</groupId><artifactId>broker</artifactId><version>1</version><dependencies>
<dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{KAFKA_VERSION}</version>
</dependency>
<dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
</dependencies></project>"""
_ANY_NODE = """process.roles=controller
node.id=1
controller.quorum.voters=1@127.0.0.1:9093
controller.listener.names=CONTROLLER
listeners=CONTROLLER://127.0.0.1:9093
log.dirs=data
"""

# py-rattler can crash as the interpreter exits, so it runs in a child that leaves without cleaning up.
_CONDA_INSTALL = """
import asyncio, os, sys, rattler
async def install(prefix, spec):
    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)
asyncio.run(install(*sys.argv[1:]))
os._exit(0)
"""


@cache
def redis_server() -> str:
    return _on_path("redis-server", "--version", r"v=(\d+)", 7) or from_conda("redis-server", "redis-server>=7")


@cache
def java() -> str:
    return _on_path("java", "-version", r'version "(\d+)', 17) or from_conda("java", "openjdk>=25,<26")


def kafka_classpath() -> str:
    def download(folder: Path) -> None:
        maven = shutil.which("mvn") or from_conda("mvn", "maven")
        (folder / "pom.xml").write_text(_POM)
        home = {"JAVA_HOME": str(Path(java()).resolve().parents[1])} if java() != shutil.which("java") else {}
        goal = ["dependency:copy-dependencies", "-DoutputDirectory=jars"]
        _run([maven, "--quiet", "--batch-mode", "--file", str(folder / "pom.xml"), *goal], home)

    return str(_installed(f"kafka-{KAFKA_VERSION}", download) / "jars" / "*")


def kafka_java() -> list[str]:
    """The command that runs one of Kafka's classes."""
    options = ["-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:+ExitOnOutOfMemoryError"]
    return [java(), *options, "-XX:-UsePerfData", "-cp", kafka_classpath()]


def kafka_bootstrap_checkpoint() -> Path:
    """The file that tells a new cluster its feature versions. It is the same for all clusters of one release."""

    def format_once(folder: Path) -> None:
        (folder / "server.properties").write_text(_ANY_NODE)
        tool = ["kafka.tools.StorageTool", "format", "--cluster-id", "A" * 21 + "Q", "--config", "server.properties"]
        if (done := subprocess.run([*kafka_java(), *tool], cwd=folder, capture_output=True, text=True)).returncode:
            raise TaxondError(f"Kafka could not format {folder}: {' '.join(done.stderr.split())[-400:]}")

    return _installed(f"kafka-{KAFKA_VERSION}-bootstrap", format_once) / "data" / "bootstrap.checkpoint"


def _on_path(program: str, version_flag: str, major_version: str, oldest: int) -> str | None:
    if (path := shutil.which(program)) is None:
        return None
    answer = subprocess.run([path, version_flag], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    version = re.search(major_version, answer.stdout)
    return path if version and int(version[1]) >= oldest else None


def from_conda(program: str, spec: str) -> str:
    def download(folder: Path) -> None:
        if importlib.util.find_spec("rattler") is None:
            raise TaxondError(f"no recent {program} is on PATH; install one, or install taxond with its [demo] extra")
        _run([sys.executable, "-c", _CONDA_INSTALL, str(folder), spec], {})

    return str(_installed(program, download) / "bin" / program)


def _installed(name: str, download: Callable[[Path], None]) -> Path:
    home = platformdirs.user_cache_path("taxond", ensure_exists=True)
    folder = home / name
    with (home / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            log.info("installing %s into %s (first run only)", name, home)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            download(folder)
            # Or a power cut could leave the mark beside empty files.
            os.sync()
            (folder / ".complete").touch()
    return folder


def _run(command: list[str], environment: dict[str, str]) -> None:
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        lines = (done.stdout + done.stderr).strip().splitlines() or ["no message"]
        cause = next((line for line in lines if "ERROR" in line), lines[-1])
        raise TaxondError(f"a download failed ({cause[:300]}); check the network and try again")
