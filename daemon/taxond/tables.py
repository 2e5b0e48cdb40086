"""The table of pages and their nodes, which `export` and `classify --output` write."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from taxond.atomic import written_whole
from taxond_core.errors import TaxondError
from taxond_core.extras import needs_extra

if TYPE_CHECKING:
    from taxond_core.ranking.answers import Placement

_SHEET_ROWS = 1_048_576
_ROW_GROUP_ROWS = 20_000
_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\ufffe\uffff]")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")


class TableRow(NamedTuple):
    id: str
    url: str | None
    title: str | None
    status: str
    node: str | None = None
    path: str | None = None
    probability: float | None = None


Write = Callable[[Iterable[TableRow]], None]


def page_rows(
    page_id: str, url: str | None, title: str | None, status: str, nodes: Sequence[Placement]
) -> list[TableRow]:
    """A row for each node. A page with no node gets one row, so that the table leaves no page out."""
    page = page_id, url, title or None, status
    return [TableRow(*page, node.id, " > ".join(node.path), node.probability) for node in nodes] or [TableRow(*page)]


@contextmanager
def table_writer(path: Path) -> Iterator[Write]:
    """Yields the function that adds rows. The suffix picks the format. The file appears if the block ends well."""
    if (writer := _WRITERS.get(path.suffix.lower())) is None:
        raise TaxondError(f"the name {path} does not say which table to write; end it in one of {', '.join(_WRITERS)}")
    with written_whole(path) as draft, writer(draft) as write:
        yield write


@contextmanager
def _json_lines(path: Path) -> Iterator[Write]:
    encoder = msgspec.json.Encoder()
    with path.open("wb") as file:
        yield lambda rows: file.writelines(encoder.encode(row._asdict()) + b"\n" for row in rows)


@contextmanager
def _csv(path: Path) -> Iterator[Write]:
    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = _CONTROL_CHARACTERS.sub(" ", value)
        # CSV has no types. An apostrophe is the one way to tell a spreadsheet that this is no formula.
        return "'" + text if _FORMULA.match(text) else text

    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(TableRow._fields)
        yield lambda rows: table.writerows(map(cell, row) for row in rows)


@contextmanager
def _parquet(path: Path) -> Iterator[Write]:
    with needs_extra("parquet", "writing Parquet"):
        import pyarrow
        import pyarrow.parquet

    schema = pyarrow.schema([(name, "float64" if name == "probability" else "string") for name in TableRow._fields])
    group: list[TableRow] = []

    def flush() -> None:
        if group:
            file.write_table(pyarrow.table(list(zip(*group, strict=True)), schema=schema))
            group.clear()

    def write(rows: Iterable[TableRow]) -> None:
        for row in rows:
            group.append(row)
            if len(group) == _ROW_GROUP_ROWS:
                flush()

    with path.open("wb") as stream, pyarrow.parquet.ParquetWriter(stream, schema, compression="zstd") as file:
        yield write
        flush()


@contextmanager
def _xlsx(path: Path) -> Iterator[Write]:
    with needs_extra("xlsx", "writing xlsx"):
        import xlsxwriter

    book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True})
    sheet, line = _add_sheet(book), 1

    def write(rows: Iterable[TableRow]) -> None:
        nonlocal sheet, line
        for row in rows:
            if line == _SHEET_ROWS:
                sheet, line = _add_sheet(book), 1
            for column, value in enumerate(row):
                if isinstance(value, str):
                    sheet.write_string(line, column, _CONTROL_CHARACTERS.sub(" ", value))
                elif value is not None:
                    sheet.write_number(line, column, value)
            line += 1

    yield write
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise TaxondError(f"cannot write {path.name}: {error}") from None


def _add_sheet(book: Any) -> Any:
    earlier = len(book.worksheets())
    sheet = book.add_worksheet(f"pages {earlier + 1}" if earlier else "pages")
    for column, width in enumerate((40, 40, 40, 10, 30, 40, 11)):
        sheet.set_column(column, column, width)
    sheet.freeze_panes(1, 0)
    sheet.write_row(0, 0, TableRow._fields, book.add_format({"bold": True}))
    return sheet


_WRITERS: dict[str, Callable[[Path], AbstractContextManager[Write]]] = {
    ".csv": _csv,
    ".jsonl": _json_lines,
    ".parquet": _parquet,
    ".xlsx": _xlsx,
}
