"""The taxonomy in Redis: its last edit, then a list of the nodes that labels have grown since."""

from collections.abc import Sequence

import msgspec

from taxond.store.connection import UPLOAD_SECONDS, Store, Summary
from taxond_core.taxonomy import Node, Taxonomy


class SavedTaxonomy(msgspec.Struct):
    nodes: list[Node] = []
    redirects: dict[str, str | None] = {}
    imported: bool = False

    @staticmethod
    def of(taxonomy: Taxonomy) -> "SavedTaxonomy":
        return SavedTaxonomy(list(taxonomy.nodes.values()), taxonomy.redirects, taxonomy.imported)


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
            with store.snapshot() as snapshot:
                snapshot.queue.lrange(store.key("grown"), self.seen.grown if same else 0, -1)
                if not same:
                    snapshot.queue.get(store.key("taxonomy"))
            summary = snapshot.summary
            if not same:
                self.taxonomy = decode_taxonomy(snapshot.replies[1], snapshot.replies[0])
            elif _same_edit(summary, self.seen):
                self.taxonomy.grow(map(_decode_node, snapshot.replies[0]))
            else:
                continue
            self.seen = summary
        return self.taxonomy

    def save(self, edited: Taxonomy) -> bool:
        """Replace the taxonomy. False means that it has changed in Redis since this copy caught up."""
        store, upload = self._store, self._store.upload_key()
        with store.redis() as client:
            client.set(upload, msgspec.json.encode(SavedTaxonomy.of(edited)), ex=UPLOAD_SECONDS)
        return bool(store.run("edit", self.seen.epoch, self.seen.edits, self.seen.grown, upload))


def decode_taxonomy(saved: bytes | None, grown: Sequence[bytes]) -> Taxonomy:
    parts = msgspec.json.decode(saved or b"{}", type=SavedTaxonomy)
    taxonomy = Taxonomy(parts.nodes, parts.redirects, parts.imported)
    taxonomy.grow(map(_decode_node, grown))
    return taxonomy


def _same_edit(one: Summary, other: Summary) -> bool:
    return (one.lineage, one.edits) == (other.lineage, other.edits)
