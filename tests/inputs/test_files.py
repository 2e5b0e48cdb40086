"""Files of pages. They are model-written."""

import gzip
import io
import json
import tarfile
import tracemalloc
import zlib

import brotli
import pytest
import zstandard
from xopen import xopen

from sample_pages import warc_record
from taxond.inputs.files import read_rows, total_bytes
from taxond.inputs.formats import load_format
from taxond_core import limits
from taxond_core.errors import TaxondError
from taxond_core.pages.page import Page

RECORDS = [
    {"id": "a", "text": 'Crème brûlée, "à la" {maison}', "labels": ["Food", "France"]},
    {"id": "b", "text": "Comets"},
]
PAGES = [Page("a", text=RECORDS[0]["text"], labels=("Food", "France")), Page("b", text="Comets")]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
CSV = 'id,text,labels\na,"Crème brûlée, ""à la"" {maison}",Food|France\nb,Comets,\n'


def rows(path, name="taxond", labels_at=None):
    return list(read_rows(str(path), load_format(name, labels_at)))


def pages(*arguments):
    return [row.page for row in rows(*arguments)]


def outcomes(path):
    return [(row.line, row.page.id if isinstance(row.page, Page) else row.page.cause) for row in rows(path)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.jsonl", LINES),
        ("p.jsonl", ("\n" + LINES.replace("\n", "\r\n\r\n")).encode("utf-8-sig")),
        ("p.jsonl", LINES.encode("utf-16")),
        ("p.json", json.dumps(RECORDS)),
        ("p.json", json.dumps(RECORDS, indent=2)),
        ("p.json", "\n".join(json.dumps(record, indent=2) for record in RECORDS)),
        ("p.jsonl", LINES.replace("\n", "\r")),
        ("p.jsonl", LINES.replace('"b",', '"b", "title": NaN, "score": -Infinity,')),
        ("p.jsonl", LINES.replace("Comets", "Comets\\ud83d")),
        ("p.json", json.dumps([record | {"title": float("nan")} for record in RECORDS]).replace("Com", "\\ude00Com")),
        ("p.csv", CSV),
        ("p.CSV", CSV.replace("\n", "\r").encode("cp1252")),
        ("p.csv", f"My pages,,\n,,\n{CSV},,\n\n".encode("utf-8-sig")),
        (
            "p.csv",
            'sep=;\nID;Notes;Content;Category\na;x;"Crème brûlée, ""à la"" {maison}";"Food; France"\nb;;Comets\n',
        ),
        ("p.csv", CSV.replace("Food|France", "\"['Food', 'France']\"")),
        ("p.txt", 'id\ttext\tlabels\na\tCrème brûlée, "à la" {maison}\tFood|France\nb\tComets\t\n'.encode("utf-16")),
    ],
)
def test_the_same_pages_however_they_are_saved(write, monkeypatch, name, content):
    path = write(name, content)
    assert pages(path) == PAGES
    with open(path) as stdin:  # noqa: PTH123
        monkeypatch.setattr("sys.stdin", stdin)
        assert pages("-") == PAGES


def test_a_subcategory_column_continues_the_label(write):
    path = write("p.csv", "id,text,Category,Sub-Category\na,x,Food,Tea|Coffee\nb,x,Food,\nc,x,Food|Art,Tea\n")
    assert [page.labels for page in pages(path)[:2]] == [("Food > Tea", "Food > Coffee"), ("Food",)]
    assert outcomes(path)[2] == (4, "bad_label")


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compressed_files_report_progress_and_truncation(tmp_path, suffix):
    path = tmp_path / f"p.jsonl.{suffix}"
    with xopen(path, "w", threads=0) as file:
        file.write(LINES)
    sizes = []
    assert [row.page for row in read_rows(str(path), load_format("taxond"), sizes.append)] == PAGES
    assert sum(sizes) == total_bytes(str(path)) == path.stat().st_size
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(TaxondError, match="cut short or damaged"):
        rows(path)


def test_a_pipe_gives_each_record_before_the_next_arrives(monkeypatch):
    class Pipe(io.BytesIO):
        def read1(self, size=-1):
            return self.readline()

    monkeypatch.setattr("sys.stdin", stdin := io.TextIOWrapper(Pipe(LINES.encode() * 100)))
    assert next(read_rows("-", load_format("taxond"))).page == PAGES[0]
    assert stdin.buffer.tell() < len(LINES.encode())


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("p.jsonl", '{"id": "x", "te\n\n7\n' + LINES, [(1, "not_json"), (3, "wrong_type"), (4, "a"), (5, "b")]),
        (
            "p.json",
            '[\n{"id": "a",\n"text": "x"},\n{"text": 5},\n{"id": "c"',
            [(2, "a"), (4, "wrong_type"), (5, "not_json")],
        ),
        (
            "p.csv",
            'id,text\na,"two\nlines"\nb,one,too many\nc,"open\nd,fine\n',
            [(2, "a"), (4, "bad_row"), (5, "bad_row"), (6, "d")],
        ),
        ("p.json", '[\n  {"id": "x" "text": {\n    }},\n  {"id": "b", "text": "x"}\n]', [(2, "not_json"), (4, "b")]),
        ("p.tsv", 'id\ttext\na\t"Open\nb\t"Quoted" start\n', [(2, "a"), (3, "b")]),
        ("p.csv", "id,text,Fetched At\na,x,03/04/2026\nb,x,17.04.2026\n", [(2, "bad_time"), (3, "b")]),
        ("p.csv", b"\xef\xbb\xbfid,text\na,\xff\nb,x\n", [(2, "bad_encoding"), (3, "b")]),
    ],
)
def test_a_bad_row_is_reported_and_the_rest_go_on(write, name, content, expected):
    path = write(name, content)
    assert outcomes(path) == expected
    assert rows(path)[0].where == f"{path}:{expected[0][0]}"


@pytest.mark.parametrize(
    ("name", "template", "filler"),
    [
        ("p.jsonl", '{"id": "a", "text": "%s"}\n{"id": "b", "text": "x"}\n', "word "),
        ("p.csv", "id,text\na,%s\nb,x\n", "word "),
        ("p.csv", 'id,text\na,"%s"\nb,x\n', "word, " * 200 + "\n"),
    ],
    ids=["lines", "long cell", "cell of many lines"],
)
def test_an_oversized_row_is_never_held(write, monkeypatch, name, template, filler):
    monkeypatch.setattr(limits, "RECORD_BYTES", 2**16)
    size = 2**23
    path = write(name, template % (filler * (size // len(filler))))
    rows(write("imports.csv", CSV))
    tracemalloc.start()
    found = outcomes(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [outcome for _, outcome in found] == ["too_large", "b"]
    assert peak < size


def test_an_oversized_object_in_an_array_is_passed_over_up_to_a_bound(write, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 2**18)
    large, endless = (json.dumps([{"id": "a", "text": "}" * size}, RECORDS[1]]) for size in (2**19, 2**23))
    assert outcomes(write("p.json", large)) == [(1, "too_large"), (1, "b")]
    with pytest.raises(TaxondError, match="line 1 is broken or far too large"):
        rows(write("p.json", endless))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("p.csv", "a,Comets,Space\n", "no header"),
        ("p.csv", "text,Text\na,b\n", "mean the same"),
        ("p.xlsx", b"PK\x03\x04....", "save the sheet as CSV"),
        ("p.warc", "rubbish", "does not begin with a WARC record"),
        ("p.warc", warc_record("resource", "http://a.example/", b"x" * 99, "text/plain")[:-50], "cut short"),
    ],
)
def test_an_unreadable_file_names_the_cause(write, name, content, cause):
    with pytest.raises(TaxondError, match=cause):
        rows(write(name, content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(TaxondError, match=r"cannot read .*absent\.csv: No such file"):
        rows(tmp_path / "absent.csv")


def test_the_labels_column_can_be_chosen(write):
    path = write("p.csv", "id,text,category,Editor's Pick\na,Comets,news,Space|Ice\n")
    assert pages(path, "taxond", "editors pick") == [Page("a", text="Comets", labels=("Space", "Ice"))]
    with pytest.raises(TaxondError, match="no column 'section'"):
        rows(path, "taxond", "section")


def test_a_table_goes_through_a_field_map(write):
    field_map = write("map.toml", 'id = "SKU"\ntext = "Blurb"\nlabels = "Shelf"\n')
    path = write("p.csv", "sku,blurb,shelf\n7,Comets,Space|Ice\n")
    assert pages(path, field_map) == [Page("7", text="Comets", labels=("Space", "Ice"))]


def test_a_dumped_kafka_record_keeps_its_key(write):
    path = write("p.json", '{"key": "https://example.org/a", "value": null}')
    assert pages(path, "norconex") == [Page(url="https://example.org/a", gone=True)]


def test_fasttext_ids_follow_the_content_alone(write):
    first, second = pages(write("a.txt", "__label__Space __label__Ice/Dry comets fly\n\nbread rises __label__Food\n"))
    assert (first.text, first.labels, second.text, second.labels) == (
        "comets fly",
        ("Space", "Ice/Dry"),
        "bread rises",
        ("Food",),
    )
    assert pages(write("b.train", "__label__Baking bread rises\r\n"))[0].id == second.id != first.id


def test_single_files(write):
    html = '<meta charset="windows-1251"><p>Кометы</p>'
    assert pages(write("a.html", html.encode("cp1251")))[0].html == html
    assert pages(write("a.txt", "Text\nabout <b>\n"))[0].text == "Text\nabout <b>\n"
    assert pages(write("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"))[0].skipped == "not_text"


def test_folders_are_labels(write, tmp_path):
    for name, text in {
        "Space/Ice/1.txt": "comets",
        "Food/1.txt": "bread",
        "Water/1.txt": "comets",
        "2.txt": "x",
    }.items():
        write(name, text)
    write(".git/config", "hidden")
    found = pages(tmp_path)
    assert {page.text: page.labels for page in found} == {
        "comets": ("Space/Ice", "Water"),
        "bread": ("Food",),
        "x": None,
    }
    assert len({page.id for page in found}) == len(found) == 3


def test_a_folder_of_shards_is_read_as_its_files(write, tmp_path):
    write("part-0/p.jsonl.gz", gzip.compress(LINES.encode()))
    assert pages(tmp_path) == PAGES


def test_warc_and_wet(write):
    body = gzip.compress("<p>Кометы</p>".encode("cp1251"))
    headers = b"Content-Type: text/html; charset=windows-1251\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked"
    records = [
        warc_record("request", "http://a.example/", b"GET / HTTP/1.1\r\n\r\n"),
        warc_record(
            "response",
            "http://a.example/",
            b"HTTP/1.1 200 OK\r\n%s\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (headers, len(body), body),
        ),
        warc_record("response", "http://b.example/", b"HTTP/1.1 404 Not Found\r\n\r\nNo such page"),
        warc_record("response", "http://c.example/", b"HTTP/1.1 200 OK\r\nContent-Type: image/gif\r\n\r\nGIF89a"),
        warc_record("conversion", "http://d.example/", "Кометы".encode(), "text/plain"),
    ]
    when = {"fetched_at": "2026-04-17T08:30:00Z"}
    assert pages(write("a.warc.gz", b"".join(map(gzip.compress, records)))) == [
        Page(url="http://a.example/", html="<p>Кометы</p>", **when),
        Page(url="http://b.example/", skipped="http_error", **when),
        Page(url="http://c.example/", skipped="not_text", **when),
        Page(url="http://d.example/", text="Кометы", **when),
    ]


def test_curlie_gives_each_site_once_with_all_its_categories(curlie):
    comets, oils, broken = rows(curlie)
    labels = ("Science/Solar_System", "World/Deutsch")
    assert comets.page == Page(None, "http://a.example/", "Comets", '"Dirty" snowballs', labels=labels)
    assert oils.page.labels == ("Arts",)
    assert broken.where.endswith("rdf-Top-c.tsv:3")
    assert broken.page.cause == "bad_row"


def test_a_long_array_keeps_its_line_numbers(write):
    records = [{"id": str(number), "text": "wörd {" * (number % 90)} for number in range(2000)]
    assert outcomes(write("p.json", json.dumps(records, indent=1))) == [(2 + 4 * n, str(n)) for n in range(2000)]
    assert outcomes(write("p.json", json.dumps(records))) == [(1, str(n)) for n in range(2000)]


@pytest.mark.parametrize("parts", ["Comet_files", "Comet-Dateien"])
def test_what_a_browser_saves_beside_a_page_is_left_out(write, tmp_path, parts):
    for name in ("Sky/Comet.html", f"Sky/{parts}/frame.html", "Sky/site.css", "Law/Case_files/1.txt"):
        write(name, name)
    assert [page.labels for page in pages(tmp_path)] == [("Law/Case_files",), ("Sky",)]


@pytest.mark.parametrize("suffix", ["tsv", "key"])
def test_an_annif_folder_has_subjects_beside_each_text(write, tmp_path, suffix):
    write("1.txt", "comets")
    write(f"1.{suffix}", "<http://v.example/a>\tSky\n<http://v.example/b>\tIce\n")
    assert [(page.text, page.labels) for page in pages(tmp_path)] == [
        ("comets", ("http://v.example/a", "http://v.example/b"))
    ]


def test_an_unreadable_file_in_a_folder_costs_only_itself(write, tmp_path):
    write("a.csv", "price,colour\n1,red\n")
    write("b.jsonl", LINES)
    assert outcomes(tmp_path) == [(0, "bad_row"), (1, "a"), (2, "b")]


@pytest.mark.parametrize(("suffix", "top"), [("tar.xz", "pages"), ("tgz", "."), ("tar", "../up"), ("tar.bz2", "/abs")])
def test_a_tar_archive_is_read_as_its_folder(write, tmp_path, suffix, top):
    write("tree/Sky/a.txt", "comets")
    write("tree/Food/b.txt", "rye")
    (tmp_path / "tree/Sky/b.txt").hardlink_to(tmp_path / "tree/Food/b.txt")
    with xopen(path := tmp_path / f"p.{suffix}", "wb", threads=0) as file, tarfile.open(None, "w|", file) as archive:
        archive.add(tmp_path / "tree", top)
    assert pages(path) == pages(tmp_path / "tree")
    assert [row.where for row in rows(path)] == [f"{path}/Food/b.txt", f"{path}/Sky/a.txt"]


@pytest.mark.parametrize(
    ("coding", "pack"),
    [
        ("br", brotli.compress),
        ("zstd", zstandard.compress),
        ("deflate", zlib.compress),
        ("gzip, br", lambda body: brotli.compress(gzip.compress(body))),
        *((coding, bytes) for coding in ("gzip", "br", "zstd", "identity")),
    ],
)
def test_warc_bodies_in_each_coding_or_stored_decoded(write, coding, pack):
    def archive(body):
        block = f"HTTP/1.1 200 OK\r\nContent-Encoding: {coding}\r\n\r\n".encode() + pack(body)
        return write("a.warc", warc_record("response", "http://a.example/", block))

    assert pages(archive(b"<p>Comets</p>"))[0].html == "<p>Comets</p>"
    if coding == "zstd":
        assert pages(archive(b"a " * limits.RECORD_BYTES))[0].cause == "too_large"


def test_a_damaged_warc_body_is_a_bad_row(write):
    block = b"HTTP/1.1 200 OK\r\nContent-Encoding: br\r\n\r\n" + bytes(range(255, 0, -1))
    assert outcomes(write("a.warc", warc_record("response", "http://a.example/", block))) == [(1, "bad_encoding")]


@pytest.mark.parametrize(
    "before", [b"", warc_record("resource", "http://a.example/", b"x " * 2**21)], ids=["first", "later"]
)
def test_endless_warc_headers_are_refused_early(write, before):
    read = []
    with pytest.raises(TaxondError, match=r"headers of record \d are over"):
        list(read_rows(write("a.warc", before + b"WARC/1.0\r\nX: " + b"a" * 2**24), load_format("taxond"), read.append))
    assert sum(read) < len(before) + 2**22


def test_arc(write):
    def record(url, content_type, block):
        return f"{url} 0.0.0.0 20260417083000 {content_type} {len(block)}\n{block}\n"

    about = "1 0 Example\nURL IP-address Archive-date Content-type Archive-length\n"
    response = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<p>Comets"
    path = write("a.arc", record("filedesc://a.arc", "text/plain", about) + record("http://a/", "text/html", response))
    assert pages(path) == [Page(url="http://a/", html="<p>Comets", fetched_at="2026-04-17T08:30:00Z")]


def tar_of(*members):
    """Each is a name and its content, or None for a link to itself."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            member.size, member.linkname = len(content or ""), "" if content else name
            member.type = tarfile.REGTYPE if content else tarfile.LNKTYPE
            archive.addfile(member, io.BytesIO(content or b""))
    return packed.getvalue()


def test_a_tar_archive_is_read_whole_or_refused(write):
    whole = tar_of(("a.txt", b"comet"), ("b.txt", b"bread"), ("a.txt", None))
    assert [page.text for page in pages(write("p.tar", whole))] == ["comet", "bread"]
    for damaged in (whole[:1024], whole[:1100], whole[:1030] + b"X" + whole[1031:]):
        with pytest.raises(TaxondError, match="cut short or damaged"):
            rows(write("p.tar", damaged))


@pytest.mark.parametrize(
    "content",
    [
        '[\n {"id": "a", "text": "x"},\n',
        '[{"id": "a", "text": "x"}',
        '[{"id": "a", "text": "x"},\n{"id": "b", "text": "b "x" "},\n {"id": "c", "text": "x"}]',
    ],
)
def test_an_array_that_cannot_be_read_to_its_end_is_an_error(write, content):
    found = read_rows(write("p.json", content), load_format("taxond"))
    assert next(found).page.id == "a"
    with pytest.raises(TaxondError, match="cut short or damaged"):
        list(found)
