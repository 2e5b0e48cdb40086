import doctest
import gc
import random
import string
import subprocess
import sys

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import sparse

import taxond_core.classifier
from sample_pages import TOPICS, hard_pages, pages, precision_on, text, topic_of, trained
from taxond_core import Classifier
from taxond_core.arrays.sparse import from_scipy
from taxond_core.models.linear.weights import add_margins, pack_weights
from taxond_core.models.options import MEASURES, MODELS
from taxond_core.pages.page import Reading
from taxond_core.ranking.answers import Answerer
from taxond_core.ranking.explain import deciding_words
from taxond_core.ranking.model import Model
from taxond_core.ranking.suggestions import propose_nodes
from taxond_core.taxonomy import Node, Taxonomy, edits
from taxond_core.text.words import split_pages

QUESTIONS = list(pages(50, seed=1, labelled=False, prefix="q"))
HARD_QUESTIONS = list(hard_pages(1000, seed=1))


def precision(classifier):
    return np.mean([bool(a.ranking) and a.ranking[0].id == topic_of(a.id) for a in classifier.classify(QUESTIONS)])


def first(classifier, words):
    return classifier.classify([{"text": words}])[0]


def split(*texts):
    return split_pages([Reading("", text=words) for words in texts])


def test_the_example_in_the_docstring():
    assert doctest.testmod(taxond_core.classifier)[0] == 0


def test_the_core_imports_no_servers():
    code = "import sys, taxond_core.classifier; print({'kafka', 'redis', 'aiohttp', 'taxond'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("model", MODELS)
def test_each_model_learns_and_survives_publishing(model):
    classifier = trained(pages(100), model=model)
    assert precision(classifier) == 1
    copy = Answerer(Model.from_bytes(classifier.model.to_bytes()), classifier.taxonomy, 0.7)
    assert copy.rank(split("galaxy oven orbit")) == classifier.answerer.rank(split("galaxy oven orbit"))


def test_the_learned_weights_beat_the_profiles_on_a_hard_corpus():
    classifier = trained(hard_pages(2400))
    assert precision_on(classifier, HARD_QUESTIONS) > 0.85
    classifier.model.scorer.weights.rare.scales[:] = 0
    assert precision_on(classifier, HARD_QUESTIONS) < 0.82


@pytest.mark.parametrize("model", MODELS)
def test_each_measure_works_with_each_model(model):
    given, size = list(hard_pages(480)), 0.5 if model == "afln" else 1
    for measure in MEASURES:
        # Chance is 0.04. The papers found that measures which also value absent or common words do worse.
        floor = 0.7 if model == "linear" else 0.1 if measure == "weight-of-evidence" else 0.4
        assert precision_on(trained(given, model=model, measure=measure, vector_size=size), HARD_QUESTIONS) > floor


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("count", [0, 1, 2])
def test_next_to_no_pages_assign_nothing(model, count):
    assert first(trained(pages(count), model=model), "stadium flour").status == "unplaced"


def test_five_pages_a_node_are_enough():
    answers = trained(pages(25)).classify(QUESTIONS)
    assert all([node.id for node in answer.nodes] == [topic_of(answer.id)] for answer in answers)
    assert answers[0].keywords == ("Science", "Astronomy")


def test_the_order_of_arrival_does_not_change_the_model():
    given = list(pages(100))
    by_label = sorted(given, key=lambda page: page["labels"], reverse=True)
    assert trained(given).classify(QUESTIONS) == trained(by_label).classify(QUESTIONS)


@pytest.mark.parametrize("model", MODELS)
def test_gibberish_is_unplaced_where_one_node_holds_most_pages(model):
    chance = random.Random(0)
    many = [{"id": f"m{n}", "text": text("Sports", chance), "labels": ["Sports"]} for n in range(300)]
    noise = [
        "the " + " ".join("".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(20)) for _ in range(20)
    ]
    answers = trained([*many, *pages(15)], model=model).classify({"text": words} for words in noise)
    assert {answer.status for answer in answers} == {"unplaced"}


def test_novelty_is_high_for_a_page_of_another_branch():
    classifier = trained(page for page in pages(200) if page["labels"] != ["Sports"])
    novelty = {True: [], False: []}
    for answer in classifier.classify(QUESTIONS):
        novelty[topic_of(answer.id) == "Sports"].append(answer.novelty)
    assert max(novelty[False]) < 0.5 < min(novelty[True])


def test_a_model_of_blurbs_is_less_sure_of_a_whole_page_that_touches_on_everything():
    chance = random.Random(0)
    whole = " ".join(text(topic, chance, 30) for topic in list(TOPICS) * 6)
    model = trained(pages(200)).model
    words = split_pages([Reading("whole", text=whole)])
    unguarded = replace(model, scorer=replace(model.scorer, usual_size=10_000.0))
    assert model.shortlist(words)[0].margins.values.max() < unguarded.shortlist(words)[0].margins.values.max() - 0.1


def packed(weights):
    runs = [from_scipy(sparse.csr_array(run)) for run in np.array_split(weights, 3)]
    return pack_weights([run._replace(values=(run.values * 1000).astype(np.int16)) for run in runs], 0.001, 60)


def test_the_tables_of_common_features_keep_their_large_weights_and_invent_few():
    chance = np.random.default_rng(0)
    weights = chance.normal(size=(1000, 60)) * (chance.random((1000, 60)) < 0.5)
    margins = from_scipy(sparse.csr_array(np.ones((60, 1000))))
    add_margins(from_scipy(sparse.eye_array(60)), packed(weights), margins)
    errors = np.abs(margins.values.reshape(60, 1000).T - 1 - weights)
    assert packed(weights).is_common.all()
    assert (errors[np.abs(weights) > 1] < 0.07).mean() > 0.98
    assert (errors[weights == 0] < 1e-6).mean() > 0.98


@pytest.mark.parametrize("units", [5, 32, 33, 400])
def test_packed_weights_give_the_margins_of_the_exact_ones(units):
    chance = np.random.default_rng(units)
    # Features range from those of one unit, which stay in lists, to those of a third of them, which become dense.
    weights = chance.normal(size=(units, 60)) * (chance.random((units, 60)) < np.linspace(0.01, 0.33, 60))
    given = chance.random((20, 60)) * (chance.random((20, 60)) < 0.1)

    margins = from_scipy(sparse.csr_array(np.ones((20, units))))
    add_margins(from_scipy(sparse.csr_array(given)), packed(weights), margins)
    assert margins.values == pytest.approx((given @ weights.T + 1).ravel(), abs=0.04)


def test_an_unsure_page_backs_off_to_an_ancestor():
    chance = random.Random(0)
    twins = [{"id": f"t{n}", "text": text("Sports", chance), "labels": [f"Games/{n % 4}"]} for n in range(200)]
    answer = first(trained([*twins, *(page for page in pages(100) if page["labels"] != ["Sports"])]), TOPICS["Sports"])
    assert [node.id for node in answer.nodes] == ["Games"]
    assert answer.ranking[0].probability < 0.7 <= answer.nodes[0].probability


def test_an_ancestor_of_every_page_is_never_assigned():
    classifier = trained([page | {"labels": ["Top/" + page["labels"][0]]} for page in pages(100)], threshold=0.05)
    answers = classifier.classify([*QUESTIONS, {"text": "galaxy flour league cell espresso"}])
    assert "Top" not in {node.id for answer in answers for node in answer.nodes}


def test_pages_sit_at_inner_nodes_and_in_several_nodes():
    inner = [{"id": f"i{n}", "text": "research laboratory journal", "labels": ["Science"]} for n in range(20)]
    both = [
        {"id": f"b{n}", "text": "tiramisu mocha dessert", "labels": ["Food/Baking", "Food/Coffee"]} for n in range(40)
    ]
    classifier = trained([*pages(100), *inner, *both])
    assert first(classifier, "laboratory research").ranking[0].id == "Science"
    assert {node.id for node in first(classifier, "tiramisu mocha dessert").nodes} == {"Food/Baking", "Food/Coffee"}


@pytest.mark.parametrize("field", ["title", "description", "text", "url"])
def test_every_field_counts(field):
    def page(word):
        return {"title": "hello"} | {field: f"http://{word}.example/" if field == "url" else word}

    given = [
        page(word) | {"id": f"{word}{n}", "labels": [label]}
        for word, label in [("cat", "A"), ("dog", "B")]
        for n in range(5)
    ]
    assert [answer.ranking[0].id for answer in trained(given).classify([page("cat"), page("dog")])] == ["A", "B"]


def test_a_patch_learns_a_new_node_and_forgets_it_again():
    classifier = trained(pages(3000))
    classifier.learn({"id": f"v{n}", "text": "the guide about violin sonata", "labels": ["Music"]} for n in range(3))
    classifier.refresh()
    assert first(classifier, "violin sonata").ranking[0].id == "Music"
    assert precision(classifier) == 1
    classifier.forget(["v0", "v1", "v2"])
    classifier.refresh()
    assert first(classifier, "violin sonata music").ranking == ()


def test_a_patch_learns_a_correction():
    page = {"id": "odd", "text": "zither ocarina theremin"}
    classifier = trained([*pages(3000), page | {"labels": ["Sports"]}])
    classifier.learn([{"id": "odd", "labels": ["Food/Coffee"]}])
    classifier.refresh()
    assert first(classifier, page["text"]).ranking[0].id == "Food/Coffee"
    assert classifier.classify([page])[0].status == "labelled"


def test_many_nodes_that_share_words_are_told_apart():
    def words(node):
        return f"alpha{node % 20} beta{node // 20} common words everywhere"

    given = [
        {"id": f"{node}-{n}", "text": words(node), "labels": [f"N{node}"]} for node in range(400) for n in range(3)
    ]
    classifier = trained(given)
    assert classifier.model.scorer.weights.is_common.any()
    answers = classifier.classify({"text": words(node)} for node in range(400))
    assert [answer.ranking[0].id for answer in answers] == [f"N{node}" for node in range(400)]


def test_an_imported_taxonomy_ranks_before_its_first_page():
    nodes = [
        Node("1", "Pets"),
        Node("2", "Dogs", ("1",), ("puppy",)),
        Node("3", "Cars", description="engines and tyres"),
    ]
    classifier = trained([], taxonomy=Taxonomy(nodes, imported=True))
    assert [first(classifier, words).ranking[0].id for words in ("my dogs", "a new puppy", "winter tyres")] == [
        "2",
        "2",
        "3",
    ]


def test_a_deleted_node_is_not_answered_even_before_the_next_refresh():
    classifier = trained(pages(100))
    answerer = Answerer(classifier.model, edits.delete(classifier.taxonomy, "Food/Coffee"), 0.7)
    (assigned,), (ranking,), _ = answerer.rank(split(TOPICS["Food/Coffee"] + " the guide"))
    assert "Food/Coffee" not in {node.id for node in assigned + ranking}


def test_the_deciding_word_is_found():
    words = deciding_words(trained(pages(100)).model, split("the guide about espresso and news")[0], "Food/Coffee")
    assert words[0].word == "espresso"


def test_unplaced_pages_of_one_subject_become_a_proposal():
    chance, subjects = random.Random(0), ["violin sonata cello concerto", "tulip compost seedling pruning"]
    texts = [" ".join(chance.sample(subjects[n % 2].split(), 3)) for n in range(20)]
    proposals = propose_nodes(split(*texts), Classifier().answerer)
    assert all(len({page % 2 for page in proposal.pages}) == 1 for proposal in proposals)
    assert {"violin", "tulip"} <= {word for proposal in proposals for word in proposal.keywords}


def test_a_callers_generator_runs_with_garbage_collection_on():
    classifier = Classifier()
    classifier.learn(page for page in pages(10) if gc.isenabled())
    assert classifier.learned_pages == 10
