"""Edits to a taxonomy. Each returns a new one, in which learned pages have followed their nodes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from taxond_core import limits
from taxond_core.errors import BadRecord, TaxondError, counted
from taxond_core.taxonomy.hierarchy import Node, Taxonomy
from taxond_core.taxonomy.labels import resolve
from taxond_core.taxonomy.paths import path_id, shown_path, split_path


class Change(NamedTuple):
    kind: str
    node: str
    detail: str


def find(taxonomy: Taxonomy, label: str) -> Node:
    node_id, missing = resolve(taxonomy, label)
    if missing:
        raise TaxondError(f"there is no node {label!r}")
    return taxonomy.nodes[node_id]


def add(
    taxonomy: Taxonomy,
    name: str,
    parents: Sequence[str] = (),
    node_id: str | None = None,
    synonyms: Sequence[str] = (),
    description: str = "",
) -> Taxonomy:
    """The new node comes last."""
    parent_ids = _ids(taxonomy, parents)
    name = _checked(name)
    *above, last = split_path(name) or [name]
    if not parents and not node_id and above and _exists(taxonomy, parent := path_id(above)):
        raise TaxondError(f"{name!r} looks like a path; give the name {last!r} and the parent {parent!r}, or an id")
    node = Node(node_id or "/".join([*parent_ids[:1], name]), name, parent_ids, tuple(synonyms), description)
    if node.id in taxonomy.nodes:
        raise TaxondError(f"there is a node {node.id!r} already; choose another name or id")
    if not node_id and node.id in taxonomy.redirects:
        raise TaxondError(
            f"{node.id!r} was merged or deleted, and would take its old pages back; "
            "choose another name or id, or give that id to bring them back"
        )
    _check_encoding(node.id, description, *synonyms)
    return _with(taxonomy, node)


def rename(taxonomy: Taxonomy, label: str, name: str) -> Taxonomy:
    return _with(taxonomy, replace(find(taxonomy, label), name=_checked(name)))


def move(taxonomy: Taxonomy, label: str, parents: Sequence[str]) -> Taxonomy:
    return _with(taxonomy, replace(find(taxonomy, label), parents=_ids(taxonomy, parents)))


def merge(taxonomy: Taxonomy, label: str, into: str) -> Taxonomy:
    """The node's pages and children go to the other node. Children of one name become one."""
    node, heir = find(taxonomy, label), find(taxonomy, into)
    if heir.id in taxonomy.descendants(node.id):
        raise TaxondError(f"{node.id!r} cannot be merged into itself or a node below it; move {heir.id!r} first")
    return _without(taxonomy, node, (heir.id,))


def delete(taxonomy: Taxonomy, label: str) -> Taxonomy:
    """The node's children go to its parents, and its pages to the first of those."""
    node = find(taxonomy, label)
    return _without(taxonomy, node, node.parents)


def adopt(taxonomy: Taxonomy, release: Taxonomy) -> Taxonomy:
    """Switch to an imported release. A node that it lacks is followed by path, or else by its nearest ancestor."""
    heirs: dict[str, str | None] = {}
    for node in taxonomy.nodes.values():
        if node.id not in release.nodes:
            try:
                heirs[node.id] = resolve(release, "/".join(taxonomy.path(node.id)))[0]
            except BadRecord:
                above = [heirs.get(parent, parent) for parent in node.parents]
                heirs[node.id] = next((parent for parent in above if parent is not None), None)
    return _edited(taxonomy, list(release.nodes.values()), heirs, imported=True)


def changes(before: Taxonomy, after: Taxonomy, pages: Mapping[str, int]) -> list[Change]:
    """What an edit does, the most serious first. `pages` has the number of pages filed under each id."""
    held: dict[str | None, int] = {}
    for node_id, count in pages.items():
        held[before.current(node_id)] = held.get(before.current(node_id), 0) + count
    orphaned, removed, others = [], [], []
    for node_id, old in before.nodes.items():
        new, count = after.nodes.get(node_id), held.get(node_id, 0)
        if new is None and count and after.current(node_id) is None:
            orphaned.append(Change("removed", node_id, f"{counted(count, 'page')} will be kept, but teach no node"))
        elif new is None:
            heir = shown_path(after.path(found)) if (found := after.current(node_id)) else ""
            removed.append(Change("removed", node_id, f"{counted(count, 'page')} will go to {heir}" if count else ""))
        else:
            if new.name != old.name:
                others.append(Change("renamed", node_id, f"{old.name} -> {new.name}"))
            if new.parents != old.parents:
                others.append(Change("moved", node_id, f"now under {', '.join(new.parents) or 'the top level'}"))
            if (new.synonyms, new.description) != (old.synonyms, old.description):
                others.append(Change("described", node_id, "new synonyms or description"))
    added = [Change("added", n, shown_path(after.path(n))) for n in after.nodes if n not in before.nodes]
    closed = [Change("closed", "the taxonomy", "labels no longer create nodes")] * (after.imported > before.imported)
    return orphaned + closed + removed + others + added


def _exists(taxonomy: Taxonomy, label: str) -> bool:
    try:
        return not resolve(taxonomy, label)[1]
    except BadRecord:
        return False


def _checked(name: str) -> str:
    if not 0 < len(name.strip()) <= limits.LABEL_CHARACTERS:
        raise TaxondError(f"a node's name must have 1 to {limits.LABEL_CHARACTERS} characters")
    _check_encoding(name)
    return name.strip()


def _check_encoding(*texts: str) -> None:
    for text in texts:
        if text.encode(errors="replace").decode() != text:
            raise TaxondError(f"{text!r} is not UTF-8; check the terminal's encoding")


def _ids(taxonomy: Taxonomy, labels: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(find(taxonomy, label).id for label in labels))


def _namesake(taxonomy: Taxonomy, node: Node) -> str | None:
    """Another node that the same path would lead to."""
    siblings = (other for parent in node.parents or (None,) for other in taxonomy.named(parent, node.name))
    return next((other for other in siblings if other != node.id), None)


def _with(taxonomy: Taxonomy, node: Node) -> Taxonomy:
    if (namesake := _namesake(taxonomy, node)) is not None:
        path = shown_path(taxonomy.path(namesake))
        raise TaxondError(f"there is a node {path} already; choose another name, or merge the two")
    return _edited(taxonomy, list((taxonomy.nodes | {node.id: node}).values()), {})


def _without(taxonomy: Taxonomy, node: Node, heirs: tuple[str, ...]) -> Taxonomy:
    nodes = {other.id: other for other in taxonomy.nodes.values() if other is not node}
    for child in taxonomy.children(node.id):
        parents = [new for old in nodes[child].parents for new in (heirs if old == node.id else (old,))]
        nodes[child] = replace(nodes[child], parents=tuple(dict.fromkeys(parents)))
    edited = _edited(taxonomy, list(nodes.values()), {node.id: heirs[0] if heirs else None})
    for child in taxonomy.children(node.id):
        if child in edited.nodes and (namesake := _namesake(edited, edited.nodes[child])) is not None:
            edited = merge(edited, child, namesake)
    return edited


def _edited(old: Taxonomy, nodes: list[Node], heirs: Mapping[str, str | None], imported: bool = False) -> Taxonomy:
    present = {node.id for node in nodes}
    redirects = {gone: heir for gone, heir in {**old.redirects, **heirs}.items() if gone not in present}
    return Taxonomy(nodes, redirects, imported or old.imported)
