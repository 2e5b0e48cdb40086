"""A real Prometheus scrapes the demo's worker and a second one, and evaluates every query that we ship."""

import json
import math
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection
from importlib import resources
from urllib.parse import urlencode

import pytest
import yaml
from kafka import KafkaProducer

from taxond.local import free_port

# Enough for a first run, which downloads the servers and compiles the kernels.
PATIENCE_SECONDS = 300


@contextmanager
def running(command, log, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TAXOND_")} | variables
    with log.open("w") as output:
        process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


class Prometheus:
    def __init__(self):
        self.address = f"127.0.0.1:{free_port()}"

    def get(self, path, **parameters):
        with closing(HTTPConnection(self.address, timeout=30)) as connection:
            connection.request("GET", f"/api/v1/{path}?{urlencode(parameters)}")
            response = connection.getresponse()
            if response.status == 503:
                raise ConnectionError("Prometheus is starting")
            answer = json.load(response)
        assert answer["status"] == "success", (parameters, answer)
        return answer["data"]

    def values(self, query):
        result = self.get("query", query=query.replace("$__rate_interval", "5m"))["result"]
        return [float(series["value"][1]) for series in result]


@pytest.fixture(scope="module")
def pages():
    return list(map(json.loads, resources.files("taxond").joinpath("demo.jsonl").read_text("utf-8").splitlines()))


@pytest.fixture(scope="module")
def prometheus(program, deploy, pages, tmp_path_factory):
    binary, folder, server = program("prometheus"), tmp_path_factory.mktemp("live"), Prometheus()
    first, second = (f"127.0.0.1:{free_port()}" for _ in range(2))
    config = yaml.safe_load((deploy / "prometheus/prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(deploy / "prometheus" / name) for name in config["rule_files"]]
    (job,) = config["scrape_configs"]
    del job["dns_sd_configs"]
    job["static_configs"] = [{"targets": [first, second]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    processes = {}

    def start(name, *command, **variables):
        processes[name] = stack.enter_context(running(command, folder / f"{name}.log", **variables))

    def until(condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline and all(process.poll() is None for process in processes.values()):
            with suppress(ConnectionError):
                if found := condition():
                    return found
            time.sleep(0.25)
        pytest.fail("\n".join((folder / f"{name}.log").read_text()[-2000:] for name in processes))

    def holds(query):
        until(lambda: server.values(query))

    def feed(batch, extra=()):
        with closing(KafkaProducer(bootstrap_servers=servers[1])) as producer:
            for value in [*(json.dumps(page).encode() for page in batch), *extra]:
                producer.send("taxond.pages", value)
            producer.flush()

    with ExitStack() as stack:
        start("demo", sys.executable, "-m", "taxond", "demo", "--http", first)
        files = f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"
        start("prometheus", binary, *files, f"--web.listen-address={server.address}")
        servers = until(lambda: re.search(r"KAFKA=(\S+) TAXOND_REDIS=(\S+)\n", (folder / "demo.log").read_text()))
        # Listening with a token, as in a container, where Prometheus has none.
        variables = {"TAXOND_KAFKA": servers[1], "TAXOND_REDIS": servers[2], "TAXOND_TOKEN": "a-token"}
        start("second", sys.executable, "-m", "taxond", "run", "--http", second, **variables)
        holds("sum(taxond_ready) == 2 and count(count by (instance) (taxond_lag_records)) == 2")
        holds("min(taxond_model_version) > 0")
        # Rates need counters that move between scrapes.
        feed([page | {"url": page["url"] + "/copy"} for page in pages], [b"not a page"])
        holds(f"min(taxond_model_pages) == {2 * sum('labels' in page for page in pages)}")
        holds("sum(rate(taxond_refresh_seconds_count[5m])) > 0 and sum(rate(taxond_rejections_total[5m])) >= 0")
        holds("sum(taxond_lag_records) == 0")
        yield server


@pytest.fixture(scope="module")
def panels(deploy):
    dashboard = json.loads((deploy / "grafana/dashboards/taxond.json").read_text())
    return {panel["title"]: [target["expr"] for target in panel["targets"]] for panel in dashboard["panels"]}


def test_every_panel_has_data(prometheus, panels):
    answers = {query: prometheus.values(query) for queries in panels.values() for query in queries}
    assert {query: values for query, values in answers.items() if not values or not math.isfinite(sum(values))} == {}


def test_panels_are_right_with_two_workers(prometheus, panels, pages):
    def shown(title):
        return prometheus.values(panels[title][0])

    assert shown("Ready workers") == [2]
    assert shown("Learned pages") == [2 * sum("labels" in page for page in pages)]
    assert shown("Lag by partition") == [0] * 6
    assert sorted(shown("Refresher")) == [0, 1]
    (accuracy,) = shown("Live accuracy")
    assert 0.5 < accuracy <= 1


def test_every_series_that_an_alert_selects_exists(prometheus, alerts):
    for alert, query in alerts.items():
        selectors = re.findall(r"\b(?:taxond_\w+|process_\w+|up\b)(?:\{.*?\})?", query)
        assert selectors, alert
        assert [selector for selector in selectors if not prometheus.values(selector)] == [], alert


def test_alerts_evaluate_and_a_healthy_pair_fires_none(prometheus, alerts):
    rules = [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]
    assert {rule["name"]: rule["health"] for rule in rules} == dict.fromkeys(alerts, "ok")
    assert [alert for alert, query in alerts.items() if prometheus.values(query)] == []
