"""Taxonomies given as the path to each node: path lists, Google's product taxonomy and Curlie's structure."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import filterfalse, islice
from pathlib import Path
from typing import NamedTuple

from taxond.inputs.files import curlie
from taxond.inputs.files.cells import read_sheets
from taxond.inputs.files.source import Source, text_fault
from taxond.inputs.files.tables import line_of
from taxond_core import limits
from taxond_core.errors import TaxondError
from taxond_core.taxonomy import Node
from taxond_core.taxonomy.paths import has_arrow, path_id, shown_path, split_path

_NUMBERED = re.compile(r"(\d+)\s+[-–]\s+(.+)")
_BULLET = re.compile(r"^[-*•] +")
_FENCED = re.compile(r"^ *(?:```|~~~).*\n((?s:.*?))(?:^ *(?:```|~~~)|\Z)", re.M)
_SEVERAL_CELLS = re.compile(r'^[^"]*?[,;](?! )|"[,;]')


class PathEntry(NamedTuple):
    names: tuple[str, ...]
    id: str | None = None
    synonyms: tuple[str, ...] = ()
    description: str = ""


def nodes_on_paths(file: str, entries: Iterable[PathEntry], check_case: bool = False) -> list[Node]:
    """A node for each entry, and for each ancestor that has no entry of its own."""
    listed: dict[tuple[str, ...], PathEntry] = {}
    for entry in entries:
        if len(entry.names) > limits.DEPTH:
            raise TaxondError(f"{file}: the path to {entry.names[-1]!r} is more than {limits.DEPTH} levels deep")
        if (first := listed.setdefault(entry.names, entry)).id != entry.id:
            raise TaxondError(f"{file}: {shown_path(entry.names)!r} has the ids {first.id} and {entry.id}")
    ids, nodes, spellings = dict[tuple[str, ...], str](), dict[str, Node](), dict[str, str]()
    for names in dict.fromkeys(path[: depth + 1] for path in listed for depth in range(len(path))):
        # Without ids, nothing says whether "Arts" and "ARTS" are one node or two.
        path, entry = shown_path(names), listed.get(names) or PathEntry(names)
        if check_case and (other := spellings.setdefault(unicodedata.normalize("NFKC", path).casefold(), path)) != path:
            raise TaxondError(f"{file} has both {other!r} and {path!r}; spell them alike, or give each node an id")
        ids[names], parents = entry.id or path_id(names), (ids[names[:-1]],) if len(names) > 1 else ()
        add_node(nodes, Node(ids[names], names[-1], parents, entry.synonyms, entry.description))
    return list(nodes.values())


def add_node(nodes: dict[str, Node], node: Node) -> None:
    """Add a node. One that is listed again, under another parent, gains that parent."""
    if (known := nodes.setdefault(node.id, node)) is node:
        return
    if known.name != node.name:
        raise TaxondError(f"the id {node.id!r} names both {known.name!r} and {node.name!r}; give each its own id")
    parents = tuple(dict.fromkeys(known.parents + node.parents))
    synonyms = tuple(dict.fromkeys(known.synonyms + node.synonyms))
    nodes[node.id] = Node(node.id, node.name, parents, synonyms, known.description or node.description)


def split_paths(paths: Sequence[str]) -> list[tuple[str, ...]]:
    """The names on each path. In a file that parts names with arrows, a slash is always part of a name."""
    paths = [" ".join(path.split()) for path in paths]
    arrows = any(" > " in path for path in paths) or sum(has_arrow(path) or -("/" in path) for path in paths) > 0
    return [clean_names(split_path(path, arrows)) for path in paths]


def clean_names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple([clean for name in names if (clean := " ".join(unicodedata.normalize("NFC", name).split()))])


def read_path_list(source: Source) -> list[Node]:
    file, text = source.name, _text(source)
    # Whatever stands around a Markdown fence is prose.
    lines = ("".join(_FENCED.findall(text)) or text).split("\n")
    lines = [line for line in lines if line.strip() and not line.lstrip().startswith("#")]
    paths = [_BULLET.sub("", line.strip()) for line in lines]
    in_cells = (any if source.suffix == ".csv" else all)(map(_SEVERAL_CELLS.search, paths))
    if paths and (in_cells or paths[0].startswith("<") or any("\t" in path or "\0" in path for path in paths)):
        raise TaxondError(f"{file} is no list of paths, and has no header; a table needs one with id, parent and name")
    # A spreadsheet quotes a cell that holds a comma.
    paths = [path[1:-1].replace('""', '"') if path[:1] == path[-1:] == '"' else path for path in paths]
    numbered = [found for path in paths if (found := _NUMBERED.fullmatch(path))]
    if 2 * len(numbered) > len(paths):
        # Lines above the first id are a title.
        for stray in filterfalse(_NUMBERED.fullmatch, paths[paths.index(numbered[0][0]) :]):
            raise TaxondError(f"{file}: {stray!r} has no id, unlike the other lines; write it as 'id - path'")
        levels = split_paths([n[2] for n in numbered])
        return nodes_on_paths(file, map(PathEntry, levels, [n[1] for n in numbered], strict=True))
    names, indents = split_paths(paths), {len(line) - len(line.lstrip()) for line in lines}
    if len(indents) > 1 and 2 * sum(len(path) == 1 for path in names) > len(names):
        raise TaxondError(f"{file} looks like an indented outline; write each node's whole path, as 'A > B'")
    return nodes_on_paths(file, map(PathEntry, names), check_case=True)


def read_curlie(path: Path) -> list[Node]:
    """Ids are the paths that label Curlie's sites, so it does not matter whether sites or structure come first."""
    entries = (PathEntry(clean_names(at.split("/")), None, (), about) for _, at, about in curlie.read_categories(path))
    nodes = nodes_on_paths(str(path), entries)
    return [Node(n.id, n.name.replace("_", " "), n.parents, (), n.description) for n in nodes]


def _text(source: Source) -> str:
    if source.is_workbook:
        return "\n".join(line_of(row) for _, rows in islice(read_sheets(source), 1) for row in rows)
    for number, line in enumerate(lines := list(source.lines()), 1):
        if fault := text_fault(line):
            raise TaxondError(f"{source.name}:{number}: {fault}")
    return "".join(lines)
