"""The HTTP API. Every reply is held to the OpenAPI document."""

import json
import random
from base64 import b64encode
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
        ("/v1/suggestions/accept", {"name": "X", "page_ids": ["none"]}, 409, "stale_suggestion"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_their_cause(call, path, body, status, cause):
    assert call(path, body, status)["cause"] == cause


def test_unknown_paths_and_large_requests_get_json_errors(live):
    assert live.worker.request("/v1/nothing")[1]["cause"] == "not_found"
    assert live.worker.request("/v1/classify", b"{}", {"Content-Length": str(limits.RECORD_BYTES + 1)})[0] == 413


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
    call("/v1/label", {"id": "one", "labels": ["Science/Biology"]}, 202)
    proposal = call("/v1/suggestions")["suggestions"][0]
    assert set(proposal["keywords"]) <= set(music)
    created = call("/v1/suggestions/accept", {"name": "Music", "page_ids": proposal["page_ids"]}, 202)
    live.settle(live.worker)
    assert call("/v1/status")["learned_pages"] == 101 + created["labelled_pages"]
    assert [call("/v1/classify", {"text": text})["ranking"][0]["id"] for text in ("zebra", "violin cello")] == [
        "Science/Biology",
        "Music",
    ]
    assert call("/v1/activity")["latest"][0]["answer"]["status"] == "labelled"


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
    assert [worker.request(path)[0] for path in ("/metrics", "/healthz", "/readyz")] == [200] * 3
    offers = ["Bearer wrong", "Basic ???", "Bearer s3cret", "Basic " + b64encode(b"anyone:s3cret").decode()]
    assert [worker.request("/v1/status", None, {"Authorization": offer})[0] for offer in offers] == [401, 401, 200, 200]
    assert all(json.loads(line)["level"] for line in worker.log.splitlines())
    assert "s3cret" not in worker.log
