"""`taxond serve` and `taxond demo`, run as a user would, and the decisions behind them."""

import json
import re
import signal
import socket
import stat
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

import in_process
from harness import CLEAN_ENVIRONMENT, taxond, until, write_lines
from sample_pages import pages
from taxond.local import free_port
from taxond.local.disk import Segment, expendable
from taxond.local.folder import DataFolder, new_service_file
from taxond.local.upkeep import Backoff
from taxond.settings import Settings, load_settings
from taxond_core.errors import TaxondError


@contextmanager
def started(log, *arguments, ready, **environment):
    command = [sys.executable, "-m", "taxond", *map(str, arguments), "--http", "127.0.0.1:0"]
    environment["TAXOND_SESSION_TIMEOUT_SECONDS"] = "3"
    with log.open("w") as output:
        process = psutil.Popen(command, env=CLEAN_ENVIRONMENT | environment, stdout=output, stderr=output)
    try:
        until(lambda: ready in log.read_text() or process.poll() is not None, 180)
        assert process.poll() is None
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()
        print(log.read_text())


def have_ended(processes):
    def has_ended(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    return until(lambda: all(map(has_ended, processes)), 10)


def status(data):
    with suppress(AssertionError):
        return json.loads(in_process.taxond("status", "--data", data).stdout)
    return {}


def test_serve_restarts_what_dies_and_keeps_everything_through_a_kill(tmp_path):
    data, log, given = tmp_path / "data", tmp_path / "log", list(pages(60))
    with started(log, "serve", "--data", data, "--name", "mine", ready="ready:", TAXOND_KAFKA="127.0.0.1:1") as serve:
        service = DataFolder(data).read()
        assert stat.S_IMODE(data.stat().st_mode) == 0o700
        assert "already running" in taxond("serve", "--data", data, status=1).stderr
        in_process.taxond("feed", "--data", data, write_lines(tmp_path / "first.jsonl", given[:30]))
        first = serve.children()
        assert len(first) == 3
        assert not any(service.redis_password in " ".join(child.cmdline()) for child in first)
        for child in first:
            child.kill()
        until(lambda: status(data).get("learned_pages") == 30, 120)
        in_process.taxond(
            "feed", write_lines(tmp_path / "second.jsonl", given[30:]), environment={"TAXOND_DATA": str(data)}
        )
        descendants = serve.children(recursive=True)
    assert have_ended(descendants)
    assert "nothing is running" in in_process.taxond("status", "--data", data, status=1).stderr

    with started(log, "serve", "--data", data, ready="ready:") as serve:
        again = DataFolder(data).read()
        assert (again.kafka, again.redis, again.shared_settings["name"]) == (service.kafka, service.redis, "mine")
        until(lambda: status(data).get("learned_pages") == 60, 120)
        assert 0 < status(data)["disk"]["used_bytes"] < status(data)["disk"]["limit_bytes"] == 10**10
        descendants = serve.children(recursive=True)
        serve.send_signal(signal.SIGTERM)
        assert serve.wait(90) == 0
        assert have_ended(descendants)


def test_the_demo_outlasts_a_pause_of_kafka_and_leaves_nothing_behind(tmp_path):
    log, environment = tmp_path / "log", {"TMPDIR": str(tmp_path), "TAXOND_REDIS": "redis://127.0.0.1:1"}
    with started(log, "demo", "--once", ready="sent 83 pages", **environment) as demo:
        (kafka,) = [p for p in psutil.process_iter(["ppid", "name"]) if p.info == {"ppid": demo.pid, "name": "java"}]
        kafka.suspend()
        time.sleep(20)
        kafka.resume()
        assert demo.wait(300) == 0
    output = log.read_text()
    answers = {answer["id"]: answer for answer in map(json.loads, re.findall(r"(?m)^\{.*", output))}
    assert len(answers) == 83
    assert answers["https://crawl.example/saturn"]["nodes"][0]["id"] == "Science/Astronomy"
    assert answers["https://crawl.example/noise"]["status"] == "unplaced"
    assert "83 pages answered" in output
    assert re.search(r"Science > Astronomy +\d+ +https://crawl.example/", output)
    assert list(tmp_path.glob("taxond-demo-*")) == []
    assert [p for p in psutil.process_iter(["cwd"]) if str(tmp_path) in (p.info["cwd"] or "")] == []


def test_serve_leaves_a_folder_of_other_files_alone(tmp_path):
    (tmp_path / "thesis.tex").touch()
    tmp_path.chmod(0o755)
    with pytest.raises(TaxondError, match="holds other files"), DataFolder(tmp_path).claimed():
        pass
    assert (stat.S_IMODE(tmp_path.stat().st_mode), len(list(tmp_path.iterdir()))) == (0o755, 1)


def test_serve_names_a_port_that_another_program_has_taken(tmp_path):
    folder, service = DataFolder(tmp_path), new_service_file(f"127.0.0.1:{free_port()}", True)
    folder.write(service)
    with socket.create_server(("127.0.0.1", service.kafka_port)):
        assert f"change kafka_port in {folder.file}" in taxond("serve", "--data", tmp_path, status=1).stderr


@pytest.mark.parametrize(("content", "message"), [('{"format": 2}', "upgrade taxond"), ("{", "is damaged")])
def test_a_folder_that_cannot_be_read_is_refused(tmp_path, content, message):
    (tmp_path / "service.json").write_text(content)
    with pytest.raises(TaxondError, match=message):
        DataFolder(tmp_path).read()


def test_a_data_folder_stands_for_both_servers_or_for_neither(tmp_path):
    folder, service = DataFolder(tmp_path), new_service_file("127.0.0.1:1", True)
    others = {"TAXOND_REDIS": "redis://127.0.0.1:1", "TAXOND_KAFKA_PROTOCOL": "SSL"}
    with folder.claimed():
        folder.write(service)
        found = load_settings({"data": tmp_path}, others, None)
        assert (found.kafka, found.redis, found.kafka_protocol) == (service.kafka, service.redis, "PLAINTEXT")
        found = load_settings({"kafka": "127.0.0.1:2"}, {"TAXOND_DATA": str(tmp_path)}, None)
        assert (found.kafka, found.redis, found.data) == ("127.0.0.1:2", Settings.redis, None)
        with pytest.raises(TaxondError, match="TAXOND_DATA and TAXOND_REDIS name different servers"):
            load_settings({}, others | {"TAXOND_DATA": str(tmp_path)}, None)


def test_only_the_oldest_handled_records_give_way_to_the_disk_limit():
    topics = ["directory", "taxonomy", "pending", "pages", "pages", "assignments", "dead-letters"]
    segments = [Segment(age, (f"taxond.{topic}", 0), 10 * age, 100) for age, topic in enumerate(topics)]
    committed = {("taxond.pages", 0): 35, ("taxond.taxonomy", 0): 99, ("taxond.directory", 0): 99}
    assert expendable(reversed(segments), committed, Settings(), 150) == [segments[3], segments[5]]
    assert expendable(segments, committed, Settings(), 10_000) == [segments[3], *segments[5:]]
    assert expendable(segments, committed, Settings(), 0) == []


def test_a_process_that_keeps_dying_is_restarted_ever_more_slowly():
    backoff = Backoff()
    assert [now for now in range(100) if backoff.may_start(now)] == [0, 1, 3, 7, 15, 31, 61, 91]
    assert [now for now in range(1000, 1004) if backoff.may_start(now)] == [1000, 1001, 1003]
