"""Bases and patches, through the Learner that the daemon and the library share."""

import random

import numpy as np
import pytest

from sample_pages import count_words, hard_pages, precision_on, trained
from taxond_core.counts.word_counts import count_changes, total
from taxond_core.models.options import MODELS, ModelOptions
from taxond_core.pages.examples import NOTHING, Example
from taxond_core.pages.messages import page_key
from taxond_core.pages.page import Reading
from taxond_core.ranking.answers import Answerer
from taxond_core.ranking.learner import Learner
from taxond_core.ranking.model import Model, Patch
from taxond_core.taxonomy import Taxonomy, edits
from taxond_core.taxonomy.labels import grow_for
from taxond_core.text.words import split_pages

PAGES, QUESTIONS = list(hard_pages(1650)), list(hard_pages(2000, seed=1))


def words_of(text):
    return split_pages([Reading("", text=text)])[0]


class Daemon:
    """A learner, and a worker that knows only what it publishes."""

    def __init__(self, pages=PAGES[:600], **options):
        self.learner, self.taxonomy, self.patches = Learner(ModelOptions(**options)), Taxonomy(), []
        for page in pages:
            self.put(page["id"], page["text"], *page["labels"])
        self.fit()

    def put(self, page_id, text, *labels):
        self.learner.put(page_key(page_id), Example(grow_for(self.taxonomy, labels), words_of(text)))

    def counts(self):
        return {node: counts for node, (_, counts) in count_changes([], self.learner.examples.values()).items()}

    def fit(self, counts=None):
        self.published = bytes(self.learner.fit(counts or self.counts(), self.taxonomy).to_bytes())
        self.model, self.patches = Model.from_bytes(self.published), []

    def patch(self):
        if (patch := self.learner.patch(self.taxonomy)) is not None:
            self.patches.append(Patch.from_bytes(bytes(patch.to_bytes())))
            self.model = self.model.patched(self.patches[-1:])
        return patch

    def ranking(self, text, model=None):
        (ranking,) = Answerer(model or self.model, self.taxonomy, 0.7).rank([words_of(text)]).rankings
        return {node.id: node.probability for node in ranking}

    def first(self, text):
        return next(iter(self.ranking(text)), None)


def test_a_correction_changes_the_answer_for_a_twin_in_a_small_patch():
    daemon = Daemon(PAGES)
    for page in PAGES[:10]:
        wanted = "Branch3/Node20" if page["labels"][0] < "Branch2" else "Branch0/Node2"
        assert daemon.first(page["text"]) != wanted
        daemon.put(page["id"], page["text"], wanted)
        assert len(daemon.patch().to_bytes()) < 50_000
        assert daemon.first(page["text"]) == wanted
    assert not daemon.learner.needs_fit(daemon.taxonomy)


def test_a_patch_learns_new_words_and_nodes_and_forgets_them_again():
    daemon = Daemon()
    before = daemon.model
    daemon.put("a", "violin sonata", "Arts/Music")
    daemon.put("b", "zither ocarina", "Branch0/Node0/Folk")
    daemon.patch()
    assert [daemon.first("violin"), daemon.first("ocarina")] == ["Arts/Music", "Branch0/Node0/Folk"]
    assert (daemon.model.pages, daemon.model.choices) == (602, 26)
    assert daemon.ranking("violin", before) == {}
    for page_id in "ab":
        daemon.learner.put(page_key(page_id), NOTHING)
    daemon.patch()
    assert daemon.ranking("violin sonata music zither folk") == {}
    assert (daemon.model.pages, daemon.model.choices) == (600, 24)


def test_a_leaf_that_gains_a_child_keeps_its_pages():
    daemon, own = Daemon(), [page["text"] for page in PAGES[:600] if page["labels"] == ["Branch0/Node0"]]
    daemon.put("child", "zither ocarina", "Branch0/Node0/Folk")
    daemon.patch()
    assigned = Answerer(daemon.model, daemon.taxonomy, 0.7).rank([*map(words_of, own)]).assigned
    assert {node.id for nodes in assigned for node in nodes} == {"Branch0/Node0"}


@pytest.mark.parametrize("in_base", [0, 1])
def test_patches_can_carry_a_base_of_next_to_nothing_until_the_next_one(in_base):
    daemon = Daemon(PAGES[:in_base])
    daemon.put("silent", "and the of 3", "Branch0")
    daemon.patch()
    for page in PAGES[:600]:
        daemon.put(page["id"], page["text"], *page["labels"])
    daemon.patch()
    assert np.mean([daemon.first(page["text"]) in page["labels"] for page in QUESTIONS[:100]]) > 0.6


def test_what_changes_nothing_publishes_nothing():
    daemon, page = Daemon(), PAGES[0]
    daemon.learner.put(page_key("never seen"), NOTHING)
    daemon.put(page["id"], page["text"], *page["labels"])
    assert daemon.patch() is None
    daemon.put(page["id"], "something else", *page["labels"])
    daemon.put(page["id"], page["text"], *page["labels"])
    assert daemon.patch() is None


def test_a_rename_refits_nothing_and_an_added_node_is_a_patch():
    daemon = Daemon()
    daemon.taxonomy = edits.rename(daemon.taxonomy, "Branch0", "Renamed")
    assert daemon.patch() is None
    daemon.taxonomy = edits.add(daemon.taxonomy, "Gardening", synonyms=["compost"])
    daemon.patch()
    assert daemon.first("how to make compost") == "Gardening"
    assert not daemon.learner.needs_fit(daemon.taxonomy)


def test_patches_go_on_while_a_restructured_taxonomy_waits_for_its_base():
    daemon = Daemon()
    daemon.taxonomy = edits.merge(daemon.taxonomy, "Branch0/Node0", "Branch1/Node6")
    daemon.learner.put(page_key("late"), Example(("Branch0/Node0",), words_of("violin sonata")))
    daemon.patch()
    assert daemon.learner.needs_fit(daemon.taxonomy)
    assert daemon.first("violin sonata") == "Branch1/Node6"
    daemon.fit()
    assert not daemon.learner.needs_fit(daemon.taxonomy)
    assert daemon.first("violin sonata") == "Branch1/Node6"


@pytest.mark.parametrize(("model", "changes"), [("linear", 61), ("naive-bayes", 1)])
def test_a_base_is_due_after_a_tenth_or_at_once_for_a_paper(model, changes):
    daemon = Daemon(model=model)
    for page in PAGES[600 : 600 + changes]:
        assert not daemon.learner.needs_fit(daemon.taxonomy)
        daemon.put(page["id"], page["text"], *page["labels"])
    assert daemon.learner.needs_fit(daemon.taxonomy)
    assert (daemon.patch() is None) == (model != "linear")


@pytest.mark.parametrize("order", ["as they came", "by label"])
def test_a_model_that_is_patched_to_its_limit_is_as_good_as_a_fresh_one(order):
    given = sorted(PAGES, key=lambda page: page["labels"]) if order == "by label" else PAGES
    classifier = trained(given[:1500])
    quality = classifier.model.quality
    for first in range(1500, 1650, 10):
        classifier.learn(given[first : first + 10])
        classifier.refresh()
    assert classifier.model.quality is quality
    assert precision_on(classifier, QUESTIONS) > precision_on(trained(PAGES), QUESTIONS) - 0.015


@pytest.mark.parametrize("seed", range(3))
def test_after_any_changes_workers_agree_and_the_next_base_has_no_trace(seed):
    daemon, chance = Daemon(PAGES[:200]), random.Random(seed)
    for _ in range(12):
        for page in chance.sample(PAGES[:230], chance.choice([1, 8])):
            label = chance.choice(["Branch0", "Branch0/Node1/Deeper", "New/A/B", "New/A", "Branch2/Node13"])
            daemon.put(page["id"], page["text"] + " secret", *chance.choice([[], [label], [label, "New/C"]]))
        daemon.patch()
    late = Model.from_bytes(daemon.published).patched(daemon.patches)
    for model in (late, Model.from_bytes(daemon.model.to_bytes()), daemon.learner.model):
        assert np.array_equal(model.units.paths.columns, daemon.model.units.paths.columns)
        for page in QUESTIONS[:5]:
            assert daemon.ranking(page["text"], model) == pytest.approx(daemon.ranking(page["text"]), abs=2e-4)

    for page in PAGES[:230]:
        daemon.put(page["id"], page["text"], *page["labels"])
    daemon.fit()
    fresh = Daemon([])
    fresh.taxonomy = daemon.taxonomy
    for page in reversed(PAGES[:230]):
        fresh.put(page["id"], page["text"], *page["labels"])
    fresh.fit()
    assert fresh.published == daemon.published


@pytest.mark.parametrize("model", MODELS)
def test_answers_follow_the_counts_alone(model):
    daemon = Daemon(PAGES[:300], model=model)
    assert daemon.first("zebra giraffe okapi") is None
    counts = daemon.counts()
    counts["Branch1/Node7"] = total([counts["Branch1/Node7"], count_words([words_of("zebra giraffe okapi")] * 9)])
    daemon.fit(counts)
    assert daemon.first("zebra giraffe okapi") == "Branch1/Node7"


def test_a_words_rarity_follows_the_counts_alone():
    daemon = Daemon([*PAGES[:300], *({"id": w, "text": w, "labels": [w.upper()[::-1]]} for w in ("violin", "tulip"))])
    for common, rare in (("violin", "tulip"), ("tulip", "violin")):
        everywhere = count_words([words_of(common)] * 10)
        daemon.fit({node: total([own, everywhere]) if "/" in node else own for node, own in daemon.counts().items()})
        assert daemon.first("violin tulip") == rare.upper()[::-1]


@pytest.mark.parametrize("model", MODELS)
def test_counts_that_are_behind_or_damaged_still_give_a_model(model):
    daemon = Daemon(PAGES[:300], model=model)
    counts = daemon.counts()
    del counts["Branch0/Node0"]
    counts["Branch0/Node1"], counts["No such node"] = total([], [counts["Branch0/Node1"]]), counts["Branch0/Node2"]
    daemon.fit(counts)
    right = [daemon.first(page["text"]) in page["labels"] for page in PAGES[:100]]
    assert np.mean(right) > 0.6


def test_any_number_of_cores_gives_the_same_base(monkeypatch):
    published, given = set(), list(hard_pages(9000))
    for cores in (1, 3):
        monkeypatch.setattr("os.sched_getaffinity", lambda _, cores=cores: range(cores), raising=False)
        published.add(bytes(trained(given).model.to_bytes()))
    assert len(published) == 1


def test_a_bases_quality_foretells_its_precision():
    classifier = trained(PAGES)
    assert classifier.model.quality.pages == len(PAGES)
    assert classifier.model.quality.precision == pytest.approx(precision_on(classifier, QUESTIONS), abs=0.04)
    assert classifier.model.quality.calibration_error < 0.05


def test_a_correction_is_patched_past_a_load_that_is_left_to_the_next_base():
    daemon = Daemon()
    daemon.put("left", "zebra giraffe okapi", "Zoo")
    daemon.put("kept", "violin sonata", "Music")
    daemon.learner.leave_to_next_base(but=[page_key("kept")])
    assert daemon.patch().pages == 601
    assert (daemon.first("violin sonata"), "Zoo" in daemon.ranking("zebra giraffe okapi")) == ("Music", False)
    assert daemon.learner.needs_fit(daemon.taxonomy)
    daemon.put("left", "zebra giraffe okapi", "Safari")
    assert (daemon.patch().pages, daemon.first("zebra giraffe okapi")) == (602, "Safari")
    assert not daemon.learner.needs_fit(daemon.taxonomy)


def test_merged_nodes_give_one_base_in_any_order_of_their_counts():
    daemon = Daemon()
    daemon.taxonomy = edits.merge(daemon.taxonomy, "Branch1/Node7", PAGES[0]["labels"][0])
    daemon.fit()
    forwards = daemon.published
    daemon.fit(dict(reversed(daemon.counts().items())))
    assert daemon.published == forwards
