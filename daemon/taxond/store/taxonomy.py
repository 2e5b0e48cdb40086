"""Redis's copy of the taxonomy: its last edit, then the lists of nodes that labels have asked for since."""

import asyncio
from collections.abc import Mapping
from itertools import count

import msgspec

from taxond.store.connection import Command, Store, new_id
from taxond.store.summary import Summary
from taxond_core.taxonomy import Node, Taxonomy
from taxond_core.taxonomy.labels import grow_distinct

# Reading or writing more in one command would hold Redis up.
_GROWTHS_AT_ONCE, _PIECE_BYTES = 20, 2**20


class SavedTaxonomy(msgspec.Struct):
    nodes: list[Node] = []
    redirects: dict[str, str | None] = {}
    imported: bool = False

    @staticmethod
    def of(taxonomy: Taxonomy) -> SavedTaxonomy:
        return SavedTaxonomy(list(taxonomy.nodes.values()), taxonomy.redirects, taxonomy.imported)

    def built(self) -> Taxonomy:
        return Taxonomy(self.nodes, self.redirects, self.imported)


class TaxonomyCopy:
    """Grows in place as labels add nodes. After an edit, `taxonomy` is a new object."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, asyncio.Lock()
        self._edit, self._growths = ("", ""), 0
        self.taxonomy = Taxonomy()

    def reflects(self, summary: Summary) -> bool:
        return (self._edit, self._growths) == ((summary.epoch, summary.taxonomy_edit), summary.taxonomy_growths)

    async def catch_up(self, summary: Summary | None = None) -> Taxonomy:
        """Become what the summary describes, or what Redis holds now."""
        if summary is None or not self.reflects(summary):
            async with self._lock:
                while not await self._read_more():
                    pass
        return self.taxonomy

    async def _read_more(self) -> bool:
        store, numbers = self._store, range(self._growths, self._growths + _GROWTHS_AT_ONCE)
        summary, (growths,) = await store.read(("HMGET", store.key("taxonomy-growths"), *numbers))
        if self._edit != (summary.epoch, summary.taxonomy_edit) or self._growths > summary.taxonomy_growths:
            await self._read_edit(summary)
        else:
            for nodes in growths[: summary.taxonomy_growths - self._growths]:
                grow_distinct(self.taxonomy, msgspec.json.decode(nodes, type=list[Node]))
                self._growths += 1
        return self.reflects(summary)

    async def _read_edit(self, summary: Summary) -> None:
        data = bytearray()
        for number in count():
            now, (piece,) = await self._store.read(("LINDEX", self._store.key("taxonomy-edit"), number))
            if (now.epoch, now.taxonomy_edit) != (summary.epoch, summary.taxonomy_edit):
                return
            if piece is None:
                break
            data += piece
        self.taxonomy = await asyncio.to_thread(lambda: msgspec.json.decode(data or b"{}", type=SavedTaxonomy).built())
        self._edit, self._growths = (summary.epoch, summary.taxonomy_edit), 0


def saving_growth(store: Store, seen: Summary, nodes: list[Node]) -> list[Command]:
    growth = "HSET", store.key("taxonomy-growths"), seen.taxonomy_growths, msgspec.json.encode(nodes)
    return [growth, store.setting(taxonomy_growths=seen.taxonomy_growths + 1)]


async def save_edit(store: Store, edited: SavedTaxonomy, expected: Mapping[str, object], *also: Command) -> None:
    """Upload a taxonomy, and then switch to it and run the commands, as `Store.write` would."""
    upload, data = store.key(f"upload:{new_id()}"), msgspec.json.encode(edited)
    switch = ("RENAME", upload, store.key("taxonomy-edit")), ("UNLINK", store.key("taxonomy-growths"))
    fields = store.setting(taxonomy_edit=new_id(), taxonomy_growths=0, nodes=len(edited.nodes))
    async with store.redis() as client:
        try:
            for start in range(0, len(data), _PIECE_BYTES):
                await client.rpush(upload, data[start : start + _PIECE_BYTES])
            await store.write(expected, *switch, fields, *also)
        finally:
            await client.unlink(upload)
