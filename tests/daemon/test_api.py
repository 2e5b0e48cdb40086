"""The HTTP API. Every reply is held to the OpenAPI document."""

import json
import random
import socket
from base64 import b64encode
from contextlib import ExitStack
from pathlib import Path

import jsonschema
import pytest
from openapi_spec_validator import validate

from harness import until
from sample_pages import TOPICS
from taxond_core import limits


@pytest.fixture(scope="module")
def call(live):
    document = live.worker.call("/openapi.json")
    validate(document)

    def checked(path, body=None, status=200):
        found, reply = live.worker.request(path, body)
        assert found == status, reply
        responses = document["paths"][path.partition("?")[0]]["get" if body is None else "post"]["responses"]
        schema = responses["default" if status >= 400 else str(status)]["content"]["application/json"]["schema"]
        jsonschema.validate(reply, schema | {"components": document["components"]})
        return reply

    return checked


def test_classify_one_or_many_with_an_explanation(call):
    answer = call("/v1/classify?explain=true", {"html": "<p>the guide about espresso</p>"})
    assert (answer["ranking"][0]["id"], answer["explanation"][0]["word"]) == ("Food/Coffee", "espresso")
    answers = call("/v1/classify", [{"text": words} for words in TOPICS.values()])
    assert [answer["nodes"][0]["id"] for answer in answers] == list(TOPICS)
    assert call("/v1/classify", []) == []


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/v1/classify", b"{", 400, "not_json"),
        ("/v1/classify", b'{"text": "\\ud800"}', 400, "not_json"),
        ("/v1/classify", {"text": 1}, 400, "wrong_type"),
        ("/v1/classify", {"url": "http://example.org/"}, 400, "no_content"),
        ("/v1/classify", [{"text": "x"}] * 1001, 400, "wrong_type"),
        ("/v1/label", {"id": "a", "text": "x"}, 400, "bad_label"),
        ("/v1/forget", {}, 400, "no_id"),
        ("/v1/nodes?limit=none", None, 400, "wrong_type"),
        ("/v1/node", None, 400, "wrong_type"),
        ("/v1/node?id=Nowhere", None, 404, "unknown_node"),
        ("/v1/pages?node=Nowhere", None, 404, "unknown_node"),
        ("/v1/page", None, 400, "no_id"),
        ("/v1/page?id=nowhere", None, 404, "unknown_page"),
        ("/v1/page/undo", {"id": "nowhere"}, 409, "nothing_to_undo"),
        ("/v1/undo", {"since": "2026-01-01T00:00:00"}, 400, "wrong_type"),
        ("/v1/taxonomy/preview", {"action": "add", "name": "food"}, 400, "refused"),
        ("/v1/taxonomy/preview", {"action": "move", "node": "Food", "parents": ["Food/Coffee"]}, 400, "refused"),
        ("/v1/taxonomy/edit", {"action": "merge", "node": "Food", "into": "Food/Coffee"}, 400, "refused"),
        ("/v1/undo", {"since": "2020-01-01T00:00:00Z", "sources": ["api"]}, 400, "wrong_type"),
        ("/v1/taxonomy/edit", {"action": "add", "name": "Hockey", "parent": "Sports"}, 400, "wrong_type"),
        ("/v1/forget", {"id": "p3", "version": "stale"}, 409, "conflict"),
        ("/v1/suggestions/accept", {"name": "X", "page_ids": ["none"]}, 409, "stale_suggestion"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_their_cause(call, path, body, status, cause):
    assert call(path, body, status)["cause"] == cause


def test_unknown_paths_and_large_requests_get_json_errors(live):
    assert live.worker.request("/v1/nothing")[1]["cause"] == "not_found"
    assert live.worker.request("/v1/classify", b"{}", {"Content-Length": str(limits.RECORD_BYTES + 1)})[0] == 413


@pytest.mark.parametrize("sent_bytes", [1, limits.RECORD_BYTES - 1])
def test_stalled_uploads_keep_nobody_out(live, call, sent_bytes):
    head = f"POST /v1/classify HTTP/1.1\r\nHost: localhost\r\nContent-Length: {limits.RECORD_BYTES}\r\n\r\n".encode()
    with ExitStack() as stack:
        for _ in range(4):
            upload = stack.enter_context(socket.create_connection(("127.0.0.1", live.worker.port)))
            upload.sendall(head + b" " * sent_bytes)
        assert call("/v1/classify", {"text": "espresso"})["ranking"]
        until(lambda: live.worker.request("/v1/classify", {"text": "espresso " * 20_000})[0] == 200, 10)


def test_nodes(call):
    assert [(node["id"], node["pages"]) for node in call("/v1/nodes")["nodes"]] == [
        ("Food", 40),
        ("Science", 40),
        ("Sports", 20),
    ]
    assert [node["id"] for node in call("/v1/nodes?parent=Food&offset=1")["nodes"]] == ["Food/Coffee"]
    assert [node["id"] for node in call("/v1/nodes?search=sci+astro")["nodes"]] == ["Science/Astronomy"]
    features = call("/v1/node?id=Food/Baking")["features"]
    assert {feature["word"] for feature in features[:10]} == set(TOPICS["Food/Baking"].split())


def test_labelling_and_forgetting_go_through_the_topic(live, call):
    assert call("/v1/label", {"url": "HTTP://a.example/x#y", "text": "oven", "labels": ["Food"]}, 202) == {
        "ids": ["http://a.example/x"]
    }
    until(lambda: call("/v1/status")["learned_pages"] == 101)
    assert "unknown" not in call("/v1/forget", {"url": "http://a.example/x"}, 202)
    assert call("/v1/forget", {"id": "mistyped"}, 202)["unknown"] == ["mistyped"]
    assert call("/v1/label", {"id": "not yet crawled", "labels": ["Food"]}, 202)["unknown"] == ["not yet crawled"]
    until(lambda: call("/v1/status")["learned_pages"] == 100)
    assert sum(record.key == b"http://a.example/x" for record in live.records(live.settings.pages_topic)) == 2


def test_review_and_suggestions(live, call):
    chance, music = random.Random(0), ["violin", "sonata", "cello", "concerto"]
    live.send([{"id": f"m{n}", "text": " ".join(chance.sample(music, 3))} for n in range(12)])
    live.send([{"id": "one", "text": "zebra"}, {"id": "two", "text": "yak"}])
    until(lambda: call("/v1/review")["total"] == 14)
    call("/v1/review/dismiss", {"id": "two"})
    live.send([{"id": "two", "text": "yak"}])
    live.caught_up()
    assert [page["id"] for page in call("/v1/pages?status=dismissed")["pages"]] == ["two"]
    halves = [call(f"/v1/review?offset={offset}&limit=7")["items"] for offset in (0, 7)]
    assert len({item["page"]["id"] for half in halves for item in half}) == 13
    assert call("/v1/review?node=Sports")["total"] == 0
    call("/v1/label", {"id": "one", "labels": ["Science/Biology"]}, 202)
    proposal = call("/v1/suggestions")["suggestions"][0]
    assert set(proposal["keywords"]) <= set(music)
    *most, last = proposal["page_ids"]
    created = call("/v1/suggestions/accept", {"name": "Music", "page_ids": most}, 202)
    live.caught_up()
    again = call("/v1/suggestions/accept", {"name": "music", "page_ids": [*most, last]}, 202)
    assert (created["created"], again["created"], again["id"], again["left_alone"]) == (True, False, "Music", len(most))
    live.settle(live.worker)
    assert call("/v1/status")["learned_pages"] == 102 + created["labelled_pages"]
    assert [call("/v1/classify", {"text": text})["ranking"][0]["id"] for text in ("zebra", "violin cello")] == [
        "Science/Biology",
        "Music",
    ]
    assert call("/v1/activity")["latest"][0]["answer"]["status"] == "labelled"


def test_a_url_finds_a_page_that_has_an_id_of_its_own(live, call):
    live.send([{"id": "sku7", "url": "https://Shop.example/moka", "title": "Moka pots", "text": TOPICS["Food/Coffee"]}])
    live.caught_up()
    url = "https://shop.example/moka"
    assert call(f"/v1/page?url={url}")["id"] == "sku7"
    assert [page["id"] for page in call("/v1/pages?node=food&search=moka")["pages"]] == ["sku7"]
    assert call("/v1/pages?node=Food&below=false&search=moka")["total"] == 0
    assert call(f"/v1/page/explanation?url={url}")["explained"]["id"] == "Food/Coffee"
    assert call("/v1/label", {"url": url, "labels": ["Food/Baking"]}, 202) == {"ids": ["sku7"]}
    until(lambda: live.record("sku7").example.labels == ("Food/Baking",))
    assert call("/v1/forget", {"url": url}, 202) == {"ids": ["sku7"]}
    live.caught_up()
    call("/v1/page?id=sku7", status=404)
    until(lambda: "moka" not in json.dumps(call("/v1/activity")).lower(), 10)


def test_a_correction_with_a_title_keeps_the_page_and_its_text(live, call):
    page = {"url": "https://shop.example/rye", "title": "Rye"}
    live.send([page | {"id": "sku8", "text": "a dark loaf"}])
    live.caught_up()
    sheet = "url,title,labels\nhttps://shop.example/rye,Rye,Sports\n"
    for correct, label in (
        (lambda: call("/v1/label", page | {"labels": ["Food/Baking"]}, 202), "Food/Baking"),
        (lambda: live.run("feed", "--pin", "-", stdin=sheet), "Sports"),
        (lambda: call("/v1/label", page | {"text": "a dark loaf", "labels": ["Food"]}, 202), "Food"),
    ):
        correct()
        live.caught_up()
        entry = live.directory()["sku8"]
        assert (entry["text"], entry["labels"], page["url"] in live.directory()) == ("a dark loaf", [label], False)
    version = call("/v1/page?id=sku8")["version"]
    call("/v1/label", {"id": "sku8", "labels": ["Sports"], "version": version}, 202)
    call("/v1/page/undo", {"id": "sku8", "version": version}, 409)
    call("/v1/forget", {"id": "sku8"}, 202)


def test_a_label_is_judged_with_the_rest_of_its_request(live, call):
    empty = {"id": "n0", "html": "<script>x</script>", "labels": ["Food"]}
    twice = [{"id": "n1", "text": "oven", "labels": ["Food"]}, {"id": "n1", "labels": ["Sports"], "pinned": False}]
    reply = call("/v1/label", [empty, *twice], 202)
    assert (reply["unknown"], reply["ignored"]) == (["n0"], ["n1"])
    for id_ in ("n0", "n1"):
        call("/v1/forget", {"id": id_}, 202)


def test_pages_of_a_deleted_node_can_be_filed_by_a_suggestion(live, call):
    call("/v1/label", {"id": "t0", "text": "espresso", "labels": ["Temporary"]}, 202)
    live.caught_up()
    call("/v1/taxonomy/edit", {"action": "delete", "node": "Temporary"})
    assert "old pages" in call("/v1/taxonomy/preview", {"action": "add", "name": "Temporary"}, 400)["error"]
    assert call("/v1/suggestions/accept", {"page_ids": ["t0"], "node": "Food"}, 202)["labelled_pages"] == 1
    call("/v1/forget", {"id": "t0"}, 202)
    live.caught_up()


def test_a_label_says_when_it_will_not_count(live, call):
    version = call("/v1/page?id=p0")["version"]
    call("/v1/label", {"id": "p0", "labels": ["Sports"], "version": version}, 202)
    assert call("/v1/label", {"id": "p0", "labels": ["Food"], "version": version}, 409)["cause"] == "conflict"
    live.caught_up()
    for weak in ({"pinned": False}, {"fetched_at": "2001-01-01"}):
        assert call("/v1/label", {"id": "p0", "labels": ["Food"]} | weak, 202)["ignored"] == ["p0"]
    live.caught_up()
    page = call("/v1/page?id=p0")
    assert (page["labels"], page["pinned"], page["history"][2]["source"]) == (["Sports"], True, "api")
    call("/v1/page/undo", {"id": "p0", "version": version}, 409)


def test_the_words_are_for_the_node_that_a_page_is_filed_under(call):
    answer = call("/v1/classify?explain=true", {"id": "p4", "text": "espresso beans roast latte striker referee"})
    assert (answer["ranking"][0]["id"], answer["explained"]["id"]) == ("Food/Coffee", "Sports")
    assert {word["word"] for word in answer["explanation"][:2]} == {"striker", "referee"}


def test_a_batch_is_undone_and_so_is_its_undo(live, call):
    login = {"Authorization": "Basic " + b64encode(b"eve:").decode()}
    live.worker.request("/v1/label", [{"id": f"p{n}", "labels": ["Sports"]} for n in (1, 2, 3)], login)
    call("/v1/label", {"id": "p3", "labels": ["Food"]}, 202)
    for source, labels in (("eve", ["Science/Biology"]), ("api (undo)", ["Sports"])):
        live.caught_up()
        (batch,) = until(lambda source=source: call(f"/v1/history?source={source.replace(' ', '+')}")["batches"])
        stretch = {name: batch[name] for name in ("source", "since", "until")}
        effect = call("/v1/undo/preview", stretch)
        assert [page["id"] for page in effect["examples"]] == ["p1", "p2"]
        assert call("/v1/undo", stretch, 202) == effect
        until(lambda labels=labels: call("/v1/page?id=p1")["labels"] == labels)
    assert call("/v1/page?id=p3")["labels"] == ["Food"]


def test_a_branch_counts_each_page_once_and_edits_do_what_their_preview_says(live, call):
    labels = [["Pets/Cats/Food", "Pets/Dogs/Food"], ["Pets/Cats", "Pets/Dogs"], ["Pets/Cats/Food"]]
    live.send({"id": f"pet{n}", "text": "kibble", "labels": own} for n, own in enumerate(labels))
    live.caught_up()
    until(lambda: call("/v1/node?id=Pets")["node"]["pages"] == 3)
    merge = {"action": "merge", "node": "pets > cats", "into": "Pets/Dogs"}
    assert sorted(call("/v1/taxonomy/preview", merge)["changes"], key=lambda change: change["pages"]) == [
        {"kind": "removed", "before": ["Pets", "Cats"], "after": ["Pets", "Dogs"], "pages": 1},
        {"kind": "removed", "before": ["Pets", "Cats", "Food"], "after": ["Pets", "Dogs", "Food"], "pages": 2},
    ]
    assert call("/v1/nodes?parent=Pets")["total"] == 2
    assert call("/v1/taxonomy/edit", merge)["node"]["id"] == "Pets/Dogs"
    assert [(node["id"], node["pages"]) for node in call("/v1/nodes?parent=Pets")["nodes"]] == [("Pets/Dogs", 3)]
    assert call("/v1/pages?node=Pets/Dogs/Food")["total"] == 2
    moved = call("/v1/taxonomy/edit", {"action": "move", "node": "Pets/Dogs", "parents": []})
    assert moved["node"]["path"] == ["Dogs"]


def test_the_figures_fit_the_document(call):
    assert call("/v1/quality")["fits"][-1]["held_out_pages"]
    assert call("/v1/audit")["made_at"] is None
    assert until(lambda: call("/v1/activity")["totals"])["labelled"] >= 100


def test_labels_and_nodes_work_without_the_directory(deployment):
    worker = deployment.start(directory_pages=0)
    worker.call("/v1/label", {"id": "a", "text": "oven", "labels": ["Food/Baking"]})
    until(lambda: [node["pages"] for node in worker.call("/v1/nodes")["nodes"]] == [1])
    assert worker.call("/v1/page?id=a")["labels"] == ["Food/Baking"]
    assert (worker.call("/v1/activity")["latest"], worker.status["review_pages"]) == ([], None)
    assert worker.request("/v1/review")[1]["cause"] == "directory_off"


@pytest.mark.parametrize(("record", "topic"), [("page", "pages_topic"), ("assignment", "assignments_topic")])
def test_the_published_schemas_are_current_and_fit_the_records(live, call, record, topic):
    schema = call(f"/v1/schema?record={record}")
    assert json.loads((Path(__file__).parents[2] / f"docs/schemas/{record}.json").read_text()) == schema
    for message in live.records(getattr(live.settings, topic))[::10]:
        jsonschema.validate(
            json.loads(message.value or b"null"),
            {"anyOf": [{"type": "null"}, {"$ref": schema["$ref"]}], "$defs": schema["$defs"]},
        )


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Origin": "https://site.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_cannot_use_the_browser(live, headers):
    assert live.worker.request("/v1/status", None, headers)[0] == 403
    assert live.worker.request("/v1/forget", {"id": "p1"}, headers)[0] == 403


def test_a_token_guards_all_but_metrics_and_health(deployment):
    worker = deployment.start(token="s3cret", log_format="json")
    assert [worker.request(path)[0] for path in ("/", "/static/app.js", "/openapi.json", "/v1/status")] == [401] * 4
    until(lambda: [worker.request(path)[0] for path in ("/metrics", "/healthz", "/readyz")] == [200] * 3)
    offers = ["Bearer wrong", "Basic ???", "Bearer s3cret", "Basic " + b64encode(b"anyone:s3cret").decode()]
    assert [worker.request("/v1/status", None, {"Authorization": offer})[0] for offer in offers] == [401, 401, 200, 200]
    assert all(json.loads(line)["level"] for line in worker.log.splitlines())
    assert "s3cret" not in worker.log
