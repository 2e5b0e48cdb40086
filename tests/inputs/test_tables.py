"""Pages in CSV, TSV, workbooks, Parquet and fastText's lines. They are model-written."""

import csv
import gzip
import io
import json
import sys
from datetime import datetime
from pathlib import Path

import pyarrow
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from taxond.inputs.files import read_rows, total_bytes
from taxond.inputs.files.tables import split_list
from taxond.inputs.formats import load_format
from taxond_core.errors import TaxondError
from taxond_core.pages.page import Page, read_page


def pages(path, name="taxond", labels_at=None):
    return [row.page for row in read_rows(path, load_format(name, labels_at))]


def labelled(*arguments):
    return [(page.text, page.labels) for page in pages(*arguments)]


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        ("['Sky' 'Deep space'\n 'Optics']", ["Sky", "Deep space", "Optics"]),
        ('["Caf\\u00e9", "a \\"b\\", c", "[x]"]', ["Café", 'a "b", c', "[x]"]),
        ("""["Children's", 'It\\'s "x"']""", ["Children's", 'It\'s "x"']),
        ("[Sky, Deep space, 3 D]", ["Sky", "Deep space", "3 D"]),
        ('{Sky,"Deep, space"}', ["Sky", "Deep, space"]),
        ("('Sky',)", ["Sky"]),
        ('c("Sky", "Optics")', ["Sky", "Optics"]),
        ("[ 3 17]", ["3", "17"]),
        ("[3, 17]", ["3", "17"]),
        ("[]", []),
        ("<http://v.example/a> <urn:b>", ["http://v.example/a", "urn:b"]),
        ("http://v.example/a http://v.example/b", ["http://v.example/a", "http://v.example/b"]),
        ("http://v.example/a|http://v.example/b", ["http://v.example/a", "http://v.example/b"]),
        ("(Other)", ["(Other)"]),
        ("[Old] Books, maps [rare]", ["[Old] Books, maps [rare]"]),
    ],
)
def test_lists_as_programs_print_them(cell, items):
    assert split_list(cell) == items


def test_a_list_of_objects_is_no_list_of_labels(write):
    assert pages(write("p.csv", "text,labels\nx,[{'name': 'Sky'}]\n"))[0].cause == "bad_label"


def test_stray_quotes_in_tsv_are_characters(write):
    rows = [('"Saturn rises', "Sky"), ("Knead", "Food"), ('A mirror of 8"', "Sky"), ('"Goal', 'Big 12"'), ("End", "X")]
    path = write("p.tsv", "text\tlabel\n" + "".join(f"{text}\t{label}\n" for text, label in rows))
    assert labelled(path) == [(text, (label,)) for text, label in rows]


def test_a_well_quoted_row_after_a_stray_quote_stays_whole(write):
    found = pages(write("p.csv", 'id,text\na,"open\nb,fine\nc,"two\nlines"\n'))
    assert (found[0].cause, found[1:]) == ("bad_row", [Page("b", text="fine"), Page("c", text="two\nlines")])


@settings(deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(st.text("ab é\n\"',;|", min_size=1).map(lambda text: f"x{text}x"), max_size=5), st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_is_read_back(write, texts, separator):
    rows = [("id", "text", "label"), *((number, text, "A") for number, text in enumerate(texts))]
    csv.writer(content := io.StringIO(), delimiter=separator).writerows(rows)
    assert labelled(write("p.csv", content.getvalue())) == [(text, ("A",)) for text in texts]


def test_one_damaged_line_leaves_the_others_in_utf_8(write):
    found = pages(write("p.csv", "id,text\na,Crème\n".encode() + b"b,caf\xe9\n" + "c,brûlée\n".encode()))
    assert [getattr(page, "text", None) or page.cause for page in found] == ["Crème", "bad_encoding", "brûlée"]


def test_a_page_in_a_cell_does_not_name_the_files_encoding(write):
    html = "<meta charset=koi8-r>Crème brûlée à la maison"
    assert pages(write("p.csv", f"id,html\na,{html}\n".encode("cp1252")))[0].html == html


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.csv", "id,text,label\n1,comets,Sky\n2,rye,Food\n1.0,comets,Ice\n"),
        ("p.csv", "text,label\ncomets,Sky\nrye,Food\ncomets,Ice\n"),
        ("p.txt", "__label__Sky comets\n__label__Food rye\n__label__Ice comets\n"),
    ],
)
def test_a_row_for_each_label(write, name, content):
    assert dict(labelled(write(name, content))) == {"comets": ("Sky", "Ice"), "rye": ("Food",)}


def test_a_later_time_or_a_deletion_starts_the_labels_anew(write):
    rows = "a,Sky,2026-01-01,\na,Ice,2026-02-01,\nb,Sky,,\nb,,,yes\nb,Ice,,\n"
    found = pages(write("p.csv", f"id,label,fetched_at,deleted\n{rows}"))
    assert [page.labels for page in found] == [("Sky",), ("Ice",), ("Sky",), None, ("Ice",)]


@pytest.mark.parametrize(("titles", "labels_at"), [("Sky,Ice", "Sky, Ice"), ("label_Sky,label_Ice", "label_*")])
def test_one_hot_columns(write, titles, labels_at):
    path = write("p.csv", f"text,{titles}\ncomets,1,1.0\nfrost,False,True\nrye,0,\nodd,2,0\n")
    *found, odd = pages(path, "taxond", labels_at)
    assert [page.labels for page in found] == [("Sky", "Ice"), ("Ice",), ()]
    assert odd.cause == "bad_label"


def test_a_misspelled_one_hot_column_is_named(write):
    with pytest.raises(TaxondError, match="no column 'Ise'"):
        pages(write("p.csv", "text,Sky,Ice\ncomets,1,1\n"), "taxond", "Sky,Ise")


@pytest.mark.parametrize("between", [", ", ",", " , ", ";", " "])
def test_commas_between_fasttext_labels(write, between):
    path = write("p.txt", f"__label__sky{between}__label__a,b , Comets, at last\n")
    assert labelled(path) == [("Comets, at last", ("sky", "a,b"))]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.tsv", "Comets\t<http://v.example/a> <http://v.example/b>\n"),
        ("c.csv", "text,subject_uris\nComets,<http://v.example/a> <http://v.example/b>\n"),
        ("c.jsonl", json.dumps({"text": "Comets", "subjects": [{"uri": f"http://v.example/{n}"} for n in "ab"]})),
    ],
)
def test_annif_corpora(write, name, content):
    assert labelled(write(name, content)) == [("Comets", ("http://v.example/a", "http://v.example/b"))]


def test_a_workbook_gives_the_pages_of_its_like_sheets(workbook):
    path = workbook(
        Notes=[["Description"], ["What this file is"]],
        March=[["Pages"], [], ["ID", "Text", "Label", "Fetched at"], [7, "Comets", 2, datetime(2026, 4, 3)], []],
        April=[["Text", "Category", "Id"], ["Rye", "Food|Baking", "b"]],
    )
    comets, rye = read_rows(path, load_format("taxond"))
    assert (comets.where, rye.where) == (f"{path}[March]:4", f"{path}[April]:2")
    assert comets.page == Page("7", text="Comets", labels=("2",), fetched_at="2026-04-03")
    assert rye.page == Page("b", text="Rye", labels=("Food", "Baking"))


def test_a_failed_formula_is_no_label(write, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "p.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["text", "label"])
        sheet.write(1, 0, "comets")
        sheet.write_formula(1, 1, "=NA()", None, "#N/A")
    assert pages(str(path))[0].cause == pages(write("p.csv", "text,label\ncomets,#REF!\n"))[0].cause == "bad_row"


def test_a_merged_cell_labels_each_of_its_rows(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "p.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 1, ["text", "comets", "stars"])
        sheet.write(0, 0, "label")
        sheet.merge_range(1, 0, 2, 0, "Sky")
    assert labelled(str(path)) == [("comets", ("Sky",)), ("stars", ("Sky",))]


def test_parquet_with_typed_columns(parquet):
    path = parquet(
        score=[0.5, 0.25],
        id=[1, 2],
        Text=["Comets", "Rye"],
        title=[None, "Bread"],
        labels=[["Sky", "A|B"], None],
        fetched_at=pyarrow.array([1776414600_000000001, None], pyarrow.timestamp("ns", "Europe/Berlin")),
    )
    assert pages(path) == [
        Page("1", text="Comets", labels=("Sky", "A|B"), fetched_at="2026-04-17 08:30:00"),
        Page("2", title="Bread", text="Rye"),
    ]


def test_parquet_through_a_preset_with_nested_columns(parquet):
    path = parquet(text=["Comets"], metadata=[{"url": "http://a.example/"}], tags=[[{"name": "Sky"}, {"name": "Ice"}]])
    reading = read_page(pages(path, "datatrove", "tags.name")[0])
    assert (reading.id, reading.text, reading.labels) == ("http://a.example/", "Comets", ("Sky", "Ice"))


@pytest.mark.parametrize("kind", ["parquet", "workbook"])
def test_binary_tables_piped_packed_and_cut_short(parquet, workbook, write, monkeypatch, kind):
    path = Path(parquet(text=["Comets"]) if kind == "parquet" else workbook(Pages=[["text"], ["Comets"]]))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert labelled("-") == labelled(write(f"{path.name}.gz", gzip.compress(path.read_bytes()))) == [("Comets", None)]
    with pytest.raises(TaxondError, match=r"cut short|no workbook"):
        pages(write(path.name, path.read_bytes()[:-30]))


def test_a_parquet_row_group_is_never_held_whole(parquet):
    path = parquet(id=range(20_000), text=[f"{number} {hash(str(number))}" * 100 for number in range(20_000)])
    before, held, progress = pyarrow.total_allocated_bytes(), 0, []
    for _ in read_rows(path, load_format("taxond"), progress.append):
        held = max(held, pyarrow.total_allocated_bytes() - before)
    assert held < 10_000_000
    assert 0.99 * total_bytes(path) < sum(progress) <= total_bytes(path)


def test_parquet_without_its_extra_names_the_remedy(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(TaxondError, match=r"pip install .*\[parquet\]"):
        pages(write("p.parquet", b"PAR1...."))


def test_a_missing_url_does_not_join_pages(write):
    *failed, comet, bread = pages(write("t.csv", "url,text,labels\n#N/A,a,A\n,#REF!,B\nNA,comet,Sky\nNA,bread,Food\n"))
    assert [error.cause for error in failed] == ["bad_row"] * 2
    assert (comet.url, comet.labels, bread.url, bread.labels) == (None, ("Sky",), None, ("Food",))


def test_a_subcategory_without_its_category_is_a_bad_row(write):
    first, second = pages(write("t.csv", "text,category,subcategory\ncomet,Sky,Ice\nbread,,Baking\n"))
    assert (first.labels, second.cause) == (("Sky > Ice",), "bad_label")
    assert labelled(write("t.csv", "text,subtopic\ncomet,Ice\n")) == [("comet", None)]


def test_label_columns_may_be_many_and_differ_only_in_signs(write):
    assert labelled(write("t.csv", "text,C,C++,C#\nx,0,1,0\n"), "taxond", "C,C++,C#") == [("x", ("C++",))]
    header = ",".join(f"label_topic number {number}" for number in range(1500))
    wide = write("t.csv", f"text,{header}\nx,{'0,' * 1499}1\n")
    assert labelled(wide, "taxond", "label_*") == [("x", ("topic number 1499",))]


def test_binary_ids_stay_apart(parquet):
    assert len({page.id for page in pages(parquet(id=[b"\xff", b"\xfe"], text=["a", "b"]))}) == 2
