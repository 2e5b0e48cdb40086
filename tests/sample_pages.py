"""Seeded synthetic pages, each drawn from its topic's own words and some that all topics share."""

import random

from taxond_core import Classifier
from taxond_core.counts.word_counts import count_groups

TOPICS = {
    "Science/Astronomy": "galaxy telescope planet orbit comet nebula eclipse meteor quasar lunar",
    "Science/Biology": "cell genome protein enzyme species bacteria mutation organism tissue embryo",
    "Food/Baking": "flour dough oven yeast crust pastry loaf knead batter icing",
    "Food/Coffee": "espresso beans roast grinder brew latte barista crema arabica filter",
    "Sports": "league striker referee stadium coach trophy match tackle season playoff",
}
SHARED = ["the", "guide", "about", "news", "with", "daily", "review", "best", "page", "and", "notes", "today"]
# No telling word here is in a node's name or on a sample page.
PARAPHRASES = {
    "Science/Astronomy": "Stargazers observed Jupiter's moons and a supernova",
    "Science/Biology": "How DNA and chromosomes drive evolution in animals",
    "Food/Baking": "A recipe for muffins, cookies and sponge cake",
    "Food/Coffee": "Our cafe serves cappuccino and mocha",
    "Sports": "The quarterback and the goalkeeper won the championship",
}


def text(topic, chance, length=12):
    own = TOPICS[topic].split()
    return " ".join(chance.choice(own if at % 3 else SHARED) for at in range(length))


def pages(count, seed=0, labelled=True, prefix="p"):
    chance = random.Random(seed)
    for number in range(count):
        topic = list(TOPICS)[number % len(TOPICS)]
        yield {"id": f"{prefix}{number}", "text": text(topic, chance)} | ({"labels": [topic]} if labelled else {})


def topic_of(page_id):
    return list(TOPICS)[int(page_id.lstrip("abcdefghijklmnopqrstuvwxyz")) % len(TOPICS)]


def history(count, seed):
    """Labelled pages, relabellings, deletions and unlabelled pages, with rising times."""
    chance = random.Random(seed)
    for number in range(count):
        topic, page = (
            chance.choice(list(TOPICS)),
            {"id": f"p{chance.randrange(count // 2)}", "fetched_at": 1.7e9 + number},
        )
        yield chance.choices(
            [
                page | {"text": text(topic, chance), "labels": [topic]},
                page | {"labels": [topic]},
                page | {"deleted": True},
                page | {"id": f"u{number}", "text": text(topic, chance)},
            ],
            [6, 1, 1, 3],
        )[0]


def warc_record(kind, url, block, content_type="application/http; msgtype=response"):
    headers = f"WARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\nWARC-Date: 2026-04-17T08:30:00Z\r\n"
    headers += f"Content-Type: {content_type}\r\nContent-Length: {len(block)}\r\n"
    return f"WARC/1.0\r\n{headers}\r\n".encode() + block + b"\r\n\r\n"


def trained(given, **options):
    classifier = Classifier(**options)
    classifier.learn(given)
    classifier.refresh()
    return classifier


def plain_counts(counts):
    return {node: (dict(c.occurrences), dict(c.pages)) for node, c in counts.items() if c.occurrences or c.pages}


def counts_of(given):
    classifier = Classifier()
    classifier.learn(given)
    return plain_counts(classifier.counts())


HISTORY = list(history(1500, seed=0))
EARLY, LATE = HISTORY[:700], HISTORY[700:]


def hard_pages(count, seed=0, prefix="h"):
    """Pages of 24 nodes in 4 branches that share all their words, and differ only in how often they use them.

    A third of a page comes from one of 6 styles that say nothing of its node, but that some nodes favour. So the
    nearest profile is often wrong, and only weights that are learned against the other nodes do well.
    """
    world, chance = random.Random(0), random.Random(seed)
    words = ["".join(world.choices("bcdfghklmnprstvz", k=6)) for _ in range(900)]
    styles, branches = [world.sample(words, 12) for _ in range(6)], [world.sample(words, 60) for _ in range(4)]
    nodes = [(world.sample(branches[node // 6], 12) + world.sample(words, 12)) for node in range(24)]
    for number in range(count):
        node = chance.randrange(24)
        style = styles[node % 6 if chance.random() < 0.4 else chance.randrange(6)]
        sources = chance.choices([nodes[node], branches[node // 6], style, words], [4, 3, 6, 5], k=20)
        text = " ".join(map(chance.choice, sources))
        yield {"id": f"{prefix}{number}", "text": text, "labels": [f"Branch{node // 6}/Node{node}"]}


def precision_on(classifier, given):
    answers = classifier.classify([page["text"] for page in given])
    return sum(bool(a.ranking) and a.ranking[0].id in p["labels"] for a, p in zip(answers, given, strict=True)) / len(
        given
    )


def count_words(pages):
    return count_groups([(list(pages), [])])[0]
