"""Refreshers that die or freeze. No page may be lost or counted twice."""

import signal

import pytest

from harness import until
from sample_pages import EARLY, HISTORY, LATE
from taxond.store.models import read_manifest


@pytest.mark.parametrize("fault", ["kill-before-fit", "kill-before-switch", "freeze-after-fit", "freeze-after-upload"])
def test_another_refresher_takes_over_and_a_stale_one_cannot_publish(deployment, fault):
    deployment.send(EARLY)
    stale = deployment.start(fault, wait=False, session_timeout_seconds=2)
    until(lambda: "fault:" in stale.log)
    deployment.send(LATE)
    worker = deployment.start()
    deployment.settle(worker)
    published = read_manifest(deployment.store)[1]
    assert published.pages == worker.status["learned_pages"]
    if fault.startswith("freeze"):
        stale.process.send_signal(signal.SIGCONT)
        until(lambda: stale.status["model_pages"] == published.pages and stale.ready)
        assert read_manifest(deployment.store)[1] == published
    deployment.assert_nothing_lost(HISTORY)


def test_a_damaged_model_is_never_served_and_is_replaced(deployment):
    deployment.send(EARLY)
    deployment.settle(worker := deployment.start(wait=False))
    version = worker.status["model"]
    worker.process.terminate()
    with deployment.store.redis() as client:
        client.lset(deployment.store.key("model"), 0, client.lindex(deployment.store.key("model"), 0)[:-9])
    worker = deployment.start()
    assert until(lambda: worker.status["model"]) > version
