"""The Compose file and the Kubernetes manifests, as far as they can be checked without running them."""

import json
import os
import re
import subprocess
from dataclasses import fields
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from taxond.http.guard import OPEN_PATHS, check_exposure
from taxond.kafka.connection import MESSAGE_BYTES
from taxond.settings import Settings, load_settings, variable

SECRETS = {"TAXOND_TOKEN": "a-token", "GRAFANA_PASSWORD": "a-password"}


@pytest.fixture(scope="module")
def compose(program, deploy):
    def config(secrets):
        # A developer's own .env would supply the secrets.
        command = [program("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"]
        environment = {"PATH": os.environ["PATH"], **secrets}
        return subprocess.run(command, cwd=deploy.parent, env=environment, capture_output=True, text=True)

    return config


@pytest.fixture(scope="module")
def services(compose):
    done = compose(SECRETS)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@pytest.fixture(scope="module")
def dockerfile(deploy):
    return (deploy / "Dockerfile").read_text()


@pytest.fixture(scope="module")
def manifests(deploy):
    folder = deploy / "kubernetes"
    names = yaml.safe_load((folder / "kustomization.yaml").read_text())["resources"]
    assert {*names, "kustomization.yaml"} == {path.name for path in folder.iterdir()}
    return {manifest["kind"]: manifest for manifest in (yaml.safe_load((folder / n).read_text()) for n in names)}


def image_variables(dockerfile):
    return dict(re.findall(r"\b((?:TAXOND|NUMBA)_\w+)=(\S+)", dockerfile))


def settings_in(dockerfile, environment):
    assert environment.keys() <= set(map(variable, fields(Settings)))
    settings = load_settings({}, image_variables(dockerfile) | environment, None)
    check_exposure(settings)
    return settings


@pytest.mark.parametrize("secret", SECRETS)
def test_compose_has_no_default_secret(compose, secret):
    done = compose({name: value for name, value in SECRETS.items() if name != secret})
    assert done.returncode != 0
    assert secret in done.stderr


def test_services_are_pinned_checked_and_on_loopback(services, dockerfile):
    assert services.keys() == {"kafka", "redis", "taxond", "prometheus", "grafana"}
    for name, service in services.items():
        assert re.search(r":v?\d+\.\d+\.\d+", service["image"])
        assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
        assert "\nHEALTHCHECK " in dockerfile if name == "taxond" else service["healthcheck"]["test"]
        assert all(Path(mount["source"]).exists() for mount in service.get("volumes", []) if mount["type"] == "bind")


def test_kafka_is_advertised_where_workers_and_the_host_reach_it(services, dockerfile):
    kafka = services["kafka"]["environment"]
    advertised = dict(entry.split("://") for entry in kafka["KAFKA_ADVERTISED_LISTENERS"].split(","))
    (port,) = services["kafka"]["ports"]
    assert advertised["CONTAINERS"] == settings_in(dockerfile, services["taxond"]["environment"]).kafka
    assert advertised["HOST"] == f"{port['host_ip']}:{port['published']}"
    assert f"HOST://:{port['target']}" in kafka["KAFKA_LISTENERS"]
    assert int(kafka["KAFKA_MESSAGE_MAX_BYTES"]) >= MESSAGE_BYTES


def test_replicas_can_be_added_and_are_scraped(services, dockerfile, deploy):
    worker = services["taxond"]
    host, port = settings_in(dockerfile, worker["environment"]).http_address
    (job,) = yaml.safe_load((deploy / "prometheus/prometheus.yml").read_text())["scrape_configs"]
    (discovery,) = job["dns_sd_configs"]
    assert (host, discovery["names"], discovery["port"]) == ("0.0.0.0", ["taxond"], port)
    assert "container_name" not in worker
    assert [(entry["target"], "-" in entry["published"]) for entry in worker["ports"]] == [(port, True)]


@pytest.mark.parametrize("version", ["1.30", "1.36"])
def test_manifests_match_the_schemas(manifests, version):
    for manifest in manifests.values():
        assert kubernetes_validate.validate(manifest, version, strict=True) == version
    misspelt = manifests["Deployment"] | {"spec": manifests["Deployment"]["spec"] | {"replica": 2}}
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(misspelt, version, strict=True)


def test_the_pod_fits_the_image_and_the_daemon(manifests, dockerfile):
    template = manifests["Deployment"]["spec"]["template"]
    pod = template["spec"]
    (container,) = pod["containers"]
    from_secret = {entry["name"]: "secret" for entry in container["env"] if entry["valueFrom"]["secretKeyRef"]}
    settings = settings_in(dockerfile, manifests["ConfigMap"]["data"] | from_secret)
    assert container["ports"] == [{"name": "http", "containerPort": settings.http_address[1]}]
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        assert container[probe]["httpGet"]["path"] in OPEN_PATHS
    assert f"\nUSER {pod['securityContext']['runAsUser']}:" in dockerfile
    assert image_variables(dockerfile)["NUMBA_CACHE_DIR"] in [mount["mountPath"] for mount in container["volumeMounts"]]
    assert manifests["Service"]["spec"]["selector"] == template["metadata"]["labels"]
    assert pod["enableServiceLinks"] is False
