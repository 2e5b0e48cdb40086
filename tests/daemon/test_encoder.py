"""Workers with the real `english` model."""

import json
import shutil

from huggingface_hub import snapshot_download
from xxhash import xxh3_128_digest

from harness import json_lines, until
from sample_pages import PARAPHRASES, TOPICS, pages, topic_of
from taxond_core.encoder.loading import NAMED, load_encoder


def first_nodes(deployment, prefix):
    entries = deployment.directory().items()
    return {name: entry["ranking"][0]["id"] for name, entry in entries if name.startswith(prefix) and entry["nodes"]}


def vectors_key(deployment):
    return deployment.store.key(f"vectors:{load_encoder('english').fingerprint}")


def vectors(deployment):
    return deployment.client.hgetall(vectors_key(deployment))


def manifest(deployment):
    return json.loads(deployment.summary().manifest or "{}")


def test_names_and_the_crawl_place_pages_with_no_labels(deployment, tmp_path):
    (tmp_path / "names.txt").write_text("\n".join(TOPICS))
    deployment.start(encoder="english")
    deployment.run("taxonomy", "import", tmp_path / "names.txt", "--yes")
    deployment.send([{"id": f"x{topic}", "text": text} for topic, text in PARAPHRASES.items()])
    until(lambda: len(deployment.answers()) == len(PARAPHRASES))
    by_names = manifest(deployment)["base"]
    deployment.send(pages(100, labelled=False))
    until(lambda: first_nodes(deployment, "p") == {f"p{number}": topic_of(f"p{number}") for number in range(100)})
    until(lambda: manifest(deployment)["base"] != by_names)
    until(lambda: first_nodes(deployment, "x") == {f"x{topic}": topic for topic in PARAPHRASES})
    # The crawl is neither learned nor stored: these are the vectors of the seven names.
    assert (deployment.summary().pages, len(vectors(deployment))) == (0, 7)


def test_it_is_turned_on_and_off_without_a_second_feed(deployment, tmp_path):
    load_encoder("english")
    repository, revision = NAMED["english"]
    files = ["config.json", "model.safetensors", "tokenizer.json", "1_Pooling/*"]
    folder = shutil.copytree(snapshot_download(repository, revision=revision, allow_patterns=files), tmp_path / "model")
    worker = deployment.start()
    deployment.send([*pages(100), {"id": "x", "text": PARAPHRASES["Food/Baking"]}])
    deployment.settle(worker)
    assert first_nodes(deployment, "x") == {}

    # A vector that Redis has is not made again, so this made-up one must survive.
    worker.kill()
    name, made_up = xxh3_128_digest(deployment.record("p0").words), bytes(range(128)) * 3
    deployment.client.hset(vectors_key(deployment), name, made_up)
    worker = deployment.start(encoder=folder)
    until(lambda: first_nodes(deployment, "x") == {"x": "Food/Baking"})
    stored = until(lambda: len(found := vectors(deployment)) == 107 and found)
    assert stored[name] == made_up

    # A new page is a patch, which a command applies too. Forgetting it drops its vector.
    deployment.send([{"id": "new", "text": "A violin concerto by Mozart", "labels": ["Sports"]}])
    until(lambda: len(vectors(deployment)) == 108 and manifest(deployment)["pages"] == 101)
    asked = json.dumps({"id": "q", "text": "The orchestra played a Beethoven symphony"})
    assert json_lines(deployment.run("classify", "-", stdin=asked).stdout)[0]["ranking"][0]["id"] == "Sports"
    deployment.send([{"id": "new", "deleted": True}])
    until(lambda: vectors(deployment) == stored)

    # With the encoder's files gone, a worker says so, and then replaces the model that needs them.
    worker.kill()
    shutil.rmtree(folder)
    assert "there is no encoder" in deployment.run("run", "--encoder", folder, status=1).stderr
    worker = deployment.start()
    until(lambda: not vectors(deployment) and not first_nodes(deployment, "x"))
    assert "there is no encoder" in worker.log
