"""Searching and summing over the taxonomy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from taxond.directory.rows import node_hash
from taxond.http.node_index import NodeIndex, Tally
from taxond.http.node_search import NodeSearch
from taxond_core.taxonomy import Node, Taxonomy
from taxond_core.taxonomy.labels import grow_for

PATHS = [
    "Databases/MongoDB",
    "Web/Google",
    "Programming_Languages/Polars/Libraries/Go",
    "Programming_Languages/Go/Logging",
    "Programming_Languages/C",
    "Programming_Languages/C++",
    "Loisirs/Cafés",
    "体育/足球比赛",
]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("go", "Programming_Languages/Go"),
        ("Programming_Languages › Go", "Programming_Languages/Go"),
        ("programming languages/go/log", "Programming_Languages/Go/Logging"),
        ("c", "Programming_Languages/C"),
        ("C++", "Programming_Languages/C++"),
        ("CAFES", "Loisirs/Cafés"),
        ("ongo", "Databases/MongoDB"),
        ("比赛", "体育/足球比赛"),
        ("483", "483"),
        ("web go logging", None),
        ("/ ›", None),
    ],
)
def test_the_node_that_is_meant_comes_first(text, first):
    index = NodeIndex(Taxonomy([Node("483", "Sports")]))
    search = NodeSearch(index)
    for path in PATHS:
        grow_for(index.taxonomy, (path,))
        index.follow_growth()
        found = search.find(text)
    assert (index.nodes[found[0]].id if len(found) else None) == first


@given(st.data())
def test_a_branch_counts_each_group_once(data):
    ids = [f"n{number}" for number in range(data.draw(st.integers(1, 8)))]
    parents = [data.draw(st.sets(st.sampled_from(ids[:at]), max_size=3)) if at else () for at in range(len(ids))]
    nodes = map(Node, ids, ids, map(tuple, map(sorted, parents)), strict=True)
    taxonomy = Taxonomy(nodes, {"merged": ids[-1], "deleted": None})
    groups = data.draw(st.lists(st.sets(st.sampled_from([*ids, "merged", "deleted"])), max_size=8))
    hashes = np.array([node_hash(node) for group in groups for node in group], np.uint64)
    numbers = np.array([number for number, group in enumerate(groups) for _ in group], np.int32)
    index = NodeIndex(taxonomy)
    index.follow_growth()
    for below in (False, True):
        branches = [set(taxonomy.descendants(node) if below else [node]) for node in ids]
        expected = [[sum(not b.isdisjoint(map(taxonomy.current, group)) for group in groups)] for b in branches]
        assert index.sums(ids, below, Tally(hashes, numbers, np.ones((len(groups), 1), int))) == expected
