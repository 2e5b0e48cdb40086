"""Ten times awesome-directory: ten copies of it, each with its own nodes and its own spellings of the rarer words."""

import re
from collections import Counter

from benchmarks.common import (
    bench,
    cpu_seconds,
    first_ids,
    in_own_process,
    kafka_server,
    load,
    peak_megabytes,
    precision,
    row,
    table,
    unlabelled,
)
from benchmarks.library import Taxond
from benchmarks.operations import commands_and_views, pages_a_second, slowest_redis_command

from harness import until

_WORD, _SHARED_WORDS = re.compile(r"[^\W\d_]+"), 2000


def copies(data, part, count):
    """The commonest words are shared by all copies, so their lists of nodes grow as in a larger directory."""
    train = load(data, "awesome-directory", "train")
    uses = Counter(word for page in train for word in _WORD.findall(f"{page['url']} {page.get('text', '')}".lower()))
    shared, pages = {word for word, _ in uses.most_common(_SHARED_WORDS)}, load(data, "awesome-directory", part)
    for copy in range(count):
        mark = "" if copy == 0 else "qbcdfghjkl"[copy]

        def respell(match, mark=mark):
            return match[0] if match[0].lower() in shared else mark + match[0]

        yield [
            {field: _WORD.sub(respell, page[field]) for field in ("url", "title", "text") if field in page}
            | {"id": mark + page["id"], "labels": [mark + label for label in page["labels"]]}
            for page in pages
        ]


def measure(data, count):
    taxond = Taxond()
    for pages in copies(data, "train", count):
        taxond.prepare(pages)
    fitting, _ = cpu_seconds(taxond.fit)
    test = [page for pages in copies(data, "test", count) for page in pages[: 5000 // count]]
    asked, model = unlabelled(test), taxond.classifier.model
    ranking, answers = cpu_seconds(lambda: taxond.rank(asked), 3)
    refreshing, _ = cpu_seconds(lambda: (taxond.prepare(test[:1000]), taxond.fit()))
    sizes = model.pages, len(model.node_ids), len(model.scorer.keys)
    times = f"{fitting:.1f}", f"{refreshing:.1f}", f"{peak_megabytes():.0f}", f"{ranking / len(test) * 1e6:.0f}"
    row(*sizes, *times, precision(first_ids(answers), test))


def main(data):
    table("pages", "nodes", "features", "fitting, s", "refresh, s", "peak MB", "µs a page", "precision at 1")
    for count in (1, 10):
        in_own_process(measure, data, count)
    with kafka_server() as kafka, bench(kafka, refresh_seconds=150) as deployment:
        worker = deployment.start()
        for pages in copies(data, "train", 10):
            pages_a_second(deployment, pages)
        worker.process.terminate()
        worker.process.wait()
        worker = deployment.start()
        until(lambda: (status := worker.status)["model_pages"] == status["learned_pages"], 900)
        with deployment.store.redis() as client:
            print(f"\nThrough the daemon, Redis holds {client.info('memory')['used_memory'] / 2**20:.0f} MB")
        commands_and_views(deployment, worker, "Programming_Languages", pages[0])
        print(f"\nSlowest Redis command: {slowest_redis_command(deployment)}")
