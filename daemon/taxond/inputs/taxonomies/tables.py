"""Taxonomies in tables: an id and a parent column as in IAB's, nested codes, a path column, or a column a level."""

import re
from typing import Any

from taxond.inputs.files.source import Source
from taxond.inputs.files.tables import NO_VALUE, Table, find_tables, plain_name, split_list, whole_number
from taxond.inputs.taxonomies.paths import PathEntry, add_node, clean_names, nodes_on_paths, split_paths
from taxond.inputs.taxonomies.skos import chosen_language
from taxond_core.errors import BadRecord, TaxondError
from taxond_core.taxonomy import Node

# Each row by its line.
_Rows = dict[int, dict[str, Any]]
_COLUMN = re.compile(
    r"(?P<id>(?:unique|node|category|topic)?id|(?:iab)?code)|(?P<uri>uri)"
    r"|(?P<parent>parents?(?:unique|node|category|topic)?(?:ids?|code)?|broader)"
    r"|(?P<name>(?:node|category|topic)?name|(?:pref)?label|title|(?:iab)?category|topic)"
    r"|(?P<path>(?:full|category|topic)?path)|(?P<synonyms>synonyms?|altlabels?|aliases)"
    r"|(?P<description>description|definition)|(?:tier|level|l)(?P<level>\d\d?)|(?P<subs>(?:sub)+)(?:category|topic)"
)
_NAME_IN_LANGUAGE = re.compile(r"label_(?!id)([a-z]{2,3})")
_LAST_STEP = re.compile(r"[-._/][^-._/]+$")


def taxonomy_table(source: Source) -> Table | None:
    """The file's fullest table, if it has a header. A path list whose first node is called "Topic" has none."""
    table = max(find_tables(source, _field_of), key=lambda table: len(table.known), default=None)
    if table and "2" in table.known and table.known.isdisjoint(("1", "parent")):
        # The "Category" beside a "Subcategory" is the first level.
        table.fields[:] = ["1" if field == "name" else field for field in table.fields]
    return table if table and _has_header(source, table) else None


def _has_header(source: Source, table: Table) -> bool:
    """Nodes of a path list can be named like columns, and the lines above them must not pass for a title."""
    above = [names for names in split_paths([line for line in table.above if not line.startswith("#")]) if names]
    paths_above = sum(len(names) > 1 for names in above)
    if len(table.known) > 1:
        return source.is_workbook or source.suffix in (".csv", ".tsv") or paths_above < 2
    return table.known == {"path"} and len(above) < 3 and not paths_above


def read_table(table: Table, language: str | None) -> list[Node]:
    file, rows = table.name, _rows(table, language)
    columns = table.known | {field for row in rows.values() for field in row.keys() & ("id", "name")}
    # Where parents and level columns disagree, as in IAB's file, the parents are right.
    if {"parent", "name"} <= columns or {"parent", "id"} == columns:
        return _by_parent(file, rows, columns)
    if "path" not in columns and any(map(str.isdigit, columns)):
        _check_levels(table, rows)
        paths = [row["levels"] for row in rows.values()]
    else:
        paths = split_paths([row.get("path" if "path" in columns else "name", "") for row in rows.values()])
        # Annif's vocabularies are flat, and a slash in one of their names is no step on a path.
        is_flat = "id" in columns - table.known and not any(" > " in row.get("name", "") for row in rows.values())
        if "path" not in columns and (is_flat or _nest_codes(rows, paths)):
            return _by_parent(file, rows, columns)
        if "path" not in columns and "id" in columns and _are_plain_names(rows, paths):
            paths = [clean_names([row.get("name", "")]) for row in rows.values()]
        unknown = [title for title, field in zip(table.titles, table.fields, strict=True) if title and not field]
        if unknown and all(len(names) < 2 for names in paths):
            raise TaxondError(f"{file} has no parent column; rename the right one of {unknown} to 'parent'")
    entries, levels, named = [], sorted(filter(str.isdigit, columns), key=int), dict[tuple[str, ...], str]()
    for (line, row), names in zip(rows.items(), paths, strict=True):
        if not names or ("path" not in columns and not all(level in row for level in levels[: len(names)])):
            empty = f"a level above {names[-1]!r}" if names else "the path"
            raise TaxondError(f"{file}:{line}: {empty} is empty; fill it in, or remove the row")
        if "path" in columns and "name" in row and named.setdefault(names, row["name"]) != row["name"]:
            both = f"{named[names]!r} and {row['name']!r}"
            raise TaxondError(f"{file}:{line}: {both} have one path; end each path with its node's own name")
        entries.append(PathEntry(names, row.get("id"), row["synonyms"], row.get("description", "")))
    return nodes_on_paths(file, entries, check_case="id" not in columns)


def _check_levels(table: Table, rows: _Rows) -> None:
    """A level under a title that does not say so would be lost."""
    levels = {int(field) for field in table.known if field.isdigit()}
    if missing := set(range(1, max(levels))) - levels:
        raise TaxondError(
            f"{table.name} lacks a level; rename the right one of {table.titles} to 'level {min(missing)}'"
        )
    for line, row in rows.items():
        steps = {plain_name(step) for step in (*row["levels"], "".join(row["levels"]))}
        if row["levels"] and "name" in row and plain_name(row["name"]) not in steps:
            title = table.titles[table.fields.index("name")] if "name" in table.fields else "name"
            remedy = f"rename {title!r} to 'level {max(levels) + 1}', or remove that column"
            raise TaxondError(f"{table.name}:{line}: {row['name']!r} is on none of the row's levels; {remedy}")


def _are_plain_names(rows: _Rows, paths: list[tuple[str, ...]]) -> bool:
    """Whether the few names with a slash, such as "TV/Film", lie below no other row, and so are no paths."""
    listed, longer = set(paths), [names for names in paths if len(names) > 1]
    has_arrows = any(">" in row.get("name", "") for row in rows.values())
    return not has_arrows and 2 * len(longer) < len(paths) and not any(names[:1] in listed for names in longer)


def _rows(table: Table, language: str | None) -> _Rows:
    """The rows, with their URIs as ids in a flat vocabulary, and the name in the language that fits best."""
    rows, levels = _Rows(), sorted(filter(str.isdigit, table.known), key=int)
    tags = [] if "name" in table.known else sorted(field[1:] for field in table.known if field.startswith("@"))
    tags = [chosen_language(table.name, tags, language).partition("-")[0], *tags] if tags else []
    for line, row in table.rows():
        if isinstance(row, BadRecord):
            raise TaxondError(f"{table.name}:{line}: {row}")
        if not all(isinstance(cell, str) or field in ("parent", "synonyms") for field, cell in row.items()):
            raise TaxondError(f"{table.name}:{line}: only parents and synonyms may be lists; give the others as text")
        if "uri" in row and {"id", "parent", "path", "1"}.isdisjoint(table.fields):
            row["id"] = row["uri"].strip("<>")
        if names := [row[f"@{tag}"] for tag in tags if f"@{tag}" in row]:
            row["name"] = names[0]
        row["levels"] = clean_names(row[level] for level in levels if level in row)
        rows[line] = row | {"synonyms": tuple(split_list(row["synonyms"])) if "synonyms" in row else ()}
    are_floats = all(str(row.get("id")).endswith(".0") for row in rows.values())
    return {line: row | {"id": whole_number(row["id"])} for line, row in rows.items()} if are_floats else rows


def _by_parent(file: str, rows: _Rows, columns: set[str]) -> list[Node]:
    id_column, name_column = "id" if "id" in columns else "name", "name" if "name" in columns else "id"
    ids = {row.get(id_column) for row in rows.values()}
    by_levels = {row["levels"]: row.get(id_column) for row in rows.values() if row["levels"]}
    nodes: dict[str, Node] = {}
    for line, row in rows.items():
        if id_column not in row or name_column not in row:
            raise TaxondError(f"{file}:{line}: the row has no id or no name; fill it in, or remove the row")
        own, name, cell = row[id_column], " ".join(clean_names([row[name_column]])), row.get("parent", "")
        listed = [cell] if str(cell) in ids else [p if p in ids else whole_number(p) for p in split_list(cell)]
        # A row that is its own parent is a root, unless its levels place it lower.
        listed = [by_levels.get(row["levels"][:-1]) if parent == own else parent for parent in listed]
        parents = tuple(p for p in listed if p and (p in ids or p.lower() not in NO_VALUE))
        add_node(nodes, Node(own, name, parents, row["synonyms"], row.get("description", "")))
    return list(nodes.values())


def _nest_codes(rows: _Rows, paths: list[tuple[str, ...]]) -> bool:
    """Give IAB1-1 the parent IAB1, and 2.3 the parent 2. False if no codes nest, or if the names are whole paths."""
    names = {row.get("id", ""): path for row, path in zip(rows.values(), paths, strict=True)}
    parents = {code: above for code in names if (above := _LAST_STEP.sub("", code)) != code and above in names}
    if all(names[code][:-1] == names[above] for code, above in parents.items()):
        return False
    for row in rows.values():
        row["parent"] = parents.get(row.get("id", ""), "")
    return True


def _field_of(title: str) -> str | None:
    """A column's field, which is a number for a level, and "@de" for a name in German."""
    if found := _COLUMN.fullmatch(plain_name(title)):
        return str(1 + found["subs"].count("sub")) if found["subs"] else found["level"] or found.lastgroup
    return f"@{found[1]}" if (found := _NAME_IN_LANGUAGE.fullmatch(title.strip().lower())) else None
