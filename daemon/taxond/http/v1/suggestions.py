"""Routes that propose new nodes for groups of unsure pages."""

from typing import Annotated

import msgspec

from taxond.editing import submit
from taxond.http.context import Api, existing_node
from taxond.http.routes import ApiError, route
from taxond.http.shapes import Excerpt, NamedNode, PageRow, excerpt_of, row_of
from taxond.http.unsure import sample_unsure, words_of
from taxond.http.v1.taxonomy import AddNode, edit_taxonomy
from taxond.outage import persistently
from taxond.store.pages import read_pages
from taxond_core.pages.messages import page_key
from taxond_core.pages.page import Page
from taxond_core.pages.records import UNKNOWN

_SAMPLED_PAGES, _EXAMPLES = 2000, 4


class Suggestion(msgspec.Struct):
    """`pages` has the whole group, the most typical first."""

    keywords: list[str]
    parent: str | None
    parent_path: tuple[str, ...]
    examples: list[Excerpt]
    pages: list[PageRow]
    page_ids: list[str]


class Suggestions(msgspec.Struct):
    suggestions: list[Suggestion]
    sampled_pages: int


class Acceptance(msgspec.Struct):
    """Give either an existing `node`, or the `name` and perhaps the `parent` of a new one."""

    page_ids: Annotated[list[str], msgspec.Meta(max_length=_SAMPLED_PAGES)]
    node: str | None = None
    name: str = ""
    parent: str | None = None


class AcceptedSuggestion(NamedNode):
    """`left_alone` counts the pages that have been labelled or forgotten meanwhile."""

    created: bool
    labelled_pages: int
    left_alone: int


@route("GET", "/v1/suggestions")
async def suggestions(api: Api) -> Suggestions:
    """Groups of similar pages, from a sample of the review queue."""
    pages = await sample_unsure(api, _SAMPLED_PAGES)
    answerer = api.served.answerer

    def propose() -> list[Suggestion]:
        # It needs SciPy, which a worker otherwise does without.
        from taxond_core.ranking.suggestions import propose_nodes

        found = []
        for proposal in propose_nodes(words_of(pages), answerer):
            members = [pages[at] for at in proposal.pages]
            path = answerer.taxonomy.path(proposal.parent) if proposal.parent else ()
            examples = list(map(excerpt_of, members[:_EXAMPLES]))
            rows = [row_of(answerer.taxonomy, page) for page in members]
            found.append(Suggestion(proposal.keywords, proposal.parent, path, examples, rows, [row.id for row in rows]))
        return found

    return Suggestions(await api.slow.run(propose), len(pages))


@route("POST", "/v1/suggestions/accept", 202)
async def accept_suggestion(api: Api, body: Acceptance, caller: str) -> AcceptedSuggestion:
    """Label these pages with a node, which is created if there is none of that name and parent."""
    ids = {page_key(id_): id_ for id_ in body.page_ids}
    stored = await read_pages(api.store, ids)
    taxonomy = await api.served.taxonomy(stored.summary)
    free = [ids[key] for key in stored.rows if not taxonomy.current_labels(stored.records.get(key, UNKNOWN).labels)]
    if not free:
        raise ApiError(409, "stale_suggestion", "these pages have all been labelled or forgotten meanwhile")
    node, created = await _node_for(api, body, caller)
    pages = [Page(id_, labels=(node.id,), pinned=True) for id_ in free]
    # A node that has just been made must not be left empty, so this outlasts an outage, and the caller too.
    await persistently(lambda: submit(api.servers, pages, caller, stored))
    return AcceptedSuggestion(node.id, node.path, created, len(free), len(ids) - len(free))


async def _node_for(api: Api, wanted: Acceptance, caller: str) -> tuple[NamedNode, bool]:
    """The node, and whether it had to be made."""
    taxonomy = await api.taxonomy()
    parent = existing_node(taxonomy, wanted.parent).id if wanted.parent else None
    found = [existing_node(taxonomy, wanted.node).id] if wanted.node else taxonomy.named(parent, wanted.name.strip())
    if found:
        return NamedNode(found[0], taxonomy.path(found[0])), False
    made = (await edit_taxonomy(api, AddNode(wanted.name, [parent] if parent else []), caller)).node
    assert made is not None
    return made, True
