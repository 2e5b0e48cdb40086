"""Pages in tables, and in fastText's lines."""

import re
from collections.abc import Iterator
from typing import Any

from taxond.inputs.files.rows import Row, identified
from taxond.inputs.files.source import Source, text_fault
from taxond.inputs.files.tables import (
    NO_VALUE,
    Table,
    find_tables,
    headerless_table,
    plain_name,
    split_list,
    whole_number,
)
from taxond.inputs.formats import NATIVE, Format
from taxond.inputs.formats.field_map import CONTENT
from taxond.inputs.formats.times import standard_time
from taxond_core.errors import BadRecord, TaxondError
from taxond_core.pages.page import Page
from taxond_core.taxonomy.paths import shown_path, split_path

# Other names for a column. The first that a table has counts, and only if no column has the field's own name.
_ALIASES = {
    "url": ("link", "address", "uri", "pageurl"),
    "text": ("content", "body"),
    "description": ("summary", "metadescription"),
    "labels": ("label", "categories", "category", "topics", "topic", "class", "subjecturis"),
    "subcategory": ("subtopic", "subclass"),
}
_FLAGS = dict.fromkeys(("true", "yes", "y", "x", "1", "1.0", "wahr", "vrai"), True)
_FLAGS |= dict.fromkeys(("false", "no", "n", "0", "0.0", "falsch", "faux"), False)
# The field of a one-hot column is this, then the label that it stands for.
_ONE_HOT = "one-hot:"
_ANNIF_CORPUS = re.compile(r'\s*+[^\t\n]++\t"?<\w+:[^\s>]+>')
_FASTTEXT_LABEL = re.compile(r"(?<![^\s,;])__label__(\S+?)(?:[,;]?(?!\S)|[,;](?=__label__))(?:\s+,(?!\S))?")


def find_page_tables(source: Source, message_format: Format) -> list[Table]:
    """The file's tables whose header names a known column."""
    labels_at, is_native = message_format.labels_at or "", message_format.name == NATIVE
    if is_native and _ANNIF_CORPUS.match(source.opening):
        return [headerless_table(source, "text", labels_at or "labels")]
    # A path such as metadata.url may also begin at a column of objects.
    paths = [*(path.partition(".")[0] for path in message_format.fields), *message_format.fields]
    fields = {plain_name(path): path for path in paths}
    aliases = {alias: field for field, names in _ALIASES.items() for alias in (field, *names) if is_native}
    one_hot = {
        spelling: _ONE_HOT + label.strip()
        for spell in (plain_name, _exact_name)
        for label in (labels_at.split(",") if "," in labels_at else ())
        if (spelling := spell(label))
    }

    def field_of(title: str) -> str | None:
        name = plain_name(title)
        if labels_at.endswith("*") and name not in fields and title.strip().lower().startswith(labels_at[:-1].lower()):
            return _ONE_HOT + title.strip()[len(labels_at) - 1 :]
        return one_hot.get(_exact_name(title)) or one_hot.get(name) or fields.get(name) or aliases.get(name)

    tables = [table for table in find_tables(source, field_of) if table.known]
    for table in tables:
        names = list(map(plain_name, table.titles))
        for field, others in _ALIASES.items():
            for spare in [name for name in (field, *others) if name in names and field_of(name) == field][1:]:
                table.fields[:] = [None if names[at] == spare else held for at, held in enumerate(table.fields)]
        if not any(field == (labels_at or "labels") or field.startswith(_ONE_HOT) for field in table.known):
            table.fields[:] = [None if held == "subcategory" else held for held in table.fields]
    return tables


def _exact_name(title: str) -> str:
    """Keeps "C" and "C++" apart."""
    return title.strip().casefold()


def read_tables(name: str, tables: list[Table], message_format: Format) -> Iterator[Row]:
    labels_at, known = message_format.labels_at, max((table.known for table in tables), key=len, default=set())
    if not known or (message_format.name == NATIVE and known.isdisjoint({*CONTENT, "gone", labels_at})):
        remedy = "add one, or name your columns in a field map for --format"
        raise TaxondError(f"{name} has no header that names a title, text, html or labels column; {remedy}")
    wanted = [] if not labels_at or {labels_at, labels_at.partition(".")[0]} & known else labels_at.split(",")
    for column in map(str.strip, wanted):
        if not any(field == _ONE_HOT + column or (_ONE_HOT in field and "*" in column) for field in known):
            raise TaxondError(f"{name} has no column {column!r}; give --labels-at one of {tables[0].titles}")
    # A workbook's other sheets count if they are like its fullest, unlike one of notes or of allowed labels.
    for table in (table for table in tables if len(table.known & known) >= min(2, len(known))):
        for line, cells in table.rows():
            try:
                if isinstance(cells, BadRecord):
                    raise cells
                for page in message_format.convert(_typed(cells, message_format)):
                    yield Row(table.name, line, identified(page))
            except BadRecord as error:
                yield Row(table.name, line, error)


def read_fasttext(source: Source) -> Iterator[Row]:
    for number, line in enumerate(source.lines(), 1):
        pieces = _FASTTEXT_LABEL.split(line)
        text, labels = " ".join(filter(None, map(str.strip, pieces[::2]))), tuple(pieces[1::2])
        if text or labels:
            yield Row(source.name, number, text_fault(line) or identified(Page(text=text, labels=labels or None)))


def _typed(cells: dict[str, Any], message_format: Format) -> dict[str, Any]:
    labels = message_format.labels_at or "labels"
    if marks := message_format.labels_at and [field for field in cells if field.startswith(_ONE_HOT)]:
        if not all(str(cells[mark]).lower() in _FLAGS for mark in marks):
            raise BadRecord("bad_label", "a label's own column must hold 0 or 1")
        cells[labels] = [mark.removeprefix(_ONE_HOT) for mark in marks if _FLAGS[cells[mark].lower()]]
    elif labels in cells:
        cells[labels] = split_list(cells[labels])
    if message_format.name != NATIVE:
        return cells
    if "subcategory" in cells and (below := split_list(cells["subcategory"])):
        if len(cells.get(labels, ())) != 1:
            raise BadRecord("bad_label", "a subcategory needs exactly one category; write whole paths instead")
        cells[labels] = [shown_path(split_path(cells[labels][0]) + split_path(name)) for name in below]
    if "fetched_at" in cells:
        cells["fetched_at"] = standard_time(cells["fetched_at"])
    if str(cells.get("url", "")).lower() in NO_VALUE:
        del cells["url"]
    if "id" in cells:
        cells["id"] = whole_number(str(cells["id"]))
    for flag in cells.keys() & ("deleted", "gone", "pinned", "undo"):
        cells[flag] = _FLAGS.get(str(cells[flag]).lower(), cells[flag])
    return cells
