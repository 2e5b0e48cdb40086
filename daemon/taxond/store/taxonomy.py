"""The taxonomy in Redis: its last edit, then a list of the nodes that labels have grown since."""

import msgspec
from msgspec.structs import replace

from taxond.store.connection import UPLOAD_SECONDS, Store, Summary
from taxond_core.taxonomy import Node, Taxonomy


class SavedTaxonomy(msgspec.Struct):
    nodes: list[Node] = []
    redirects: dict[str, str | None] = {}
    imported: bool = False

    @staticmethod
    def of(taxonomy: Taxonomy) -> "SavedTaxonomy":
        return SavedTaxonomy(list(taxonomy.nodes.values()), taxonomy.redirects, taxonomy.imported)


# Reading more in one command would hold Redis up.
NODES_AT_ONCE = 10_000
_decode_node = msgspec.json.Decoder(Node).decode


class TaxonomyCopy:
    """Grows in place as labels add nodes. After an edit, `taxonomy` is a new object."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.taxonomy = Taxonomy()
        self.seen = Summary()

    def catch_up(self, summary: Summary | None = None) -> Taxonomy:
        """Become at least as new as the summary, or as Redis is now."""
        store, summary = self._store, summary or self._store.summary()
        while not (same := _same_edit(summary, self.seen)) or summary.grown > self.seen.grown:
            first = self.seen.grown if same else 0
            with store.snapshot() as snapshot:
                snapshot.queue.lrange(store.key("grown"), first, first + NODES_AT_ONCE - 1)
                if not same:
                    snapshot.queue.get(store.key("taxonomy"))
            summary, grown = snapshot.summary, snapshot.replies[0]
            if not same:
                saved = msgspec.json.decode(snapshot.replies[1] or b"{}", type=SavedTaxonomy)
                self.taxonomy = Taxonomy(saved.nodes, saved.redirects, saved.imported)
            elif not _same_edit(summary, self.seen):
                continue
            self.taxonomy.grow(map(_decode_node, grown))
            complete = len(grown) < NODES_AT_ONCE
            self.seen = summary if complete else replace(summary, grown=min(summary.grown, first + len(grown)))
        return self.taxonomy

    def save(self, edited: Taxonomy) -> bool:
        """Replace the taxonomy. False means that it has changed in Redis since this copy caught up."""
        store, upload = self._store, self._store.upload_key()
        with store.redis() as client:
            client.set(upload, msgspec.json.encode(SavedTaxonomy.of(edited)), ex=UPLOAD_SECONDS)
        return bool(store.run("edit", self.seen.epoch, self.seen.edits, self.seen.grown, upload))


def _same_edit(one: Summary, other: Summary) -> bool:
    return (one.lineage, one.edits) == (other.lineage, other.edits)
