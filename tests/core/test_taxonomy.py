from contextlib import suppress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from taxond_core import BadRecord, TaxondError
from taxond_core.taxonomy import Node, Taxonomy, edits
from taxond_core.taxonomy.labels import grow_distinct, grow_for, resolve
from taxond_core.taxonomy.paths import split_path


def grown(*paths):
    taxonomy = Taxonomy()
    for path in paths:
        grow_for(taxonomy, (path,))
    return taxonomy


RELEASE = Taxonomy(
    [Node("3", "History", ("1", "2")), Node("1", "Arts"), Node("2", "Science"), Node("4", "AC/DC", ("1",))],
    imported=True,
)


def test_a_new_path_makes_its_nodes_and_names_stay_apart():
    taxonomy = grown("Arts/History", " Science / History/")
    assert list(taxonomy.nodes) == ["Arts", "Arts/History", "Science", "Science/History"]


@pytest.mark.parametrize(
    ("label", "node"),
    [
        ("3", "3"),
        ("Arts/History", "3"),
        ("Science/History", "3"),
        ("Arts/AC/DC", "4"),
        ("Arts > AC/DC", "4"),
        ("SCIENCE/history", "3"),
    ],
)
def test_a_label_is_an_id_or_any_path(label, node):
    assert resolve(RELEASE, label) == (node, [])


def test_a_path_may_be_written_as_it_is_shown():
    assert grown("Arts > History", "Arts/Dance").nodes == grown("Arts/History", "Arts > Dance").nodes
    assert resolve(Taxonomy([Node("1", "Math"), Node("2", "x > y", ("1",))], imported=True), "Math/x > y") == ("2", [])


def test_names_that_differ_only_in_case_need_their_own_spelling():
    taxonomy = Taxonomy([Node("1", "IT"), Node("2", "It")], imported=True)
    assert [resolve(taxonomy, label)[0] for label in ("IT", "It")] == ["1", "2"]
    with pytest.raises(BadRecord, match="use an id"):
        resolve(taxonomy, "it")


def test_an_edit_that_would_confuse_paths_is_refused():
    taxonomy = grown("Food/Tea", "Food/Baking")
    with pytest.raises(TaxondError, match="'Cheese' and the parent 'Food'"):
        edits.add(taxonomy, "Food/Cheese")
    with pytest.raises(TaxondError, match="merge the two"):
        edits.rename(taxonomy, "Food/Baking", "Tea")
    assert edits.add(taxonomy, "TV/Film").path("TV/Film") == ("TV/Film",)


def test_an_imported_taxonomy_names_an_unknown_label():
    with pytest.raises(BadRecord, match="Arts/Dance"):
        resolve(RELEASE, "Arts/Dance")


def test_depth_is_limited():
    with pytest.raises(BadRecord, match="deep"):
        resolve(Taxonomy(), "a/" * 33)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [([Node("a", "A", ("b",)), Node("b", "B", ("a",))], "its own ancestor"), ([Node("a", "A", ("zz",))], "'a'.*'zz'")],
)
def test_cycles_and_missing_parents_are_refused(nodes, message):
    with pytest.raises(TaxondError, match=message):
        Taxonomy(nodes)


def test_an_id_outlives_renaming_and_moving():
    taxonomy = edits.move(edits.rename(grown("A/B", "C"), "A/B", "Bee"), "A/B", ["C"])
    assert taxonomy.path("A/B") == ("C", "Bee")
    assert resolve(taxonomy, "C/Bee")[0] == resolve(taxonomy, "A/B")[0] == "A/B"
    with pytest.raises(TaxondError, match="its own ancestor"):
        edits.move(taxonomy, "C", ["A/B"])


def test_pages_and_children_follow_a_merge_and_then_a_deletion():
    before = grown("A/B/C", "D/E")
    after = edits.delete(edits.merge(before, "A/B", "D/E"), "D/E")
    assert (after.current("A/B"), after.path("A/B/C")) == ("D", ("D", "C"))
    assert resolve(after, "A/B") == ("D", [])
    assert ("removed", "A/B", "7 pages will go to D") in edits.changes(before, after, {"A/B": 7})


def test_a_deleted_root_does_not_come_back_and_its_pages_are_reported():
    before = grown("A", "B")
    after = edits.delete(before, "A")
    assert "2 pages will be kept" in edits.changes(before, after, {"A": 2})[0].detail
    with pytest.raises(BadRecord, match="was deleted"):
        resolve(after, "A")


def test_a_release_takes_over_pages_by_path_or_ancestor():
    after = edits.adopt(grown("Arts/History", "Science/Physics", "Games"), RELEASE)
    assert [after.current(old) for old in ("Arts/History", "Science/Physics", "Games")] == ["3", "2", None]
    assert after.imported


@pytest.mark.parametrize(
    ("written", "names"),
    [
        ("Networking > TCP/IP", ["Networking", "TCP/IP"]),
        ("Science>Sky", ["Science", "Sky"]),
        ("Sports › Tennis", ["Sports", "Tennis"]),
        ("Arts -> Film", ["Arts", "Film"]),
        ("Arts/TV\\/Film", ["Arts", "TV/Film"]),
        ("Age/>65", ["Age", ">65"]),
        ("C/operator->", ["C", "operator->"]),
    ],
)
def test_a_label_has_the_levels_that_a_file_would_give_it(written, names):
    taxonomy = Taxonomy()
    assert split_path(written) == list(taxonomy.path(grow_for(taxonomy, (written,))[0])) == names


def test_letter_case_makes_no_second_node():
    taxonomy = grown("Sports/Golf", "sports/GOLF", "SPORTS > tennis")
    assert grow_for(taxonomy, ("Arts/Film", "arts/film", "ARTS/Dance")) == ("Arts/Dance", "Arts/Film")
    assert list(taxonomy.nodes) == ["Sports", "Sports/Golf", "Sports/tennis", "Arts", "Arts/Film", "Arts/Dance"]


def test_no_edit_makes_two_siblings_of_one_name():
    before = grown("Soccer/News/Local", "Football/News/local", "Football/Clubs/News", "Golf")
    with pytest.raises(TaxondError, match="Football > News already"):
        edits.move(before, "Soccer/News", ["Football"])
    with pytest.raises(TaxondError, match="Golf already"):
        edits.add(before, "golf", node_id="17")
    after = edits.delete(edits.merge(before, "Soccer", "Football"), "Football/Clubs")
    assert sorted(after.nodes) == ["Football", "Football/News", "Football/News/local", "Golf"]
    assert [after.current(old) for old in ("Soccer/News/Local", "Football/Clubs/News")] == [
        "Football/News/local",
        "Football/News",
    ]


def test_an_old_path_goes_on_from_where_its_node_was_merged():
    after = edits.merge(grown("Soccer", "Football/News"), "Soccer", "Football")
    assert resolve(after, "Soccer/News") == ("Football/News", [])
    assert after.path(grow_for(after, ("Soccer/Clubs",))[0]) == ("Football", "Clubs")


@given(
    st.lists(st.lists(st.sampled_from(["a", "A", "/", " > ", "%2F", "\\", " "]), max_size=6).map("".join), max_size=6)
)
@example(["/docs > Api", "/Docs > Api"])
def test_whatever_a_label_asks_for_can_be_grown_at_once(labels):
    taxonomy = Taxonomy()
    for label in labels:
        with suppress(BadRecord):
            node_id, missing = resolve(taxonomy, label)
            assert grow_distinct(taxonomy, missing) == missing
            assert resolve(taxonomy, label) == (node_id, [])


def test_a_removed_node_comes_back_only_by_its_id():
    merged = edits.merge(grown("Ball/Soccer", "Ball/Football"), "Ball/Soccer", "Ball/Football")
    with pytest.raises(TaxondError, match="would take its old pages back"):
        edits.add(merged, "Soccer", ["Ball"])
    assert edits.add(merged, "Soccer", ["Ball"], "new").current("Ball/Soccer") == "Ball/Football"
    assert edits.add(merged, "Soccer", ["Ball"], "Ball/Soccer").current("Ball/Soccer") == "Ball/Soccer"


@pytest.mark.parametrize("field", ["name", "node_id", "description"])
def test_a_node_must_be_utf8(field):
    with pytest.raises(TaxondError, match="not UTF-8"):
        edits.add(Taxonomy(), **{"name": "Cafe", field: "caf\udce9"})
