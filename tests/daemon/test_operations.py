"""The commands that an operator runs beside a live daemon."""

import gzip
import threading

from harness import json_lines, until, wait
from sample_pages import TOPICS, counts_of, history, pages
from taxond.store import pages as page_store
from taxond.store.backup import write_backup
from taxond.store.check import check_counts
from taxond.store.counts import compact_due, counts_key
from taxond.store.marks import Mark
from taxond.store.pages import Changes, read_pages, write_pages
from taxond.store.taxonomy import TaxonomyCopy
from taxond_core.pages.history import LabelChange
from taxond_core.pages.messages import page_key
from taxond_core.pages.records import PageRecord
from taxond_core.taxonomy import Node, Taxonomy, edits

REMOVED = PageRecord(removed=(1, 0, 0), deleted=(1, 0, 0))


def learned(words, label="X"):
    return PageRecord("id", None, (LabelChange((label,), (1, 0, 0), 1, "test"),), b"\t\t%b\t\t" % words, (1, 0, 0))


def write(store, records, marks=None):
    keyed = {page_key(page_id): record for page_id, record in records.items()}
    assert wait(write_pages(store, wait(read_pages(store, keyed)), Changes(keyed, marks=marks or {})))


def test_a_write_planned_on_stale_state_changes_nothing(deployment):
    store, key = deployment.store, page_key("a")
    wait(store.begin())
    stale = wait(read_pages(store, [key]))
    write(store, {"a": learned(b"red")})
    assert not wait(write_pages(store, stale, Changes({key: learned(b"blue", "Y")}, marks={("t", 0): Mark(5)})))
    assert (list(deployment.counts()), wait(read_pages(store)).marks) == (["X"], {})


def test_a_large_write_moves_the_marks_only_with_its_last_part_and_can_be_repeated(deployment):
    store, marks = deployment.store, {("t", 0): Mark(500)}
    wait(store.begin())
    records = {f"p{number}": learned(b"red") for number in range(500)}
    keyed = {page_key(page_id): record for page_id, record in records.items()}
    stale = wait(read_pages(store, keyed))
    write(store, {"p499": learned(b"blue", "Y")})
    assert not wait(write_pages(store, stale, Changes(keyed, marks=marks)))
    assert (deployment.summary().pages, wait(read_pages(store)).marks) == (401, {})
    write(store, records, marks)
    assert (deployment.summary().pages, wait(read_pages(store)).marks) == (500, marks)
    assert list(deployment.counts()) == ["X"]
    deployment.run("check")


def test_large_and_rival_taxonomy_changes_reach_redis_in_the_topics_order(deployment):
    store, log = deployment.store, deployment.servers.taxonomy_log
    wait(store.begin())
    for number in range(25):
        wait(
            log.grow(
                [Node(f"n{number}", f"name {number}", grown=True), Node(f"N{number}", f"NAME {number}", grown=True)]
            )
        )
    summary, before = wait(log.sync()), wait(TaxonomyCopy(store).catch_up())
    assert (list(before.nodes), summary.nodes) == ([f"n{number}" for number in range(25)], 25)
    release = Taxonomy(
        [Node(f"{number}", f"{number}", description="x" * 1000) for number in range(5000)], imported=True
    )
    assert wait(log.edit(summary, before, edits.adopt(before, release), "first"))
    assert not wait(log.edit(summary, before, edits.rename(before, "n1", "other"), "second"))
    wait(log.grow([Node("late", "late", grown=True)]))
    assert wait(TaxonomyCopy(store).catch_up()).nodes == release.nodes
    deployment.run("reset", "--yes")
    rebuilt = wait(TaxonomyCopy(store).catch_up())
    assert (rebuilt.nodes, rebuilt.imported, len(rebuilt.redirects)) == (release.nodes, True, 25)


def test_deletions_and_count_changes_take_bounded_room(deployment, monkeypatch):
    monkeypatch.setattr(page_store, "MOST_TOMBSTONES", 10)
    store = deployment.store
    wait(store.begin())
    for number in range(50):
        write(store, {"kept": learned(b"word%d" % number)})
    write(store, {"was learned": learned(b"red")})
    write(store, {"was learned": REMOVED})
    write(store, {f"z{number}": REMOVED for number in range(100)})
    wait(compact_due(store, waited_seconds=-1))
    assert (deployment.client.hlen(store.key("records")), deployment.client.llen(counts_key(store, "X"))) == (11, 1)
    assert deployment.record("was learned") == REMOVED
    assert deployment.counts() == {"X": ({b"word49": 1}, {b"word49": 1})}


def test_a_restore_keeps_a_deletion_that_only_redis_remembers(deployment, tmp_path):
    wait(deployment.store.begin())
    write(deployment.store, {"kept": learned(b"red"), "deleted": learned(b"blue")})
    wait(write_backup(deployment.store, tmp_path / "backup"))
    write(deployment.store, {"deleted": REMOVED})
    deployment.run("restore", tmp_path / "backup", "--yes")
    assert deployment.counts() == {"X": ({b"red": 1}, {b"red": 1})}


def test_a_backup_under_load_is_of_one_moment(deployment, tmp_path):
    store, stop = deployment.store, threading.Event()
    wait(store.begin())

    def keep_writing():
        for turn in range(1, 2000):
            records = {f"p{turn * 100 % 3000 + n}": learned(b"turn%d" % turn) for n in range(100)}
            write(store, records, {("t", 0): Mark(turn)})
            if stop.is_set():
                return

    async def faults():
        return [fault async for fault in check_counts(store, repair=False)]

    (writer := threading.Thread(target=keep_writing)).start()
    until(lambda: deployment.summary().pages == 3000)
    wait(write_backup(store, tmp_path / "backup"))
    assert wait(faults()) == []
    stop.set()
    writer.join()
    deployment.run("restore", tmp_path / "backup", "--yes")
    turn = wait(read_pages(store)).marks["t", 0].end
    assert deployment.counts()["X"][0] == {b"turn%d" % earlier: 100 for earlier in range(turn - 29, turn + 1)}


def test_a_backup_replaces_only_a_backup(live, tmp_path):
    for _ in range(2):
        live.run("backup", tmp_path / "backup")
    for content in (b'{"id": "a"}\n', gzip.compress(b'{"id": "a"}\n')):
        (other := tmp_path / "pages").write_bytes(content)
        assert "is no taxond backup" in live.run("backup", other, status=1).stderr
        assert other.read_bytes() == content


def test_check_finds_and_repairs_wrong_counts(live):
    before, store = live.counts(), live.store
    live.run("check")
    live.client.delete(counts_key(store, "Sports"))
    live.client.lset(counts_key(store, "Food/Coffee"), 0, b"junk")
    live.client.hincrby(store.key("meta"), "words", 5)
    assert len(live.run("check", status=1).stdout.splitlines()) == 3
    live.run("check", "--repair")
    live.run("check")
    assert live.counts() == before


def test_replay_answers_again_and_learns_nothing_twice(deployment):
    worker, given = deployment.start(), list(history(200, seed=3))
    deployment.send([*given, {"id": "early", "text": "violin sonata"}, {"id": "alike", "text": "violin sonata"}])
    deployment.settle(worker)
    assert deployment.answers()["alike"]["status"] == "unplaced"
    deployment.send([{"id": "early", "labels": ["Music"]}])
    deployment.drain()
    for _ in range(2):
        assert "answered 203 pages" in deployment.run("replay", "--since", "1h").stderr
        deployment.settle(worker)
    assert deployment.counts() == counts_of([*given, {"id": "early", "text": "violin sonata", "labels": ["Music"]}])
    assert deployment.answers()["alike"]["ranking"][0]["id"] == "Music"


def test_the_taxonomy_is_edited_while_the_daemon_runs(deployment, tmp_path):
    worker = deployment.start()
    deployment.send(pages(100))
    deployment.settle(worker)

    def first(topic):
        return worker.call("/v1/classify", {"text": TOPICS[topic]})["ranking"][0]

    assert (
        "20 pages will go to Food > Baking"
        in deployment.run("taxonomy", "merge", "Food/Coffee", "Food/Baking", status=1).stderr
    )
    assert "removed" in deployment.run("taxonomy", "delete", "Food/Coffee", "--dry-run").stdout
    assert first("Food/Coffee")["id"] == "Food/Coffee"
    deployment.run("taxonomy", "merge", "Food/Coffee", "Food/Baking", "--yes")
    deployment.run("taxonomy", "rename", "Food/Baking", "Café", "--yes")
    deployment.run("taxonomy", "move", "Sports", "--parent", "Science", "--parent", "Food", "--yes")
    deployment.run("taxonomy", "delete", "Science/Biology", "--yes")
    deployment.settle(worker)
    assert [first(topic)["path"] for topic in ("Food/Coffee", "Sports", "Science/Biology")] == [
        ["Food", "Café"],
        ["Science", "Sports"],
        ["Science"],
    ]

    (exported := tmp_path / "release.jsonl").write_text(deployment.run("taxonomy", "export").stdout)
    deployment.run("taxonomy", "import", exported, "--yes")
    deployment.send(
        [
            {"id": "v", "text": "violin", "labels": ["Music"]},
            {"id": "big", "text": "cello " * 200_000, "labels": ["Music"]},
        ]
    )
    deployment.drain()
    letters = json_lines(deployment.run("dead-letters").stdout)
    assert [(letter["cause"], "'Music'" in letter["detail"]) for letter in letters] == [("unknown_label", True)] * 2
    assert "causes are unknown_label" in deployment.run("dead-letters", "--cause", "unknown-label").stderr
    deployment.run("taxonomy", "add", "Music")
    deployment.run("dead-letters", "--feed")
    until(lambda: worker.status["learned_pages"] == 102)
    deployment.run("check")
