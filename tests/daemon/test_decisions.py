"""The small classes that decide, which need no servers."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from taxond.directory.sweeps import Answering, Sweep, is_due
from taxond.fitter.policy import Learning, RefreshPolicy, ReleasePolicy, is_usable
from taxond.kafka.intake import Span
from taxond.store.marks import Mark, fingerprint
from taxond.store.models import Manifest
from taxond.store.quality import Fit, last_good_fit
from taxond.store.server import judge_server
from taxond.store.summary import Summary
from taxond.worker.recovery import Recovery, advanced, has_diverged
from taxond_core.errors import TaxondError
from taxond_core.pages.messages import Source

A, B = ("pages", 0), ("pages", 1)


def record(offset, timestamp=5):
    return SimpleNamespace(offset=offset, timestamp=timestamp, serialized_value_size=10, key=b"k")


def test_what_redis_lacks_is_learned_again_and_neither_answered_nor_committed():
    recovery = Recovery()
    assert recovery.rewinds({A: Span(50, 60, []), B: Span(5, 9, [])}, {A: Mark(20), B: Mark(7)}) == {A: 20}
    assert [recovery.was_answered(Source(*A, offset)) for offset in (49, 50)] == [True, False]
    assert recovery.finish({A: Span(20, 40, []), B: Span(5, 9, [])}) == {B: 9}
    assert recovery.finish({A: Span(40, 55, [])}) == {A: 55}
    assert not recovery.is_relearning


def test_marks_only_move_forward_and_keep_their_last_record():
    marks = {A: Mark(10, 9, "x"), B: Mark(10, 9, "x")}
    assert advanced({A: Span(0, 5, [record(4)]), B: Span(10, 12, [])}, marks) == {B: Mark(12, 9, "x")}
    assert advanced({A: Span(5, 11, [record(10)])}, marks) == {A: Mark(11, 10, fingerprint(record(10)))}


@pytest.mark.parametrize(
    ("found", "log_end", "diverged"),
    [(record(9), 10, False), (record(9, timestamp=6), 500, True), (None, 7, True), (None, 10, False)],
)
def test_a_log_has_diverged_if_it_is_shorter_or_holds_another_record(found, log_end, diverged):
    assert has_diverged(Mark(10, 9, fingerprint(record(9))), found, log_end) == diverged


def fitted_policy():
    policy = RefreshPolicy(refresh_seconds=0)
    assert not policy.should_fit(Learning(1000, 1000, True, True), 0)
    assert policy.should_fit(Learning(1000, 1000, True, True), 1.1)
    policy.fitted(2, seconds=1)
    return policy


def test_a_correction_is_patched_within_a_second_also_while_a_fit_is_due():
    policy = fitted_policy()
    assert not policy.should_patch(Learning(1000, 0, False, False), 9)
    assert [policy.should_patch(Learning(1000, 1, True, True), now) for now in (2.5, 3)] == [False, True]


def test_a_bulk_load_gets_no_patches_and_puts_a_fit_off_for_half_a_minute():
    policy, load = fitted_policy(), [(now, Learning(int(1000 * 1.1**now), 5000, True, True)) for now in range(3, 60)]
    assert all(policy.is_bulk_load(learning) for _, learning in load)
    assert not policy.is_bulk_load(load[0][1], seconds=60)
    assert next(now for now, learning in load if policy.should_fit(learning, now)) == 34


def test_any_change_brings_a_full_fit_within_an_hour():
    policy, calm = fitted_policy(), Learning(1000, 0, False, False)
    assert not policy.should_fit(calm, 9000)
    assert not policy.should_fit(Learning(1000, 1, True, False), 10_000)
    assert [policy.should_fit(calm, now) for now in (13_000, 13_600)] == [False, True]


def test_a_change_during_a_fit_brings_another_within_an_hour():
    policy, calm = fitted_policy(), Learning(1000, 0, False, False)
    policy.fitted(100, seconds=10, is_patched=True)
    assert [policy.should_fit(calm, now) for now in (3000, 3690)] == [False, True]


def test_pending_pages_wait_for_a_model_of_all_that_was_sent():
    manifest = Manifest(7, 2, "", "", "", 0, 100, 0, 0, 100, 2, "", 0, "")
    policy, summary = ReleasePolicy(), Summary(pages=100)
    assert policy.is_waiting(summary, manifest)
    assert not policy.is_waiting(summary, replace(manifest, choices=1))
    assert not policy.may_release(summary, manifest, has_caught_up=False, now=0)
    assert policy.may_release(summary, manifest, has_caught_up=True, now=2)
    assert not policy.may_release(Summary(pages=200), manifest, has_caught_up=True, now=99)
    settled = Summary(pages=100, settled_model=7, settled_pages=100)
    assert [is_usable(each, manifest) for each in (summary, settled, replace(settled, pages=5000))] == [
        False,
        True,
        False,
    ]


def test_a_trickle_of_labels_keeps_workers_sweeping_a_tenth_of_the_time_at_most():
    last, busy = Sweep(Answering("", "", 0, 1000), 1, 0, [], 1, finished_at=20), 0
    for now in range(20, 5000):
        answering = Answering("", "", now // 4, 1000)
        if now >= last.finished_at and is_due(last, answering, 0 - 1, now):
            last, busy = Sweep(answering, 1, now, [], 1, finished_at=now + 20), busy + 20
    assert 0 < busy <= 500


def test_an_edit_is_swept_at_once_and_no_change_never():
    answering = Answering("linear", "edit", 5, 1000)
    last = Sweep(answering, 1, 10, [], 1, finished_at=20)
    assert is_due(last, replace(answering, taxonomy_edit="another"), 0, 20)
    assert not is_due(last, answering, 0, 10**6)
    assert is_due(last, answering, 15, 120)
    assert not is_due(replace(last, finished_at=None), replace(answering, taxonomy_edit="another"), 0, 99)


def fits(*figures):
    """Each is a day, a precision, a coverage, and how many nodes and held-out pages there were."""
    start = datetime(2026, 1, 1, tzinfo=UTC)
    times = [start + timedelta(days=day) for day, *_ in figures]
    return [
        Fit(day, at, at, 5000, nodes, held, precision, coverage, 0.9, 0.02)
        for at, (day, precision, coverage, nodes, held) in zip(times, figures, strict=True)
    ]


@pytest.mark.parametrize(
    ("later", "good_day"),
    [
        ([(1, 0.79, 0.85, 70, 2500)], None),
        ([(1, 0.8, 0.001, 70, 2500)], 0),
        ([(1, 0.6, 0.86, 70, 2500), (2, 0.6, 0.86, 70, 2500)], 0),
        ([(1, 0.6, 0.86, 70, 2500), (2, 0.8, 0.86, 70, 2500)], None),
        ([(1, 0.6, 0.86, 70, 2500), (9, 0.6, 0.86, 70, 2500)], None),
        ([(1, 0.6, 0.7, 700, 2500)], None),
        ([(1, 0.6, 0.7, 70, 10)], None),
    ],
)
def test_a_sharp_fall_is_told_from_noise_growth_and_a_new_normal(later, good_day):
    good = last_good_fit(fits((0, 0.8, 0.86, 70, 2500), *later))
    assert (good and good.model) == good_day


@pytest.mark.parametrize(
    ("info", "message"),
    [
        ({"redis_version": "6.2.1"}, "older"),
        ({"redis_version": "7.2.4", "server_mode": "cluster"}, "cluster"),
        ({"role": "slave"}, "replica"),
        ({"maxmemory": 5, "maxmemory_policy": "allkeys-lru"}, "evict"),
    ],
)
def test_a_redis_that_could_lose_the_state_is_refused(info, message):
    with pytest.raises(TaxondError, match=message):
        judge_server(info, "Redis")


def test_a_redis_may_say_nothing_of_itself():
    assert judge_server({}, "Redis") == (0, 0, False)
    assert judge_server({"aof_enabled": 0, "save": ""}, "Redis").persists_nothing


def test_a_higher_threshold_is_no_fall():
    at = datetime(2026, 1, 1, tzinfo=UTC)
    before, lower, stricter = (
        Fit(1, at, at, 5000, 70, 1000, 0.9, coverage, 0.9, 0.02, threshold)
        for coverage, threshold in ((0.9, 0.8), (0.1, 0.8), (0.1, 0.99))
    )
    assert (last_good_fit([before, lower]), last_good_fit([before, stricter])) == (before, None)
