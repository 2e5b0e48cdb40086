"""Routes that edit the taxonomy, and show beforehand what an edit would change."""

from collections import Counter
from typing import Annotated

import msgspec

from taxond.http.context import Api, existing_node
from taxond.http.routes import ApiError, route
from taxond.http.shapes import NamedNode, named
from taxond.http.v1.nodes import node_rows
from taxond_core.taxonomy import Taxonomy, edits

_SHOWN_CHANGES, _TRIES = 50, 5
Parents = Annotated[list[str], msgspec.Meta(max_length=100)]


class _Edit(
    msgspec.Struct, tag_field="action", tag=lambda name: name.removesuffix("Node").lower(), forbid_unknown_fields=True
):
    pass


class AddNode(_Edit):
    """The id is the node's path unless one is given. That of a removed node brings it back with its pages."""

    name: str
    parents: Parents = []
    id: str | None = None


class RenameNode(_Edit):
    node: str
    name: str


class MoveNode(_Edit):
    """No parents means the top level."""

    node: str
    parents: Parents


class MergeNode(_Edit):
    node: str
    into: str


class DeleteNode(_Edit):
    node: str


Edit = AddNode | RenameNode | MoveNode | MergeNode | DeleteNode


class NodeChange(msgspec.Struct):
    """A node's paths, and its labelled pages. For a removed node, `after` is where those go, if anywhere."""

    kind: str
    before: tuple[str, ...]
    after: tuple[str, ...]
    pages: int


class EditEffect(msgspec.Struct):
    """The first few of `total` changes."""

    changes: list[NodeChange]
    total: int


class Edited(msgspec.Struct):
    """The new node, or the one that now has the edited one's pages."""

    node: NamedNode | None


@route("POST", "/v1/taxonomy/preview")
async def preview_edit(api: Api, body: Edit) -> EditEffect:
    """What an edit would change. Nodes are given by id or path."""
    before = await api.taxonomy()
    involved = _involved(before, body)

    def rehearse() -> tuple[Taxonomy, list[edits.Change]]:
        excerpt = _excerpt(before, involved)
        return (after := _applied(body, excerpt, involved)), edits.changes(excerpt, after, {})

    after, changes = await api.quick.run(rehearse)
    known = [change.node for change in changes[:_SHOWN_CHANGES] if change.node in before.nodes]
    pages = {row.id: row.own_pages for row in await node_rows(api, before, known)}
    shown = [
        NodeChange(kind, _path(before, node_id) * (kind != "added"), _path(after, node_id), pages.get(node_id, 0))
        for kind, node_id, _ in changes[:_SHOWN_CHANGES]
    ]
    return EditEffect(shown, len(changes))


@route("POST", "/v1/taxonomy/edit")
async def edit_taxonomy(api: Api, body: Edit, caller: str) -> Edited:
    """Make an edit. It has taken effect when the reply comes, and the directory's entries follow in a sweep."""
    for _ in range(_TRIES):
        seen = await api.servers.taxonomy_log.sync()
        current = await api.served.taxonomy(seen)
        involved = _involved(current, body)
        # Labels may grow the taxonomy in place while another thread works on it.
        before = await api.slow.run(current.copy)
        after = await api.slow.run(_applied, body, before, involved)
        if await api.servers.taxonomy_log.edit(seen, before, after, caller):
            node_id = next(reversed(after.nodes)) if isinstance(body, AddNode) else involved[0]
            return Edited(next(iter(named(after, [node_id])), None))
    raise ApiError(409, "taxonomy_busy", "new labels keep changing the taxonomy, so the edit was not made; try again")


def _involved(taxonomy: Taxonomy, edit: Edit) -> list[str]:
    """The ids of the nodes that an edit names, the edited one first."""
    labels = [] if isinstance(edit, AddNode) else [edit.node]
    labels += edit.parents if isinstance(edit, AddNode | MoveNode) else []
    labels += [edit.into] if isinstance(edit, MergeNode) else []
    return [existing_node(taxonomy, label).id for label in labels]


def _applied(edit: Edit, taxonomy: Taxonomy, involved: list[str]) -> Taxonomy:
    match edit:
        case AddNode():
            return edits.add(taxonomy, edit.name, involved, edit.id)
        case RenameNode():
            return edits.rename(taxonomy, involved[0], edit.name)
        case MoveNode():
            if involved[0] in {above for parent in involved[1:] for above in (parent, *taxonomy.ancestors(parent))}:
                raise ApiError(400, "refused", "a node cannot be moved below itself")
            return edits.move(taxonomy, involved[0], involved[1:])
        case MergeNode():
            if involved[0] in (involved[1], *taxonomy.ancestors(involved[1])):
                raise ApiError(400, "refused", "a node cannot be merged into itself or a node below it")
            return edits.merge(taxonomy, *involved)
        case DeleteNode():
            return edits.delete(taxonomy, involved[0])


def _excerpt(taxonomy: Taxonomy, involved: list[str]) -> Taxonomy:
    """All that an edit can touch or collide with. Rehearsing on it costs little, however large the whole is."""
    parents = [parent for node_id in involved for parent in taxonomy.nodes[node_id].parents]
    nearby = list({child for place in (None, *involved, *parents) for child in taxonomy.children(place)})
    kept: set[str] = set()
    # Children of one name may be merged, and then theirs in turn.
    while nearby:
        kept.update(nearby)
        names = Counter(taxonomy.nodes[node_id].name.casefold() for node_id in nearby)
        namesakes = [node_id for node_id in nearby if names[taxonomy.nodes[node_id].name.casefold()] > 1]
        nearby = list({child for node_id in namesakes for child in taxonomy.children(node_id)})
    kept.update(*map(taxonomy.ancestors, list(kept)))
    nodes = [taxonomy.nodes[node_id] for node_id in sorted(kept, key=lambda n: (taxonomy.depth(n), n))]
    return Taxonomy(nodes, taxonomy.redirects)


def _path(taxonomy: Taxonomy, node_id: str) -> tuple[str, ...]:
    return next((node.path for node in named(taxonomy, [node_id])), ())
