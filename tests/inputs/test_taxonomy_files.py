"""Taxonomy files. They are model-written."""

import io
from pathlib import Path

import pytest

from taxond.inputs.taxonomies import read_taxonomy, write_taxonomy
from taxond_core.errors import TaxondError
from taxond_core.taxonomy import Node, Taxonomy
from taxond_core.taxonomy.labels import resolve

PATHS = {("Arts",), ("Arts", "History"), ("Arts", "TV/Film"), ("Science",), ("Science", "History")}
TURTLE = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix : <http://example.org/> .
:scheme a skos:ConceptScheme ; skos:prefLabel "Everything"@en .
:ice skos:prefLabel "Ice"@en, "Eis"@de ; skos:narrower :comet .
:space skos:prefLabel "Space"@en-GB .
:comet skos:prefLabel "Comet"@en, "Komet"@de ; skos:broader :space, :ice ;
    skos:altLabel "Dirty snowball"@en, "Schweifstern"@de ; skos:definition "Has a tail"@en .
:old skos:prefLabel "Old"@en ; <http://www.w3.org/2002/07/owl#deprecated> true .
"""
RDF = """<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE rdf:RDF [{entities}]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:skos="http://www.w3.org/2004/02/skos/core#">
<skos:Concept rdf:about="&ex;ice"><skos:prefLabel xml:lang="fr">Glace</skos:prefLabel><skos:narrower>
<skos:Concept rdf:about="&ex;comet"><skos:prefLabel xml:lang="fr">Comète</skos:prefLabel></skos:Concept>
</skos:narrower></skos:Concept></rdf:RDF>"""


def paths(taxonomy):
    return {taxonomy.path(node_id) for node_id in taxonomy.nodes}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.txt", "# Topics\nArts/History\n\n/Arts/TV\\/Film/\nScience / History\nArts\n"),
        ("t.txt", "Arts > History\r\nArts > TV/Film\r\nScience > History\r\n".encode("utf-16")),
        (
            "t.txt",
            "# Version: 1\n1 - Arts\n2 - Arts > History\n3 - Arts > TV/Film\n4 - Science\n5 - Science > History\n",
        ),
        ("t.csv", "Path,Description\nArts > History,Old\nArts > TV/Film,\nScience > History,\n"),
        ("t.md", "- Arts -> History\n- Arts -> TV/Film\n- Science → History\n"),
        ("t.md", "Here it is:\n\n```text\nArts>History\nArts>TV/Film\nScience>History\n```\nEnjoy!\n"),
        ("t.md", "```csv\npath,description\nArts > History,\nArts > TV/Film,\nScience > History,\n```\n"),
        (
            "t.tsv",
            "IAB Code\tTier\tIAB Category\nIAB1\tTier 1\tArts\nIAB1-1\tTier 2\tHistory\nIAB1-2\tTier 2\tTV/Film\n"
            "IAB10\tTier 1\tScience\nIAB10-1\tTier 2\tHistory\n",
        ),
        ("t.csv", "code,name\n1,Arts\n1.1,Arts > History\n1.2,Arts > TV/Film\n2,Science\n2.1,Science > History\n"),
        (
            "t.csv",
            "id,parent,name,tier 1,tier 2\n1,1,Arts,Arts,\n2,2,History,Arts,History\n3,1,TV/Film,Arts,TV/Film\n"
            "4,,Science,Science,\n5,5,History,Science,History\n",
        ),
        ("t.csv", "id,parent,name\n1,1,Arts\n2,1,History\n3,1,TV/Film\n4,4,Science\n5,4,History\n"),
        ("t.txt", "Category,Sub-category\nArts,History\nArts,TV/Film\nScience,History\n"),
        ("t.csv", "Level 1;Level 2\nArts;History\nArts;TV/Film\nScience;History\n"),
        ("t.csv", "id,parent_id,name\n2,1.0,History\n1,0,Arts\n3,1.0,TV/Film\n4,NULL,Science\n5,4.0,History\n,,\n"),
        (
            "t.tsv",
            "Relational ID System\t\t\tTiers\nUnique ID\tParent\tName\tTier 1\tTier 2\n1\t\tArts\tArts\t\n"
            "2\t1\tHistory\tWrong\tHistory\nX3\t1\tTV/Film\tArts\tTV/Film\n4\t\tScience\tScience\t\n5\t4\tHistory\t\t\n",
        ),
    ],
)
def test_one_tree_in_every_layout(write, name, content):
    taxonomy = read_taxonomy(write(name, content))
    assert taxonomy.imported
    assert (paths(taxonomy), len(taxonomy)) == (PATHS, len(PATHS))
    assert taxonomy.path(resolve(taxonomy, "Arts/TV/Film")[0]) == ("Arts", "TV/Film")


@pytest.mark.parametrize("content", ["name,parent,uri\nA,,urn:a\nB,A,urn:b\n", "name,uri\nA,urn:a\nA > B,urn:b\n"])
def test_a_uri_column_does_not_flatten_a_hierarchy(write, content):
    assert paths(read_taxonomy(write("t.csv", content))) == {("A",), ("A", "B")}


def test_ids_come_from_the_file_or_else_the_path(write):
    assert list(read_taxonomy(write("t.txt", "7 - A\n9 - A > B\n")).nodes) == ["7", "9"]
    assert list(read_taxonomy(write("t.csv", "id,parent,name\n7.0,,A\n9.0,7.0,B\n")).nodes) == ["7", "9"]
    assert list(read_taxonomy(write("t.csv", "id,parent,name\n7.0,,A\n7.1,7.0,B\n")).nodes) == ["7.0", "7.1"]
    assert list(read_taxonomy(write("t.txt", "A > B\nA/B\n")).nodes) == ["A", "A/B", "A%2FB"]


@pytest.mark.parametrize("rows", ["c,a|b,Comet,x; y\n", "c,a,Comet,x\nc,b,Comet,y\n"])
def test_several_parents_in_a_table(write, rows):
    taxonomy = read_taxonomy(write("t.csv", f"id,parent,name,synonyms\na,,Ice,\nb,,Space,\n{rows}"))
    assert taxonomy.nodes["c"] == Node("c", "Comet", ("a", "b"), ("x", "y"))


def test_turtle_in_each_language(write):
    path, base = write("t.ttl", TURTLE), "http://example.org/"
    comet = Node(f"{base}comet", "Comet", (f"{base}ice", f"{base}space"), ("Dirty snowball",), "Has a tail")
    assert read_taxonomy(path).nodes[comet.id] == comet
    assert paths(read_taxonomy(path, "de")) == {("Eis",), ("Eis", "Komet"), ("Space",)}
    with pytest.raises(TaxondError, match="--language one of de, en"):
        read_taxonomy(path, "fi")


def test_rdf_xml_in_its_only_language(write):
    path = write("t.rdf", RDF.format(entities='<!ENTITY ex "http://example.org/">'))
    assert paths(read_taxonomy(path)) == {("Glace",), ("Glace", "Comète")}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "id,parent,name\na,b,A\nb,a,B\n", "'[ab]' is its own ancestor"),
        ("t.csv", "id,parent,name\na,z,A\n", "'a' .* parent 'z', which is missing"),
        ("t.csv", "id,parent,name\na,,A\na,,B\n", "names both 'A' and 'B'"),
        ("t.csv", "id,parent,name\na,,A\nb,a,\n", r"t\.csv:3: the row has no id or no name"),
        ("t.csv", "id,mother,name\na,,A\nb,a,B\n", "no parent column.*mother"),
        ("t.csv", "Tier 1,Tier 2\nA,B\n,C\n", "level above 'C' is empty"),
        ("t.csv", "1,,Arts\n2,1,History\n", "no header"),
        ("t.txt", "Arts\n  History\n", "indented outline"),
        ("t.md", "- Arts\n  - History\n", "indented outline"),
        ("t.txt", "Arts,History\nArts,Film\n", "no list of paths"),
        ("t.html", "<html><title>Arts</title>\n</html>", "no list of paths"),
        ("t.txt", "Arts/History\nARTS/Film\n", "both 'Arts' and 'ARTS'"),
        ("t.csv", "Tier 1,Tier 2\nArts,Film\nArts,film\n", "both 'Arts > Film' and 'Arts > film'"),
        ("t.txt", "\n", "no nodes"),
        ("t.jsonl", '{"id": "a"}', r"t\.jsonl:1: not a node"),
        ("t.ttl", TURTLE[:-20], "not valid Turtle"),
        ("t.rdf", RDF.format(entities='<!ENTITY ex SYSTEM "other.txt">'), "XML entities"),
        ("t.rdf", RDF.format(entities='<!ENTITY a "x"><!ENTITY ex "&a;&a;">'), "XML entities"),
    ],
)
def test_faults_are_named(write, name, content, cause):
    with pytest.raises(TaxondError, match=cause):
        read_taxonomy(write(name, content))


def test_curlie_ids_are_the_labels_of_its_sites(curlie):
    nodes = read_taxonomy(curlie).nodes
    assert list(nodes) == ["Science", "Science/Solar_System", "Arts", "World", "World/Deutsch"]
    assert nodes["Science/Solar_System"] == Node(
        "Science/Solar_System", "Solar System", ("Science",), (), "Sun and planets"
    )


def test_an_export_imports_to_the_same_nodes(write):
    nodes = [
        Node("007", "=1+1"),
        Node("b", "TV/Film > 电影"),
        Node("c", "C", ("b", "007"), ("x|y", "z"), 'Two\n"lines"'),
    ]
    write_taxonomy(Taxonomy(nodes), stream := io.StringIO())
    assert list(read_taxonomy(write("export", stream.getvalue())).nodes.values()) == nodes


def test_a_path_object(write):
    assert paths(read_taxonomy(Path(write("t.txt", "A > B")))) == {("A",), ("A", "B")}


def test_workbooks_and_parquet(workbook, parquet):
    rows = [[1, None, "Arts"], [2, 1, "History"], [3, 1, "TV/Film"], [4, None, "Science"], [5, 4, "History"]]
    taxonomy = read_taxonomy(workbook(About=[["Title"]], Nodes=[["Topics"], ["ID", "Parent", "Name"], *rows]))
    assert (paths(taxonomy), list(taxonomy.nodes)) == (PATHS, list("12345"))
    assert paths(read_taxonomy(workbook(Paths=[[" > ".join(path)] for path in PATHS]))) == PATHS
    ids, parents, names = zip(*rows, strict=True)
    assert read_taxonomy(parquet(id=ids, parent=parents, name=names)).nodes == taxonomy.nodes
    assert read_taxonomy(parquet(id=ids, parents=[[p] for p in parents], name=names)).nodes == taxonomy.nodes
    with pytest.raises(TaxondError, match="only parents and synonyms may be lists"):
        read_taxonomy(parquet(id=ids, name=[[name] for name in names]))


def test_annif_vocabularies(write):
    nodes = [Node("http://v.example/a", "TV/Film"), Node("http://v.example/b", "Comets")]
    listed = write("v.tsv", "<http://v.example/a>\tTV/Film\t79\n<http://v.example/b>\tComets\n")
    rows = "http://v.example/a,79,,TV/Film\nhttp://v.example/b,,Kometen,Comets\n"
    table = write("v.csv", f"uri,notation,label_de,label_en\n{rows}")
    assert list(read_taxonomy(listed).nodes.values()) == list(read_taxonomy(table).nodes.values()) == nodes
    assert paths(read_taxonomy(table, "de")) == {("TV/Film",), ("Kometen",)}


def test_concepts_that_are_no_nodes_give_way_to_their_parents(write):
    more = """
    :old skos:broader :unnamed . :unnamed a skos:Concept ; skos:broader :space, :old, :elsewhere .
    :moon skos:prefLabel "Moon"@en ; skos:broader :old, :moon .
    :sun a skos:Concept ; <http://www.w3.org/2000/01/rdf-schema#label> "Sun"@en ; skos:broader :elsewhere .
    """
    found = paths(read_taxonomy(write("t.ttl", TURTLE + more)))
    assert found == {("Ice",), ("Ice", "Comet"), ("Space",), ("Space", "Moon"), ("Sun",)}


def test_skos_xl(write):
    content = """@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
    <urn:c> xl:prefLabel <urn:de>, <urn:en> ; xl:altLabel [ xl:literalForm "Snowball"@en ] .
    <urn:de> xl:literalForm "Komet"@de . <urn:en> xl:literalForm "Comet"@en ."""
    assert list(read_taxonomy(write("t.ttl", content)).nodes.values()) == [Node("urn:c", "Comet", (), ("Snowball",))]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "Level 1,Level 2,Topic\nArts,History,Rome\n", "rename 'Topic' to 'level 3'"),
        ("t.csv", "Parent Category,Subcategory\nArts,History\n", "to 'level 1'"),
        ("t.csv", "Main Category,Subcategory,Description\nArts,History,x\n", "to 'level 1'"),
        ("t.csv", "Path,Name\nArts,Rome\nArts,Greece\n", "t.csv:3: 'Rome' and 'Greece' have one path"),
        ("t.csv", "id,name,parent name\n1,Arts,\n2,History,Arts\n3,TV/Film,Arts\n", "has no parent column"),
        ("t.csv", "id,parent,name\n1,,Arts\n2,1,#REF!\n", "t.csv:3: #REF! is a failed formula"),
        ("t.json", '[\n {"id": "1", "name": "Arts"},\n', "cut short"),
    ],
)
def test_a_file_that_would_lose_nodes_is_refused(write, name, content, message):
    with pytest.raises(TaxondError, match=message):
        read_taxonomy(write(name, content))


def test_rdf_is_refused_wherever_it_is_cut(write):
    whole = RDF.format(entities='<!ENTITY ex "http://example.org/">')
    assert len(read_taxonomy(write("t.rdf", whole))) == 2
    for end in range(0, len(whole), 7):
        with pytest.raises(TaxondError):
            read_taxonomy(write("t.rdf", whole[:end]))


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("t.csv", "\npath\nArts/Film\n", {"Arts", "Arts|Film"}),
        ("t.csv", "My topics\n\npath\nArts/Film\n", {"Arts", "Arts|Film"}),
        ("t.txt", "Arts/Film\nPath\n", {"Arts", "Arts|Film", "Path"}),
        ("t.txt", "A/B\nA/C\nName, Description\n", {"A", "A|B", "A|C", "Name, Description"}),
        ("t.csv", "id,name\n1,Arts\n2,Food\n3,TV/Film\n", {"Arts", "Food", "TV/Film"}),
        ("t.csv", "id,name\n1,Arts\n2,Food\n3,Arts/Film\n", {"Arts", "Food", "Arts|Film"}),
        ("t.csv", "Name,Tier 1,Tier 2\nArts,Arts,\nFilm,Arts,Film\n", {"Arts", "Arts|Film"}),
    ],
)
def test_headers_names_and_paths_are_told_apart(write, name, content, expected):
    assert set(map("|".join, paths(read_taxonomy(write(name, content))))) == expected


def test_a_sheet_of_paths_may_have_a_title_and_numbers(workbook):
    assert paths(read_taxonomy(workbook(one=[["My topics"], [], ["Path"], [2020]]))) == {("2020",)}
    assert paths(read_taxonomy(workbook(one=[["Arts"], [2020]]))) == {("Arts",), ("2020",)}
