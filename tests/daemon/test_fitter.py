"""The fitter's process: what it publishes, and what follows when it dies or freezes."""

import random
import signal
import time

import pytest
from msgspec.structs import replace

from harness import until, wait
from sample_pages import EARLY, HISTORY, LATE, TOPICS, pages
from taxond.store.counts import counts_key
from taxond.store.models import announce, download_base, download_patches, hold_lease, manifest_in, publish, upload_base
from taxond.worker.served import load_served


def manifest(deployment):
    return manifest_in(deployment.summary())


def first_node(worker, text):
    ranking = worker.call("/v1/classify", {"text": text})["ranking"]
    return ranking[0]["id"] if ranking else None


def test_a_correction_is_a_small_patch_and_what_teaches_nothing_publishes_nothing(live):
    before = manifest(live)
    live.send([{"id": "never seen", "gone": True}, {"id": "u", "text": "oven"}, next(pages(1))])
    live.run("taxonomy", "rename", "Sports", "Games", "--yes")
    live.settle(live.worker)
    assert (manifest(live).version, manifest(live).patches) == (before.version, 0)
    assert live.worker.call("/v1/classify", {"text": TOPICS["Sports"]})["ranking"][0]["path"] == ["Games"]

    live.send([{"id": "new", "text": "violin sonata", "labels": ["Music"]}])
    live.settle(live.worker)
    after = manifest(live)
    assert (after.base, first_node(live.worker, "violin sonata")) == (before.base, "Music")
    assert 0 < live.client.hstrlen(live.store.key(f"base:{after.maker}"), f"patch {after.patches - 1}") < 20_000


def test_a_redis_that_stalls_or_loses_a_patch_costs_no_new_fit(live):
    live.send([{"id": "other", "text": "gambit checkmate", "labels": ["Chess"]}])
    before = live.summary().manifest
    live.settle(live.worker)
    published, (fitter,) = manifest(live), live.worker.fitters
    live.client.hdel(live.store.key(f"base:{published.maker}"), f"patch {published.patches - 1}")
    live.client.hset(live.store.key("meta"), "manifest", before)
    live.redis.process.send_signal(signal.SIGSTOP)
    try:
        until(lambda: not live.worker.ready)
    finally:
        live.redis.process.send_signal(signal.SIGCONT)
    until(lambda: live.worker.ready and manifest(live) == published)
    assert live.worker.fitters == [fitter]
    assert live.client.hexists(live.store.key(f"base:{published.maker}"), f"patch {published.patches - 1}")


def test_answers_follow_the_counts_in_redis(live):
    def asked():
        return live.worker.call("/v1/classify", {"text": "galaxy telescope flour"})["ranking"]

    def refitted():
        maker = manifest(live).maker
        live.worker.fitters[0].kill()
        until(lambda: manifest(live).maker != maker and live.worker.status["model"] == manifest(live).version)
        return asked()

    before = refitted()
    stars, bread = (counts_key(live.store, node) for node in ("Science/Astronomy", "Food/Baking"))
    live.client.pipeline().rename(stars, "spare").rename(bread, stars).rename("spare", bread).execute()
    assert refitted() != before


def test_a_large_model_is_patched_while_a_second_process_fits_the_next(deployment):
    deployment.send([page | {"text": page["text"] + " filler" * 200} for page in pages(1000)])
    deployment.settle(worker := deployment.start(wait=False))
    before, (first,) = manifest(deployment), worker.fitters
    first.suspend()
    pinned = {"id": "pinned", "text": "gambit checkmate", "labels": ["Chess"], "pinned": True}
    deployment.send([pinned, *pages(1500, prefix="more")])
    deployment.drain()
    first.resume()
    second = until(lambda: [fitter for fitter in worker.fitters if fitter != first])[0]
    second.suspend()
    until(lambda: first_node(worker, "gambit checkmate") == "Chess")
    deployment.send([{"id": "new", "text": "violin sonata", "labels": ["Music"]}])
    until(lambda: first_node(worker, "violin sonata") == "Music")
    assert (manifest(deployment).maker, manifest(deployment).pages) == (before.maker, 1002)

    deployment.client.sadd(deployment.store.key("bases"), "abandoned")
    deployment.client.hset(deployment.store.key("base:abandoned"), 0, b"piece")
    second.kill()
    assert "lack of memory" in until(lambda: worker.status["warnings"])[0]
    assert worker.ready
    deployment.settle(worker)
    until(lambda: not worker.status["warnings"] and first not in worker.fitters)
    assert (manifest(deployment).base_pages, worker.metric("taxond_fit_failures_total")) == (2502, 1)
    assert deployment.client.keys(deployment.store.key("base:*")) == [
        deployment.store.key(f"base:{manifest(deployment).maker}").encode()
    ]


@pytest.mark.parametrize("fault", ["kill-before-switch", "freeze-after-upload"])
def test_another_worker_takes_over_and_a_stale_fitter_cannot_publish(deployment, fault):
    deployment.send(EARLY)
    stale = deployment.start(fault, wait=False, session_timeout_seconds=2)
    until(lambda: "fault:" in stale.log)
    assert (len(deployment.client.keys(deployment.store.key("base:*"))), manifest(deployment)) == (1, None)
    deployment.send(LATE)
    deployment.settle(worker := deployment.start())
    published = manifest(deployment)
    assert published.pages == worker.status["learned_pages"]
    if fault.startswith("freeze"):
        stale.fitters[0].resume()
        time.sleep(1)
        stale.process.send_signal(signal.SIGCONT)
        until(lambda: stale.status["model_pages"] == published.pages and stale.ready and not stale.fitters)
        assert manifest(deployment) == published
    deployment.assert_nothing_lost(HISTORY)


def test_a_damaged_model_is_never_served_and_its_number_is_not_used_again(deployment):
    deployment.send(EARLY)
    deployment.settle(worker := deployment.start(wait=False))
    before = manifest(deployment)
    worker.process.terminate()
    assert worker.process.wait(30) == 0
    deployment.client.hset(deployment.store.key(f"base:{before.maker}"), 0, b"junk")
    worker = deployment.start()
    assert (version := until(lambda: worker.status["model"])) > before.version
    deployment.run("reset", "--yes")
    assert until(lambda: manifest(deployment)).version > version
    assert wait(deployment.store.summary()).pages == before.pages


def test_an_announced_base_is_loaded_ahead_of_the_switch_and_its_patches_come_in_pieces(deployment):
    deployment.send(EARLY)
    deployment.settle(worker := deployment.start(wait=False))
    worker.process.terminate()
    assert worker.process.wait(30) == 0
    store, served = deployment.store, wait(load_served(deployment.servers))
    first = served.manifest
    second = replace(first, maker="next", version=first.version + 1, patches=0)
    wait(upload_base(store, second.maker, wait(download_base(store, first))))
    wait(announce(store, served.summary.epoch, second))
    wait(served.follow())
    wait(served.preload())
    assert served.manifest == first
    deployment.client.unlink(store.key("base:next"))
    assert wait(hold_lease(store, "test", 10))
    assert wait(publish(store, deployment.summary(), "test", second, []))
    wait(served.follow())
    assert (served.manifest, deployment.summary().upcoming) == (second, "")

    # No one command carries a large patch, and a patch that lacks a piece is not taken.
    patches = [random.Random(size).randbytes(size) for size in (10, 2**21, 5 * 2**20)]
    third, key = replace(second, version=second.version + 1, patches=3), store.key("base:next")
    assert wait(hold_lease(store, "test", 10))
    assert wait(publish(store, deployment.summary(), "test", third, patches))
    assert wait(download_patches(store, third, 0)) == patches
    assert max(map(len, deployment.client.hvals(key))) < 2**21 + 100
    deployment.client.hdel(key, max(deployment.client.hkeys(key)))
    assert wait(download_patches(store, third, 0)) is None
