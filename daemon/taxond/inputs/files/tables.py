"""Tables as people save them, in CSV, TSV, workbooks or Parquet: with titles above the header, and empty rows."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from taxond.inputs.files.cells import Cells, delimited_rows, parquet_rows, read_sheets
from taxond.inputs.files.source import Source
from taxond_core.errors import BadRecord, TaxondError

# What databases and data frames write where there is no value, in small letters.
NO_VALUE = {"0", "-1", "-", "null", "none", "n/a", "na", "nan", "\\n"}
_LINES_ABOVE_HEADER, _HEADER_CHARACTERS = 30, 60_000
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_ITEM = re.compile(rf"{_QUOTED}|[\d.]++(?=\s++[\d.]++(?!\S))|[^\s,][^,]*")
_BRACKETED = re.compile(rf"(?:\[|\{{|c?\((?=['\"]))((?:{_QUOTED}|[^\[\]{{}})\\])*+)[\]}})]")
_NESTED_LIST = re.compile(r"\[[\[{]")
_FAILED_FORMULA = re.compile(r"#(?:N/A|NAME\?|[A-Z/0]+!)")
_URIS = re.compile(r"(?:(?:<\w+:[^\s<>]+>|https?://[^\s|;]++)\s*+)++")


class Table(NamedTuple):
    name: str
    line: int
    titles: list[str]
    # The field that each column holds, if it is a known one.
    fields: list[str | None]
    cells: Cells
    # The lines above the header.
    above: Sequence[str] = ()

    @property
    def known(self) -> set[str]:
        return {field for field in self.fields if field}

    def rows(self) -> Iterator[tuple[int, dict[str, Any] | BadRecord]]:
        """Each row's first line, and its cells that are not empty by field."""
        width = len(self.titles)
        twins = [self.titles[at] for at, field in enumerate(self.fields) if field and self.fields.count(field) > 1]
        if twins:
            raise TaxondError(f"{self.name}:{self.line}: the columns {twins} mean the same; rename or remove one")
        for line, cells in self.cells:
            if isinstance(cells, BadRecord):
                yield line, cells
            elif len(cells) > width and "".join(cells[width:]).strip():
                yield line, BadRecord("bad_row", f"{len(cells)} cells under {width} columns; quote the separators")
            elif cells != self.titles and cells != ["```"]:
                pairs = zip(self.fields, cells, strict=False)
                row = {field: text for field, cell in pairs if field and (text := _text(cell))}
                if failed := [text for text in row.values() if _is_failed_formula(text)]:
                    yield line, BadRecord("bad_row", f"{failed[0]} is a failed formula; mend or empty the cell")
                elif row:
                    yield line, row


def find_tables(source: Source, field_of: Callable[[str], str | None]) -> list[Table]:
    """The file's table, or one for each sheet. Its header is the early line in which `field_of` knows most titles."""

    def best(name: str, headers: Iterable[tuple[int, list[str], Cells]], lines: Sequence[str] = ()) -> Table:
        tables = (
            Table(name, line, titles, list(map(field_of, titles)), cells, lines[: line - 1])
            for line, titles, cells in headers
        )
        return max(tables, key=lambda table: len(table.known), default=Table(name, 0, [], [], iter(())))

    if source.is_parquet:
        rows = parquet_rows(source, field_of)
        return [best(source.name, [(*next(rows), rows)])]
    if source.is_workbook:
        return [
            best(name, _sheet_headers(rows), list(map(line_of, rows[:_LINES_ABOVE_HEADER])))
            for name, rows in read_sheets(source)
        ]
    lines = source.opening.split("\n", _LINES_ABOVE_HEADER)[:_LINES_ABOVE_HEADER]
    return [best(source.name, _text_headers(source, lines), lines)]


def line_of(row: list[Any]) -> str:
    """A sheet's row as it would stand in a TSV file."""
    return "\t".join([cell if isinstance(cell, str) else _text(cell) for cell in row])


def headerless_table(source: Source, *fields: str) -> Table:
    return Table(source.name, 0, list(fields), list(fields), delimited_rows(source, 0, "\t", len(fields)))


def plain_name(title: str) -> str:
    """The same for "Fetched At" and "fetched_at"."""
    return re.sub(r"[\W_]+", "", title).casefold()


def whole_number(cell: str) -> str:
    """The cell without the `.0` that data frames add to a column of ids that has gaps."""
    return cell[:-2] if cell.endswith(".0") and cell[:-2].isdecimal() else cell


def split_list(cell: str | list[Any]) -> list[str]:
    """The items in one cell: `a|b`, `a; b`, one a line, URIs, or a list as Python, NumPy, R or SQL print it."""
    if isinstance(cell, list) and not any(isinstance(item, list | dict) for item in cell):
        items = list(map(_text, cell))
    elif not isinstance(cell, str) or _NESTED_LIST.match(cell):
        raise BadRecord("bad_label", f"{str(cell)[:50]} is no name or list of names; give the names alone")
    elif listed := _BRACKETED.fullmatch(cell):
        items = list(map(_unquoted, _ITEM.findall(listed[1])))
    else:
        items = re.split(r"[<>\s]" if _URIS.fullmatch(cell) else r"[|;\n]", cell)
    return [text for item in items if (text := item.strip())]


def _is_failed_formula(cell: Any) -> bool:
    return isinstance(cell, str) and cell[0] == "#" and _FAILED_FORMULA.fullmatch(cell) is not None


def _unquoted(item: str) -> str:
    try:
        return msgspec.json.decode(item, type=str)
    except msgspec.DecodeError:
        return re.sub(r"\\(.)", r"\1", item[1:-1]) if item[0] in "'\"" and item[0] == item[-1] else item


def _text(cell: Any) -> Any:
    """A typed cell as it would stand in a CSV file. Arrays and objects stay as they are."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, bytes | list | dict):
        return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else cell
    # NaN alone differs from itself, and a failed formula has its error as its value.
    return "" if cell is None or cell != cell else whole_number(str(getattr(cell, "value", cell)))


def _sheet_headers(rows: list[list[Any]]) -> Iterator[tuple[int, list[str], Cells]]:
    for number, row in enumerate(rows[:_LINES_ABOVE_HEADER], 1):
        yield number, list(map(_text, row)), enumerate(rows[number:], number + 1)


def _text_headers(source: Source, lines: list[str]) -> Iterator[tuple[int, list[str], Cells]]:
    for number, line in enumerate(lines, 1):
        for separator in "\t,;|" if source.suffix == ".tsv" else ",\t;|":
            titles = next(csv.reader([line[:_HEADER_CHARACTERS]], delimiter=separator, skipinitialspace=True), [])
            yield number, titles, delimited_rows(source, number, separator, len(titles))
